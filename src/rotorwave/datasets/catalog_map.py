"""The one map over a catalog's recordings, which all long jobs go through."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from rotorwave.core.cluster import cluster_map
from rotorwave.core.errors import InputError, WriteError, hold_warnings, warn
from rotorwave.core.parallel import ordered_map
from rotorwave.core.progress import progress
from rotorwave.datasets.catalog import Catalog, Entry

Result = TypeVar("Result")


def map_catalog(
    function: Callable[[Entry], Result], catalog: Catalog, *, description: str
) -> tuple[Catalog, list[Result]]:
    """The catalog without the recordings that failed, and a result for each that is left."""
    attempt = partial(_attempt, function)
    if catalog.cluster is None:
        outcomes = ordered_map(attempt, catalog)
    else:
        outcomes = cluster_map(attempt, catalog, address=catalog.cluster)
    results: list[Result] = []
    failures: dict[int, InputError] = {}
    with progress(description, len(catalog)) as advance:
        for index, (outcome, messages) in enumerate(outcomes):
            for message in messages:
                warn(message)
            if isinstance(outcome, InputError):
                failures[index] = outcome
            else:
                results.append(outcome)
            advance(1)
    return catalog.without(failures), results


def _attempt(
    function: Callable[[Entry], Result], entry: Entry
) -> tuple[Result | InputError, list[str]]:
    """Warnings travel with the result, since a worker may be on another machine."""
    with hold_warnings() as messages:
        try:
            return function(entry), messages
        except WriteError:
            raise
        except InputError as error:
            # A new error, since the old one's traceback keeps blocks of samples alive.
            return InputError(str(error)), messages
