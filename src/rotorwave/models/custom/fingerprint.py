"""A digest of a user's code and of the values that it reaches, so that the cache notices edits."""

import dis
import importlib
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import xxhash

from rotorwave.core.cache import digest

_LIBRARY_FOLDERS = (sysconfig.get_path("stdlib"), str(Path(__file__).parents[2]), "<frozen ")
_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, slice, np.generic, np.dtype)


def is_library_file(path: str) -> bool:
    return path.startswith(_LIBRARY_FOLDERS) or "site-packages" in path or "dist-packages" in path


def code_fingerprint(*roots: object) -> str:
    """Libraries count by their version. Files that the code opens when it runs are not seen."""
    hasher, pending = xxhash.xxh3_128(), list(roots)
    # Holding each object keeps its id from being used again.
    seen: dict[int, tuple[int, object]] = {}
    while pending:
        value = pending.pop()
        if isinstance(value, _PLAIN):
            hasher.update(digest(value).encode())
        elif id(value) in seen:
            hasher.update(b"@%d" % seen[id(value)][0])
        else:
            seen[id(value)] = len(seen), value
            parts = list(_parts(value))
            hasher.update(f"{type(value).__name__}[{len(parts)}]".encode())
            pending += parts
    return hasher.hexdigest()


def _parts(value: Any) -> Iterator[object]:
    if isinstance(value, FunctionType):
        yield from _function_parts(value)
    elif isinstance(value, CodeType):
        yield from (value.co_code, value.co_consts, value.co_names, value.co_varnames)
    elif isinstance(value, ModuleType | type):
        name = value.__module__ if isinstance(value, type) else value.__name__
        if release := _library_release(name):
            yield from (release, value.__name__)
        else:
            yield getattr(value, "__bases__", None)
            yield {key: x for key, x in vars(value).items() if callable(x) or key[:2] != "__"}
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield from (value.dtype, value.shape, xxhash.xxh3_128_digest(value.tobytes()))
    elif "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
        with suppress(ValueError, RuntimeError):  # A lazy layer has no weights yet.
            yield value.detach().cpu().cdouble().numpy()
    elif isinstance(value, Mapping):
        yield from (part for item in value.items() for part in item)
    elif isinstance(value, set | frozenset):
        yield from sorted(value, key=repr)
    elif isinstance(value, list | tuple):
        yield from value
    elif isinstance(value, MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, property):
        yield value.fget
    elif hasattr(value, "__wrapped__"):
        yield value.__wrapped__
    else:
        yield from (type(value), getattr(value, "__name__", None))
        # What pickle would store is an object's state. A lock or an open file has none.
        with suppress(Exception):
            state = value.__reduce_ex__(2)
            if not isinstance(state, str):
                yield from (state[1:3], [list(items or ()) for items in state[3:5]])


def _function_parts(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):
            yield cell.cell_contents
    if is_library_file(function.__code__.co_filename):
        yield from (function.__qualname__, _library_release(function.__module__))
        return
    yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
    for step in _instructions(function.__code__):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield function.__globals__.get(step.argval)
        elif step.opname == "IMPORT_NAME":
            # The import will be tried again when the function runs, and reported then.
            with suppress(Exception):
                yield importlib.import_module(step.argval)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)


def _library_release(module_name: str | None) -> str | None:
    """None for a module of the user's own."""
    name = (module_name or "").partition(".")[0]
    if name in sys.stdlib_module_names:
        return f"{module_name} {sys.version}"
    package = sys.modules.get(name)
    path = getattr(package, "__file__", None)
    if name == "__main__" or not (path and is_library_file(path)):
        return None
    # The time shows a package of the user's that was installed again under one version.
    return f"{module_name} {getattr(package, '__version__', '')} {Path(path).stat().st_mtime}"
