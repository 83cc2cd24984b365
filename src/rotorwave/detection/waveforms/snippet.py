"""One burst's samples, cut out of the band around it, and what an estimator finds in them."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.fft

from rotorwave.detection.measurements import Modulation
from rotorwave.dsp.types import Floats, Samples

_LINE_GROUP_BINS = 32
_KURTOSIS_SAMPLES, _KURTOSIS_RUNS = 64, 32


class Estimate(NamedTuple):
    """A modulation that a burst shows. ``score`` is about −ln of the chance that another would."""

    modulation: Modulation
    score: float


class Snippet:
    """Transformed once, after which any filter, rate or delay costs one short inverse FFT."""

    def __init__(
        self,
        samples: Samples,
        *,
        sample_rate_hz: float,
        center_hz: float,
        width_hz: float,
        snr: float = math.inf,
        enough_hz: float = math.inf,
    ) -> None:
        """``enough_hz`` narrows `flat_band`, which saves time where the signal is strong."""
        count = scipy.fft.prev_fast_len(len(samples), real=True)
        self.duration_s = count / sample_rate_hz
        self.width_hz, self._enough_hz = width_hz, enough_hz
        self.snr, self.signal_share = snr, 1 / (1 + 1 / max(snr, 1e-3))
        self._spectrum = scipy.fft.fft(samples[:count], overwrite_x=True)
        self._center = round(center_hz * self.duration_s)

    def band(self, width_hz: float, *, offset_hz: float = 0.0) -> Samples:
        """The bins within ``width_hz`` of the burst's centre, lowest first, of unit mean size."""
        bins = self._bins(width_hz, offset_hz)
        return bins * np.float32(1 / max(float(np.abs(bins).mean()), 1e-30))

    @property
    def power(self) -> float:
        """Of a bin in the burst's own band, on average."""
        return float(np.mean(np.abs(self._bins(self.width_hz)).astype(np.float64) ** 2))

    def _bins(self, width_hz: float, offset_hz: float = 0.0) -> Samples:
        half = max(1, min(round(width_hz * self.duration_s / 2), len(self._spectrum) // 2))
        center = self._center + round(offset_hz * self.duration_s)
        return self._spectrum.take(np.arange(-half, half) + center, mode="wrap")

    @cached_property
    def flat_band(self) -> Samples:
        """The burst's own band, with spurs and narrow interferers cut down to its level."""
        bins = self.band(min(self.width_hz, self._enough_hz))
        magnitude = np.abs(bins)
        limit = 2.5 * np.median(magnitude[:: 1 + len(bins) // 512]) + 1e-20
        return bins * (limit / np.maximum(magnitude, limit))

    @cached_property
    def flat_samples(self) -> Samples:
        """`flat_band` in time, at about its own rate."""
        bins = self.flat_band
        return self.in_time(bins, scipy.fft.next_fast_len(len(bins), real=True))

    @cached_property
    def kurtosis(self) -> float:
        """Of the envelope: 1 if it is constant, 2 for noise and OFDM, more for pulses.

        It is the median of short runs, so that a packet which overlaps the burst does not count.
        """
        bins = self.band(min(self.width_hz, self._enough_hz))
        power = np.abs(self.in_time(bins, scipy.fft.next_fast_len(len(bins), real=True))) ** 2
        runs = min(max(len(power) // _KURTOSIS_SAMPLES, 1), _KURTOSIS_RUNS)
        power = power[: min(runs * _KURTOSIS_SAMPLES, len(power))].reshape(runs, -1)
        ratios = (power * power).sum(axis=1) / (power.sum(axis=1) ** 2 + 1e-30)
        return float(np.sort(ratios)[runs // 2]) * power.shape[1]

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
    around = np.clip(np.arange(groups)[:, None] + np.arange(-2, 3), 0, groups - 1)
    level = np.sort(means[around], axis=1)[:, 2][around[:, 1:4]].max(axis=1)
    return power / (
        level[np.minimum(np.arange(len(power)) // _LINE_GROUP_BINS, groups - 1)] + 1e-30
    )


def peak_place(values: Floats, index: int) -> float:
    """Where between its neighbours the peak at ``index`` lies, by a parabola."""
    before, at, after = (float(values[(index + step) % len(values)]) for step in (-1, 0, 1))
    return index + min(max(0.5 * (after - before) / (2 * at - before - after + 1e-30), -0.5), 0.5)
