"""Compiled kernels for the power spectra of many frames, whose size is a power of two.

Eight frames are transformed at once, one in each lane of a vector register, and never leave the
cache between decoding and squaring. That is about three times as fast as the same steps around
`scipy.fft`, and one call covers a whole block without the interpreter's lock.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from rotorwave.core.jit import compiled
from rotorwave.dsp.types import Floats, Indices

_LANES = 8
# Keeps the real and imaginary planes from competing for the same cache sets.
_PADDING = 16

# I and Q in turn, of any type of number.
Values = NDArray[Any]


@cache
def plan(size: int) -> tuple[Floats, Indices]:
    """The roots of unity as (real, imaginary) rows, and where the transform leaves each bin."""
    roots = np.exp(-2j * np.pi * np.arange(size) / size).astype(np.complex64)
    reversed_bits = np.arange(size).reshape((2,) * (size.bit_length() - 1)).T.flatten()
    return roots.view(np.float32).reshape(size, 2), reversed_bits


def as_input(values: Values) -> Values:
    """Flat, aligned and read-only, since each kind of array would be compiled for separately."""
    flat = np.require(values, requirements=["C", "A"]).reshape(-1).view()
    flat.flags.writeable = False
    return flat


@compiled
def pool(
    flat: Values,
    zero: np.float32,
    window: Floats,
    roots: Floats,
    places: Indices,
    pooled: int,
    power: Floats,
) -> None:
    rows, size = power.shape
    work = np.empty((2, size * _LANES + _PADDING), np.float32)
    total = np.empty(size * _LANES, np.float32)
    real, imaginary = work[0], work[1]
    for row in range(0, rows, _LANES):
        lanes = min(_LANES, rows - row)
        total[:] = 0
        for frame in range(pooled):
            _load(
                flat[2 * (row * pooled + frame) * size :], pooled * size, lanes, zero, window, work
            )
            _transform(work, roots)
            for i in range(len(total)):
                total[i] += real[i] * real[i] + imaginary[i] * imaginary[i]
        for lane in range(lanes):
            out = power[row + lane]
            for k in range(size):
                out[k] = total[np.uintp(places[k] * _LANES + lane)]


@compiled
def sum_between(
    flat: Floats,
    window: Floats,
    roots: Floats,
    places: Indices,
    hop: int,
    edges: Indices,
    power: Floats,
) -> None:
    """Each row of ``power`` is the sum over the frames between a pair of ``edges``."""
    size = len(roots)
    work = np.empty((2, size * _LANES + _PADDING), np.float32)
    total = np.empty(size * _LANES, np.float32)
    real, imaginary = work[0], work[1]
    for row in range(len(power)):
        total[:] = 0
        for frame in range(edges[row], edges[row + 1], _LANES):
            lanes = min(_LANES, edges[row + 1] - frame)
            _load(flat[2 * frame * hop :], hop, lanes, np.float32(0), window, work)
            _transform(work, roots)
            for lane in range(lanes, _LANES):
                for i in range(lane, len(total), _LANES):
                    real[i] = imaginary[i] = 0
            for i in range(len(total)):
                total[i] += real[i] * real[i] + imaginary[i] * imaginary[i]
        for k in range(size):
            first, summed = np.uintp(places[k] * _LANES), np.float32(0)
            for lane in range(_LANES):
                summed += total[first + np.uintp(lane)]
            power[row, k] = summed


@compiled
def group(
    flat: Values,
    zero: np.float32,
    window: Floats,
    roots: Floats,
    hop: int,
    sums: Floats,
    peaks: Floats,
) -> None:
    frames, groups = sums.shape
    work = np.empty((2, len(roots) * _LANES + _PADDING), np.float32)
    total, peak = np.empty(groups * _LANES, np.float32), np.empty(groups * _LANES, np.float32)
    for frame in range(0, frames, _LANES):
        lanes = min(_LANES, frames - frame)
        _load(flat[2 * frame * hop :], hop, lanes, zero, window, work)
        _transform(work, roots)
        total[:], peak[:] = 0, 0
        # With its bits reversed, a bin's place ends in the number of its group.
        for first in range(0, len(roots) * _LANES, len(total)):
            real, imaginary = work[0, first:], work[1, first:]
            for i in range(len(total)):
                power = real[i] * real[i] + imaginary[i] * imaginary[i]
                total[i] += power
                peak[i] = power if power > peak[i] else peak[i]
        for lane in range(lanes):
            for group in range(groups):
                sums[frame + lane, group] = total[group * _LANES + lane]
                peaks[frame + lane, group] = peak[group * _LANES + lane]


@compiled
def _load(
    flat: Values, hop: int, lanes: int, zero: np.float32, window: Floats, work: Floats
) -> None:
    """Put windowed frames side by side. Lanes that are left over repeat the last frame."""
    count = len(window) // 2
    for n in range(count):
        _gather(work, n, flat, hop, lanes - 1, zero, window[2 * n], window[2 * n + 1])
    work[0, count * _LANES :] = 0
    work[1, count * _LANES :] = 0


@compiled
def _transform(work: Floats, roots: Floats) -> None:
    """Decimation in frequency, in place, two stages at a time."""
    size = span = len(roots)
    while span >= 4:
        for first in range(0, size, span):
            for n in range(span // 4):
                _butterfly_of_four(work, first + n, span // 4, roots, n * (size // span))
        span //= 4
    if span == 2:
        for first in range(0, size, 2):
            _butterfly_of_two(work, first)


# Numba vectorises long loops only, so the steps on eight lanes are written out for LLVM.
_VECTOR = ir.VectorType(ir.FloatType(), _LANES)


class _Lanes:
    """A complex number in each lane. Arithmetic on it emits the instructions."""

    def __init__(self, builder: Any, real: Any, imaginary: Any) -> None:
        self.builder, self.parts = builder, (real, imaginary)

    def __add__(self, other: "_Lanes") -> "_Lanes":
        return _Lanes(self.builder, *map(self.builder.fadd, self.parts, other.parts))

    def __sub__(self, other: "_Lanes") -> "_Lanes":
        return _Lanes(self.builder, *map(self.builder.fsub, self.parts, other.parts))

    def __mul__(self, other: "_Lanes") -> "_Lanes":
        (a, b), (c, d), emit = self.parts, other.parts, self.builder
        real = emit.fsub(emit.fmul(a, c), emit.fmul(b, d))
        return _Lanes(emit, real, emit.fadd(emit.fmul(a, d), emit.fmul(b, c)))

    def times_minus_i(self) -> "_Lanes":
        return _Lanes(self.builder, self.parts[1], self.builder.fneg(self.parts[0]))


class _Emitter:
    """Reads and writes the work array, which is every step's first argument."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.builder, self._context, self._kinds = builder, context, signature.args
        self._arguments = arguments
        self._work = self.array(0)

    def array(self, position: int) -> Any:
        proxy = self._context.make_array(self._kinds[position])
        return proxy(self._context, self.builder, self._arguments[position])

    def number(self, position: int, index: Any) -> Any:
        """An element of the array that is the argument at ``position``, as a float."""
        value = self.builder.load(self.builder.gep(self.array(position).data, [index]))
        return self._context.cast(self.builder, value, self._kinds[position].dtype, types.float32)

    def index(self, start: Any, step: Any, count: int) -> Any:
        return self.builder.add(start, self.builder.mul(step, step.type(count)))

    def vector(self, numbers: list[Any]) -> Any:
        vector = _VECTOR(ir.Undefined)
        for lane, number in enumerate(numbers):
            vector = self.builder.insert_element(vector, number, ir.IntType(32)(lane))
        return vector

    def spread(self, real: Any, imaginary: Any) -> _Lanes:
        return _Lanes(self.builder, self.vector([real] * _LANES), self.vector([imaginary] * _LANES))

    def load(self, point: Any) -> _Lanes:
        return _Lanes(self.builder, *(self.builder.load(p, align=4) for p in self._at(point)))

    def store(self, point: Any, value: _Lanes) -> None:
        for part, pointer in zip(value.parts, self._at(point), strict=True):
            self.builder.store(part, pointer, align=4)

    def _at(self, point: Any) -> list[Any]:
        emit, plane = self.builder, self.builder.extract_value(self._work.shape, 1)
        indices = (self.index(start, point, _LANES) for start in (point.type(0), plane))
        return [emit.bitcast(emit.gep(self._work.data, [i]), _VECTOR.as_pointer()) for i in indices]


def _step(emit: Callable[..., None], *kinds: Any) -> tuple[Any, Callable[..., None]]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit(_Emitter(context, builder, signature, arguments), *arguments[1:])

    return types.void(*kinds), generate


def _emit_gather(
    code: _Emitter, point: Any, _: Any, hop: Any, last: Any, zero: Any, *weight: Any
) -> None:
    emit, lanes = code.builder, map(point.type, range(_LANES))
    frames = [emit.select(emit.icmp_signed("<", lane, last), lane, last) for lane in lanes]
    samples = [emit.add(point, emit.mul(frame, hop)) for frame in frames]
    parts = (
        code.vector([code.number(2, code.index(point.type(part), n, 2)) for n in samples])
        for part in (0, 1)
    )
    code.store(point, (_Lanes(emit, *parts) - code.spread(zero, zero)) * code.spread(*weight))


def _emit_four(code: _Emitter, first: Any, stride: Any, _: Any, turn: Any) -> None:
    def root(power: int) -> _Lanes:
        return code.spread(
            *(code.number(3, code.index(turn.type(part), turn, 2 * power)) for part in (0, 1))
        )

    points = [code.index(first, stride, n) for n in range(4)]
    a, b, c, d = map(code.load, points)
    even, odd, near, far = a + c, b + d, a - c, (b - d).times_minus_i()
    results = even + odd, (even - odd) * root(2), (near + far) * root(1), (near - far) * root(3)
    for point, result in zip(points, results, strict=True):
        code.store(point, result)


def _emit_two(code: _Emitter, first: Any) -> None:
    second = code.builder.add(first, first.type(1))
    a, b = code.load(first), code.load(second)
    code.store(first, a + b)
    code.store(second, a - b)


_gather: Any = intrinsic(
    lambda _, work, point, flat, hop, last, zero, real, imaginary: _step(
        _emit_gather, work, point, flat, hop, last, zero, real, imaginary
    )
)
_butterfly_of_four: Any = intrinsic(
    lambda _, work, first, stride, roots, turn: _step(_emit_four, work, first, stride, roots, turn)
)
_butterfly_of_two: Any = intrinsic(lambda _, work, first: _step(_emit_two, work, first))
