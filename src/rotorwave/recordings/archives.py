"""The members of zip, tar and RAR archives, read in place and never extracted."""

import struct
import tarfile
import zipfile
import zlib
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

from rotorwave.core.cache import cached_json, digest
from rotorwave.core.errors import InputError, MissingExtraError, import_extra
from rotorwave.recordings.blobs import (
    CHUNK_BYTES,
    Blob,
    SliceBlob,
    StreamedBlob,
    check_expansion,
    damaged,
    decompressed,
)

SIGMF_ARCHIVE_SUFFIXES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")
_TAR_SUFFIXES = (".tar", ".tar.gz", ".tar.xz", ".tar.bz2")
ARCHIVE_SUFFIXES = (*SIGMF_ARCHIVE_SUFFIXES, *_TAR_SUFFIXES, ".zip", ".rar")

_ZIP_LOCAL_HEADER = struct.Struct("<4s22xHH")
_RAR4_SIGNATURE = b"Rar!\x1a\x07\x00"
# A block's type, flags and size; then, for a file, its packed size and CRC.
_RAR4_HEADER = struct.Struct("<2xBHHI5xI")
_RAR4_FILE, _RAR4_HAS_DATA, _RAR4_OVER_4_GIB = 0x74, 0x8000, 0x100


def is_archive(blob: Blob) -> bool:
    return blob.path.name.lower().endswith(ARCHIVE_SUFFIXES)


def members(archive: Blob) -> Mapping[PurePosixPath, Blob]:
    """Every file in an archive, by its path inside it."""
    return _members(archive, archive.stamp())


@lru_cache(maxsize=64)
def _members(archive: Blob, stamp: str) -> Mapping[PurePosixPath, Blob]:
    lister = {".zip": zip_members, ".rar": _rar_members}.get(
        archive.path.suffix.lower(), tar_members
    )
    return dict(lister(archive))


def safe_inner_path(name: str) -> PurePosixPath:
    """A member's name without anything that would lead out of a folder that mirrors it."""
    parts = name.replace("\\", "/").split("/")
    return PurePosixPath(*(part for part in parts if part.strip(".") and not part.endswith(":")))


@dataclass(frozen=True)
class ZipMember(StreamedBlob):
    info: zipfile.ZipInfo = field(repr=False)

    @property
    def size_bytes(self) -> int:
        return self.info.file_size

    @property
    def opens_quickly(self) -> bool:
        return self.parent.seeks_quickly

    def stamp(self) -> str:
        return digest(self.parent.stamp(), self.info.header_offset)

    def fingerprint(self) -> str:
        # Hashing would unpack it a second time. Equal CRCs alone are too likely in a large set.
        return digest(self.path.name, self.info.CRC, self.info.file_size, self.info.compress_size)

    def for_random_access(self) -> Blob:
        stored = self.info.compress_type == zipfile.ZIP_STORED and not self.info.flag_bits & 1
        return self.packed().for_random_access() if stored else super().for_random_access()

    def packed(self) -> SliceBlob:
        """The bytes as the archive holds them, which for a stored member are its content."""
        with self.parent.open() as stream:
            stream.seek(self.info.header_offset)
            header = stream.read(_ZIP_LOCAL_HEADER.size).ljust(_ZIP_LOCAL_HEADER.size)
        signature, name_bytes, extra_bytes = _ZIP_LOCAL_HEADER.unpack(header)
        if signature != b"PK\x03\x04":
            raise damaged(self.path, "its header in the archive is missing")
        offset = self.info.header_offset + len(header) + name_bytes + extra_bytes
        return SliceBlob(self.path, self.parent, offset, self.info.compress_size)

    def chunks(self) -> Generator[bytes, None, None]:
        readable = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
        if self.info.flag_bits & 1 or self.info.compress_type not in readable:
            raise InputError(
                f"{self.path}: is encrypted, or packed by a method that Python cannot unpack. "
                "Extract the archive and give the folder."
            )
        check_expansion(self.path, self.info.compress_size, self.info.file_size)
        # ZipFile.open would read the archive's whole directory again for every member.
        with self.packed().open() as packed, zipfile.ZipExtFile(packed, "r", self.info) as stream:
            while chunk := stream.read(CHUNK_BYTES):
                yield chunk


def zip_members(archive: Blob) -> Iterator[tuple[PurePosixPath, ZipMember]]:
    with archive.open() as stream, zipfile.ZipFile(stream) as listing:
        for info in listing.infolist():
            if not info.is_dir():
                inner = safe_inner_path(info.filename)
                yield inner, ZipMember(archive.path / inner, archive, info)


def tar_members(archive: Blob) -> Iterator[tuple[PurePosixPath, Blob]]:
    unpacked = decompressed(archive)
    try:
        with unpacked.open() as stream, tarfile.open(fileobj=stream, mode="r:") as listing:
            for info in filter(tarfile.TarInfo.isfile, listing):
                inner = safe_inner_path(info.name)
                yield inner, SliceBlob(archive.path / inner, unpacked, info.offset_data, info.size)
    except tarfile.TarError as error:
        raise damaged(archive.path, error) from error


@dataclass(frozen=True)
class RarMember(StreamedBlob):
    name_in_archive: str
    length_bytes: int
    crc: int | None

    @property
    def size_bytes(self) -> int:
        return self.length_bytes

    def stamp(self) -> str:
        return digest(self.parent.stamp(), self.name_in_archive)

    def fingerprint(self) -> str:
        return digest(self.parent.fingerprint(), self.name_in_archive)

    def chunks(self) -> Generator[bytes, None, None]:
        check_expansion(self.path, self.parent.size_bytes, self.length_bytes)
        with _rar_entries(self.parent, blamed=self) as entries:
            for entry in entries:
                if entry.pathname == self.name_in_archive:
                    crc = 0
                    for block in entry.get_blocks(CHUNK_BYTES):
                        crc = zlib.crc32(block, crc)
                        yield block
                    if self.crc not in (None, crc):
                        raise damaged(self.path, "its CRC does not match")
                    return


def _rar_members(archive: Blob) -> Iterator[tuple[PurePosixPath, Blob]]:
    def list_entries() -> list[tuple[str, int, int | None]]:
        with _rar_entries(archive, blamed=archive) as entries:
            listed = [(entry.pathname, entry.size, entry.isfile) for entry in entries]
        crcs: list[int | None] = [*_rar4_crcs(archive)]
        crcs = crcs if len(crcs) == len(listed) else [None] * len(listed)
        return [(*entry[:2], crc) for entry, crc in zip(listed, crcs, strict=True) if entry[2]]

    # A RAR has no directory: listing one inside a zip means unpacking all of it.
    for name, size_bytes, crc in cached_json("rar-listings", archive.stamp(), list_entries):
        inner = safe_inner_path(name)
        yield inner, RarMember(archive.path / inner, archive, name, size_bytes, crc)


def _rar4_crcs(archive: Blob) -> Iterator[int]:
    """Each entry's CRC, which libarchive neither gives out nor checks for a stored member."""
    with archive.open() as stream:
        header = stream.read(len(_RAR4_SIGNATURE))
        if header != _RAR4_SIGNATURE:
            return
        position, header = len(header), b""
        while (
            len(header := header + stream.read(_RAR4_HEADER.size - len(header)))
            == _RAR4_HEADER.size
        ):
            kind, flags, size, packed_bytes, crc = _RAR4_HEADER.unpack(header)
            if kind == _RAR4_FILE:
                yield crc
            if not size or (kind == _RAR4_FILE and flags & _RAR4_OVER_4_GIB):
                return
            size += packed_bytes if flags & _RAR4_HAS_DATA else 0
            # A short block ends inside what was read, and a packed stream cannot seek back.
            position, header = position + size, header[size:]
            stream.seek(position + len(header))


@contextmanager
def _rar_entries(archive: Blob, *, blamed: Blob) -> Iterator[Any]:
    try:
        libarchive = import_extra("libarchive", extra="datasets", needed_for="Reading RAR files")
    except (OSError, AttributeError, TypeError) as error:
        raise MissingExtraError(
            f"{archive.path}: reading RAR files needs the system's libarchive. Install it "
            "(Debian: apt install libarchive13), or extract the archive and give the folder."
        ) from error
    try:
        with (
            archive.open() as stream,
            libarchive.stream_reader(stream, block_size=CHUNK_BYTES) as entries,
        ):
            yield entries
    except libarchive.ArchiveError as error:
        raise InputError(
            f"{blamed.path}: cannot be unpacked ({error.msg}). Download it again, or extract "
            "the archive with unrar and give the folder."
        ) from error
