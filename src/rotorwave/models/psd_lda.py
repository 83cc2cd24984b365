"""psd-lda: the normalised Welch PSD and linear discriminant analysis, as on DroneDetect."""

from dataclasses import dataclass

import numpy as np

from rotorwave.core.errors import InputError
from rotorwave.features.psd import NormalizedPsd
from rotorwave.models.discriminant import fit_discriminant
from rotorwave.models.examples import Examples
from rotorwave.models.method import Method, Run
from rotorwave.models.predictors import Linear
from rotorwave.models.settings import setting


@dataclass(frozen=True)
class PsdMethod(Method):
    n_fft: int = setting(1024, 8, 16384)

    @property
    def extractor(self) -> NormalizedPsd:
        return NormalizedPsd(self.n_fft)


@dataclass(frozen=True)
class PsdLda(PsdMethod):
    name = "psd-lda"

    # The paper uses none. A little helps when there are not many more segments than bins.
    shrinkage: float = setting(0.0, 0, 1)

    def fit(self, examples: Examples, run: Run) -> Linear:
        features = examples.features.read()
        _, first_of_class = np.unique(examples.targets, return_index=True)
        if np.array_equal(features, features[first_of_class][examples.targets]):
            raise InputError(
                "psd-lda learns from how segments vary within a class, and here no class has two "
                "different ones. Add recordings, or shorten --segment-ms."
            )
        return fit_discriminant(features, examples.targets, shrinkage=self.shrinkage)
