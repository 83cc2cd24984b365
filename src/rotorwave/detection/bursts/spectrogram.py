"""A batch's cells and quiet level: what can be learned of it without knowing the others."""

from dataclasses import dataclass, replace

import numpy as np

from rotorwave.detection.bursts.dc_offset import estimate_offset
from rotorwave.detection.bursts.floor import quiet_level
from rotorwave.detection.bursts.grid import (
    BATCH_COLUMNS,
    FRAMES_PER_COLUMN,
    Batch,
    CellGrid,
    frame_power,
)
from rotorwave.dsp.types import Floats

# Samples beyond this are damage, and their powers would overflow.
_LARGEST_SAMPLE, _LARGEST_POWER = 1e12, 1e30
# What a Hann window makes of unit power at DC, over the number of bins.
_DC_SHAPE = np.array([1, 4, 1], np.float32) / 6
# The noise that comes with an offset is uneven in time, and at most this share of it.
_UNSTEADY = 0.01


@dataclass(frozen=True)
class Spectrogram:
    """``batch`` is as it is searched: in pairs, with its DC offset known and damage set to zero.

    ``dc_left`` is the most power that the offset has left in each bin.
    """

    batch: Batch
    cells: Floats
    level: Floats
    dc_left: Floats
    damaged_samples: int

    @property
    def shows_gain(self) -> bool:
        """A short stub may lie wholly within a burst."""
        return len(self.cells) >= BATCH_COLUMNS // 4


def spectrogram_of(stored: Batch, grid: CellGrid) -> Spectrogram:
    """Any thread may call it."""
    # Noise under one step of the converter rounds to zeros, which are no measure of it.
    numbers, damaged = stored.sample_format, 0
    step = 0 if numbers.dtype.kind == "f" else 1 / numbers.full_scale
    with np.errstate(all="ignore"):
        pairs = stored.in_pairs()
        batch, cells, left_power = _transform(pairs, grid)
        huge = not np.abs(batch.offsets).max() < _LARGEST_SAMPLE
        if huge or not (step or cells.max() < _LARGEST_POWER):
            samples = pairs.read(pairs.start, pairs.stop)
            sound = np.abs(samples) < _LARGEST_SAMPLE
            damaged, pairs = int((~sound).sum()), Batch.of(pairs.start, np.where(sound, samples, 0))
            batch, cells, left_power = _transform(pairs, grid)
    # Subtracting the offset leaves rounding errors in proportion to it.
    offset_power = float(np.abs(batch.offsets).max()) ** 2
    level = quiet_level(cells, least=max(step**2 / 6, 1e-9 * offset_power))
    dc, dc_left = slice(grid.bins // 2 - 1, grid.bins // 2 + 2), np.zeros(grid.bins, np.float32)
    unsteady = 2 * (level[dc] - max(level[dc.start - 2], level[dc.stop + 1])).clip(0)
    per_power = grid.bins * _DC_SHAPE
    dc_left[dc] = left_power * per_power + np.minimum(
        unsteady, _UNSTEADY * offset_power * per_power
    )
    return Spectrogram(batch, cells, level, dc_left, damaged)


def _transform(batch: Batch, grid: CellGrid) -> tuple[Batch, Floats, float]:
    numbers, column = batch.sample_format, grid.column_samples
    offset = estimate_offset(batch.values, numbers.zero, column=column, sampled=grid.bins)
    offsets = offset.values / np.float32(numbers.full_scale)
    batch = replace(batch, offsets=offsets, samples_per_offset=column)
    cells = frame_power(batch, grid.bins, pooled=FRAMES_PER_COLUMN)
    return batch, cells, offset.left_power / numbers.full_scale**2
