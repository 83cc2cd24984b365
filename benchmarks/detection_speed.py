"""`scan` at 60 MS/s, and its start-up. Mixed data; it needs 1.5 GB of temporary space.

ROTORWAVE_TEST_DATA=DIR python benchmarks/detection_speed.py [--format ci16]

The busy band holds real Wi-Fi and BLE packets, and a simulated DJI aircraft and FrSky handset.
Speeds are of the Python call, beside SciPy's Welch of the same samples, already in memory.
"""

import argparse
import os
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from measuring import finish, report, run_command, side_by_side, use_cache
from scipy import signal

import airwaves
import rotorwave
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.simulation import write_dataset

RATE_HZ, CENTER_HZ = 60e6, 2440e6
SHORT_S, LONG_S = 1, 5
PACKETS_PER_SECOND = 200
LINKS = ("dji-droneid", "ocusync-video", "ocusync-control", "frsky")
# The noise is three steps of an 8-bit converter.
GAIN = np.float32(3 / 128)
WELCH_S, WELCH_PIECES = 0.25, 5


def write_captures(folder: Path, format_name: str, *, busy: bool = True) -> tuple[Path, Path]:
    """The long one repeats the short one."""
    air = airwaves.Air.pooled(RATE_HZ, SHORT_S, np.random.default_rng(0), CENTER_HZ)
    if busy:
        air.scatter(
            airwaves.real_packets(airwaves.real_recordings()), per_second=PACKETS_PER_SECOND
        )
        for link in LINKS:
            air.transmit(airwaves.radios(air.rng)[link][0], snr_db=15)
    air.samples *= GAIN
    values = SampleFormat.parse(format_name).encode(air.samples)
    short, long = (folder / f"{s}_2440M_60Msps.{format_name}" for s in (SHORT_S, LONG_S))
    for path, seconds in ((short, SHORT_S), (long, LONG_S)):
        with path.open("wb") as stream:
            stream.writelines([values.data] * (seconds // SHORT_S))
    return short, long


def train_default_model(folder: Path) -> rotorwave.Model:
    classes = ["background", "dji-mini-3", "parrot-bebop"]
    band = {"sample_rate_hz": RATE_HZ, "center_frequency_hz": CENTER_HZ}
    write_dataset(folder / "data", classes=classes, runs=1, duration_s=0.1, **band)
    rotorwave.train(folder / "data", out=folder / "model.rwm")
    return rotorwave.load_model(folder / "model.rwm")


def report_cpu(path: Path, model: rotorwave.Model | None = None) -> None:
    started_s = time.process_time()
    rotorwave.scan(path, model)
    report("  processor time", (time.process_time() - started_s) / LONG_S, "s a second")


def busy_band(folder: Path, format_name: str, repeats: int) -> None:
    short, long = write_captures(folder, format_name)
    found, model = rotorwave.scan(short), train_default_model(folder)
    links = ", ".join(dict.fromkeys(emitter.link for emitter in found.emitters))
    print(f"{len(found.detections) / SHORT_S:,.0f} bursts a second: {links}")
    pieces = np.split(rotorwave.open(short)[: round(WELCH_S * RATE_HZ)], WELCH_PIECES)
    welch = partial(signal.welch, nperseg=1024, detrend=False, return_onesided=False)
    welch_s, *scans_s = side_by_side(
        lambda: list(map(welch, pieces)),
        partial(rotorwave.scan, long),
        partial(rotorwave.scan, long, model),
        repeats=repeats,
    )
    rows = ("busy band", None, 16), ("busy band, default model", model, 12)
    for (name, used, target), scan_s in zip(rows, scans_s, strict=True):
        report(name, LONG_S / scan_s, "× real time")
        ratio = (welch_s / WELCH_S) / (scan_s / LONG_S)
        report(f"  {name}, over SciPy's Welch", ratio, "times", at_least=target)
        report_cpu(long, used)
    for path, seconds in ((short, SHORT_S), (long, LONG_S)):
        report(f"peak memory, {seconds} s", run_command("scan", path).peak_mb, "MB", at_most=500)


def empty_band(folder: Path, format_name: str, repeats: int) -> None:
    _, long = write_captures(folder, format_name, busy=False)
    (scan_s,) = side_by_side(partial(rotorwave.scan, long), repeats=repeats + 1)
    report("empty band", LONG_S / scan_s, "× real time", at_least=8)
    report_cpu(long)


def tiny_file(repeats: int) -> None:
    path = airwaves.real_recordings() / "captures" / "ble.sigmf-meta"
    report(
        "tiny file, whole command",
        run_command("scan", path, repeats=repeats + 2).wall_s,
        "s",
        at_most=0.8,
    )
    with tempfile.TemporaryDirectory() as empty:
        os.environ["NUMBA_CACHE_DIR"] = empty
        first = run_command("scan", path)
    report("  the first scan ever, which compiles", first.wall_s, "s")
    report("  its peak memory", first.peak_mb, "MB", at_most=500)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--format", choices=["cf32", "ci16", "ci8"], default="ci8")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        use_cache(Path(scratch, "cache"))
        busy_band(Path(scratch), options.format, options.repeats)
        empty_band(Path(scratch), options.format, options.repeats)
        tiny_file(options.repeats)
    finish()
