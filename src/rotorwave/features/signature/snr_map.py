"""A segment's spectrogram over its own noise floor, in which gain, filter and spurs drop out."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import scipy.fft

from rotorwave.dsp.lane_fft import pooled_power
from rotorwave.dsp.types import Floats, Mask, Samples
from rotorwave.features.signature.scales import neighbourhood, pooled, power_spectrum

# Widths of the bands that are searched, of the 32 that make the whole.
BAND_WIDTHS = (1, 3, 10, 28)
DURATIONS = 7
_BANDS = 32
_MAX_ROWS = 4096
_COARSE_ROWS = 512
# The window makes neighbouring bins alike, so that a frame is less than one independent average.
_AVERAGES_PER_FRAME = 0.77
_FLOOR_FRAMES = 64
_DYNAMIC_RANGE = 1e-5
_BURST_SIGMAS = 4.6
# What is this far above the floor is blanked in the faint layer.
_STRONG = 3.0


def frame_power(samples: Samples, window: Samples, frames: int) -> Floats:
    """Mean power spectra of each so many frames, (rows, bins), zero frequency first."""
    pairs = samples.view(np.float32).reshape(-1, 2)
    return pooled_power(pairs, window / np.float32(frames**0.5), pooled=frames)


@dataclass(frozen=True)
class MapLayout:
    """How the map of a full segment is divided."""

    segment_samples: int

    @property
    def bins(self) -> int:
        return 64 if self.segment_samples >= 1 << 16 else 32

    @property
    def frames_per_row(self) -> int:
        frames = self.segment_samples / self.bins
        return max(1, round(frames / _MAX_ROWS), min(4, int(frames / 1000)))

    @property
    def row_samples(self) -> int:
        return self.bins * self.frames_per_row

    @property
    def rows(self) -> int:
        return self.segment_samples // self.row_samples

    @property
    def min_samples(self) -> int:
        return 8 * self.row_samples


class Layer:
    """The level over time in bands of each width and position, in standard deviations of noise."""

    def __init__(self, cells: Floats, full_length: int) -> None:
        sums = np.cumsum(np.vstack([0 * cells[:1], cells]), axis=0)
        self._full_length = full_length
        self._series = [
            (sums[width:] - sums[:-width])[:: max(1, width // 4)] / np.float32(width**0.5)
            for width in BAND_WIDTHS
        ]

    @cached_property
    def peaks(self) -> Floats:
        """The strongest burst of each width and of each duration, which doubles at each step."""
        peaks = np.zeros((len(BAND_WIDTHS), DURATIONS), np.float32)
        for row, series in zip(peaks, self._series, strict=True):
            for step in range(min(DURATIONS, series.shape[1].bit_length())):
                row[step] = series.max() * 2 ** (step / 2)
                series = (series[:, :-1:2] + series[:, 1::2]) / 2
        return peaks

    @cached_property
    def rhythms(self) -> Floats:
        """For each width, the spectrum of the level at whichever position has most of it."""
        length = scipy.fft.next_fast_len(2 * self._full_length, real=True)
        return np.stack([power_spectrum(series, length).max(axis=0) for series in self._series])


class SnrMap:
    """Rows are times, and columns frequencies from the lowest. ``scale`` gives unit power."""

    def __init__(self, samples: Samples, layout: MapLayout, *, scale: float) -> None:
        self.layout = layout
        window = _window(layout.bins) * np.float32(scale)
        self.power = np.fft.fftshift(frame_power(samples, window, layout.frames_per_row), axes=1)
        self.averages = _AVERAGES_PER_FRAME * layout.frames_per_row

    @cached_property
    def coarse(self) -> Floats:
        return pooled(self.power, self._floor_rows)

    @cached_property
    def floor(self) -> Floats:
        """Each bin's mean over its quiet times. A signal that never stops is part of it."""
        cells = self.coarse
        low = np.maximum(np.sort(cells, axis=0)[len(cells) // 8], _DYNAMIC_RANGE * cells.max())
        quiet = cells < low * np.exp(3.5 / np.sqrt(self.averages * self._floor_rows))
        floor = np.maximum(_mean_where(cells, quiet), low)
        # A stopband holds little but leakage, which whitening must not blow up.
        return np.maximum(floor, np.median(floor) / 4)

    @cached_property
    def level(self) -> Floats:
        return self.power / self.floor

    @cached_property
    def smooth(self) -> Floats:
        return neighbourhood(self.level, 1, 1) / np.float32(9)

    @property
    def burst_level(self) -> float:
        """What noise hardly reaches in `smooth`, by Wilson and Hilferty's approximation."""
        variance = 1 / (9 * 8 * self.averages)
        return float(1 - variance + _BURST_SIGMAS * np.sqrt(variance)) ** 3

    @cached_property
    def everything(self) -> Layer:
        """On a logarithmic scale, so that the strongest emitter does not hide the others."""
        cells = 1.3 * np.log(self._cells(self.level) + np.float32(0.3))
        return self._layer(cells - cells.mean(axis=1, keepdims=True))

    @cached_property
    def faint(self) -> Layer:
        """With strong bursts blanked, which leaves a distant emitter among near ones."""
        kept = ~neighbourhood(self.smooth > max(self.burst_level, _STRONG), 1, 2)
        return self._layer(self._cells((self.level - _mean_where(self.level, kept)) * kept))

    @property
    def _floor_rows(self) -> int:
        return max(1, min(len(self.power) // 16, round(_FLOOR_FRAMES / self.layout.frames_per_row)))

    @property
    def _cell_rows(self) -> int:
        return max(1, round(self.layout.rows / _COARSE_ROWS))

    def _cells(self, level: Floats) -> Floats:
        return pooled(pooled(level, self._cell_rows).T, self.layout.bins // _BANDS)

    def _layer(self, cells: Floats) -> Layer:
        averages = self.averages * self._cell_rows * self.layout.bins / _BANDS
        return Layer(cells * np.float32(averages**0.5 / 1.1), self.layout.rows // self._cell_rows)


def _mean_where(values: Floats, chosen: Mask) -> Floats:
    weights = chosen.astype(np.float32)
    return np.einsum("tf,tf->f", values, weights) / np.maximum(weights.sum(axis=0), 1)


@cache
def _window(length: int) -> Samples:
    """Tukey's, of unit energy. Frames do not overlap, and Hann's would waste half the samples."""
    from_edge = np.minimum(np.arange(length), length - np.arange(length)) / length
    window = np.sin(2 * np.pi * np.minimum(from_edge, 0.25)) ** 2
    return (window / np.linalg.norm(window)).astype(np.complex64)
