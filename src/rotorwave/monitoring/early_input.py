"""Reading standard input slowly while the program starts, and keeping what was read.

hackrf_transfer quits if it cannot write for a second, and starting can take longer than that.
This module is imported before anything slow.
"""

import os
import select
import stat
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# A few of hackrf_transfer's writes a second, for a few minutes.
_READ_BYTES, _PAUSE_S, _MOST_READS = 1 << 16, 0.05, 4000

_kept: list[bytes] = []
_reading, _taken_over = threading.Lock(), threading.Event()


@contextmanager
def keep_input_moving(source: str | None) -> Iterator[None]:
    """Does nothing unless the source is a pipe on standard input."""
    if source == "-" and sys.platform != "win32":
        _taken_over.clear()
        threading.Thread(target=_trickle, name="early input", daemon=True).start()
    try:
        yield
    finally:
        take_early_input()


def take_early_input() -> bytes:
    """What has been read so far. Nothing more is read after this."""
    _taken_over.set()
    with _reading:
        data = b"".join(_kept)
        _kept.clear()
    return data


def _trickle() -> None:
    # A closed or replaced standard input is the source's to report.
    with _reading, suppress(OSError, ValueError, AttributeError):
        if not stat.S_ISFIFO(os.fstat(pipe := sys.stdin.fileno()).st_mode):
            return
        while len(_kept) < _MOST_READS and not _taken_over.wait(_PAUSE_S):
            if select.select([pipe], [], [], 0)[0]:
                _kept.append(os.read(pipe, _READ_BYTES))
