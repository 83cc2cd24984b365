"""Linear discriminant analysis, from the smaller matrix of products and not an SVD of the rows."""

import numpy as np

from rotorwave.dsp.types import Doubles, Floats, Indices
from rotorwave.models.predictors import Linear

# The square of scikit-learn's tolerance for singular values.
_MIN_ENERGY = 1e-8


def fit_discriminant(
    features: Floats | Doubles, targets: Indices, *, shrinkage: float, equal_priors: bool = False
) -> Linear:
    """As scikit-learn's `LinearDiscriminantAnalysis`. ``targets`` count from 0, with no gaps."""
    rows = features.astype(np.float64)
    shares = np.bincount(targets) / len(rows)
    means = np.stack([rows[targets == target].mean(axis=0) for target in range(len(shares))])
    rows -= means[targets]
    rows /= np.sqrt(len(rows))
    middle = shares @ means
    offsets = (means - middle).T
    weights = (_shrunk(rows, offsets, shrinkage) if shrinkage else _exact(rows, offsets)).T
    log_priors = 0.0 if equal_priors else np.log(shares)
    return Linear(weights, log_priors - np.sum(weights * (means + middle), axis=1) / 2)


def _exact(rows: Doubles, offsets: Doubles) -> Doubles:
    """The covariance's pseudo-inverse times ``offsets``."""
    import scipy.linalg

    spread = np.linalg.norm(rows, axis=0)
    spread[spread == 0] = 1
    rows /= spread
    offsets = offsets / spread[:, None]
    energies, vectors = scipy.linalg.eigh(_products(rows), overwrite_a=True, driver="evd")
    kept = energies > _MIN_ENERGY
    vectors, inverse = vectors[:, kept], 1 / energies[kept, None]
    if len(vectors) == rows.shape[1]:
        return vectors @ (inverse * (vectors.T @ offsets)) / spread[:, None]
    return rows.T @ (vectors @ (inverse**2 * (vectors.T @ (rows @ offsets)))) / spread[:, None]


def _shrunk(rows: Doubles, offsets: Doubles, shrinkage: float) -> Doubles:
    import scipy.linalg

    ridge = max(shrinkage * float(np.vdot(rows, rows)) / rows.shape[1], _MIN_ENERGY)
    rows *= np.sqrt(1 - shrinkage)
    products = _products(rows)
    products[np.diag_indices(len(products))] += ridge
    factor = scipy.linalg.cho_factor(products, overwrite_a=True, check_finite=False)
    if len(products) == rows.shape[1]:
        return scipy.linalg.cho_solve(factor, offsets)
    return (offsets - rows.T @ scipy.linalg.cho_solve(factor, rows @ offsets)) / ridge


def _products(rows: Doubles) -> Doubles:
    return rows @ rows.T if len(rows) < rows.shape[1] else rows.T @ rows
