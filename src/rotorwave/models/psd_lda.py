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
        if not _varies_within_a_class(examples):
            raise InputError(
                "psd-lda learns from how segments vary within a class, and here no class has two "
                "different ones. Add recordings, or shorten --segment-ms."
            )
        return fit_discriminant(examples.features, examples.targets, shrinkage=self.shrinkage)


def _varies_within_a_class(examples: Examples) -> bool:
    for target in np.unique(examples.targets):
        rows = examples.features[examples.targets == target]
        first = rows[:1].read()
        if any((batch != first).any() for batch in rows.batches()):
            return True
    return False
