"""The pooled log spectrogram, z-scored so that the receiver's gain drops out."""

from dataclasses import dataclass

import numpy as np

from rotorwave.dsp import spectrogram
from rotorwave.dsp.spectra import count_frames
from rotorwave.dsp.types import Floats, Mask, Samples

MAX_N_FFT = 1024
MAX_COLUMNS = 128
# Four poolings by two leave one column of these.
_MIN_COLUMNS = 16
_FLOOR = np.float32(1e-9)


@dataclass(frozen=True)
class LogSpectrogram:
    """Shape (1, bins, columns), lowest frequency first."""

    bins: int
    segment_samples: int

    @property
    def n_fft(self) -> int:
        """1,024, or less where a short segment needs its frames more than the extra bins."""
        n_fft = MAX_N_FFT
        while n_fft > self.bins and self.segment_samples < MAX_COLUMNS * n_fft // 2:
            n_fft //= 2
        return n_fft

    @property
    def columns(self) -> int:
        frames = 2 * self.segment_samples // self.n_fft - 1
        return int(np.clip(frames // _MIN_COLUMNS * _MIN_COLUMNS, _MIN_COLUMNS, MAX_COLUMNS))

    @property
    def min_samples(self) -> int:
        return 256

    @property
    def shape(self) -> tuple[int, ...]:
        return (1, self.bins, self.columns)

    def filled_columns(self, samples: int) -> int:
        """How many columns so many samples give. They repeat to fill the rest."""
        frames = count_frames(max(samples, self.n_fft), self.n_fft, self.n_fft // 2)
        return int(np.clip(round(self.columns * samples / self.segment_samples), 1, frames))

    def __call__(self, segments: Samples) -> Floats:
        columns = self.filled_columns(segments.shape[1])
        if (missing := self.n_fft - segments.shape[1]) > 0:
            segments = np.pad(segments, ((0, 0), (missing // 2, missing - missing // 2)))
        power = spectrogram(segments, self.n_fft, columns=columns, bins=self.bins)
        power = power[:, None, :, np.arange(self.columns) % columns]
        relative = power / power.mean(axis=(1, 2, 3), keepdims=True)
        return _z_scored(np.log(np.maximum(relative, _FLOOR)))

    def fill(self, features: Floats, seen: Mask) -> Floats:
        """Paint the bins that a retuned recording did not see with its median, which is noise."""
        level = np.median(features[:, :, seen], axis=(1, 2, 3), keepdims=True)
        return _z_scored(np.where(seen[:, None], features, level))

    def describe(self) -> str:
        return (
            f"Power spectrogram of the segment: Hann window of {self.n_fft}, half overlap, "
            f"two-sided, lowest frequency first, mean-pooled in linear power to {self.bins} bins "
            f"by {self.columns} columns; floored at {_FLOOR:g} of its mean; logarithm; then zero "
            "mean and unit variance over the whole picture."
        )


def _z_scored(pictures: Floats) -> Floats:
    centered = pictures - pictures.mean(axis=(1, 2, 3), keepdims=True)
    return centered / np.maximum(centered.std(axis=(1, 2, 3), keepdims=True), np.float32(1e-6))
