"""What the default model costs at 60 MS/s, by CPU time. Simulated data; it takes 2 CPU-minutes.

python benchmarks/signature_speed.py [FOLDER]

A FOLDER keeps the recordings, so that another release can be timed on the same ones.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from detection_speed import CENTER_HZ, RATE_HZ, write_captures
from measuring import finish, report, use_cache

import rotorwave
from rotorwave.simulation import write_dataset

# The busy band holds the first. The last has no emitters of its own, and so needs the whole band.
CLASSES = ["dji-air-2s", "background", "dji-mini-3", "dji-phantom-4-pro", "parrot-bebop"]


def cpu_s(job: Callable[[], object]) -> float:
    started_s = time.process_time()
    job()
    return time.process_time() - started_s


def main(folder: Path, scratch: Path) -> None:
    data, band = folder / "data", {"sample_rate_hz": RATE_HZ, "center_frequency_hz": CENTER_HZ}
    if not data.exists():
        write_dataset(data, classes=CLASSES, runs=1, duration_s=0.15, **band)
        write_captures(folder, "ci8")
    short, busy = sorted(folder.glob("*.ci8"))
    use_cache(scratch / "warm-up")
    rotorwave.scan(short)
    known, stranger = scratch / "known.rwm", scratch / "stranger.rwm"
    jobs = {
        "train": partial(rotorwave.train, data, out=known),
        "evaluate": partial(rotorwave.evaluate, data, folds=4),
    }
    for name, job in jobs.items():
        use_cache(scratch / name)
        report(f"first {name} on 3 s of signal", cpu_s(job), "CPU-s")
    rotorwave.train(data, out=stranger, where=f"label!={CLASSES[0]}", settings={"copies": 0})
    models = [None, rotorwave.load_model(known), rotorwave.load_model(stranger)]
    rounds = [[cpu_s(partial(rotorwave.scan, busy, model)) for model in models] for _ in range(3)]
    bare_s, *with_models_s = map(min, zip(*rounds, strict=True))
    for aircraft, spent_s in zip(("a known", "an unknown"), with_models_s, strict=True):
        title = f"scan of 5 s of a busy band with {aircraft} aircraft"
        report(title, spent_s / bare_s, "× no model", at_most=4 / 3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1] if sys.argv[1:] else temporary), Path(temporary))
    finish()
