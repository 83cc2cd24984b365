"""A failure in a user's code is bad input, and is told with its cause and place."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from rotorwave.core.errors import InputError, RotorwaveError
from rotorwave.models.custom.fingerprint import is_library_file

_MAX_CAUSE_CHARACTERS = 600


class ModelFailure(InputError):
    """The fault lies in the user's model or features, and not in the data."""


@contextmanager
def users_code(what: str) -> Iterator[None]:
    """``what`` begins the message, as in "mine failed in training"."""
    try:
        yield
    except RotorwaveError:
        raise
    except (Exception, SystemExit) as error:
        raise ModelFailure(f"{what}: {cause_of(error)}") from error


def cause_of(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not is_library_file(frame.filename)]
    place = f" (at {own[-1].filename}, line {own[-1].lineno})" if own else ""
    text = " ".join(str(error).split())[:_MAX_CAUSE_CHARACTERS]
    return f"{type(error).__name__}: {text}{place}"
