"""What a fitted model costs to run, measured on this machine."""

import re
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rotorwave.dsp.types import Floats
from rotorwave.models.predictors import Predictor

_TIMING_BUDGET_S = 0.3
_MIN_CALLS = 5


@dataclass(frozen=True)
class Cost:
    """For one segment, from its features to its probabilities, on one core."""

    parameters: int | None
    flops: int | None
    latency_ms: float


def measure_cost(predictor: Predictor, features: Floats) -> Cost:
    """Time the form that `scan` runs on the first row of ``features``."""
    deployed, row = predictor.on_one_core(), features[:1]
    latency_ms = median_ms(lambda: deployed.probabilities(row))
    return Cost(predictor.parameter_count, predictor.flops, latency_ms)


def median_ms(call: Callable[[], object], budget_s: float = _TIMING_BUDGET_S) -> float:
    call()
    times_s: list[float] = []
    deadline_s = time.perf_counter() + budget_s
    while (started_s := time.perf_counter()) < deadline_s or len(times_s) < _MIN_CALLS:
        call()
        times_s.append(time.perf_counter() - started_s)
    return 1e3 * statistics.median(times_s)


def peak_memory_bytes() -> int | None:
    """The most that this process has had resident, or None where the system does not say."""
    # On Linux, getrusage would count the peak of the process that started this one.
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text()):
            return 1024 * int(found[1])
    with suppress(ImportError):
        import resource

        unit_bytes = 1 if sys.platform == "darwin" else 1024
        return unit_bytes * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return None
