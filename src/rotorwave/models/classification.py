"""What a model says about a recording, and about each aircraft in it."""

import math
from dataclasses import dataclass, field
from typing import Any

from rotorwave.dsp.types import Doubles, Mask

UNKNOWN = "unknown"


@dataclass(frozen=True)
class Match:
    """The emitters, by id, that are one aircraft or device of a class.

    ``harmless`` says that the class is no drone. ``drone`` says that the match raises an alarm.
    """

    label: str
    probability: float
    drone: bool
    harmless: bool
    emitters: tuple[int, ...]


@dataclass(frozen=True)
class Classification:
    """``probabilities`` is the soft vote, the mean of ``segment_probabilities``, once calibrated.

    A model that was trained without a transmitter's pauses gives them no vote either.
    ``label`` is `unknown` where ``strangeness`` is above 1. Without a signal it is infinite.
    ``matches`` is empty where the label is that of the whole band. ``explained_by`` has the
    harmless links that the detector found in place of the likeliest class. A label that is neither
    ``drone`` nor ``harmless`` is a drone's class that may not raise an alarm alone.
    """

    label: str
    probabilities: dict[str, float]
    segments: int
    clipped_segments: int
    drone: bool
    strangeness: float
    segment_probabilities: Doubles = field(repr=False, compare=False)
    segment_start_s: Doubles = field(repr=False, compare=False)
    segment_stop_s: Doubles = field(repr=False, compare=False)
    segment_votes: Mask = field(repr=False, compare=False)
    matches: tuple[Match, ...] = ()
    explained_by: tuple[str, ...] = ()
    harmless: bool = False

    @property
    def likeliest(self) -> str:
        """The class with most of the vote, also where the label is `unknown`."""
        return max(self.probabilities, key=self.probabilities.__getitem__)

    @property
    def why_unknown(self) -> str | None:
        if self.explained_by and self.strangeness > 1:
            return f"nothing but {' and '.join(self.explained_by)} is on the air"
        if math.isinf(self.strangeness):
            return "no signal stands out from the noise"
        if self.strangeness > 1:
            return f"it is unlike any trained class; the likeliest is {self.likeliest}"
        return None

    @property
    def meaning(self) -> str:
        """What the label amounts to, in words."""
        if self.why_unknown:
            return self.why_unknown
        if self.harmless:
            return "no drone"
        return "drone" if self.drone else "raises no alarm by itself"

    def to_json(self) -> dict[str, Any]:
        keys = ("label", "probabilities", "segments", "clipped_segments", "drone", "why_unknown")
        strangeness = None if math.isinf(self.strangeness) else self.strangeness
        return {**{key: getattr(self, key) for key in keys}, "strangeness": strangeness}
