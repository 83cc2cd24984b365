"""Changing the sample rate and the centre frequency, whole or a block at a time."""

import math
from fractions import Fraction
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from rotorwave.core.errors import InputError
from rotorwave.core.parallel import ordered_map
from rotorwave.dsp.types import Floats, Samples

# The filter of scipy.signal.resample_poly.
_ZERO_CROSSINGS = 10
_KAISER_BETA = 5.0
# Share of the narrower rate over which that filter is flat to 0.1 dB.
FLAT_BAND = 0.85

_MAX_FACTOR = 20_000
# Outputs per matrix: more waste work on the zeros around the band, fewer starve the product.
_GROUP_OUTPUTS = 16
# Multiplications per matrix product, below the size at which BLAS starts threads of its own.
_PRODUCT_SIZE = 1 << 18
_JOB_SAMPLES = 1 << 18
_PHASOR_SAMPLES = 4096


def resample(samples: ArrayLike, *, from_hz: float, to_hz: float) -> Samples:
    """Resample shape (..., n) along its last axis, as ``scipy.signal.resample_poly`` does."""
    signal = np.asarray(samples, dtype=np.complex64)
    resampler = Resampler.between(from_hz, to_hz)
    length = resampler.output_length(signal.shape[-1])
    if signal.ndim == 1:
        return resampler.apply(signal, first_sample=0, start=0, stop=length)
    result = np.empty((*signal.shape[:-1], length), np.complex64)
    for row in np.ndindex(signal.shape[:-1]):
        result[row] = resampler.apply(signal[row], first_sample=0, start=0, stop=length)
    return result


class Resampler:
    """A polyphase resampler that computes any range of its output from a range of its input.

    It keeps no state between calls, so blocks can be handed to threads in any order. The
    filter's phases are laid out as small banded matrices, which turns filtering into matrix
    products over a strided view of the input.
    """

    def __init__(self, up: int, down: int) -> None:
        self.up, self.down = up, down
        self._half_taps = 0 if up == down else _ZERO_CROSSINGS * max(up, down)
        group_outputs = max(2, min(_GROUP_OUTPUTS, 8 * _GROUP_OUTPUTS * up // down))
        # BLAS needs rows that do not overlap, so a period spans at least one group's input.
        reach = (group_outputs * down + 2 * self._half_taps) // up + 2
        periods = math.lcm(group_outputs, up) // up if up < group_outputs else 1
        periods *= math.ceil(reach / (down * periods))
        self._period_in, self._period_out = down * periods, up * periods
        taps = self._design_filter()
        self._groups = [
            self._banded_matrix(taps, start, min(start + group_outputs, self._period_out))
            for start in range(0, self._period_out, group_outputs)
        ]

    @staticmethod
    @lru_cache(maxsize=32)
    def between(from_hz: float, to_hz: float) -> "Resampler":
        """The resampler for two rates. Odd ratios are rounded, by 50 ppm at the very most."""
        low_hz, high_hz = sorted((from_hz, to_hz))
        if not 0 < low_hz <= high_hz <= low_hz * _MAX_FACTOR < math.inf:
            raise InputError(
                f"Cannot resample from {from_hz:g} to {to_hz:g} samples a second. "
                f"Give positive rates within a factor of {_MAX_FACTOR:,} of each other."
            )
        ratio = Fraction(low_hz / high_hz).limit_denominator(_MAX_FACTOR)
        return Resampler(*(ratio if to_hz < from_hz else 1 / ratio).as_integer_ratio())

    def output_length(self, input_length: int) -> int:
        return -(-input_length * self.up // self.down)

    def input_range(self, start: int, stop: int) -> tuple[int, int]:
        """The inputs that outputs ``start:stop`` depend on. It may reach past either end."""
        return (
            -((self._half_taps - start * self.down) // self.up),
            ((stop - 1) * self.down + self._half_taps) // self.up + 1,
        )

    def apply(self, samples: Samples, *, first_sample: int, start: int, stop: int) -> Samples:
        """Outputs ``start:stop``, from the inputs at ``first_sample`` on and zeros around them."""
        if self.up == self.down:
            return _padded_slice(samples, start - first_sample, stop - first_sample)
        first_period = start // self._period_out
        output = np.empty(
            (-(-stop // self._period_out) - first_period, self._period_out), np.complex64
        )
        job_periods = max(32, _JOB_SAMPLES // max(self._period_in, self._period_out))

        def fill(period: int) -> None:
            origin = (first_period + period) * self._period_in - first_sample
            self._filter_periods(samples, origin, output[period : period + job_periods])

        for _ in ordered_map(fill, range(0, len(output), job_periods)):
            pass
        skipped = first_period * self._period_out
        return output.reshape(-1)[start - skipped : stop - skipped]

    def _filter_periods(self, samples: Samples, origin: int, output: Samples) -> None:
        low, high = self.input_range(0, self._period_out)
        last_origin = origin + (len(output) - 1) * self._period_in
        values = _padded_slice(samples, origin + low, last_origin + high).view(np.float32)
        rows = sliding_window_view(values, 2 * (high - low))[:: 2 * self._period_in]
        step = max(1, _PRODUCT_SIZE // self._groups[0][2].size)
        for row in range(0, len(output), step):
            inputs, outputs = rows[row : row + step], output[row : row + step].view(np.float32)
            for first_input, first_output, matrix in self._groups:
                left, right = 2 * (first_input - low), 2 * first_output
                np.matmul(
                    inputs[:, left : left + matrix.shape[0]],
                    matrix,
                    out=outputs[:, right : right + matrix.shape[1]],
                )

    def _design_filter(self) -> Floats:
        offsets = np.arange(-self._half_taps, self._half_taps + 1)
        taps = np.sinc(offsets / max(self.up, self.down)) * np.kaiser(len(offsets), _KAISER_BETA)
        return (taps * (self.up / taps.sum())).astype(np.float32)

    def _banded_matrix(self, taps: Floats, start: int, stop: int) -> tuple[int, int, Floats]:
        """First input, first output and the weights between them, for interleaved I and Q."""
        low, high = self.input_range(start, stop)
        lags = np.arange(start, stop) * self.down - np.arange(low, high)[:, None] * self.up
        weights = taps.take(lags + self._half_taps, mode="clip") * (abs(lags) <= self._half_taps)
        return low, start, np.kron(weights, np.eye(2)).astype(np.float32)


def _padded_slice(samples: Samples, start: int, stop: int) -> Samples:
    if start >= 0 and stop <= len(samples):
        return np.ascontiguousarray(samples[start:stop])
    padded = np.zeros(stop - start, np.complex64)
    present = samples[max(start, 0) : max(stop, 0)]
    padded[max(-start, 0) :][: len(present)] = present
    return padded


def shift_frequency(
    samples: ArrayLike, *, shift_hz: float, sample_rate_hz: float, first_sample: int = 0
) -> Samples:
    """Move the spectrum of shape (..., n) up by ``shift_hz``; what passes the edge wraps around.

    ``first_sample`` is the block's position in its recording, which keeps the phase continuous.
    """
    signal = np.asarray(samples, dtype=np.complex64)
    length = signal.shape[-1]
    cycles_per_sample = Fraction(float(shift_hz)) / Fraction(float(sample_rate_hz))
    # A coarse phasor times a fine one: few exponentials, and no error that builds up.
    coarse = float(cycles_per_sample * int(first_sample) % 1) + float(
        cycles_per_sample * _PHASOR_SAMPLES % 1
    ) * np.arange(-(-length // _PHASOR_SAMPLES))
    fine = float(cycles_per_sample) * np.arange(min(length, _PHASOR_SAMPLES))
    phasors = np.outer(
        np.exp(2j * np.pi * coarse).astype(np.complex64),
        np.exp(2j * np.pi * fine).astype(np.complex64),
    ).reshape(-1)[:length]
    return np.multiply(signal, phasors, out=phasors if signal.ndim == 1 else None)
