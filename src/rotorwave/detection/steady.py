"""Signals that never stop, which no search for bursts can find."""

from collections.abc import Sequence

from rotorwave.detection.bursts.burst import Burst, steady_bands
from rotorwave.detection.bursts.grid import Batch, CellGrid
from rotorwave.detection.bursts.video import during
from rotorwave.detection.examining import Examiner
from rotorwave.detection.signatures import SHOWN
from rotorwave.dsp.types import Floats

_SIDEBANDS_HZ = 7e6


class SteadyWatch:
    """Signals other than video that lie in the floor."""

    def __init__(self, grid: CellGrid, examiner: Examiner) -> None:
        self._grid, self._examiner = grid, examiner
        self._signals: list[Burst] = []

    def update(self, floor: Floats, block: Batch, videos: Sequence[Burst]) -> None:
        bands = [
            (during(burst, block, self._grid), sure)
            for burst, sure in steady_bands(floor, self._grid)
            if all(
                abs(burst.center_hz - seen.center_hz) >= max(seen.width_hz, _SIDEBANDS_HZ)
                for seen in videos
            )
        ]
        self._examiner.examine([burst for burst, _ in bands], (block,))
        # The passband as a whole counts only if a waveform shows in it and it is the only signal.
        self._signals = [burst for burst, sure in bands if sure] or [
            burst
            for burst, _ in bands
            if any(finding.score >= 2 * SHOWN for finding in burst.findings.values())
        ]

    def during(self, block: Batch) -> list[Burst]:
        return [during(burst, block, self._grid) for burst in self._signals]

    def covers(self, burst: Burst, videos: Sequence[Burst]) -> bool:
        """Whether a burst is a mere ripple on a steady signal."""
        steady = (*self._signals, *(seen for seen in videos if seen.snr > 1))
        return burst.snr < 3 and any(s.low_hz < burst.center_hz < s.high_hz for s in steady)
