"""The time-frequency grid on which bursts are found, and the samples behind it."""

import math
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np

from rotorwave.dsp import lane_fft
from rotorwave.dsp.types import Floats, Samples
from rotorwave.recordings.sample_format import SampleFormat, Values

FRAMES_PER_COLUMN = 4
BATCH_COLUMNS = 1024
# Two bins then span the narrowest links, and ten columns the shortest drone bursts.
_BIN_HZ = 90e3
_MIN_BINS = 32
_COMPLEX = SampleFormat.parse("cf32")


@dataclass(frozen=True)
class CellGrid:
    """Cells of one bin by one column. A column is the mean power of four frames."""

    sample_rate_hz: float

    @cached_property
    def bins(self) -> int:
        return max(_MIN_BINS, 2 ** round(math.log2(self.sample_rate_hz / _BIN_HZ)))

    @cached_property
    def bin_hz(self) -> float:
        return self.sample_rate_hz / self.bins

    @cached_property
    def column_samples(self) -> int:
        return FRAMES_PER_COLUMN * self.bins

    @cached_property
    def column_s(self) -> float:
        return self.column_samples / self.sample_rate_hz

    @property
    def batch_samples(self) -> int:
        return BATCH_COLUMNS * self.column_samples

    def edge_hz(self, bin_index: float) -> float:
        """The offset from the centre frequency at which a bin begins."""
        return (min(max((bin_index - 0.5) / self.bins, 0), 1) - 0.5) * self.sample_rate_hz


@dataclass(frozen=True)
class Batch:
    """Stored numbers from sample ``start`` on. They are decoded only where they are used.

    Each of ``offsets`` is the DC offset of so many samples, at full scale 1. The last holds on.
    """

    start: int
    values: Values
    sample_format: SampleFormat
    offsets: Samples = field(default_factory=lambda: np.zeros(1, np.complex64))
    samples_per_offset: int = 1

    @classmethod
    def of(cls, start: int, samples: Samples) -> "Batch":
        return cls(start, _COMPLEX.encode(samples), _COMPLEX)

    @property
    def stop(self) -> int:
        return self.start + len(self.values)

    def in_pairs(self) -> "Batch":
        """The same samples, in a format that the compiled transforms take."""
        if self.sample_format.components == 2 and self.values.dtype in lane_fft.NATIVE_TYPES:
            return self
        return Batch.of(self.start, self.read(self.start, self.stop))

    def read(self, start: int, stop: int) -> Samples:
        """What this batch has of ``start:stop``, without its DC offset."""
        first, last = (min(max(n - self.start, 0), len(self.values)) for n in (start, stop))
        samples, step = self.sample_format.decode(self.values[first:last]), self.samples_per_offset
        if len(self.offsets) == 1:
            return samples - self.offsets
        offsets = self.offsets.take(np.arange(first // step, -(-last // step)), mode="clip")
        return samples - offsets.repeat(step)[first % step :][: len(samples)]

    def pooled_power(self, window: Samples, *, pooled: int, count: int | None = None) -> Floats:
        """`lane_fft.pooled_power` of the first ``count`` samples, without their DC offset."""
        window = window / np.float32(self.sample_format.full_scale)
        return lane_fft.pooled_power(self.values[:count], window, pooled=pooled, **self._zeros())

    def group_power(self, window: Samples, *, size: int, groups: int) -> tuple[Floats, Floats]:
        window = window / np.float32(self.sample_format.full_scale)
        return lane_fft.group_power(self.values, window, size=size, groups=groups, **self._zeros())

    def _zeros(self) -> dict[str, Any]:
        stored = self.offsets * self.sample_format.full_scale + self.sample_format.zero * (1 + 1j)
        return {"offsets": stored, "samples_per_offset": self.samples_per_offset}


def read_batches(batches: tuple[Batch, ...], start: int, stop: int) -> Samples:
    """Samples ``start:stop`` of consecutive batches, with zeros where there are none."""
    parts = [(b.start, b.read(start, stop)) for b in batches if b.start < stop and start < b.stop]
    if len(parts) == 1 and len(parts[0][1]) == stop - start:
        return parts[0][1]
    samples = np.zeros(stop - start, np.complex64)
    for first, part in parts:
        samples[max(first - start, 0) :][: len(part)] = part
    return samples


def part_of(batches: tuple[Batch, ...], start: int, stop: int) -> Batch:
    """What there is of ``start:stop``, undecoded if one batch has it all."""
    for batch in batches:
        if batch.start <= start and stop <= batch.stop:
            first, last = start - batch.start, stop - batch.start
            middle = min((first + last) // 2 // batch.samples_per_offset, len(batch.offsets) - 1)
            offset = batch.offsets[middle : middle + 1]
            return Batch(start, batch.values[first:last], batch.sample_format, offset)
    start = min(max(start, batches[0].start), stop)
    return Batch.of(start, read_batches(batches, start, stop))


def frame_power(batch: Batch, n_fft: int, *, pooled: int = 1, count: int | None = None) -> Floats:
    """Mean power of each ``pooled`` Hann frames, shape (rows, n_fft), lowest frequency first.

    White noise of unit power reads 1. Frames do not overlap, so they are independent.
    """
    return batch.pooled_power(_window(n_fft, pooled), pooled=pooled, count=count)


@cache
def _window(n_fft: int, pooled: int) -> Samples:
    window = np.hanning(n_fft + 1)[:-1]
    # Alternating signs put the lowest frequency first at no cost.
    window *= (-1.0) ** np.arange(n_fft) / math.sqrt(pooled * np.square(window).sum())
    return window.astype(np.complex64)


def pool_rows(cells: Floats, count: int) -> Floats:
    """Sums of ``count`` rows. Rows left over are dropped."""
    rows = len(cells) // count
    return np.einsum("rck->rk", cells[: rows * count].reshape(rows, count, cells.shape[1]))
