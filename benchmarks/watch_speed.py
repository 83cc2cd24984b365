"""A busy simulated 60 MS/s radio on a pipe, at its true pace, with the page open in Chromium.

The sensor, the radio and the browser share the machine's cores. Linux only.

python benchmarks/watch_speed.py [FORMAT...]
"""

import sys
import tempfile
import time
from pathlib import Path

from measuring import finish, report
from watch_trials import (
    LOOP_S,
    Radio,
    browser,
    cpu_s,
    group_cpu_s,
    loop,
    memory_mb,
    page_of,
    sensors,
)

from rotorwave.simulation import Emitter, Receiver

RATE_HZ = 60e6
VISITS, QUIET_LOOPS, VIDEO_LOOPS = 3, 14, 4
RECEIVER = Receiver(sample_rate_hz=RATE_HZ, center_frequency_hz=2437.5e6, noise_dbfs=-32)
HOUSEHOLD = [
    Emitter("wifi", snr_db=15, offset_hz=-20e6),
    Emitter("wifi", snr_db=12, offset_hz=0),
    Emitter("bluetooth", snr_db=15),
    Emitter("zigbee", snr_db=12, offset_hz=-8e6),
]
DRONE = Emitter("dji-mini-3", snr_db=15, offset_hz=18e6)


def measure(format_name: str, page: "browser.Browser") -> None:
    quiet = loop(HOUSEHOLD, RECEIVER, format_name)
    video = loop([*HOUSEHOLD, DRONE], RECEIVER, format_name)
    flags = "--rate", "60M", "--freq", "2437.5M", "--format", format_name, "--live"
    with sensors.command("-", *flags, "--serve", "--port", 0) as process:
        page.open(page_of(process))
        sensors.until(lambda: page.text("#sensor"))
        loops = ([quiet] * QUIET_LOOPS + [video] * VIDEO_LOOPS) * VISITS
        radio, idle_s = Radio(process.stdin, loops, RATE_HZ), cpu_s(process.pid)
        browser_s = group_cpu_s(page.process.pid)
        time.sleep(len(loops) * LOOP_S - 0.3)
        used_s, peak_mb = cpu_s(process.pid) - idle_s, memory_mb(process.pid, "VmHWM")
        browser_s = group_cpu_s(page.process.pid) - browser_s
        processed_s = process.events.status["samples"] / RATE_HZ
        shown = page.text("#history").count("ocusync-video")
        process.wait()
    page.open("about:blank")

    # From when the link's first sample was due at the pipe until the alert was read from another.
    alerts = [alert for alert in process.events.of("alert") if alert["link"] == "ocusync-video"]
    cycle_s = (QUIET_LOOPS + VIDEO_LOOPS) * LOOP_S
    starts_s = [visit * cycle_s + QUIET_LOOPS * LOOP_S for visit in range(VISITS)]
    pairs = list(zip(alerts, starts_s, strict=False))
    delays_s = [alert["read_at_s"] - radio.started_s - start_s for alert, start_s in pairs]
    in_stream_s = [alert["time_s"] - start_s for alert, start_s in pairs]
    name, status = f"{format_name}:", process.events.status
    report(f"{name} samples not processed", radio.samples - status["samples"], "", at_most=0)
    report(
        f"{name} video alerts more or fewer than visits", abs(len(alerts) - VISITS), "", at_most=0
    )
    report(f"{name} of them on the page", shown, "", at_least=VISITS)
    report(f"{name} earliest alert, by the clock", min(delays_s, default=-1), "s", at_least=0)
    report(f"{name} latest alert, by the clock", max(delays_s, default=1e9), "s", at_most=0.5)
    report(f"{name} latest alert, in stream time", max(in_stream_s, default=1e9), "s")
    report(f"{name} longest wait at the pipe", radio.late_s, "s")
    report(f"{name} processor time for a second of signal", used_s / processed_s, "s")
    report(f"{name} the browser's share", browser_s / (len(loops) * LOOP_S), "cores")
    report(f"{name} highest memory", peak_mb, "MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, browser.chromium(Path(scratch)) as opened:
        for chosen in sys.argv[1:] or ("ci8", "ci16"):
            measure(chosen, opened)
    finish()
