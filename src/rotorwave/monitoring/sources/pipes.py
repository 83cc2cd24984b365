"""Headerless samples from standard input or a named pipe."""

import os
import select
import sys
from contextlib import suppress
from dataclasses import dataclass
from io import FileIO
from pathlib import Path
from threading import Event

from rotorwave.core.errors import InputError, warn
from rotorwave.monitoring.early_input import take_early_input
from rotorwave.monitoring.sources.source import POLL_S, Arrivals, Gatherer, Source, SourceLostError

# The most that Linux allows without privileges. The usual 64 kB lasts 0.3 ms at 60 MS/s.
_PIPE_BYTES = 1 << 20


@dataclass
class PipeSource(Source):
    """Reads standard input unless it has a ``path``."""

    path: Path | None = None

    def read(self, block_samples: int, stop: Event) -> Arrivals:
        gatherer, center_hz = Gatherer(block_samples, self.sample_format), self.centers_hz[0]
        # What was written before the request to stop is still read.
        last_bytes = _PIPE_BYTES
        with self._open() as pipe:
            if not self.path:
                yield from gatherer.copy(memoryview(take_early_input()), center_hz)
            while last_bytes > 0:
                stopping = stop.is_set()
                if not _wait_for(pipe, 0 if stopping else POLL_S):
                    if stopping:
                        break
                    yield from gatherer.flush(center_hz)
                    yield None
                elif count := pipe.readinto(gatherer.space.data):
                    last_bytes -= count * stopping
                    yield from gatherer.filled(count, center_hz)
                elif count == 0:
                    break
        yield from gatherer.flush(center_hz)
        if self.endless and not stop.is_set():
            raise SourceLostError("its writer has closed it")
        if gatherer.spare_bytes and not stop.is_set():
            warn(f"{self.name}: ends in the middle of a sample. If it was whole, check --format.")

    def _open(self) -> FileIO:
        try:
            if self.path:
                # Without the flag, opening waits for a writer and cannot be interrupted.
                pipe = FileIO(os.open(self.path, os.O_RDONLY | os.O_NONBLOCK))
            else:
                pipe = FileIO(sys.stdin.fileno(), closefd=False)
        except OSError as error:
            if self.endless:
                raise SourceLostError(f"it cannot be opened ({error.strerror})") from error
            raise InputError(f"{self.name}: cannot be read ({error.strerror}).") from error
        if sys.platform == "linux":
            import fcntl

            with suppress(OSError):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        return pipe


def _wait_for(pipe: FileIO, timeout_s: float) -> bool:
    # Windows can wait only for sockets, so there the read itself waits.
    return sys.platform == "win32" or bool(select.select([pipe], [], [], timeout_s)[0])
