"""A bounded sample of a stream's segments, for a model that seldom needs the samples."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from rotorwave.dsp.statistics import SATURATED_CLIP_RATIO, clip_ratio
from rotorwave.dsp.types import Doubles
from rotorwave.features.segment_cutter import SegmentBatch, SegmentCutter
from rotorwave.features.tuning import Tuning
from rotorwave.models.band_stream import BandStream
from rotorwave.recordings.sample_format import SampleFormat, Values

_MOST_SAMPLES, _MOST_BYTES = 16 << 20, 64 << 20
# Of each segment, for its power and its clipping.
_SKETCH_SAMPLES = 1024


@dataclass(frozen=True)
class _Kept:
    number: int
    power: float
    batch: SegmentBatch


class SegmentSample:
    """Keeps all of a short stream. Of a longer one, the loudest batch of each equal stretch."""

    def __init__(
        self, name: str, sample_rate_hz: float, sample_format: SampleFormat, segment_ms: float
    ) -> None:
        length = max(1, round(segment_ms * 1e-3 * sample_rate_hz))
        self.cutter = SegmentCutter(
            name, sample_rate_hz, Tuning(sample_rate_hz), length=length, min_length=1
        )
        self.clipped_segments = 0
        self._rate_hz, self._format = sample_rate_hz, sample_format
        self._most_samples = min(_MOST_SAMPLES, _MOST_BYTES // sample_format.sample_bytes)
        self._kept: list[_Kept] = []
        self._count, self._stretch = 0, 1
        self._edges_s: list[Doubles] = []

    def feed(
        self, values: Values, start_sample: int, center_hz: float | None, *, after_gap: bool
    ) -> None:
        for batch in self.cutter.feed(values, start_sample, center_hz, after_gap=after_gap):
            self._take(batch)

    def finish(self) -> tuple[Doubles, Doubles]:
        """When each of all the segments starts and stops."""
        for batch in self.cutter.end_span():
            self._take(batch)
        self.cutter.conclude()
        starts_s, stops_s = zip(*((x[:-1], x[1:]) for x in self._edges_s), strict=True)
        return np.concatenate(starts_s), np.concatenate(stops_s)

    def replay(self, band: BandStream) -> None:
        for batch in (kept.batch for kept in self._kept):
            start = batch.span_start + batch.first_input
            band.feed(batch.values, start, batch.center_hz, after_gap=not batch.start)

    def _take(self, batch: SegmentBatch) -> None:
        edges = batch.span_start + np.arange(batch.start, batch.stop + 1, batch.length)
        self._edges_s.append(edges / self._rate_hz)
        step = batch.length // _SKETCH_SAMPLES | 1
        with np.errstate(all="ignore"):
            sketch = self._format.decode(np.concatenate([part[::step] for part in batch.parts]))
            power = float(np.nan_to_num(sketch.var(), posinf=0))
        pieces = np.array_split(sketch, batch.count)
        self.clipped_segments += sum(clip_ratio(x) > SATURATED_CLIP_RATIO for x in pieces)
        self._kept.append(_Kept(self._count, power, batch))
        self._count += 1
        self._thin()
        while len(self._kept) > 2 and self._kept_samples() > self._most_samples:
            self._stretch *= 2
            self._thin()

    def _thin(self) -> None:
        stretches = groupby(self._kept, lambda kept: kept.number // self._stretch)
        self._kept = [max(members, key=lambda kept: kept.power) for _, members in stretches]

    def _kept_samples(self) -> int:
        return sum(kept.batch.stop - kept.batch.start for kept in self._kept)
