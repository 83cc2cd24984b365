"""What every registered model must do."""

import numpy as np
import pytest
from signals import CENTER_HZ, CLASS_OFFSETS_HZ, RATE_HZ, emitter

import rotorwave
from rotorwave.models.registry import METHODS

TUNING = {"sample_rate_hz": RATE_HZ, "center_frequency_hz": CENTER_HZ}


@pytest.fixture(scope="module", params=METHODS)
def model(request, dataset):
    return rotorwave.train(dataset, request.param)


def classify(model, samples):
    return rotorwave.scan(samples, model, **TUNING).classification


@pytest.mark.parametrize("label", CLASS_OFFSETS_HZ)
def test_names_fresh_recordings(model, label):
    result = classify(model, emitter(label, seed=999))
    assert result.label == label
    assert sum(result.probabilities.values()) == pytest.approx(1)


@pytest.mark.parametrize("gain_db", [-20, 20])
def test_gain_changes_no_prediction(model, gain_db):
    # A mixture, so that the probabilities are not pinned at 0 and 1.
    samples = emitter("alpha", seed=1) + emitter("bravo", seed=2)
    scaled = classify(model, samples * np.float32(10 ** (gain_db / 20)))
    np.testing.assert_allclose(
        scaled.segment_probabilities, classify(model, samples).segment_probabilities, atol=1e-3
    )


def test_survives_save_and_load(model, tmp_path):
    model.save(tmp_path / "a.rwm")
    loaded = rotorwave.load_model(tmp_path / "a.rwm")
    samples = emitter("alpha", seed=1) + emitter("bravo", seed=2)
    assert loaded.to_json() == model.to_json()
    assert classify(loaded, samples) == classify(model, samples)


@pytest.mark.parametrize("name", METHODS)
def test_learns_two_classes(dataset, name):
    model = rotorwave.train(dataset, name, where="label!=bravo")
    for label in ("alpha", "charlie"):
        assert classify(model, emitter(label, seed=999)).label == label
