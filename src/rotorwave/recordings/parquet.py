"""Recordings as Parquet: the stored numbers in the columns I and Q, the rest as JSON metadata."""

import json
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rotorwave.core.cache import digest
from rotorwave.core.errors import InputError, NotARecordingError
from rotorwave.core.units import parse_hz, parse_rate_hz
from rotorwave.recordings.blobs import Blob, damaged
from rotorwave.recordings.metadata import Annotation, Tag
from rotorwave.recordings.recording import Recording
from rotorwave.recordings.sample_format import SampleFormat, Values
from rotorwave.recordings.settings import FileContents, ReadSettings
from rotorwave.recordings.sigmf_fields import (
    annotation_fields,
    format_time,
    parse_annotations,
    parse_time,
)
from rotorwave.recordings.stores import BlobStore, ReadValues

FORMAT_VERSION = 1
_METADATA_KEY = b"rotorwave"
_ANNOTATIONS_KEY = b"rotorwave:annotations"
_COLUMNS = ("I", "Q")
_BATCH_SAMPLES = 1 << 20
_PROBE_SAMPLES = 1 << 16


@dataclass(frozen=True)
class ParquetStore(BlobStore):
    columns: tuple[str, ...]
    sample_count: int

    @property
    def length(self) -> int:
        return self.sample_count

    @property
    def reads_in_parallel(self) -> bool:
        return self.blob.seeks_quickly

    def fingerprint(self) -> str:
        return digest(self.blob.fingerprint(), self.sample_format)

    @contextmanager
    def open(self) -> Iterator[ReadValues]:
        with _open_file(self.blob) as file:
            yield _Cursor(file, self).read


class _Cursor:
    """Decodes batch after batch, since another writer's row group may be the whole file."""

    def __init__(self, file: Any, store: ParquetStore) -> None:
        self._file, self._store = file, store
        sizes = (file.metadata.row_group(index).num_rows for index in range(file.num_row_groups))
        self._group_starts = [0, *accumulate(sizes)]
        self._batches: Iterator[Any] = iter(())
        self._planes: list[Values] = []
        self._start = self._stop = -1

    def read(self, start: int, stop: int) -> Values:
        stored = self._store.sample_format
        values = np.empty((stop - start, stored.components), stored.dtype)
        position = start
        while position < stop:
            self._reach(position)
            count = min(stop, self._stop) - position
            for index, plane in enumerate(self._planes):
                values[position - start :, index][:count] = plane[position - self._start :][:count]
            position += count
        return values

    def _reach(self, position: int) -> None:
        group = bisect_right(self._group_starts, position) - 1
        if position < self._start or self._group_starts[group] >= self._stop:
            self._stop = self._start = self._group_starts[group]
            self._batches = self._file.iter_batches(
                _BATCH_SAMPLES, [group], list(self._store.columns), use_threads=False
            )
        while position >= self._stop:
            batch = next(self._batches, None)
            if batch is None or any(
                column.null_count and not pa.types.is_floating(column.type) for column in batch
            ):
                raise damaged(self._store.blob.path, "some of its samples are missing")
            self._planes = [column.to_numpy(zero_copy_only=False) for column in batch]
            self._start, self._stop = self._stop, self._stop + batch.num_rows


def read_parquet(blob: Blob, settings: ReadSettings) -> FileContents:
    with _open_file(blob) as file:
        schema, length = file.schema_arrow, file.metadata.num_rows
        footer = file.metadata.metadata or {}
    described = footer.get(_METADATA_KEY)
    names = {name.strip().upper(): name for name in schema.names}
    columns = tuple(names[name] for name in _COLUMNS if name in names)
    if len(columns) < (1 if described else 2):
        raise NotARecordingError(
            f"{blob.path}: is a table, not a recording: it has no columns I and Q."
        )
    kinds = {str(schema.field(name).type) for name in columns}
    numeric = {"float", "double", "int8", "int16", "int32", "uint8", "uint16", "uint32"}
    if len(kinds) > 1 or not kinds <= numeric:
        raise InputError(
            f"{blob.path}: I and Q are {' and '.join(sorted(kinds))}. Save both as float32, or "
            "as the integers that the receiver gave, such as int16."
        )
    dtype = np.dtype({"float": "float32"}.get(kind := kinds.pop(), kind))
    store = ParquetStore(SampleFormat.of(dtype, components=len(columns)), blob, columns, length)
    found = _with_metadata(store, described) if described else FileContents(store)
    chosen = settings.choose_format(found.store.sample_format)
    if _ANNOTATIONS_KEY in footer:
        found = replace(found, read_annotations=partial(_read_annotations, store))
    return replace(found, store=replace(store, sample_format=chosen))


def _read_annotations(store: ParquetStore) -> Iterator[Annotation]:
    with _open_file(store.blob) as file:
        text = (file.metadata.metadata or {}).get(_ANNOTATIONS_KEY, b"[]")
    try:
        listed = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise damaged(store.blob.path, "its annotations are broken") from error
    return parse_annotations(store.blob.path, listed, capture_stops=[store.length])


def _with_metadata(store: ParquetStore, text: bytes) -> FileContents:
    try:
        fields = json.loads(text)
        if fields["format_version"] <= FORMAT_VERSION:
            scale = {name: float(fields[name]) for name in ("full_scale", "zero")}
            captures = tuple(
                (int(start), None if hertz is None else parse_hz(hertz, name="A centre"))
                for start, hertz in fields["captures"]
            )
            starts = [start for start, _ in captures]
            gaps = {int(start): int(lost) for start, lost in fields.get("gaps", [])}
            if any(lost < 0 for lost in gaps.values()):
                raise ValueError("a gap is negative")
            plain_tags = all(isinstance(value, Tag) for value in fields["tags"].values())
            if not (plain_tags and scale["full_scale"] > 0 and starts == sorted({0, *starts})):
                raise ValueError("a field is out of range")
            return FileContents(
                replace(store, sample_format=replace(store.sample_format, **scale)),  # type: ignore[arg-type]
                parse_rate_hz(fields["sample_rate_hz"], name="The rate"),
                captures,
                fields["tags"],
                conversion=fields.get("conversion", {}),
                gaps=gaps,
                start_time=parse_time(fields.get("start_time")),
            )
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise damaged(store.blob.path, "its rotorwave metadata is broken") from error
    raise InputError(f"{store.blob.path}: was made by a newer rotorwave. Upgrade to read it.")


def write_parquet(
    path: Path, like: Recording, value_blocks: Iterable[Values], conversion: Mapping[str, str]
) -> None:
    """Write a row group for each block. ``conversion`` is read after the blocks."""
    stored, blocks = like.sample_format, iter(value_blocks)
    native, columns = stored.dtype.newbyteorder("="), _COLUMNS[: stored.components]
    schema = pa.schema(pa.field(name, pa.from_numpy_dtype(native), False) for name in columns)
    first = next(blocks)
    quantised = _is_quantised(first)
    with pq.ParquetWriter(
        path,
        schema,
        compression="zstd",
        use_dictionary=quantised,
        use_byte_stream_split=not quantised,
        write_statistics=False,
        write_page_checksum=True,
        store_schema=False,
    ) as writer:
        for values in chain([first], blocks):
            planes = [np.ascontiguousarray(plane, native) for plane in values.T]
            writer.write_batch(pa.record_batch(planes, schema), row_group_size=len(values))
        fields = {
            "format_version": FORMAT_VERSION,
            "sample_rate_hz": like.sample_rate_hz,
            "captures": [(span.start, span.center_frequency_hz) for span in like.spans],
            "gaps": list(like.gaps.items()),
            "start_time": like.start_time and format_time(like.start_time),
            "full_scale": stored.full_scale,
            "zero": stored.zero,
            "tags": dict(like.tags),
            "conversion": dict(conversion),
        }
        writer.add_key_value_metadata({_METADATA_KEY: json.dumps(fields)})
        if boxes := list(map(annotation_fields, like.annotations)):
            writer.add_key_value_metadata({_ANNOTATIONS_KEY: json.dumps(boxes)})


def _is_quantised(values: Values) -> bool:
    """Whether values repeat, as a converter's do, so that a dictionary of them saves space."""
    probe = values[:_PROBE_SAMPLES]
    return values.dtype.kind != "f" or len(np.unique(probe)) <= probe.size // 4


@contextmanager
def _open_file(blob: Blob) -> Iterator[Any]:
    with blob.for_random_access().open() as stream:
        try:
            yield pq.ParquetFile(stream, buffer_size=1 << 20, page_checksum_verification=True)
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise damaged(blob.path, str(error).splitlines()[0].rstrip(". ")) from error
