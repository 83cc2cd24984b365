"""A disk cache of things that can be recomputed. Deleting its folder is always safe."""

import json
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import platformdirs
import xxhash

from rotorwave.core.cache_limit import Lease, limit_bytes
from rotorwave.core.errors import InputError, warn
from rotorwave.core.files import atomic_path
from rotorwave.core.version import __version__

Value = TypeVar("Value")

_CHECKSUM_BYTES = 8

_leases: dict[Path, Lease] = {}
_leasing = threading.Lock()


def cache_folder() -> Path:
    return Path(os.environ.get("ROTORWAVE_CACHE_DIR") or platformdirs.user_cache_dir("rotorwave"))


def digest(*parts: Any) -> str:
    """A short name for values whose ``repr`` says all about them."""
    return xxhash.xxh3_128_hexdigest(repr(parts).encode())


def cache_path(kind: str, key: Any) -> Path:
    """Where an entry is or belongs. It is safe from pruning until this process ends."""
    path = _lease().folder / kind / digest(__version__, key)
    with suppress(OSError):
        os.utime(path)
    return path


def note_written(size_bytes: int) -> None:
    """Count a new entry towards the cache's limit."""
    _lease().note_written(size_bytes)


def _lease() -> Lease:
    folder = cache_folder().absolute()
    with _leasing:
        if folder not in _leases:
            _leases[folder] = Lease(folder, limit_bytes())
            _leases[folder].begin()
        return _leases[folder]


def cached_bytes(kind: str, key: Any, compute: Callable[[], bytes]) -> bytes:
    """Return what was stored under ``key``, or compute and store it."""
    path = cache_path(kind, key)
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[:_CHECKSUM_BYTES] == xxhash.xxh3_64_digest(stored[_CHECKSUM_BYTES:]):
            return stored[_CHECKSUM_BYTES:]
    content = compute()
    try:
        with atomic_path(path, durable=False) as temporary:
            temporary.write_bytes(xxhash.xxh3_64_digest(content) + content)
    except InputError:
        warn_unwritable()
    note_written(len(content))
    return content


def warn_unwritable() -> None:
    warn(
        f"The cache in {cache_folder()} cannot be written, so a second run will be no "
        "faster. Point ROTORWAVE_CACHE_DIR at a folder with room."
    )


def cached_json(kind: str, key: Any, compute: Callable[[], Value]) -> Value:
    return json.loads(cached_bytes(kind, key, lambda: json.dumps(compute()).encode()))
