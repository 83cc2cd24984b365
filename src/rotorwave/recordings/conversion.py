"""Copying one recording into another format, bit for bit, and proving it."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import xxhash

from rotorwave.core.errors import InputError, WriteError, warn
from rotorwave.core.files import PARTIAL_SUFFIX, unwritable
from rotorwave.core.parallel import ordered_map
from rotorwave.recordings.blobs import FileBlob
from rotorwave.recordings.parquet import read_parquet, write_parquet
from rotorwave.recordings.recording import BLOCK_SAMPLES, Recording
from rotorwave.recordings.sample_format import Values
from rotorwave.recordings.settings import FileContents, ReadSettings
from rotorwave.recordings.sigmf_fields import META_SUFFIX, sigmf_paths
from rotorwave.recordings.sigmf_reader import read_sigmf
from rotorwave.recordings.sigmf_writer import write_sigmf

SUFFIX_OF_FORMAT = {"parquet": ".parquet", "sigmf": META_SUFFIX}
SCRATCH_PREFIX = ".converting-"


@dataclass(frozen=True)
class Converted:
    """``written`` is false where an earlier run had already made the file."""

    source: str
    file: str
    samples: int
    source_bytes: int
    file_bytes: int
    checksum: str
    written: bool


def convert_recording(recording: Recording, target: Path) -> Converted:
    """The format follows from the suffix. A file gets its name only once it has been read back."""
    written = not any(map(os.path.lexists, _files(target))) or _was_cut_short(target)
    if written:
        _write_verified(recording, target)
    checksum = _require_copy(recording, target)
    source_bytes = len(recording) * recording.sample_format.sample_bytes
    file_bytes = sum(path.stat().st_size for path in _files(target))
    return Converted(
        recording.name, str(target), len(recording), source_bytes, file_bytes, checksum, written
    )


def _files(target: Path) -> tuple[Path, ...]:
    return sigmf_paths(target) if target.suffix == META_SUFFIX else (target,)


def _was_cut_short(target: Path) -> bool:
    """A kill between the two renames of a SigMF pair leaves our metadata without samples."""
    meta, *data = _files(target)
    lone = data and meta.is_file() and not os.path.lexists(data[0])
    return bool(lone) and b'"rotorwave:conversion"' in meta.read_bytes()


def _write_verified(recording: Recording, target: Path) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(
            PARTIAL_SUFFIX, SCRATCH_PREFIX, target.parent, ignore_cleanup_errors=True
        ) as scratch:
            draft = Path(scratch, target.name)
            checksum = _write(recording, draft)
            if _checksum(_as_recording(_read(draft))) != checksum:
                raise WriteError(
                    f"{target}: read back differently from what was written, so it was not kept. "
                    "Check the disk, or choose another."
                )
            for path in _files(draft):
                with path.open("rb+") as stream:
                    os.fsync(stream.fileno())
            for path, final in zip(_files(draft), _files(target), strict=True):
                path.replace(final)
    except OSError as error:
        raise unwritable(target, error) from error


def _write(recording: Recording, path: Path) -> str:
    record = {"source": recording.store.stamp()}

    def blocks() -> Iterator[Values]:
        digests = []
        for values in recording.read_values(_ranges(len(recording))):
            digests.append(_digest(values))
            yield values
        record["checksum"] = _combine(digests)

    if path.suffix == META_SUFFIX:
        _write_sigmf(recording, path, blocks(), record)
    else:
        write_parquet(path, recording, blocks(), record)
    return record["checksum"]


def _write_sigmf(
    recording: Recording, path: Path, blocks: Iterable[Values], record: Mapping[str, str]
) -> None:
    write_sigmf(
        path,
        blocks,
        sample_format=recording.sample_format,
        sample_rate_hz=recording.sample_rate_hz,
        spans=recording.spans,
        start_time=recording.start_time,
        annotations=recording.annotations,
        tags=recording.tags,
        conversion=record,
    )


def _require_copy(recording: Recording, target: Path) -> str:
    """The checksum of an existing file, if it holds this recording."""
    try:
        found = _read(target)
        copy, record = _as_recording(found), dict(found.conversion)
    except (InputError, TypeError, ValueError):
        record = {}
    checksum = str(record.get("checksum"))
    if not (
        record
        and _description(copy) == _description(recording)
        # The source is read again only if it has been touched or moved since.
        and (record.get("source") == recording.store.stamp() or checksum == _checksum(recording))
    ):
        raise InputError(
            f"{target}: already exists, and is not a whole copy of {recording.name} with these "
            "settings. It was left as it is. Delete it, or choose another destination."
        )
    if (copy.spans, copy.annotations) != (recording.spans, recording.annotations):
        warn(
            f"{target}: has the samples of {recording.name}, but other annotations or gap "
            "lengths. It was left as it is. Delete it to have it written again."
        )
    return checksum


def _description(recording: Recording) -> tuple[object, ...]:
    stored = recording.sample_format
    number_type = replace(stored, dtype=stored.dtype.newbyteorder("<"))
    captures = [(span.start, span.center_frequency_hz) for span in recording.spans]
    return recording.sample_rate_hz, captures, dict(recording.tags), number_type


def _read(path: Path) -> FileContents:
    reader = read_sigmf if path.suffix == META_SUFFIX else read_parquet
    return reader(FileBlob(path), ReadSettings())


def _as_recording(found: FileContents) -> Recording:
    return ReadSettings().apply("copy", found)


def _checksum(recording: Recording) -> str:
    """XXH3 over the XXH3 of each block, so that the blocks can be read side by side."""
    ranges = list(_ranges(len(recording)))
    if recording.store.reads_in_parallel:
        jobs = [ranges[start : start + 4] for start in range(0, len(ranges), 4)]
    else:
        jobs = [ranges]
    parts = ordered_map(lambda job: list(map(_digest, recording.read_values(job))), jobs)
    return _combine(digest for part in parts for digest in part)


def _ranges(length: int) -> Iterator[tuple[int, int]]:
    return ((at, min(at + BLOCK_SAMPLES, length)) for at in range(0, length, BLOCK_SAMPLES))


def _digest(values: Values) -> bytes:
    return xxhash.xxh3_128_digest(np.ascontiguousarray(values, values.dtype.newbyteorder("<")).data)


def _combine(digests: Iterable[bytes]) -> str:
    return xxhash.xxh3_128_hexdigest(b"".join(digests))
