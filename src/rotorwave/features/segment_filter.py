"""Leaving out the segments that a model must not see, and saying so."""

from dataclasses import dataclass

from rotorwave.core.errors import InputError, warn
from rotorwave.dsp.statistics import SATURATED_CLIP_RATIO
from rotorwave.dsp.types import Doubles, Mask
from rotorwave.features.segments import Segments


@dataclass
class SegmentFilter:
    """Counts what passes through it for one recording."""

    name: str
    max_clip_ratio: float
    total: int = 0
    kept: int = 0
    unreadable: int = 0
    saturated: int = 0

    def keep(self, segments: Segments) -> Segments:
        return segments[self.passes(segments.readable, segments.clip_ratio)]

    def passes(self, readable: Mask, clip_ratio: Doubles) -> Mask:
        passed = readable & (clip_ratio <= self.max_clip_ratio)
        self.kept += int(passed.sum())
        self.unreadable += int((~readable).sum())
        self.saturated += int((clip_ratio[readable] > SATURATED_CLIP_RATIO).sum())
        self.total += len(passed)
        return passed

    def conclude(self) -> None:
        """Raise if nothing was kept; warn if something was lost to damage."""
        if self.unreadable == self.total:
            raise InputError(
                f"{self.name}: every segment holds NaN or infinite values, or only zeros. "
                "Check --format, or record it again."
            )
        if not self.kept:
            raise InputError(
                f"{self.name}: every segment is more than {self.max_clip_ratio:.0%} clipped. "
                "Lower the receiver's gain, or train without max_clip_ratio."
            )
        if self.unreadable:
            warn(
                f"{self.name}: leaving out {self.unreadable} of {self.total} segments, which "
                "hold NaN or infinite values, or only zeros."
            )
