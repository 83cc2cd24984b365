"""A table of features that stays on disk until some of its rows are asked for."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from rotorwave.core.cache import cache_folder, digest, note_written
from rotorwave.core.errors import InputError
from rotorwave.core.files import atomic_path
from rotorwave.dsp.types import Floats, Indices, Mask

BATCH_BYTES = 16 << 20


@dataclass(frozen=True)
class StoredArray:
    """A float32 array at the start of a cache file, mapped only while it is read.

    A dataset can have more recordings than a process may keep open or mapped.
    """

    path: Path
    shape: tuple[int, ...]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Indices) -> Floats:
        try:
            return np.memmap(self.path, np.float32, "r", shape=self.shape)[rows]
        except (OSError, ValueError) as error:
            raise InputError(
                f"The cache in {cache_folder()} was emptied during this run. Run it again."
            ) from error

    def __reduce__(self) -> tuple[Any, ...]:
        # A cluster's worker may not share our disk, so the file travels, and lands in our cache.
        name = self.path.relative_to(self.path.parents[1])
        return _received, (name, self.shape, self.path.read_bytes())


def _received(name: Path, shape: tuple[int, ...], content: bytes) -> "Block":
    path = cache_folder() / name
    note_written(len(content))
    try:
        with atomic_path(path, durable=False) as temporary:
            temporary.write_bytes(content)
    except InputError:
        return np.frombuffer(content, np.float32, math.prod(shape)).reshape(shape)
    return StoredArray(path, shape)


Block = StoredArray | Floats


@dataclass(frozen=True, eq=False)
class Rows:
    """Chosen rows of several blocks. Indexing gives another such view; `read` gives numbers."""

    blocks: Sequence[Block]
    # Positions in the blocks laid end to end.
    positions: Indices

    @classmethod
    def of(cls, features: "Block | Rows") -> "Rows":
        if isinstance(features, Rows):
            return features
        return cls([features], np.arange(len(features)))

    @classmethod
    def join(cls, parts: Sequence["Rows"]) -> "Rows":
        """Parts that are views of the same blocks share them in the result too."""
        blocks: list[Block] = []
        offsets, total = {}, 0
        for part in parts:
            if id(part.blocks) not in offsets:
                offsets[id(part.blocks)] = total
                blocks += part.blocks
                total += sum(map(len, part.blocks))
        return cls(blocks, np.concatenate([x.positions + offsets[id(x.blocks)] for x in parts]))

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: Indices | Mask | slice) -> "Rows":
        view = Rows(self.blocks, self.positions[rows])
        # Every batch is a view, and none should add up the blocks' lengths again.
        if len(self.blocks) > 1:
            vars(view)["_starts"] = self._starts
        return view

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.asarray(self.read(), dtype)

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self.blocks[0].shape[1:])

    @property
    def row_bytes(self) -> int:
        return 4 * math.prod(self.shape[1:])

    def layer(self, index: int) -> "Rows":
        """Of rows that each stack several, that one of each."""
        layers = self.shape[1]
        blocks: list[Block] = []
        for block in self.blocks:
            shape = (len(block) * layers, *block.shape[2:])
            blocks.append(
                StoredArray(block.path, shape)
                if isinstance(block, StoredArray)
                else block.reshape(shape)
            )
        return Rows(blocks, self.positions * layers + index)

    def read(self) -> Floats:
        features = np.empty(self.shape, np.float32)
        owners = self._starts.searchsorted(self.positions, "right") - 1
        order = owners.argsort(kind="stable")
        used, firsts = np.unique(owners[order], return_index=True)
        for owner, rows in zip(used, np.split(order, firsts[1:]), strict=False):
            features[rows] = self.blocks[owner][self.positions[rows] - self._starts[owner]]
        return features

    def batches(self, max_bytes: int = BATCH_BYTES) -> Iterator[Floats]:
        step = max(1, max_bytes // self.row_bytes)
        for start in range(0, len(self), step):
            yield self[start : start + step].read()

    def fingerprint(self) -> str:
        """Equal for two tables only if their numbers are. Cache files are named by content."""
        names = [
            block.path.name
            if isinstance(block, StoredArray)
            else xxhash.xxh3_128_hexdigest(block.tobytes())
            for block in self.blocks
        ]
        return digest(names, self.positions.tobytes())

    @cached_property
    def _starts(self) -> Indices:
        return np.cumsum([0, *map(len, self.blocks)])
