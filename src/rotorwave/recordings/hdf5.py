"""HDF5 files, which MATLAB's v7.3 files also are."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from rotorwave.core.errors import InputError, import_extra
from rotorwave.recordings.blobs import Blob, check_expansion
from rotorwave.recordings.sample_format import SampleFormat, Values
from rotorwave.recordings.settings import FileContents, ReadSettings
from rotorwave.recordings.stores import ReadValues, interleave
from rotorwave.recordings.variables import (
    MAX_VARIABLES,
    Signal,
    Variable,
    VariableStore,
    component_type,
    components,
    pair_of,
    read_variables,
    too_many_variables,
)

# A chunk is unpacked whole.
MAX_CHUNK_BYTES = 128_000_000
# Room for a row of chunks, so that none is unpacked twice while reading forwards.
_CHUNK_CACHE_BYTES = 32 << 20
_FIELD_NAMES = (("real", "imag"), ("re", "im"), ("r", "i"), ("i", "q"))


@dataclass(frozen=True)
class _Dataset(Variable):
    blob: Blob
    # Of a compound type, the fields that hold I and Q.
    fields: tuple[str, ...]
    chunk_bytes: int

    @contextmanager
    def open(self, column: int) -> Iterator[ReadValues]:
        with _open_file(self.blob, max(_CHUNK_CACHE_BYTES, 2 * self.chunk_bytes)) as file:
            dataset, axis = file[self.name], self.shape.index(self.length)
            index: list[Any] = [column if size > 1 else 0 for size in self.shape]

            def read(start: int, stop: int) -> Values:
                numbers = dataset[(*index[:axis], slice(start, stop), *index[axis + 1 :])]
                planes = [numbers[name] for name in self.fields] or components(numbers)
                return interleave(*(plane.astype(self.dtype, copy=False) for plane in planes))

            yield read


def read_hdf5(blob: Blob, settings: ReadSettings) -> FileContents:
    datasets, scalars = _list_contents(blob)
    found = read_variables(blob, datasets, scalars, settings)
    assert isinstance(found.store, VariableStore)
    _check_limits(found.store.signal)
    return found


def open_pair(blob: Blob, names: tuple[str, str]) -> VariableStore:
    """I and Q from two variables whose names are known."""
    datasets = {dataset.name: dataset for dataset in _list_contents(blob)[0]}
    for name in (name for name in names if name not in datasets):
        raise InputError(
            f"{blob.path}: has no variable {name}, only {', '.join(datasets) or 'none'}. "
            "Check that it is the file as it was published."
        )
    if not (signal := pair_of(*(datasets[name] for name in names))):
        raise InputError(
            f"{blob.path}: {' and '.join(names)} are not two equal rows of numbers. "
            "Copy or download it again."
        )
    _check_limits(signal)
    return VariableStore(SampleFormat.of(signal.first.dtype), blob, signal)


def _check_limits(signal: Signal) -> None:
    for dataset in (x for x, _ in signal.columns if isinstance(x, _Dataset)):
        blob = dataset.blob
        check_expansion(blob.path, blob.size_bytes, dataset.length * dataset.dtype.itemsize)
        if dataset.chunk_bytes > MAX_CHUNK_BYTES:
            raise InputError(
                f"{blob.path}: {dataset.name} is stored in chunks of "
                f"{dataset.chunk_bytes / 1e6:,.0f} MB, and the limit is "
                f"{MAX_CHUNK_BYTES / 1e6:,.0f} MB. Rechunk it with h5repack."
            )


def _list_contents(blob: Blob) -> tuple[list[_Dataset], list[tuple[str, float]]]:
    """The arrays of numbers, and the lone numbers among variables and attributes."""
    datasets, scalars, visited = [], [], 0

    def visit(name: str, item: Any) -> None:
        nonlocal visited
        if (visited := visited + 1) > MAX_VARIABLES:
            raise too_many_variables(blob)
        # MATLAB keeps its cells and objects under names that begin with a hash.
        if str(name).startswith("#") or item.attrs.get("MATLAB_class") in (b"char", b"logical"):
            return
        for key in item.attrs:
            attribute = item.attrs.get_id(key)
            if _is_lone_number(attribute.shape, attribute.dtype):
                scalars.append((str(key), float(np.ravel(item.attrs[key])[0])))
        # An external or virtual dataset would read other files than the one that was given.
        if getattr(item, "shape", None) is None or item.external or item.is_virtual:
            return
        if dataset := _describe(blob, name, item):
            if _is_lone_number(item.shape, item.dtype) and dataset.chunk_bytes <= MAX_CHUNK_BYTES:
                scalars.append((dataset.name, float(np.ravel(item[()])[0])))
            datasets.append(dataset)

    with _open_file(blob) as file:
        visit("", file)
        file.visititems(visit)
    return datasets, scalars


def _is_lone_number(shape: tuple[int, ...] | None, dtype: np.dtype[Any]) -> bool:
    return shape is not None and math.prod(shape) == 1 and dtype.kind in "fiu"


def _describe(blob: Blob, name: str, item: Any) -> _Dataset | None:
    names = {field.lower(): field for field in item.dtype.names or ()}
    pairs = (tuple(map(names.__getitem__, x)) for x in _FIELD_NAMES if set(x) == set(names))
    fields = next(pairs, ())
    if (dtype := component_type(item.dtype[fields[0]] if fields else item.dtype)) is None:
        return None
    chunk_bytes = math.prod(item.chunks or (0,)) * item.dtype.itemsize
    is_complex = bool(fields) or item.dtype.kind == "c"
    return _Dataset(str(name), item.shape, dtype, is_complex, blob, fields, chunk_bytes)


@contextmanager
def _open_file(blob: Blob, cache_bytes: int = _CHUNK_CACHE_BYTES) -> Iterator[Any]:
    h5py = import_extra("h5py", extra="datasets", needed_for="Reading HDF5 and MATLAB 7.3 files")
    with blob.for_random_access().open() as stream:
        try:
            with h5py.File(stream, rdcc_nbytes=cache_bytes) as file:
                yield file
        except InputError:
            raise
        except (OSError, KeyError, RuntimeError, TypeError, ValueError, OverflowError) as error:
            raise InputError(
                f"{blob.path}: is damaged, or is not an HDF5 or MATLAB v7.3 file ({error}). "
                "Copy or download it again."
            ) from error
