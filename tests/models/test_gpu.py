"""What differs on a CUDA device. Without one, these are skipped."""

import json
import os
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import torch
from signals import CENTER_HZ, MODULATIONS, RATE_HZ, modulated
from torch import nn

import rotorwave
from rotorwave.models.deep import checkpoints, loop
from rotorwave.models.extraction import extract_features
from rotorwave.models.method import Run
from rotorwave.models.network_method import NetworkMethod
from rotorwave.models.registry import METHODS

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

NETWORKS = [name for name, kind in METHODS.items() if issubclass(kind, NetworkMethod)]


def fit(modulations, name, **settings):
    data = extract_features(modulations, METHODS[name].configure({"epochs": 3, **settings}))
    return data, data.fit(np.arange(len(data.features)), Run(device="cuda"))


def assert_same_weights(first, second):
    for name, weights in first.weights().items():
        np.testing.assert_array_equal(weights, second.weights()[name], err_msg=name)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_fit_repeats_and_agrees_with_its_onnx_form(modulations, name):
    data, network = fit(modulations, name)
    assert network.module.device.type == "cuda"
    np.testing.assert_allclose(
        network.portable().probabilities(data.features),
        network.probabilities(data.features),
        atol=5e-3,
    )
    assert_same_weights(network, fit(modulations, name)[1])


@pytest.mark.parametrize("name", ["md-net", "fusion-cnn"])
def test_a_resumed_fit_equals_one_that_never_stopped(modulations, name, monkeypatch):
    _, whole = fit(modulations, name)
    monkeypatch.setattr(checkpoints, "MIN_INTERVAL_S", 0)
    run_epoch = loop.Trainer.run_epoch

    def stop_in_third(trainer, number, *arguments):
        if number == 3:
            raise KeyboardInterrupt
        return run_epoch(trainer, number, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(loop.Trainer, "run_epoch", stop_in_third)
        with pytest.raises(KeyboardInterrupt):
            fit(modulations, name)
    with pytest.warns(rotorwave.RotorwaveWarning, match="after epoch 2"):
        assert_same_weights(whole, fit(modulations, name)[1])


def test_data_that_does_not_fit_the_device_gives_the_same_weights(modulations, monkeypatch):
    _, held = fit(modulations, "fusion-cnn")
    monkeypatch.setattr(loop, "memory_budget_bytes", lambda device: 0)
    assert_same_weights(held, fit(modulations, "fusion-cnn")[1])


def test_a_card_without_bfloat16_scales_its_loss(modulations, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: False)
    _, network = fit(modulations, "fusion-cnn")
    assert network.history[-1]["loss"] < network.history[0]["loss"]


def test_fits_give_their_memory_back(modulations):
    in_use = []
    for _ in range(4):
        fit(modulations, "md-net", epochs=1)
        in_use.append(torch.cuda.memory_allocated())
    assert in_use[3] - in_use[1] < 8e6


def own_network(shape, classes):
    layers = nn.Conv2d(1, 8, 5), nn.BatchNorm2d(8), nn.ReLU(), nn.AdaptiveAvgPool2d((4, 1))
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(32, classes))


@pytest.mark.parametrize(
    "model",
    ["md-net", "spectrogram-cnn", "fusion-cnn", rotorwave.Custom(own_network, "spectrogram")],
    ids=lambda model: getattr(model, "name", model),
)
def test_a_model_from_the_gpu_runs_where_there_is_none(model, tmp_path):
    data = {x: [modulated(x, seed=seed) for seed in range(6)] for x in MODULATIONS}
    catalog = rotorwave.open_dataset(data, sample_rate_hz=RATE_HZ, center_frequency_hz=CENTER_HZ)
    options = {"epochs": 8, "device": "cuda"}
    audit = rotorwave.audit(catalog, model, only="probes,grad-cam", folds=2, **options)
    assert audit.evaluations[0].recording_accuracy > 0.8
    trained = rotorwave.train(catalog, model, out=tmp_path / "m.rwm", **options)

    samples = modulated("chirp", seed=99)
    samples.tofile(capture := tmp_path / "new_433.92M_250k.cf32")
    command = ["-m", "rotorwave", "scan", capture, "--model", tmp_path / "m.rwm", "--json"]
    scanned = subprocess.run(
        [sys.executable, *command],
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
    )
    probabilities = json.loads(scanned.stdout)["classification"]["probabilities"]
    assert max(probabilities, key=probabilities.get) == "chirp"

    session = onnxruntime.InferenceSession(rotorwave.export(trained, tmp_path / "m.onnx"))
    features = trained.method.extractor(samples[None, : trained.method.segment_samples])
    inputs = {"features": features.reshape(-1, *trained.predictor.input_shape)}
    assert trained.classes[session.run(["probabilities"], inputs)[0][0].argmax()] == "chirp"
