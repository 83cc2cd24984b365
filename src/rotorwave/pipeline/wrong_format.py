"""Telling that bytes are not samples of the format that they are read as, and of which they are.

Received numbers gather around zero, so they can be described in few bits. Read in another format,
or from the wrong byte on, they cannot. The reading with the shortest description is the right one.
"""

import numpy as np
from scipy import optimize, special

from rotorwave.dsp.types import Doubles
from rotorwave.pipeline.problems import Problem
from rotorwave.recordings.sample_format import SampleFormat, Values

_USUAL = tuple(map(SampleFormat.parse, ("ci8", "cu8", "ci16", "cf32", "ci16_be", "cf32_be")))
_BYTES, _LEAST_BYTES = 1 << 14, 1 << 12
# All in bits for each byte.
_MARGIN_BITS, _RANDOM_BITS = 0.6, 7.97
# The powers of two between which a receiver's floats lie, on any scale that is in use.
_FLOAT_EXPONENTS = (-60, 33)


def format_problem(values: Values, given: SampleFormat) -> Problem | None:
    """From the middle of a block, past any header."""
    count = _BYTES // given.sample_bytes
    middle = np.ascontiguousarray(values[max(len(values) - count, 0) // 2 :][:count])
    if given.components != 2 or middle.nbytes < _LEAST_BYTES or middle.dtype != given.dtype:
        return None
    numbers, data = middle.reshape(-1), middle.reshape(-1).view(np.uint8)
    if given.dtype.kind == "f":
        with np.errstate(all="ignore"):
            numbers = numbers[~np.isnan(numbers)]
        if _plausible(numbers).all():
            return None
    name = _name(given)
    if _entropy_bits(np.bincount(data)) > _RANDOM_BITS:
        return _problem(f"The bytes are random, as compressed data is, and no {name} samples.")
    readings = {(other, 0): _bits(data, other, 0) for other in _USUAL}
    readings |= {(given, slip): _bits(data, given, slip) for slip in range(given.dtype.itemsize)}
    (best, slip), bits = min(readings.items(), key=lambda reading: reading[1])
    if bits > readings[given, 0] - _MARGIN_BITS:
        return None
    # Few bits that were scaled up to fill a wider number are cheap to describe in any format.
    counts = np.unique(numbers, return_counts=True)[1]
    entropy_bits = _entropy_bits(counts) / given.dtype.itemsize
    if given.dtype.kind != "f" and len(counts) < len(numbers) / 4 and bits > entropy_bits + 0.5:
        return None
    if slip or best.dtype.newbyteorder() == given.dtype:
        return _problem(
            f"The bytes are no {name} samples as they stand. The stream has lost a byte, begins "
            "within a sample or has the other byte order. Restart it, or check --format."
        )
    other = _name(best)
    return _problem(
        f"The bytes are no {name} samples, and look like {other}. Give --format {other}."
    )


def _problem(message: str) -> Problem:
    return Problem("bad-samples", message, deaf=True)


def _name(sample_format: SampleFormat) -> str:
    return sample_format.datatype.removesuffix("_le")


def _bits(data: Values, sample_format: SampleFormat, slip: int) -> float:
    """The length of the description, in bits for each byte."""
    size = sample_format.dtype.itemsize
    numbers = data[slip : slip + (len(data) - slip) // size * size].view(sample_format.dtype)
    if sample_format.dtype.kind != "f":
        return _integer_bits(numbers) / size
    plausible = _plausible(numbers)
    if plausible.mean() < 0.99:
        return 8.0
    exponents = np.frexp(numbers[plausible])[1] - _FLOAT_EXPONENTS[0]
    return (_entropy_bits(np.bincount(exponents)) + 1 + np.finfo(numbers.dtype).nmant) / size


def _plausible(numbers: Values) -> Values:
    with np.errstate(all="ignore"):
        sizes = np.abs(numbers)
        return (sizes == 0) | (
            (sizes > 2.0 ** _FLOAT_EXPONENTS[0]) & (sizes < 2.0 ** _FLOAT_EXPONENTS[1])
        )


def _integer_bits(numbers: Values) -> float:
    """Under the likeliest density that falls from zero by octaves, with a peak at the rails."""
    width = 8 * numbers.dtype.itemsize
    signed = numbers.astype(np.int64) - (1 << width - 1) * (numbers.dtype.kind == "u")
    sizes = np.maximum(signed, ~signed)
    at_rail = sizes >= (1 << width - 1) - 2
    counts = np.bincount(np.frexp(sizes[~at_rail])[1], minlength=width).astype(float)
    values_in_octave = 2.0 ** np.maximum(np.arange(width), 1)
    shares = np.append(counts, at_rail.sum()) / len(numbers)
    fit = optimize.isotonic_regression(
        shares[:-1] / values_in_octave, weights=values_in_octave, increasing=False
    )
    densities = np.append(fit.x, shares[-1] / 4)
    return float(-special.xlogy(shares, densities).sum() / np.log(2))


def _entropy_bits(counts: Doubles | Values) -> float:
    return float(special.entr(counts / counts.sum()).sum() / np.log(2))
