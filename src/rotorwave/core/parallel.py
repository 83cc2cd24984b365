"""The threaded map. NumPy, the FFT and the decompressors all release the GIL."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_thread_state = threading.local()


def available_workers() -> int:
    """Cores that this thread may fill. A worker of a map gets only its share of them."""
    if share := getattr(_thread_state, "share", 0):
        return share
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def limit_workers(cores: int) -> None:
    """Give this thread a share of the cores."""
    _thread_state.share = cores


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None
) -> Iterator[Result]:
    """Yield ``function(item)`` in order, with at most ``workers + 1`` items in flight.

    ``items`` is drawn in the calling thread, so it can be a stream that reads a file.
    """
    cores = available_workers()
    workers = min(workers or cores, cores)
    remaining = iter(items)
    # A lone item stays in this thread, where it can use every core itself.
    head = deque(islice(remaining, 2 if workers > 1 else 0))
    if len(head) < 2:
        yield from map(function, chain(head, remaining))
        return
    pool = ThreadPoolExecutor(workers, initializer=limit_workers, initargs=(cores // workers,))
    try:
        # Emptying the head as it goes lets its items be freed.
        first = (head.popleft() for _ in range(len(head)))
        yield from results_in_order(
            (pool.submit(function, item) for item in chain(first, remaining)), ahead=workers
        )
    finally:
        pool.shutdown(cancel_futures=True)


def results_in_order(futures: Iterable[Future[Result]], *, ahead: int) -> Iterator[Result]:
    """Draw futures, which starts their work, only ``ahead`` of the one that is waited for."""
    pending: deque[Future[Result]] = deque()
    for future in futures:
        pending.append(future)
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
