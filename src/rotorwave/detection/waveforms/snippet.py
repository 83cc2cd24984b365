"""One burst's samples, cut out of the band around it, and what a test finds in them."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.fft
from scipy import ndimage

from rotorwave.dsp.types import Floats, Samples

_LINE_GROUP_BINS = 32


class Finding(NamedTuple):
    """``score`` is about −ln of the chance that another signal would pass the test as well.

    An ``exclusive`` finding rules other waveforms out. A symbol clock does not, since its harmonics
    are other rates' clocks. ``share`` is how much of the power has the waveform, if that is known.
    """

    score: float
    text: str = ""
    exclusive: bool = True
    share: float = 1.0


NOTHING = Finding(0.0)


class Snippet:
    """Transformed once, after which any filter, rate or delay costs one short inverse FFT."""

    def __init__(
        self,
        samples: Samples,
        *,
        sample_rate_hz: float,
        center_hz: float,
        width_hz: float,
        enough_hz: float = math.inf,
    ) -> None:
        """``enough_hz`` narrows `flat_band`, which saves time where the signal is strong."""
        count = scipy.fft.prev_fast_len(len(samples), real=True)
        self.duration_s = count / sample_rate_hz
        self.width_hz, self._enough_hz = width_hz, enough_hz
        self._spectrum = scipy.fft.fft(samples[:count], overwrite_x=True)
        self._spectrum[0] = 0
        self._center = round(center_hz * self.duration_s)

    def band(self, width_hz: float) -> Samples:
        """The bins within ``width_hz`` of the burst's centre, lowest first, of unit mean size."""
        bins = self._bins(width_hz)
        return bins * np.float32(1 / max(float(np.abs(bins).mean()), 1e-30))

    @property
    def power(self) -> float:
        """Of a bin in the burst's own band, on average."""
        return float(np.mean(np.abs(self._bins(self.width_hz)).astype(np.float64) ** 2))

    def _bins(self, width_hz: float) -> Samples:
        half = max(1, min(round(width_hz * self.duration_s / 2), len(self._spectrum) // 2))
        return self._spectrum.take(np.arange(-half, half) + self._center, mode="wrap")

    @cached_property
    def flat_band(self) -> Samples:
        """The burst's own band, with spurs and narrow interferers cut down to its level."""
        bins = self.band(min(self.width_hz, self._enough_hz))
        magnitude = np.abs(bins)
        limit = 2.5 * np.median(magnitude[:: 1 + len(bins) // 512]) + 1e-20
        return bins * (limit / np.maximum(magnitude, limit))

    def in_time(self, bins: Samples, count: int) -> Samples:
        """``count`` samples across the snippet, with the middle bin at zero frequency."""
        half = len(bins) // 2
        padded = np.zeros(count, np.complex64)
        padded[:half], padded[-half:] = bins[half:], bins[:half]
        return scipy.fft.ifft(padded, norm="ortho", overwrite_x=True)


def line_spectrum(feature: Floats) -> Floats:
    """The power spectrum of a real feature over its local level: mean 1 where there is no line."""
    power = np.abs(scipy.fft.rfft(feature - feature.mean(), 2 * len(feature))) ** 2
    groups = max(1, len(power) // _LINE_GROUP_BINS)
    means = power[: groups * _LINE_GROUP_BINS].reshape(groups, -1).mean(axis=1)
    # The median ignores the line itself; the closing keeps the level up on a steep slope.
    level = ndimage.median_filter(means, 5, mode="nearest")
    level = ndimage.maximum_filter1d(level, 3, mode="nearest")
    return power / (
        level[np.minimum(np.arange(len(power)) // _LINE_GROUP_BINS, groups - 1)] + 1e-30
    )
