"""What every registered model must do."""

import json
import pickle

import numpy as np
import onnx
import onnxruntime
import pytest
from signals import MODULATIONS, RATE_HZ, modulated

import rotorwave
from rotorwave.models.cost import measure_cost
from rotorwave.models.registry import METHODS

# A mixture, so that the probabilities are not pinned at 0 and 1.
MIXTURE = modulated("fsk", seed=7, length=30_000) + modulated("ofdm", seed=8, length=30_000)


@pytest.fixture(params=METHODS)
def model(request, trained):
    return trained(request.param)


def classify(model, samples):
    return model.classify(rotorwave.open(samples, sample_rate_hz=RATE_HZ))


def features_of(model, samples):
    return model.method.extractor(samples.reshape(-1, model.method.segment_samples))


def test_learns_three_modulations_from_a_few_short_recordings(model):
    cases = [(kind, seed) for kind in MODULATIONS for seed in range(100, 105)]
    results = [classify(model, modulated(kind, seed=seed, length=10_000)) for kind, seed in cases]
    assert np.mean([x.label == kind for x, (kind, _) in zip(results, cases, strict=True)]) > 0.85
    assert sum(results[0].probabilities.values()) == pytest.approx(1)


@pytest.mark.parametrize("gain_db", [-20, 20])
def test_gain_changes_no_prediction(model, gain_db):
    scaled = classify(model, MIXTURE * np.float32(10 ** (gain_db / 20)))
    np.testing.assert_allclose(
        scaled.segment_probabilities, classify(model, MIXTURE).segment_probabilities, atol=1e-3
    )


def test_survives_save_and_load_and_a_trip_to_another_process(model, tmp_path):
    model.save(tmp_path / "a.rwm")
    loaded = pickle.loads(pickle.dumps(rotorwave.load_model(tmp_path / "a.rwm")))
    assert loaded.to_json() == model.to_json()
    assert classify(loaded, MIXTURE) == classify(model, MIXTURE)


@pytest.mark.filterwarnings("ignore:.*shorter than")
def test_takes_a_short_recording_and_leaves_out_damage(model):
    assert classify(model, MIXTURE[:1500]).segments == 1
    damaged = MIXTURE.copy()
    damaged[5], damaged[10_000:20_000] = np.nan, 0
    with pytest.warns(rotorwave.RotorwaveWarning, match="leaving out 2 of 3"):
        assert np.isfinite(classify(model, damaged).segment_probabilities).all()


def test_the_export_gives_the_same_probabilities_and_says_what_to_feed_it(model, tmp_path):
    path = rotorwave.export(model, tmp_path / "a.onnx")
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    features = features_of(model, MIXTURE)
    inputs = features.reshape(-1, *session.get_inputs()[0].shape[1:])
    (probabilities,) = session.run(["probabilities"], {"features": inputs})
    np.testing.assert_allclose(probabilities, model.predictor.probabilities(features), atol=1e-4)
    metadata = session.get_modelmeta().custom_metadata_map
    assert json.loads(metadata["classes"]) == sorted(MODULATIONS)
    assert "segments of 10000 samples" in metadata["preprocessing"]


def test_has_a_representation_and_a_cost(model):
    features = features_of(model, MIXTURE)
    vectors = model.predictor.representation(features)
    assert vectors.ndim == 2
    assert len(np.unique(vectors, axis=0)) == 3
    cost = measure_cost(model.predictor, features)
    assert min(cost.parameters, cost.flops, cost.latency_ms) > 0


@pytest.mark.parametrize("name", ["psd-lda", "random-forest", "md-net"])
def test_learns_two_classes(modulations, name):
    model = rotorwave.train(modulations, name, where="label!=ofdm")
    for kind in ("fsk", "chirp"):
        assert classify(model, modulated(kind, seed=999, length=10_000)).label == kind
