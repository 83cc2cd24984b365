"""A model's ballots on the whole band, cast while the blocks go by."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotorwave.core.parallel import available_workers, limit_workers
from rotorwave.dsp.types import Doubles, Mask
from rotorwave.features import activity
from rotorwave.features.missing_bins import BandFiller, fill_band
from rotorwave.features.segment_cutter import SegmentBatch
from rotorwave.features.segment_filter import SegmentFilter
from rotorwave.features.segments import Segmenter, Segments
from rotorwave.features.tuning import Retuner
from rotorwave.models.answer import Ballots
from rotorwave.models.method import Method, has_signal
from rotorwave.models.predictors import Predictor
from rotorwave.models.rejector import Rejector
from rotorwave.recordings.sample_format import SampleFormat, Values


@dataclass(frozen=True)
class BandBallots:
    """A row for each usable segment. ``overlap`` is the least share of the model's band in view."""

    ballots: Ballots
    start_s: Doubles
    stop_s: Doubles
    voting: Mask
    has_signal: bool
    clipped_segments: int
    overlap: float


class BandStream:
    """Keeps no samples or features. The features are computed in threads of its own."""

    def __init__(
        self,
        name: str,
        sample_rate_hz: float,
        sample_format: SampleFormat,
        *,
        method: Method,
        segmenter: Segmenter,
        predictor: Predictor,
        band_filler: BandFiller | None,
        rejector: Rejector | None,
    ) -> None:
        self._format, self._method, self._predictor = sample_format, method, predictor
        self._band_filler, self._rejector = band_filler, rejector
        self._extractor, self._presence = segmenter.extractor, None
        if rejector and not method.blanks_silence:
            from rotorwave.features.signature.presence import PresenceCheck

            self._presence = PresenceCheck(segmenter.extractor)
            segmenter = replace(segmenter, extractor=self._presence)
        self._segmenter = segmenter
        self.cutter = segmenter.cutter(name, sample_rate_hz)
        self._filter = SegmentFilter(name, method.max_clip_ratio)
        cores = available_workers()
        self._workers = min(cores, segmenter.most_workers(sample_rate_hz))
        self._pool = ThreadPoolExecutor(
            self._workers, "model", initializer=limit_workers, initargs=(cores // self._workers,)
        )
        self._pending: deque[Future[tuple[Segments, Retuner]]] = deque()
        self._ballots: list[Ballots] = []
        self._columns: list[tuple[NDArray[Any], ...]] = []
        self._overlap = 1.0

    def feed(
        self, values: Values, start_sample: int, center_hz: float | None, *, after_gap: bool
    ) -> None:
        for batch in self.cutter.feed(values, start_sample, center_hz, after_gap=after_gap):
            if self._workers == 1:
                self._cast(*self._compute(batch))
                continue
            self._pending.append(self._pool.submit(self._compute, batch))
            if len(self._pending) > self._workers:
                self._cast(*self._pending.popleft().result())

    def finish(self) -> BandBallots:
        """Raises `InputError` if no segment could be used."""
        last = [self._compute(batch) for batch in self.cutter.end_span()]
        for computed in [*(future.result() for future in self._pending), *last]:
            self._cast(*computed)
        self._pending.clear()
        self.cutter.conclude()
        self._filter.conclude()
        start_s, stop_s, active = map(np.concatenate, zip(*self._columns, strict=True))
        voting, method = np.ones(len(start_s), bool), self._method
        if method.skips_pauses:
            voting = ~activity.pauses(
                active if method.blanks_silence else activity.transmitting(active)
            )
        return BandBallots(
            Ballots.join(self._ballots),
            start_s,
            stop_s,
            voting,
            self._presence.found if self._presence else bool(active.any()),
            self._filter.saturated,
            self._overlap,
        )

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _compute(self, batch: SegmentBatch) -> tuple[Segments, Retuner]:
        return self._segmenter.compute(batch, self._format)

    def _cast(self, segments: Segments, retuner: Retuner) -> None:
        self._overlap = min(self._overlap, retuner.overlap)
        if not len(kept := self._filter.keep(segments)):
            return
        inputs = fill_band(kept.features, self._extractor, self._band_filler, retuner.faithful_band)
        self._ballots.append(Ballots.cast(self._predictor, self._rejector, inputs))
        active = has_signal(kept.features) if self._method.blanks_silence else kept.activity
        self._columns.append((kept.start_s, kept.stop_s, active))
