"""MD-Net's augmentation against known answers."""

import numpy as np
import pytest
import scipy.signal
from signals import modulated, noise, tone

import rotorwave
from rotorwave.dsp import welch_psd
from rotorwave.features import masking
from rotorwave.features.masking import Masking
from rotorwave.models.extraction import extract_features
from rotorwave.models.method import Run
from rotorwave.models.psd_lda import PsdLda

STFT = scipy.signal.ShortTimeFFT.from_window(
    "hann", 1, 256, 192, fft_mode="twosided", phase_shift=None
)


def rng(seed=0):
    return np.random.default_rng(seed)


def batch(count=8, length=4096, cycles=0.125):
    return np.stack([tone(length, cycles) + noise(length, seed) / 10 for seed in range(count)])


def power(samples):
    return np.mean(abs(samples) ** 2)


def test_a_mask_equals_zeroing_the_whole_stft_and_inverting_it(monkeypatch):
    band = np.zeros((1, 10, 256), bool)
    band[..., 40:46] = True
    monkeypatch.setattr(masking, "place_mask", lambda *_, **__: band)
    samples = batch(1)
    masked = masking.mask_time_frequency(samples, rng(), count=1, fill_snr_db=300)
    # The window's first weight is zero, and SciPy numbers a frame by its middle.
    first = np.flatnonzero(masked != samples)[0] // 64 + 2 - STFT.p_min
    whole = STFT.stft(samples[0])
    whole[40:46, first : first + 10] = 0
    np.testing.assert_allclose(masked[0], STFT.istft(whole, k1=4096), atol=1e-5)


@pytest.mark.parametrize("cycles", [-0.49, 0, 0.125])
def test_masks_lie_beside_the_track_and_spare_the_core(cycles):
    frames = batch(50, cycles=cycles)[:, :2560].reshape(50, 10, 256) * np.hanning(256)
    masks = masking.place_mask(abs(np.fft.fft(frames)) ** 2, rng(), bins=6)
    assert (masks.sum(axis=(1, 2)) == 10 * 6).all()
    offsets = (np.nonzero(masks)[2] - round(cycles * 256) + 128) % 256 - 128
    assert 2 < abs(offsets).min() < abs(offsets).max() <= 14
    assert offsets.min() < 0 < offsets.max()


def test_masks_never_cover_more_than_a_fifth(monkeypatch):
    masks, place = [], masking.place_mask
    monkeypatch.setattr(
        masking, "place_mask", lambda *a, **k: masks.append(place(*a, **k)) or masks[-1]
    )
    masking.mask_time_frequency(batch(1, 1024), rng(), frames=200, bins=64)
    assert 0.15 < sum(mask.sum() for mask in masks) / (13 * 256) <= 0.2


def test_the_fill_is_forty_db_below_what_it_covers():
    samples = batch()
    filled, emptied = (
        masking.mask_time_frequency(samples, rng(), fill_snr_db=db) for db in (40, 300)
    )
    # Random cells are not a consistent STFT, so about three quarters of their power is lost.
    assert -48 < 10 * np.log10(power(filled - emptied) / power(samples - emptied)) < -40


def test_drift_is_smooth_and_phase_noise_is_white_and_neither_changes_amplitude():
    carrier = np.ones((4, 40_000), np.complex64)
    drifted = masking.drift_frequency(carrier, rng(), spread_rad=0.5)
    jittered = masking.add_phase_noise(carrier, rng(), spread_rad=0.02)
    np.testing.assert_allclose(abs(np.vstack([drifted, jittered])), 1, atol=1e-6)
    assert np.angle(drifted).std() > 0.3
    assert abs(np.diff(np.angle(drifted))).max() < 0.003
    assert np.diff(np.angle(jittered)).std() == pytest.approx(0.02 * 2**0.5, rel=0.02)


def test_noise_follows_each_rows_level():
    samples = batch(2) * np.float32([[1], [1e-3]])
    for row, added in zip(
        samples, masking.add_noise(samples, rng(), snr_db=40) - samples, strict=True
    ):
        assert power(added) / power(row) == pytest.approx(1e-4, rel=0.1)


def test_the_triggers_and_the_seed(monkeypatch):
    samples, masked = batch(600, 1024), []
    output, changed = Masking().apply(samples, rng())
    assert changed.mean() == pytest.approx(0.5, abs=0.05)
    np.testing.assert_array_equal((output != samples).any(axis=1), changed)
    np.testing.assert_array_equal(output, Masking().apply(samples, rng())[0])
    np.testing.assert_array_equal(samples, batch(600, 1024))
    monkeypatch.setattr(masking, "mask_time_frequency", lambda x, *_, **__: masked.append(x) or x)
    changed = Masking().apply(samples, rng())[1]
    assert len(masked[0]) / changed.sum() == pytest.approx(0.7, abs=0.07)


def test_the_gate_refuses_what_changes_the_spectrum():
    samples = batch(40)
    output, changed = Masking(phase_noise_rad=1).apply(samples, rng())
    assert not changed.any()
    np.testing.assert_array_equal(welch_psd(output), welch_psd(samples))


def test_any_model_gets_copies_of_its_training_segments_and_no_others(modulations):
    data = extract_features(modulations, PsdLda(segment_ms=10, masking=True))
    chosen = np.arange(0, 60, 2)
    examples = data.examples(chosen, 0, data.method, ())
    originals, copies = (examples[examples.augmented == flag] for flag in (False, True))
    np.testing.assert_array_equal(originals.features, data.features[chosen])
    assert 5 < len(copies) < 25
    distances = np.linalg.norm(copies.features.read()[:, None] - data.features.read(), axis=2)
    assert distances.min() > 0
    assert set(distances.argmin(axis=1)) <= set(chosen)
    assert not examples.split(0.2, seed=0)[1].augmented.any()


def test_the_search_keeps_the_size_that_validates_best(modulations, monkeypatch):
    fit = PsdLda.fit

    def sabotaged(method, examples, run):
        if method.mask_bins != 12:
            examples = examples[np.arange(len(examples))]
            examples.targets[:] = (examples.targets + 1) % 3
        return fit(method, examples, Run())

    monkeypatch.setattr(PsdLda, "fit", sabotaged)
    model = rotorwave.train(modulations, "psd-lda", segment_ms=10, settings={"mask_search": "on"})
    assert (model.method.masking, model.method.mask_frames, model.method.mask_bins) == (
        True,
        20,
        12,
    )
    fresh = rotorwave.open(modulated("fsk", seed=99), sample_rate_hz=250e3)
    assert model.classify(fresh).label == "fsk"
