"""Power spectra of many frames, straight from stored numbers. Sizes are powers of two from 8.

Several frames are transformed at once, one in each lane of a vector register, and never leave the
cache between decoding and squaring. One call covers a whole batch without the interpreter's lock.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotorwave.core.jit import compiled, subroutine
from rotorwave.dsp.lanes import LANES, POINT, accumulate, keep_highest, scatter, transform
from rotorwave.dsp.types import Floats, Indices, Samples

# What radios deliver. Each type is compiled separately, so rarer ones are converted first.
NATIVE_TYPES = tuple(map(np.dtype, (np.float32, np.int16, np.int8, np.uint8)))
# A window's length is a multiple of this.
WINDOW_STEP = 8
_CACHE_LINE = 64
_NO_OFFSET = np.zeros(1, np.complex64)

# I and Q, of shape (n, 2).
Pairs = NDArray[Any]


class _Frames(NamedTuple):
    flat: Pairs
    offsets: Floats
    samples_per_offset: int
    window: Floats
    roots: Floats
    hop: int


def pooled_power(
    pairs: Pairs,
    window: Samples,
    *,
    pooled: int,
    offsets: Samples = _NO_OFFSET,
    samples_per_offset: int = 1,
) -> Floats:
    """Summed power spectra of each ``pooled`` consecutive frames, shape (rows, len(window)).

    From each frame is subtracted the one of ``offsets`` that holds at its middle, or the last.
    """
    size = len(window)
    frames = _frames(pairs, window, size, size, offsets, samples_per_offset)
    power = np.empty((len(pairs) // (pooled * size), size), np.float32)
    _pool(*frames, _plan(size)[1], pooled, power.reshape(-1))
    return power


def group_power(
    pairs: Pairs,
    window: Samples,
    *,
    size: int,
    groups: int,
    offsets: Samples = _NO_OFFSET,
    samples_per_offset: int = 1,
) -> tuple[Floats, Floats]:
    """The mean and the highest power in equal groups of bins, each of shape (frames, groups).

    Frames overlap by half and are padded to ``size``.
    """
    if groups.bit_count() != 1 or not 0 < groups <= size:
        raise ValueError(f"{size} bins do not make {groups} equal groups.")
    frames = _frames(pairs, window, size, len(window) // 2, offsets, samples_per_offset)
    count = max(0, (len(pairs) - len(window)) // frames.hop + 1)
    sums, peaks = np.empty((2, count, groups), np.float32)
    _group(*frames, _plan(groups)[1], sums.reshape(-1), peaks.reshape(-1))
    return np.multiply(sums, np.float32(groups / size), out=sums), peaks


def power_between(pairs: Pairs, window: Samples, *, hop: int, edges: Indices) -> Floats:
    """Each row is the sum of the power spectra of the frames between a pair of ``edges``."""
    size, edges = len(window), np.array(edges, np.intp)
    if edges.min() < 0 or (edges.max() - 1) * hop + size > len(pairs):
        raise ValueError(f"Frames {edges.min()} to {edges.max()} lie outside {len(pairs)} samples.")
    frames = _frames(pairs, window, size, hop, _NO_OFFSET, 1)
    power = np.zeros((len(edges) - 1, size), np.float32)
    _sum_between(*frames, _plan(size)[1], edges, power)
    return power


def flattened(pairs: Pairs) -> Pairs:
    """Checked, aligned and read-only, since each kind of array would be compiled for separately."""
    if pairs.shape[1:] != (2,) or pairs.dtype not in NATIVE_TYPES:
        raise ValueError(f"{pairs.dtype} numbers of shape {pairs.shape} are no pairs of I and Q.")
    flat = np.require(pairs, requirements=["C", "A"]).reshape(-1).view()
    flat.flags.writeable = False
    return flat


def _frames(
    pairs: Pairs, window: Samples, size: int, hop: int, offsets: Samples, samples_per_offset: int
) -> _Frames:
    if size.bit_count() != 1 or len(window) % WINDOW_STEP or not 0 < len(window) <= size:
        raise ValueError(f"A window of {len(window)} does not suit a transform of {size}.")
    if min(hop, samples_per_offset, len(offsets)) < 1:
        raise ValueError("The hop and the offsets' number and spacing must be positive.")
    weights, means = (np.array(a, np.complex64).view(np.float32) for a in (window, offsets))
    return _Frames(flattened(pairs), means, samples_per_offset, weights, _plan(size)[0], hop)


@cache
def _plan(size: int) -> tuple[Floats, Indices]:
    """The roots of unity as (real, imaginary) rows, and where the transform leaves each bin."""
    roots = np.exp(-2j * np.pi * np.arange(size) / size).astype(np.complex64)
    reversed_bits = np.arange(size).reshape((2,) * (size.bit_length() - 1)).T.flatten()
    return roots.view(np.float32).reshape(size, 2), reversed_bits


@compiled
def _pool(
    flat: Pairs,
    offsets: Floats,
    samples_per_offset: int,
    window: Floats,
    roots: Floats,
    hop: int,
    places: Indices,
    pooled: int,
    power: Floats,
) -> None:
    frames, size = (flat, offsets, samples_per_offset, window, roots, hop), len(places)
    work, total = _aligned((size + 1) * POINT), _aligned(size * LANES)
    starts, rows = np.empty(LANES, np.intp), len(power) // size
    for row in range(0, rows, LANES):
        total[:] = 0
        for frame in range(pooled):
            _transform(work, starts, frames, row * pooled + frame, pooled, rows - row)
            accumulate(total, work, size)
        for lane in range(LANES):
            starts[lane] = min(row + lane, rows - 1) * size
        scatter(power, starts, total, places)


@compiled
def _group(
    flat: Pairs,
    offsets: Floats,
    samples_per_offset: int,
    window: Floats,
    roots: Floats,
    hop: int,
    places: Indices,
    sums: Floats,
    peaks: Floats,
) -> None:
    frames, groups = (flat, offsets, samples_per_offset, window, roots, hop), len(places)
    work, starts = _aligned((len(roots) + 1) * POINT), np.empty(LANES, np.intp)
    total, peak, rows = _aligned(groups * LANES), _aligned(groups * LANES), len(sums) // groups
    for row in range(0, rows, LANES):
        _transform(work, starts, frames, row, 1, rows - row)
        total[:], peak[:] = 0, 0
        # With its bits reversed, a bin's place ends in the number of its group.
        accumulate(total, work, len(roots))
        keep_highest(peak, work, len(roots))
        for lane in range(LANES):
            starts[lane] = min(row + lane, rows - 1) * groups
        scatter(sums, starts, total, places)
        scatter(peaks, starts, peak, places)


@compiled
def _sum_between(
    flat: Pairs,
    offsets: Floats,
    samples_per_offset: int,
    window: Floats,
    roots: Floats,
    hop: int,
    places: Indices,
    edges: Indices,
    power: Floats,
) -> None:
    frames, size = (flat, offsets, samples_per_offset, window, roots, hop), len(places)
    work, total = _aligned((size + 1) * POINT), _aligned(size * LANES)
    starts = np.empty(LANES, np.intp)
    for row in range(len(power)):
        total[:] = 0
        for frame in range(edges[row], edges[row + 1], LANES):
            left = edges[row + 1] - frame
            _transform(work, starts, frames, frame, 1, left)
            for lane in range(left, LANES):
                work[lane::POINT] = 0
            accumulate(total, work, size)
        for k in range(size):
            for lane in range(LANES):
                power[row, k] += total[places[k] * LANES + lane]


@subroutine
def _transform(
    work: Floats, starts: Indices, frames: Any, first: int, step: int, count: int
) -> None:
    """Transform ``count`` frames. Lanes that are left over repeat the last."""
    flat, offsets, samples_per_offset, window, roots, hop = frames
    offset = work[-POINT:]
    for lane in range(LANES):
        sample = (first + min(lane, count - 1) * step) * hop
        starts[lane] = 2 * sample
        at = min(int((sample + len(window) // 4) / samples_per_offset), len(offsets) // 2 - 1)
        offset[lane], offset[LANES + lane] = offsets[2 * at], offsets[2 * at + 1]
    transform(work, flat, starts, offset, window, roots)


@compiled
def _aligned(count: int) -> Floats:
    """Vectors that straddle two cache lines would take twice as long."""
    spare = np.empty(count + _CACHE_LINE // 4, np.float32)
    return spare[-np.intp(spare.ctypes.data) % _CACHE_LINE // 4 :][:count]
