"""Keeping two sensors on one host from running under one name."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from rotorwave.core.cache import cache_folder, digest
from rotorwave.monitoring.settings import MAX_NAME_LENGTH


@contextmanager
def claim_name(wanted: str, scope: object = None) -> Iterator[str]:
    """``wanted``, or with -2, -3 and so on while other sensors in that scope hold it."""
    for number in itertools.count(1):
        suffix = f"-{number}" * (number > 1)
        name = wanted[: MAX_NAME_LENGTH - len(suffix)] + suffix
        lock = FileLock(cache_folder() / "names" / digest(name, scope), thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        except OSError:
            # With nowhere to lock, a hub still notices the clash.
            pass
        try:
            yield name
        finally:
            lock.release()
        return
