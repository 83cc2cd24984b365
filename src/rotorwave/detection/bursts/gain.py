"""Steps of the receiver's gain, which would otherwise pass for bursts that fill the band."""

import math

import numpy as np

from rotorwave.dsp.types import Floats

# Smaller changes are the scatter of the estimates.
_LEAST_STEP = math.log(1.12)
_PROBED_BINS = 64


def gain_between(level: Floats, other: Floats) -> float:
    """The power gain from one quiet level to another. Signals change too few bins to matter."""
    return float(np.median(other.astype(np.float64) / level))


def without_steps(cells: Floats, level: Floats, before: Floats, after: Floats) -> Floats:
    """A block's cells at the gain of its quiet ``level``, given those of the blocks around it."""
    for neighbour, direction in ((before, 1), (after, -1)):
        step = math.log(gain_between(level, neighbour))
        if abs(step) < _LEAST_STEP:
            continue
        probed = slice(None, None, max(1, len(level) // _PROBED_BINS))
        with np.errstate(divide="ignore"):
            gains = np.median(np.log(cells[::direction, probed]) - np.log(level[probed]), axis=1)
        # The median of a cell's noise lies a little under its mean.
        votes = np.where((gains + 0.09) / step > 0.5, 1, -1)
        if columns := int(np.append(0, votes.cumsum()).argmax()):
            cells = cells.copy()
            cells[::direction][:columns] *= math.exp(-step)
            # The column in which the step falls belongs to neither side.
            edge = cells[::direction][max(columns - 2, 0) : columns + 2]
            np.minimum(edge, level, out=edge)
    return cells
