"""The evidence that two emitters are of one aircraft."""

import itertools
import math
from collections.abc import Mapping
from functools import cache

import numpy as np

from rotorwave.detection import Emitter
from rotorwave.dsp.types import Doubles
from rotorwave.links import Link, aircraft_table, schema
from rotorwave.pipeline.emitters import hops
from rotorwave.pipeline.likeness import alike

# An aircraft's links may be unheard for this long, as DroneID is while on other channels.
_LONGEST_ABSENCE_S = 60.0
# Links that are switched on together are first heard within this time of each other.
_TOGETHER_S = 1.0
# The error of a burst's start, which with an emitter's duration gives that of its clock.
_START_ERROR_S = 30e-6
# Frames on one clock are in a ratio of whole numbers up to this.
_MAX_RATIO_TERM = 8
# Bursts that overlap by less than this may be one radio's, measured with some error.
_OVERLAP_S = 150e-6
_COMPARED_S = 0.1


class Association:
    def __init__(self, links: Mapping[str, Link]) -> None:
        self._links = links

    def score(self, one: Emitter, other: Emitter) -> float | None:
        """None unless they may be joined. Of rival pairings, the highest is taken first."""
        if _apart_s(one, other) > _LONGEST_ABSENCE_S or self.excludes(one, other):
            return None
        if self._same_role(one, other):
            return 0.0 if alike(one.measurements, other.measurements) or one.drone else None
        on_one_clock = share_a_clock(one, other)
        if not (self._related(one, other) or (one.suspect and other.suspect and on_one_clock)):
            return None
        modes = frozenset((e.link, e.identity.mode) for e in (one, other))
        together = sum(
            math.exp(-abs(step_s) / _TOGETHER_S)
            for step_s in (one.start_s - other.start_s, one.stop_s - other.stop_s)
        )
        # Levels decide only where nothing else does, as between two aircraft's DroneID.
        level = math.exp(-abs(one.snr_db - other.snr_db) / 10)
        return 1 + 4 * bool(on_one_clock) + 2 * (modes in _listed_pairs()) + together + level

    def excludes(self, one: Emitter, other: Emitter) -> bool:
        """Whether they cannot be of one aircraft."""
        if self._is_ours(one) != self._is_ours(other) and not share_a_clock(one, other):
            return True
        if self._same_role(one, other):
            # One transmitter can change its channel, but cannot be on the air twice.
            return _apart_s(one, other) < 0.9 * self._least_pause_s(one)
        return self.one_radio(one, other) and share_a_clock(one, other) is False

    def one_radio(self, one: Emitter, other: Emitter) -> bool:
        """Whether their links are of one system, whose two ends take turns on one clock."""
        if one.link == other.link:
            return True
        continuous = one.latest.continuous or other.latest.continuous
        return self._related(one, other) and not continuous

    def _related(self, one: Emitter, other: Emitter) -> bool:
        if one.link not in self._links or other.link not in self._links:
            return False
        # A user's own entries for one aircraft's video and control have one title.
        same_title = self._links[one.link].title == self._links[other.link].title
        both_ends = hops(one.latest, self._links) != hops(other.latest, self._links)
        return (same_title and both_ends) or frozenset((one.link, other.link)) in _listed_links()

    def _same_role(self, one: Emitter, other: Emitter) -> bool:
        hopping = {hops(emitter.latest, self._links) for emitter in (one, other)}
        if one.link != other.link or len(hopping) > 1:
            return False
        return one.link in self._links or alike(one.measurements, other.measurements)

    def _is_ours(self, emitter: Emitter) -> bool:
        return emitter.link in self._links and self._links[emitter.link].friendly

    def _least_pause_s(self, emitter: Emitter) -> float:
        """Between two bursts of a link that sends one in each frame; otherwise none."""
        modes = self._links[emitter.link].modes if emitter.link in self._links else ()
        return min(
            (
                timing.period_s - max(timing.slots[0].durations_s)
                if isinstance(timing := mode.timing, schema.Frames) and len(timing.slots) == 1
                else 0.0
                for mode in modes
            ),
            default=0.0,
        )


def share_a_clock(one: Emitter, other: Emitter) -> bool | None:
    """Whether their frames keep step and their bursts take turns. None if that is not measured."""
    frames_s = one.measurements.frame_s, other.measurements.frame_s
    starts_s = one.identity.frame_start_s, other.identity.frame_start_s
    if _apart_s(one, other) > 0 or not (frames_s[0] and frames_s[1]) or None in starts_s:
        return None
    ratio = max(frames_s[0], frames_s[1]) / min(frames_s[0], frames_s[1])
    error = sum(_START_ERROR_S / max(e.stop_s - e.start_s, 1e-3) for e in (one, other))
    if not any(
        abs(ratio * term / round(ratio * term) - 1) <= error for term in range(1, _MAX_RATIO_TERM)
    ):
        return False
    # Around the slower one's latest frame, where the clocks' errors have had no time to add up.
    _, from_s = max(zip(frames_s, starts_s, strict=True))
    assert from_s is not None
    (own, own_stop), (others, others_stop) = (_bursts_s(e, from_s) for e in (one, other))
    overlaps_s = np.minimum.outer(own_stop, others_stop) - np.maximum.outer(own, others)
    return not (overlaps_s > _OVERLAP_S).any()


def _bursts_s(emitter: Emitter, from_s: float) -> tuple[Doubles, Doubles]:
    """The starts and stops that its clock gives, taking each burst to be of the shortest length."""
    measured, start_s = emitter.measurements, emitter.identity.frame_start_s
    assert measured.frame_s
    assert start_s is not None
    first = math.floor((from_s - start_s) / measured.frame_s)
    frames = np.arange(first, first + 1 + min(math.ceil(_COMPARED_S / measured.frame_s), 50))
    starts_s = np.add.outer(start_s + frames * measured.frame_s, measured.slots_s or (0.0,)).ravel()
    return starts_s, starts_s + min(measured.burst_lengths_s or (measured.burst_s or 0.0,))


def _apart_s(one: Emitter, other: Emitter) -> float:
    """Negative if they were on the air at the same time."""
    return max(one.start_s, other.start_s) - min(one.stop_s, other.stop_s)


@cache
def _listed_pairs() -> frozenset[frozenset[tuple[str, str | None]]]:
    return frozenset(
        frozenset((mode.link, mode.name) for mode in pair)
        for aircraft in aircraft_table().values()
        for pair in itertools.combinations(aircraft.modes, 2)
    )


@cache
def _listed_links() -> frozenset[frozenset[str]]:
    return frozenset(frozenset(link for link, _ in pair) for pair in _listed_pairs())
