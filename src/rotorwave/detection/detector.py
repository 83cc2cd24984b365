"""The streaming detector: blocks of samples in, detections out.

Three stages work at once, each on its own block: surveying, finding bursts, and naming them.
"""

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from types import TracebackType
from typing import NamedTuple, Self

import numpy as np

from rotorwave.core.errors import InputError
from rotorwave.core.parallel import available_workers
from rotorwave.detection.bursts.beacons import BeaconFinder
from rotorwave.detection.bursts.finder import BurstFinder, Found
from rotorwave.detection.bursts.grid import Batch, CellGrid
from rotorwave.detection.bursts.survey import Survey, survey_block
from rotorwave.detection.bursts.video import VideoSearch
from rotorwave.detection.examining import Examiner
from rotorwave.detection.measurements import Measurements
from rotorwave.detection.naming import Name, Namer
from rotorwave.detection.results import Detection, Identity, Sightings
from rotorwave.detection.signatures import signatures_of
from rotorwave.detection.steady import SteadyWatch
from rotorwave.dsp.types import Floats, Samples
from rotorwave.links import Link, link_table
from rotorwave.recordings.sample_format import SampleFormat, Values

MIN_COLUMNS = 4
_MAX_SURVEYORS = 2
# Naming takes long in some blocks and none in others. The search runs on meanwhile.
_BLOCKS_AHEAD = 2


class SearchedBatch(NamedTuple):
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
    of cores. Memory is bounded. A drone's burst is returned within five blocks of about 40 ms once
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
        on_batch: Callable[[SearchedBatch], None] | None = None,
        emitter_ids: Iterator[int] | None = None,
    ) -> None:
        """With ``sample_format``, `feed` takes the numbers as stored, which is quicker.

        ``start_s`` is the time of the first sample.
        """
        if not 0 < sample_rate_hz < np.inf:
            raise InputError(f"The sample rate is {sample_rate_hz}. Give one above zero.")
        self.grid = grid = CellGrid(float(sample_rate_hz))
        self.searched_samples = self.damaged_samples = 0
        self._format = sample_format or SampleFormat.parse("cf32")
        self._start_s, self._on_batch = start_s, on_batch
        signatures = signatures_of(links or link_table(), grid)
        modes = [s.mode for s in signatures]
        self._examiner = Examiner(signatures, grid)
        self._beacons = BeaconFinder.for_table(modes, grid)
        self._signature_of = {s.mode.full_name: s for s in signatures}
        self._video, self._steady = VideoSearch(modes, grid), SteadyWatch(grid, self._examiner)
        self._finder = BurstFinder(grid, self._video)
        self._namer = Namer(signatures, center_frequency_hz)
        self._surveyors = ThreadPoolExecutor(min(_MAX_SURVEYORS, max(1, available_workers() - 1)))
        self._searcher = ThreadPoolExecutor(1)
        self._partial: list[Values] = []
        self._position = 0
        self._sightings, self._ids = Sightings(), emitter_ids or itertools.count(1)
        self._identities: dict[int, Identity] = {}
        self._latest: Future[Survey] | None = None
        self._found: deque[Future[Found]] = deque()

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
            if len(self._found) > _BLOCKS_AHEAD:
                detections += self._name(self._found.popleft().result())
        return self._timed(detections)

    def pause(self) -> list[Detection]:
        """Search all that was fed. No burst is followed beyond it, but the tracks are kept."""
        if sum(map(len, self._partial)) >= MIN_COLUMNS * self.grid.column_samples:
            self._submit()
        self._advance(None)
        self._partial, detections = [], []
        while self._found:
            detections += self._name(self._found.popleft().result())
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
        self._surveyors.shutdown(cancel_futures=True)
        self._searcher.shutdown(cancel_futures=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def _timed(self, detections: list[Detection]) -> list[Detection]:
        detections = [replace(d, emitter=self._identity_of(d)) for d in detections]
        if not self._start_s:
            return detections
        offset_s = self._start_s
        return [
            replace(d, start_s=d.start_s + offset_s, stop_s=d.stop_s + offset_s) for d in detections
        ]

    def _identity_of(self, d: Detection) -> Identity:
        if (key := id(self._sightings._emitter_of(d))) not in self._identities:
            measured = Measurements(d.high_hz - d.low_hz, d.continuous, hops=d.hops)
            self._identities[key] = Identity(next(self._ids), measured)
        return self._identities[key]

    def _submit(self) -> None:
        values = np.concatenate(self._partial) if len(self._partial) > 1 else self._partial[0]
        block = Batch(self._position, values, self._format)
        self._partial, self._position = [], block.stop
        beacons = [finder for finder in self._beacons if finder.may_search(block)]
        video = self._video if self._video.is_due(block) else None
        self._advance(self._surveyors.submit(survey_block, block, self.grid, beacons, video))

    def _advance(self, following: Future[Survey] | None) -> None:
        """The latest block can be searched once it is known what follows it."""
        latest, self._latest = self._latest, following
        if latest:
            self._found.append(
                self._searcher.submit(
                    lambda: self._finder.find(
                        latest.result(), following.result() if following else None
                    )
                )
            )

    def _name(self, found: Found) -> list[Detection]:
        survey, block, steady = found.survey, found.survey.block, self._steady
        self.searched_samples += len(block.values)
        self.damaged_samples += survey.damaged_samples
        named, videos = list(found.videos), [seen.burst for seen in found.videos]
        if survey.looked:
            steady.update(found.floor, block, videos)
        bursts = [burst for burst in found.bursts if not steady.covers(burst, videos)]
        for finder in self._beacons:
            named += finder.find(survey.leads.get(finder, ()), bursts, found.blocks)
            bursts = [burst for burst in bursts if not finder.covers(burst)]
        self._examiner.examine(bursts, found.blocks, self._namer.asks_for)
        bursts += steady.during(block)
        start_s, stop_s = (n / self.grid.sample_rate_hz for n in (block.start, block.stop))
        if self._on_batch:
            times_s = self._start_s + start_s, self._start_s + stop_s
            busy = bool(named or bursts)
            self._on_batch(SearchedBatch(*times_s, block.values, survey.cells, found.floor, busy))
        return [
            *(
                self._namer.detection(
                    burst, Name(self._signature_of[mode.full_name], support, text)
                )
                for burst, mode, support, text in named
            ),
            *self._namer.add(bursts, stop_s),
        ]
