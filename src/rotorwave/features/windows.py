"""Fixed-length windows of raw IQ, for networks whose input is shorter than a segment."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rotorwave.dsp.types import Floats, Indices, Samples
from rotorwave.features import activity


@dataclass(frozen=True)
class IqWindows:
    """``count`` windows of each segment, as (count, 2, length): I, then Q.

    With ``prefer_active`` they are spread over the bursts, and otherwise over the segment.
    A segment shorter than a window is repeated to fill it.
    """

    length: int
    count: int
    prefer_active: bool
    unit_power: bool = True

    min_samples = activity.MIN_SAMPLES

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.count, 2, self.length)

    def __call__(self, segments: Samples) -> Floats:
        features = np.full((len(segments), *self.shape), np.nan, np.float32)
        for row, segment in zip(features, segments, strict=True):
            if np.isfinite(segment.view(np.float32)).all() and segment.any():
                filled = np.resize(segment, self.length) if len(segment) < self.length else segment
                windows = sliding_window_view(filled, self.length)[self.starts(segment)]
                row[:, 0], row[:, 1] = windows.real, windows.imag
                if self.unit_power:
                    power = np.square(row, dtype=np.float64).mean(axis=(1, 2), keepdims=True)
                    row /= np.sqrt(2 * np.where(power > 0, power, 1))
        return features

    def starts(self, segment: Samples) -> Indices:
        """The first sample of each window. Few bursts give the same window more than once."""
        candidates = -(-len(segment) // self.length)
        starts = np.linspace(0, max(0, len(segment) - self.length), candidates).astype(np.intp)
        if self.prefer_active and candidates > 1:
            windows = sliding_window_view(segment, self.length)[starts]
            strength = activity.burst_strength(activity.band_extremes(windows))
            # Without a clear burst, the likeliest windows still catch a faint one.
            likeliest = np.sort(np.argsort(-strength)[: self.count])
            starts = starts[strength > 1] if (strength > 1).any() else starts[likeliest]
        return starts[(2 * np.arange(self.count) + 1) * len(starts) // (2 * self.count)]

    def describe(self) -> str:
        level = "each scaled to unit mean power" if self.unit_power else "at full scale 1"
        return (
            f"Windows of {self.length} complex samples, {level}, with I in "
            f"channel 0 and Q in channel 1. A segment's probabilities are the mean over "
            f"{self.count} of its windows, spread evenly over "
            f"{'those that hold a burst' if self.prefer_active else 'it'}. "
            "A shorter segment is repeated to fill one window."
        )
