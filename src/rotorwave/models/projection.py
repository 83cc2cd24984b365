"""The z-score and PCA in front of MD-Net and its baselines, fitted in bounded memory."""

import numpy as np

from rotorwave.dsp.types import Doubles, Floats
from rotorwave.features.rows import Rows
from rotorwave.models.network_predictor import Weights

# A bin that hardly varied in training must not be magnified without limit later.
_MIN_RELATIVE_SPREAD = 1e-3


def fit_projection(features: Rows, *, kept_variance: float) -> Weights:
    """``front.mean``, ``front.scale`` and, unless all variance is kept, ``front.components``."""
    count = len(features)
    mean = sum(batch.sum(axis=0, dtype=np.float64) for batch in features.batches()) / count
    spread = np.sqrt(sum(np.square(x - mean).sum(axis=0) for x in features.batches()) / count)
    scale = 1 / np.maximum(spread, _MIN_RELATIVE_SPREAD * np.median(spread) or spread.max() or 1)
    arrays = {"mean": mean, "scale": scale}
    if kept_variance < 1:
        arrays["components"] = _components(
            features, np.asarray(mean, np.float32), scale.astype(np.float32), kept_variance
        )
    return {f"front.{name}": np.ascontiguousarray(x, np.float32) for name, x in arrays.items()}


def _components(features: Rows, mean: Floats, scale: Floats, kept_variance: float) -> Doubles:
    """Shape (components, bins), scaled together so that the scores' mean variance is 1."""
    import scipy.linalg

    count, bins = features.shape
    # Of the rows' and the bins' products, the smaller matrix has the same eigenvalues.
    if few_rows := count < bins:
        rows = (features.read() - mean) * scale
        products = rows @ rows.T
    else:
        products = np.zeros((bins, bins), np.float32)
        for batch in features.batches():
            rows = (batch - mean) * scale
            products += rows.T @ rows
    energies, vectors = scipy.linalg.eigh(products, overwrite_a=True, driver="evd")
    energies, vectors = np.maximum(energies[::-1].astype(float), 1e-12), vectors[:, ::-1]
    kept = 1 + np.searchsorted(np.cumsum(energies), kept_variance * energies.sum())
    energies, directions = energies[:kept], vectors[:, :kept].T
    if few_rows:
        directions = directions @ rows / np.sqrt(energies)[:, None]
    return directions / np.sqrt(energies.mean() / count)
