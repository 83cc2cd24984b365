"""The streaming detector: blocks of samples in, detections out."""

from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from types import TracebackType
from typing import NamedTuple, Self

import numpy as np

from rotorwave.core.errors import InputError
from rotorwave.core.parallel import available_workers
from rotorwave.detection.beacons import BeaconFinder
from rotorwave.detection.boxes import Search
from rotorwave.detection.bursts import Burst, burst_of, is_spur
from rotorwave.detection.examining import Examiner
from rotorwave.detection.floor import Floor, quiet_level
from rotorwave.detection.gain import without_steps
from rotorwave.detection.grid import BLOCK_COLUMNS, FRAMES_PER_COLUMN, Block, Grid, frame_power
from rotorwave.detection.naming import Namer
from rotorwave.detection.results import Detection
from rotorwave.detection.signatures import signatures_of
from rotorwave.detection.steady import SteadyWatch
from rotorwave.detection.waveforms.references import Lead
from rotorwave.detection.waveforms.video import Video
from rotorwave.dsp.types import Floats, Samples
from rotorwave.links import Link, link_table
from rotorwave.recordings.sample_format import SampleFormat, Values

MIN_COLUMNS = 4
# Blocks that are transformed in other threads while this one finds and names bursts.
_BLOCKS_AHEAD = 2
# A burst that starts in one block is followed this far into the next. Where the band is narrow
# enough for 900 MHz links, whose bursts are the longest, that costs little and is the whole block.
_LOOKAHEAD_S = 12e-3
_NARROW_BINS = 256
# Samples beyond this are damage, and their powers would overflow.
_LARGEST_POWER = 1e30


@dataclass(frozen=True)
class _Survey:
    """All that can be learned from one block without knowing the others."""

    block: Block
    cells: Floats
    level: Floats
    leads: list[list[Lead] | None]
    looked: bool
    videos: list[Video] | None
    damaged_samples: int

    @property
    def shows_gain(self) -> bool:
        """A short stub may lie wholly within a burst."""
        return len(self.cells) >= BLOCK_COLUMNS // 4


class Look(NamedTuple):
    """A searched block, for those who share its transform. ``busy`` if any signal is in it."""

    start_s: float
    stop_s: float
    values: Values
    cells: Floats
    floor: Floats
    busy: bool


class Detector:
    """Finds and names the bursts in one unbroken stream at one tuning.

    The result depends on the samples alone, not on how they are cut into blocks or on the number
    of cores. Memory is bounded. A drone's burst is returned within four blocks of about 40 ms once
    its link is confirmed; others may be held back for `naming.HOLD_S`, so they come out of order.

    Examples
    --------
    >>> with Detector(20e6, 2440e6) as detector:
    ...     found = detector.feed(np.zeros(100_000, np.complex64)) + detector.flush()
    >>> found
    []
    """

    def __init__(
        self,
        sample_rate_hz: float,
        center_frequency_hz: float | None = None,
        *,
        links: Mapping[str, Link] | None = None,
        sample_format: SampleFormat | None = None,
        start_s: float = 0.0,
        on_look: Callable[[Look], None] | None = None,
    ) -> None:
        """With ``sample_format``, `feed` takes the numbers as stored, which is quicker.

        ``start_s`` is the time of the first sample.
        """
        if not 0 < sample_rate_hz < np.inf:
            raise InputError(f"The sample rate is {sample_rate_hz}. Give one above zero.")
        self.grid = grid = Grid(float(sample_rate_hz))
        self.searched_samples = self.damaged_samples = 0
        self._format = sample_format or SampleFormat.parse("cf32")
        self._start_s, self._on_look = start_s, on_look
        signatures = signatures_of(links or link_table(), grid)
        self._floor = Floor(grid)
        self._examiner = Examiner(signatures, grid)
        self._beacons = BeaconFinder.for_table(signatures, grid)
        self._steady = SteadyWatch(signatures, grid)
        self._namer = Namer(signatures, center_frequency_hz)
        self._pool = ThreadPoolExecutor(min(_BLOCKS_AHEAD, max(1, available_workers() - 1)))
        self._partial: list[Values] = []
        self._position = 0
        self._surveys: deque[Future[_Survey]] = deque()
        self._previous: tuple[Block, ...] = ()
        self._running_on: list[Burst] = []
        self._level: Floats | None = None

    def feed(self, samples: Samples | Values) -> list[Detection]:
        """Take the next samples, which must not be changed afterwards, and return what is decided.

        Blocks of ``grid.block_samples`` are not copied.
        """
        values = samples if samples.ndim == 2 else self._format.encode(samples)
        detections = []
        while len(values):
            wanted = self.grid.block_samples - sum(map(len, self._partial))
            self._partial.append(values[:wanted])
            if len(values) >= wanted:
                self._submit()
            values = values[wanted:]
            if len(self._surveys) > _BLOCKS_AHEAD:
                detections += self._digest()
        return self._timed(detections)

    def pause(self) -> list[Detection]:
        """Search all that was fed. No burst is followed beyond it, but the tracks are kept."""
        if sum(map(len, self._partial)) >= MIN_COLUMNS * self.grid.column_samples:
            self._submit()
        detections = []
        while self._surveys:
            detections += self._digest()
        self._partial, self._previous, self._running_on = [], (), []
        return self._timed(detections)

    def resume(self, position: int) -> None:
        """After `pause`, go on at this sample, counting from the first that was fed."""
        self._position = position

    def flush(self) -> list[Detection]:
        """End the stream, and return all that was held back."""
        detections = self.pause()
        self.close()
        return detections + self._timed(self._namer.flush())

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def _timed(self, detections: list[Detection]) -> list[Detection]:
        if not self._start_s:
            return detections
        offset_s = self._start_s
        return [
            replace(d, start_s=d.start_s + offset_s, stop_s=d.stop_s + offset_s) for d in detections
        ]

    def _submit(self) -> None:
        values = np.concatenate(self._partial) if len(self._partial) > 1 else self._partial[0]
        block = Block(self._position, values, self._format)
        self._partial, self._position = [], block.stop
        searches = [finder.may_search(block) for finder in self._beacons]
        self._surveys.append(
            self._pool.submit(self._survey, block, searches, self._steady.is_due(block))
        )

    def _survey(self, block: Block, searches: list[bool], look: bool) -> _Survey:
        damaged = 0
        with np.errstate(all="ignore"):
            cells = frame_power(block, self.grid.bins, pooled=FRAMES_PER_COLUMN)
            if not cells.max() < _LARGEST_POWER:
                samples = block.read(block.start, block.stop)
                sound = np.abs(samples) < _LARGEST_POWER**0.4
                damaged, block = (
                    int((~sound).sum()),
                    Block.of(block.start, np.where(sound, samples, 0)),
                )
                cells = frame_power(block, self.grid.bins, pooled=FRAMES_PER_COLUMN)
        # Noise under one step of the converter rounds to zeros, which are no measure of it.
        step = 0 if self._format.dtype.kind == "f" else 1 / self._format.full_scale
        return _Survey(
            block,
            cells,
            quiet_level(cells, least=step**2 / 6),
            [
                f.search(block) if go else None
                for f, go in zip(self._beacons, searches, strict=True)
            ],
            look,
            self._steady.search(block) if look else None,
            damaged,
        )

    def _digest(self) -> list[Detection]:
        survey = self._surveys.popleft().result()
        following = self._surveys[0].result() if self._surveys else None
        block, steady = survey.block, self._steady
        blocks = (*self._previous, block, *([following.block] if following else []))
        self._previous = (block,)
        self.searched_samples += len(block.values)
        self.damaged_samples += survey.damaged_samples

        survey, ahead = self._at_one_gain(survey, following)
        floor = self._floor.update(survey.level, whole=len(survey.cells) == BLOCK_COLUMNS)
        if survey.videos is not None:
            steady.set_videos(survey.videos, survey.cells, floor)
        if survey.looked:
            steady.set_others(floor, block, self._examiner)
        bursts = self._find_bursts(survey, ahead, steady.floor_above_video(floor, survey.cells))
        bursts = [burst for burst in bursts if not steady.covers(burst)]
        named = steady.videos(block)
        for finder, leads in zip(self._beacons, survey.leads, strict=True):
            named += finder.find(leads, bursts, blocks)
            bursts = [burst for burst in bursts if not finder.covers(burst)]
        self._examiner.examine(bursts, blocks)
        bursts += steady.others(block)
        if self._on_look:
            start_s, stop_s = (
                self._start_s + n / self.grid.sample_rate_hz for n in (block.start, block.stop)
            )
            self._on_look(
                Look(start_s, stop_s, block.values, survey.cells, floor, bool(named or bursts))
            )
        return [
            *(self._namer.detection(burst, name) for burst, name in named),
            *self._namer.add(bursts, block.stop / self.grid.sample_rate_hz),
        ]

    def _at_one_gain(self, survey: _Survey, following: _Survey | None) -> tuple[_Survey, Floats]:
        """The block, and the columns after it into which its bursts may run on."""
        before = survey.level if self._level is None else self._level
        level = self._level = survey.level if survey.shows_gain else before
        after = following.level if following and following.shows_gain else level
        grid = self.grid
        reach = round(_LOOKAHEAD_S / grid.column_s) if grid.bins >= _NARROW_BINS else None
        ahead = following.cells[:reach] if following else survey.cells[:0]
        return (
            replace(survey, cells=without_steps(survey.cells, level, before, after), level=level),
            without_steps(ahead, level, level, after),
        )

    def _find_bursts(self, survey: _Survey, ahead: Floats, floor: Floats) -> list[Burst]:
        """The bursts that start in this block, in order of time."""
        grid = self.grid
        first_s = survey.block.start / grid.sample_rate_hz
        bursts = []
        for box in Search([survey.cells, ahead], floor, grid).boxes():
            # A weak burst's start is uncertain, so the next block may not place it within itself.
            mirrored = self._format.components == 1 and box.low + box.high <= grid.bins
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
                if burst.stop_s < earlier.stop_s + 8 * self.grid.column_s:
                    return False
                burst.start_s, burst.start_hidden = earlier.stop_s, True
        return True
