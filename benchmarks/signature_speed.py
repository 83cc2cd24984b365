"""`signature` on a simulated 60 MS/s cf32 file, and training it from cached features.

python benchmarks/signature_speed.py
"""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from classification_speed import RATE_HZ, write_capture
from detection_speed import CENTER_HZ, LONG_S, SHORT_S, write_captures
from measuring import finish, report, run_command, use_cache

import rotorwave
from rotorwave.simulation import write_dataset

DURATION_S = 2


def timed(job: Callable[[], object], repeats: int) -> tuple[float, float]:
    """The least wall time and the least CPU time."""
    times_s = []
    for _ in range(repeats):
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        job()
        times_s.append((time.perf_counter() - wall_s, time.process_time() - cpu_s))
    return tuple(map(min, zip(*times_s, strict=True)))


def main(folder: Path) -> None:
    use_cache(folder / "cache")
    classes = ["background", "dji-mini-3", "parrot-bebop"]
    band = {"sample_rate_hz": RATE_HZ, "center_frequency_hz": CENTER_HZ}
    write_dataset(folder / "data", classes=classes, runs=1, duration_s=0.05, **band)
    train = partial(rotorwave.train, folder / "data", "signature", out=folder / "model.rwm")
    report("train on 12 recordings of 50 ms", timed(train, 1)[1], "CPU-s")
    report("  from cached features", timed(train, 1)[1], "CPU-s", at_most=10)
    capture = rotorwave.open(write_capture(folder / "a_2437M_60Msps.cf32", DURATION_S))
    wall_s, cpu_s = timed(partial(rotorwave.load_model(folder / "model.rwm").classify, capture), 3)
    report("Model.classify, all cores", DURATION_S / wall_s, "× real time", at_least=2)
    report("  for each core, by CPU time", DURATION_S / cpu_s, "× real time", at_least=1)
    brief, full = (
        run_command("scan", path, "--model", folder / "model.rwm", repeats=3)
        for path in write_captures(folder, "cf32")
    )
    speed = (LONG_S - SHORT_S) / (full.wall_s - brief.wall_s)
    report("scan --model on a busy band, start-up aside", speed, "× real time", at_least=2)
    report("  peak memory", full.peak_mb, "MB", at_most=500)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
    finish()
