"""`scan` on a busy band at 60 MS/s. Simulated data; it needs 3 GB of temporary space.

python benchmarks/detection_speed.py [--format ci16]

The band holds a DJI aircraft, a hobby link, three Wi-Fi networks, Bluetooth and ZigBee.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

from measuring import finish, report, run_command, use_cache

import rotorwave
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.simulation import Emitter, Receiver, Scene

RATE_HZ, CENTER_HZ = 60e6, 2437e6
SHORT_S, LONG_S = 1, 5
EMITTERS = [
    Emitter("dji-air-2s", snr_db=18, offset_hz=12e6),
    Emitter("frsky", snr_db=20),
    Emitter("wifi:11n", snr_db=20, offset_hz=-25e6),
    Emitter("wifi:11g", snr_db=12, offset_hz=0),
    Emitter("wifi:11b", snr_db=15, offset_hz=25e6),
    Emitter("bluetooth:classic", snr_db=15),
    Emitter("bluetooth:ble", snr_db=15),
    Emitter("bluetooth:ble-advertising", snr_db=20),
    Emitter("zigbee", snr_db=15, offset_hz=-12e6),
]


def write_captures(folder: Path, format_name: str) -> tuple[Path, Path]:
    """The long one repeats the short one."""
    receiver = Receiver(sample_rate_hz=RATE_HZ, center_frequency_hz=CENTER_HZ, noise_dbfs=-40)
    short, long = (folder / f"{s}_2437M_60Msps.{format_name}" for s in (SHORT_S, LONG_S))
    with short.open("wb") as stream:
        for block in Scene(EMITTERS, receiver=receiver, duration_s=SHORT_S, seed=0).blocks():
            stream.write(SampleFormat.parse(format_name).encode(block).data)
    with long.open("wb") as stream:
        for _ in range(LONG_S // SHORT_S):
            stream.write(short.read_bytes())
    return short, long


def main(folder: Path, format_name: str) -> None:
    use_cache(folder / "cache")
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "compiled")
    short, long = write_captures(folder, format_name)
    first = run_command("scan", short)
    found = rotorwave.scan(short)
    links = ", ".join(dict.fromkeys(emitter.link for emitter in found.emitters))
    print(f"{len(found.detections) / SHORT_S:,.0f} bursts a second: {links}")

    brief, full = (run_command("scan", path, repeats=3) for path in (short, long))
    # The difference between two lengths leaves start-up out.
    speed = (LONG_S - SHORT_S) / (full.wall_s - brief.wall_s)
    report("scan, start-up aside", speed, "× real time", at_least=2)
    started = time.process_time()
    rotorwave.scan(long)
    report("  processor time", (time.process_time() - started) / LONG_S, "s a second")
    report("  start-up", brief.wall_s - SHORT_S / speed, "s")
    report("  the first scan ever takes longer by", first.wall_s - brief.wall_s, "s")
    report("  peak memory, first scan ever", first.peak_mb, "MB", at_most=500)
    report(f"  peak memory, {SHORT_S} s", brief.peak_mb, "MB", at_most=500)
    report(f"  peak memory, {LONG_S} s", full.peak_mb, "MB", at_most=500)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--format", choices=["cf32", "ci16", "ci8"], default="cf32")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), parser.parse_args().format)
    finish()
