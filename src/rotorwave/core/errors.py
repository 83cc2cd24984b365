"""Errors and warnings. A message says what was found and what to do about it."""

import importlib
import warnings
from types import ModuleType


class RotorwaveError(Exception):
    """Root of every error that rotorwave raises on purpose."""


class InputError(RotorwaveError, ValueError):
    """A file or setting that the user must fix."""


class MissingExtraError(RotorwaveError, ImportError):
    """The job needs an optional dependency that is not installed."""


class RotorwaveWarning(UserWarning):
    """The job goes on, but the user should know something about its result."""


def warn(message: str) -> None:
    warnings.warn(message, RotorwaveWarning, stacklevel=2)


def import_extra(module: str, *, extra: str, needed_for: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{needed_for} needs the {module} package. "
            f'In the rotorwave folder, run: pip install ".[{extra}]"'
        ) from error
