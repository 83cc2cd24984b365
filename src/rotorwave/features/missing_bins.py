"""Filling in the bins of a spectrum that a retuned or narrower recording did not see."""

from dataclasses import dataclass

import numpy as np

from rotorwave.dsp import bin_frequencies_hz
from rotorwave.dsp.types import Floats, Mask
from rotorwave.features.psd import NormalizedPsd, normalized_db
from rotorwave.features.rows import Rows
from rotorwave.features.segments import Extractor
from rotorwave.features.spectrogram import LogSpectrogram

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
    def fit(cls, features: Rows, extractor: Extractor) -> "BandFiller | None":
        """None where the features are not spectra."""
        from sklearn.utils.extmath import randomized_svd

        if not isinstance(extractor, NormalizedPsd):
            return None
        sample = features[:: -(-len(features) // _MAX_ROWS)].read()
        rows = extractor.to_db(sample).astype(np.float64)
        mean = rows.mean(axis=0)
        rows -= mean
        count = max(1, min(_COMPONENTS, min(rows.shape) // 2))
        _, strengths, directions = randomized_svd(rows, count, random_state=0)
        unexplained = max((np.square(rows).sum() - np.square(strengths).sum()) / rows.size, 1e-6)
        loadings = directions * (strengths / np.sqrt(len(rows) * unexplained))[:, None]
        return cls(mean.astype(np.float32), loadings.astype(np.float32))

    def fill(self, spectra: Floats, seen: Mask) -> Floats:
        # The last component is a free level, since the total power of the band is unknown.
        basis = np.vstack([self.loadings, np.ones(len(seen))])
        prior = np.diag([*np.ones(len(self.loadings)), 0.0])
        visible = basis[:, seen]
        scores = np.linalg.solve(
            visible @ visible.T + prior, visible @ (spectra - self.mean)[:, seen].T
        )
        filled = np.where(seen, spectra, self.mean + scores.T @ basis)
        return normalized_db((10 ** (filled / 10)).astype(np.float32))


def fill_band(
    features: Floats,
    extractor: Extractor,
    filler: BandFiller | None,
    faithful_band: tuple[float, float],
) -> Floats:
    """Replace what lies outside the band. Raw IQ has no bins to replace, and stays as it is."""

    def seen(bins: int) -> Mask:
        offsets = bin_frequencies_hz(bins, sample_rate_hz=1.0)
        return (faithful_band[0] <= offsets) & (offsets <= faithful_band[1])

    if faithful_band == (-0.5, 0.5):
        return features
    if isinstance(extractor, LogSpectrogram):
        return extractor.fill(features, seen(extractor.bins))
    if isinstance(extractor, NormalizedPsd) and filler:
        return extractor.from_db(filler.fill(extractor.to_db(features), seen(extractor.n_fft)))
    return features
