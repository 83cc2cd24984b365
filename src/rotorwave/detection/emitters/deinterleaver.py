"""Sorting bursts into tracks: by shape, and within a shape by the clocks that they keep."""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import product

import numpy as np

from rotorwave.detection.bursts.burst import Burst
from rotorwave.detection.bursts.grid import CellGrid
from rotorwave.detection.emitters.carriers import Carrier
from rotorwave.detection.emitters.channels import find_channels
from rotorwave.detection.emitters.clocks import MAX_PERIOD_S, Clock, find_clock, find_frame
from rotorwave.detection.emitters.tracks import MAX_BURSTS, MEMORY_S, Shape, Track, is_wide
from rotorwave.dsp.types import Doubles, Indices

# Random starts pass for a clock in one search of 3,000. Naming asks for more.
MIN_SIGNIFICANCE = 8.0
_SURE_SIGNIFICANCE = 25.0
_MIN_BURSTS = 3
_MAX_TRAINS_OF_A_SHAPE = 6
_MAX_TRAINS = 64
# Loose bursts lie in cells of these steps: of log width, of log length, and of centre.
_WIDTH_STEP, _LENGTH_STEP, _CENTER_STEP_HZ = 0.3, 0.1, 2.5e6
# Shorter wide bursts are acknowledgements and reference symbols, which come by the thousand.
_MIN_WIDE_TRAIN_S = 150e-6
# A train that has this share of its bursts on one channel keeps to it.
_FIXED_SHARE = 0.75

# The last is the channel of a wide burst. Of a narrow one, it says whether that is in a carrier.
_Cell = tuple[int, int | None, int | str]


class Deinterleaver:
    """A train takes the bursts that it predicts. The rest wait, by shape, for a clock to show."""

    def __init__(self, grid: CellGrid) -> None:
        self.trains: list[Track] = []
        self.carriers: Collection[Carrier] = ()
        self._grid = grid
        self._loose: dict[_Cell, Track] = {}

    @property
    def tracks(self) -> list[Track]:
        return [*self.trains, *self._loose.values()]

    def add(self, bursts: Sequence[Burst]) -> None:
        touched: dict[Track, None] = {}
        for burst in bursts:
            track = next((t for t in self.trains if t.claims(burst, self._grid)), None)
            if track:
                track.add(burst)
            else:
                track = self._loosen(burst)
                track.unreported.append(burst)
            touched[track] = None
        for track in touched:
            if track.count >= track.refit_count:
                self._refit(track)
        for track in sorted(touched, key=lambda track: -len(track.bursts)):
            if track.bursts and track.count >= track.search_count and self._may_be_a_train(track):
                self._search(track)

    def forget_before(self, time_s: float) -> None:
        """A track that is left with no bursts ends."""
        for track in self.tracks:
            track.forget_before(time_s)
        self.trains = [train for train in self.trains if train.bursts]
        self._loose = {cell: track for cell, track in self._loose.items() if track.bursts}

    def _steps(self, width_hz: float, length_s: float, center_hz: float) -> tuple[int, int, int]:
        return (
            round(math.log(width_hz + 2 * self._grid.bin_hz) / _WIDTH_STEP),
            round(math.log(length_s + 20 * self._grid.column_s) / _LENGTH_STEP),
            round(center_hz / _CENTER_STEP_HZ),
        )

    def _loosen(self, burst: Burst) -> Track:
        center_hz = burst.center_hz
        width, length, center = self._steps(burst.width_hz, burst.duration_s, center_hz)
        cell: _Cell = width, length if burst.whole else None, center
        if burst.steady:
            cell = width, 0, round(2 * center_hz / min(burst.width_hz, 2 * _CENTER_STEP_HZ))
        elif not is_wide(burst):
            inside = any(one.low_hz < center_hz < one.high_hz for one in self.carriers)
            cell = width, cell[1], "inside" if inside else "outside"
        track = self._loose.get(cell)
        if track and track.bursts:
            track.bursts.append(burst)
            track.count += 1
        else:
            track = self._loose[cell] = Track([burst])
            track.in_carrier = cell[2] == "inside"
        return track

    def _may_be_a_train(self, track: Track) -> bool:
        shape = track.shape
        return bool(track.clock) or (
            track.bursts[-1].whole and not (shape.fixed and shape.length_s < _MIN_WIDE_TRAIN_S)
        )

    def _refit(self, track: Track) -> None:
        track.shape = Shape.of(track.bursts)
        track.length_slack_s = track.shape.length_slack_s(self._grid)
        track.refit_count = track.count + 1 + min(track.count // 2, 24)
        if track.clock:
            _, starts_s = track.starts_s()
            ticks = track.clock.ticks(starts_s)
            if len(ticks) >= _MIN_BURSTS and np.ptp(ticks):
                jitter_s = track.shape.jitter_s(self._grid)
                track.clock = Clock.fit(starts_s, ticks, jitter_s, track.clock.significance)

    def _neighbours(self, shape: Shape) -> Iterator[Track]:
        """The loose tracks that may hold bursts of the shape, or pieces of them."""
        width, length, center = self._steps(*shape[:3])
        centers: Sequence[int | str] = ("inside", "outside")
        if shape.fixed:
            centers = range(center - 1, center + 2)
        lengths = [None, length - 1, length, length + 1]
        for cell in product(range(width - 1, width + 2), lengths, centers):
            if (track := self._loose.get(cell)) and track.bursts:
                yield track

    def _search(self, seed: Track) -> None:
        """Sort all bursts of one shape afresh, since more of them may show a truer clock."""
        grid, shape = self._grid, seed.shape
        slack_s = shape.length_slack_s(grid)

        def fits(width_hz: float, length_s: float, center_hz: float) -> bool:
            return (
                abs(length_s - shape.length_s) < slack_s
                and shape.has_width(width_hz, grid)
                and (not shape.fixed or shape.has_channel(center_hz))
            )

        old = [train for train in self.trains if fits(*train.shape[:3])]
        loose = list(self._neighbours(shape))
        family = [burst for train in old for burst in train.bursts if burst.whole]
        family += [
            b
            for t in loose
            for b in t.bursts
            if b.whole and fits(b.width_hz, b.duration_s, b.center_hz)
        ]
        family = sorted(family, key=lambda burst: burst.start_s)[-MAX_BURSTS:]
        found = self._best_trains(family, shape, old)
        if found and len(self.trains) < _MAX_TRAINS:
            found = _without_predecessors(found)
            self._replace(old, found, loose)
        # Searches grow rarer as the bursts grow many, and rarer still once a train has them.
        for track in (seed, *self.trains):
            if track is seed or (track.clock and fits(*track.shape[:3])):
                sure = track.clock and track.clock.significance > _SURE_SIGNIFICANCE
                growth = track.count if sure else len(family) // 4 + track.count // 8
                track.search_count = track.count + 1 + min(growth, 4 * MAX_BURSTS)

    def _best_trains(self, bursts: list[Burst], shape: Shape, old: list[Track]) -> list[Track]:
        """The likeliest clock may take packets from two transmitters that share another period.

        So each period that was found, now or before, is also tried first.
        """
        found = list(self._trains_among(bursts, shape))
        periods_s = {float(f"{t.clock.period_s:.3g}") for t in (*found, *old) if t.clock}
        others = (
            list(self._trains_among(bursts, shape, period_s)) for period_s in sorted(periods_s)
        )
        return max(
            [found, *(others if len(periods_s) > 1 else ())],
            key=lambda trains: sum(train.clock.significance for train in trains if train.clock),
        )

    def _trains_among(
        self, bursts: list[Burst], shape: Shape, first_period_s: float | None = None
    ) -> Iterator[Track]:
        jitter_s = shape.jitter_s(self._grid)
        ranges_s = [(shape.length_s, MAX_PERIOD_S)]
        if first_period_s:
            ranges_s.insert(0, (0.98 * first_period_s, 1.02 * first_period_s))
        for _ in range(_MAX_TRAINS_OF_A_SHAPE):
            if len(bursts) < _MIN_BURSTS or not ranges_s:
                return
            starts_s, (least_s, most_s) = np.array([b.start_s for b in bursts]), ranges_s[0]
            found = find_clock(
                starts_s, jitter_s=jitter_s, min_period_s=least_s, max_period_s=most_s
            )
            if not found or found[0].significance < MIN_SIGNIFICANCE:
                ranges_s.pop(0)
                continue
            clock, members = found
            centers_hz = np.array([bursts[i].center_hz for i in members])
            channels = find_channels(centers_hz, apart_hz=0.3 * shape.width_hz)
            hops = not shape.fixed and int(channels.visits.max()) < _FIXED_SHARE * len(members)
            if not (hops or shape.fixed):
                members = members[channels.numbers == channels.visits.argmax()]
            if len(members) < _MIN_BURSTS:
                return
            clock, members = _one_transmitters(clock, starts_s[members], members)
            train = Track([bursts[i] for i in members], clock)
            train.hops, train.length_slack_s = hops, train.shape.length_slack_s(self._grid)
            yield train
            taken = set(train.bursts)
            bursts = [burst for burst in bursts if burst not in taken]

    def _replace(self, old: list[Track], found: list[Track], loose: list[Track]) -> None:
        """An old train lives on in the new one that has most of its bursts."""
        sources = [*old, *loose]
        analyses = {burst: one for track in sources for burst, one in track.analyses}
        unreported = {burst for track in sources for burst in track.unreported}
        left = [burst for track in sources for burst in track.bursts]
        was_in = {burst: train for train in old for burst in train.bursts}
        self.trains = [train for train in self.trains if train not in old]
        taken: set[Burst] = set()
        for train in found:
            taken.update(train.bursts, train.earlier)
        for train in found:
            train.bursts = self._gather(train, [burst for burst in left if burst not in taken])
            taken.update(train.bursts)
            own = [*train.earlier, *train.bursts]
            heir = max(old, key=lambda one: sum(was_in.get(b) is one for b in own), default=None)
            # One that merely shares a few bursts was another transmitter's, as is its modulation.
            shared = sum(was_in.get(burst) is heir for burst in own)
            if heir and 3 * shared > min(len(heir.bursts), len(own)):
                old = [other for other in old if other is not heir]
                heir.count += sum(was_in.get(burst) is not heir for burst in train.bursts)
                heir.bursts, heir.clock, heir.hops = train.bursts, train.clock, train.hops
                train = heir
            train.count = max(train.count, len(train.bursts))
            train.earlier = []
            waiting = [burst for burst in train.unreported if burst not in was_in]
            train.unreported = waiting + [burst for burst in own if burst in unreported]
            fresh = set(own).difference(burst for burst, _ in train.analyses)
            train.add_analyses([(burst, one) for burst, one in analyses.items() if burst in fresh])
            self._refit(train)
            self.trains.append(train)
        first = self.trains[-len(found)]
        # A hop at the band's edge also keeps a clock of its own, on one channel.
        self.trains.sort(key=lambda train: not train.hops)
        for track in loose:
            track.bursts = [burst for burst in track.bursts if burst not in taken]
            track.unreported = [burst for burst in track.unreported if burst not in taken]
            kept = [(burst, one) for burst, one in track.analyses if burst not in taken]
            track.analyses.clear()
            track.add_analyses(kept)
        for burst in (burst for burst in was_in if burst not in taken):
            track = self._loosen(burst)
            track.bursts.sort(key=lambda burst: burst.start_s)
            track.unreported += [burst] * (burst in unreported)
        for train in old:
            train.bursts, train.unreported = [], [b for b in train.unreported if b not in was_in]
        # What has waited longer than its track remembers goes with the rest of its shape.
        for track in (track for track in (*old, *loose) if not track.bursts):
            first.unreported += track.unreported
            track.unreported = []
        self._loose = {cell: track for cell, track in self._loose.items() if track.bursts}

    def _gather(self, train: Track, others: list[Burst]) -> list[Burst]:
        """The train's bursts and those others that it would have claimed, in order of time."""
        own, since_s = train.bursts, train.bursts[-1].stop_s - MEMORY_S
        train.bursts = [Burst(-math.inf, -math.inf, 0, 0, 0)]
        claimed = [b for b in others if b.stop_s > since_s and train.claims(b, self._grid)]
        return sorted(own + claimed, key=lambda burst: burst.start_s)


def _without_predecessors(trains: list[Track]) -> list[Track]:
    """Lost samples and restarts move a clock's phase. Its train then goes on from the new one."""
    for train in trains:
        for later in (other for other in trains if other.bursts and other is not train):
            assert train.clock
            assert later.clock
            same = abs(later.clock.period_s / train.clock.period_s - 1) < 1e-3
            if same and train.bursts and later.bursts[0].start_s > train.last_s:
                later.earlier, train.bursts = later.earlier + train.earlier + train.bursts, []
    return [train for train in trains if train.bursts]


def _one_transmitters(clock: Clock, starts_s: Doubles, members: Indices) -> tuple[Clock, Indices]:
    """Two handsets can pass for two slots of one frame, but seldom to within a start's error."""
    ticks = clock.ticks(starts_s)
    size, used = find_frame(ticks, len(ticks))
    if len(used) < 2:
        return clock, members
    errors_s = starts_s - clock.origin_s - ticks * clock.period_s
    slots = sorted((ticks % size == slot for slot in used), key=np.count_nonzero, reverse=True)
    scatter_s = max(float(np.mean([errors_s[slot].std() for slot in slots])), 0.2 * clock.jitter_s)
    for slot in slots[1:]:
        standard_error_s = scatter_s * math.sqrt(1 / slot.sum() + 1 / slots[0].sum())
        least_s = max(4 * standard_error_s, clock.jitter_s)
        if abs(errors_s[slot].mean() - errors_s[slots[0]].mean()) > least_s:
            own = slots[0]
            frames = ticks[own] // size
            return Clock.fit(starts_s[own], frames, clock.jitter_s, clock.significance), members[
                own
            ]
    return clock, members
