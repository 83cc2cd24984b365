"""What the benchmarks share: fair timing, peak memory, and figures against their targets."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

_missed: list[str] = []


def side_by_side(*jobs: Callable[[], object], repeats: int = 5) -> list[float]:
    """Each job's best time in seconds. They take turns, so that a slow spell hits all alike."""
    best_s = [float("inf")] * len(jobs)
    for _ in range(repeats):
        for index, job in enumerate(jobs):
            started = time.perf_counter()
            job()
            best_s[index] = min(best_s[index], time.perf_counter() - started)
    return best_s


@dataclass(frozen=True)
class Usage:
    wall_s: float
    peak_mb: float


# A child inherits its parent's peak memory, so a small process in between does the measuring.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run_command(*arguments: object, repeats: int = 1) -> Usage:
    """Run rotorwave in a new process: its best time, start-up included, and its peak memory."""
    command = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "rotorwave"]
    runs = [
        [float(word) for word in subprocess.check_output([*command, *map(str, arguments)]).split()]
        for _ in range(repeats)
    ]
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return Usage(min(run[0] for run in runs), max(run[1] for run in runs) * bytes_per_unit / 1e6)


def use_cache(folder: Path) -> None:
    """Keep the user's cache out of the timings, and the benchmark out of the user's cache."""
    os.environ["ROTORWAVE_CACHE_DIR"] = str(folder)


def parse_model(specification: str) -> tuple[str, dict[str, str]]:
    """MODEL[,key=value...] as a name and its settings."""
    name, *assignments = specification.split(",")
    return name, dict(text.split("=") for text in assignments)


def noise(length: int, seed: int = 0) -> np.ndarray:
    pairs = np.random.default_rng(seed).standard_normal(2 * length, dtype=np.float32)
    return (pairs * np.float32(0.05)).view(np.complex64)


def report(
    name: str, value: float, unit: str, *, at_least: float = -np.inf, at_most: float = np.inf
) -> None:
    verdict = ""
    if np.isfinite(at_least) or np.isfinite(at_most):
        met = at_least <= value <= at_most
        target = f"at least {at_least:g}" if np.isfinite(at_least) else f"at most {at_most:g}"
        verdict = f"target {target}: {'met' if met else 'MISSED'}"
        if not met:
            _missed.append(name)
    print(f"{name:<58} {value:>9.4g} {unit:<12} {verdict}".rstrip(), flush=True)


def finish() -> None:
    sys.exit(f"Missed: {'; '.join(_missed)}" if _missed else 0)
