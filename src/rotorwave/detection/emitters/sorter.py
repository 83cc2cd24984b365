"""From each batch's bursts to groups, one for each transmitter."""

from collections import deque
from collections.abc import Sequence

from rotorwave.detection.bursts.burst import Burst
from rotorwave.detection.bursts.grid import CellGrid
from rotorwave.detection.bursts.stream import BatchResult
from rotorwave.detection.emitters.carriers import (
    SUBCARRIER_SPACING_HZ,
    Carrier,
    find_carriers,
    find_full_carrier,
)
from rotorwave.detection.emitters.deinterleaver import Deinterleaver
from rotorwave.detection.emitters.groups import Group
from rotorwave.detection.emitters.joins import group_tracks
from rotorwave.detection.emitters.profile import Profile, profile_of
from rotorwave.detection.emitters.sampler import Sampler
from rotorwave.detection.emitters.tracks import MEMORY_S, Track
from rotorwave.detection.token_bucket import TokenBucket

# A cell is there for good, so it is searched for only this often, and outlasts a busy spell.
_CARRIERS_EVERY_S, _CARRIER_MEMORY_S = 0.3, 10.0
# At once, then per second.
_SYNC_SEARCHES = (4.0, 0.5)


class Sorter:
    def __init__(self, grid: CellGrid, center_frequency_hz: float | None) -> None:
        self._grid, self._center_hz = grid, center_frequency_hz
        self._deinterleaver, self._sampler = Deinterleaver(grid), Sampler(grid.sample_rate_hz)
        self._carriers: dict[Carrier, float] = {}
        self._carriers_due_s, self._sync_searches = 0.0, TokenBucket(*_SYNC_SEARCHES)
        self._listened: deque[tuple[float, float]] = deque(maxlen=256)
        self._breaks_s: deque[float] = deque(maxlen=256)

    @property
    def tracks(self) -> list[Track]:
        return self._deinterleaver.tracks

    def add(self, bursts: Sequence[Burst], result: BatchResult) -> None:
        follows_on = self._listened and self._listened[-1][1] == result.start_s
        start_s = self._listened.pop()[0] if follows_on else result.start_s
        self._listened.append((start_s, result.stop_s))
        if bursts:
            if result.start_s >= self._carriers_due_s:
                self._find_carriers(result)
            self._deinterleaver.carriers = list(self._carriers)
            self._deinterleaver.add(bursts)
            self._sampler.analyse(self.tracks, result, list(self._carriers))
            self._find_full_carriers(result)

    def lose_time(self, at_s: float) -> None:
        self._breaks_s.append(at_s)

    def groups(self) -> list[Group]:
        return group_tracks(self.tracks, list(self._carriers), self._grid)

    def profile(self, group: Group) -> Profile:
        return profile_of(group, self._grid, self._center_hz, self._listened_s, self._breaks_s)

    def forget(self, now_s: float) -> None:
        """Drop old bursts. A receiver that steps through bands remembers as much of each."""
        since_s, needed_s = now_s, MEMORY_S
        for start_s, stop_s in reversed(self._listened):
            since_s, needed_s = max(start_s, stop_s - needed_s), needed_s - (stop_s - start_s)
            if needed_s <= 0:
                break
        self._deinterleaver.forget_before(since_s)
        self._carriers = {c: s for c, s in self._carriers.items() if s > now_s - _CARRIER_MEMORY_S}

    def _listened_s(self, start_s: float, stop_s: float) -> float:
        return sum(
            max(min(stop_s, last) - max(start_s, first), 0) for first, last in self._listened
        )

    def _find_carriers(self, result: BatchResult) -> None:
        self._carriers_due_s = result.start_s + min(
            _CARRIERS_EVERY_S, result.start_s - self._listened[0][0]
        )
        for found in find_carriers(result.cells, result.floor, self._grid):
            self._keep(found, result.stop_s)

    def _find_full_carriers(self, result: BatchResult) -> None:
        """Wide bursts with a cell's subcarriers are checked at once, and again now and then."""
        for track in self.tracks:
            spacing_hz = track.modulation and track.modulation.subcarrier_spacing_hz
            due = track.shape.fixed and track.last_s > max(result.start_s, track.sync_due_s)
            if (
                due
                and spacing_hz == SUBCARRIER_SPACING_HZ
                and self._sync_searches.take(1, time_s=result.stop_s)
            ):
                track.sync_due_s = result.stop_s + _CARRIER_MEMORY_S / 3
                if found := find_full_carrier(track, result, self._grid):
                    self._keep(found, result.stop_s)

    def _keep(self, found: Carrier, now_s: float) -> None:
        for known in list(self._carriers):
            if known.low_hz <= found.high_hz and found.low_hz <= known.high_hz:
                del self._carriers[known]
                found = found._replace(
                    low_hz=min(known.low_hz, found.low_hz),
                    high_hz=max(known.high_hz, found.high_hz),
                )
        self._carriers[found] = now_s
