"""Compiled pieces that the search for boxes shares: sums over cells, and likelihoods.

``excess`` is each cell's power over the floor, less one, of shape (columns, bins). A cell that is
exactly zero is blanked: it belongs to a box that was found, and counts neither for nor against.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotorwave.core.jit import subroutine
from rotorwave.detection.bursts.grid import FRAMES_PER_COLUMN
from rotorwave.dsp.types import Doubles, Floats

# Neighbouring bins of a Hann frame are correlated: this many hold one independent power.
_CORRELATED_BINS = 1.94
# Growth stops once the log-likelihood has fallen this far below its best: a chance of 10⁻⁶.
GIVE_UP = 14.0

# (start, stop, low, high), in whole columns and bins.
Edges = tuple[int, int, int, int]
# The terms of `log_likelihood`: the most that an element counts for, the level at which it is as
# likely inside as outside, the slope, and the cost of an element that cannot be seen.
Model = tuple[float, float, float, float]
# Edges are in columns and bins, and ``snr`` is linear. A hidden end may lie further out. A
# ``flanked`` box has another at its side, and a ``swept`` one holds a tone that moves. ``tail`` is
# the (start, stop, low, high) from which to go on with it.
BOX = np.dtype(
    [
        *((name, float) for name in ("start", "stop", "low", "high", "snr")),
        *((name, bool) for name in ("start_hidden", "stop_hidden", "flanked", "swept")),
        ("tail", np.intp, 4),
    ],
    align=True,
)
Boxes = NDArray[np.void]


class Widths(NamedTuple):
    """In bins. A burst is narrow up to ``wide``, and its background is taken in three ``step``s.

    A tone may ``jump`` so far from one column to the next, and sweep ``tone`` within a column.
    """

    wide: int
    step: int
    jump: int
    tone: int


@subroutine
def area(box: np.void) -> float:
    return float((box["stop"] - box["start"]) * (box["high"] - box["low"]))


@subroutine
def independent_powers(columns: float, bins: float) -> float:
    """How many a box holds. Its mean power in noise is gamma distributed, with this shape."""
    return FRAMES_PER_COLUMN * columns * bins * bins / max(bins, _CORRELATED_BINS * bins - 1)


@subroutine
def total(values: Floats, start: int, stop: int) -> float:
    result = np.float32(0)
    # Unsigned indices cannot count from the end, which lets the loop vectorise.
    for i in range(np.uintp(start), np.uintp(stop)):
        result += values[i]
    return float(result)


@subroutine
def row_total(excess: Floats, column: int, low: int, high: int) -> tuple[float, float]:
    """The sum of a column's cells in a band, and how many are not blanked."""
    result = seen = np.float32(0)
    for k in range(np.uintp(low), np.uintp(high)):
        value = excess[np.uintp(column), k]
        result += value
        seen += np.float32(value != 0)
    return float(result), float(seen)


@subroutine
def mean_spectrum(
    excess: Floats, start: int, stop: int, clear: Floats, spectrum: Floats, seen: Floats
) -> None:
    """Each bin's mean over the ``clear`` columns that exist, and how many cells that is."""
    for k in range(len(spectrum)):
        spectrum[k] = seen[k] = 0
    for column in range(np.uintp(max(start, 0)), np.uintp(max(min(stop, len(excess)), 0))):
        for k in range(len(spectrum) if clear[column] else 0):
            value = excess[column, k]
            spectrum[k] += value
            seen[k] += np.float32(value != 0)
    for k in range(len(spectrum)):
        spectrum[k] /= max(seen[k], np.float32(1))


@subroutine
def background(spectrum: Floats, low: int, high: int, step: int) -> float:
    """The level of any wide signal that reaches up to a narrow band, from either side."""
    below = above = np.inf
    for n in range(3):
        first, last = low - 1 - (n + 1) * step, high + 1 + (n + 1) * step
        if first >= 0:
            below = min(below, total(spectrum, first, first + step))
        if last <= len(spectrum):
            above = min(above, total(spectrum, last - step, last))
    return max(below if below < np.inf else 0.0, above if above < np.inf else 0.0) / step


@subroutine
def strongest_run(
    profile: Floats, seen: Floats, first: int, last: int, scratch: Doubles
) -> tuple[int, int, float]:
    """The run in ``first:last`` that a matched filter would pick, and its mean where it is seen."""
    sums, counts = scratch[0], scratch[1]
    sums[0] = counts[0] = 0
    for i in range(last - first):
        counts[i + 1] = counts[i] + (seen[first + i] > 0)
        sums[i + 1] = sums[i] + profile[first + i] * (seen[first + i] > 0)
    best, start, stop, size = -np.inf, 0, 1, 0
    while size < last - first:
        size = min(max(size + 1, size * 3 // 2), last - first)
        weight = 1 / math.sqrt(size)
        for at in range(0, last - first - size + 1, max(1, size // 6)):
            fit = (sums[at + size] - sums[at]) * weight
            if fit > best:
                best, start, stop = fit, at, at + size
    level = (sums[stop] - sums[start]) / max(counts[stop] - counts[start], 1.0)
    return first + start, first + stop, max(level, 1e-3)


@subroutine
def model_of(level: float, surroundings: float) -> Model:
    """For a burst of this excess, among cells whose power is ``surroundings``."""
    inside = 1 + level
    slope = 1 / surroundings - 1 / inside
    # Crossing blanked cells costs a little, so that a burst does not run on under them for ever.
    return 2 * inside, math.log(inside / surroundings) / slope - 1, slope, min(0.1, 0.1 * level)


@subroutine
def log_likelihood(excess: float, powers: float, model: Model) -> float:
    """That an element of so many independent powers belongs to the burst."""
    limit, midpoint, slope, cost = model
    return (min(excess, limit) - midpoint) * powers * slope - cost


@subroutine
def reach(score: Floats, first: int, step: int, bound: int) -> tuple[int, bool]:
    """How many elements to take so that their sum is greatest, looking past small dips only.

    Also whether that was settled before the ``bound``.
    """
    running = best = 0.0
    taken, at = 0, first
    while (bound - at) * step > 0 and running >= best - GIVE_UP:
        running += score[at]
        at += step
        if running > best:
            best, taken = running, abs(at - first)
    return taken, running < best - GIVE_UP
