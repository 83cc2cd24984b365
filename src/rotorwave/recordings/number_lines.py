"""Samples written as one long line of comma-separated numbers, as DroneRF ships them."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xxhash

from rotorwave.core.cache import cached_bytes, cached_json, digest
from rotorwave.core.errors import InputError
from rotorwave.core.parallel import ordered_map
from rotorwave.dsp.types import Floats
from rotorwave.recordings.blobs import CHUNK_BYTES, Blob
from rotorwave.recordings.stores import ArrayStore, BlobStore, ReadValues

# Twenty times a DroneRF file. Text cannot be read from the middle, so it is parsed whole.
MAX_TEXT_BYTES = 2_000_000_000


@dataclass(frozen=True)
class NumberLineStore(BlobStore):
    """float32 values. The text is parsed once, and its numbers are kept in the cache."""

    @cached_property
    def _count_and_checksum(self) -> tuple[int, str]:
        def measure() -> tuple[int, str]:
            numbers = self._numbers()
            return len(numbers), xxhash.xxh3_128_hexdigest(numbers.data)

        return cached_json("number-counts", self.blob.stamp(), measure)

    @property
    def length(self) -> int:
        if count := self._count_and_checksum[0] // self.sample_format.components:
            return count
        raise InputError(f"{self.blob.path}: holds no samples. Copy or download it again.")

    @property
    def known_length(self) -> None:
        return None

    def fingerprint(self) -> str:
        return digest(self._count_and_checksum[1], self.sample_format)

    def open(self) -> AbstractContextManager[ReadValues]:
        numbers, components = self._numbers(), self.sample_format.components
        whole = numbers[: len(numbers) - len(numbers) % components]
        return ArrayStore(self.sample_format, whole.reshape(-1, components)).open()

    def _numbers(self) -> Floats:
        packed = cached_bytes("numbers", self.blob.stamp(), lambda: _pack(parse_numbers(self.blob)))
        return np.frombuffer(packed, packed[:4].decode().strip(), offset=4).astype(np.float32)


def parse_numbers(blob: Blob) -> Floats:
    import pyarrow as pa
    from pyarrow import csv

    def parse(text: bytes) -> Floats:
        # With a line for each number, the CSV reader sees one column and not ten million.
        characters = np.frombuffer(text, np.uint8)
        lines = characters - (characters == ord(",")) * np.uint8(ord(",") - ord("\n"))
        table = csv.read_csv(
            pa.py_buffer(lines),
            csv.ReadOptions(column_names=["value"], use_threads=False, block_size=len(text) + 1),
            csv.ParseOptions(ignore_empty_lines=False),
            csv.ConvertOptions(column_types={"value": pa.float32()}, null_values=[]),
        )
        return table["value"].to_numpy()

    blob.check_size(MAX_TEXT_BYTES)
    try:
        return np.concatenate([np.empty(0, np.float32), *ordered_map(parse, _whole_numbers(blob))])
    except pa.ArrowInvalid as error:
        found = str(error).rpartition(": ")[2][:60]
        raise InputError(
            f"{blob.path}: is not one line of comma-separated numbers ({found}). "
            "Copy or download it again."
        ) from error


def _whole_numbers(blob: Blob) -> Iterator[bytes]:
    """Pieces of the text, each cut after a comma."""
    rest = b""
    with blob.open() as stream:
        while chunk := stream.read(CHUNK_BYTES):
            text = rest + chunk
            cut = text.rfind(b",") + 1 or (len(text) if len(text) > CHUNK_BYTES else 0)
            if cut:
                yield text[:cut]
            rest = text[cut:]
    if rest := rest.strip():
        yield rest


def _pack(numbers: Floats) -> bytes:
    """The type's name, then the numbers: in half the space where they are 16-bit integers."""
    with np.errstate(invalid="ignore"):
        small = numbers.astype(np.int16)
    kept = small if np.array_equal(small, numbers) else numbers
    return kept.dtype.str.ljust(4).encode() + kept.data
