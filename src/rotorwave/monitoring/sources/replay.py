"""A recording, played as if it were arriving."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from threading import Event

from rotorwave.monitoring.sources.source import Arrivals, Gap, Piece, Source
from rotorwave.pipeline.blocks import Block, read_blocks
from rotorwave.recordings.recording import Recording


@dataclass
class Replay(Source):
    recording: Recording

    @classmethod
    def of(
        cls, recording: Recording, *, live: bool = False, paced: bool = False, loop: bool = False
    ) -> "Replay":
        return cls(
            recording.name,
            recording.sample_rate_hz,
            recording.sample_format,
            tuple(dict.fromkeys(span.center_frequency_hz for span in recording.spans)),
            recording,
            live=live,
            paced=paced or live,
            endless=loop,
            simulated=recording.simulated,
        )

    def read(self, block_samples: int, stop: Event) -> Arrivals:
        while True:
            with closing(read_blocks(self.recording, block_samples)) as blocks:
                for block in blocks:
                    if stop.is_set():
                        return
                    yield from arrivals_of(block)
            if not self.endless:
                return


def arrivals_of(block: Block) -> Iterator[Piece | Gap]:
    if block.gap_samples:
        yield Gap(block.gap_samples, lost=False)
    yield Piece(block.values, block.center_hz, block.gap_samples is None)
