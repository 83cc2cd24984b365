"""The detector's second stage: from each block's survey, in order, to its floor and bursts."""

from dataclasses import dataclass, replace

from rotorwave.detection.bursts.boxes import Search
from rotorwave.detection.bursts.burst import Burst, Sighting, burst_of, is_spur
from rotorwave.detection.bursts.floor import Floor
from rotorwave.detection.bursts.gain import without_steps
from rotorwave.detection.bursts.grid import BLOCK_COLUMNS, Batch, CellGrid
from rotorwave.detection.bursts.survey import Survey
from rotorwave.detection.bursts.video import VideoSearch
from rotorwave.dsp.types import Floats

# A burst that starts in one block is followed this far into the next. Where the band is narrow
# enough for 900 MHz links, whose bursts are the longest, that costs little and is the whole block.
_LOOKAHEAD_S = 12e-3
_NARROW_BINS = 256


@dataclass(frozen=True)
class Found:
    """``blocks`` are the surveyed one and its neighbours, into which its bursts may reach."""

    survey: Survey
    blocks: tuple[Batch, ...]
    floor: Floats
    bursts: list[Burst]
    videos: list[Sighting]


class BurstFinder:
    def __init__(self, grid: CellGrid, video: VideoSearch) -> None:
        self._grid, self._video, self._floor = grid, video, Floor(grid)
        self._level: Floats | None = None
        self._previous: tuple[Batch, ...] = ()
        self._running_on: list[Burst] = []

    def find(self, survey: Survey, following: Survey | None) -> Found:
        """A block that none is ``following`` ends its stretch."""
        survey, ahead = self._at_one_gain(survey, following)
        floor = self._floor.update(survey.level, whole=len(survey.cells) == BLOCK_COLUMNS)
        if survey.videos is not None:
            self._video.update(survey.videos, survey.cells, floor)
        bursts = self._find_bursts(survey, ahead, self._video.floor_above(floor, survey.cells))
        blocks = (*self._previous, survey.block)
        if following:
            blocks, self._previous = (*blocks, following.block), (survey.block,)
        else:
            self._previous, self._running_on = (), []
        return Found(survey, blocks, floor, bursts, self._video.during(survey.block))

    def _at_one_gain(self, survey: Survey, following: Survey | None) -> tuple[Survey, Floats]:
        """The block, and the columns after it into which its bursts may run on."""
        before = survey.level if self._level is None else self._level
        level = self._level = survey.level if survey.shows_gain else before
        after = following.level if following and following.shows_gain else level
        grid = self._grid
        reach = round(_LOOKAHEAD_S / grid.column_s) if grid.bins >= _NARROW_BINS else None
        ahead = following.cells[:reach] if following else survey.cells[:0]
        return (
            replace(survey, cells=without_steps(survey.cells, level, before, after), level=level),
            without_steps(ahead, level, level, after),
        )

    def _find_bursts(self, survey: Survey, ahead: Floats, floor: Floats) -> list[Burst]:
        """The bursts that start in this block, in order of time."""
        grid = self._grid
        first_s = survey.block.start / grid.sample_rate_hz
        bursts = []
        for box in Search([survey.cells, ahead], floor, grid).boxes():
            # A weak burst's start is uncertain, so the next block may not place it within itself.
            mirrored = (
                survey.block.sample_format.components == 1 and box.low + box.high <= grid.bins
            )
            if box.start < len(survey.cells) + 4 and not (mirrored or is_spur(box)):
                bursts.append(burst_of(box, first_s=first_s, grid=grid, floor=floor))
        bursts = [burst for burst in bursts if self._is_new(burst)]
        stop_s = survey.block.stop / grid.sample_rate_hz
        self._running_on = [burst for burst in bursts if burst.stop_s > stop_s]
        return sorted(bursts, key=lambda burst: burst.start_s)

    def _is_new(self, burst: Burst) -> bool:
        """False for the end of a burst that the last block reported. Trims one that goes on."""
        for earlier in self._running_on:
            shared_hz = min(burst.high_hz, earlier.high_hz) - max(burst.low_hz, earlier.low_hz)
            if burst.start_s < earlier.stop_s and shared_hz > 0.5 * max(
                burst.width_hz, earlier.width_hz
            ):
                if burst.stop_s < earlier.stop_s + 8 * self._grid.column_s:
                    return False
                burst.start_s, burst.start_hidden = earlier.stop_s, True
        return True
