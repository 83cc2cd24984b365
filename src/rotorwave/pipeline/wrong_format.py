"""Telling that bytes are not samples of the format that they are read as, and of which they are.

Received numbers gather around zero, so they can be described in few bits. Read in another format,
or from the wrong byte on, they cannot. The reading with the shortest description is the right one.
"""

import numpy as np
from scipy import special

from rotorwave.dsp.types import Doubles
from rotorwave.pipeline.problems import Problem
from rotorwave.recordings.sample_format import SampleFormat, Values

_USUAL = tuple(map(SampleFormat.parse, ("ci8", "cu8", "ci16", "cf32", "ci16_be", "cf32_be")))
_BYTES, _LEAST_BYTES = 1 << 14, 1 << 12
# All in bits for each byte.
_MARGIN_BITS, _RANDOM_BITS = 0.3, 7.97
# Numbers that take fewer bits than this are near silence in any format.
_FEW_BITS = 3
# The powers of two between which a receiver's floats lie, on any scale that is in use.
_FLOAT_EXPONENTS, _PLAUSIBLE_SHARE = (-60, 33), 0.99
_PILE_UP = 4


def format_problem(values: Values, given: SampleFormat) -> Problem | None:
    """From the middle of a block, past any header."""
    if given.components != 2 or values.dtype != given.dtype or given.dtype.itemsize > 4:
        return None
    count = _BYTES // given.sample_bytes
    data = np.ascontiguousarray(values[max(len(values) - count, 0) // 2 :][:count]).ravel()
    words = data.view(np.uint8)[: data.nbytes // 8 * 8].view(np.uint64)
    # Zeros are zeros in most formats.
    data = words[words != 0].view(np.uint8)
    numbers, name = data.view(given.dtype), _name(given)
    if len(data) < _LEAST_BYTES or (given.dtype.kind == "f" and _are_floats(numbers)):
        return None
    if _entropy_bits(np.bincount(data)) > _RANDOM_BITS:
        return _problem(f"The bytes are random, as compressed data is, and no {name} samples.")
    readings = {(other, 0): _bits(data, other, 0) for other in _USUAL}
    readings |= {(given, slip): _bits(data, given, slip) for slip in range(given.dtype.itemsize)}
    (best, slip), bits = min(readings.items(), key=lambda reading: reading[1])
    if readings[given, 0] < max(bits + _MARGIN_BITS, _FEW_BITS / given.dtype.itemsize):
        return None
    if "f" not in (given.dtype.kind, best.dtype.kind) and _has_an_excuse(
        numbers, given, best, bits
    ):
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


def _are_floats(numbers: Values) -> bool:
    """NaN is left to the count of damaged samples."""
    finite = numbers[np.isfinite(numbers)]
    return bool(_plausible(finite).sum() >= _PLAUSIBLE_SHARE * len(finite))


def _has_an_excuse(numbers: Values, given: SampleFormat, best: SampleFormat, bits: float) -> bool:
    """Whether true integer samples could be what makes another reading shorter."""
    if best.dtype.itemsize == given.dtype.itemsize == 1:
        # A strong carrier also keeps away from zero, but stays within the unit circle.
        within = np.mean(np.abs(given.decode(numbers.reshape(-1, 2))) ** 2) < 1
        return bool(within) or _is_clipped(numbers)
    # Few bits that were scaled up to fill a wider number are short in any format.
    counts = np.unique(numbers, return_counts=True)[1]
    own_bits = _entropy_bits(counts) / given.dtype.itemsize
    return len(counts) < len(numbers) / 4 and bits > own_bits + 0.5 and given.dtype.itemsize > 1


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
    # Integers hardly ever pass for floats, so that reading is either right or out of the question.
    with np.errstate(all="ignore"):
        varied = min((numbers > 0).mean(), (numbers < 0).mean()) > 0.1
    return 0.0 if varied and _plausible(numbers).mean() >= _PLAUSIBLE_SHARE else 8.0


def _plausible(numbers: Values) -> Values:
    with np.errstate(all="ignore"):
        sizes = np.abs(numbers)
        return (sizes == 0) | (
            (sizes > 2.0 ** _FLOAT_EXPONENTS[0]) & (sizes < 2.0 ** _FLOAT_EXPONENTS[1])
        )


def _sizes(numbers: Values) -> Values:
    """Each integer's distance from the middle of its range, from 0 to the rail."""
    signed = numbers.astype(np.int64) - (np.iinfo(numbers.dtype).max + 1) // 2 * (
        numbers.dtype.kind == "u"
    )
    return np.asarray(np.maximum(signed, ~signed))


def _is_clipped(numbers: Values) -> bool:
    """Clipping piles numbers up at the rail. Those with the wrong sign bit thin out by degrees."""
    sizes, rail = _sizes(numbers), (1 << 8 * numbers.dtype.itemsize - 1) - 1
    at_rail, near_rail = (sizes >= rail - 1).sum(), ((sizes < rail - 1) & (sizes >= rail - 3)).sum()
    return bool(at_rail > max(_PILE_UP * near_rail, len(sizes) / 100) and sizes.min() < rail / 2)


def _integer_bits(numbers: Values) -> float:
    """Under the likeliest density that falls from zero by octaves, with a peak at the rails."""
    width, sizes = 8 * numbers.dtype.itemsize, _sizes(numbers)
    at_rail = sizes == (1 << width - 1) - 1
    counts = np.bincount(np.frexp(sizes[~at_rail])[1], minlength=width)
    values_in_octave = 2.0 ** np.maximum(np.arange(width), 1)
    shares = np.append(counts, at_rail.sum()) / len(numbers)
    densities = np.append(_falling_fit(shares[:-1], values_in_octave), shares[-1] / 2)
    return float(-special.xlogy(shares, densities).sum() / np.log(2))


def _falling_fit(sums: Doubles, weights: Doubles) -> Doubles:
    """Isotonic regression by its min-max formula. SciPy's takes 0.2 s to import."""
    first, last = np.triu_indices(len(sums))
    pooled, weighed = (np.append(0, values.cumsum()) for values in (sums, weights))
    means = np.zeros((len(sums),) * 2)
    means[first, last] = (pooled[last + 1] - pooled[first]) / (weighed[last + 1] - weighed[first])
    highest = np.maximum.accumulate(means[:, ::-1], axis=1)[:, ::-1]
    return np.asarray(np.minimum.accumulate(highest).diagonal())


def _entropy_bits(counts: Doubles | Values) -> float:
    return float(special.entr(counts / counts.sum()).sum() / np.log(2))
