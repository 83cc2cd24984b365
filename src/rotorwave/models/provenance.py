"""What a model was trained on."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Provenance:
    """``origin`` is real, simulated or mixed."""

    dataset: str
    origin: str
    recordings: Mapping[str, int]
    segments: int
    # Of the segments, those left out of training because the transmitter was silent.
    pauses: int
    clipped_segments: int
    center_frequencies_hz: list[float]
    seed: int
    rotorwave_version: str
    fine_tuned_from: str | None
    # A `content_mark` for each recording, by which a test set can be checked for them.
    content_marks: str = ""


def content_mark(fingerprint: str) -> str:
    return fingerprint[:12]
