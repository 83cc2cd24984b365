from itertools import pairwise

import numpy as np
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st
from signals import noise, tone

from rotorwave.core.errors import InputError
from rotorwave.dsp import Resampler, resample, shift_frequency
from rotorwave.dsp.resampling import FLAT_BAND

factors = st.integers(1, 200)


@given(factors, factors, st.integers(1, 3000))
def test_resample_matches_scipy(up, down, length):
    samples = noise(length)
    expected = scipy.signal.resample_poly(samples.astype(complex), up, down)
    result = resample(samples, from_hz=down * 1e5, to_hz=up * 1e5)
    assert result.dtype == np.complex64
    np.testing.assert_allclose(result, expected, atol=1e-5)


@pytest.mark.parametrize(("up", "down"), [(125, 128), (1, 240), (3, 1), (625, 4096)])
def test_long_and_stacked_input_matches_scipy(up, down):
    samples = noise(1_200_000).reshape(2, -1)
    expected = scipy.signal.resample_poly(samples, up, down, axis=-1)
    np.testing.assert_allclose(resample(samples, from_hz=down, to_hz=up), expected, atol=1e-5)


@given(factors, factors, st.lists(st.floats(0, 1), max_size=4))
def test_blocks_match_the_whole(up, down, cuts):
    samples = noise(4000)
    whole = resample(samples, from_hz=down, to_hz=up)
    resampler = Resampler.between(down, up)
    for start, stop in pairwise(sorted({0, len(whole), *(int(c * len(whole)) for c in cuts)})):
        low, high = resampler.input_range(start, stop)
        low = max(low, 0)
        block = resampler.apply(samples[low:high], first_sample=low, start=start, stop=stop)
        np.testing.assert_allclose(block, whole[start:stop], atol=1e-5)


def test_the_stated_band_is_flat():
    edge = resample(tone(40_000, FLAT_BAND / 8), from_hz=4, to_hz=1)[100:-100]
    assert abs(20 * np.log10(np.abs(edge).mean())) < 0.1


@pytest.mark.parametrize("to_hz", [0, -1, float("nan"), float("inf"), 1e-3])
def test_impossible_rates_are_refused(to_hz):
    with pytest.raises(InputError, match="Cannot resample"):
        resample(noise(10), from_hz=1e6, to_hz=to_hz)


def test_shift_matches_the_exact_exponential():
    samples = noise(100_001)
    expected = samples * np.exp(2j * np.pi * -1.234567e6 / 20e6 * np.arange(len(samples)))
    shifted = shift_frequency(samples, shift_hz=-1.234567e6, sample_rate_hz=20e6)
    np.testing.assert_allclose(shifted, expected, atol=1e-5)


def test_shift_keeps_its_phase_across_blocks_hours_into_a_recording():
    samples, late = noise(10_000), 10**12
    settings = {"shift_hz": 7_654_321.5, "sample_rate_hz": 60e6}
    whole = shift_frequency(samples, first_sample=late, **settings)
    tail = shift_frequency(samples[777:], first_sample=late + 777, **settings)
    np.testing.assert_allclose(tail, whole[777:], atol=1e-5)
