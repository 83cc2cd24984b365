"""The detector's first stage: a stream of samples in, each batch's bursts out."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rotorwave.core.errors import InputError
from rotorwave.core.parallel import available_workers
from rotorwave.detection.bursts.beacons import Beacons, Chirps
from rotorwave.detection.bursts.burst import Burst, Sighting
from rotorwave.detection.bursts.finder import BurstFinder
from rotorwave.detection.bursts.grid import Batch, CellGrid, read_batches
from rotorwave.detection.bursts.line_rate import Video
from rotorwave.detection.bursts.spectrogram import Spectrogram, spectrogram_of
from rotorwave.detection.bursts.video import VideoSearch
from rotorwave.dsp.types import Floats, Samples
from rotorwave.links import Mode
from rotorwave.recordings.sample_format import SampleFormat, Values

MIN_COLUMNS = 4
_MAX_THREADS = 2
# The caller is slow over some batches and quick over others. The search runs on meanwhile.
_BATCHES_AHEAD = 2


@dataclass(frozen=True)
class BatchResult:
    """What one batch holds. Times count from the stream's first sample.

    ``batches`` are this one and its neighbours. ``video_searched`` is true several times a second.
    ``bursts`` are those that have ended, so a long one may start many batches earlier.
    """

    start_s: float
    stop_s: float
    batch: Batch
    batches: tuple[Batch, ...]
    cells: Floats
    floor: Floats
    damaged_samples: int
    bursts: list[Burst]
    sightings: list[Sighting]
    video_searched: bool

    def read(self, start: int, stop: int) -> Samples:
        """Samples of the batch and its neighbours, without DC, and zeros beyond them."""
        return read_batches(self.batches, start, stop)


class _Transformed(NamedTuple):
    """What a batch shows alone. ``videos`` is None unless it was searched for them."""

    stored: Batch
    spectrogram: Spectrogram
    chirps: Chirps
    video_due: bool
    videos: list[Video] | None


class BurstStream:
    """Finds the bursts, beacons and video in one stream at one tuning.

    The results depend on the samples alone, not on how they are cut or on the number of cores.
    """

    def __init__(
        self, sample_rate_hz: float, sample_format: SampleFormat, modes: Sequence[Mode]
    ) -> None:
        if not 0 < sample_rate_hz < np.inf:
            raise InputError(f"The sample rate is {sample_rate_hz}. Give one above zero.")
        self.grid = grid = CellGrid(float(sample_rate_hz))
        self._format = sample_format
        self._beacons, self._video = Beacons(modes, grid), VideoSearch(modes, grid)
        self._finder = BurstFinder(grid, real_samples=sample_format.components == 1)
        self._previous: tuple[Batch, ...] = ()
        self._transforms = ThreadPoolExecutor(min(_MAX_THREADS, available_workers()))
        self._searches = ThreadPoolExecutor(1)
        self._partial: list[Values] = []
        self._position = 0
        self._latest: Future[_Transformed] | None = None
        self._results: deque[Future[BatchResult]] = deque()

    def feed(self, values: Values | Samples, *, copy: bool = True) -> list[BatchResult]:
        """Take stored numbers of shape (n, components), or complex samples of shape (n,).

        Without ``copy``, they must not be changed afterwards.
        """
        values, results = self._checked(values, copy), []
        while len(values):
            wanted = self.grid.batch_samples - sum(map(len, self._partial))
            self._partial.append(values[:wanted])
            if len(values) >= wanted:
                self._submit()
            values = values[wanted:]
            if len(self._results) > _BATCHES_AHEAD:
                results.append(self._results.popleft().result())
        return results

    def pause(self) -> list[BatchResult]:
        """Search all that was fed. No burst is followed beyond it."""
        if sum(map(len, self._partial)) >= MIN_COLUMNS * self.grid.column_samples:
            self._submit()
        self._advance(None)
        self._position += sum(map(len, self._partial))
        self._partial = []
        return [self._results.popleft().result() for _ in range(len(self._results))]

    def resume(self, position: int) -> None:
        """After `pause`, go on at this sample, counting from the first that was fed."""
        self._position = position

    def close(self) -> None:
        self._transforms.shutdown(cancel_futures=True)
        self._searches.shutdown(cancel_futures=True)

    def _checked(self, given: Values | Samples, copy: bool) -> Values:
        given, stored = np.asarray(given), self._format
        if given.ndim == 1 and given.dtype.kind in "fc":
            values = stored.encode(given)
        elif given.shape[1:] == (stored.components,) and given.dtype == stored.dtype:
            values = given
        else:
            raise InputError(
                f"Got {given.dtype} numbers of shape {given.shape}. Give complex samples of shape "
                f"(n,), or {stored.dtype} numbers of shape (n, {stored.components})."
            )
        return values.copy() if copy and np.may_share_memory(values, given) else values

    def _submit(self) -> None:
        values = np.concatenate(self._partial) if len(self._partial) > 1 else self._partial[0]
        batch = Batch(self._position, values, self._format)
        self._partial, self._position = [], batch.stop
        due = self._beacons.may_search(batch), self._video.is_due(batch)
        self._advance(self._transforms.submit(self._transform, batch, *due))

    def _transform(self, stored: Batch, beacons_due: bool, video_due: bool) -> _Transformed:
        spectrogram = spectrogram_of(stored, self.grid)
        chirps = self._beacons.search(spectrogram.batch) if beacons_due else {}
        videos = self._video.search(spectrogram.batch) if video_due else None
        return _Transformed(stored, spectrogram, chirps, video_due, videos)

    def _advance(self, following: Future[_Transformed] | None) -> None:
        """The latest batch can be searched once it is known what follows it."""
        latest, self._latest = self._latest, following
        if latest:
            self._results.append(self._searches.submit(self._search, latest, following))

    def _search(
        self, latest: Future[_Transformed], following: Future[_Transformed] | None
    ) -> BatchResult:
        now, after = latest.result(), following.result() if following else None
        batch, dc_left = now.spectrogram.batch, now.spectrogram.dc_left
        batches = (*self._previous, batch, *([after.spectrogram.batch] if after else []))
        self._previous = (batch,) if after else ()
        start_s, stop_s = (n / self.grid.sample_rate_hz for n in (batch.start, batch.stop))

        cells, floor = self._finder.update_floor(
            now.spectrogram, after.spectrogram if after else None
        )
        if now.videos is not None:
            self._video.update(now.videos, cells, floor)
        bursts = self._finder.find(start_s, self._video.floor_above(floor, cells), dc_left)
        chirps = [now.chirps, after.chirps if after else {}]
        beacons, bursts = self._beacons.find(batch, chirps, bursts, batches, floor)
        return BatchResult(
            start_s,
            stop_s,
            batch if now.spectrogram.damaged_samples else now.stored,
            batches,
            cells,
            floor,
            now.spectrogram.damaged_samples,
            self._video.uncovered(bursts),
            self._video.during(batch) + beacons,
            now.video_due,
        )
