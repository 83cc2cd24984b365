"""From detections to one alert and one clear for each emitter, by a vote over a sliding window.

Each tenth of a second gives an emitter one vote, worth its best detection's confidence, which fades
to nothing over the window. The window runs only while the receiver listens where the emitter was
heard, so neither a retuning nor an overload is taken for silence.
"""

import itertools
import math
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from rotorwave.detection import Detection, Emitter
from rotorwave.detection.results import UNKNOWN
from rotorwave.links import Link, schema
from rotorwave.monitoring.situation import Heard

SLOT_S = 0.1
# The name that the model's threshold goes by, among the links'.
MODEL = "model"
# A slow link gets a window of this many periods: a narrow receiver sees one DroneID hop in five.
_PERIODS_IN_WINDOW = 20
_MAX_CHANNELS = 24
_SNR_SMOOTHING = 0.1


def most_votes(window_s: float) -> float:
    """What a signal that never stops collects."""
    return window_s / SLOT_S / 2


@dataclass(frozen=True)
class Opinion:
    """The model's word on some samples. It counts ``weight`` times, against if not ``drone``."""

    center_hz: float | None
    span: Detection
    label: str
    probability: float
    drone: bool
    weight: float


class Ballot:
    def __init__(self, window_s: float) -> None:
        self.centers_hz: set[float | None] = set()
        self._window_s, self._clock_s = window_s, 0.0
        self._votes: dict[float, tuple[float, float]] = {}

    @property
    def empty(self) -> bool:
        return not self._votes

    @property
    def votes(self) -> float:
        return sum(
            vote * (1 - (self._clock_s - cast_s) / self._window_s)
            for vote, cast_s in self._votes.values()
        )

    def cast(self, center_hz: float | None, slot: float, vote: float) -> None:
        self.centers_hz.add(center_hz)
        if slot not in self._votes or vote > self._votes[slot][0]:
            self._votes[slot] = vote, self._clock_s

    def listened(self, center_hz: float | None, duration_s: float) -> None:
        if center_hz in self.centers_hz:
            self._clock_s += duration_s
            oldest_s = self._clock_s - self._window_s
            self._votes = {slot: cast for slot, cast in self._votes.items() if cast[1] > oldest_s}


class Candidate:
    """One emitter, from its first detection until its window is empty."""

    def __init__(self, number: int, first: Detection, window_s: float) -> None:
        self.number, self.ballot = number, Ballot(window_s)
        self.emitter = Emitter(first, first.start_s, first.stop_s, first.low_hz, first.high_hz)
        self.latest = first
        self.center_hz: float | None = None
        self.snr_db = self.strongest_snr_db = first.snr_db
        self.alerted, self.peak_votes = False, 0.0
        self.label: str | None = None

    def add(self, center_hz: float | None, found: Detection) -> None:
        self.emitter.add(found)
        # Bursts that only resemble an examined one have nothing to say for themselves.
        if found.confidence >= min(self.latest.confidence, 0.75):
            self.latest = found
        self.center_hz = center_hz
        self.snr_db += _SNR_SMOOTHING * (found.snr_db - self.snr_db)
        self.strongest_snr_db = max(self.strongest_snr_db, found.snr_db)

    def is_fringe_of(self, other: "Candidate") -> bool:
        """Whether it is a weaker sliver against the other's edge, as a video signal may shed."""
        own, main = self.emitter.best, other.emitter.best
        width_hz = own.high_hz - own.low_hz
        return (
            own.link == main.link
            and self.snr_db < other.snr_db
            and width_hz < 0.5 * (main.high_hz - main.low_hz)
            and max(own.low_hz - main.high_hz, main.low_hz - own.high_hz) < 0.5 * width_hz
        )

    def heard(self, *, by_model: bool = False) -> Heard:
        emitter, latest = self.emitter, self.latest
        band = emitter if latest.hops else latest
        return Heard(
            id=self.number,
            link=emitter.link,
            drone=emitter.drone,
            alerted=self.alerted,
            standing=latest.standing,
            confidence=latest.confidence,
            votes=round(self.ballot.votes, 2),
            peak_votes=round(self.peak_votes, 2),
            start_s=round(emitter.start_s, 6),
            stop_s=round(emitter.stop_s, 6),
            center_frequency_hz=self.center_hz,
            low_hz=round(band.low_hz),
            high_hz=round(band.high_hz),
            snr_db=None if by_model else round(self.snr_db, 1),
            evidence=latest.evidence,
            label=self.label,
            by_model=by_model,
        )


class Roster:
    """Sorts detections by emitter, as `scan` does."""

    def __init__(self, window_of: Callable[[str], float]) -> None:
        self.numbers = itertools.count(1)
        self._window_of = window_of
        self._by_link: dict[tuple[str, bool], list[Candidate]] = {}

    def __iter__(self) -> Iterator[Candidate]:
        return iter([candidate for known in self._by_link.values() for candidate in known])

    def add(self, center_hz: float | None, found: Detection) -> Candidate:
        known = self._by_link.setdefault((found.link, found.drone), [])
        nearest = min(known, key=lambda other: other.emitter.distance(found), default=None)
        if not nearest or (nearest.emitter.distance(found) >= 0.5 and len(known) < _MAX_CHANNELS):
            known.append(
                nearest := Candidate(next(self.numbers), found, self._window_of(found.link))
            )
        nearest.add(center_hz, found)
        return nearest

    def remove(self, candidate: Candidate) -> None:
        self._by_link[candidate.emitter.link, candidate.emitter.drone].remove(candidate)


def slot_of(found: Detection) -> int:
    return math.floor(found.start_s / SLOT_S)


class Tally:
    """``raise_votes`` gives the threshold of a link, or of `MODEL`, at a centre frequency."""

    def __init__(
        self,
        links: Mapping[str, Link],
        *,
        window_s: float,
        raise_votes: Callable[[str, float | None], float],
        clear_votes: float,
    ) -> None:
        self._window_s, self._raise_votes, self._clear_votes = window_s, raise_votes, clear_votes
        windows_s = {
            name: max(window_s, _PERIODS_IN_WINDOW * _longest_period_s(link))
            for name, link in links.items()
        }
        self._roster = Roster(lambda link: windows_s.get(link, window_s))
        self._model: Candidate | None = None
        self._opinions: deque[Opinion] = deque(maxlen=round(1 / SLOT_S))

    @property
    def emitters(self) -> list[Heard]:
        """Alerts first, then in order of arrival."""
        model = [self._model] if self._model and self._model.alerted else []
        heard = map(self._heard, [*self._roster, *model])
        return sorted(heard, key=lambda one: (not one.alerted, not one.drone, one.id))

    @property
    def classification(self) -> tuple[str, float] | None:
        """The model's soft vote over its last few looks, while the window holds any."""
        return _soft_vote(self._opinions, len(self._opinions)) if self._opinions else None

    def add(self, center_hz: float | None, detections: Iterable[Detection]) -> None:
        for found in detections:
            self._roster.add(center_hz, found).ballot.cast(
                center_hz, slot_of(found), found.confidence
            )

    def add_opinion(self, opinion: Opinion) -> None:
        span = replace(opinion.span, link=UNKNOWN, drone=True, confidence=opinion.probability)
        if not self._model:
            self._model = Candidate(next(self._roster.numbers), span, self._window_s)
        self._opinions.append(opinion)
        vote = opinion.weight * opinion.probability * (1 if opinion.drone else -1)
        self._model.ballot.cast(opinion.center_hz, span.start_s, vote)
        if not opinion.drone:
            return
        label, share = _soft_vote([o for o in self._opinions if o.drone], len(self._opinions))
        if self._model.ballot.votes <= vote and not self._model.alerted:
            self._model.emitter.start_s = span.start_s
        self._model.add(opinion.center_hz, span)
        evidence = f"the model names {label}, with {share:.0%} of the recent vote"
        self._model.latest = replace(span, confidence=round(share, 3), evidence=evidence)
        self._model.label = label

    def listened(self, center_hz: float | None, duration_s: float) -> None:
        for candidate in filter(None, [*self._roster, self._model]):
            candidate.ballot.listened(center_hz, duration_s)

    def decide(self) -> Iterator[Heard]:
        """The emitters whose alert has just been raised or cleared."""
        model = self._model
        # While a link is in alert, the model only names the aircraft.
        naming = bool(model and model.ballot.votes >= self._raise_votes(MODEL, model.center_hz))
        explained = False
        for candidate in self._roster:
            if candidate.emitter.drone and (candidate.alerted or not self._is_fringe(candidate)):
                if model and naming and model.center_hz in candidate.ballot.centers_hz:
                    candidate.label = model.label
                yield from self._weigh(candidate, candidate.emitter.link)
                explained |= candidate.alerted
            if candidate.ballot.empty:
                self._roster.remove(candidate)
        if model and (model.alerted or not explained):
            yield from self._weigh(model, MODEL)
        if model and model.ballot.empty:
            self._model = None
            self._opinions.clear()

    def clear_all(self) -> Iterator[Heard]:
        """Forget every emitter, and yield those that were in alert."""
        for candidate in filter(None, [*self._roster, self._model]):
            if candidate.alerted:
                candidate.alerted = False
                yield self._heard(candidate)
            if candidate is not self._model:
                self._roster.remove(candidate)
        self._model = None
        self._opinions.clear()

    def _is_fringe(self, candidate: Candidate) -> bool:
        return any(other.alerted and candidate.is_fringe_of(other) for other in self._roster)

    def _weigh(self, candidate: Candidate, name: str) -> Iterator[Heard]:
        votes, was_alerted = candidate.ballot.votes, candidate.alerted
        needed = self._clear_votes if was_alerted else self._raise_votes(name, candidate.center_hz)
        candidate.alerted = votes >= needed
        candidate.peak_votes = max(votes, candidate.peak_votes * was_alerted)
        if candidate.alerted != was_alerted:
            yield self._heard(candidate)

    def _heard(self, candidate: Candidate) -> Heard:
        return candidate.heard(by_model=candidate is self._model)


def _soft_vote(opinions: Iterable[Opinion], looks: int) -> tuple[str, float]:
    shares: Counter[str] = Counter()
    for opinion in opinions:
        shares[opinion.label] += opinion.probability / looks  # type: ignore[assignment]
    return shares.most_common(1)[0]


def _longest_period_s(link: Link) -> float:
    timings = (mode.timing for mode in link.modes)
    return max((t.period_s for t in timings if isinstance(t, schema.Frames)), default=0.0)
