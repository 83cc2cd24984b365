"""The inner loops are compiled, which also lets them run beside Python code in other threads.

Compiled code checks no bounds: whoever calls it from Python checks shapes first.
"""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import xxhash
from numba.core import caching
from numba.core.runtime.nrt import rtsys
from numba.extending import register_jitable

from rotorwave.core.cache import cache_folder
from rotorwave.core.progress import stderr_console

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise. NaN keeps its meaning: damage is found by it.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}
_ENTRY_OPTIONS: dict[str, Any] = {"nogil": True, "no_cfunc_wrapper": True}
_compiled_modules: set[str] = set()


def compiled(function: Function) -> Function:
    """Compile on first use, and keep the result on disk if any cache folder can be written."""
    _compiled_modules.add(function.__module__)
    kernel: Any = numba.njit(**_OPTIONS, **_ENTRY_OPTIONS)(function)
    with suppress(RuntimeError):
        kernel._cache = _Cache(function)
    return cast(Function, kernel)


def subroutine(function: Function) -> Function:
    """For what compiled functions call; Python gets it uncompiled. It cannot make arrays.

    In return it compiles sooner, and passing arrays to it costs no reference counts.
    """
    _compiled_modules.add(function.__module__)
    decorate: Any = register_jitable
    return cast(Function, decorate(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function))


# Numba's own cache can be steered only by settings that hold for the whole process.
_Locating: Any = caching._CacheLocator
_Storing: Any = caching.CompileResultCacheImpl
_Caching: Any = caching.FunctionCache


class _Locator(_Locating):  # type: ignore[misc]
    def __init__(self, function: Any, folder: str) -> None:
        self._function, self._folder = function, folder

    @classmethod
    def from_function(cls, function: Any, file: str) -> "_Locator | None":
        # A service may be able to write to rotorwave's cache only.
        chosen, name = cast(Any, numba.config).CACHE_DIR, cls.get_suitable_cache_subpath(file)
        folders = [Path(file).with_name("__pycache__"), cache_folder() / "compiled" / name]
        for folder in [Path(chosen, name)] * bool(chosen) + folders if os.path.isfile(file) else ():
            with suppress(OSError):
                locator = cls(function, str(folder))
                locator.ensure_cache_path()
                return locator
        return None

    def get_cache_path(self) -> str:
        return self._folder

    def get_disambiguator(self) -> str:
        return "kernel"

    def get_source_stamp(self) -> list[int]:
        """Changes with the function's file, and with any whose compiled functions it may call."""
        files = {self._function.__code__.co_filename, __file__}
        files.update(_files_called(self._function.__globals__, set()))
        return sorted(xxhash.xxh3_64_intdigest(Path(file).read_bytes()) for file in files)


def _files_called(names: dict[str, Any], seen: set[str]) -> Iterator[str]:
    for value in names.values():
        module = getattr(value, "__module__", None) or getattr(value, "__name__", None)
        if module in _compiled_modules and module not in seen and module in sys.modules:
            seen.add(module)
            yield cast(str, sys.modules[module].__file__)
            yield from _files_called(vars(sys.modules[module]), seen)


class _Storage(_Storing):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class _Cache(_Caching):  # type: ignore[misc]
    _impl_class = _Storage

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Stored code needs the runtime only. Numba would load its whole compiler as well."""
        rtsys.initialize(context)
        with suppress(OSError):
            if stored := self._load_overload(signature, context):
                return stored
        _explain_the_wait()
        return None


@cache
def _explain_the_wait() -> None:
    if stderr_console().is_terminal:
        stderr_console().print("Compiling. Later runs start sooner.", style="dim")
