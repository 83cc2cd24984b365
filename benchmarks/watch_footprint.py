"""What a sensor takes of a small computer: a simulated 20 MS/s radio at its true pace, with the
default model, the store, and the page open in Chromium. A drone flies for a third of the time.
It needs an idle machine and takes about two minutes. Linux only.

python benchmarks/watch_footprint.py [VISITS]
"""

import sys
import tempfile
import time
from pathlib import Path

from measuring import finish, report
from watch_trials import LOOP_S, Radio, cpu_s, loop, memory_mb, page_of

import rotorwave
from rotorwave.simulation import Emitter, Receiver, write_dataset
from testbed import browser, sensors

RATE_HZ = 20e6
QUIET_LOOPS, DRONE_LOOPS = 22, 11
RECEIVER = Receiver(sample_rate_hz=RATE_HZ, center_frequency_hz=2440e6, noise_dbfs=-32)
HOUSEHOLD = [Emitter("wifi", snr_db=15, offset_hz=-3e6), Emitter("bluetooth", snr_db=15)]
FLAGS = "-", "--live", "--rate", "20M", "--freq", "2440M", "--format", "ci8", "--serve", "--port", 0


def main(folder: Path, visits: int) -> None:
    classes = "background", "dji-mini-3", "dji-air-2s"
    write_dataset(folder / "data", classes=classes, runs=2, sample_rate_hz=RATE_HZ, duration_s=0.1)
    rotorwave.train(folder / "data", out=folder / "model.rwm")
    drone = Emitter("dji-mini-3", snr_db=15)
    quiet, busy = (loop([*HOUSEHOLD, *more], RECEIVER, "ci8") for more in ([], [drone]))
    loops = ([quiet] * QUIET_LOOPS + [busy] * DRONE_LOOPS) * visits
    files = "--model", folder / "model.rwm", "--store", folder / "sensor.db"
    with browser.chromium(folder / "profile") as page, sensors.command(*FLAGS, *files) as process:
        page.open(page_of(process), width=1280, height=800)
        sensors.until(lambda: page.text("#sensor"))
        radio, idle_s = Radio(process.stdin, loops, RATE_HZ), cpu_s(process.pid)
        time.sleep(run_s := len(loops) * LOOP_S - 0.5)
        used_s, peak_mb = cpu_s(process.pid) - idle_s, memory_mb(process.pid, "VmHWM")
        process.wait()
    report("Processor time", used_s / run_s, "cores", at_most=0.25)
    report("Highest memory", peak_mb, "MB", at_most=300)
    report("Samples not processed", radio.samples - process.events.status["samples"], "", at_most=0)
    # The visits are less than a minute apart.
    incidents = len(rotorwave.history(folder / "sensor.db"))
    report("Incidents, more or fewer than one", abs(incidents - 1), "", at_most=0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 3)
    finish()
