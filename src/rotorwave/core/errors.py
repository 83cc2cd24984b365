"""Errors and warnings. A message says what was found and what to do about it."""

import importlib
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from types import ModuleType


class RotorwaveError(Exception):
    """Root of every error that rotorwave raises on purpose."""


class InputError(RotorwaveError, ValueError):
    """A file or setting that the user must fix."""


class NotARecordingError(InputError):
    """A file of a recording's type holds something else, so a folder's reader passes it over."""


class WriteError(InputError):
    """An output cannot be written, which trying the next one will not cure."""


class MissingExtraError(RotorwaveError, ImportError):
    """The job needs an optional dependency that is not installed."""


class RotorwaveWarning(UserWarning):
    """The job goes on, but the user should know something about its result."""


_held: ContextVar[list[str]] = ContextVar("held_warnings")
_recorded: ContextVar[list[str]] = ContextVar("recorded_warnings")


def warn(message: str) -> None:
    if (held := _held.get(None)) is not None:
        held.append(message)
        return
    _recorded.get([]).append(message)
    warnings.warn(message, RotorwaveWarning, stacklevel=2)


def hold_warnings() -> AbstractContextManager[list[str]]:
    """Collect this thread's warnings. `warnings.catch_warnings` would upset other threads."""
    return _collecting(_held)


def record_warnings() -> AbstractContextManager[list[str]]:
    """Keep a copy of the warnings that this thread gives, to put beside its result."""
    return _collecting(_recorded)


@contextmanager
def _collecting(variable: ContextVar[list[str]]) -> Iterator[list[str]]:
    messages: list[str] = []
    token = variable.set(messages)
    try:
        yield messages
    finally:
        variable.reset(token)


def import_extra(module: str, *, extra: str, needed_for: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{needed_for} needs the {module} package. "
            f'In the rotorwave folder, run: pip install ".[{extra}]"'
        ) from error
