"""The receiver's DC offset, which drifts, and may be far above the noise."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from rotorwave.core.jit import compiled
from rotorwave.dsp.lane_fft import Pairs, flattened
from rotorwave.dsp.types import Doubles, Floats, Samples

# The drift is a polynomial with a term for so many means. Its error is then under 1% of the noise
# in the DC bin, and it takes nothing from a signal more than a few tens of hertz from the centre.
_MEANS_PER_TERM, _LEAST_FOR_A_SLOPE = 128, 16
# The fit is Cauchy's, for means whose scatter is taken from so many neighbours.
_ROUNDS, _NEIGHBOURS = 4, 8
_STRETCH = 32


class Offset(NamedTuple):
    """The offset in each column, in stored units, and the most power that a jump in it leaves."""

    values: Samples
    left_power: float


def estimate_offset(pairs: Pairs, zero: float, *, column: int, sampled: int) -> Offset:
    """From ``sampled`` samples of each ``column``. Bursts that cross DC count for little."""
    if not 0 < sampled <= column <= len(pairs):
        raise ValueError(f"{len(pairs)} samples hold no column of {column}.")
    sums = np.empty((len(pairs) // column, 3))
    _sum_samples(flattened(pairs), np.float32(zero), 2 * column, _weights(sampled), sums)
    # Lost samples are zeros, and have no offset.
    heard = (sums[:, 2] > 0) & np.isfinite(sums[:, 2])
    offsets = np.zeros(len(sums), np.complex64)
    if not heard.any():
        return Offset(offsets, 0.0)
    means, basis = sums[heard, :2], _polynomials(len(sums))[heard]
    basis = basis[:, : max(1 + (len(means) >= _LEAST_FOR_A_SLOPE), len(means) // _MEANS_PER_TERM)]
    fitted = np.sort(means, axis=0)[len(means) // 2]
    steps = np.square(np.diff(means, axis=0, prepend=fitted[None])) @ np.ones(2)
    scatter = np.convolve(steps, np.full(_NEIGHBOURS, 2 / _NEIGHBOURS))[_NEIGHBOURS // 2 :]
    scatter = scatter[: len(means)] + 1e-9 * steps.mean() + 1e-60
    for _ in range(_ROUNDS):
        weighted = basis.T / (scatter + np.square(means - fitted) @ np.ones(2))
        normal = weighted @ basis
        normal += np.diag(np.arange(len(normal)) * 1e-9 * normal[0, 0])
        fitted = basis @ np.linalg.solve(normal, weighted @ means)
    offsets[heard] = fitted.view(complex)[:, 0]
    left = _steady_power((means - fitted).view(complex)[:, 0])
    # A carrier at the centre is steady too, but what is left of an offset is no larger than it.
    return Offset(offsets, min(left, float(np.abs(offsets).mean()) ** 2))


def _steady_power(errors: np.ndarray) -> float:
    stretches = errors[: len(errors) // _STRETCH * _STRETCH].reshape(-1, _STRETCH)
    steady = np.square(np.abs(stretches.mean(axis=1)))
    return float(
        steady.max(initial=0, where=2 * steady > np.square(np.abs(stretches)).mean(axis=1))
    )


@lru_cache(maxsize=4)
def _polynomials(count: int) -> Doubles:
    """Chebyshev's, of shape (count, terms)."""
    angles = np.arccos(np.linspace(-1, 1, count))
    return np.cos(np.outer(angles, np.arange(max(2, count // _MEANS_PER_TERM))))


@cache
def _weights(count: int) -> Floats:
    """A Hann window's mean of I, and of Q. It keeps out strong bursts that lie off the centre."""
    window = np.hanning(count + 1)[:-1] * 2 / count
    return np.kron(window, np.eye(2)).astype(np.float32)


@compiled
def _sum_samples(
    flat: Pairs, zero: np.float32, stride: int, weights: Floats, sums: Doubles
) -> None:
    """Each row is the mean of I, that of Q, and the summed size of both."""
    count = weights.shape[1]
    for row in range(len(sums)):
        real = imaginary = size = np.float32(0)
        # At even intervals, a tone of the right frequency would pass for an offset.
        first = np.uintp(row * stride + int(row * row * 0.618 % 1 * (stride - count)) // 2 * 2)
        for n in range(np.uintp(count)):
            value = np.float32(flat[first + n]) - zero
            real += value * weights[0, n]
            imaginary += value * weights[1, n]
            size += abs(value)
        sums[row, 0], sums[row, 1], sums[row, 2] = real, imaginary, size
