"""A simulated recording, made block by block, and the truth about what is in it."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from rotorwave.core.parallel import ordered_map
from rotorwave.dsp.types import Samples
from rotorwave.simulation import limits
from rotorwave.simulation.emitter import Emitter
from rotorwave.simulation.propagation import Piece, render, split_into_pieces
from rotorwave.simulation.receiver import NOISE_FRAME_SAMPLES, Receiver
from rotorwave.simulation.transmitter import Transmitter, place_emitter

_BLOCK_SAMPLES = 64 * NOISE_FRAME_SAMPLES


@dataclass(frozen=True, kw_only=True)
class Burst:
    """A burst in view. Its box is cut to the recording; ``center_hz`` is its true carrier."""

    link: str
    mode: str
    start_s: float
    stop_s: float
    low_hz: float
    high_hz: float
    center_hz: float
    snr_db: float


class Scene:
    """What one receiver records of some emitters. Samples are made only when asked for.

    Examples
    --------
    >>> receiver = Receiver(sample_rate_hz=20e6, center_frequency_hz=2444.5e6)
    >>> scene = Scene([Emitter("dji-droneid", snr_db=10)], receiver=receiver, duration_s=0.01)
    >>> [round((burst.stop_s - burst.start_s) * 1e6) for burst in scene.bursts()]
    [643]
    >>> scene.samples().shape
    (200000,)
    """

    def __init__(
        self, emitters: Sequence[Emitter], *, receiver: Receiver, duration_s: float, seed: int = 0
    ) -> None:
        limits.DURATION_S.check(duration_s)
        limits.SEED.check(seed)
        self.emitters = tuple(emitters)
        self.receiver = receiver
        self.sample_count = round(duration_s * receiver.sample_rate_hz)
        self.duration_s = self.sample_count / receiver.sample_rate_hz
        noise_rng, *emitter_rngs = np.random.default_rng(seed).spawn(1 + len(self.emitters))
        self._noise_seed = int(noise_rng.integers(2**63))
        self._transmitters = [
            transmitter
            for emitter, rng in zip(self.emitters, emitter_rngs, strict=True)
            for transmitter in place_emitter(emitter, receiver, duration_s=self.duration_s, rng=rng)
        ]

    def bursts(self) -> Iterator[Burst]:
        """Every burst in view, in order of time. A signal that never stops is one burst."""
        return heapq.merge(*map(self._bursts_of, self._transmitters), key=attrgetter("start_s"))

    def blocks(self, *, workers: int | None = None) -> Iterator[Samples]:
        """The samples, in consecutive blocks, in memory that does not grow with the duration."""
        for _, block in self._render(self._plan_blocks(), workers):
            yield block

    def blocks_where(self, wanted: Callable[[int, int], bool]) -> Iterator[tuple[int, Samples]]:
        """The blocks whose ``(start, stop)`` is wanted, each after its start, and in one thread.

        The block before each is made too, for the bursts that begin in it. The rest cost little.
        """
        plans = (p for p in self._plan_blocks() if wanted(p[0], p[0] + 2 * _BLOCK_SAMPLES))
        return self._render(plans, 1)

    def samples(self) -> Samples:
        """The whole recording as one array."""
        return np.concatenate(list(self.blocks()))

    def _render(
        self, plans: Iterator[tuple[int, list[Piece]]], workers: int | None
    ) -> Iterator[tuple[int, Samples]]:
        # Pieces are added here, in a fixed order, so that threads cannot change the rounding.
        unfinished: list[tuple[int, Samples]] = []
        for start, block, rendered in ordered_map(self._prepare_block, plans, workers):
            unfinished += rendered
            stop = start + len(block)
            for first, samples in unfinished:
                part = samples[max(0, start - first) : stop - first]
                block[max(0, first - start) :][: len(part)] += part
            unfinished = [
                (first, samples) for first, samples in unfinished if first + len(samples) > stop
            ]
            yield start, self.receiver.digitize(block)

    def _bursts_of(self, transmitter: Transmitter) -> Iterator[Burst]:
        mode, receiver = transmitter.mode, self.receiver
        lowest_hz = receiver.center_frequency_hz - receiver.sample_rate_hz / 2
        for sent in transmitter.transmissions_before(self.duration_s):
            low_hz, high_hz = np.clip(
                [sent.center_hz - sent.bandwidth_hz / 2, sent.center_hz + sent.bandwidth_hz / 2],
                lowest_hz,
                lowest_hz + receiver.sample_rate_hz,
            ).tolist()
            if low_hz < high_hz:
                yield Burst(
                    link=mode.link,
                    mode=mode.name,
                    start_s=max(sent.start_s, 0.0),
                    stop_s=min(sent.stop_s, self.duration_s),
                    low_hz=low_hz,
                    high_hz=high_hz,
                    center_hz=sent.center_hz,
                    snr_db=sent.snr_db,
                )

    def _plan_blocks(self) -> Iterator[tuple[int, list[Piece]]]:
        """Each block's first sample, with the pieces that begin in it."""
        rate_hz = self.receiver.sample_rate_hz
        streams = [
            split_into_pieces(transmitter, sample_rate_hz=rate_hz, duration_s=self.duration_s)
            for transmitter in self._transmitters
        ]
        pieces = heapq.merge(*streams, key=attrgetter("first_sample"))
        upcoming = next(pieces, None)
        for start in range(0, self.sample_count, _BLOCK_SAMPLES):
            beginning = []
            while upcoming and upcoming.first_sample < min(
                start + _BLOCK_SAMPLES, self.sample_count
            ):
                beginning.append(upcoming)
                upcoming = next(pieces, None)
            yield start, beginning

    def _prepare_block(
        self, plan: tuple[int, list[Piece]]
    ) -> tuple[int, Samples, list[tuple[int, Samples]]]:
        start, pieces = plan
        count = min(_BLOCK_SAMPLES, self.sample_count - start)
        # Each noise sample takes one step of the generator, so a block can leap to its own.
        rng = np.random.Generator(np.random.PCG64(self._noise_seed).advance(start))
        noise = self.receiver.noise(-(-count // NOISE_FRAME_SAMPLES), rng)[:count]
        return (
            start,
            noise,
            [(piece.first_sample, render(piece, self.receiver)) for piece in pieces],
        )
