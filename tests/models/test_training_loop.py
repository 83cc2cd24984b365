from dataclasses import replace

import numpy as np
import pytest
import torch
from signals import RATE_HZ, modulated

import rotorwave
from rotorwave import InputError, RotorwaveWarning
from rotorwave.core.cache import cache_folder
from rotorwave.models.baselines import Cnn2d, Dnn
from rotorwave.models.deep import checkpoints, loop
from rotorwave.models.deep.schedule import finished, learning_rate
from rotorwave.models.examples import Examples
from rotorwave.models.fusion_cnn import FusionCnn
from rotorwave.models.md_net import MdNet
from rotorwave.models.method import Run
from rotorwave.models.predictors import best_epoch


def clouds(counts=(60, 60, 60), separation=0.4):
    """Overlapping classes of vectors, from no extractor of ours, in groups of five."""
    rng = np.random.default_rng(0)
    targets = np.repeat(range(len(counts)), counts)
    centers = separation * rng.standard_normal((len(counts), 70))
    features = (centers[targets] + rng.standard_normal((len(targets), 70))).astype(np.float32)
    return replace(Examples.of(features, targets), groups=np.arange(len(targets)) // 5)


def outputs(method, seed=0):
    return method.fit(clouds(), Run(seed)).probabilities(clouds().features)


def history(*validation_losses):
    return [
        {"epoch": number, "validation_loss": loss, "learning_rate": 1e-3}
        for number, loss in enumerate(validation_losses, 1)
    ]


def test_validation_takes_whole_groups_from_every_class():
    training, validation = clouds((100, 40, 15)).split(0.15, seed=3)
    assert not set(training.groups) & set(validation.groups)
    assert np.bincount(validation.targets).tolist() == [15, 5, 5]
    assert len(training) == 130


def test_too_few_groups_train_without_validation_and_say_so():
    with pytest.warns(RotorwaveWarning, match="Too few groups"):
        network = Dnn(epochs=2).fit(clouds((10, 10)), Run())
    assert [epoch["validation_loss"] for epoch in network.history] == [None, None]


def test_the_scaler_sees_no_validation_group():
    training, _ = clouds().split(0.15, seed=0)
    mean = Dnn(epochs=1).fit(clouds(), Run()).weights()["front.mean"]
    np.testing.assert_allclose(mean, training.features.read().mean(axis=0), atol=1e-6)


def test_a_seed_repeats_a_fit_and_leaves_the_callers_generator_alone():
    state, method = torch.get_rng_state(), MdNet(epochs=2)
    np.testing.assert_array_equal(outputs(method), outputs(method))
    assert not np.allclose(outputs(method), outputs(method, seed=1))
    assert torch.equal(state, torch.get_rng_state())


def test_it_stops_early_and_keeps_the_best_weights():
    examples = clouds(separation=0.15)
    network = Dnn(epochs=100, patience=4).fit(examples, Run())
    best = best_epoch(network.history)
    assert len(network.history) == best + 4
    _, validation = examples.split(0.15, seed=0)
    right = network.probabilities(validation.features)[range(len(validation)), validation.targets]
    assert -np.log(right).mean() == pytest.approx(
        network.history[best - 1]["validation_loss"], 1e-4
    )


def test_the_schedules():
    assert learning_rate(MdNet(), history(1, 2, 2)) == 1e-3
    assert learning_rate(MdNet(), history(1, 2, 2, 2)) == 5e-4
    assert learning_rate(FusionCnn(), history(*[1] * 20)) == pytest.approx((1e-3 + 1e-6) / 2)
    assert not finished(FusionCnn(), history(*range(1, 40)))


@pytest.mark.parametrize("method", [MdNet(epochs=4), Cnn2d(epochs=4)], ids=["md-net", "cnn-2d"])
def test_an_interrupted_fit_resumes_to_the_same_weights(method, monkeypatch):
    expected, run_epoch, started = outputs(method), loop.Trainer.run_epoch, []

    def interrupted_once(trainer, number, *arguments):
        started.append(number)
        if started == [1, 2, 3]:
            raise KeyboardInterrupt
        return run_epoch(trainer, number, *arguments)

    monkeypatch.setattr(checkpoints, "MIN_INTERVAL_S", 0)
    monkeypatch.setattr(loop.Trainer, "run_epoch", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        outputs(method)
    with pytest.warns(RotorwaveWarning, match="Resuming .* after epoch 2"):
        np.testing.assert_array_equal(outputs(method), expected)
    assert started == [1, 2, 3, 3, 4]
    assert not list((cache_folder() / "checkpoints").iterdir())


def test_a_damaged_checkpoint_starts_the_fit_again(monkeypatch, tmp_path):
    expected = outputs(Dnn(epochs=2))
    (path := tmp_path / "checkpoint").write_bytes(b"not a checkpoint")
    monkeypatch.setattr(loop, "cache_path", lambda *_: path)
    np.testing.assert_array_equal(outputs(Dnn(epochs=2)), expected)


def test_data_that_does_not_fit_in_memory_trains_alike(monkeypatch):
    def fit():
        settings = {"width": 2, "min_steps": 2, "sample_rate_hz": RATE_HZ}
        data = {k: [modulated(k, seed=s) for s in range(3)] for k in ("fsk", "ofdm")}
        return rotorwave.train(
            data, "vgg11", epochs=2, segment_ms=160, settings=settings, sample_rate_hz=RATE_HZ
        )

    held = fit()
    assert held.method.extractor.count == 2
    monkeypatch.setattr(loop, "memory_budget_bytes", lambda device: 0)
    assert fit().predictor.history == held.predictor.history


def test_a_loss_that_is_not_finite_stops_with_the_cure():
    with pytest.raises(InputError, match=r"epoch \d+: the loss became (nan|inf).*learning_rate"):
        Dnn(learning_rate=1e15).fit(clouds(), Run())


def test_class_weights_favour_the_rare_class():
    examples = clouds((400, 20), separation=0)
    plain, weighted = (
        Dnn(epochs=1, class_weights=flag).fit(examples, Run()).probabilities(examples.features)
        for flag in (False, True)
    )
    assert weighted[:, 1].mean() > 2 * plain[:, 1].mean()


def test_fine_tuning_keeps_what_was_learned_and_adds_a_class(trained):
    parent = trained("cnn-1d")
    data = {k: [modulated(k, seed=s, length=10_000) for s in range(5)] for k in ("noise", "ofdm")}
    frozen, tuned = (
        rotorwave.train(data, start_from=parent, settings=settings, sample_rate_hz=RATE_HZ)
        for settings in ({"learning_rate": 1e-9, "epochs": 1}, {})
    )
    before, after = parent.predictor.weights(), frozen.predictor.weights()
    np.testing.assert_array_equal(after["front.mean"], before["front.mean"])
    np.testing.assert_allclose(after["encoder.1.weight"], before["encoder.1.weight"], atol=1e-6)
    np.testing.assert_allclose(after["output.weight"][1], before["output.weight"][2], atol=1e-6)
    assert (tuned.classes, tuned.not_drones) == (("noise", "ofdm"), ("noise",))
    for kind in tuned.classes:
        assert (
            tuned.classify(rotorwave.open(modulated(kind, seed=9), sample_rate_hz=RATE_HZ)).label
            == kind
        )
