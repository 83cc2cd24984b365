"""Augmented copies of segments, for any model's features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xxhash

from rotorwave.dsp.types import Floats, Samples
from rotorwave.features.masking import N_FFT, Masking
from rotorwave.features.segments import Extractor


def generator_for(seed: Sequence[int], content: bytes) -> np.random.Generator:
    """Seeding by content gives the same result in any order of work, on any machine."""
    return np.random.default_rng([*seed, xxhash.xxh3_64_intdigest(content)])


@dataclass(frozen=True)
class MaskedCopies:
    """The features of segments after masking. One that was left alone gives NaN: it is no copy."""

    extractor: Extractor
    masking: Masking
    seed: int

    @property
    def min_samples(self) -> int:
        return self.extractor.min_samples

    @property
    def shape(self) -> tuple[int, ...]:
        return self.extractor.shape

    def __call__(self, segments: Samples) -> Floats:
        features = np.full((len(segments), *self.shape), np.nan, np.float32)
        if segments.shape[1] >= N_FFT:
            rng = generator_for([self.seed], segments.tobytes())
            augmented, changed = self.masking.apply(segments, rng)
            if changed.any():
                features[changed] = self.extractor(augmented[changed])
        return features
