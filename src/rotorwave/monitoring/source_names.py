"""Telling the name of a stream from that of a recording."""

import os
import re
from pathlib import Path

# A kind of source, and its arguments.
NAMED = re.compile(r"(sim|soapy)(?::(?://)?(.*))?")


def is_stream(name: str) -> bool:
    """Whether a source is something other than a recording on disk."""
    return bool(name == "-" or NAMED.fullmatch(name) or "://" in name or _is_pipe(name))


def soapy_arguments(name: str) -> str | None:
    """None unless the source is a radio."""
    named = NAMED.fullmatch(name)
    return named[2] or "" if named and named[1] == "soapy" else None


def _is_pipe(name: str) -> bool:
    return os.path.exists(name) and (Path(name).is_fifo() or Path(name).is_char_device())
