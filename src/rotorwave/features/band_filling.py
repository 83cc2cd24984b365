"""Filling in the bins of a spectrum that a retuned or narrower recording did not see."""

from dataclasses import dataclass

import numpy as np

from rotorwave.dsp import bin_frequencies_hz
from rotorwave.dsp.types import Floats
from rotorwave.features.psd import normalized_db

_COMPONENTS = 48
_MAX_ROWS = 4000


@dataclass(frozen=True)
class BandFiller:
    """Probabilistic PCA of the training spectra, in dB.

    Zeros or wrapped-around signal in the unseen bins would count as strong evidence. Their
    expected value, given the seen bins, adds none of its own.
    """

    mean: Floats
    # Shape (components, bins), in units of the spread that the components leave unexplained.
    loadings: Floats

    @classmethod
    def fit(cls, spectra: Floats) -> "BandFiller":
        from sklearn.utils.extmath import randomized_svd

        rows = spectra[:: -(-len(spectra) // _MAX_ROWS)].astype(np.float64)
        mean = rows.mean(axis=0)
        rows -= mean
        count = max(1, min(_COMPONENTS, min(rows.shape) // 2))
        _, strengths, directions = randomized_svd(rows, count, random_state=0)
        unexplained = max((np.square(rows).sum() - np.square(strengths).sum()) / rows.size, 1e-6)
        loadings = directions * (strengths / np.sqrt(len(rows) * unexplained))[:, None]
        return cls(mean.astype(np.float32), loadings.astype(np.float32))

    def fill(self, spectra: Floats, faithful_band: tuple[float, float]) -> Floats:
        offsets = bin_frequencies_hz(len(self.mean), sample_rate_hz=1.0)
        seen = (faithful_band[0] <= offsets) & (offsets <= faithful_band[1])
        if seen.all():
            return spectra
        # The last component is a free level, since the total power of the band is unknown.
        basis = np.vstack([self.loadings, np.ones(len(seen))])
        prior = np.diag([*np.ones(len(self.loadings)), 0.0])
        visible = basis[:, seen]
        scores = np.linalg.solve(
            visible @ visible.T + prior, visible @ (spectra - self.mean)[:, seen].T
        )
        filled = np.where(seen, spectra, self.mean + scores.T @ basis)
        return normalized_db((10 ** (filled / 10)).astype(np.float32))
