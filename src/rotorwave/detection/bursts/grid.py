"""The time-frequency grid on which bursts are found, and the samples behind it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rotorwave.detection.bursts.fourier import pooled_power
from rotorwave.dsp.types import Floats, Samples
from rotorwave.recordings.sample_format import SampleFormat, Values

FRAMES_PER_COLUMN = 4
BLOCK_COLUMNS = 1024
# Two bins then span the narrowest links, and ten columns the shortest drone bursts.
_BIN_HZ = 90e3
_MIN_BINS = 32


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
    def block_samples(self) -> int:
        return BLOCK_COLUMNS * self.column_samples

    def edge_hz(self, bin_index: float) -> float:
        """The offset from the centre frequency at which a bin begins."""
        return (min(max((bin_index - 0.5) / self.bins, 0), 1) - 0.5) * self.sample_rate_hz


@dataclass(frozen=True)
class Batch:
    """Stored numbers from sample ``start`` on. They are decoded only where they are used."""

    start: int
    values: Values
    sample_format: SampleFormat

    @classmethod
    def of(cls, start: int, samples: Samples) -> "Batch":
        sample_format = SampleFormat.parse("cf32")
        return cls(start, sample_format.encode(samples), sample_format)

    @property
    def stop(self) -> int:
        return self.start + len(self.values)

    def part(self, start: int, stop: int) -> Values:
        """What this block has of ``start:stop``."""
        return self.values[max(start - self.start, 0) : max(stop - self.start, 0)]

    def read(self, start: int, stop: int) -> Samples:
        return self.sample_format.decode(self.part(start, stop))


def read_batches(blocks: tuple[Batch, ...], start: int, stop: int) -> Samples:
    """Samples ``start:stop`` of consecutive blocks, with zeros where there are none."""
    samples = np.zeros(stop - start, np.complex64)
    for block in blocks:
        if block.start < stop and start < block.stop:
            part = block.read(start, stop)
            samples[max(block.start - start, 0) :][: len(part)] = part
    return samples


def frame_power(block: Batch, n_fft: int, *, pooled: int = 1, stop: int | None = None) -> Floats:
    """Mean power of each ``pooled`` Hann frames, shape (rows, n_fft), lowest frequency first.

    White noise of unit power reads 1. Frames do not overlap, so they are independent.
    """
    window = np.hanning(n_fft + 1)[:-1]
    # Alternating signs put the lowest frequency first at no cost.
    window *= (-1.0) ** np.arange(n_fft) / math.sqrt(pooled * np.square(window).sum())
    values = block.part(block.start, stop or block.stop)
    return pooled_power(values, block.sample_format, window.astype(np.complex64), pooled=pooled)


def pool_rows(cells: Floats, count: int) -> Floats:
    """Sums of ``count`` rows. Rows left over are dropped."""
    rows = len(cells) // count
    return np.einsum("rck->rk", cells[: rows * count].reshape(rows, count, cells.shape[1]))
