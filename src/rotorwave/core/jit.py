"""The inner loops are compiled, which also lets them run beside Python code in other threads."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from rotorwave.core.cache import cache_folder
from rotorwave.core.progress import stderr_console

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise. NaN keeps its meaning: damage is found by it.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def compiled(function: Function) -> Function:
    """Compile on first use, and keep the result on disk if any cache folder can be written.

    The cache follows changes to one file only, so compiled functions call none in another file.
    """
    # Numba tries the package's folder and the user's cache. A service may have only rotorwave's.
    config: Any = numba.config
    usual = config.CACHE_DIR
    for folder in (usual, str(cache_folder() / "compiled")):
        config.CACHE_DIR = folder
        try:
            with suppress(RuntimeError):
                return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
        finally:
            config.CACHE_DIR = usual
    return cast(Function, numba.njit(**_OPTIONS)(function))


class _Notice(event.Listener):
    """Explains the wait to someone at a terminal, once."""

    given = False

    def on_start(self, started: Any) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith("rotorwave.")
        if ours and not self.given and stderr_console().is_terminal:
            self.given = True
            stderr_console().print("Compiling. Later runs start sooner.", style="dim")

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _Notice())  # type: ignore[no-untyped-call]
