"""The lazy recording that every format opens as."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from rotorwave.core.cache import digest
from rotorwave.core.errors import InputError
from rotorwave.dsp.types import Samples
from rotorwave.recordings.metadata import Span, Tags
from rotorwave.recordings.sample_format import SampleFormat, Values
from rotorwave.recordings.stores import HeadStore, Store

BLOCK_SAMPLES = 1 << 20

# The first sample and centre frequency of each stretch that was taken without a break.
Captures = tuple[tuple[int, float | None], ...]


@dataclass(frozen=True, eq=False)
class Recording:
    """One channel of samples, read only when asked for, as complex64 at full scale 1.

    ``recording[start:stop]`` reads a slice, and `blocks` reads it all in bounded memory.
    """

    name: str
    store: Store = field(repr=False)
    sample_rate_hz: float
    captures: Captures = ((0, None),)
    tags: Tags = field(default_factory=dict)
    channels_in_file: int = 1

    @property
    def sample_format(self) -> SampleFormat:
        return self.store.sample_format

    @property
    def center_frequency_hz(self) -> float | None:
        """Of the first span, where the receiver was retuned during the recording."""
        return self.captures[0][1]

    @property
    def duration_s(self) -> float:
        return len(self) / self.sample_rate_hz

    @property
    def simulated(self) -> bool:
        return self.tags.get("simulated") is True

    @property
    def spans(self) -> list[Span]:
        """The stretches between gaps and retunings. No analysis may reach across two."""
        length = len(self)
        return [
            Span(start, min(stop, length), center_hz)
            for (start, center_hz), (stop, _) in pairwise([*self.captures, (length, None)])
            if start < min(stop, length)
        ]

    def head(self, duration_s: float) -> "Recording":
        """The first ``duration_s`` of it, or all of a shorter one."""
        count = round(duration_s * self.sample_rate_hz)
        head = HeadStore(self.sample_format, self.store, count)
        return replace(self, store=head) if count < len(self) else self

    def fingerprint(self) -> str:
        """Equal for two recordings only if their samples, rate and tuning are."""
        return digest(self.store.fingerprint(), self.sample_rate_hz, self.captures)

    def __len__(self) -> int:
        return self.store.length

    def __getitem__(self, index: slice) -> Samples:
        if not isinstance(index, slice) or index.step not in (None, 1):
            raise InputError(f"{index!r} is not a range. Index a recording as [start:stop].")
        start, stop, _ = index.indices(len(self))
        with self.store.open() as read:
            return self.sample_format.decode(read(start, max(start, stop)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Samples:
        return np.asarray(self[:], dtype)

    def blocks(self, block_samples: int = BLOCK_SAMPLES) -> Iterator[Samples]:
        """Every sample, in order. A block is short where a span ends."""
        ranges = self._block_ranges(block_samples)
        with self.store.open() as read:
            yield from (self.sample_format.decode(read(*bounds)) for bounds in ranges)

    def value_blocks(self, block_samples: int = BLOCK_SAMPLES) -> Iterator[Values]:
        """As `blocks`, but the numbers as `read_values` gives them."""
        return self.read_values(self._block_ranges(block_samples))

    def _block_ranges(self, block_samples: int) -> Iterator[tuple[int, int]]:
        if block_samples < 1:
            raise InputError(f"block_samples is {block_samples}. It must be at least 1.")
        return (
            (start, min(start + block_samples, span.stop))
            for span in self.spans
            for start in range(span.start, span.stop, block_samples)
        )

    def read_values(self, ranges: Iterable[tuple[int, int]]) -> Iterator[Values]:
        """Stored numbers for ranges that move forwards. What they overlap by is read once.

        They may be views of the file, so copy what is to be kept.
        """
        with self.store.open_views() as read:
            previous, previous_start, previous_stop = np.empty(0), 0, 0
            for start, stop in ranges:
                if previous_start <= start < previous_stop:
                    kept = previous[start - previous_start : stop - previous_start]
                    fresh = [read(previous_stop, stop)] if stop > previous_stop else []
                    previous = np.concatenate([kept, *fresh])
                else:
                    previous = read(start, stop)
                previous_start, previous_stop = start, stop
                yield previous
