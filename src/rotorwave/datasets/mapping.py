"""The one map over a catalog's recordings, which all long jobs go through."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from rotorwave.core.errors import InputError
from rotorwave.core.parallel import ordered_map
from rotorwave.core.progress import progress
from rotorwave.datasets.catalog import Catalog, Entry

Result = TypeVar("Result")


def map_catalog(
    function: Callable[[Entry], Result], catalog: Catalog, *, description: str
) -> tuple[Catalog, list[Result]]:
    """The catalog without the recordings that failed, and a result for each that is left."""
    results: list[Result] = []
    failures: dict[int, InputError] = {}
    with progress(description, len(catalog)) as advance:
        for index, outcome in enumerate(ordered_map(partial(_attempt, function), catalog)):
            if isinstance(outcome, InputError):
                failures[index] = outcome
            else:
                results.append(outcome)
            advance(1)
    return catalog.without(failures), results


def _attempt(function: Callable[[Entry], Result], entry: Entry) -> Result | InputError:
    try:
        return function(entry)
    except InputError as error:
        # A new error, since the old one's traceback keeps blocks of samples alive.
        return InputError(str(error))
