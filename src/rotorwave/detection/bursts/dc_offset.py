"""The receiver's DC offset, which drifts, and may be far above the noise."""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from rotorwave.core.jit import compiled
from rotorwave.dsp.lane_fft import Pairs, flattened
from rotorwave.dsp.types import Doubles, Floats, Samples

# The drift is a polynomial of degree 7 in a whole batch. Its mean error is under 1% of the noise
# in the DC bin, and it takes nothing from a signal more than a few tens of hertz from the centre.
_MEANS_PER_SQUARED_DEGREE = 20
# The fit is Cauchy's, for means whose scatter is taken from so many neighbours.
_ROUNDS, _NEIGHBOURS = 12, 8
# Noise alone lets a step gain a third of this for each term. Drift must gain more to be followed.
_SETTLED = 0.6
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
    rows = slice(None) if heard.all() else heard
    means, basis = sums[rows, :2], _polynomials(len(sums))[:, rows]
    basis = basis[: _terms(len(means))]
    errors, basis = means.T.copy(), np.ascontiguousarray(basis)
    errors -= np.sort(errors)[:, len(means) // 2, None]
    for terms in (basis[:1], basis):
        equations = np.empty((len(terms), len(terms) + 2))
        for _ in range(_ROUNDS):
            _normal_equations(errors, terms, equations)
            step = np.linalg.solve(equations[:, :-2], equations[:, -2:])
            settled = np.vdot(step, equations[:, -2:]) < _SETTLED * len(terms)
            if not settled or len(terms) == 1:
                errors -= step.T @ terms
            if settled:
                break
    left = errors[0] + 1j * errors[1]
    offsets[rows] = means[:, 0] + 1j * means[:, 1] - left
    # A carrier at the centre is steady too, but what is left of an offset is no larger than it.
    return Offset(offsets, min(_steady_power(left), float(np.abs(offsets).mean()) ** 2))


def _steady_power(errors: np.ndarray) -> float:
    stretches = errors[: len(errors) // _STRETCH * _STRETCH].reshape(-1, _STRETCH)
    steady = np.square(np.abs(stretches.mean(axis=1)))
    return float(
        steady.max(initial=0, where=2 * steady > np.square(np.abs(stretches)).mean(axis=1))
    )


def _terms(count: int) -> int:
    return 1 + math.isqrt(count // _MEANS_PER_SQUARED_DEGREE)


@lru_cache(maxsize=4)
def _polynomials(count: int) -> Doubles:
    """Chebyshev's, of shape (terms, count)."""
    angles = np.arccos(np.linspace(-1, 1, count))
    return np.cos(np.outer(np.arange(_terms(count)), angles))


@compiled
def _normal_equations(errors: Doubles, basis: Doubles, equations: Doubles) -> None:
    """For a step of the fit: a matrix, then the right sides for I and Q.

    Each mean's weight falls with its error, and with the scatter of its neighbours.
    """
    terms, count = basis.shape
    steps, weights, scatter = np.zeros(count + _NEIGHBOURS), np.empty(count), 0.0
    for n in range(1, count):
        step = (errors[0, n] - errors[0, n - 1]) ** 2 + (errors[1, n] - errors[1, n - 1]) ** 2
        steps[n + _NEIGHBOURS // 2] = step * 2 / _NEIGHBOURS
        scatter += step / count
    for n in range(count):
        near = 1e-9 * scatter + 1e-60 + errors[0, n] ** 2 + errors[1, n] ** 2
        for m in range(_NEIGHBOURS):
            near += steps[n + m + 1]
        weights[n] = 1 / near
    for row in range(terms):
        for column in range(row, terms + 2):
            other, total = basis[column] if column < terms else errors[column - terms], 0.0
            for n in range(count):
                total += weights[n] * basis[row, n] * other[n]
            equations[row, column] = total
            if column < terms:
                equations[column, row] = total
        # Where few means count, the higher terms stay small.
        equations[row, row] += 1e-9 * row * equations[0, 0]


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
