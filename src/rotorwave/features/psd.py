"""The normalised PSD: the shape of a segment's spectrum, whatever the receiver's gain."""

from dataclasses import dataclass

import numpy as np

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


def normalized_db(power: Floats) -> Floats:
    """Each bin's share of its row's power, in dB. A row without power becomes NaN."""
    return 10 * np.log10(np.maximum(power / power.sum(axis=-1, keepdims=True), _FLOOR))
