"""A recording, played as if it were arriving."""

from dataclasses import dataclass
from threading import Event

from rotorwave.monitoring.sources.source import Arrivals, Piece, Source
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
            with self.recording.store.open_views() as read:
                for span in self.recording.spans:
                    for start in range(span.start, span.stop, block_samples):
                        if stop.is_set():
                            return
                        values = read(start, min(start + block_samples, span.stop))
                        yield Piece(values, span.center_frequency_hz, start == span.start)
            if not self.endless:
                return
