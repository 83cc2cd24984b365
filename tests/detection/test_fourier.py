import numpy as np
import pytest
from scipy import fft

from airwaves import gaussian
from rotorwave.detection.bursts.fourier import group_power, pooled_power
from rotorwave.recordings.sample_format import SampleFormat

SAMPLES = gaussian(23_456, np.random.default_rng(0)) * np.float32(0.1)


@pytest.mark.parametrize("name", ["cf32", "ci16", "ci8", "cu8", "ci16_be", "ri16", "cf64"])
@pytest.mark.parametrize(("size", "pooled"), [(8, 1), (32, 4), (256, 4), (512, 3)])
def test_pooled_power_agrees_with_scipy(name, size, pooled):
    stored = SampleFormat.parse(name)
    values, window = stored.encode(SAMPLES), gaussian(size, np.random.default_rng(1))
    whole = len(values) // (size * pooled) * size * pooled
    frames = stored.decode(values)[:whole].reshape(-1, pooled, size)
    expected = (np.abs(fft.fft(frames * window)) ** 2).sum(axis=1)
    found = pooled_power(values, stored, window, pooled=pooled)
    np.testing.assert_allclose(found, expected, atol=1e-4 * expected.mean())


@pytest.mark.parametrize(("length", "size", "groups"), [(1333, 2048, 8), (256, 256, 1)])
def test_group_power_agrees_with_scipy(length, size, groups):
    stored, window = SampleFormat.parse("cf32"), gaussian(length, np.random.default_rng(1))
    frames = np.lib.stride_tricks.sliding_window_view(SAMPLES, length)[:: length // 2]
    power = (np.abs(fft.fft(frames * window, size)) ** 2).reshape(len(frames), groups, -1)
    means, peaks = group_power(stored.encode(SAMPLES), stored, window, size=size, groups=groups)
    np.testing.assert_allclose(means, power.mean(axis=2), rtol=1e-4)
    np.testing.assert_allclose(peaks, power.max(axis=2), rtol=1e-4)


def test_less_than_a_frame_gives_no_rows():
    stored, window = SampleFormat.parse("cf32"), np.ones(64, np.complex64)
    values = stored.encode(SAMPLES[:63])
    assert pooled_power(values, stored, window, pooled=1).shape == (0, 64)
    assert group_power(values, stored, window, size=64, groups=2)[0].shape == (0, 2)
