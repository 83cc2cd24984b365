"""A segment's spectrum, in dB or as amplitude. Only `SingleDft` depends on the receiver's gain."""

from dataclasses import dataclass

import numpy as np
import scipy.fft

from rotorwave.dsp import welch_psd
from rotorwave.dsp.types import Floats, Samples

# 120 dB below the total: under any receiver's noise, but above float32's rounding error.
_FLOOR = np.float32(1e-12)


@dataclass(frozen=True)
class NormalizedPsd:
    n_fft: int = 1024

    @property
    def min_samples(self) -> int:
        return self.n_fft

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.n_fft,)

    def __call__(self, segments: Samples) -> Floats:
        return normalized_db(welch_psd(segments, self.n_fft))

    def to_db(self, features: Floats) -> Floats:
        return features

    def from_db(self, shares_db: Floats) -> Floats:
        return shares_db

    def describe(self) -> str:
        return f"{self._describe_psd()}, divided by its sum, in dB, floored at -120 dB."

    def _describe_psd(self) -> str:
        return (
            f"Welch PSD of the segment (Hann window of {self.n_fft}, half overlap, two-sided, "
            "lowest frequency first)"
        )


@dataclass(frozen=True)
class AmplitudeSpectrum(NormalizedPsd):
    """Amplitudes of unit mean square, pooled over the segment. A short one is padded."""

    @property
    def min_samples(self) -> int:
        return min(256, self.n_fft)

    def __call__(self, segments: Samples) -> Floats:
        if (missing := self.n_fft - segments.shape[1]) > 0:
            taper = np.hanning(segments.shape[1]).astype(np.float32)
            segments = np.pad(segments * taper, ((0, 0), (missing // 2, missing - missing // 2)))
        return self.from_db(super().__call__(segments))

    def to_db(self, features: Floats) -> Floats:
        return normalized_db(np.square(features))

    def from_db(self, shares_db: Floats) -> Floats:
        return np.sqrt(self.n_fft * 10 ** (shares_db / 10), dtype=np.float32)

    def describe(self) -> str:
        return (
            f"Square root of the {self._describe_psd()} after division by its mean. A segment "
            "shorter than the window is first Hann-tapered and padded with zeros on both sides."
        )


@dataclass(frozen=True)
class UntaperedSpectrum:
    """As `AmplitudeSpectrum`, from whole frames with no window, as DroneRF's authors take it."""

    n_fft: int

    @property
    def min_samples(self) -> int:
        return self.n_fft

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.n_fft,)

    def __call__(self, segments: Samples) -> Floats:
        whole = segments[:, : segments.shape[1] // self.n_fft * self.n_fft]
        spectra = scipy.fft.fft(whole.reshape(len(segments), -1, self.n_fft))
        power = scipy.fft.fftshift(np.square(abs(spectra)).mean(axis=1), axes=1)
        return np.sqrt(power / power.mean(axis=1, keepdims=True))

    def describe(self) -> str:
        return (
            f"Square root of the mean power spectrum of consecutive untapered frames of "
            f"{self.n_fft} (two-sided, lowest frequency first) after division by its mean."
        )


@dataclass(frozen=True)
class SingleDft(UntaperedSpectrum):
    """MD-Net's input as its paper gives it: no window, no averaging and no scaling."""

    @property
    def min_samples(self) -> int:
        return min(256, self.n_fft)

    def __call__(self, segments: Samples) -> Floats:
        amplitudes = abs(scipy.fft.fftshift(scipy.fft.fft(segments, self.n_fft), axes=1))
        return np.where(amplitudes.any(axis=1, keepdims=True), amplitudes, np.float32("nan"))

    def describe(self) -> str:
        return (
            f"Magnitude of one untapered DFT of the segment's first {self.n_fft} samples, at full "
            "scale 1 (two-sided, lowest frequency first). A shorter segment is padded with zeros."
        )


def normalized_db(power: Floats) -> Floats:
    """Each bin's share of its row's power, in dB. A row without power becomes NaN."""
    return 10 * np.log10(np.maximum(power / power.sum(axis=-1, keepdims=True), _FLOOR))
