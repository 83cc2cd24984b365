"""What the detector reports, burst by burst and grouped by emitter."""

import math
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from rotorwave.detection.measurements import Measurements

UNKNOWN = "unknown"
# Kept for each link. The rest are only counted, so that memory does not grow with a recording.
MAX_DETECTIONS = 20_000
# A name with less confidence was borrowed from another burst.
_SURE = 0.75
_RECENT_BURSTS = 256
_JSON_KEYS = (
    *("link", "drone", "confidence", "start_s", "stop_s"),
    *("low_hz", "high_hz", "snr_db", "evidence"),
)


@dataclass(frozen=True, slots=True)
class Candidate:
    """How well one table entry explains an emitter.

    ``score`` is the log-likelihood ratio against a transmitter that the table does not list. It is
    the sum of the ``terms``, each of which is what was compared, in words, and what it gave.
    """

    link: str
    mode: str
    drone: bool
    score: float
    terms: tuple[tuple[str, float], ...]


@dataclass(frozen=True, slots=True)
class Identity:
    """What was known of an emitter when a burst was reported. The latest supersedes the others.

    ``candidates`` are the best entries of different links, the best first, and ``reason`` says why
    the first gave its name or did not. ``frame_start_s`` is when one of its frames began.
    """

    id: int
    measurements: Measurements
    mode: str | None = None
    candidates: tuple[Candidate, ...] = ()
    reason: str = ""
    frame_start_s: float | None = None


@dataclass(frozen=True, slots=True)
class Detection:
    """One burst, or a stretch of a ``continuous`` signal.

    Frequencies are absolute where the centre is known, otherwise offsets from it. ``confidence``
    grows with the evidence from 0 to 1, but is no probability.
    """

    link: str
    drone: bool
    confidence: float
    start_s: float
    stop_s: float
    low_hz: float
    high_hz: float
    snr_db: float
    evidence: str
    hops: bool = False
    continuous: bool = False
    # A calibration knows it as part of the site, so it is no drone whatever its link.
    standing: bool = False
    suspect: bool = False
    emitter: Identity = field(default=Identity(0, Measurements(0.0)), repr=False)

    def to_json(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in _JSON_KEYS}


def _shape_of(d: Detection) -> tuple[int, ...]:
    """Width and length in steps of about a tenth, of which there are only so many."""
    width_hz, length_s = d.high_hz - d.low_hz + 1e-9, abs(d.stop_s - d.start_s) + 1e-9
    return round(10 * math.log(width_hz)), round(10 * math.log(length_s))


def _name_of(d: Detection) -> tuple[str, bool, bool]:
    return d.link, d.drone, d.suspect


@dataclass
class Emitter:
    """The detections of one transmitter. Its name and measurements are those of the ``latest``.

    Once it has a link's name, an `unknown` detection counts but does not become the latest.
    ``best`` is the surest detection of the commonest shape, since odd ones are collisions. The band
    is that of ``best`` unless the link hops.
    """

    best: Detection
    latest: Detection = field(repr=False)
    start_s: float
    stop_s: float
    low_hz: float
    high_hz: float
    peak_snr_db: float
    count: int = 0
    # The start and stop of its latest detections.
    recent_s: deque[tuple[float, float]] = field(
        default_factory=lambda: deque(maxlen=_RECENT_BURSTS), repr=False
    )
    _unnamed_count: int = field(default=0, repr=False)
    _snr_sum_db: float = field(default=0.0, repr=False)
    _shapes: Counter[tuple[int, ...]] = field(default_factory=Counter, repr=False)

    @classmethod
    def of(cls, first: Detection) -> "Emitter":
        d = first
        emitter = cls(d, d, d.start_s, d.stop_s, d.low_hz, d.high_hz, d.snr_db)
        emitter.add(d)
        return emitter

    @property
    def link(self) -> str:
        return self.latest.link

    @property
    def drone(self) -> bool:
        return self.latest.drone

    @property
    def suspect(self) -> bool:
        return self.latest.suspect

    @property
    def id(self) -> int:
        return self.identity.id

    @property
    def identity(self) -> Identity:
        return self.latest.emitter

    @property
    def measurements(self) -> Measurements:
        return self.identity.measurements

    @property
    def snr_db(self) -> float:
        """The mean over its detections."""
        return round(self._snr_sum_db / self.count, 1)

    def to_json(self) -> dict[str, Any]:
        own = {key: getattr(self, key) for key in _JSON_KEYS if hasattr(self, key)}
        counts = {"detections": self.count, "suspect": self.suspect}
        return {"id": self.id} | self.best.to_json() | own | counts | self.measurements.to_json()

    def add(self, detection: Detection) -> None:
        if self._outlasts(detection):
            self._unnamed_count += 1
        else:
            self._take_name(detection)
        self._extend(detection, detection.snr_db)
        self.recent_s.append((detection.start_s, detection.stop_s))
        self.count += 1
        self._snr_sum_db += detection.snr_db

    def absorb(self, other: "Emitter") -> None:
        """Count the detections of another that has turned out to be this one."""
        self._extend(other, other.peak_snr_db)
        self.count += other.count
        self._snr_sum_db += other._snr_sum_db

    def _outlasts(self, found: Detection) -> bool:
        """A link that fades cannot be named any more, but was no less there."""
        if found.link != UNKNOWN or found.standing:
            return False
        if self.link != UNKNOWN:
            return True
        return self.suspect and not found.suspect and 2 * self._unnamed_count < self.count

    def _take_name(self, detection: Detection) -> None:
        best, shape = self.best, _shape_of(detection)
        self._shapes[shape] += 1
        rank = detection.confidence >= _SURE, self._shapes[shape], detection.confidence
        usual = best.confidence >= _SURE, self._shapes[_shape_of(best)], best.confidence
        if rank > usual or _name_of(detection) != _name_of(best):
            self.best = detection
        self.latest = detection

    def _extend(self, to: "Detection | Emitter", snr_db: float) -> None:
        self.start_s, self.stop_s = min(self.start_s, to.start_s), max(self.stop_s, to.stop_s)
        self.peak_snr_db = max(self.peak_snr_db, snr_db)
        if self.latest.hops:
            self.low_hz, self.high_hz = min(self.low_hz, to.low_hz), max(self.high_hz, to.high_hz)
        else:
            self.low_hz, self.high_hz = self.best.low_hz, self.best.high_hz


class Sightings:
    """Collects detections by their emitter's id, joining the stretches of continuous signals.

    It keeps ``max_detections`` of each link, and only counts the rest.
    """

    def __init__(self, max_detections: int = MAX_DETECTIONS) -> None:
        self.by_id: dict[int, Emitter] = {}
        self.omitted = 0
        self._max_detections = max_detections
        self._kept: dict[str, list[Detection]] = {}
        # Where each continuous emitter's last stretch is kept.
        self._stretches: dict[int, int] = {}

    @property
    def detections(self) -> list[Detection]:
        """In order of time."""
        return sorted(
            (detection for kept in self._kept.values() for detection in kept),
            key=lambda detection: (detection.start_s, detection.low_hz),
        )

    @property
    def emitters(self) -> list[Emitter]:
        """Drones first, then suspects, and other unknowns last; the busiest first."""
        return sorted(
            self.by_id.values(),
            key=lambda e: (not e.drone, not e.suspect, e.link == UNKNOWN, -e.count),
        )

    def add(self, detections: Iterable[Detection]) -> None:
        for detection in detections:
            number, kept = detection.emitter.id, self._kept.setdefault(detection.link, [])
            if not (emitter := self.by_id.get(number)):
                self.by_id[number] = Emitter.of(detection)
            elif _continues(emitter.latest, detection):
                emitter.latest, emitter.stop_s = detection, max(emitter.stop_s, detection.stop_s)
                emitter.peak_snr_db = max(emitter.peak_snr_db, detection.snr_db)
                if (last := self._stretches.get(number)) is not None:
                    kept[last] = replace(kept[last], stop_s=detection.stop_s)
                continue
            else:
                emitter.add(detection)
            self._stretches.pop(number, None)
            if len(kept) >= self._max_detections:
                self.omitted += 1
                continue
            if detection.continuous:
                self._stretches[number] = len(kept)
            kept.append(detection)

    def merge(self, number: int, *, into: int) -> None:
        if other := self.forget(number):
            self.by_id[into].absorb(other)

    def forget(self, number: int) -> Emitter | None:
        self._stretches.pop(number, None)
        return self.by_id.pop(number, None)


def _continues(last: Detection, d: Detection) -> bool:
    joined = d.continuous and last.continuous and abs(last.stop_s - d.start_s) < 1e-9
    return joined and _name_of(last) == _name_of(d)
