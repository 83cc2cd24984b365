"""The streaming detector: samples in; bursts, sorted into emitters and named, out."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from types import TracebackType
from typing import NamedTuple, Self

from rotorwave.detection.bursts.stream import BatchResult, BurstStream
from rotorwave.detection.emitters.sorter import Sorter
from rotorwave.detection.reporter import Reporter
from rotorwave.detection.results import Detection
from rotorwave.detection.steady import SteadySignals
from rotorwave.dsp.types import Floats, Samples
from rotorwave.links import Link, link_table
from rotorwave.recordings.sample_format import SampleFormat, Values

# Emitters are sorted and named this often, which a drone's first alert waits for.
_REPORT_EVERY_S = 0.09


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
    its link is confirmed; others may be held back for `reporter.HOLD_S`, so they come out of order.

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
        links = links or link_table()
        modes = [mode for link in links.values() for mode in link.modes]
        self._stream = BurstStream(
            sample_rate_hz, sample_format or SampleFormat.parse("cf32"), modes
        )
        self.grid = grid = self._stream.grid
        self.searched_samples = self.damaged_samples = 0
        self._start_s, self._on_batch = start_s, on_batch
        self._steady, self._sorter = SteadySignals(grid), Sorter(grid, center_frequency_hz)
        self._reporter = Reporter(
            self._sorter,
            links,
            center_frequency_hz=center_frequency_hz,
            start_s=start_s,
            ids=emitter_ids or itertools.count(1),
        )
        self._now_s = self._reported_s = 0.0

    def feed(self, samples: Samples | Values, *, copy: bool = True) -> list[Detection]:
        """Take the next samples, and return what is decided.

        Without ``copy``, they must not be changed afterwards.
        """
        return [d for result in self._stream.feed(samples, copy=copy) for d in self._take(result)]

    def pause(self) -> list[Detection]:
        """Search all that was fed. No burst is followed beyond it, but the emitters are kept."""
        return [d for result in self._stream.pause() for d in self._take(result)] + self._report()

    def resume(self, position: int, *, exact: bool = True) -> None:
        """After `pause`, go on at this sample, counting from the first that was fed.

        Unless ``exact``, an unknown time has passed, and no interval across it is evidence.
        """
        self._stream.resume(position)
        if not exact:
            self._sorter.lose_time(position / self.grid.sample_rate_hz)

    def flush(self) -> list[Detection]:
        """End the stream, and return all that was held back."""
        detections = [d for result in self._stream.pause() for d in self._take(result)]
        self.close()
        return detections + self._reporter.report(self._now_s, last=True)

    def close(self) -> None:
        self._stream.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def _take(self, result: BatchResult) -> list[Detection]:
        self.searched_samples += len(result.batch.values)
        self.damaged_samples += result.damaged_samples
        bursts, self._now_s = self._steady.bursts(result), result.stop_s
        self._sorter.add(bursts, result)
        if self._on_batch:
            times_s = self._start_s + result.start_s, self._start_s + result.stop_s
            busy = bool(result.sightings or bursts)
            values = result.batch.values
            self._on_batch(SearchedBatch(*times_s, values, result.cells, result.floor, busy))
        detections = [self._reporter.report_sighting(seen) for seen in result.sightings]
        if self._now_s >= self._reported_s + _REPORT_EVERY_S:
            detections += self._report()
        return detections

    def _report(self) -> list[Detection]:
        detections, self._reported_s = self._reporter.report(self._now_s), self._now_s
        self._sorter.forget(self._now_s)
        return detections
