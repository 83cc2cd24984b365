"""NumPy arrays, in a .npy or .npz file or in memory."""

import math
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from rotorwave.core.errors import InputError
from rotorwave.recordings.archives import zip_members
from rotorwave.recordings.blobs import Blob, damaged
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.recordings.settings import FileContents, ReadSettings
from rotorwave.recordings.stores import ArrayStore, InterleavedStore, PlanarStore
from rotorwave.recordings.variables import (
    MAX_VARIABLES,
    FlatVariable,
    component_type,
    lone_numbers,
    read_variables,
    too_many_variables,
)


def _read_header(blob: Blob) -> tuple[tuple[int, ...], np.dtype[Any], int]:
    """The shape in the order of storage, the type, and where the numbers start."""
    with blob.open() as stream:
        try:
            first_version = npy_format.read_magic(stream) == (1, 0)
            shape, fortran_order, dtype = (
                npy_format.read_array_header_1_0(stream)
                if first_version
                else npy_format.read_array_header_2_0(stream)
            )
        except (ValueError, SyntaxError, TokenError) as error:
            raise damaged(blob.path, "it has no NumPy header") from error
        return shape[::-1] if fortran_order else shape, dtype, stream.tell()


def read_npz(blob: Blob, settings: ReadSettings) -> FileContents:
    members = [x for x in zip_members(blob.for_random_access()) if x[0].suffix == ".npy"]
    if len(members) > MAX_VARIABLES:
        raise too_many_variables(blob)
    variables = []
    for path, member in members:
        shape, stored, offset = _read_header(member)
        if dtype := component_type(stored):
            name, parts = str(path.with_suffix("")), ((offset, stored),)
            variables.append(FlatVariable(name, shape, dtype, stored.kind == "c", member, parts))
    return read_variables(blob, variables, lone_numbers(variables), settings)


def read_npy(blob: Blob, settings: ReadSettings) -> FileContents:
    shape, dtype, offset = _read_header(blob)
    sample_format, planar = _layout(blob.path, dtype, shape, settings)
    if planar:
        return FileContents(PlanarStore(sample_format, blob, offset, math.prod(shape) // 2))
    end_byte = min(blob.size_bytes, offset + math.prod(shape) * dtype.itemsize)
    return FileContents(InterleavedStore(sample_format, blob, ((0, offset),), end_byte))


def read_array(name: str, array: NDArray[Any], settings: ReadSettings) -> FileContents:
    sample_format, planar = _layout(name, array.dtype, array.shape, settings)
    if planar:
        return FileContents(ArrayStore(sample_format, array.reshape(2, -1).T))
    values = np.ascontiguousarray(array).reshape(-1).view(sample_format.dtype)
    whole_samples = values[: len(values) - len(values) % sample_format.components]
    return FileContents(
        ArrayStore(sample_format, whole_samples.reshape(-1, sample_format.components))
    )


def _layout(
    name: object, dtype: np.dtype[Any], shape: tuple[int, ...], settings: ReadSettings
) -> tuple[SampleFormat, bool]:
    """The sample format, and whether I and Q lie in two rows."""
    axes = tuple(length for length in shape if length != 1)
    if dtype.str[1:] in ("c8", "c16") and len(axes) <= 1:
        component = np.dtype(f"{dtype.str[0]}f{dtype.itemsize // 2}")
        return settings.choose_format(SampleFormat.of(component)), False
    if dtype.str[1:] in ("f4", "f8", "i1", "i2", "i4", "u1", "u2", "u4"):
        stated = SampleFormat.of(dtype)
        if len(axes) == 2 and 2 in axes:
            return settings.choose_format(stated), axes[1] != 2
        if len(axes) <= 1:
            return settings.format_of_row(f"{name}:", dtype), False
    raise InputError(
        f"{name}: holds {dtype} in shape {shape}. Save one recording as a complex vector, or as "
        "I and Q in shape (n, 2) or (2, n)."
    )
