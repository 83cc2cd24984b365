"""The one map over a catalog's recordings, which all long jobs go through."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import TypeVar

from rotorwave.core.cluster import cluster_map
from rotorwave.core.errors import InputError, WriteError, hold_warnings, warn
from rotorwave.core.parallel import ordered_map
from rotorwave.core.progress import progress
from rotorwave.datasets.catalog import Catalog, Entry

Prepared = TypeVar("Prepared")
Result = TypeVar("Result")

# Handing out a recording this short costs as much as working on it.
_TINY_SAMPLES = 1 << 14
_BATCH_SAMPLES = 1 << 19
_BATCH_RECORDINGS = 512


def map_catalog(
    function: Callable[[Entry], Result], catalog: Catalog, *, description: str
) -> tuple[Catalog, list[Result]]:
    """The catalog without the recordings that failed, and a result for each that is left."""
    batches = [[entry] for entry in catalog]
    return _map(partial(_attempt_each, function), batches, catalog, description)


def map_batches(
    prepare: Callable[[Sequence[Entry]], Sequence[Prepared]],
    finish: Callable[[Entry, Prepared], Result],
    catalog: Catalog,
    *,
    description: str,
) -> tuple[Catalog, list[Result]]:
    """As `map_catalog`, but ``prepare`` gets neighbouring tiny recordings together.

    A longer recording is a batch of its own. Only ``finish`` may raise an `InputError`.
    """
    batches = list(_batches(catalog))
    # Work on tiny recordings is all Python's, and threads would only wait for each other.
    workers = 1 if 100 * len(batches) < len(catalog) else None
    return _map(partial(_attempt_batch, prepare, finish), batches, catalog, description, workers)


# Warnings travel with the result, since a worker may be on another machine.
_Outcome = tuple[Result | InputError, list[str]]


def _map(
    attempt: Callable[[Sequence[Entry]], list[_Outcome[Result]]],
    batches: Sequence[Sequence[Entry]],
    catalog: Catalog,
    description: str,
    workers: int | None = None,
) -> tuple[Catalog, list[Result]]:
    if catalog.cluster is None:
        outcomes = ordered_map(attempt, batches, workers)
    else:
        outcomes = cluster_map(attempt, batches, address=catalog.cluster)
    results: list[Result] = []
    failures: dict[int, InputError] = {}
    with progress(description, len(catalog)) as advance:
        for index, (outcome, messages) in enumerate(chain.from_iterable(outcomes)):
            for message in messages:
                warn(message)
            if isinstance(outcome, InputError):
                failures[index] = outcome
            else:
                results.append(outcome)
            advance(1)
    return catalog.without(failures), results


def _batches(catalog: Catalog) -> Iterator[list[Entry]]:
    batch: list[Entry] = []
    samples = 0
    for entry in catalog:
        size = entry.recording.store.known_length
        size = size if size is not None and size <= _TINY_SAMPLES else _BATCH_SAMPLES
        if batch and (samples + size > _BATCH_SAMPLES or len(batch) == _BATCH_RECORDINGS):
            yield batch
            batch, samples = [], 0
        batch.append(entry)
        samples += size
    yield batch


def _attempt_each(
    function: Callable[[Entry], Result], entries: Sequence[Entry]
) -> list[_Outcome[Result]]:
    return [_attempt(partial(function, entry)) for entry in entries]


def _attempt_batch(
    prepare: Callable[[Sequence[Entry]], Sequence[Prepared]],
    finish: Callable[[Entry, Prepared], Result],
    entries: Sequence[Entry],
) -> list[_Outcome[Result]]:
    with hold_warnings() as messages:
        prepared = prepare(entries)
    outcomes = [_attempt(partial(finish, *job)) for job in zip(entries, prepared, strict=True)]
    outcomes[0][1].extend(messages)
    return outcomes


def _attempt(work: Callable[[], Result]) -> _Outcome[Result]:
    with hold_warnings() as messages:
        try:
            return work(), messages
        except WriteError:
            raise
        except InputError as error:
            # A new error, since the old one's traceback keeps blocks of samples alive.
            return InputError(str(error)), messages
