"""Linear discriminant analysis, from the smaller matrix of products and not an SVD of the rows."""

from collections.abc import Iterator

import numpy as np

from rotorwave.dsp.types import Doubles, Floats, Indices
from rotorwave.features.rows import Rows
from rotorwave.models.predictors import Linear

# The square of scikit-learn's tolerance for singular values.
_MIN_ENERGY = 1e-8
_BATCH_VALUES = 1 << 21


def fit_discriminant(
    features: Floats | Doubles | Rows,
    targets: Indices,
    *,
    shrinkage: float,
    equal_priors: bool = False,
) -> Linear:
    """As scikit-learn's `LinearDiscriminantAnalysis`. ``targets`` count from 0, with no gaps.

    Rows that outnumber the columns are read a batch at a time.
    """
    counts, (count, width) = np.bincount(targets), features.shape
    shares, classes = counts / count, np.arange(len(counts))[:, None]
    sums = sum((own == classes) @ rows for rows, own in _batches(features, targets))
    means = sums / counts[:, None]
    middle = shares @ means
    offsets = (means - middle).T
    deviations = (np.subtract(x, means[own], out=x) for x, own in _batches(features, targets))
    if count < width:
        rows = np.concatenate(list(deviations)) / np.sqrt(count)
        weights = (
            _shrunk_wide(rows, offsets, shrinkage) if shrinkage else _exact_wide(rows, offsets)
        )
    else:
        covariance = np.zeros((width, width))
        for rows in deviations:
            covariance += rows.T @ rows
        covariance /= count
        weights = (
            _shrunk(covariance, offsets, shrinkage) if shrinkage else _exact(covariance, offsets)
        )
    log_priors = 0.0 if equal_priors else np.log(shares)
    return Linear(weights.T, log_priors - np.sum(weights.T * (means + middle), axis=1) / 2)


def _batches(
    features: Floats | Doubles | Rows, targets: Indices
) -> Iterator[tuple[Doubles, Indices]]:
    step = max(_BATCH_VALUES // features.shape[1], 256)
    for start in range(0, len(targets), step):
        rows = np.asarray(features[start : start + step]).astype(np.float64)
        yield rows, targets[start : start + step]


def _exact(covariance: Doubles, offsets: Doubles) -> Doubles:
    """The covariance's pseudo-inverse times ``offsets``."""
    spread = _nonzero(np.sqrt(covariance.diagonal()))[:, None]
    covariance /= spread
    covariance /= spread.T
    vectors, inverse = _eigenvectors(covariance)
    return vectors @ (inverse * (vectors.T @ (offsets / spread))) / spread


def _exact_wide(rows: Doubles, offsets: Doubles) -> Doubles:
    spread = _nonzero(np.linalg.norm(rows, axis=0))[:, None]
    rows /= spread.T
    vectors, inverse = _eigenvectors(rows @ rows.T)
    return rows.T @ (vectors @ (inverse**2 * (vectors.T @ (rows @ (offsets / spread))))) / spread


def _shrunk(covariance: Doubles, offsets: Doubles, shrinkage: float) -> Doubles:
    ridge = max(shrinkage * covariance.trace() / len(covariance), _MIN_ENERGY)
    covariance *= 1 - shrinkage
    return _solve(covariance, ridge, offsets)


def _shrunk_wide(rows: Doubles, offsets: Doubles, shrinkage: float) -> Doubles:
    ridge = max(shrinkage * float(np.vdot(rows, rows)) / rows.shape[1], _MIN_ENERGY)
    rows *= np.sqrt(1 - shrinkage)
    return (offsets - rows.T @ _solve(rows @ rows.T, ridge, rows @ offsets)) / ridge


def _nonzero(spread: Doubles) -> Doubles:
    return np.where(spread == 0, 1, spread)


def _eigenvectors(products: Doubles) -> tuple[Doubles, Doubles]:
    """Those that carry energy, and the inverse of each one's."""
    import scipy.linalg

    energies, vectors = scipy.linalg.eigh(products, overwrite_a=True, driver="evd")
    kept = energies > _MIN_ENERGY
    return vectors[:, kept], 1 / energies[kept, None]


def _solve(products: Doubles, ridge: float, right: Doubles) -> Doubles:
    import scipy.linalg

    products[np.diag_indices(len(products))] += ridge
    factor = scipy.linalg.cho_factor(products, overwrite_a=True, check_finite=False)
    return scipy.linalg.cho_solve(factor, right)
