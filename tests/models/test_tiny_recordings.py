import numpy as np
import pytest
from signals import noise
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import rotorwave
from rotorwave import RotorwaveWarning
from rotorwave.features.feature_cache import cached_segments
from rotorwave.features.rows import Rows
from rotorwave.models import discriminant
from rotorwave.models.extraction import extract_features
from rotorwave.models.psd_lda import PsdLda


def test_tiny_recordings_share_a_cache_file_and_keep_their_own_results(tmp_path, monkeypatch):
    monkeypatch.setenv("ROTORWAVE_CACHE_DIR", str(tmp_path))
    arrays = [noise(1024 + 1024 * (seed % 3), seed) for seed in range(40)]
    arrays[4][:1024] = np.nan
    arrays[7], arrays[9] = arrays[7][:10], 0 * arrays[9]
    catalog = rotorwave.open_dataset({"a": arrays[:20], "b": arrays[20:]}, sample_rate_hz=1e6)
    for _ in ("computed", "cached"):
        with pytest.warns(RotorwaveWarning) as caught:
            data = extract_features(catalog, PsdLda(segment_ms=1.024))
        said = " ".join(str(warning.message) for warning in caught)
        assert all(x in said for x in ("a[4]: leaving out 1", "a[7]: is too", "a[9]: every"))
        assert len(list((tmp_path / "features").iterdir())) == 1
    alone = [cached_segments(entry.recording, data.segmenter) for entry in data.catalog]
    assert len(alone) == 38
    np.testing.assert_allclose(data.features, Rows.join([x.features for x in alone]), atol=1e-4)
    assert [x.content for x in data.recordings] == [x.content for x in alone]


def test_a_discriminant_from_batches_is_scikit_learns(monkeypatch):
    monkeypatch.setattr(discriminant, "_BATCH_VALUES", 1)
    rng = np.random.default_rng(0)
    targets = rng.integers(3, size=1000)
    features = (rng.normal(size=(1000, 8)) + 0.3 * targets[:, None] - 40).astype(np.float32)
    ours = discriminant.fit_discriminant(Rows.of(features), targets, shrinkage=0)
    theirs = LinearDiscriminantAnalysis().fit(features.astype(float), targets)
    np.testing.assert_allclose(
        ours.probabilities(features), theirs.predict_proba(features), atol=3e-3
    )
