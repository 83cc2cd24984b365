"""Users' names and tags as text that is safe to show."""

import re
import unicodedata

# Terminal controls but for tab and newline, direction overrides, and bytes that were not UTF-8.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_STRAY_BYTES = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}


def printable(text: str) -> str:
    """What a terminal would obey is spelled out, as ``\\x1b``."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], decoded_name(text))


def decoded_name(name: str) -> str:
    """A file name in which bytes that are not UTF-8 are read as Latin-1."""
    return name if name.isascii() else name.translate(_STRAY_BYTES)


def spelling_key(name: str) -> str:
    """Equal for names that differ only in case, spacing, width or how an accent is stored."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
