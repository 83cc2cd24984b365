"""The reasons that a drone could have gone unheard."""

from dataclasses import asdict, dataclass
from typing import Any

# The receiver was never set up to hear. It has not become deaf.
TUNING_CODES = ("out-of-band", "rate-too-low", "too-short", "check-rate")


@dataclass(frozen=True)
class Problem:
    """``code`` is for programs, and ``message`` says what is wrong and what to do.

    While one is ``deaf``, finding nothing says nothing: the verdict is "cannot tell".
    """

    code: str
    message: str
    deaf: bool = False

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def model_problem(error: Exception | str) -> Problem:
    return Problem("model", f"The model cannot be used, so the detector alone decides. {error}")
