"""Stores hand out a recording's numbers exactly as they were saved."""

import mmap
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
from typing import Any, BinaryIO

import numpy as np
import xxhash

from rotorwave.core.cache import digest
from rotorwave.core.errors import InputError, warn
from rotorwave.recordings.blobs import Blob, FileBlob
from rotorwave.recordings.sample_format import SampleFormat, Values

ReadValues = Callable[[int, int], Values]

# A shorter read stays in the cache, where copying it costs less than mapping it.
_MAP_FROM_BYTES = 1 << 23
_HASHED_SAMPLES = 1 << 19


@dataclass(frozen=True)
class Store(ABC):
    sample_format: SampleFormat

    @property
    @abstractmethod
    def length(self) -> int:
        """Samples in the store."""

    @abstractmethod
    def fingerprint(self) -> str:
        """Equal for two stores only if they hold the same samples."""

    @property
    def known_length(self) -> int | None:
        """The length, unless finding it means parsing the file."""
        return self.length

    @property
    def reads_in_parallel(self) -> bool:
        """Whether several readers can each start in the middle at no great cost."""
        return False

    def stamp(self) -> str:
        """Changes whenever the samples may have. For a file, it costs no reading."""
        return self.fingerprint()

    @abstractmethod
    def open(self) -> AbstractContextManager[ReadValues]:
        """Give ``read(start, stop)``. Reading forwards is always quick; going back may not be."""

    def open_views(self) -> AbstractContextManager[ReadValues]:
        """As `open`, for values that are used and dropped: they may be views of the file."""
        return self.open()

    def hash_values(self) -> str:
        hasher = xxhash.xxh3_128()
        with self.open_views() as read:
            for start in range(0, self.length, _HASHED_SAMPLES):
                stop = min(start + _HASHED_SAMPLES, self.length)
                hasher.update(np.ascontiguousarray(read(start, stop)).view(np.uint8).data)
        return hasher.hexdigest()


@dataclass(frozen=True)
class BlobStore(Store):
    blob: Blob

    def stamp(self) -> str:
        layout = [getattr(self, item.name) for item in fields(self) if item.name != "blob"]
        return digest(self.blob.stamp(), layout)


@dataclass(frozen=True)
class InterleavedStore(BlobStore):
    """One channel of samples that lie one after another, I before Q.

    ``runs`` holds the first sample and the byte offset of each stretch between headers.
    """

    runs: tuple[tuple[int, int], ...] = ((0, 0),)
    end_byte: int | None = None
    channels: int = 1
    channel: int = 0

    @property
    def _frame_bytes(self) -> int:
        return self.sample_format.sample_bytes * self.channels

    @cached_property
    def length(self) -> int:
        end = self.blob.size_bytes if self.end_byte is None else self.end_byte
        first_sample, offset = max(
            (run for run in self.runs if run[1] <= end), default=(0, end), key=lambda run: run[1]
        )
        frames, spare_bytes = divmod(end - offset, self._frame_bytes)
        if spare_bytes and first_sample + frames:
            warn(
                f"{self.blob.path}: ends in the middle of a sample, so the capture was cut off. "
                f"Reading the {first_sample + frames:,} whole samples before the cut."
            )
        return first_sample + frames

    def fingerprint(self) -> str:
        layout = (self.runs, self.length, self.channels, self.channel)
        return digest(self.blob.fingerprint(), self.sample_format, layout)

    @contextmanager
    def open(self) -> Iterator[ReadValues]:
        with self.blob.open() as stream:
            yield partial(self._read, stream)

    @contextmanager
    def open_views(self) -> Iterator[ReadValues]:
        with self.blob.open() as stream:
            mappable = isinstance(self.blob, FileBlob) and len(self.runs) == 1
            yield partial(self._map if mappable else self._read, stream)

    def _map(self, stream: BinaryIO, start: int, stop: int) -> Values:
        """Each range has its own map: a whole file's would count as memory, and grow."""
        size = (stop - start) * self._frame_bytes
        if size > _MAP_FROM_BYTES:
            offset = self.runs[0][1] + start * self._frame_bytes
            lead = offset % mmap.ALLOCATIONGRANULARITY
            # Where the file has shrunk or cannot be mapped, reading it says so or succeeds.
            with suppress(ValueError, OSError):
                pages = mmap.mmap(
                    stream.fileno(), lead + size, access=mmap.ACCESS_COPY, offset=offset - lead
                )
                frames = np.frombuffer(pages, np.uint8, offset=lead)
                return self._own_channel(frames.reshape(-1, self._frame_bytes))
        return self._read(stream, start, stop)

    def _read(self, stream: BinaryIO, start: int, stop: int) -> Values:
        frames = np.empty((stop - start, self._frame_bytes), np.uint8)
        position = start
        while position < stop:
            index = bisect_right(self.runs, position, key=lambda run: run[0])
            first_sample, offset = self.runs[index - 1]
            end = min(stop, self.runs[index][0]) if index < len(self.runs) else stop
            offset += (position - first_sample) * self._frame_bytes
            read_into(frames[position - start : end - start], stream, offset, self.blob)
            position = end
        return self._own_channel(frames)

    def _own_channel(self, frames: Values) -> Values:
        components = self.sample_format.components
        return self._as_numbers(frames)[:, components * self.channel :][:, :components]

    def _as_numbers(self, frames: Values) -> Values:
        return frames.view(self.sample_format.dtype)


@dataclass(frozen=True)
class PlanarStore(BlobStore):
    """All the I values, then all the Q values, as arrays of shape (2, n) are saved."""

    offset_bytes: int
    sample_count: int

    @property
    def length(self) -> int:
        return self.sample_count

    def fingerprint(self) -> str:
        layout = ("planar", self.offset_bytes, self.sample_count)
        return digest(self.blob.fingerprint(), self.sample_format, layout)

    @contextmanager
    def open(self) -> Iterator[ReadValues]:
        # A stream for each plane, so that neither ever seeks back.
        with self.blob.open() as i_stream, self.blob.open() as q_stream:
            yield partial(self._read, (i_stream, q_stream))

    def _read(self, streams: tuple[BinaryIO, ...], start: int, stop: int) -> Values:
        planes = np.empty((2, stop - start), self.sample_format.dtype)
        for index, stream in enumerate(streams):
            offset = self.offset_bytes + (index * self.sample_count + start) * planes.itemsize
            read_into(planes[index], stream, offset, self.blob)
        return interleave(*planes)


@dataclass(frozen=True, eq=False)
class ArrayStore(Store):
    values: Values = field(repr=False)

    @property
    def length(self) -> int:
        return len(self.values)

    def fingerprint(self) -> str:
        content = np.ascontiguousarray(self.values).view(np.uint8)
        return digest(xxhash.xxh3_128_hexdigest(content.data), self.sample_format)

    def open(self) -> AbstractContextManager[ReadValues]:
        return nullcontext(lambda start, stop: self.values[start:stop])


@dataclass(frozen=True)
class SliceStore(Store):
    """Samples ``start:stop`` of another store."""

    whole: Store
    start: int
    stop: int

    @property
    def length(self) -> int:
        return self.stop - self.start

    def fingerprint(self) -> str:
        """Of the slice alone, so that the rest is never read."""
        return digest(self.hash_values(), self.sample_format)

    def stamp(self) -> str:
        return digest(self.whole.stamp(), self.start, self.stop)

    def open(self) -> AbstractContextManager[ReadValues]:
        return self._shifted(self.whole.open())

    def open_views(self) -> AbstractContextManager[ReadValues]:
        return self._shifted(self.whole.open_views())

    @contextmanager
    def _shifted(self, opened: AbstractContextManager[ReadValues]) -> Iterator[ReadValues]:
        with opened as read:
            yield lambda start, stop: read(self.start + start, self.start + stop)


def interleave(*components: Values) -> Values:
    values = np.empty((len(components[0]), len(components)), components[0].dtype)
    for index, component in enumerate(components):
        values[:, index] = component
    return values


def read_into(array: Values, stream: Any, offset_bytes: int, blob: Blob) -> None:
    stream.seek(offset_bytes)
    if array.size and stream.readinto(array.view(np.uint8).data) != array.nbytes:
        raise InputError(
            f"{blob.path}: ends before its last sample, so it is cut off or was changed while "
            "being read. Copy or download it again."
        )
