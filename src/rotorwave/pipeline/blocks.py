"""What goes into the pipeline. Files and radios give the same blocks."""

from dataclasses import dataclass, replace

from rotorwave.recordings.sample_format import Values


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
