"""The same map as `ordered_map`, on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from typing import TypeVar

from rotorwave.core.errors import InputError, import_extra
from rotorwave.core.parallel import limit_workers, results_in_order

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_TIMEOUT_S = 10
_WORKER_TIMEOUT_S = 60
# Enough to keep a large cluster busy, and few enough that results do not pile up on it.
_TASKS_AHEAD = 1000


def cluster_map(
    function: Callable[[Item], Result], items: Iterable[Item], *, address: str
) -> Iterator[Result]:
    """Dask runs a lost worker's items again, so ``function`` must be safe to repeat."""
    distributed = import_extra("distributed", extra="cluster", needed_for="--cluster")
    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and give "
            "its address, such as tcp://127.0.0.1:8786."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_TIMEOUT_S)
        except TimeoutError as error:
            raise InputError(
                f"The scheduler at {address} has no workers. Start some: dask worker {address}"
            ) from error
        futures = (client.submit(_on_one_core, function, item, pure=False) for item in items)
        try:
            yield from results_in_order(futures, ahead=_TASKS_AHEAD)
        except (distributed.KilledWorker, CancelledError, OSError) as error:
            raise InputError(
                f"The cluster at {address} lost the job ({type(error).__name__}). Check that the "
                "scheduler is up and that each worker has this rotorwave and enough memory, "
                "then run the command again."
            ) from error


def _on_one_core(function: Callable[[Item], Result], item: Item) -> Result:
    # A Dask worker already runs a task on each of its cores.
    limit_workers(1)
    return function(item)
