"""What every source of samples gives: pieces of signal, and word of what lies between them."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from threading import Event

import numpy as np

from rotorwave.core.errors import InputError
from rotorwave.pipeline.blocks import Stream
from rotorwave.pipeline.problems import Problem
from rotorwave.recordings.sample_format import SampleFormat, Values

# No read waits longer than this, so that a request to stop is seen.
POLL_S = 0.1
# The share of its sample rate that a radio hears well. The rest is its filter's slope.
PASSBAND_SHARE = 0.9


class SourceLostError(InputError):
    """The source went away, and may come back."""


@dataclass(frozen=True)
class Piece:
    """``unrelated`` marks a break in a file, across which not even the time is known."""

    values: Values
    center_hz: float | None
    unrelated: bool = False


@dataclass(frozen=True)
class Gap:
    """Samples that did not arrive. ``lost`` is false where they were passed over on purpose.

    An overflow of unknown length is a lost gap of no samples. A length that was only estimated,
    as from the wall clock, is not ``exact``.
    """

    samples: int
    lost: bool = True
    exact: bool = True


# None says that a wait of POLL_S brought nothing.
Arrival = Piece | Gap | None
Arrivals = Generator[Arrival, None, None]


@dataclass
class Source(Stream, ABC):
    """A ``live`` source cannot wait for its reader. A ``paced`` one must be slowed to real time."""

    live: bool = field(default=False, kw_only=True)
    paced: bool = field(default=False, kw_only=True)
    endless: bool = field(default=False, kw_only=True)
    simulated: bool = field(default=False, kw_only=True)
    # Its rate is a radio's own, so samples that the clock finds missing were lost.
    clocked: bool = field(default=False, kw_only=True)
    # What to check when nothing arrives.
    advice: str = field(default="", kw_only=True)

    @abstractmethod
    def read(self, block_samples: int, stop: Event) -> Arrivals:
        """Pieces of at most a block. After `SourceLostError` it may be called again."""

    def problems(self) -> Iterable[Problem]:
        """Those that only the source can know of. It is asked from another thread."""
        return ()

    def close(self) -> None:
        """Release what was claimed before reading began."""


class Gatherer:
    """Joins short reads into whole blocks, which the detector takes without a copy."""

    def __init__(self, block_samples: int, sample_format: SampleFormat) -> None:
        self._shape, self._format = (block_samples, sample_format.components), sample_format
        self.restart()

    def restart(self) -> None:
        self._block = np.empty(self._shape, self._format.dtype)
        self._bytes = self._block.reshape(-1).view(np.uint8)
        self._filled_bytes = self._given_samples = 0

    @property
    def space(self) -> Values:
        """The bytes to read into next."""
        return self._bytes[self._filled_bytes :]

    @property
    def spare_bytes(self) -> int:
        """Of a sample that a read has split."""
        return self._filled_bytes % self._format.sample_bytes

    def filled(self, byte_count: int, center_hz: float | None) -> Iterator[Piece]:
        """Note a read into `space`, and yield the block if that completes it."""
        self._filled_bytes += byte_count
        if self._filled_bytes == len(self._bytes):
            yield from self.cut(center_hz)

    def copy(self, data: memoryview, center_hz: float | None) -> Iterator[Piece]:
        remaining = np.frombuffer(data, np.uint8)
        while count := min(len(remaining), len(self.space)):
            self.space[:count], remaining = remaining[:count], remaining[count:]
            yield from self.filled(count, center_hz)

    def flush(self, center_hz: float | None) -> Iterator[Piece]:
        """Yield the whole samples so far. The rest of the block follows in its place."""
        start, self._given_samples = (
            self._given_samples,
            self._filled_bytes // self._format.sample_bytes,
        )
        if start < self._given_samples:
            yield Piece(self._block[start : self._given_samples], center_hz)

    def cut(self, center_hz: float | None) -> Iterator[Piece]:
        """As `flush`, but what follows begins a new block."""
        yield from self.flush(center_hz)
        self.restart()
