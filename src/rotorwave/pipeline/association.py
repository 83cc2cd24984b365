"""The evidence that two emitters are of one aircraft."""

import itertools
import math
from collections.abc import Mapping
from functools import cache

import numpy as np

from rotorwave.detection import Emitter
from rotorwave.detection.results import UNKNOWN
from rotorwave.links import Link, aircraft_table
from rotorwave.pipeline.likeness import alike

# An aircraft's links may be unheard for this long, as DroneID is while on other channels.
_LONGEST_ABSENCE_S = 60.0
# Links that are switched on together are first heard within this time of each other.
_TOGETHER_S = 1.0
# The error of a burst's start. Over the time that a clock is fitted to, it gives the clock's.
_START_ERROR_S, _FITTED_S = 30e-6, 0.5
# Two crystals typically differ by this share.
_CRYSTAL_SPREAD = 20e-6
# Frames on one clock are in a ratio of whole numbers up to this.
_MAX_RATIO_TERM = 12
# One radio's ends take turns, but a few of their bursts are boxed or sorted wrongly.
_STRAY_COLLISIONS, _STRAY_SHARE = 2, 0.1
_LEAST_BURSTS, _NEIGHBOURS = 5, 3
# A transmitter that passes from one id to another may have both for this long.
_HANDOVER_S = 0.25


class Association:
    def __init__(self, links: Mapping[str, Link]) -> None:
        self._links = links

    def score(self, one: Emitter, other: Emitter) -> float | None:
        """None unless they may be joined. Of rival pairings, the highest is taken first."""
        if _apart_s(one, other) > _LONGEST_ABSENCE_S or self.excludes(one, other):
            return None
        if on_the_same_ticks(one, other):
            return math.inf
        if self._same_role(one, other):
            return 0.0 if alike(one.measurements, other.measurements) or one.drone else None
        on_one_clock = share_a_clock(one, other)
        both_ends = one.suspect and other.suspect and one.latest.hops != other.latest.hops
        if not (self._related(one, other) or (both_ends and on_one_clock)):
            return None
        modes = frozenset((e.link, e.identity.mode) for e in (one, other))
        together = sum(
            math.exp(-abs(step_s) / _TOGETHER_S)
            for step_s in (one.start_s - other.start_s, one.stop_s - other.stop_s)
        )
        # Levels decide only where nothing else does, as between two aircraft's DroneID.
        level = math.exp(-abs(one.snr_db - other.snr_db) / 10)
        offset, (collided, compared) = _clock_offset(one, other), _collisions(one, other)
        in_step = 0.0 if offset is None else math.exp(-offset / _CRYSTAL_SPREAD)
        clock = 4 * bool(on_one_clock) + 2 * in_step - 2 * collided / max(compared, 1)
        return 3 + clock + 2 * (modes in _listed_pairs()) + together + level

    def excludes(self, one: Emitter, other: Emitter) -> bool:
        """Whether they cannot be of one aircraft."""
        if on_the_same_ticks(one, other):
            return False
        if self._is_ours(one) != self._is_ours(other) and not share_a_clock(one, other):
            return True
        if self._same_role(one, other):
            # One transmitter can change its channel, but cannot be on the air twice.
            shorter_s = min(emitter.stop_s - emitter.start_s for emitter in (one, other))
            return -_apart_s(one, other) >= min(_HANDOVER_S, shorter_s / 2)
        return self.one_radio(one, other) and share_a_clock(one, other) is False

    def one_radio(self, one: Emitter, other: Emitter) -> bool:
        """Whether their links are of one system, whose two ends take turns on one clock."""
        if one.link == other.link or on_the_same_ticks(one, other):
            return True
        continuous = one.latest.continuous or other.latest.continuous
        return self._related(one, other) and not continuous

    def _related(self, one: Emitter, other: Emitter) -> bool:
        if one.link not in self._links or other.link not in self._links:
            return False
        # A user's own entries for one aircraft's video and control have one title.
        same_title = self._links[one.link].title == self._links[other.link].title
        both_ends = one.latest.hops != other.latest.hops
        return (same_title and both_ends) or frozenset((one.link, other.link)) in _listed_links()

    def _same_role(self, one: Emitter, other: Emitter) -> bool:
        if one.link != other.link or one.latest.hops != other.latest.hops:
            return False
        return one.link in self._links or alike(one.measurements, other.measurements)

    def _is_ours(self, emitter: Emitter) -> bool:
        return emitter.link in self._links and self._links[emitter.link].friendly


def share_a_clock(one: Emitter, other: Emitter) -> bool | None:
    """Whether their frames keep step and their bursts take turns. None if that is not measured."""
    if (offset := _clock_offset(one, other)) is None:
        return None
    fitted_s = (min(max(e.stop_s - e.start_s, 1e-3), _FITTED_S) for e in (one, other))
    collided, compared = _collisions(one, other)
    if offset > sum(_START_ERROR_S / time_s for time_s in fitted_s):
        return False
    if collided > max(_STRAY_COLLISIONS, _STRAY_SHARE * compared):
        return False
    return True if compared >= _LEAST_BURSTS else None


def on_the_same_ticks(one: Emitter, other: Emitter) -> bool:
    """Whether they are pieces of one train: each has bursts where the other's clock has a gap.

    Two transmitters whose ticks happened to coincide would be on the air together.
    """
    frames_s = [frame_s for e in (one, other) if (frame_s := e.measurements.frame_s)]
    if (
        not frames_s
        or len({one.link, other.link} - {UNKNOWN}) > 1
        or not math.isclose(*(e.measurements.bandwidth_hz for e in (one, other)), rel_tol=0.5)
    ):
        return False
    few_s, many_s = sorted((np.sort([s for s, _ in e.recent_s]) for e in (one, other)), key=len)
    near = np.searchsorted(many_s, few_s)[:, None] + np.arange(-_NEIGHBOURS, _NEIGHBOURS)
    lags_s = abs(few_s[:, None] - many_s[near.clip(0, len(many_s) - 1)])
    lags_s, tick_s = lags_s[lags_s.min(axis=1) < _HANDOVER_S], min(frames_s)
    on_tick = abs(lags_s - np.rint(lags_s / tick_s) * tick_s) < 2 * _START_ERROR_S
    together = (lags_s < 2 * _START_ERROR_S).any(axis=1)
    return bool(
        on_tick.any(axis=1).sum() >= max(_LEAST_BURSTS, len(lags_s) / 2)
        and together.mean() <= _STRAY_SHARE
        and share_a_clock(one, other) is not False
    )


def _clock_offset(one: Emitter, other: Emitter) -> float | None:
    """The share by which their frames miss the nearest ratio of whole numbers."""
    own_s, other_s = one.measurements.frame_s, other.measurements.frame_s
    if not (own_s and other_s):
        return None
    multiples = max(own_s, other_s) / min(own_s, other_s) * np.arange(1, _MAX_RATIO_TERM + 1)
    return float(abs(multiples / np.rint(multiples) - 1).min())


def _collisions(one: Emitter, other: Emitter) -> tuple[int, int]:
    """How many of the shorter bursts have their middle in one of the other's, and of how many."""
    by_length = sorted((one, other), key=lambda emitter: emitter.measurements.burst_s or math.inf)
    short_s, long_s = (np.array(sorted(emitter.recent_s)) for emitter in by_length)
    middles_s = short_s.mean(axis=1)
    middles_s = middles_s[(long_s[0, 0] < middles_s) & (middles_s < long_s[-1, 1])]
    latest = np.searchsorted(long_s[:, 0], middles_s) - 1
    return int((middles_s < long_s[latest, 1]).sum()), len(middles_s)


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
