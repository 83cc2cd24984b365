"""Steps of the receiver's gain, which would otherwise pass for bursts that fill the band."""

import math

import numpy as np

from rotorwave.dsp.types import Floats

# Smaller changes are the scatter of the estimates.
_LEAST_STEP = math.log(1.12)
_PROBED_BINS = 64
# A step of gain moves nearly every bin, and most of them alike. A long burst spares this share of
# them, or else its skirts move each by another amount.
_UNMOVED_SHARE, _ALIKE, _SPLATTER = 0.2, 1.25, 10.0


def gain_between(level: Floats, other: Floats) -> float:
    """The power gain from one quiet level to another."""
    gains = every = np.sort(other.astype(np.float64) / level)
    first, last = gains.searchsorted((math.exp(-_LEAST_STEP), math.exp(_LEAST_STEP)))
    if last - first > _UNMOVED_SHARE * len(gains):
        gains = gains[first:last]
    gain, few = float(gains[len(gains) // 2]), len(every) // 20
    first, last = gains.searchsorted((gain / _ALIKE, gain * _ALIKE))
    # The whole band may also rise and fall with the splatter of one strong burst.
    splatter = every[-1 - few] > _SPLATTER * gain > _SPLATTER * _ALIKE or (
        every[few] < gain / _SPLATTER < 1 / (_SPLATTER * _ALIKE)
    )
    return 1.0 if splatter or 2 * (last - first) < len(gains) else gain


def without_steps(cells: Floats, level: Floats, before: float, after: float) -> Floats:
    """A batch's cells at the gain of its quiet ``level``, given the gains to those around it."""
    for gain, direction in ((before, 1), (after, -1)):
        step = math.log(gain)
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
