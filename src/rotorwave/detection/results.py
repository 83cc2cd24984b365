"""What the detector reports, burst by burst and grouped by emitter."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from rotorwave.detection.measurements import Measurements

UNKNOWN = "unknown"
# Kept for each link. The rest are only counted, so that memory does not grow with a recording.
MAX_DETECTIONS = 20_000
_MAX_CHANNELS = 24
# A name with less confidence was borrowed from another burst.
_SURE = 0.75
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
    sizes = d.high_hz - d.low_hz, d.stop_s - d.start_s
    return tuple(round(10 * math.log(max(size, 1e-9))) for size in sizes)


@dataclass
class Emitter:
    """A hopping link, or a link on one channel. Two handsets of one make count as one.

    ``best`` is the surest detection of the commonest shape, since odd ones are collisions. The band
    is that of ``best`` unless the link hops.
    """

    best: Detection
    start_s: float
    stop_s: float
    low_hz: float
    high_hz: float
    count: int = 0
    _snr_sum_db: float = field(default=0.0, repr=False)
    _shapes: Counter[tuple[int, ...]] = field(default_factory=Counter, repr=False)

    @property
    def link(self) -> str:
        return self.best.link

    @property
    def drone(self) -> bool:
        return self.best.drone

    @property
    def id(self) -> int:
        return self.identity.id

    @property
    def identity(self) -> Identity:
        return self.best.emitter

    @property
    def measurements(self) -> Measurements:
        return self.identity.measurements

    @property
    def suspect(self) -> bool:
        return self.best.suspect

    @property
    def snr_db(self) -> float:
        """The mean over its detections."""
        return round(self._snr_sum_db / self.count, 1)

    def to_json(self) -> dict[str, Any]:
        own = {key: getattr(self, key) for key in _JSON_KEYS if hasattr(self, key)}
        return self.best.to_json() | own | {"detections": self.count}

    def distance(self, detection: Detection) -> float:
        """Under 0.5 if the detection is this emitter's: the share of its band that lies outside."""
        if detection.drone != self.drone:
            return 2.0
        if detection.hops or self.best.hops:
            return 0.0 if detection.hops == self.best.hops else 2.0
        low_hz, high_hz = self.best.low_hz, self.best.high_hz
        shared_hz = min(high_hz, detection.high_hz) - max(low_hz, detection.low_hz)
        return 1 - max(shared_hz, 0) / min(high_hz - low_hz, detection.high_hz - detection.low_hz)

    def add(self, detection: Detection) -> None:
        shape, usual, sure = (
            _shape_of(detection),
            _shape_of(self.best),
            detection.confidence >= _SURE,
        )
        self._shapes[shape] += 1
        rank = sure, self._shapes[shape], detection.confidence
        if rank > (self.best.confidence >= _SURE, self._shapes[usual], self.best.confidence):
            self.best = detection
        self.start_s = min(self.start_s, detection.start_s)
        self.stop_s = max(self.stop_s, detection.stop_s)
        if self.best.hops:
            self.low_hz = min(self.low_hz, detection.low_hz)
            self.high_hz = max(self.high_hz, detection.high_hz)
        else:
            self.low_hz, self.high_hz = self.best.low_hz, self.best.high_hz
        self.count += 1
        self._snr_sum_db += detection.snr_db


class Sightings:
    """Collects detections in bounded memory, joining the stretches of continuous signals."""

    def __init__(self) -> None:
        self._emitters: dict[str, list[Emitter]] = {}
        self._kept: dict[str, list[Detection]] = {}
        self._stretches: dict[int, int] = {}
        self.omitted = 0

    @property
    def detections(self) -> list[Detection]:
        """In order of time."""
        return sorted(
            (detection for kept in self._kept.values() for detection in kept),
            key=lambda detection: (detection.start_s, detection.low_hz),
        )

    @property
    def emitters(self) -> list[Emitter]:
        """Drones first and unknowns last, the busiest first."""
        return sorted(
            (emitter for emitters in self._emitters.values() for emitter in emitters),
            key=lambda emitter: (not emitter.drone, emitter.link == UNKNOWN, -emitter.count),
        )

    def add(self, detections: Iterable[Detection]) -> None:
        for detection in detections:
            emitter, kept = self._emitter_of(detection), self._kept.setdefault(detection.link, [])
            last = self._stretches.get(id(emitter)) if detection.continuous else None
            if last is not None and abs(kept[last].stop_s - detection.start_s) < 1e-9:
                kept[last] = replace(kept[last], stop_s=detection.stop_s)
                emitter.stop_s = max(emitter.stop_s, detection.stop_s)
                continue
            emitter.add(detection)
            if len(kept) >= MAX_DETECTIONS:
                self.omitted += 1
                continue
            if detection.continuous:
                self._stretches[id(emitter)] = len(kept)
            kept.append(detection)

    def _emitter_of(self, d: Detection) -> Emitter:
        emitters = self._emitters.setdefault(d.link, [])
        nearest = min(emitters, key=lambda emitter: emitter.distance(d), default=None)
        if not nearest or (nearest.distance(d) >= 0.5 and len(emitters) < _MAX_CHANNELS):
            emitters.append(nearest := Emitter(d, d.start_s, d.stop_s, d.low_hz, d.high_hz))
        return nearest
