"""Gathering blocks of any size into batches of whole segments."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from rotorwave.core.errors import InputError, warn
from rotorwave.core.units import format_duration
from rotorwave.features.tuning import Retuner, Tuning
from rotorwave.recordings.recording import BLOCK_SAMPLES
from rotorwave.recordings.sample_format import Values


@dataclass(frozen=True)
class SegmentBatch:
    """``count`` segments of ``length``, from sample ``start`` of a span at the model's rate.

    ``parts`` are the stored numbers that they are made of, from the span's ``first_input`` on.
    """

    retuner: Retuner
    center_hz: float | None
    span_start: int
    start: int
    count: int
    length: int
    parts: list[Values]
    first_input: int

    @property
    def stop(self) -> int:
        return self.start + self.count * self.length

    @property
    def values(self) -> Values:
        return self.parts[0] if len(self.parts) == 1 else np.concatenate(self.parts)


@dataclass
class _OpenSpan:
    """Counts are from the span's start: ``cut`` at the model's rate, the others at the input's."""

    start: int
    center_hz: float | None
    retuner: Retuner | None
    received: int = 0
    dropped: int = 0
    cut: int = 0
    pieces: deque[Values] = field(default_factory=deque)

    def take(self, retuner: Retuner, count: int, length: int) -> SegmentBatch:
        start, self.cut = self.cut, self.cut + count * length
        low, high = retuner.resampler.input_range(start, self.cut)
        low, position, parts = max(low, 0), self.dropped, []
        for piece in self.pieces:
            if len(part := piece[max(low - position, 0) : max(high - position, 0)]):
                parts.append(part)
            position += len(piece)
        needed, _ = retuner.resampler.input_range(self.cut, self.cut + 1)
        while self.pieces and self.dropped + len(self.pieces[0]) <= needed:
            self.dropped += len(self.pieces.popleft())
        return SegmentBatch(retuner, self.center_hz, self.start, start, count, length, parts, low)


class SegmentCutter:
    """Segments do not overlap or cross a break, and do not depend on the sizes of the blocks.

    What is left over at the end of a span is dropped, unless the whole span is shorter than a
    segment and so becomes a short one.
    """

    def __init__(
        self, name: str, sample_rate_hz: float, tuning: Tuning, *, length: int, min_length: int
    ) -> None:
        self._name, self._rate_hz, self._tuning = name, sample_rate_hz, tuning
        self._length, self._min_length = length, min_length
        ratio = sample_rate_hz / tuning.sample_rate_hz
        self._per_batch = max(1, int(BLOCK_SAMPLES / (length * max(1, ratio))))
        # Blocks of this size become batches without being copied, unless they are resampled.
        self.block_samples = max(1, round(self._per_batch * length * ratio))
        self._span: _OpenSpan | None = None
        self._refusal: InputError | None = None
        self._refused_spans = self._used_spans = self._fed_samples = 0

    def feed(
        self, values: Values, start_sample: int, center_hz: float | None, *, after_gap: bool = False
    ) -> list[SegmentBatch]:
        """A jump in ``start_sample`` or another centre is a break too."""
        span, batches = self._span, []
        if (
            after_gap
            or not span
            or (start_sample, center_hz) != (span.start + span.received, span.center_hz)
        ):
            batches = self.end_span()
            span = self._span = _OpenSpan(start_sample, center_hz, self._retuner(center_hz))
        span.received += len(values)
        self._fed_samples += len(values)
        if retuner := span.retuner:
            span.pieces.append(values)
            size = self._per_batch * self._length
            while retuner.resampler.input_range(span.cut, span.cut + size)[1] <= span.received:
                batches.append(span.take(retuner, self._per_batch, self._length))
        return batches

    def end_span(self) -> list[SegmentBatch]:
        span, self._span = self._span, None
        if not (span and span.retuner):
            return []
        total = span.retuner.resampler.output_length(span.received)
        if total < self._min_length:
            return []
        self._used_spans += 1
        length = min(self._length, total)
        count = (total - span.cut) // length
        return [span.take(span.retuner, count, length)] if count else []

    def conclude(self) -> None:
        """After the last span: raise if none could be used, and warn if some could not."""
        if self._refusal and not self._used_spans:
            raise self._refusal
        if self._refusal:
            warn(f"{self._name}: leaving out {self._refused_spans} capture(s) from another band.")
        if not self._used_spans:
            lasts = format_duration(self._fed_samples / self._rate_hz)
            needed = format_duration(self._min_length / self._tuning.sample_rate_hz)
            raise InputError(
                f"{self._name}: is too short. It lasts {lasts} and this model needs at least "
                f"{needed} without a break. Record for longer."
            )

    def _retuner(self, center_hz: float | None) -> Retuner | None:
        try:
            return Retuner.plan(self._name, self._rate_hz, center_hz, self._tuning)
        except InputError as error:
            self._refusal = self._refusal or error
            self._refused_spans += 1
            return None
