"""Power spectra of many frames, straight from the stored numbers."""

import numpy as np

from rotorwave.dsp import lane_fft
from rotorwave.dsp.types import Floats, Samples
from rotorwave.recordings.sample_format import SampleFormat, Values

# What radios deliver. Each type is compiled separately, so rarer ones are converted first.
_NATIVE_TYPES = tuple(map(np.dtype, (np.float32, np.int16, np.int8, np.uint8)))


def pooled_power(
    values: Values, sample_format: SampleFormat, window: Samples, *, pooled: int
) -> Floats:
    """Summed power spectra of each ``pooled`` consecutive frames, shape (rows, len(window)).

    The window's length is a power of two.
    """
    size = len(window)
    power = np.empty((len(values) // (pooled * size), size), np.float32)
    lane_fft.pool(*_prepare(values, sample_format, window), *lane_fft.plan(size), pooled, power)
    return power


def group_power(
    values: Values, sample_format: SampleFormat, window: Samples, *, size: int, groups: int
) -> tuple[Floats, Floats]:
    """The mean and the highest power in equal groups of bins, each of shape (frames, groups).

    Frames overlap by half and are padded to ``size``. It and ``groups`` are powers of two.
    """
    hop = len(window) // 2
    frames = max(0, (len(values) - len(window)) // hop + 1)
    sums, peaks = np.empty((2, frames, groups), np.float32)
    lane_fft.group(
        *_prepare(values, sample_format, window), lane_fft.plan(size)[0], hop, sums, peaks
    )
    order = lane_fft.plan(groups)[1]
    return sums[:, order] * np.float32(groups / size), peaks[:, order]


def _prepare(
    values: Values, sample_format: SampleFormat, window: Samples
) -> tuple[Values, np.float32, Floats]:
    """I and Q in one flat array, the number that stands for zero, and the scaled window."""
    zero, scale = sample_format.zero, 1 / sample_format.full_scale
    if sample_format.components != 2 or values.dtype not in _NATIVE_TYPES:
        values, zero, scale = sample_format.decode(values).view(np.float32), 0.0, 1.0
    flat = lane_fft.as_input(values)
    return flat, np.float32(zero), (window * scale).astype(np.complex64).view(np.float32)
