"""The lazy recording that every format opens as."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np

from rotorwave.core.cache import digest
from rotorwave.core.display import Displayable
from rotorwave.core.errors import InputError
from rotorwave.core.units import format_duration
from rotorwave.dsp.types import Samples
from rotorwave.recordings.metadata import Annotation, Span, Tags
from rotorwave.recordings.sample_format import SampleFormat, Values
from rotorwave.recordings.stores import SliceStore, Store

BLOCK_SAMPLES = 1 << 20

# The first sample and centre frequency of each stretch that was taken without a break.
Captures = tuple[tuple[int, float | None], ...]
# The samples lost before a capture, by its first sample. A gap of unknown length has no entry.
Gaps = Mapping[int, int]
AnnotationReader = Callable[[], Iterable[Annotation]]


@dataclass(frozen=True, eq=False)
class Recording(Displayable):
    """One channel of samples, read only when asked for, as complex64 at full scale 1.

    ``recording[start:stop]`` reads a slice, and `blocks` reads it all in bounded memory.
    `between` gives a part of it as a recording. ``start_time`` is that of its first sample.
    """

    name: str
    store: Store = field(repr=False)
    sample_rate_hz: float
    captures: Captures = ((0, None),)
    tags: Tags = field(default_factory=dict)
    channels_in_file: int = 1
    gaps: Gaps = field(default_factory=dict, repr=False)
    start_time: datetime | None = field(default=None, repr=False)
    # Read when asked for, since a catalog would otherwise hold every file's boxes.
    read_annotations: AnnotationReader = field(default=tuple, repr=False)
    channel: int = field(default=0, repr=False)
    # Whether `convert` wrote its file, and so chose its tags.
    converted: bool = field(default=False, repr=False)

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
            Span(start, min(stop, length), center_hz, self.gaps.get(start) if start else 0)
            for (start, center_hz), (stop, _) in pairwise([*self.captures, (length, None)])
            if start < min(stop, length)
        ]

    @cached_property
    def annotations(self) -> tuple[Annotation, ...]:
        """The labelled boxes that its file holds for this channel, in order of time."""
        return tuple(sorted(self.read_annotations(), key=lambda box: box.start_sample))

    def between(self, start_s: float = 0.0, stop_s: float | None = None) -> "Recording":
        """A part of it, with its rate, centres, gaps and annotations. No sample is read.

        Times count the stored samples, as `duration_s` does, and the part's own begin at 0.
        """
        stop_s = math.inf if stop_s is None else stop_s
        start = stop = 0
        if 0 <= start_s < min(stop_s, self.duration_s):
            start = round(start_s * self.sample_rate_hz)
            stop = round(min(stop_s * self.sample_rate_hz, len(self)))
        if start == stop:
            raise InputError(
                f"{self.name}: has no samples from {start_s:g} s to {stop_s:g} s. "
                f"Give times within its {format_duration(self.duration_s)}."
            )
        return self._part(start, stop)

    def head(self, duration_s: float) -> "Recording":
        """The first ``duration_s`` of it, or all of a shorter one."""
        return self._part(0, min(round(duration_s * self.sample_rate_hz), len(self)))

    def _part(self, start: int, stop: int) -> "Recording":
        if stop - start == len(self):
            return self
        passed = [capture for capture in self.captures if capture[0] <= start]
        later = [(at - start, hertz) for at, hertz in self.captures if start < at < stop]
        start_time = None
        if self.start_time and all(at in self.gaps for at, _ in passed[1:]):
            elapsed = start + sum(self.gaps[at] for at, _ in passed[1:])
            start_time = self.start_time + timedelta(seconds=elapsed / self.sample_rate_hz)
        return replace(
            self,
            store=SliceStore(self.sample_format, self.store, start, stop),
            captures=((0, passed[-1][1]), *later),
            gaps={at - start: lost for at, lost in self.gaps.items() if start < at < stop},
            start_time=start_time,
            read_annotations=partial(_cut_annotations, self.read_annotations, start, stop),
        )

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


def _cut_annotations(read: AnnotationReader, start: int, stop: int) -> Iterator[Annotation]:
    for box in read():
        first, last = max(box.start_sample, start), min(box.start_sample + box.sample_count, stop)
        if first < last or start <= box.start_sample < stop:
            yield replace(box, start_sample=first - start, sample_count=last - first)
