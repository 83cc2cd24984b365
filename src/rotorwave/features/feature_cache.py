"""Recordings' features, computed once for each content and settings, and kept on disk.

A cache file holds the readable segments' features as bare float32, so that they can be mapped;
then the other columns as safetensors; then that table's size and a checksum of everything.
Tiny recordings share a file, since one of their own would cost more than their features.
"""

import io
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np
import safetensors.numpy
import xxhash
from numpy.typing import NDArray

from rotorwave.core.cache import cache_path, note_written, warn_unwritable
from rotorwave.core.errors import InputError, WriteError, hold_warnings
from rotorwave.core.files import atomic_path
from rotorwave.datasets.catalog import Catalog, Entry
from rotorwave.datasets.catalog_map import map_batches
from rotorwave.dsp.types import Doubles, Floats, Mask
from rotorwave.features.rows import BATCH_BYTES, Block, Rows, StoredArray
from rotorwave.features.segments import Segmenter, Segments
from rotorwave.recordings.identity import SampleHasher, sample_digest
from rotorwave.recordings.recording import Recording
from rotorwave.recordings.stores import ArrayStore

_FOOTER = struct.Struct("<QQ")
_COLUMNS = ("readable", "start_s", "stop_s", "clip_ratio", "activity")
_LAYOUT_VERSION = 2

Columns = dict[str, NDArray[Any]]
Result = TypeVar("Result")
# Yields the segments of each recording in turn, with that recording's position.
_Compute = Callable[[], Iterator[tuple[int, Segments]]]


@dataclass(frozen=True)
class CachedSegments:
    """The columns of `Segments`. ``features`` has rows for the readable segments only.

    ``content`` is the recording's `sample_digest`.
    """

    features: Rows
    readable: Mask
    start_s: Doubles
    stop_s: Doubles
    clip_ratio: Doubles
    activity: Floats
    content: str


def map_segments(
    function: Callable[[Entry, CachedSegments], Result],
    catalog: Catalog,
    segmenter: Segmenter,
    *,
    description: str,
) -> tuple[Catalog, list[Result]]:
    """As `map_catalog`, for a function of each recording and its segments."""
    finish = partial(_finish, function, segmenter)
    return map_batches(partial(_shared, segmenter), finish, catalog, description=description)


def cached_segments(recording: Recording, segmenter: Segmenter) -> CachedSegments:
    hasher = SampleHasher(recording.store)

    def compute() -> Iterator[tuple[int, Segments]]:
        return ((0, x) for x, _ in segmenter.stream(replace(recording, store=hasher.tapped)))

    block, columns = _load([recording.fingerprint()], segmenter, compute)
    return CachedSegments(Rows.of(block), **_part(columns, slice(None)), content=hasher.finish())


def _finish(
    function: Callable[[Entry, CachedSegments], Result],
    segmenter: Segmenter,
    entry: Entry,
    shared: CachedSegments | None,
) -> Result:
    return function(entry, shared or cached_segments(entry.recording, segmenter))


def _shared(segmenter: Segmenter, entries: Sequence[Entry]) -> list[CachedSegments | None]:
    """None for a recording that must go alone, which is also how its error or warning is told."""
    found: list[CachedSegments | None] = [None] * len(entries)
    if len(entries) == 1:
        return found
    recordings = {}
    for position, entry in enumerate(entries):
        with suppress(InputError), entry.recording.store.open() as read:
            store = ArrayStore(entry.recording.sample_format, read(0, len(entry.recording)))
            recordings[position] = replace(entry.recording, store=store)

    def compute() -> Iterator[tuple[int, Segments]]:
        batches = []
        for position, recording in recordings.items():
            with suppress(InputError), hold_warnings() as warnings:
                own = [(position, batch) for batch in segmenter.batches(recording)]
                batches += [] if warnings else own
        jobs = [(batch, recordings[position].sample_format) for position, batch in batches]
        positions = (position for position, _ in batches)
        return zip(positions, segmenter.compute_together(jobs), strict=True)

    keys = [(position, recording.fingerprint()) for position, recording in recordings.items()]
    try:
        block, columns = _load(keys, segmenter, compute)
    except InputError:
        return found
    edges = columns["recording"].searchsorted(np.arange(len(entries) + 1)).tolist()
    rows_before, blocks = [0, *np.cumsum(columns["readable"]).tolist()], [block]
    for position, recording in recordings.items():
        start, stop = edges[position : position + 2]
        if start < stop:
            found[position] = CachedSegments(
                Rows(blocks, np.arange(rows_before[start], rows_before[stop])),
                **_part(columns, slice(start, stop)),
                content=sample_digest(recording),
            )
    return found


def _part(columns: Columns, segments: slice) -> Columns:
    return {name: columns[name][segments] for name in _COLUMNS}


def _load(keys: Sequence[Any], segmenter: Segmenter, compute: _Compute) -> tuple[Block, Columns]:
    path = cache_path("features", (_LAYOUT_VERSION, keys, segmenter))
    columns, in_memory = _intact_columns(path), None
    if columns is None:
        try:
            with atomic_path(path, durable=False) as temporary, temporary.open("wb") as file:
                columns, size_bytes = _write(compute(), file), file.tell()
            note_written(size_bytes)
        except WriteError:
            columns = _write(compute(), in_memory := io.BytesIO())
            warn_unwritable()
    shape = (int(columns["readable"].sum()), *segmenter.extractor.shape)
    if in_memory:
        return np.ndarray(shape, np.float32, in_memory.getbuffer()), columns
    return StoredArray(path, shape), columns


def _write(computed: Iterator[tuple[int, Segments]], file: IO[bytes]) -> Columns:
    hasher, parts, positions = xxhash.xxh3_64(), [], []

    def append(content: bytes) -> None:
        hasher.update(content)
        file.write(content)

    for position, segments in computed:
        parts.append({name: getattr(segments, name) for name in _COLUMNS})
        positions += [position] * len(segments)
        append(segments.features[parts[-1]["readable"]].astype(np.float32, copy=False).tobytes())
    if not parts:
        raise InputError("No recording has a whole segment.")
    columns = {name: np.concatenate([part[name] for part in parts]) for name in _COLUMNS}
    columns["recording"] = np.array(positions, np.int32)
    append(table := safetensors.numpy.save(columns))
    file.write(_FOOTER.pack(len(table), hasher.intdigest()))
    return columns


def _intact_columns(path: Path) -> Columns | None:
    with suppress(OSError, struct.error, safetensors.SafetensorError), path.open("rb") as file:
        end = file.seek(-_FOOTER.size, io.SEEK_END)
        table_bytes, checksum = _FOOTER.unpack(file.read())
        hasher = xxhash.xxh3_64()
        for start in range(file.seek(0), end, BATCH_BYTES):
            hasher.update(file.read(min(BATCH_BYTES, end - start)))
        if hasher.intdigest() == checksum and table_bytes <= end:
            file.seek(end - table_bytes)
            return safetensors.numpy.load(file.read(table_bytes))
    return None
