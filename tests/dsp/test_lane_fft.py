import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import fft, special

from airwaves import gaussian
from rotorwave.dsp.gamma import log_chance_above, mean_quantile
from rotorwave.dsp.lane_fft import group_power, pooled_power, power_between
from rotorwave.recordings.sample_format import SampleFormat

SAMPLES = gaussian(23_456, np.random.default_rng(0)) * np.float32(0.1)
PAIRS = SampleFormat.parse("cf32").encode(SAMPLES)


@pytest.mark.parametrize("name", ["cf32", "ci16", "ci8", "cu8"])
@pytest.mark.parametrize(("size", "pooled"), [(8, 1), (16, 2), (32, 4), (256, 4), (512, 3)])
def test_pooled_power_agrees_with_scipy(name, size, pooled):
    pairs = SampleFormat.parse(name).encode(SAMPLES)[1:]
    window, offsets = (gaussian(count, np.random.default_rng(1)) for count in (size, 3))
    rows = len(pairs) // (size * pooled)
    frames = (pairs @ [1, 1j])[: rows * pooled * size].reshape(-1, size)
    frames -= offsets[(np.arange(len(frames)) // 5).clip(0, 2), None]
    expected = (np.abs(fft.fft(frames * window)) ** 2).reshape(rows, pooled, size).sum(axis=1)
    found = pooled_power(pairs, window, pooled=pooled, offsets=offsets, samples_per_offset=5 * size)
    np.testing.assert_allclose(found, expected, atol=1e-4 * expected.mean())


@pytest.mark.parametrize(
    ("length", "size", "groups"), [(1328, 2048, 8), (256, 256, 1), (4000, 4096, 32)]
)
def test_group_power_agrees_with_scipy(length, size, groups):
    window = gaussian(length, np.random.default_rng(1))
    frames = np.lib.stride_tricks.sliding_window_view(SAMPLES, length)[:: length // 2]
    power = (np.abs(fft.fft(frames * window, size)) ** 2).reshape(len(frames), groups, -1)
    means, peaks = group_power(PAIRS, window, size=size, groups=groups)
    np.testing.assert_allclose(means, power.mean(axis=2), rtol=1e-4)
    np.testing.assert_allclose(peaks, power.max(axis=2), rtol=1e-4)


def test_less_than_a_frame_gives_no_rows():
    window = np.ones(64, np.complex64)
    assert pooled_power(PAIRS[:63], window, pooled=1).shape == (0, 64)
    assert group_power(PAIRS[:63], window, size=64, groups=2)[0].shape == (0, 2)


@pytest.mark.parametrize(
    "call",
    [
        lambda: pooled_power(SAMPLES[:, None], np.ones(64), pooled=1),
        lambda: pooled_power(PAIRS[:, :1], np.ones(64), pooled=1),
        lambda: pooled_power(PAIRS.astype(">f4"), np.ones(64), pooled=1),
        lambda: pooled_power(PAIRS, np.ones(48), pooled=1),
        lambda: pooled_power(PAIRS, np.ones(4), pooled=1),
        lambda: pooled_power(PAIRS, np.ones(64), pooled=1, offsets=SAMPLES[:0]),
        lambda: group_power(PAIRS, np.ones(128), size=64, groups=2),
        lambda: group_power(PAIRS, np.ones(64), size=64, groups=3),
        lambda: power_between(PAIRS, np.ones(64), hop=64, edges=[0, 400]),
    ],
)
def test_what_would_be_read_out_of_bounds_is_refused(call):
    with pytest.raises(ValueError, match=r"\d|offsets"):
        call()


@pytest.mark.parametrize("count", [4, 16, 200, 3000])
@pytest.mark.parametrize("chance", [0.92, 0.5, 1e-3, 1e-9])
def test_gamma_tails_agree_with_scipy(count, chance):
    assert special.gammaincc(count, count * mean_quantile(count, chance)) == pytest.approx(
        chance, rel=0.01
    )
    mean = special.gammainccinv(count, chance) / count
    assert np.exp(log_chance_above(count, mean)) == pytest.approx(chance, rel=0.01)


def test_the_transform_is_right_on_a_processor_without_wide_vectors(tmp_path):
    """Eight lanes on 128-bit registers, as on ARM."""
    script = """
import numpy as np
from rotorwave.dsp import lane_fft, lanes
pairs = np.random.default_rng(0).integers(-128, 128, (2816, 2), np.int8)
expected = abs(np.fft.fft((pairs @ [1, 1j]).reshape(-1, 256))) ** 2
found = lane_fft.pooled_power(pairs, np.ones(256), pooled=1)
print(lanes.LANES, np.allclose(found, expected, atol=1e-4 * expected.mean()))
"""
    plain = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", script], env=plain).split() == [
        b"8",
        b"True",
    ]
