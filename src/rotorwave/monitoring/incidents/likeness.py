"""Whether two sightings, at two times or by two sensors, can be of one aircraft."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from rotorwave.detection.results import UNKNOWN
from rotorwave.monitoring.events import Signal

_DRONEID = "dji-droneid"
_PERIOD_TOLERANCE = 0.03
# A weak signal's skirts sink into the noise, so its width is measured short.
_WIDTH_RATIO = 2.0


class Sighting(Protocol):
    @property
    def title(self) -> str: ...
    @property
    def label(self) -> str | None: ...
    @property
    def links(self) -> Sequence[str]: ...
    @property
    def signals(self) -> Sequence[Signal]: ...


def likeness(one: Sighting, other: Sighting, *, at_once: bool) -> float:
    """Zero if they are two aircraft, and otherwise the more, the more they have in common.

    Only ``at_once`` do two channels mean two transmitters, since a link may change its channel.
    """
    if one.label and other.label and one.label != other.label:
        return 0.0
    shared = set(one.links) & set(other.links) - {UNKNOWN}
    if not (shared or one.title == other.title or _announces(one, other) or _announces(other, one)):
        return 0.0
    score = 1.0 + len(shared)
    for link in set(one.links) & set(other.links):
        pairs = list(_pairs(one.signals, other.signals, link))
        possible = [pair for pair in pairs if not are_two(*pair, at_once=at_once)]
        if pairs and not possible:
            return 0.0
        score += any(abs(_period_ratio(*pair) - 1) < _PERIOD_TOLERANCE for pair in possible)
    return score


def are_two(one: Signal, other: Signal, *, at_once: bool) -> bool:
    """Of two signals of one link."""
    ratio, unknown = _period_ratio(one, other), one.link == UNKNOWN
    # A receiver that misses packets may measure a multiple of the period.
    if (one.hops or unknown) and abs(ratio - round(ratio)) > _PERIOD_TOLERANCE * ratio:
        return True
    if unknown and _ratio(one.bandwidth_hz, other.bandwidth_hz) > _WIDTH_RATIO:
        return True
    # Two receivers may each see another part of one wide signal.
    gap_hz = max(one.low_hz - other.high_hz, other.low_hz - one.high_hz)
    width_hz = min(one.high_hz - one.low_hz, other.high_hz - other.low_hz)
    located = min(one.low_hz, other.low_hz) > 0
    return at_once and located and not (one.hops or other.hops) and gap_hz > width_hz / 4


def _announces(beacon: Sighting, other: Sighting) -> bool:
    """DroneID goes with any link of its maker, whose titles differ only in their brackets."""
    makers = {sighting.title.partition(" (")[0] for sighting in (beacon, other)}
    return list(beacon.links) == [_DRONEID] and len(makers) == 1


def _pairs(
    ones: Sequence[Signal], others: Sequence[Signal], link: str
) -> Iterator[tuple[Signal, Signal]]:
    return ((a, b) for a in ones if a.link == link for b in others if b.link == link)


def _period_ratio(one: Signal, other: Signal) -> float:
    return _ratio(one.period_s, other.period_s)


def _ratio(one: float | None, other: float | None) -> float:
    """The larger over the smaller, or zero if either was not measured."""
    return max(one, other) / min(one, other) if one and other else 0.0
