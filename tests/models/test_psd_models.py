import numpy as np
import pytest
import scipy.signal
import xgboost
from signals import RATE_HZ, emitter
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

import rotorwave
from rotorwave import InputError
from rotorwave.features.psd import NormalizedPsd
from rotorwave.models.baselines import RandomForest
from rotorwave.models.examples import Examples
from rotorwave.models.method import Run
from rotorwave.models.psd_lda import PsdLda
from rotorwave.models.psd_xgboost import PsdXgboost


def overlapping_classes(class_count):
    rng = np.random.default_rng(0)
    targets = np.arange(600) % class_count
    features = rng.standard_normal((600, 8)) + rng.standard_normal((class_count, 8))[targets] / 2
    seen, fresh = np.split(features.astype(np.float32), 2)
    return Examples.of(seen, targets[:300]), fresh


def test_the_features_are_the_papers():
    samples = emitter("alpha", seed=0)
    psd = scipy.signal.welch(samples, nperseg=1024, detrend=False, return_onesided=False)[1]
    expected = 10 * np.log10(np.fft.fftshift(psd) / psd.sum())
    np.testing.assert_allclose(NormalizedPsd()(samples[None])[0], expected, atol=1e-3)


@pytest.mark.parametrize("class_count", [2, 4])
def test_stored_weights_give_scikit_learns_probabilities(class_count):
    examples, fresh = overlapping_classes(class_count)
    expected = (
        LinearDiscriminantAnalysis()
        .fit(examples.features.read(), examples.targets)
        .predict_proba(fresh)
    )
    np.testing.assert_allclose(
        PsdLda().fit(examples, Run()).probabilities(fresh), expected, atol=1e-5
    )


@pytest.mark.parametrize("class_count", [2, 4])
def test_stored_trees_give_xgboosts_probabilities(class_count):
    examples, fresh = overlapping_classes(class_count)
    parameters = {"objective": "multi:softprob", "num_class": class_count, "eta": 0.1}
    data = xgboost.DMatrix(examples.features.read(), examples.targets)
    expected = xgboost.train(parameters, data, 300).inplace_predict(fresh)
    np.testing.assert_allclose(
        PsdXgboost().fit(examples, Run()).probabilities(fresh), expected, atol=1e-5
    )


def test_a_stored_forest_gives_scikit_learns_probabilities():
    examples, fresh = overlapping_classes(4)
    reference = RandomForestClassifier(random_state=0).fit(
        examples.features.read(), examples.targets
    )
    np.testing.assert_allclose(
        RandomForest().fit(examples, Run()).probabilities(fresh), reference.predict_proba(fresh)
    )


def test_one_segment_for_each_class_is_explained():
    data = {label: emitter(label, seed=0, duration_s=0.05) for label in ("alpha", "bravo")}
    with pytest.raises(InputError, match="no class has two"):
        rotorwave.train(data, "psd-lda", sample_rate_hz=RATE_HZ)


def test_works_as_a_scikit_learn_estimator():
    labels = ["alpha", "bravo", "charlie"] * 4
    recordings = np.stack([emitter(label, seed=seed) for seed, label in enumerate(labels)])
    estimator = rotorwave.Classifier("psd-lda", sample_rate_hz=RATE_HZ, segment_ms=25)
    assert cross_val_score(estimator, recordings, labels, cv=2).tolist() == [1, 1]
    # As text, 10 sorts before 2; the columns must follow classes_ all the same.
    fitted = clone(estimator).fit(recordings, [2, 10, 3] * 4)
    assert fitted.predict(recordings[:3]).tolist() == [2, 10, 3]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"trees": 3}, "no setting 'trees'"),
        ({"n_fft": "many"}, "whole number from 8"),
        ({"n_fft": 100.5}, "whole number"),
        ({"max_clip_ratio": 5}, "from 0 to 1"),
        ({"segment_ms": float("nan")}, "segment_ms is nan"),
        ({"segment_ms": 1}, "--segment-ms between 4.096"),
    ],
)
def test_bad_settings_are_named(dataset, settings, cause):
    with pytest.raises(InputError, match=cause):
        rotorwave.train(dataset, "psd-lda", settings=settings)


@pytest.mark.parametrize(("width", "shrinkage"), [(40, 0.0), (8, 0.3), (40, 0.3)])
def test_lda_matches_scikit_learn_with_few_rows_and_with_shrinkage(width, shrinkage):
    rng, targets = np.random.default_rng(0), np.arange(60) % 3
    features = rng.standard_normal((60, width)) + rng.standard_normal((3, width))[targets] / 4
    seen, fresh = np.split(features.astype(np.float32), 2)
    solver = {"solver": "lsqr", "shrinkage": shrinkage} if shrinkage else {}
    theirs = LinearDiscriminantAnalysis(**solver).fit(seen.astype(float), targets[:30])
    ours = PsdLda(shrinkage=shrinkage).fit(Examples.of(seen, targets[:30]), Run())
    np.testing.assert_allclose(ours.probabilities(fresh), theirs.predict_proba(fresh), atol=1e-3)
