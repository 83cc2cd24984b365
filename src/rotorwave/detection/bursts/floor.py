"""The level that bursts stand out from: noise, with the filter's shape and all steady signals."""

import math
from collections import deque

import numpy as np

from rotorwave.core.jit import compiled
from rotorwave.detection.bursts.gain import gain_between
from rotorwave.detection.bursts.grid import FRAMES_PER_COLUMN, CellGrid
from rotorwave.dsp.gamma import log_chance_above, mean_quantile
from rotorwave.dsp.running import neighbours, running_median
from rotorwave.dsp.types import Floats, Mask

_POOLED_COLUMNS = 4
# A bin must be quiet this share of the time; video links leave it 30%.
_QUIET_SHARE = 0.08
# Cells up to this many times the first estimate are taken as noise.
_TRIM = 1.6
_BISECTIONS = 8
_SMOOTHING_BINS = 9
# A bin this far above its neighbours holds a spur; a batch this far above others, a signal.
_OUTLIER = 1.35
_HISTORY_BATCHES = 8
_WIDEST_DWELL_HZ = 3e6
# Below this share of the strongest bin lie only rounding errors and the window's leakage.
_DYNAMIC_RANGE = 1e-7


def quiet_level(cells: Floats, *, least: float) -> Floats:
    """Each bin's mean power while no burst is in it, from one batch of shape (columns, bins)."""
    cells = _without_dropouts(cells)
    pooled_columns = _POOLED_COLUMNS if len(cells) >= 8 * _POOLED_COLUMNS else 1
    powers, rows = pooled_columns * FRAMES_PER_COLUMN, len(cells) // pooled_columns
    rank = int(_QUIET_SHARE * rows)
    quantile = mean_quantile(powers, 1 - (rank + 0.7) / (rows + 0.4))
    # The mean of a gamma distribution's lower part is the ratio of two such parts.
    kept, kept_weight = (
        -math.expm1(log_chance_above(n, _TRIM * powers / n)) for n in (powers, powers + 1)
    )
    level, mean = _trimmed_means(cells, pooled_columns, rank, quantile, kept_weight / kept)
    smooth = running_median(level, _SMOOTHING_BINS)
    level = np.where(level > _OUTLIER * smooth, level, smooth)
    # Erring high by the estimate's own scatter keeps a short recording free of false bursts.
    level *= 1 + 0.8 / np.sqrt(FRAMES_PER_COLUMN * len(cells))
    least = max(least, _DYNAMIC_RANGE * float(mean.max()), 1e-36)
    return np.maximum(level, least).astype(np.float32)


@compiled
def _trimmed_means(
    cells: Floats, pooled_columns: int, rank: int, quantile: float, trimmed_mean: float
) -> tuple[Floats, Floats]:
    """Each bin's quiet level and its plain mean. Noise of mean 1 has ``quantile`` at ``rank``."""
    rows, bins = len(cells) // pooled_columns, cells.shape[1]
    pooled, scratch = np.zeros((rows, bins), np.float32), np.zeros((5, bins), np.float32)
    level, mean, low, count, sums = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    for column in range(rows * pooled_columns):
        row = pooled[column // pooled_columns]
        for k in range(bins):
            row[k] += cells[column, k] * np.float32(1 / pooled_columns)
    for k in range(bins):
        low[k] = pooled[0, k]
    for n in range(rows):
        for k in range(bins):
            mean[k] += pooled[n, k] * np.float32(1 / rows)
            low[k] = pooled[n, k] if pooled[n, k] < low[k] else low[k]
    # Bisection, in all bins at once. A low quantile lies between the least and twice the mean.
    for k in range(bins):
        level[k], low[k] = 2 * mean[k], max(low[k], mean[k] * np.float32(1e-9))
    for _ in range(_BISECTIONS):
        for k in range(bins):
            sums[k], count[k] = np.sqrt(low[k]) * np.sqrt(level[k]), 0
        for n in range(rows):
            for k in range(bins):
                count[k] += np.float32(pooled[n, k] <= sums[k])
        for k in range(bins):
            level[k], low[k] = (sums[k], low[k]) if count[k] > rank else (level[k], sums[k])
    # A quantile reads high in a busy bin and is noisy; the mean of what lies near it is neither.
    for again in range(2):
        for k in range(bins):
            low[k], count[k], sums[k] = level[k] * _TRIM / (1.0 if again else quantile), 0, 0
        for n in range(rows):
            for k in range(bins):
                quiet = np.float32(pooled[n, k] <= low[k])
                count[k] += quiet
                sums[k] += quiet * pooled[n, k]
        for k in range(bins):
            level[k] = sums[k] / (max(count[k], 1.0) * trimmed_mean)
    return level, mean


def _without_dropouts(cells: Floats) -> Floats:
    """A run or two of zeros is lost samples. More is silence, rounded by a coarse converter."""
    heard = cells[:, cells.shape[1] // 3] > 0
    if 0.5 < heard.mean() < 1 and np.count_nonzero(np.diff(heard)) <= 4:
        return cells[heard]
    return cells


class Floor:
    """Follows the quiet level from batch to batch.

    A hopper that dwells on one channel for a whole batch must not raise the floor, and a change
    of gain must, so earlier batches are scaled to the present gain and the quietest are averaged.
    """

    def __init__(self, grid: CellGrid) -> None:
        self._dwell_bins = min(round(_WIDEST_DWELL_HZ / grid.bin_hz), grid.bins // 4) | 1
        self._history: deque[Floats] = deque(maxlen=_HISTORY_BATCHES)
        self._floor: Floats = np.ones(grid.bins, np.float32)
        self.gain = 1.0

    def update(self, level: Floats, held: Mask, *, whole: bool) -> Floats:
        """The floor for the next batch. The stub that ends a stream is not ``whole``.

        ``held`` bins lie under a long burst, which must not sink into the floor.
        """
        if self._history:
            self.gain = gain_between(self._history[-1], level)
            if not whole:
                return self._floor * np.float32(self.gain)
            for earlier in self._history:
                earlier *= self.gain
            level = np.where(held, self._floor * np.float32(self.gain), level)
        else:
            # With no past to compare with, neighbouring channels stand in for it.
            opened = neighbours(neighbours(level, self._dwell_bins).min(axis=1), self._dwell_bins)
            opened = opened.max(axis=1)
            self._history.append(np.where(level > 2 * opened, opened, level))
        self._history.append(level.copy())
        levels = np.array(self._history)
        quiet = levels <= _OUTLIER * levels.min(axis=0)
        self._floor = ((levels * quiet).sum(axis=0) / quiet.sum(axis=0)).astype(np.float32)
        return self._floor
