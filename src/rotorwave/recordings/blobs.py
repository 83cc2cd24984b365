"""The bytes of a file, wherever they lie: on disk, compressed or inside an archive.

A blob is a small value that holds nothing open, so it can go to another thread or machine.
"""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, BinaryIO, cast

import xxhash

from rotorwave.core.cache import cached_json, digest
from rotorwave.core.errors import InputError, import_extra, warn

CHUNK_BYTES = 1 << 20
COMPRESSION_SUFFIXES = (".gz", ".zst", ".xz", ".bz2")

# Each jump back in a packed file unpacks it again from the top.
_MAX_REWOUND_BYTES = 50_000_000
# Noise keeps real samples from packing more than about 20 times.
_MAX_EXPANSION = 200
_ANY_EXPANSION_BYTES = 500_000_000
_REHASHED_BYTES = 1 << 16
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
_DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError)


@dataclass(frozen=True)
class Blob(ABC):
    """``path`` is the name that users see; for a member, it runs on through its archive."""

    path: PurePath

    @property
    @abstractmethod
    def size_bytes(self) -> int: ...

    @abstractmethod
    def stamp(self) -> str:
        """Changes whenever the bytes may have, and costs no reading."""

    @abstractmethod
    def _open(self) -> BinaryIO: ...

    @property
    def seeks_quickly(self) -> bool:
        return False

    @property
    def opens_quickly(self) -> bool:
        """Whether its first bytes come without unpacking other files first."""
        return self.seeks_quickly

    def fingerprint(self) -> str:
        """Names the content, so that a copy shares it. A large one is read once per stamp."""
        # Hashing a small file costs less than looking its hash up.
        if self.seeks_quickly and self.size_bytes <= _REHASHED_BYTES:
            return self._hash()
        return cached_json("fingerprints", self.stamp(), self._hash)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """A seekable stream, whose failures name this file."""
        try:
            with self._open() as stream:
                yield stream
        except _DAMAGE as error:
            raise damaged(self.path, error) from error
        except OSError as error:
            raise _unreadable(self.path, error) from error

    def for_random_access(self) -> "Blob":
        """These bytes, for a format that jumps about in them."""
        if not self.seeks_quickly and self.size_bytes > _MAX_REWOUND_BYTES:
            raise InputError(
                f"{self.path}: a file of this kind and size cannot be read while it is packed. "
                "Extract the archive, and give the folder."
            )
        return self

    def check_size(self, limit_bytes: int) -> None:
        if self.size_bytes > limit_bytes:
            raise InputError(
                f"{self.path}: is {self.size_bytes / 1e6:,.0f} MB, and the limit for this kind "
                f"of file is {limit_bytes / 1e6:,.0f} MB. Check that it is the right file."
            )

    def read_all(self, *, limit_bytes: int) -> bytes:
        self.check_size(limit_bytes)
        with self.open() as stream:
            return stream.read()

    def _hash(self) -> str:
        hasher = xxhash.xxh3_128()
        with self.open() as stream:
            while chunk := stream.read(CHUNK_BYTES):
                hasher.update(chunk)
        return hasher.hexdigest()


def damaged(path: PurePath, reason: object) -> InputError:
    return InputError(f"{path}: is damaged ({reason}). Copy or download it again.")


def check_expansion(path: PurePath, packed_bytes: int, unpacked_bytes: int) -> None:
    if unpacked_bytes > max(_ANY_EXPANSION_BYTES, _MAX_EXPANSION * packed_bytes):
        raise InputError(
            f"{path}: unpacks to over {_MAX_EXPANSION} times its size, which radio samples do not. "
            "If it is a recording all the same, unpack it and give the result."
        )


def _unreadable(path: PurePath, error: OSError) -> InputError:
    return InputError(
        f"{path}: cannot be read ({error.strerror or error}). Check the path and its permissions."
    )


@dataclass(frozen=True)
class FileBlob(Blob):
    location: Path = field(init=False)

    def __post_init__(self) -> None:
        path = self.path if isinstance(self.path, Path) else Path(self.path)
        object.__setattr__(self, "location", path.absolute())

    @property
    def size_bytes(self) -> int:
        return self._stat().st_size

    @property
    def seeks_quickly(self) -> bool:
        return True

    def stamp(self) -> str:
        stat = self._stat()
        return digest(self.location, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)

    def _stat(self) -> Any:
        try:
            return self.location.stat()
        except OSError as error:
            raise _unreadable(self.path, error) from error

    def _open(self) -> BinaryIO:
        return self.location.open("rb")


@dataclass(frozen=True)
class SliceBlob(Blob):
    """A stretch of another blob, such as a member of a tar file."""

    parent: Blob
    offset_bytes: int
    length_bytes: int

    @property
    def size_bytes(self) -> int:
        return self.length_bytes

    @property
    def seeks_quickly(self) -> bool:
        return self.parent.seeks_quickly

    def stamp(self) -> str:
        return digest(self.parent.stamp(), self.offset_bytes, self.length_bytes)

    def _open(self) -> BinaryIO:
        return cast(BinaryIO, _SliceReader(self))


@dataclass(frozen=True)
class StreamedBlob(Blob):
    """Bytes that must be unpacked in order. Seeking back starts again from the top."""

    parent: Blob

    @abstractmethod
    def chunks(self) -> Generator[bytes, None, None]: ...

    def stamp(self) -> str:
        return digest(self.parent.stamp(), self.path.name)

    def _open(self) -> BinaryIO:
        return cast(BinaryIO, _ChunkReader(self))


@dataclass(frozen=True)
class DecompressedBlob(StreamedBlob):
    """The content of a gzip, zstd, xz or bzip2 file. Its size takes one pass, which is cached."""

    packing_suffix: str

    @property
    def opens_quickly(self) -> bool:
        return self.parent.opens_quickly

    @cached_property
    def size_bytes(self) -> int:
        return cached_json("sizes", self.stamp(), lambda: sum(map(len, self.chunks())))

    def fingerprint(self) -> str:
        return digest("decompressed", self.parent.fingerprint())

    def chunks(self) -> Generator[bytes, None, None]:
        unpack = self._zstd_chunks if self.packing_suffix == ".zst" else self._stdlib_chunks
        with self.parent.open() as packed:
            unpacked_bytes = 0
            for chunk in unpack(packed):
                unpacked_bytes += len(chunk)
                check_expansion(self.path, packed.tell(), unpacked_bytes)
                yield chunk

    def _stdlib_chunks(self, packed: BinaryIO) -> Iterator[bytes]:
        with _OPENERS[self.packing_suffix](packed) as stream:
            try:
                while chunk := stream.read1(CHUNK_BYTES):
                    yield chunk
            except EOFError:
                warn(f"{self.path}: the compressed stream is cut off. Reading up to the cut.")
            except OSError as error:
                # bz2 has no error type of its own.
                if error.errno:
                    raise
                raise damaged(self.path, error) from error

    def _zstd_chunks(self, packed: BinaryIO) -> Iterator[bytes]:
        zstd = import_extra("zstandard", extra="datasets", needed_for=f"Reading {self.path}")
        stream = zstd.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
        try:
            while chunk := stream.read(CHUNK_BYTES):
                yield chunk
        except zstd.ZstdError as error:
            raise damaged(self.path, error) from error


def decompressed(blob: Blob) -> Blob:
    suffix = blob.path.suffix.lower()
    return DecompressedBlob(blob.path, blob, suffix) if suffix in COMPRESSION_SUFFIXES else blob


class _Reader(io.RawIOBase):
    """A stream whose reads are never short before its end."""

    def __init__(self, blob: Blob) -> None:
        self._blob = blob
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence != io.SEEK_SET:
            offset += self._position if whence == io.SEEK_CUR else self._blob.size_bytes
        if offset < 0:
            raise OSError("seek before the start")
        self._position = offset
        return offset

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(CHUNK_BYTES), b""))


class _SliceReader(_Reader):
    def __init__(self, blob: SliceBlob) -> None:
        super().__init__(blob)
        self._offset_bytes = blob.offset_bytes
        self._stream: Any = blob.parent._open()

    def readinto(self, buffer: Any) -> int:
        wanted = memoryview(buffer).cast("B")[: max(0, self._blob.size_bytes - self._position)]
        self._stream.seek(self._offset_bytes + self._position)
        count = self._stream.readinto(wanted)
        self._position += count
        return count

    def close(self) -> None:
        if hasattr(self, "_stream"):
            self._stream.close()
        super().close()


class _ChunkReader(_Reader):
    def __init__(self, blob: StreamedBlob) -> None:
        super().__init__(blob)
        self._start_chunks = blob.chunks
        self._rewind()

    def _rewind(self) -> None:
        self._chunks = self._start_chunks()
        self._chunk = memoryview(b"")
        self._chunk_start = 0

    def _reach_position(self) -> bool:
        while self._position >= self._chunk_start + len(self._chunk):
            chunk = next(self._chunks, None)
            if chunk is None:
                return False
            self._chunk_start += len(self._chunk)
            self._chunk = memoryview(chunk)
        return True

    def readinto(self, buffer: Any) -> int:
        if self._position < self._chunk_start:
            self._chunks.close()
            self._rewind()
        wanted, count = memoryview(buffer).cast("B"), 0
        # Looking past the last byte read is what makes an archive check its member's CRC.
        while self._reach_position() and count < len(wanted):
            piece = self._chunk[self._position - self._chunk_start :][: len(wanted) - count]
            wanted[count : count + len(piece)] = piece
            count += len(piece)
            self._position += len(piece)
        return count

    def close(self) -> None:
        self._chunks.close()
        super().close()
