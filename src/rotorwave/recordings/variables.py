"""Files of named arrays (MATLAB, HDF5, .npz): which hold the samples, the rate and the centre."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from rotorwave.core.cache import digest
from rotorwave.core.errors import InputError, NotARecordingError
from rotorwave.recordings.blobs import Blob
from rotorwave.recordings.sample_format import SampleFormat, Values
from rotorwave.recordings.settings import FileContents, ReadSettings
from rotorwave.recordings.stores import BlobStore, ReadValues, interleave, read_into

MAX_VARIABLES = 10_000

# A matrix with more columns than a receiver has channels holds frames or features.
_MAX_CHANNELS = 8
# Beside a recording, a vector this much shorter is a filter or a preamble.
_LEAST_SHARE = 0.01
_LISTED = 12
_RATE_NAME = re.compile(r"(fs|sr|rate|srate|samp(le|ling)?(rate|freq|frequency))(hz|sps)?")
_CENTER_NAME = re.compile(r"(fc|((rf)?(cent(er|re)|carrier))?freq(uency)?)(hz)?")
# A smaller figure is in kHz, MHz or GHz, and nothing says which.
_LEAST_RATE_HZ, _LEAST_CENTER_HZ = 8e3, 1e7
_PART_NAMES = (("i", "q"), ("re", "im"), ("real", "imag"))

Scalars = Iterable[tuple[str, float]]


@dataclass(frozen=True)
class Variable(ABC):
    """``shape`` is in the order of storage. ``dtype`` is that of I or Q alone."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    is_complex: bool

    @property
    def length(self) -> int:
        return max(self.shape, default=1)

    @property
    def columns(self) -> int:
        """Vectors that lie side by side, whichever way the matrix is turned."""
        return math.prod(self.shape) // max(self.length, 1)

    @abstractmethod
    def open(self, column: int) -> AbstractContextManager[ReadValues]:
        """Give ``read(start, stop)``, whose values have shape (n, 2) if complex, else (n, 1)."""


@dataclass(frozen=True)
class FlatVariable(Variable):
    """Numbers that lie in a row in ``blob``: one part, or a real and an imaginary one."""

    blob: Blob
    # The byte offset and number type of each part.
    parts: tuple[tuple[int, np.dtype[Any]], ...]

    @contextmanager
    def open(self, column: int) -> Iterator[ReadValues]:
        in_rows = next((size for size in self.shape if size > 1), 1) != self.length
        width, first = (1, column * self.length) if in_rows else (self.columns, 0)
        with ExitStack() as stack:
            # A stream for each part, so that none ever seeks back.
            streams = [stack.enter_context(self.blob.open()) for _ in self.parts]

            def read(start: int, stop: int) -> Values:
                planes = []
                for stream, (offset, dtype) in zip(streams, self.parts, strict=True):
                    table = np.empty((stop - start, width), dtype)
                    at = offset + (first + start * width) * dtype.itemsize
                    read_into(table, stream, at, self.blob)
                    planes += components(table[:, column % width])
                return interleave(*(plane.astype(self.dtype, copy=False) for plane in planes))

            yield read


def lone_numbers(variables: Iterable[FlatVariable]) -> Scalars:
    """Those that may be a rate or centre. Reading one can mean unpacking all that precedes it."""
    for variable in variables:
        key = _key(variable.name)
        wanted = _RATE_NAME.fullmatch(key) or _CENTER_NAME.fullmatch(key)
        if wanted and math.prod(variable.shape) == 1 and not variable.is_complex:
            with variable.open(0) as read:
                yield variable.name, float(read(0, 1).item())


def components(numbers: Values) -> list[Values]:
    return [numbers.real, numbers.imag] if numbers.dtype.kind == "c" else [numbers]


def component_type(dtype: np.dtype[Any]) -> np.dtype[Any] | None:
    """The nearest type that a `SampleFormat` can have, or None for what is no number."""
    if dtype.kind not in "cfiu":
        return None
    size = dtype.itemsize // (2 if dtype.kind == "c" else 1)
    if dtype.kind in "iu" and size <= 4:
        return dtype.newbyteorder("<")
    return np.dtype("<f4" if size <= 4 else "<f8")


@dataclass(frozen=True)
class Signal:
    """The columns that make up one candidate recording."""

    name: str
    columns: tuple[tuple[Variable, int], ...]

    @property
    def first(self) -> Variable:
        return self.columns[0][0]

    @property
    def is_real(self) -> bool:
        return len(self.columns) == 1 and not self.first.is_complex


@dataclass(frozen=True)
class VariableStore(BlobStore):
    signal: Signal

    @property
    def _numbers_per_sample(self) -> int:
        return self.sample_format.components if self.signal.is_real else 1

    @property
    def length(self) -> int:
        return self.signal.first.length // self._numbers_per_sample

    def fingerprint(self) -> str:
        names = tuple(variable.name for variable, _ in self.signal.columns)
        plain_pair = len(set(names)) == 2 and not self.sample_format.has_own_scale
        # Model files hold the short form, for the pairs of DroneRFa.
        layout = () if plain_pair else (self.signal.name, self.sample_format)
        return digest(self.blob.fingerprint(), names, *layout)

    @contextmanager
    def open(self) -> Iterator[ReadValues]:
        step, width = self._numbers_per_sample, self.sample_format.components
        with ExitStack() as stack:
            reads = [stack.enter_context(x.open(column)) for x, column in self.signal.columns]

            def read(start: int, stop: int) -> Values:
                parts = [read(start * step, stop * step) for read in reads]
                values = interleave(*(x[:, 0] for x in parts)) if len(parts) > 1 else parts[0]
                return values.reshape(-1, width)

            yield read


def read_variables(
    blob: Blob, variables: Sequence[Variable], scalars: Scalars, settings: ReadSettings
) -> FileContents:
    signals = _signals(variables)
    if not signals:
        found = [f"{x.name} ({'×'.join(map(str, x.shape))})" for x in variables if x.length > 1]
        raise (InputError if any(x.is_complex for x in variables) else NotARecordingError)(
            f"{blob.path}: holds no vector of samples{', only ' * bool(found)}{_listed(found)}. "
            "Save one recording as a complex vector, or as two vectors named I and Q."
        )
    if settings.channel is None and len(signals) > 1:
        choices = [f"{index} for {signal.name}" for index, signal in enumerate(signals)]
        raise InputError(
            f"{blob.path}: has {len(signals)} variables that could be the samples. "
            f"Choose with --channel: {_listed(choices)}."
        )
    signal = signals[settings.choose_channel(blob.path, len(signals))]
    if signal.is_real:
        sample_format = settings.format_of_row(f"{blob.path}: {signal.name}", signal.first.dtype)
    else:
        sample_format = settings.choose_format(SampleFormat.of(signal.first.dtype))
    named = [(_key(name), value) for name, value in scalars]
    return FileContents(
        VariableStore(sample_format, blob, signal),
        _figure(named, _RATE_NAME, _LEAST_RATE_HZ),
        ((0, _figure(named, _CENTER_NAME, _LEAST_CENTER_HZ)),),
        channels=len(signals),
    )


def too_many_variables(blob: Blob) -> InputError:
    return InputError(
        f"{blob.path}: has over {MAX_VARIABLES:,} variables. Save each recording in its own file."
    )


def pair_of(i: Variable, q: Variable) -> Signal | None:
    """Two variables as I and Q, if they are equal vectors of real numbers."""
    alike = (i.length, i.dtype) == (q.length, q.dtype) and i.columns == q.columns == 1
    usable = alike and not (i.is_complex or q.is_complex)
    return Signal(f"{i.name} and {q.name}", ((i, 0), (q, 0))) if usable else None


def _signals(variables: Sequence[Variable]) -> list[Signal]:
    """The likeliest kind that the file has: complex numbers, then two columns, then one."""
    vectors = sorted(
        (
            x
            for x in variables
            if x.length > 2 and 0 < x.columns <= _MAX_CHANNELS and sum(n > 1 for n in x.shape) < 3
        ),
        key=lambda variable: variable.name,
    )
    reals = [variable for variable in vectors if not variable.is_complex]
    complex_columns = [
        Signal(x.name if x.columns == 1 else f"column {column + 1} of {x.name}", ((x, column),))
        for x in vectors
        if x.is_complex
        for column in range(x.columns)
    ]
    kinds = (
        [*complex_columns, *_named_pairs(reals)],
        [Signal(x.name, ((x, 0), (x, 1))) for x in reals if x.columns == 2],
        [Signal(x.name, ((x, 0),)) for x in reals if x.columns == 1],
    )
    least = _LEAST_SHARE * max((variable.length for variable in variables), default=0)
    long_enough = ([x for x in signals if x.first.length >= least] for signals in kinds)
    return next(filter(None, long_enough), [])


def _named_pairs(reals: Sequence[Variable]) -> Iterator[Signal]:
    """Names that differ only as I and Q do: ``I`` and ``Q``, ``rx_re`` and ``rx_im``."""
    by_name = {variable.name.lower(): variable for variable in reals}
    for name, i in by_name.items():
        for real, imaginary in _PART_NAMES:
            for found in re.finditer(real, name):
                q = by_name.get(name[: found.start()] + imaginary + name[found.end() :])
                if q and (signal := pair_of(i, q)):
                    yield signal


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", re.split(r"[./]", name)[-1].lower())


def _figure(scalars: Scalars, pattern: re.Pattern[str], least_hz: float) -> float | None:
    values = {value for name, value in scalars if pattern.fullmatch(name)}
    return hertz if len(values) == 1 and least_hz <= (hertz := values.pop()) < 1e13 else None


def _listed(items: Sequence[str]) -> str:
    return ", ".join(items[:_LISTED]) + ", ..." * (len(items) > _LISTED)
