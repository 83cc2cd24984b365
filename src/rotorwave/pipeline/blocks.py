"""What goes into the pipeline. Files and radios give the same blocks."""

from collections.abc import Generator
from dataclasses import dataclass, field, replace

from rotorwave.recordings.recording import Recording
from rotorwave.recordings.sample_format import SampleFormat, Values


@dataclass
class Stream:
    """What a stream's blocks share. ``centers_hz`` are those that it is known to visit."""

    name: str
    sample_rate_hz: float
    sample_format: SampleFormat
    centers_hz: tuple[float | None, ...]
    # The width of the receiver's filter, where it is known.
    bandwidth_hz: float | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Block:
    """Stored numbers that nobody changes afterwards, from sample ``start`` of the stream on.

    ``start`` also counts the samples that were dropped or never came. ``gap_samples`` is how many
    are missing just before this block, or None if that is not known exactly.
    """

    values: Values
    start: int
    center_hz: float | None
    gap_samples: int | None = 0

    @property
    def stop(self) -> int:
        return self.start + len(self.values)

    @property
    def follows_on(self) -> bool:
        return self.gap_samples == 0

    def part(self, start: int, stop: int) -> "Block":
        skipped = max(start - self.start, 0)
        values = self.values[skipped : max(stop - self.start, 0)]
        gap_samples = 0 if skipped else self.gap_samples
        return replace(self, values=values, start=self.start + skipped, gap_samples=gap_samples)


def read_blocks(recording: Recording, block_samples: int) -> Generator[Block, None, None]:
    """The recording as its receiver gave it. A gap of unknown length takes no time."""
    missing = 0
    with recording.store.open_views() as read:
        for span in recording.spans:
            gap_samples = span.gap_samples if span.start else None
            missing += gap_samples or 0
            for start in range(span.start, span.stop, block_samples):
                values = read(start, min(start + block_samples, span.stop))
                yield Block(values, start + missing, span.center_frequency_hz, gap_samples)
                gap_samples = 0
