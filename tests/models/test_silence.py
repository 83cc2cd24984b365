"""A pause is not a drone, and a signal that never stops is not a pause."""

import numpy as np
import pytest
import scipy.signal
from signals import RATE_HZ, modulated, noise, tone

import rotorwave
from rotorwave.features import activity
from rotorwave.features.windows import IqWindows
from rotorwave.models.baselines import Mlp
from rotorwave.models.extraction import extract_features
from rotorwave.models.psd_lda import PsdLda


def transmitting(samples, length):
    return activity.transmitting(activity.band_extremes(samples.reshape(-1, length)))


def bursty(kind, seed):
    return modulated(kind, seed=seed, length=100_000, duty=0.1)


@pytest.fixture(scope="module")
def catalog():
    data = {kind: [bursty(kind, seed) for seed in range(4)] for kind in ("fsk", "background")}
    data["ofdm"] = [modulated("ofdm", seed=seed, length=100_000) for seed in range(4)]
    return rotorwave.open_dataset(data, sample_rate_hz=RATE_HZ)


@pytest.mark.parametrize("length", [256, 4096, 500_000])
def test_a_receivers_noise_is_no_transmission(length):
    count = 2_000_000 // length * length
    tilted = scipy.signal.lfilter([1, 0.3], 1, noise(count)) + 5 + 0.1 * tone(count, 0.2)
    assert not transmitting(tilted.astype(np.complex64), length).any()


@pytest.mark.parametrize("gain", [1e-4, 1, 1e3])
def test_bursts_are_found_at_any_gain_also_when_they_fill_a_segment_and_the_band(gain):
    samples = noise(100_000)
    samples[21_000:23_000] += tone(2000, 0.3)
    samples[60_000:70_000] *= 3
    assert np.flatnonzero(transmitting(samples * np.float32(gain), 10_000)).tolist() == [2, 6]


def test_a_signal_that_never_stops_has_no_pauses():
    assert transmitting(modulated("ofdm", seed=0), 10_000).all()
    # One that fills the band cannot be told from noise, so none of it is called a pause.
    assert not activity.pauses(transmitting(noise(40_000), 10_000)).any()


def test_windows_go_to_the_burst_unless_labelling_is_plain():
    samples = noise(16_384 * 20)
    samples[100_000:130_000] += 2 * tone(30_000, 0.1)
    assert set(IqWindows(16_384, 4, True).starts(samples) // 16_384) == {6, 7}
    assert (IqWindows(16_384, 4, False).starts(samples) // 16_384).tolist() == [2, 7, 12, 17]


def test_pauses_are_left_out_by_default_and_kept_by_plain_labelling(catalog):
    data = extract_features(catalog, Mlp())
    everything = np.arange(96)
    background, fsk, ofdm = np.bincount(data.examples(everything, 0, data.method, ()).targets)
    assert (background, ofdm) == (32, 32)
    assert 4 <= fsk <= 8
    assert len(data.examples(everything, 0, Mlp(labelling="plain"), ())) == 96
    np.testing.assert_array_equal(extract_features(catalog, PsdLda()).silent, data.silent)


def test_noise_is_not_named_a_drone_and_one_burst_is(catalog):
    model = rotorwave.train(catalog, "mlp", epochs=8)
    quiet, active = (
        model.classify(rotorwave.open(bursty(kind, 50), sample_rate_hz=RATE_HZ))
        for kind in ("background", "fsk")
    )
    assert (quiet.label, active.label) == ("background", "fsk")
    assert quiet.probabilities["fsk"] < 0.2
    assert active.segment_votes.sum() <= 2


def test_evaluation_votes_as_scan_does(catalog):
    model = rotorwave.train(catalog, "mlp", epochs=1)
    data = extract_features(catalog, model.method)
    _, votes = data.vote(np.arange(96), model.predictor.probabilities(data.features))
    scanned = [list(model.classify(entry.recording).probabilities.values()) for entry in catalog]
    np.testing.assert_allclose(model.rejector.calibrated(votes), scanned, atol=1e-6)
