"""A busy simulated 60 MS/s radio on a pipe: first flat out, then at its true pace with the page
open in Chromium. The second needs an idle machine, which the three programs share. Linux only.

python benchmarks/watch_speed.py [FORMAT...]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import finish, report
from watch_trials import (
    LOOP_S,
    Radio,
    cpu_s,
    group_cpu_s,
    loop,
    memory_mb,
    page_of,
)

from rotorwave.simulation import Emitter, Receiver
from testbed import browser, sensors

RATE_HZ = 60e6
VISITS, QUIET_LOOPS, VIDEO_LOOPS = 3, 14, 4
CYCLE_S = (QUIET_LOOPS + VIDEO_LOOPS) * LOOP_S
RECEIVER = Receiver(sample_rate_hz=RATE_HZ, center_frequency_hz=2437.5e6, noise_dbfs=-32)
HOUSEHOLD = [
    Emitter("wifi", snr_db=15, offset_hz=-20e6),
    Emitter("wifi", snr_db=12, offset_hz=0),
    Emitter("bluetooth", snr_db=15),
    Emitter("zigbee", snr_db=12, offset_hz=-8e6),
]
DRONE = Emitter("dji-mini-3", snr_db=15, offset_hz=18e6)
FLAGS = "-", "--rate", "60M", "--freq", "2437.5M", "--serve", "--port", 0


def report_alerts(name: str, events: "sensors.Events", key: str, origin_s: float) -> None:
    times_s = [alert[key] for alert in events.of("alert") if alert["link"] == "ocusync-video"]
    starts_s = origin_s + QUIET_LOOPS * LOOP_S + CYCLE_S * np.arange(len(times_s))
    delays_s = list(times_s - starts_s)
    report(
        f"{name} video alerts more or fewer than visits", abs(len(times_s) - VISITS), "", at_most=0
    )
    report(f"{name} shortest time to an alert", min(delays_s, default=-1), "s", at_least=0)
    report(f"{name} longest time to an alert", max(delays_s, default=np.inf), "s", at_most=0.5)


def flat_out(format_name: str, loops: list[np.ndarray]) -> None:
    """Nothing is dropped and times are the stream's, so a busy machine changes little."""
    with sensors.command(*FLAGS, "--format", format_name) as process:
        page_of(process)
        idle_s = cpu_s(process.pid)
        for values in loops:
            process.stdin.write(values.data)
        used_s = cpu_s(process.pid) - idle_s
        process.stdin.close()
        process.wait()
    name = f"{format_name}, flat out:"
    report(f"{name} cores needed for real time", used_s / (VISITS * CYCLE_S), "", at_most=1.5)
    report_alerts(name, process.events, "time_s", 0)


def paced(format_name: str, loops: list[np.ndarray], page: "browser.Browser") -> None:
    with sensors.command(*FLAGS, "--format", format_name, "--live") as process:
        page.open(page_of(process))
        sensors.until(lambda: page.text("#sensor"))
        radio, idle_s = Radio(process.stdin, loops, RATE_HZ), group_cpu_s(page.process.pid)
        time.sleep(VISITS * CYCLE_S - 0.3)
        browser_s, peak_mb = group_cpu_s(page.process.pid) - idle_s, memory_mb(process.pid, "VmHWM")
        shown = page.text("#incidents").count("ocusync-video")
        process.wait()
    page.open("about:blank")
    name, processed = f"{format_name}, paced:", process.events.status["samples"]
    report(f"{name} samples not processed", radio.samples - processed, "", at_most=0)
    # From when the link's first sample was due at one pipe until the alert was read from another.
    report_alerts(name, process.events, "read_at_s", radio.started_s)
    # The visits are less than a minute apart.
    report(f"{name} incidents on the page, more or fewer than one", abs(shown - 1), "", at_most=0)
    report(f"{name} longest wait at the pipe", radio.late_s, "s")
    report(f"{name} cores that the browser took", browser_s / (VISITS * CYCLE_S), "")
    report(f"{name} highest memory", peak_mb, "MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, browser.chromium(Path(scratch)) as opened:
        for chosen in sys.argv[1:] or ("ci8", "ci16"):
            quiet, video = (loop([*HOUSEHOLD, *more], RECEIVER, chosen) for more in ([], [DRONE]))
            stream = ([quiet] * QUIET_LOOPS + [video] * VIDEO_LOOPS) * VISITS
            flat_out(chosen, stream)
            paced(chosen, stream, opened)
    finish()
