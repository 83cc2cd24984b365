"""Start-up, and classifying simulated 60 MS/s cf32 files. It needs 5 GB of temporary space.

python benchmarks/classification_speed.py [MODEL]
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from measuring import finish, report, run_command, side_by_side, use_cache

import rotorwave
from rotorwave.simulation import compose_scene, write_dataset

RATE_HZ = 60e6
PIECE_S = 0.1
SHORT_S, LONG_S = 1, 8


def write_capture(path: Path, duration_s: int) -> Path:
    scene = compose_scene(["dji-mini-3"], sample_rate_hz=RATE_HZ, duration_s=PIECE_S, seed=9)
    piece = np.concatenate(list(scene.blocks()))
    with path.open("wb") as stream:
        for _ in range(round(duration_s / PIECE_S)):
            stream.write(piece.data)
    return path


def main(folder: Path, model_name: str) -> None:
    use_cache(folder / "cache")
    report("rotorwave --help", run_command("--help", repeats=5).wall_s, "s", at_most=0.3)
    classes = ["background", "dji-mini-3", "parrot-bebop"]
    write_dataset(folder / "data", classes=classes, runs=1, sample_rate_hz=RATE_HZ)
    model = rotorwave.train(folder / "data", model_name, out=folder / "model.rwm")
    short, long = (write_capture(folder / f"{s}_2440M_60Msps.cf32", s) for s in (SHORT_S, LONG_S))

    (elapsed_s,) = side_by_side(partial(model.classify, rotorwave.open(long)), repeats=3)
    report(f"Model.classify, {model_name}", LONG_S / elapsed_s, "× real time", at_least=3)
    brief, full = (
        run_command("scan", path, "--model", folder / "model.rwm", repeats=3)
        for path in (short, long)
    )
    # The difference between two lengths leaves start-up out.
    speed = (LONG_S - SHORT_S) / (full.wall_s - brief.wall_s)
    report("scan --model, start-up aside", speed, "× real time", at_least=3)
    report("  start-up", brief.wall_s - SHORT_S / speed, "s")
    report(f"  peak memory, {SHORT_S} s", brief.peak_mb, "MB", at_most=500)
    report(f"  peak memory, {LONG_S} s", full.peak_mb, "MB", at_most=500)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1] if len(sys.argv) > 1 else "psd-lda")
    finish()
