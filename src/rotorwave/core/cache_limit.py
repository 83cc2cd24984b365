"""Keeping the cache within its limit, beside other processes that use it.

Features are read from their files throughout a run. So a process holds a lock on a file named for
its start, entries are touched when used, and none is deleted that was used since the start of a
process that still holds its lock. Where files cannot be locked, nothing is deleted.
"""

import atexit
import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from rotorwave.core.errors import InputError

LIMIT_VARIABLE = "ROTORWAVE_CACHE_LIMIT_GB"
DEFAULT_LIMIT_GB = 20.0

# Whatever else lies in the folder is not ours to delete.
_ENTRY_NAME = re.compile(r"[0-9a-f]{32}|\.[0-9a-f]{32}\.[0-9a-f]{8}\.partial")
_LEASE_NAME = re.compile(r"(\d+)-\d+")
_LEASES = "in-use"
# Some file systems keep times to 2 s.
_TIME_STEP_NS = 2 * 10**9
_BLOCK_BYTES = 4096
_PRUNINGS_PER_LIMIT = 10


def limit_bytes() -> float:
    text = os.environ.get(LIMIT_VARIABLE, "").strip()
    with suppress(ValueError):
        if (limit_gb := float(text or DEFAULT_LIMIT_GB)) >= 0:
            return limit_gb * 1e9
    raise InputError(f"{LIMIT_VARIABLE} is {text!r}. Give a number of gigabytes, such as 20.")


@dataclass
class Lease:
    """This process's use of one cache folder. It prunes as it writes, and when it ends."""

    folder: Path
    limit_bytes: float
    _file: BinaryIO | None = None
    _written_bytes: int = 0
    _has_written: bool = False
    _mutex: threading.Lock = field(default_factory=threading.Lock)

    def begin(self) -> None:
        with suppress(OSError, ImportError), _pruning_lock(self.folder):
            self._file = (self.folder / _LEASES / f"{time.time_ns()}-{os.getpid()}").open("wb")
            _lock(self._file, wait=True)
        atexit.register(self.end)

    def note_written(self, size_bytes: int) -> None:
        with self._mutex:
            self._has_written = True
            self._written_bytes += max(size_bytes, _BLOCK_BYTES)
            if due := self._written_bytes > max(self.limit_bytes / _PRUNINGS_PER_LIMIT, 1e7):
                self._written_bytes = 0
        if due:
            prune(self.folder, self.limit_bytes)

    def end(self) -> None:
        if self._file:
            self._file.close()
        if self.folder.is_dir():
            prune(self.folder, self.limit_bytes if self._has_written else None)


def prune(folder: Path, most_bytes: float | None) -> None:
    """Delete the least recently used entries. Without a limit, only ended leases go."""
    with suppress(OSError, ImportError), _pruning_lock(folder):
        in_use_since_ns = min(_running_since_ns(folder), default=None)
        if most_bytes is None:
            return
        entries = sorted(_entries(folder))
        total_bytes = sum(size for _, size, _ in entries)
        for used_ns, size, path in entries:
            if total_bytes <= most_bytes or (in_use_since_ns and used_ns >= in_use_since_ns):
                return
            with suppress(OSError):
                # A running process may have used it since it was listed.
                if Path(path).stat().st_mtime_ns == used_ns:
                    Path(path).unlink()
                    total_bytes -= size


def _entries(folder: Path) -> Iterator[tuple[int, int, str]]:
    """When each was last used, the room that it takes, and its path."""
    for kind in folder.iterdir():
        with suppress(OSError), os.scandir(kind) as listing:
            for entry in listing:
                if _ENTRY_NAME.fullmatch(entry.name) and entry.is_file(follow_symlinks=False):
                    with suppress(FileNotFoundError):
                        stat = entry.stat()
                        yield stat.st_mtime_ns, max(stat.st_size, _BLOCK_BYTES), entry.path


def _running_since_ns(folder: Path) -> list[int]:
    starts_ns = []
    for path in (folder / _LEASES).iterdir():
        if name := _LEASE_NAME.fullmatch(path.name):
            try:
                with path.open("rb") as file:
                    _lock(file, wait=False)
                    path.unlink()
            except OSError:
                starts_ns.append(int(name[1]) - _TIME_STEP_NS)
    return starts_ns


@contextmanager
def _pruning_lock(folder: Path) -> Iterator[None]:
    (folder / _LEASES).mkdir(parents=True, exist_ok=True)
    with (folder / _LEASES / "pruning").open("ab") as file:
        _lock(file, wait=True)
        yield


def _lock(file: BinaryIO, *, wait: bool) -> None:
    """Until the file is closed, or its process dies."""
    import fcntl

    fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
