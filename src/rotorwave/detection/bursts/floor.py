"""The level that bursts stand out from: noise, with the filter's shape and all steady signals."""

from collections import deque

import numpy as np
from scipy import ndimage, special

from rotorwave.detection.bursts.gain import gain_between
from rotorwave.detection.bursts.grid import FRAMES_PER_COLUMN, CellGrid, pool_rows
from rotorwave.dsp.types import Floats

_POOLED_COLUMNS = 4
# A bin must be quiet this share of the time; video links leave it 30%.
_QUIET_SHARE = 0.08
# Cells up to this many times the first estimate are taken as noise.
_TRIM = 1.6
_SMOOTHING_BINS = 9
# A bin this far above its neighbours holds a spur; a block this far above others, a signal.
_OUTLIER = 1.35
_HISTORY_BLOCKS = 8
_WIDEST_DWELL_HZ = 3e6
# Below this share of the strongest bin lie only rounding errors and the window's leakage.
_DYNAMIC_RANGE = 1e-7


def quiet_level(cells: Floats, *, least: float) -> Floats:
    """Each bin's mean power while no burst is in it, from one block of shape (columns, bins)."""
    cells = _without_dropouts(cells)
    pooled_columns = _POOLED_COLUMNS if len(cells) >= 8 * _POOLED_COLUMNS else 1
    looks = pooled_columns * FRAMES_PER_COLUMN
    pooled = np.ascontiguousarray(pool_rows(cells, pooled_columns).T) / np.float32(pooled_columns)
    pooled.sort(axis=1)
    rank = int(_QUIET_SHARE * pooled.shape[1])
    share = (rank + 0.7) / (pooled.shape[1] + 0.4)
    level = pooled[:, rank] * np.float32(looks / special.gammaincinv(looks, share))
    # A quantile reads high in a busy bin and is noisy; the mean of what lies near it is neither.
    trimmed_mean = special.gammainc(looks + 1, _TRIM * looks) / special.gammainc(
        looks, _TRIM * looks
    )
    for _ in range(2):
        quiet = pooled <= _TRIM * level[:, None]
        level = np.einsum("bc,bc->b", pooled, quiet) / (quiet.sum(axis=1).clip(1) * trimmed_mean)
    smooth = ndimage.median_filter(level, _SMOOTHING_BINS, mode="nearest")
    level = np.where(level > _OUTLIER * smooth, level, smooth)
    # Erring high by the estimate's own scatter keeps a short recording free of false bursts.
    level *= 1 + 0.8 / np.sqrt(FRAMES_PER_COLUMN * len(cells))
    least = max(least, _DYNAMIC_RANGE * float(pooled.mean(axis=1).max()), 1e-36)
    return np.maximum(level, least).astype(np.float32)


def _without_dropouts(cells: Floats) -> Floats:
    """A run or two of zeros is lost samples. More is silence, rounded by a coarse converter."""
    heard = cells[:, cells.shape[1] // 3] > 0
    if 0.5 < heard.mean() < 1 and np.count_nonzero(np.diff(heard)) <= 4:
        return cells[heard]
    return cells


class Floor:
    """Follows the quiet level from block to block.

    A hopper that dwells on one channel for a whole block must not raise the floor, and a change
    of gain must, so earlier blocks are scaled to the present gain and the quietest are averaged.
    """

    def __init__(self, grid: CellGrid) -> None:
        self._dwell_bins = min(round(_WIDEST_DWELL_HZ / grid.bin_hz), grid.bins // 4) | 1
        self._history: deque[Floats] = deque(maxlen=_HISTORY_BLOCKS)
        self._floor: Floats = np.ones(grid.bins, np.float32)

    def update(self, level: Floats, *, whole: bool) -> Floats:
        """The floor for the next block. The stub that ends a stream is not ``whole``."""
        if self._history:
            gain = gain_between(self._history[-1], level)
            if not whole:
                return self._floor * np.float32(gain)
            for earlier in self._history:
                earlier *= gain
        else:
            # With no past to compare with, neighbouring channels stand in for it.
            opened = ndimage.grey_opening(level, self._dwell_bins, mode="nearest")
            self._history.append(np.where(level > 2 * opened, opened, level))
        self._history.append(level.copy())
        levels = np.array(self._history)
        quiet = levels <= _OUTLIER * levels.min(axis=0)
        self._floor = ((levels * quiet).sum(axis=0) / quiet.sum(axis=0)).astype(np.float32)
        return self._floor
