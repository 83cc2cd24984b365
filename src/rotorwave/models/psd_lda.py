"""psd-lda: the normalised Welch PSD and linear discriminant analysis, as on DroneDetect."""

from dataclasses import dataclass

import numpy as np

from rotorwave.core.errors import InputError
from rotorwave.dsp.types import Doubles, Indices
from rotorwave.features.psd import NormalizedPsd
from rotorwave.models.examples import Examples
from rotorwave.models.method import Method, Run
from rotorwave.models.predictors import Linear
from rotorwave.models.settings import setting

# The square of scikit-learn's tolerance for singular values.
_MIN_ENERGY = 1e-8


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
        features = examples.features.read().astype(np.float64)
        _, first_of_class = np.unique(examples.targets, return_index=True)
        if np.array_equal(features, features[first_of_class][examples.targets]):
            raise InputError(
                "psd-lda learns from how segments vary within a class, and here no class has two "
                "different ones. Add recordings, or shorten --segment-ms."
            )
        return _discriminant(features, examples.targets, self.shrinkage)


def _discriminant(rows: Doubles, targets: Indices, shrinkage: float) -> Linear:
    """scikit-learn's LDA, from the smaller matrix of products and not its slow SVD of the rows."""
    import scipy.linalg

    count, width = rows.shape
    priors = np.bincount(targets) / count
    means = np.stack([rows[targets == target].mean(axis=0) for target in range(len(priors))])
    rows -= means[targets]
    middle = priors @ means
    spread = np.ones(width) if shrinkage else np.where((x := rows.std(axis=0)) > 0, x, 1)
    rows /= spread * np.sqrt(count)
    offsets = ((means - middle) / spread).T
    few_rows = count < width and not shrinkage
    products = rows @ rows.T if few_rows else rows.T @ rows
    energies, vectors = scipy.linalg.eigh(products, overwrite_a=True, driver="evd")
    energies = (1 - shrinkage) * energies + shrinkage * energies.mean()
    kept = energies > _MIN_ENERGY
    vectors, inverse = vectors[:, kept], 1 / energies[kept, None]
    if few_rows:
        solved = rows.T @ (vectors @ (inverse**2 * (vectors.T @ (rows @ offsets))))
    else:
        solved = vectors @ (inverse * (vectors.T @ offsets))
    weights = solved.T / spread
    return Linear(weights, np.log(priors) - np.sum(weights * (means + middle), axis=1) / 2)
