import numpy as np
import pytest
from signals import noise

from rotorwave.dsp.statistics import Moments, clip_ratio


@pytest.mark.parametrize("scale", [1e-20, 1e-3, 1e20])
def test_merged_moments_match_float64_under_a_large_dc_offset(scale):
    samples = (noise(200_001) + (300 - 100j)) * np.float32(scale)
    moments = Moments.of(samples[:70_000]).merge(Moments.of(samples[70_000:]))
    exact = samples.astype(complex)
    planes = np.stack([exact.real, exact.imag])
    np.testing.assert_allclose(moments.mean, planes.mean(axis=1), rtol=1e-7)
    np.testing.assert_allclose(moments.covariance, np.cov(planes, bias=True), rtol=1e-3)
    assert moments.mean_power == pytest.approx(np.mean(abs(exact) ** 2), rel=1e-6, abs=0)
    assert moments.peak_power == pytest.approx(np.max(abs(exact) ** 2), rel=1e-6, abs=0)


def test_special_values_are_counted_and_kept_out_of_the_levels():
    samples = np.array([0, 0.5, 1j, -0.99, complex(0, np.nan), np.inf, -np.inf], np.complex64)
    moments = Moments.of(samples)
    assert (moments.count, moments.nan_count, moments.inf_count) == (4, 1, 2)
    assert (moments.zero_count, moments.clipped_count, moments.peak_power) == (1, 2, 1)


def test_a_sample_clipped_in_both_components_counts_once():
    assert clip_ratio(np.array([1 - 1j, 0.98j, 0.1, -1], np.complex64)) == 0.5
