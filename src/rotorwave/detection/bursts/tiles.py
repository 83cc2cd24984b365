"""Tiles of cells that stand out at a constant false-alarm rate (CFAR). They overlap by half."""

import numpy as np

from rotorwave.core.jit import compiled, subroutine
from rotorwave.detection.bursts.edges import CONTRAST
from rotorwave.detection.bursts.profiles import total
from rotorwave.dsp.types import Floats, Indices


def tiles_above(excess: Floats, half: tuple[int, int], least: float, step: int = 0) -> Indices:
    """The (start, stop, low, high) of the tiles whose mean is above ``least``, strongest first.

    With a ``step`` in bins, only peaks that stand out from what lies a few steps to either side.
    """
    columns, bins = half
    most = len(excess) // columns * (excess.shape[1] // bins)
    means, places = np.empty(most, np.float32), np.empty(most, np.int32)
    count = _scan(excess, columns, bins, np.float32(least), -(-step // bins), means, places)
    if not count:
        return np.empty((0, 4), np.intp)
    chosen = places[:count][np.argsort(-means[:count])]
    start, low = np.divmod(chosen.astype(np.intp), max(excess.shape[1] // bins, 1))
    return np.column_stack([start, start + 2, low, low + 2]) * (columns, columns, bins, bins)


@compiled
def _scan(
    excess: Floats,
    columns: int,
    bins: int,
    least: np.float32,
    step: int,
    means: Floats,
    places: Indices,
) -> int:
    width, count = excess.shape[1] // bins, 0
    spectrum, tiles = np.empty(excess.shape[1], np.float32), np.empty(width, np.float32)
    halves, scale = np.zeros((2, width), np.float32), np.float32(0.25 / (columns * bins))
    for row in range(len(excess) // columns):
        now, before, passed = halves[row % 2], halves[1 - row % 2], 0
        for k in range(len(spectrum)):
            spectrum[k] = excess[row * columns, k]
        for column in range(row * columns + 1, (row + 1) * columns):
            for k in range(len(spectrum)):
                spectrum[k] += excess[column, k]
        _pool(spectrum, bins, now)
        for k in range(width - 1 if row else 0):
            tiles[k] = scale * (now[k] + now[k + 1] + before[k] + before[k + 1])
            passed += tiles[k] > least
        for k in range(width - 1 if passed else 0):
            if tiles[k] > least and (not step or _stands_out(tiles, k, step)):
                means[count], places[count] = tiles[k], (row - 1) * width + k
                count += 1
    return count


@subroutine
def _pool(spectrum: Floats, bins: int, sums: Floats) -> None:
    # Spelling out the narrow tiles lets them vectorise.
    if bins == 1:
        for k in range(len(sums)):
            sums[k] = spectrum[k]
    elif bins == 2:
        for k in range(len(sums)):
            sums[k] = spectrum[2 * k] + spectrum[2 * k + 1]
    elif bins == 4:
        for k in range(len(sums)):
            sums[k] = spectrum[4 * k] + spectrum[4 * k + 1]
            sums[k] += spectrum[4 * k + 2] + spectrum[4 * k + 3]
    else:
        for k in range(len(sums)):
            sums[k] = total(spectrum, k * bins, (k + 1) * bins)


@subroutine
def _stands_out(tiles: Floats, at: int, step: int) -> bool:
    count = len(tiles) - 1
    if tiles[at] < max(tiles[max(at - 1, 0)], tiles[min(at + 1, count - 1)]):
        return False
    for side in (-step, step):
        dips = not 0 <= at + side < count
        for n in range(1, 4):
            beside = at + n * side
            dips |= 0 <= beside < count and 1 + tiles[at] > 1.3 * CONTRAST * (1 + tiles[beside])
        if not dips:
            return False
    return True
