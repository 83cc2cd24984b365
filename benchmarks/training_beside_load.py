"""How much slower training is beside one busy process, on simulated features. About five minutes.

python benchmarks/training_beside_load.py [MODEL...]

It needs two idle cores. Each fit runs in a new process, since OpenMP reads its settings once.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import finish, report, use_cache

from rotorwave.models.examples import Examples
from rotorwave.models.method import Run
from rotorwave.models.registry import find_method

CLASSES = 4
# Settings and rows that take a few seconds.
WORK = {
    "psd-xgboost": ({"trees": 40}, 1000),
    "md-net": ({"bins": 1024, "epochs": 15, "patience": 0}, 1000),
    "spectrogram-cnn": ({"epochs": 2, "min_steps": 1}, 300),
    "fusion-cnn": ({"epochs": 2, "min_steps": 1}, 300),
}


def fit_seconds(name: str) -> float:
    settings, rows = WORK[name]
    method = find_method(name).configure({**settings, "sample_rate_hz": 1e6, "segment_ms": 16.384})
    targets = np.arange(rows) % CLASSES
    features = np.random.default_rng(0).standard_normal((rows, *method.extractor.shape), np.float32)
    features.reshape(rows, -1)[np.arange(rows), targets] += 1
    examples, run = Examples.of(features, targets), Run(device="cpu")
    # Imports and compiling are no part of it.
    method.fit(examples[np.arange(10 * CLASSES)], run)
    started_s = time.perf_counter()
    method.fit(examples, run)
    return time.perf_counter() - started_s


def in_new_process(name: str) -> float:
    environment = {key: value for key, value in os.environ.items() if key != "OMP_NUM_THREADS"}
    command = [sys.executable, __file__, "--fit", name]
    return float(subprocess.check_output(command, env=environment))


def beside_load(name: str) -> float:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            return in_new_process(name)
        finally:
            busy.kill()


if __name__ == "__main__" and sys.argv[1:2] == ["--fit"]:
    print(fit_seconds(sys.argv[2]))
elif __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        use_cache(Path(scratch))
        for model in sys.argv[1:] or WORK:
            times_s = [(in_new_process(model), beside_load(model)) for _ in range(3)]
            alone_s, beside_s = np.median(times_s, axis=0)
            report(f"{model}: one fit", alone_s, "s")
            report(f"{model}: beside one busy process", beside_s / alone_s, "×", at_most=1.7)
    finish()
