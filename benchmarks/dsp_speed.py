"""The signal-processing kernels beside SciPy's, on simulated noise.

python benchmarks/dsp_speed.py
"""

from functools import partial

import numpy as np
from measuring import finish, noise, report, side_by_side
from scipy import signal

from rotorwave import dsp


def compare_welch(length: int, **target: float) -> None:
    samples = noise(length)
    ours = partial(dsp.welch_psd, samples, 1024)
    theirs = partial(signal.welch, samples, nperseg=1024, detrend=False, return_onesided=False)
    np.testing.assert_allclose(ours(), np.fft.fftshift(theirs()[1]), rtol=1e-4)
    ours_s, theirs_s = side_by_side(ours, theirs)
    report(f"welch_psd, {length:,} samples", length / ours_s / 1e6, "MS/s")
    report("  against scipy.signal.welch", theirs_s / ours_s, "times", **target)


def compare_resampling(length: int, from_hz: int, to_hz: int) -> None:
    samples = noise(length)
    ours_s, theirs_s = side_by_side(
        partial(dsp.resample, samples, from_hz=from_hz * 1e6, to_hz=to_hz * 1e6),
        partial(signal.resample_poly, samples, to_hz, from_hz),
    )
    report(f"resample, {from_hz} to {to_hz} MS/s", length / ours_s / 1e6, "MS/s")
    report("  against scipy.signal.resample_poly", theirs_s / ours_s, "times", at_least=2)


if __name__ == "__main__":
    compare_welch(30_000, at_least=2)
    compare_welch(3_000_000, at_least=20)
    compare_welch(30_000_000, at_least=20)
    compare_resampling(6_000_000, 60, 20)
    compare_resampling(6_000_000, 56, 60)
    finish()
