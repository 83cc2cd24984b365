"""Cutting a recording into segments and computing their features, in bounded memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import groupby, pairwise
from typing import Protocol

import numpy as np

from rotorwave.core.errors import InputError
from rotorwave.core.parallel import ordered_map
from rotorwave.dsp.statistics import clip_ratio
from rotorwave.dsp.types import Doubles, Floats, Indices, Mask, Samples
from rotorwave.features.activity import band_extremes
from rotorwave.features.segment_cutter import SegmentBatch, SegmentCutter
from rotorwave.features.tuning import Retuner, Tuning
from rotorwave.recordings.recording import BLOCK_SAMPLES, Recording
from rotorwave.recordings.sample_format import SampleFormat, Values

MAX_SEGMENT_SAMPLES = 1 << 27
# Samples that may be in flight at once, however many cores there are.
_BUDGET_SAMPLES = 12 << 20


class Extractor(Protocol):
    """Segments (count, samples) to features (count, *shape). Its repr keys the cache."""

    @property
    def min_samples(self) -> int: ...

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __call__(self, segments: Samples) -> Floats: ...


class DescribedExtractor(Extractor, Protocol):
    def describe(self) -> str:
        """Enough for someone to compute the features of an exported model."""


@dataclass(frozen=True)
class NoFeatures:
    """For a pass that wants only the other columns of `Segments`."""

    min_samples = 1
    shape = (1,)

    def __call__(self, segments: Samples) -> Floats:
        # NaN and infinity still mark a damaged segment.
        return 0 * segments.sum(axis=1, keepdims=True).real


@dataclass(frozen=True)
class Segments:
    """A row for each segment. Times count the recording's samples, and so leave out gaps.

    ``activity`` is from `band_extremes`, and has no columns unless it was asked for.
    """

    features: Floats
    start_s: Doubles
    stop_s: Doubles
    clip_ratio: Doubles
    activity: Floats

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, rows: Mask | Indices) -> "Segments":
        return Segments(*(getattr(self, column.name)[rows] for column in fields(self)))

    @classmethod
    def join(cls, parts: Sequence["Segments"]) -> "Segments":
        return cls(
            *(
                np.concatenate([getattr(part, column.name) for part in parts])
                for column in fields(cls)
            )
        )

    @property
    def readable(self) -> Mask:
        """False where the samples were NaN, infinite or all zero."""
        return np.array([np.isfinite(row).all() for row in self.features], bool)


@dataclass(frozen=True)
class Segmenter:
    """Everything that decides a recording's features, and so the key to their cache."""

    tuning: Tuning
    segment_ms: float
    extractor: Extractor
    measures_activity: bool = False

    def __post_init__(self) -> None:
        if not self.extractor.min_samples <= self.segment_samples <= MAX_SEGMENT_SAMPLES:
            shortest_ms, longest_ms = (
                1e3 * samples / self.tuning.sample_rate_hz
                for samples in (self.extractor.min_samples, MAX_SEGMENT_SAMPLES)
            )
            raise InputError(
                f"A segment of {self.segment_ms:g} ms has {self.segment_samples:,} samples at this "
                f"rate. Give --segment-ms between {shortest_ms:.4g} and {longest_ms:.4g}."
            )

    @property
    def segment_samples(self) -> int:
        return round(self.segment_ms * 1e-3 * self.tuning.sample_rate_hz)

    def cutter(self, name: str, sample_rate_hz: float) -> SegmentCutter:
        return SegmentCutter(
            name,
            sample_rate_hz,
            self.tuning,
            length=self.segment_samples,
            min_length=self.extractor.min_samples,
        )

    def most_workers(self, sample_rate_hz: float) -> int:
        input_samples = self.segment_ms * 1e-3 * sample_rate_hz
        return max(1, int(_BUDGET_SAMPLES // max(input_samples, BLOCK_SAMPLES)))

    def stream(self, recording: Recording) -> Iterator[tuple[Segments, Retuner]]:
        """A few segments at a time, with how they were brought to the model's tuning."""
        return ordered_map(
            lambda batch: self.compute(batch, recording.sample_format),
            self.batches(recording),
            self.most_workers(recording.sample_rate_hz),
        )

    def batches(self, recording: Recording) -> Iterator[SegmentBatch]:
        cutter = self.cutter(recording.name, recording.sample_rate_hz)
        for values, start, center_hz, first in placed_blocks(recording, cutter.block_samples):
            yield from cutter.feed(values, start, center_hz, after_gap=first)
        yield from cutter.end_span()
        cutter.conclude()

    def measure(self, segments: Samples) -> tuple[Floats, Floats]:
        """The features and activity of segments that are already at the model's tuning."""
        unmeasured = np.empty((len(segments), 0), np.float32)
        activity = band_extremes(segments) if self.measures_activity else unmeasured
        return self.extractor(segments), activity

    def compute(self, batch: SegmentBatch, sample_format: SampleFormat) -> tuple[Segments, Retuner]:
        return self.compute_together([(batch, sample_format)])[0], batch.retuner

    def compute_together(self, jobs: Sequence[tuple[SegmentBatch, SampleFormat]]) -> list[Segments]:
        """Batches with segments of one length are measured in one call, however small each is."""
        computed = []
        # Damaged samples turn into NaN features, which `Segments.readable` finds.
        with np.errstate(all="ignore"):
            for _, alike in groupby(jobs, lambda job: job[0].length):
                parts = [_retune(*job) for job in alike]
                samples = parts[0][0] if len(parts) == 1 else np.concatenate([x[0] for x in parts])
                (features, activity), stop = self.measure(samples), 0
                for own, times_s, clip_ratios in parts:
                    rows = slice(stop, stop := stop + len(own))
                    columns = (times_s[:-1], times_s[1:], clip_ratios)
                    computed.append(Segments(features[rows], *columns, activity[rows]))
        return computed


def _retune(batch: SegmentBatch, sample_format: SampleFormat) -> tuple[Samples, Doubles, Doubles]:
    """The segments at the model's tuning, the times of their edges, and their clip ratios."""
    retuner, first_sample, resampler = batch.retuner, batch.first_input, batch.retuner.resampler
    edges = np.arange(batch.start, batch.stop + 1, batch.length) * resampler.down // resampler.up
    samples = sample_format.decode(batch.values)
    # Clipping happened at the receiver, so it is measured before any filter.
    pieces = (samples[start:stop] for start, stop in pairwise((edges - first_sample).tolist()))
    clip_ratios = np.array([clip_ratio(piece) for piece in pieces])
    retuned = retuner.apply(samples, first_sample=first_sample, start=batch.start, stop=batch.stop)
    times_s = (batch.span_start + edges) / retuner.from_hz
    return retuned.reshape(batch.count, batch.length), times_s, clip_ratios


def placed_blocks(
    recording: Recording, block_samples: int
) -> Iterator[tuple[Values, int, float | None, bool]]:
    """Stored numbers, each with its first sample, its centre, and whether it begins a span."""
    places = (
        (start, span.center_frequency_hz, start == span.start)
        for span in recording.spans
        for start in range(span.start, span.stop, block_samples)
    )
    for values, place in zip(recording.value_blocks(block_samples), places, strict=True):
        yield values, *place
