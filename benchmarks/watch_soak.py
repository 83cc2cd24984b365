"""Memory over 30 minutes of a simulated 4 MS/s radio, with every output on. Linux only.

python benchmarks/watch_soak.py [MINUTES]
"""

import json
import socket
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import numpy as np
from measuring import finish, report
from watch_trials import LOOP_S, Radio, cpu_s, loop, memory_mb, page_of

import rotorwave
from rotorwave.simulation import Emitter, Receiver
from testbed import sensors, site

RATE_HZ = 4e6
QUIET_LOOPS, DRONE_LOOPS = 15, 10
QUOTA_MB = 50


def main(folder: Path, minutes: float) -> None:
    receiver = Receiver(sample_rate_hz=RATE_HZ, center_frequency_hz=2440e6, noise_dbfs=-32)
    household = [Emitter("bluetooth", snr_db=15), Emitter("zigbee", snr_db=12)]
    quiet = loop(household, receiver, "ci8")
    drone = loop([*household, Emitter("ocusync-control")], receiver, "ci8")
    visits = round(60 * minutes / (LOOP_S * (QUIET_LOOPS + DRONE_LOOPS)))
    (config := folder / "sensor.toml").write_text(
        'rate = "4M"\nfreq = "2440M"\nformat = "ci8"\nlive = true\nserve = true\nport = 0\n'
        f'position = "0,0"\nlog = "log.jsonl"\nclips = "clips"\nclips_quota_mb = {QUOTA_MB}\n'
        'store = "sensor.db"\nclose_s = 5\n'
    )
    with (
        sensors.Broker(folder) as broker,
        socket.socket(type=socket.SOCK_DGRAM) as tak,
        site.webhook() as service,
    ):
        broker.subscribe()
        tak.bind(("127.0.0.1", 0))
        outputs = "--mqtt", broker.url, "--cot", f"udp://127.0.0.1:{tak.getsockname()[1]}"
        with sensors.command("-", "--config", config, *outputs, "--notify", service.url) as process:
            page, news, readings = page_of(process), {"run": "", "next": 0}, []
            loops = ([drone] * DRONE_LOOPS + [quiet] * QUIET_LOOPS) * visits
            radio, idle_s = Radio(process.stdin, loops, RATE_HZ), cpu_s(process.pid)
            while (elapsed_s := time.monotonic() - radio.started_s) < len(loops) * LOOP_S - 2:
                # As the page does.
                query = f"news?viewer=soak&run={news['run']}&since={news['next']}"
                with urllib.request.urlopen(page + query) as answer:
                    news = json.load(answer)
                readings.append(memory_mb(process.pid))
                cores = (cpu_s(process.pid) - idle_s) / elapsed_s
                time.sleep(0.2)
            process.wait()
        events = process.events
        published = len(broker.events.changes)
    sixths = [float(np.median(part)) for part in np.array_split(readings, 6)]
    print("Median memory in each sixth of the run, MB:", *(f"{mb:.1f}" for mb in sixths))
    report("Stream", events.status["time_s"] / 60, "min", at_least=30)
    report("Memory, last sixth less second", sixths[-1] - sixths[1], "MB", at_most=5)
    report("Highest memory", max(readings), "MB")
    report("Processor time", cores, "cores")
    report("Dropped", events.status["dropped_samples"], "samples", at_most=0)
    report("Visits by a drone", visits, "")
    report("Alerts more or fewer", abs(len(events.of("alert")) - visits), "", at_most=0)
    report(
        "Alerts and clears missing at the broker", len(events.changes) - published, "", at_most=0
    )
    stored = len(rotorwave.history(folder / "sensor.db"))
    report("Incidents in the store, more or fewer", abs(stored - visits), "", at_most=0)
    told = sum(message["message"].count("DJI") for message in service.messages)
    report("Incidents notified, more or fewer", abs(told - stored), "", at_most=0)
    clips_mb = sum(path.stat().st_size for path in (folder / "clips").iterdir()) / 1e6
    report("Clips on disk", clips_mb, "MB", at_most=QUOTA_MB)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), float(sys.argv[1]) if sys.argv[1:] else 30)
    finish()
