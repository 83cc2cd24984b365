"""The default model: its features, its copies, and when it looks at the channel."""

import numpy as np
import pytest
from signals import CLASS_OFFSETS_HZ, MODULATIONS, RATE_HZ, emitter, modulated, noise, tone

import rotorwave
from rotorwave.dsp import resample
from rotorwave.features.signature import scales
from rotorwave.features.signature.disturbance import DisturbedCopies
from rotorwave.features.signature.evidence import Evidence
from rotorwave.features.signature.extractor import COLUMNS, SignatureFeatures
from rotorwave.features.signature.snr_map import MapLayout
from rotorwave.models.signature import Signature
from rotorwave.simulation import compose_scene

LENGTH = 1 << 17


def features_of(samples):
    return SignatureFeatures(len(samples))(samples.astype(np.complex64)[None])[0]


def keyed(period, *, amplitude=5.0, length=LENGTH):
    pulses = np.arange(length) % period < period // 4
    return (amplitude * pulses * tone(length, 0.1) + noise(length, period)).astype(np.complex64)


@pytest.mark.parametrize(
    "silence",
    [
        noise(LENGTH),
        noise(300),
        noise(LENGTH) + 0.5 * tone(LENGTH, 0.21) + 0.3 * tone(LENGTH, -0.07) + 3,
        np.convolve(noise(LENGTH), [1, 0.4j], "same"),
        resample(noise(LENGTH), from_hz=3, to_hz=4) + 0.05 * noise(LENGTH * 4 // 3 + 1, 1),
        np.round(noise(LENGTH)),
        np.full(LENGTH, 0.1),
    ],
    ids=["noise", "short", "spurs", "tilted", "filtered", "coarse", "constant"],
)
def test_a_receiver_alone_leaves_no_trace(silence):
    assert not features_of(silence).any()


@pytest.mark.parametrize("kind", MODULATIONS)
@pytest.mark.parametrize("duty", [0.1, 1])
def test_bursts_and_steady_signals_are_seen(kind, duty):
    assert features_of(modulated(kind, seed=1, duty=duty, snr_db=8)).any()


def test_a_rhythm_is_seen_where_no_burst_is():
    pulses = np.arange(1 << 19) % 8192 < 4096
    evidence = Evidence(noise(1 << 19) * np.float32(1 + 0.015 * pulses), MapLayout(1 << 19))
    assert evidence.snr_map.everything.peaks.max() < 6
    assert evidence.holds_signal


def test_retuning_moves_only_the_channel():
    samples = keyed(4000)
    change = abs(features_of(samples * tone(LENGTH, 0.25)) - features_of(samples))
    assert change[COLUMNS["channel"]].max() > 3
    assert np.median(change) < 0.01
    assert change[COLUMNS["outline"]].max() < 0.01


def test_a_cyclic_prefix_peaks_at_the_symbol_length():
    samples = modulated("ofdm", seed=2, snr_db=0)
    assert 24 + Evidence(samples, MapLayout(len(samples))).repeats()[24:].argmax() == 64


def test_run_lengths_are_of_pulses_gaps_and_spacings():
    histograms, quantiles = scales.run_lengths(np.arange(1000) % 100 < 30, 1000)
    np.testing.assert_allclose(np.exp(quantiles[:, 2]), [30, 70, 100], rtol=1e-5)
    np.testing.assert_allclose(histograms.sum(axis=1), [10, 9, 9], rtol=1e-5)


@pytest.mark.parametrize("full", [256, 5000, 70_000, 3_000_000])
def test_any_length_down_to_the_least_gives_finite_features(full):
    extractor = SignatureFeatures(full)
    for length in {extractor.min_samples, min(full, 66_000)}:
        burst = (np.arange(length) > length // 2) * tone(length, 0.2)
        for samples in (burst, burst + 0.01 * noise(length), tone(length, 0.3)):
            features = extractor(samples.astype(np.complex64)[None])
            assert np.isfinite(features).all()
            assert features.any()


def test_copies_repeat_from_their_seed_and_keep_their_signal():
    segments = np.stack([keyed(period) for period in (3000, 4000, 5000, 6000)])
    extractor = SignatureFeatures(LENGTH)
    first, again, other = (
        DisturbedCopies(extractor, 20e6, ("wifi", "bluetooth"), True, 1, (0, n))(segments)
        for n in (0, 0, 1)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other, equal_nan=True)
    assert first.any(axis=1).all()


@pytest.mark.parametrize(
    ("classes", "rate_hz", "mixed_in"),
    [
        (["WiFi_5", "ble", "mini"], 20e6, {"zigbee", "microwave-oven"}),
        (["wifi-drone", "zigbee"], 20e6, {"wifi", "bluetooth", "microwave-oven"}),
        (["a", "b"], 250e3, set()),
    ],
)
def test_a_link_that_is_a_class_is_not_mixed_in(classes, rate_hz, mixed_in):
    method = Signature(sample_rate_hz=rate_hz, segment_ms=10)
    copier, *_ = method.copiers(method.extractor, 0, classes, 100)
    assert set(copier.interferers) == mixed_in


def test_it_is_the_default_and_follows_a_retuned_emitter(trained):
    model = trained("signature")
    assert rotorwave.Classifier().model == "signature"
    for kind in MODULATIONS:
        samples = modulated(kind, seed=40) * tone(40_000, -0.125)
        assert model.classify(rotorwave.open(samples, sample_rate_hz=RATE_HZ)).label == kind


def test_the_channel_is_used_where_nothing_else_tells_the_classes_apart(dataset):
    with pytest.warns(rotorwave.RotorwaveWarning, match="little but their frequency"):
        model = rotorwave.train(dataset)
    for label in CLASS_OFFSETS_HZ:
        recording = rotorwave.open(emitter(label, seed=999), sample_rate_hz=RATE_HZ)
        with pytest.warns(rotorwave.RotorwaveWarning, match="no centre"):
            assert model.classify(recording).label == label


def test_clean_training_carries_over_to_interference():
    names = ("background", "dji-mavic-2", "dji-mini-4-pro")

    def scene(name, seed, interference):
        return compose_scene(
            [name],
            center_frequency_hz=2440e6,
            duration_s=0.01,
            interference=interference,
            seed=seed,
        ).samples()

    data = {name: [scene(name, seed, "clean") for seed in range(4)] for name in names}
    model = rotorwave.train(data, sample_rate_hz=20e6, settings={"unknowns": False})
    right = [
        model.classify(rotorwave.open(scene(name, seed, "both"), sample_rate_hz=20e6)).label == name
        for name in names
        for seed in range(50, 55)
    ]
    assert np.mean(right) > 0.9


def test_real_transmitters_are_named(real_data):
    scores = rotorwave.evaluate(real_data / "ism-transmitters", folds=3, settings={"copies": 0})
    assert scores.recording_accuracy > 0.95
