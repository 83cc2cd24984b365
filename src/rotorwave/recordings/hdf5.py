"""I and Q as two variables of an HDF5 file, which is what MATLAB's v7.3 files are."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from rotorwave.core.cache import digest
from rotorwave.core.errors import InputError, import_extra
from rotorwave.recordings.blobs import Blob
from rotorwave.recordings.sample_format import SampleFormat, Values
from rotorwave.recordings.stores import BlobStore, ReadValues, interleave

# Room for a row of chunks, so that none is unpacked twice while reading forwards.
_CHUNK_CACHE_BYTES = 32 << 20


@dataclass(frozen=True)
class Hdf5Store(BlobStore):
    variables: tuple[str, str]
    sample_count: int

    @classmethod
    def find(cls, blob: Blob, variables: tuple[str, str]) -> "Hdf5Store":
        with _open_file(blob) as file:
            for name in (name for name in variables if name not in file):
                raise InputError(
                    f"{blob.path}: has no variable {name}, only {', '.join(file) or 'none'}. "
                    "Check that it is the file as it was published."
                )
            i, q = (file[name] for name in variables)
            shape = getattr(i, "shape", None)
            matching = shape and (shape, i.dtype) == (getattr(q, "shape", None), q.dtype)
            if not (matching and i.dtype.kind in "fi" and 0 < i.size == max(i.shape)):
                raise InputError(
                    f"{blob.path}: {' and '.join(variables)} are not two equal rows of numbers. "
                    "Copy or download it again."
                )
            return cls(SampleFormat.of(i.dtype), blob, variables, int(i.size))

    @property
    def length(self) -> int:
        return self.sample_count

    def fingerprint(self) -> str:
        return digest(self.blob.fingerprint(), self.variables)

    @contextmanager
    def open(self) -> Iterator[ReadValues]:
        with _open_file(self.blob) as file:
            planes = [file[name] for name in self.variables]

            def read(start: int, stop: int) -> Values:
                index = tuple(slice(start, stop) if n > 1 else slice(1) for n in planes[0].shape)
                return interleave(*(plane[index].reshape(-1) for plane in planes))

            yield read


@contextmanager
def _open_file(blob: Blob) -> Iterator[Any]:
    h5py = import_extra("h5py", extra="datasets", needed_for="Reading MATLAB files")
    with blob.for_random_access().open() as stream:
        try:
            with h5py.File(stream, rdcc_nbytes=_CHUNK_CACHE_BYTES) as file:
                yield file
        except (OSError, KeyError, RuntimeError) as error:
            raise InputError(
                f"{blob.path}: is damaged, or is not a MATLAB v7.3 file ({error}). "
                "Copy or download it again."
            ) from error
