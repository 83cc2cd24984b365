"""MATLAB's .mat files. Versions 5 to 7 are walked here, since SciPy loads a variable whole."""

import math
import struct
import zlib
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO

import numpy as np

from rotorwave.core.cache import digest
from rotorwave.core.errors import InputError
from rotorwave.recordings.blobs import CHUNK_BYTES, Blob, StreamedBlob, check_expansion, damaged
from rotorwave.recordings.hdf5 import read_hdf5
from rotorwave.recordings.settings import FileContents, ReadSettings
from rotorwave.recordings.variables import (
    MAX_VARIABLES,
    FlatVariable,
    component_type,
    lone_numbers,
    read_variables,
    too_many_variables,
)

_HEADER_BYTES = 128
_BYTE_ORDERS = {b"\x00\x01IM": "<", b"\x01\x00MI": ">"}
_MATRIX, _COMPRESSED = 14, 15
# Numbers may be stored in a narrower type than their array's class.
_STORED_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8"}
_STORED_TYPES |= {12: "i8", 13: "u8"}
_CLASSES = dict(enumerate(("f8", "f4", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"), start=6))
_STRUCT_CLASS = 2
_COMPLEX_FLAG, _LOGICAL_FLAG = 0x800, 0x200
_MAX_NAME_BYTES = 1 << 20
_MAX_DEPTH = 8


def read_mat(blob: Blob, settings: ReadSettings) -> FileContents:
    with blob.open() as stream:
        header = stream.read(_HEADER_BYTES)
    if header.startswith((b"MATLAB 7.3", b"\x89HDF")):
        return read_hdf5(blob, settings)
    if (order := _BYTE_ORDERS.get(header[-4:])) is None:
        raise InputError(
            f"{blob.path}: is not a MATLAB file of version 5 or later. "
            "In MATLAB or Octave, save it again with -v7."
        )
    try:
        variables = list(islice(_variables(blob.for_random_access(), order), MAX_VARIABLES + 1))
    except (struct.error, KeyError) as error:
        raise damaged(blob.path, "a variable is cut off or broken") from error
    if len(variables) > MAX_VARIABLES:
        raise too_many_variables(blob)
    return read_variables(blob, variables, lone_numbers(variables), settings)


@dataclass(frozen=True)
class _Element:
    """``start`` and ``size`` are those of its content, and the next element begins at ``end``."""

    kind: int
    start: int
    size: int
    end: int


@dataclass(frozen=True)
class _InflatedBlob(StreamedBlob):
    element: _Element

    @property
    def size_bytes(self) -> int:
        return sum(map(len, self.chunks()))

    def stamp(self) -> str:
        return digest(self.parent.stamp(), self.element)

    def chunks(self) -> Generator[bytes, None, None]:
        inflater, left = zlib.decompressobj(), self.element.size
        with self.parent.open() as stream:
            stream.seek(self.element.start)
            while not inflater.eof:
                packed = inflater.unconsumed_tail
                if not packed:
                    packed = stream.read(min(left, CHUNK_BYTES))
                    left -= len(packed)
                if not ((chunk := inflater.decompress(packed, CHUNK_BYTES)) or packed):
                    raise damaged(self.path, "a variable is cut off")
                yield chunk


def _variables(blob: Blob, order: str) -> Iterator[FlatVariable]:
    with blob.open() as stream:
        walker, position, size = _Walker(blob, stream, order), _HEADER_BYTES, blob.size_bytes
        for _ in range(MAX_VARIABLES):
            if position + 8 > size:
                return
            element = walker.element(position)
            position = element.start + element.size
            if position > size:
                raise damaged(blob.path, "a variable is cut off")
            if element.kind == _COMPRESSED:
                inflated = _InflatedBlob(blob.path, blob, element)
                with inflated.open() as inner_stream:
                    inner = _Walker(inflated, inner_stream, order)
                    matrix = inner.element(0)
                    check_expansion(blob.path, element.size, matrix.size)
                    yield from inner.variables(matrix)
            else:
                yield from walker.variables(element)
    raise too_many_variables(blob)


@dataclass(frozen=True)
class _Walker:
    """Only ever moves forwards, since the stream may be a compressed one."""

    blob: Blob
    stream: BinaryIO
    order: str

    def element(self, position: int) -> _Element:
        self.stream.seek(position)
        (kind,) = struct.unpack(f"{self.order}I", self.stream.read(4))
        if small_size := kind >> 16:
            return _Element(kind & 0xFFFF, position + 4, min(small_size, 4), position + 8)
        (size,) = struct.unpack(f"{self.order}I", self.stream.read(4))
        return _Element(kind, position + 8, size, position + 8 + size + -size % 8)

    def content(self, position: int) -> tuple[bytes, int]:
        element = self.element(position)
        return self.stream.read(min(element.size, _MAX_NAME_BYTES)), element.end

    def variables(self, matrix: _Element, path: tuple[str, ...] = ()) -> Iterator[FlatVariable]:
        """A numeric array, or those in the fields of a struct."""
        if matrix.kind != _MATRIX or not matrix.size or len(path) > _MAX_DEPTH:
            return
        content, position = self.content(matrix.start)
        (flags,) = struct.unpack_from(f"{self.order}I", content)
        if (flags & 0xFF not in (_STRUCT_CLASS, *_CLASSES)) or flags & _LOGICAL_FLAG:
            return
        content, position = self.content(position)
        # MATLAB stores column after column.
        shape = struct.unpack(f"{self.order}{len(content) // 4}I", content)[::-1]
        content, position = self.content(position)
        path = path or (content.decode(errors="replace"),)
        if flags & 0xFF == _STRUCT_CLASS:
            if math.prod(shape) == 1:
                yield from self._fields(position, path)
        elif path[0] and (dtype := component_type(np.dtype(_CLASSES[flags & 0xFF]))):
            parts = []
            for _ in range(2 if flags & _COMPLEX_FLAG else 1):
                part = self.element(position)
                stored, position = np.dtype(self.order + _STORED_TYPES[part.kind]), part.end
                if not math.prod(shape) * stored.itemsize == part.size <= matrix.size:
                    raise damaged(self.blob.path, f"{path[-1]} is not of the size that it states")
                parts.append((part.start, stored))
            yield FlatVariable(
                ".".join(path), shape, dtype, len(parts) == 2, self.blob, tuple(parts)
            )

    def _fields(self, position: int, path: tuple[str, ...]) -> Iterator[FlatVariable]:
        content, position = self.content(position)
        (name_bytes,) = struct.unpack(f"{self.order}I", content)
        names, position = self.content(position)
        for start in range(0, len(names), max(name_bytes, 1)):
            name = names[start : start + name_bytes].partition(b"\0")[0].decode(errors="replace")
            field = self.element(position)
            yield from self.variables(field, (*path, name))
            position = field.end
