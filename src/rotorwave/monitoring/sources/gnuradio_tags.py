"""The header that GNU Radio's ZeroMQ sinks put before the samples when Pass Tags is on.

It does not state its own length, so every tag must be walked to find where the samples begin.
"""

import struct
from typing import Any, NamedTuple

_MAGIC = struct.pack("=HB", 0x5FF0, 1)
_CONSTANTS = {0: True, 1: False, 6: None}
_NUMBERS = {3: ">i", 4: ">d", 5: ">dd", 11: ">Q", 13: ">q"}
_SYMBOL, _PAIR, _VECTOR, _DICT, _UNIFORM_VECTOR, _TUPLE = 2, 7, 8, 9, 10, 12
# By the type byte of a uniform vector: u8, s8, ... s64, f32, f64, c32, c64.
_ELEMENT_BYTES = (1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16)


class Tag(NamedTuple):
    """``value`` is None unless it is a number, a symbol or a truth value."""

    offset: int
    key: Any
    value: Any


class Header(NamedTuple):
    """Offsets count items since the flowgraph started."""

    offset: int
    tags: list[Tag]
    size_bytes: int


def has_header(message: memoryview) -> bool:
    return message[: len(_MAGIC)] == _MAGIC


def parse_header(message: memoryview) -> Header:
    """Raises ValueError if the message is cut off or is not GNU Radio's."""
    if not has_header(message):
        raise ValueError("a message has no tag header")
    cursor, tags = _Cursor(message, len(_MAGIC)), []
    try:
        offset, count = cursor.unpack("=QQ")
        for _ in range(count):
            tags.append(Tag(cursor.unpack("=Q")[0], cursor.value(), cursor.value()))
            cursor.value()  # The block that made the tag.
    except (struct.error, IndexError) as error:
        raise ValueError("a tag header is cut off") from error
    return Header(offset, tags, cursor.position)


class _Cursor:
    def __init__(self, message: memoryview, position: int) -> None:
        self._message, self.position = message, position

    def unpack(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(layout, self._message, self.position)
        self.position += struct.calcsize(layout)
        return values

    def value(self) -> Any:
        """Read one PMT. Its members are counted off, since a long list would outgrow the stack."""
        value, members = self._item()
        while members:
            members += self._item()[1] - 1
        return value

    def _item(self) -> tuple[Any, int]:
        (kind,) = self.unpack("B")
        if kind in _CONSTANTS:
            return _CONSTANTS[kind], 0
        if kind in _NUMBERS:
            return self.unpack(_NUMBERS[kind])[0], 0
        if kind == _SYMBOL:
            return self.unpack(f"{self.unpack('>H')[0]}s")[0].decode(errors="replace"), 0
        if kind in (_PAIR, _DICT):
            return None, 2
        if kind in (_VECTOR, _TUPLE):
            return None, self.unpack(">I")[0]
        if kind == _UNIFORM_VECTOR:
            element, count, padding = self.unpack(">BIB")
            self.unpack(f"{padding + count * _ELEMENT_BYTES[element]}x")
            return None, 0
        raise ValueError(f"a tag holds the unknown type {kind}")
