"""The streaming detector: blocks of samples in, detections out."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from types import TracebackType
from typing import NamedTuple, Self

from rotorwave.detection.bursts.grid import CellGrid
from rotorwave.detection.bursts.stream import BatchResult, BurstStream
from rotorwave.detection.examining import Examiner
from rotorwave.detection.measurements import Measurements
from rotorwave.detection.naming import Name, Namer
from rotorwave.detection.results import Detection, Identity
from rotorwave.detection.signatures import signatures_of
from rotorwave.detection.steady import SteadyWatch
from rotorwave.dsp.types import Floats, Samples
from rotorwave.links import Link, link_table
from rotorwave.recordings.sample_format import SampleFormat, Values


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
        signatures = signatures_of(links or link_table(), CellGrid(float(sample_rate_hz)))
        self._stream = BurstStream(
            sample_rate_hz,
            sample_format or SampleFormat.parse("cf32"),
            [s.mode for s in signatures],
        )
        self.grid = grid = self._stream.grid
        self.searched_samples = self.damaged_samples = 0
        self._start_s, self._on_batch = start_s, on_batch
        self._examiner = Examiner(signatures, grid)
        self._signature_of = {s.mode.full_name: s for s in signatures}
        self._steady = SteadyWatch(grid, self._examiner)
        self._namer = Namer(signatures, center_frequency_hz)
        self._ids = emitter_ids or itertools.count(1)
        self._identities: dict[tuple[str, bool], list[tuple[Detection, Identity]]] = {}

    def feed(self, samples: Samples | Values, *, copy: bool = True) -> list[Detection]:
        """Take the next samples, and return what is decided.

        Without ``copy``, they must not be changed afterwards.
        """
        results = self._stream.feed(samples, copy=copy)
        return self._timed([d for result in results for d in self._name(result)])

    def pause(self) -> list[Detection]:
        """Search all that was fed. No burst is followed beyond it, but the tracks are kept."""
        return self._timed([d for result in self._stream.pause() for d in self._name(result)])

    def resume(self, position: int) -> None:
        """After `pause`, go on at this sample, counting from the first that was fed."""
        self._stream.resume(position)

    def flush(self) -> list[Detection]:
        """End the stream, and return all that was held back."""
        detections = self.pause()
        self.close()
        return detections + self._timed(self._namer.flush())

    def close(self) -> None:
        self._stream.close()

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
        known = self._identities.setdefault((d.link, d.hops), [])
        for first, identity in known:
            shared_hz = min(first.high_hz, d.high_hz) - max(first.low_hz, d.low_hz)
            least_hz = min(first.high_hz - first.low_hz, d.high_hz - d.low_hz)
            if d.hops or shared_hz > least_hz / 2 or (len(known) >= 24 and first is known[-1][0]):
                return identity
        measured = Measurements(d.high_hz - d.low_hz, d.continuous, hops=d.hops)
        known.append((d, Identity(next(self._ids), measured)))
        return known[-1][1]

    def _name(self, found: BatchResult) -> list[Detection]:
        batch, steady, named, stop_s = found.batch, self._steady, found.sightings, found.stop_s
        self.searched_samples += len(batch.values)
        self.damaged_samples += found.damaged_samples
        if found.video_searched:
            steady.update(found.floor, batch, [seen.burst for seen in named if seen.burst.steady])
        bursts = [burst for burst in found.bursts if not steady.covers(burst, [])]
        self._examiner.examine(bursts, found.batches, self._namer.asks_for)
        bursts += steady.during(batch)
        if self._on_batch:
            times_s = self._start_s + found.start_s, self._start_s + stop_s
            busy = bool(named or bursts)
            self._on_batch(SearchedBatch(*times_s, batch.values, found.cells, found.floor, busy))
        return [
            *(
                self._namer.detection(
                    burst, Name(self._signature_of[mode.full_name], support, text)
                )
                for burst, mode, support, text in named
            ),
            *self._namer.add(bursts, stop_s),
        ]
