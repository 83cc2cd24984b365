"""Cutting a recording into segments and computing their features, in bounded memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Protocol

import numpy as np

from rotorwave.core.errors import InputError, warn
from rotorwave.core.parallel import ordered_map
from rotorwave.core.units import format_duration
from rotorwave.dsp.statistics import clip_ratio
from rotorwave.dsp.types import Doubles, Floats, Indices, Mask, Samples
from rotorwave.features.activity import band_extremes
from rotorwave.features.tuning import Retuner, Tuning
from rotorwave.recordings.metadata import Span
from rotorwave.recordings.recording import BLOCK_SAMPLES, Recording
from rotorwave.recordings.sample_format import Values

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
class _Batch:
    """``count`` segments of a span, from sample ``start`` at the model's rate."""

    span: Span
    retuner: Retuner
    start: int
    count: int
    length: int
    ends_span: bool

    @property
    def stop(self) -> int:
        return self.start + self.count * self.length

    @property
    def input_range(self) -> tuple[int, int]:
        low, high = (
            self.span.start + i for i in self.retuner.resampler.input_range(self.start, self.stop)
        )
        # The remainder is read too, since an archive checks a member only at its end.
        return max(low, self.span.start), self.span.stop if self.ends_span else min(
            high, self.span.stop
        )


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

    def stream(self, recording: Recording) -> Iterator[tuple[Segments, Retuner]]:
        """A few segments at a time, with how they were brought to the model's tuning.

        Segments do not overlap or cross a break. What is left over at the end of a span is
        dropped, unless the whole span is shorter than a segment and so becomes a short one.
        """
        plans = self._plan(recording)
        ranges = (batch.input_range for batch in self._batches(plans))
        jobs = zip(self._batches(plans), recording.read_values(ranges), strict=True)
        input_samples = self.segment_ms * 1e-3 * recording.sample_rate_hz
        workers = max(1, int(_BUDGET_SAMPLES // max(input_samples, BLOCK_SAMPLES)))
        return ordered_map(lambda job: self._compute(recording, *job), jobs, workers)

    def measure(self, segments: Samples) -> tuple[Floats, Floats]:
        """The features and activity of segments that are already at the model's tuning."""
        unmeasured = np.empty((len(segments), 0), np.float32)
        activity = band_extremes(segments) if self.measures_activity else unmeasured
        return self.extractor(segments), activity

    def _plan(self, recording: Recording) -> list[tuple[Span, Retuner, int]]:
        """The spans that can be used, each with its length at the model's rate."""
        plans, refusals = [], []
        for span in recording.spans:
            try:
                retuner = Retuner.plan(recording, span, self.tuning)
            except InputError as error:
                refusals.append(error)
                continue
            length = retuner.resampler.output_length(span.stop - span.start)
            if length >= self.extractor.min_samples:
                plans.append((span, retuner, length))
        if refusals and not plans:
            raise refusals[0]
        if refusals:
            warn(f"{recording.name}: leaving out {len(refusals)} capture(s) from another band.")
        if not plans:
            needed = format_duration(self.extractor.min_samples / self.tuning.sample_rate_hz)
            raise InputError(
                f"{recording.name}: is too short. It lasts {format_duration(recording.duration_s)} "
                f"and this model needs at least {needed} without a break. Record for longer."
            )
        return plans

    def _batches(self, plans: list[tuple[Span, Retuner, int]]) -> Iterator[_Batch]:
        for span, retuner, span_length in plans:
            length = min(self.segment_samples, span_length)
            total = span_length // length
            step = max(1, int(BLOCK_SAMPLES / (length * max(1, retuner.from_hz / retuner.to_hz))))
            for first in range(0, total, step):
                count = min(step, total - first)
                yield _Batch(span, retuner, first * length, count, length, first + count == total)

    def _compute(
        self, recording: Recording, batch: _Batch, values: Values
    ) -> tuple[Segments, Retuner]:
        retuner, first_sample = batch.retuner, batch.input_range[0] - batch.span.start
        edges = np.arange(batch.start, batch.stop + 1, batch.length)
        input_edges = edges * retuner.resampler.down // retuner.resampler.up
        # Damaged samples turn into NaN features, which `Segments.readable` finds.
        with np.errstate(all="ignore"):
            samples = recording.sample_format.decode(values)
            # Clipping happened at the receiver, so it is measured before any filter.
            pieces = np.split(samples, input_edges - first_sample)[1:-1]
            clip_ratios = np.array([clip_ratio(piece) for piece in pieces])
            retuned = retuner.apply(
                samples, first_sample=first_sample, start=batch.start, stop=batch.stop
            )
            features, activity = self.measure(retuned.reshape(batch.count, batch.length))
        times_s = (batch.span.start + input_edges) / recording.sample_rate_hz
        return Segments(features, times_s[:-1], times_s[1:], clip_ratios, activity), retuner
