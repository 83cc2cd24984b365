import numpy as np
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st
from signals import noise, tone

from rotorwave.core import parallel
from rotorwave.core.errors import InputError
from rotorwave.dsp import bin_frequencies_hz, spectra, spectrogram, welch_psd

TWO_SIDED = {"window": "hann", "detrend": False, "return_onesided": False}


def scipy_welch(samples, n_fft, **settings):
    frequencies, psd = scipy.signal.welch(samples, nperseg=n_fft, **TWO_SIDED, **settings)
    return np.fft.fftshift(frequencies), np.fft.fftshift(psd, axes=-1)


@pytest.mark.parametrize(
    ("length", "n_fft"), [(1024, 1024), (12_500, 1024), (1_300_001, 1024), (9_000, 255), (50, 2)]
)
def test_welch_matches_scipy(length, n_fft):
    samples = noise(length) + tone(length, 0.11)
    frequencies, expected = scipy_welch(samples.astype(complex), n_fft, fs=2e6)
    psd = welch_psd(samples, n_fft, sample_rate_hz=2e6)
    assert psd.dtype == np.float32
    np.testing.assert_allclose(psd, expected, rtol=1e-4)
    np.testing.assert_allclose(bin_frequencies_hz(n_fft, sample_rate_hz=2e6), frequencies)


def test_welch_takes_real_strided_and_stacked_input_and_leaves_it_alone():
    stacked = noise(6 * 8000).reshape(2, 3, 8000)
    original = stacked.copy()
    for samples in (stacked, stacked.real, stacked[..., ::2], stacked[0, 0].tolist()):
        expected = scipy_welch(np.asarray(samples, complex), 256)[1]
        np.testing.assert_allclose(welch_psd(samples, 256), expected, rtol=1e-4)
    np.testing.assert_array_equal(stacked, original)


@given(st.data())
def test_pooled_spectrogram_is_the_mean_of_scipys_frames(data):
    n_fft = data.draw(st.sampled_from([64, 1024, 16384]))
    hop = data.draw(st.integers(n_fft // 4, n_fft))
    frames = data.draw(st.integers(1, 150))
    columns = data.draw(st.integers(1, frames))
    samples = noise(2 * (n_fft + hop * (frames - 1))).reshape(2, -1)
    full = scipy.signal.spectrogram(samples, nperseg=n_fft, noverlap=n_fft - hop, **TWO_SIDED)[2]
    full = np.fft.fftshift(full, axes=1).reshape(2, 16, -1, frames).mean(axis=2)
    edges = np.arange(columns + 1) * frames // columns
    expected = np.add.reduceat(full, edges[:-1], axis=-1) / np.diff(edges)
    pooled = spectrogram(samples, n_fft, hop=hop, columns=columns, bins=16)
    np.testing.assert_allclose(pooled, expected, rtol=1e-4)


def test_blocks_average_to_the_whole():
    samples = noise(512 * 3001)
    blocks = [samples[start : start + 512 * 1001] for start in range(0, 512 * 3000, 512 * 1000)]
    by_block = np.mean([welch_psd(block) for block in blocks], axis=0)
    np.testing.assert_allclose(by_block, welch_psd(samples), rtol=1e-5)


def test_result_does_not_depend_on_the_number_of_threads(monkeypatch):
    samples = noise(3_000_000)
    results = []
    for cores in (1, 5):
        monkeypatch.setattr(parallel, "available_workers", lambda cores=cores: cores)
        results.append(welch_psd(samples))
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_fft": 4096}, "fewer than n_fft"),
        ({"n_fft": 0}, "at least 2"),
        ({"columns": 9}, "3 frames"),
        ({"bins": 100}, "must divide"),
    ],
)
def test_impossible_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        spectrogram(noise(2048), **settings)


@pytest.mark.parametrize(
    ("n_fft", "hop", "columns"), [(1024, 512, 1), (128, 37, 7), (16, 16, 3), (4096, 2048, 5)]
)
def test_the_compiled_kernel_for_long_signals_agrees_with_the_other(
    monkeypatch, n_fft, hop, columns
):
    length = 1_200_003
    signals = np.stack([noise(length, seed) + 30 * tone(length, 0.11) for seed in (0, 1)])
    with monkeypatch.context() as patch:
        patch.setattr(spectra, "_sum_blocks", None)
        compiled = spectra.spectrogram(signals, n_fft, hop=hop, columns=columns)
    monkeypatch.setattr(spectra, "_sum_in_lanes", None)
    monkeypatch.setattr(spectra, "_MAX_LANE_FFT", 0)
    expected = spectra.spectrogram(signals, n_fft, hop=hop, columns=columns)
    np.testing.assert_allclose(compiled, expected, rtol=1e-4)
