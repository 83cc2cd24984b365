"""What a sensor knows at one moment: who is on the air, and whether it can hear."""

from dataclasses import dataclass, field
from typing import Any

from rotorwave.pipeline.aircraft import Level
from rotorwave.pipeline.problems import TUNING_CODES, Problem


@dataclass(frozen=True, kw_only=True)
class Heard:
    """An emitter as it stands. ``id`` is the same in its alert and its clear.

    ``label`` is the aircraft that a model names. A model's own alert has the link ``unknown``.
    """

    id: int
    link: str
    drone: bool
    alerted: bool
    standing: bool
    confidence: float
    votes: float
    peak_votes: float
    start_s: float
    stop_s: float
    center_frequency_hz: float | None
    low_hz: float
    high_hz: float
    snr_db: float | None
    evidence: str
    label: str | None
    by_model: bool
    suspect: bool = False
    friendly: bool = False
    # Seen to hop, or of a link that always does.
    hops: bool = False
    # What was measured, under the keys that `scan` gives an emitter.
    measurements: dict[str, Any] = field(default_factory=dict)

    @property
    def title(self) -> str:
        if self.by_model:
            return f"{self.label}, by the model"
        return f"{self.link} ({self.label})" if self.label else self.link


@dataclass(frozen=True)
class Contact:
    """An aircraft, with those of its emitters whose votes have passed their threshold.

    ``id`` is that of its oldest emitter. Two contacts may turn out to be one.
    """

    id: int
    title: str
    level: Level
    label: str | None
    emitters: tuple[Heard, ...]

    @property
    def links(self) -> list[str]:
        return list(dict.fromkeys(emitter.link for emitter in self.emitters))

    @property
    def snr_db(self) -> float | None:
        """Of its strongest emitter now. A model alone measures none."""
        return max((e.snr_db for e in self.emitters if e.snr_db is not None), default=None)

    @property
    def last_heard_s(self) -> float:
        return max(emitter.stop_s for emitter in self.emitters)


@dataclass(frozen=True)
class Situation:
    time_s: float
    contacts: tuple[Contact, ...] = ()
    problems: tuple[Problem, ...] = ()

    @property
    def deaf(self) -> bool:
        return any(problem.deaf for problem in self.problems)

    @property
    def interrupted(self) -> bool:
        """Deaf to what it could hear before, and not merely tuned where no listed link is."""
        return any(p.deaf and p.code not in TUNING_CODES for p in self.problems)
