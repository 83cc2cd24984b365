"""The steps of `lane_fft`, written out for LLVM, since numba vectorises only long loops.

Each lane of a vector belongs to another frame. The instructions are LLVM's portable ones, with no
assumption about alignment, byte order or the width of the processor's registers.
"""

import cmath
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from rotorwave.core.jit import subroutine

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2]
# More than fit the registers would still be right, but slower.
LANES = 16 if "+avx512f" in _FEATURES else 8
# A point of the transform is a vector of real parts, then one of imaginary parts.
POINT = 2 * LANES

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)
_FUSED = ("contract",)


class _Complex:
    """A complex number in each lane. Arithmetic on it emits the instructions."""

    def __init__(self, builder: Any, real: Any, imaginary: Any) -> None:
        self.builder, self.parts = builder, (real, imaginary)

    def __add__(self, other: "_Complex") -> "_Complex":
        return self._each(self.builder.fadd, other.parts)

    def __sub__(self, other: "_Complex") -> "_Complex":
        return self._each(self.builder.fsub, other.parts)

    def __mul__(self, other: "_Complex") -> "_Complex":
        (c, d), (real, imaginary), emit = other.parts, self.parts, self.builder
        turned = _Complex(emit, emit.fneg(imaginary), real)
        return self._each(emit.fmul, (c, c)) + turned._each(emit.fmul, (d, d))

    def turned(self, share: float) -> "_Complex":
        """Clockwise, by this share of a turn."""
        if share == 0.25:
            return _Complex(self.builder, self.parts[1], self.builder.fneg(self.parts[0]))
        root = cmath.exp(-2j * cmath.pi * share)
        constants = _VECTOR([root.real] * LANES), _VECTOR([root.imag] * LANES)
        return self * _Complex(self.builder, *constants) if share else self

    def power(self) -> Any:
        return self.builder.fadd(*self._each(self.builder.fmul, self.parts).parts, flags=_FUSED)

    def _each(self, operation: Any, others: Sequence[Any]) -> "_Complex":
        pairs = zip(self.parts, others, strict=True)
        return _Complex(self.builder, *(operation(a, b, flags=_FUSED) for a, b in pairs))


class _Array:
    """A contiguous array among a step's arguments, indexed as if it were flat."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        self.builder, self._dtype = builder, kind.dtype
        self._data = context.make_array(kind)(context, builder, value).data
        self._vector = ir.VectorType(context.get_data_type(kind.dtype), LANES)
        self._alignment = kind.dtype.bitwidth // 8

    def at(self, start: Any, step: Any, count: int) -> Any:
        return self.builder.add(start, self.builder.mul(step, start.type(count)))

    def number(self, index: Any, offset: int = 0) -> Any:
        return self.builder.load(self._pointer(index, offset))

    def spread(self, index: Any, offset: int = 0) -> _Complex:
        """One complex number, in every lane."""
        emit, parts = self.builder, []
        for part in (0, 1):
            one = emit.insert_element(_VECTOR(None), self.number(index, offset + part), _INDEX(0))
            parts.append(_shuffle(emit, one, one, [0] * LANES))
        return _Complex(emit, *parts)

    def load(self, index: Any, offset: int = 0) -> Any:
        """Consecutive numbers, as floats."""
        emit = self.builder
        vector = emit.load(self._vector_pointer(index, offset), align=self._alignment)
        if isinstance(self._dtype, types.Float):
            return vector
        return (emit.sitofp if self._dtype.signed else emit.uitofp)(vector, _VECTOR)

    def store(self, vector: Any, index: Any, offset: int = 0) -> None:
        self.builder.store(vector, self._vector_pointer(index, offset), align=self._alignment)

    def load_point(self, index: Any, offset: int = 0) -> _Complex:
        return _Complex(self.builder, self.load(index, offset), self.load(index, offset + LANES))

    def store_point(self, value: _Complex, index: Any, offset: int = 0) -> None:
        for part, vector in enumerate(value.parts):
            self.store(vector, index, offset + part * LANES)

    def _pointer(self, index: Any, offset: int) -> Any:
        return self.builder.gep(self._data, [self.builder.add(index, index.type(offset))])

    def _vector_pointer(self, index: Any, offset: int) -> Any:
        return self.builder.bitcast(self._pointer(index, offset), self._vector.as_pointer())


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, LANES)(lanes))


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    half = LANES // 2
    masks = [[first + n // 2 + n % 2 * LANES for n in range(LANES)] for first in (0, half)]
    for _ in range(half.bit_length()):
        rows = [_shuffle(builder, rows[n], rows[n + half], m) for n in range(half) for m in masks]
    return rows


def _spectrum(points: list[_Complex]) -> list[_Complex]:
    """Decimation in frequency, which leaves the bins with their bits reversed."""
    half = len(points) // 2
    if not half:
        return points
    pairs = list(zip(points[:half], points[half:], strict=True))
    odd = [(a - b).turned(n / len(points)) for n, (a, b) in enumerate(pairs)]
    return _spectrum([a + b for a, b in pairs]) + _spectrum(odd)


def _step(emit: Callable[..., None]) -> Any:
    """Makes a function that compiled code calls with one tuple of arrays and integers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        values = (builder.extract_value(arguments[0], n) for n in range(len(signature.args[0])))
        emit(
            *(
                _Array(context, builder, kind, value) if isinstance(kind, types.Array) else value
                for kind, value in zip(signature.args[0], values, strict=True)
            )
        )

    return intrinsic(lambda _, arguments: (types.void(arguments), generate))


@_step
def _gather(
    work: _Array, flat: _Array, starts: _Array, offsets: _Array, window: _Array, number: Any
) -> None:
    emit, zero = work.builder, number.type(0)
    rows = [flat.load(emit.add(starts.number(zero, lane), number)) for lane in range(LANES)]
    parts, offset = _transposed(emit, rows), offsets.load_point(zero)
    for n in range(0, LANES, 2):
        point = (_Complex(emit, *parts[n : n + 2]) - offset) * window.spread(number, n)
        work.store_point(point, work.at(zero, number, LANES), n * LANES)


@_step
def _butterfly(work: _Array, first: Any, stride: Any, roots: _Array, turn: Any) -> None:
    places = [work.at(first, stride, n) for n in range(8)]
    bins = _spectrum([work.load_point(place) for place in places])
    for place, value, power in zip(places, bins, (0, 4, 2, 6, 1, 5, 3, 7), strict=True):
        root = roots.spread(roots.at(turn.type(0), turn, 2 * power))
        work.store_point(value * root if power else value, place)


def _last_step(count: int) -> Any:
    def emit(work: _Array, first: Any) -> None:
        bins = _spectrum([work.load_point(first, n * POINT) for n in range(count)])
        for n, value in enumerate(bins):
            work.store(value.power(), first, n * POINT)

    return _step(emit)


_last_two, _last_four, _last_eight = map(_last_step, (2, 4, 8))


@_step
def _accumulate(total: _Array, place: Any, work: _Array, point: Any) -> None:
    total.store(total.builder.fadd(total.load(place), work.load(point)), place)


@_step
def _raise(peak: _Array, place: Any, work: _Array, point: Any) -> None:
    old, new = peak.load(place), work.load(point)
    peak.store(peak.builder.select(peak.builder.fcmp_ordered(">", new, old), new, old), place)


@_step
def _scatter(power: _Array, starts: _Array, first: Any, total: _Array, places: _Array) -> None:
    emit, zero = power.builder, first.type(0)
    bins = [total.load(total.at(zero, places.number(first, n), LANES)) for n in range(LANES)]
    for lane, row in enumerate(_transposed(emit, bins)):
        power.store(row, emit.add(starts.number(zero, lane), first))


@subroutine
def transform(work: Any, flat: Any, starts: Any, offsets: Any, window: Any, roots: Any) -> None:
    """Leave the frames' powers in the real parts of ``work``, with the bins' bits reversed.

    A lane's frame begins at its number in ``starts``, and its part of the point ``offsets`` is
    subtracted from each sample. ``window`` holds a multiple of `LANES` numbers.
    """
    size = len(roots)
    for number in range(0, len(window), LANES):
        _gather((work, flat, starts, offsets, window, number))
    work[len(window) * LANES : size * POINT] = 0
    last = size
    while last > 8:
        last //= 8
    # Depth first, so that each part is finished while it is in the nearest cache.
    for first in range(0, size, 8 * last if size > 8 else size):
        span = size
        while span > last:
            if first & (span - 1) == 0:
                turn = size // span
                for n in range(span // 8):
                    _butterfly((work, (first + n) * POINT, span // 8 * POINT, roots, n * turn))
            span //= 8
        for point in range(first * POINT, min(first + 8 * last, size) * POINT, last * POINT):
            if last == 8:
                _last_eight((work, point))
            elif last == 4:
                _last_four((work, point))
            else:
                _last_two((work, point))


@subroutine
def accumulate(total: Any, work: Any, size: int) -> None:
    """Add the powers to ``total``. If that is the shorter, start again at its beginning."""
    for point in range(size):
        _accumulate((total, point * LANES & (len(total) - 1), work, point * POINT))


@subroutine
def keep_highest(peak: Any, work: Any, size: int) -> None:
    for point in range(size):
        _raise((peak, point * LANES & (len(peak) - 1), work, point * POINT))


@subroutine
def scatter(power: Any, starts: Any, total: Any, places: Any) -> None:
    """Write each lane's spectrum, in order, from its number in ``starts`` on."""
    if len(places) < LANES:
        for lane in range(LANES):
            for k in range(len(places)):
                power[starts[lane] + k] = total[places[k] * LANES + lane]
    for first in range(0, len(places) - LANES + 1, LANES):
        _scatter((power, starts, first, total, places))
