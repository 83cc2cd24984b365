"""The time loops of an LSTM, compiled, for batches so small that BLAS spends its time on set-up.

Arrays are (steps, batch, width). A row of ``operands`` is the last hidden state, the step's inputs
and a 1, so that one product gives its gates, in torch's order: input, forget, cell, output.
The innermost steps are written for LLVM's portable vectors, since numba vectorises only long loops.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen
from numba.extending import intrinsic

from rotorwave.core.jit import compiled
from rotorwave.dsp.types import Floats

_helpers: Any = cgutils

UNITS = 64
_LANES = 16
# The part of a product that fits the registers.
_ROWS = 5
_COLUMNS = 64 if "+avx512f" in codegen.get_host_cpu_features() else 16  # type: ignore[no-untyped-call]
# A rational fit of tanh, within 2e-7 of it.
_TANH_LIMIT = 8.0
_TANH_ABOVE = (1.13102744e-5, 2.93883227e-3, 0.129136455, 0.999999362)
_TANH_BELOW = (2.42385774e-7, 2.37029124e-4, 0.0237638456, 0.462467442, 1.0)


class _Vector:
    """Arithmetic on it emits the instructions."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    def __add__(self, other: "_Vector | float") -> "_Vector":
        return self._apply(self.builder.fadd, other)

    def __mul__(self, other: "_Vector | float") -> "_Vector":
        return self._apply(self.builder.fmul, other)

    def complement(self) -> "_Vector":
        return self * -1.0 + 1.0

    def tanh(self) -> "_Vector":
        emit, value = self.builder, self.value
        for sign, limit in ((">", self._like(_TANH_LIMIT)), ("<", self._like(-_TANH_LIMIT))):
            value = emit.select(emit.fcmp_ordered(sign, value, limit), limit, value)
        x = _Vector(emit, value)
        above, below = ((x * x).polynomial(terms) for terms in (_TANH_ABOVE, _TANH_BELOW))
        return (x * above)._apply(emit.fdiv, below)

    def sigmoid(self) -> "_Vector":
        return (self * 0.5).tanh() * 0.5 + 0.5

    def polynomial(self, terms: tuple[float, ...]) -> "_Vector":
        result = self * terms[0] + terms[1]
        for term in terms[2:]:
            result = result * self + term
        return result

    def _like(self, number: float) -> Any:
        return self.value.type([number] * self.value.type.count)

    def _apply(self, operation: Any, other: "_Vector | float") -> "_Vector":
        operand = other.value if isinstance(other, _Vector) else self._like(other)
        return _Vector(self.builder, operation(self.value, operand, flags=("contract",)))


class _Place:
    """A position in a contiguous array of floats."""

    def __init__(self, builder: Any, pointer: Any) -> None:
        self.builder, self.pointer = builder, pointer

    def __add__(self, count: Any) -> "_Place":
        index = _helpers.intp_t(count) if isinstance(count, int) else count
        return _Place(self.builder, self.builder.gep(self.pointer, [index]))

    def load(self, lanes: int = _LANES) -> _Vector:
        kind = ir.VectorType(ir.FloatType(), lanes).as_pointer()
        return _Vector(
            self.builder, self.builder.load(self.builder.bitcast(self.pointer, kind), align=4)
        )

    def spread(self, lanes: int) -> _Vector:
        one, zeros = self.load(1).value, ir.VectorType(ir.IntType(32), lanes)(None)
        return _Vector(self.builder, self.builder.shuffle_vector(one, one, zeros))

    def store(self, vector: _Vector) -> None:
        pointer = self.builder.bitcast(self.pointer, vector.value.type.as_pointer())
        self.builder.store(vector.value, pointer, align=4)


def _step(emit: Callable[..., None]) -> Any:
    """Compiled code calls it with one tuple, of integers and of (array, position) pairs."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def unpack(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Integer):
                return value
            array, position = _helpers.unpack_tuple(builder, value)
            return (
                _Place(builder, context.make_array(kind[0])(context, builder, array).data)
                + position
            )

        emit(*map(unpack, signature.args[0], _helpers.unpack_tuple(builder, arguments[0])))

    return intrinsic(lambda _, arguments: (types.void(arguments), generate))


@_step
def _tile(
    out: _Place,
    left: _Place,
    right: _Place,
    width: Any,
    last: Any,
    down: Any,
    across: Any,
    depth: Any,
) -> None:
    """Rows beyond the ``last`` repeat it. ``down`` and ``across`` are the left matrix's strides."""
    emit, zeros = out.builder, ir.VectorType(ir.FloatType(), _COLUMNS)(None)
    rows = [
        emit.select(emit.icmp_signed("<", last.type(n), last), last.type(n), last)
        for n in range(_ROWS)
    ]
    sums = [_helpers.alloca_once_value(emit, zeros) for _ in rows]
    with _helpers.for_range(emit, depth) as loop:
        factors = (right + emit.mul(loop.index, width)).load(_COLUMNS)
        for row, total in zip(rows, sums, strict=True):
            number = left + emit.mul(row, down) + emit.mul(loop.index, across)
            product = factors * number.spread(_COLUMNS)
            emit.store((product + _Vector(emit, emit.load(total))).value, total)
    for row, total in zip(rows, sums, strict=True):
        (out + emit.mul(row, width)).store(_Vector(emit, emit.load(total)))


@_step
def _cell(gates: _Place, before: _Place, cell: _Place, hidden: _Place) -> None:
    sums = [(gates + n * UNITS).load() for n in range(4)]
    values = [x.tanh() if n == 2 else x.sigmoid() for n, x in enumerate(sums)]
    for n, value in enumerate(values):
        (gates + n * UNITS).store(value)
    enter, keep, new, show = values
    cell.store(state := keep * before.load() + enter * new)
    hidden.store(show * state.tanh())


@_step
def _cell_gradient(
    gates: _Place, before: _Place, cell: _Place, by_hidden: _Place, by_cell: _Place
) -> None:
    enter, keep, new, show = ((gates + n * UNITS).load() for n in range(4))
    squashed, passed = cell.load().tanh(), by_hidden.load() * show
    by_state = by_cell.load() + passed * (squashed * squashed).complement()
    by_cell.store(by_state * keep)
    by_sums = (
        by_state * new * enter * enter.complement(),
        by_state * before.load() * keep * keep.complement(),
        by_state * enter * (new * new).complement(),
        passed * squashed * show.complement(),
    )
    for n, value in enumerate(by_sums):
        (gates + n * UNITS).store(value)


@compiled
def _multiply(left: Floats, down: int, across: int, right: Floats, out: Floats) -> None:
    rows, width = out.shape
    for column in range(0, width, _COLUMNS):
        for row in range(0, rows, _ROWS):
            places = (out, row * width + column), (left, row * down), (right, column)
            _tile((*places, width, rows - 1 - row, down, across, len(right)))


@compiled
def transpose(matrix: Floats, out: Floats) -> None:
    """A few rows at a time. Rows of 1,024 bytes all compete for the same sets of the cache."""
    for first in range(0, len(matrix), 8):
        for column in range(matrix.shape[1]):
            for row in range(first, min(first + 8, len(matrix))):
                out[np.uintp(column), np.uintp(row)] = matrix[np.uintp(row), np.uintp(column)]


@compiled
def forward(operands: Floats, weights: Floats, gates: Floats, cells: Floats) -> None:
    """Fill in the gates, and each later step's cell and hidden state."""
    batch, width = operands.shape[1:]
    for step in range(len(gates)):
        _multiply(operands[step], width, 1, weights, gates[step])
        for row in range(step * batch, (step + 1) * batch):
            for unit in range(0, UNITS, _LANES):
                cell = row * UNITS + unit
                after = (cells, cell + batch * UNITS), (operands, (row + batch) * width + unit)
                _cell(((gates, 4 * row * UNITS + unit), (cells, cell), *after))


@compiled
def backward(
    by_hidden: Floats, recurrent: Floats, operands: Floats, gates: Floats, cells: Floats
) -> Floats:
    """The weights' gradient, from the last hidden state's. That and the gates are used up."""
    (steps, batch, _), width = gates.shape, operands.shape[2]
    by_cells = np.zeros_like(by_hidden)
    for step in range(steps - 1, -1, -1):
        for row in range(step * batch, (step + 1) * batch):
            for unit in range(0, UNITS, _LANES):
                cell, own = row * UNITS + unit, (row - step * batch) * UNITS + unit
                states = (cells, cell), (cells, cell + batch * UNITS)
                _cell_gradient(
                    ((gates, 4 * row * UNITS + unit), *states, (by_hidden, own), (by_cells, own))
                )
        _multiply(gates[step], 4 * UNITS, 1, recurrent, by_hidden)
    by_weights = np.empty((width, 4 * UNITS), np.float32)
    _multiply(operands.reshape(-1, width), 1, width, gates.reshape(-1, 4 * UNITS), by_weights)
    return by_weights
