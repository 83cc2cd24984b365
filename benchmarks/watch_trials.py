"""What the benchmarks of `watch` share: a simulated radio on a pipe, and a process's usage."""

import os
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.simulation import Emitter, Receiver, Scene
from testbed import sensors

# Simulating is slower than real time, so streams are put together from loops of this length.
LOOP_S = 0.6
_WRITE_S = 0.004


def loop(emitters: Sequence[Emitter], receiver: Receiver, format_name: str) -> np.ndarray:
    scene = Scene(emitters, receiver=receiver, duration_s=LOOP_S, seed=1)
    return np.concatenate(list(map(SampleFormat.parse(format_name).encode, scene.blocks())))


class Radio(threading.Thread):
    """Writes each sample when it is due. ``late_s`` is the longest that the pipe held one up."""

    def __init__(self, pipe, loops: Iterable[np.ndarray], rate_hz: float) -> None:
        super().__init__(daemon=True)
        self._pipe, self._loops, self._rate_hz = pipe, loops, rate_hz
        self.samples, self.late_s, self.started_s = 0, 0.0, time.monotonic()
        self.start()

    def run(self) -> None:
        step = round(_WRITE_S * self._rate_hz)
        # A trial may kill the sensor, and close its pipe.
        with suppress(BrokenPipeError, ValueError), self._pipe:
            for values in self._loops:
                for start in range(0, len(values), step):
                    self.samples += len(part := values[start : start + step])
                    due_s = self.started_s + self.samples / self._rate_hz
                    time.sleep(max(0, due_s - time.monotonic()))
                    self._pipe.write(part.data)
                    self.late_s = max(self.late_s, time.monotonic() - due_s)


def page_of(process) -> str:
    """The page's address, once the sensor is listening."""
    sensors.until(lambda: process.events, patience_s=300)
    return next(line.split()[-1] for line in process.notices if line.startswith("Live page"))


def memory_mb(pid: int, field: str = "VmRSS") -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(1.024e-3 * int(line.split()[1]) for line in lines if line.startswith(field))


def cpu_s(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def group_cpu_s(group: int) -> float:
    total_s = 0.0
    for pid in (int(path.name) for path in Path("/proc").glob("[0-9]*")):
        with suppress(OSError):
            total_s += cpu_s(pid) if os.getpgid(pid) == group else 0
    return total_s
