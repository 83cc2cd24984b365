"""Finding the tensors in a file from ``torch.save``, without torch and without running its code."""

import io
import math
import pickle
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotorwave.core.cache import cached_json
from rotorwave.core.errors import InputError
from rotorwave.recordings.archives import zip_members
from rotorwave.recordings.blobs import Blob, SliceBlob
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.recordings.stores import InterleavedStore, PlanarStore, Store

_MAX_PICKLE_BYTES = 10_000_000
_MAX_COLUMN_BYTES = 100_000_000
_DTYPE_OF_STORAGE = {
    "DoubleStorage": "<f8",
    "FloatStorage": "<f4",
    "LongStorage": "<i8",
    "IntStorage": "<i4",
    "ShortStorage": "<i2",
    "CharStorage": "i1",
    "ByteStorage": "u1",
}


@dataclass(frozen=True)
class Tensor:
    """``blob`` starts at the first element. ``strides`` count elements."""

    name: str
    blob: Blob
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def read_column(self) -> NDArray[Any]:
        """A short tensor with one value for each row."""
        if not self.shape or math.prod(self.shape[1:]) != 1 or self.strides[0] < 1:
            raise self._unexpected("one value for each vector")
        content = self.blob.read_all(limit_bytes=_MAX_COLUMN_BYTES)
        return np.frombuffer(content, self.dtype)[:: self.strides[0]][: self.shape[0]]

    def iq_stores(self) -> list[Store]:
        """A store for each vector of a tensor of shape (2, n) or (vectors, 2, n)."""
        if len(self.shape) not in (2, 3) or self.shape[-2] != 2 or not math.prod(self.shape):
            raise self._unexpected("I and Q in two rows")
        sample_format, length, size = (
            SampleFormat.of(self.dtype),
            self.shape[-1],
            self.dtype.itemsize,
        )
        starts = [row * self.strides[0] * size for row in range(math.prod(self.shape[:-2]))]
        if self.strides[-2:] == (length, 1):
            return [PlanarStore(sample_format, self.blob, start, length) for start in starts]
        if self.strides[-2:] == (1, 2):
            return [
                InterleavedStore(sample_format, self.blob, ((0, start),), start + 2 * length * size)
                for start in starts
            ]
        raise self._unexpected("a contiguous tensor")

    def _unexpected(self, expected: str) -> InputError:
        return InputError(
            f"{self.blob.path}: {self.name} has shape {self.shape}, where {expected} was expected. "
            "Check that it is the file as it was published."
        )


def find_tensors(blob: Blob, names: tuple[str, ...]) -> list[Tensor]:
    """The named tensors of a saved dictionary."""
    source = blob.for_random_access()
    if source.seeks_quickly:
        places = _locate(source)
    else:
        # Reaching the directory at the end of a packed file means unpacking all of it.
        places = cached_json("tensors", source.stamp(), lambda: _locate(source))
    tensors = []
    for name in names:
        if name not in places:
            raise InputError(
                f"{blob.path}: has no tensor {name}, only {', '.join(places) or 'other things'}. "
                "Check that it is the file as it was published."
            )
        offset, size, dtype, shape, strides = places[name]
        content = SliceBlob(blob.path, source, offset, size)
        tensors.append(Tensor(name, content, np.dtype(dtype), tuple(shape), tuple(strides)))
    return tensors


def _locate(blob: Blob) -> dict[str, Any]:
    """Each tensor's byte offset and size in the file, number type, shape and strides."""
    try:
        members = {"/".join(path.parts[1:]): member for path, member in zip_members(blob)}
        saved = _Reader(io.BytesIO(members["data.pkl"].read_all(limit_bytes=_MAX_PICKLE_BYTES)))
        places = {}
        for name, value in saved.load().items():
            if isinstance(value, _Call) and value.name == "_rebuild_tensor_v2":
                (_, kind, key, *_), first, shape, strides = value.arguments[:4]
                if dtype := _DTYPE_OF_STORAGE.get(kind.name):
                    storage, size = members[f"data/{key}"].packed(), np.dtype(dtype).itemsize
                    last = sum((n - 1) * step for n, step in zip(shape, strides, strict=True))
                    if min(first, *shape, *strides, 0) < 0:
                        raise ValueError("negative index")
                    if (first + last + 1) * size > storage.size_bytes:
                        raise ValueError("past the end")
                    offset = storage.offset_bytes + first * size
                    places[str(name)] = offset, (last + 1) * size, dtype, shape, strides
    except InputError:
        raise
    except Exception as error:
        # Broken pickles raise nearly every kind of error.
        raise InputError(
            f"{blob.path}: is damaged, or is not a dictionary of tensors from torch.save. "
            "Copy or download it again."
        ) from error
    return places


class _Call:
    """Stands for every function and class that a pickle names. It only notes its arguments."""

    name = ""
    arguments: tuple[Any, ...] = ()

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None: ...


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return dict
        return type("Call", (_Call,), {"name": name})

    def persistent_load(self, storage: Any) -> Any:
        return storage
