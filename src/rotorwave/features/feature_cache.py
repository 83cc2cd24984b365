"""A recording's features, computed once for each content and settings, and kept on disk.

A cache file holds the readable segments' features as bare float32, so that they can be mapped;
then the other columns as safetensors; then that table's size and a checksum of everything.
"""

import io
import struct
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import safetensors.numpy
import xxhash
from numpy.typing import NDArray

from rotorwave.core.cache import cache_path, warn_unwritable
from rotorwave.core.errors import WriteError
from rotorwave.core.files import atomic_path
from rotorwave.dsp.types import Doubles, Floats, Mask
from rotorwave.features.rows import BATCH_BYTES, Block, Rows, StoredArray
from rotorwave.features.segments import Segmenter
from rotorwave.recordings.recording import Recording

_FOOTER = struct.Struct("<QQ")
_COLUMNS = ("readable", "start_s", "stop_s", "clip_ratio", "activity")

Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class CachedSegments:
    """The columns of `Segments`. ``features`` has rows for the readable segments only."""

    features: Rows
    readable: Mask
    start_s: Doubles
    stop_s: Doubles
    clip_ratio: Doubles
    activity: Floats


def cached_segments(recording: Recording, segmenter: Segmenter) -> CachedSegments:
    path = cache_path("features", (recording.fingerprint(), segmenter))
    columns, in_memory = _intact_columns(path), None
    if columns is None:
        try:
            with atomic_path(path, durable=False) as temporary, temporary.open("wb") as file:
                columns = _write(recording, segmenter, file)
        except WriteError:
            columns = _write(recording, segmenter, in_memory := io.BytesIO())
            warn_unwritable()
    shape = (int(columns["readable"].sum()), *segmenter.extractor.shape)
    block: Block = StoredArray(path, shape)
    if in_memory:
        block = np.ndarray(shape, np.float32, in_memory.getbuffer())
    return CachedSegments(Rows.of(block), **columns)


def _write(recording: Recording, segmenter: Segmenter, file: IO[bytes]) -> Columns:
    hasher, parts = xxhash.xxh3_64(), []

    def append(content: bytes) -> None:
        hasher.update(content)
        file.write(content)

    for segments, _ in segmenter.stream(recording):
        parts.append({name: getattr(segments, name) for name in _COLUMNS})
        append(segments.features[parts[-1]["readable"]].astype(np.float32, copy=False).tobytes())
    columns = {name: np.concatenate([part[name] for part in parts]) for name in _COLUMNS}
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
