"""A burst in seconds and hertz, with what has been learned about it."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rotorwave.core.units import format_duration, format_rounded
from rotorwave.detection.bursts.grid import CellGrid
from rotorwave.dsp.running import running_median
from rotorwave.dsp.types import Floats
from rotorwave.links import Mode

# Receivers' filters begin to fall about this far from the centre, as a share of the rate.
PASSBAND_EDGE = 0.42
# A steady signal is reported without a name only if it stands this far above the rest of the band.
_STEADY_RATIO = 10.0
SPUR_BINS = 4


@lru_cache(maxsize=1024)
def _width_text(width_hz: int) -> str:
    return format_rounded(width_hz, digits=2)


@dataclass(eq=False, slots=True)
class Burst:
    """Frequencies are offsets from the centre.

    It may go on beyond a ``hidden`` end, under another burst or outside the recording, and beyond
    the receiver's band if ``cut``, or under a neighbour if ``flanked``. A ``steady`` one is a
    stretch of a signal that does not stop.
    """

    start_s: float
    stop_s: float
    low_hz: float
    high_hz: float
    snr: float
    start_hidden: bool = False
    stop_hidden: bool = False
    cut: bool = False
    flanked: bool = False
    steady: bool = False

    @property
    def duration_s(self) -> float:
        return self.stop_s - self.start_s

    @property
    def width_hz(self) -> float:
        return self.high_hz - self.low_hz

    @property
    def center_hz(self) -> float:
        return (self.low_hz + self.high_hz) / 2

    @property
    def whole(self) -> bool:
        return not (self.start_hidden or self.stop_hidden)

    @property
    def snr_db(self) -> float:
        return 10 * math.log10(max(self.snr, 1e-3))

    @property
    def shape(self) -> str:
        width = f"{'at least ' * self.cut}{_width_text(round(self.width_hz))}"
        if self.steady:
            return f"{width}, continuous"
        length = format_duration(float(f"{self.duration_s:.3g}"))
        return f"{width}, {'at least ' * (not self.whole)}{length}"

    def share_inside(self, other: "Burst") -> float:
        """How much of its area lies within the other's."""
        time_s = min(self.stop_s, other.stop_s) - max(self.start_s, other.start_s)
        band_hz = min(self.high_hz, other.high_hz) - max(self.low_hz, other.low_hz)
        return max(time_s, 0) * max(band_hz, 0) / (self.duration_s * self.width_hz)


class Sighting(NamedTuple):
    """A burst that a search for one known waveform found.

    ``support`` is the evidence over what is needed.
    """

    burst: Burst
    mode: Mode
    support: float
    evidence: str


def steady_bands(floor: Floats, grid: CellGrid) -> list[tuple[Burst, bool]]:
    """Where a signal may hide in the floor itself, and whether it surely is one.

    The passband as a whole is always among them, since its level may be noise or a signal.
    """
    smooth = running_median(floor, 2 * SPUR_BINS + 1)
    lowest, typical, high = np.sort(smooth)[[len(smooth) * n // 100 for n in (2, 50, 75)]]
    runs = np.flatnonzero(np.diff(smooth > _STEADY_RATIO * typical, prepend=False, append=False))
    passband = np.flatnonzero(smooth > high / _STEADY_RATIO)
    bands = [(low, stop, typical, True) for low, stop in runs.reshape(-1, 2).tolist()]
    bands.append((int(passband[0]), int(passband[-1]) + 1, lowest, False))
    return [
        (
            Burst(
                0.0,
                0.0,
                grid.edge_hz(low),
                grid.edge_hz(stop),
                float(floor[low:stop].mean() / noise - 1),
                start_hidden=True,
                stop_hidden=True,
                cut=stop - low > 2 * PASSBAND_EDGE * grid.bins,
                steady=True,
            ),
            sure,
        )
        for low, stop, noise, sure in bands
    ]
