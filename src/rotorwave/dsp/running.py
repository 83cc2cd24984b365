"""Running order statistics of short arrays, without the import of `scipy.ndimage`."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from rotorwave.dsp.types import Floats


def neighbours(values: Floats, size: int) -> Floats:
    """Shape (len(values), size): each value amid those around it. The ends are repeated."""
    padded = values.take(np.arange(-(size // 2), len(values) + size // 2), mode="clip")
    return as_strided(padded, (len(values), size), padded.strides * 2, writeable=False)


def running_median(values: Floats, size: int) -> Floats:
    """``size`` is odd."""
    return np.sort(neighbours(values, size), axis=1)[:, size // 2]
