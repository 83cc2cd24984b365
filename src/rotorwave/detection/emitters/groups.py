"""The tracks of one transmitter, and the ways in which two sets of them can be alike."""

from dataclasses import dataclass, field

from rotorwave.detection.emitters.carriers import Carrier
from rotorwave.detection.emitters.tracks import Shape, Track
from rotorwave.detection.measurements import Modulation

# One transmitter's bursts differ in level by less than this factor.
_LEVEL_RATIO = 4.0


@dataclass(eq=False)
class Group:
    """``tracks`` are what it is measured by, the main one first. ``strays`` only resemble them.

    A ``scheduled`` group has bursts of many widths, and ``carrier`` is the cell it is or is in.
    """

    tracks: list[Track]
    modulation: Modulation | None
    strays: list[Track] = field(default_factory=list)
    scheduled: bool = False
    carrier: Carrier | None = None

    @property
    def shape(self) -> Shape:
        return self.tracks[0].shape

    @property
    def hops(self) -> bool:
        return self.tracks[0].hops

    @property
    def count(self) -> int:
        return sum(track.count for track in self.tracks)

    @property
    def shows_something(self) -> bool:
        """Whether it has more than a shape to be named by."""
        return bool(self.modulation or self.tracks[0].clock or self.carrier)

    @property
    def area(self) -> float:
        """Seconds times hertz, of all its bursts so far."""
        return sum(t.count * t.shape.length_s * t.shape.width_hz for t in self.tracks)

    @property
    def is_debris(self) -> bool:
        return all(track.is_debris for track in self.tracks)

    def is_like(self, other: "Group") -> bool:
        alike = same_modulation(self.modulation, other.modulation)
        return alike and same_level(self.shape, other.shape)

    def is_part_of(self, other: "Group") -> bool:
        """Whether it has the modulation and level of another that has several times its bursts."""
        return self.is_like(other) and 4 * self.count < other.count

    def spans(self, center_hz: float) -> bool:
        low_hz, high_hz = self.carrier[:2] if self.carrier else self.span_hz()
        return low_hz < center_hz < high_hz

    def span_hz(self) -> tuple[float, float]:
        bursts = [burst for track in self.tracks[:16] for burst in track.bursts[-8:]]
        return min(burst.low_hz for burst in bursts), max(burst.high_hz for burst in bursts)


def same_modulation(one: Modulation | None, other: Modulation | None) -> bool:
    return bool(one and other and one.agrees_with(other))


def same_level(one: Shape, other: Shape) -> bool:
    return 1 / _LEVEL_RATIO < (1 + one.snr) / (1 + other.snr) < _LEVEL_RATIO
