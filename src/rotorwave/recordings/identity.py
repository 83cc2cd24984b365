"""Knowing a recording by its samples, whatever file or number type holds them."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from typing import BinaryIO

import numpy as np
import xxhash

from rotorwave.core.cache import cached_json, digest
from rotorwave.recordings.blobs import Blob, FileBlob
from rotorwave.recordings.recording import BLOCK_SAMPLES, Recording
from rotorwave.recordings.sample_format import Values
from rotorwave.recordings.stores import BlobStore, ReadValues, Store

# No file's fingerprint begins so, since those are hexadecimal.
SAMPLE_DIGEST_PREFIX = "s"

# Recordings that agree at the start and in every 61st sample after it are one for a model too.
# Decoding no more than that costs little beside reading.
_DENSE_SAMPLES = 1 << 16
_STRIDE = 61


def sample_digest(recording: Recording) -> str:
    """Equal for a recording and its copies. It is too coarse to key a cache of results."""
    return SampleHasher(recording.store).finish()


@dataclass
class SampleHasher:
    """Takes what others read through `tapped`, so that a packed file is unpacked only once."""

    store: Store
    _position: int = 0
    _hasher: xxhash.xxh3_128 = field(default_factory=xxhash.xxh3_128)

    @property
    def tapped(self) -> Store:
        return _TappedStore(self.store.sample_format, self)

    def add(self, start: int, values: Values) -> None:
        if not start <= self._position < start + len(values):
            return
        dense = values[self._position - start : max(_DENSE_SAMPLES - start, 0)]
        first = max(self._position, _DENSE_SAMPLES)
        sparse = values[first + -first % _STRIDE - start :: _STRIDE]
        for part in filter(len, (dense, sparse)):
            with np.errstate(all="ignore"):
                self._hasher.update(self.store.sample_format.decode(part).view(np.uint8).data)
        self._position = start + len(values)

    def finish(self) -> str:
        if self.store.length <= _DENSE_SAMPLES:
            return self._read_rest()
        return cached_json("sample-digests", self.store.stamp(), self._read_rest)

    def _read_rest(self) -> str:
        length = self.store.length
        if self._position < length:
            with self.store.open_views() as read:
                for start in range(self._position, length, BLOCK_SAMPLES):
                    self.add(start, read(start, min(start + BLOCK_SAMPLES, length)))
        return SAMPLE_DIGEST_PREFIX + digest(self._hasher.hexdigest(), length)


@dataclass(frozen=True, eq=False)
class _TappedStore(Store):
    hasher: SampleHasher

    @property
    def length(self) -> int:
        return self.hasher.store.length

    def fingerprint(self) -> str:
        return self.hasher.store.fingerprint()

    def open(self) -> AbstractContextManager[ReadValues]:
        return self._tap(self.hasher.store.open())

    def open_views(self) -> AbstractContextManager[ReadValues]:
        return self._tap(self.hasher.store.open_views())

    @contextmanager
    def _tap(self, opened: AbstractContextManager[ReadValues]) -> Iterator[ReadValues]:
        with opened as read:

            def read_and_hash(start: int, stop: int) -> Values:
                self.hasher.add(start, values := read(start, stop))
                return values

            yield read_and_hash


def file_fingerprints(recording: Recording) -> Iterator[str]:
    """Its store's fingerprint, and those that the same numbers would have had elsewhere.

    Model files of the first release know their training data only by these.
    """
    store = recording.store
    yield store.fingerprint()
    if isinstance(store, BlobStore) and not isinstance(store.blob, FileBlob):
        yield replace(store, blob=_Extracted(store.blob.path, store.blob)).fingerprint()
    numbers = store.hash_values()
    yield digest(numbers, store.sample_format)  # In an array.
    yield digest(numbers, store.sample_format, (((0, 0),), store.length, 1, 0))  # Raw or SigMF.


@dataclass(frozen=True)
class _Extracted(Blob):
    """A packed file, named as it would be on disk."""

    packed: Blob

    @property
    def size_bytes(self) -> int:
        return self.packed.size_bytes

    def stamp(self) -> str:
        return digest("extracted", self.packed.stamp())

    def _open(self) -> BinaryIO:
        return self.packed._open()
