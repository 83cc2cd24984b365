"""Signals that never stop, which no search for bursts can find."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from rotorwave.core.units import format_rounded
from rotorwave.detection.bursts import Burst, steady_bands
from rotorwave.detection.examining import Examiner
from rotorwave.detection.grid import Block, Grid
from rotorwave.detection.naming import Name
from rotorwave.detection.signatures import SHOWN, Signature
from rotorwave.detection.waveforms import video
from rotorwave.dsp.types import Floats
from rotorwave.links.schema import FmVideo

# What a look finds is taken to hold until the next one.
LOOK_EVERY_S = 0.16
# A picture moves its power about; only a burst this far above its mean is another signal.
_PICTURE_SWING = 20.0
_SIDEBANDS_HZ = 7e6


class VideoWatch:
    def __init__(self, signatures: Sequence[Signature], grid: Grid) -> None:
        self._grid = grid
        self._by_line_rate = {
            s.mode.waveform.line_rate_hz: s
            for s in signatures
            if isinstance(s.mode.waveform, FmVideo)
            and grid.sample_rate_hz >= video.MIN_SAMPLE_RATE_HZ
        }
        self._next_look_s = 0.0
        self._videos: list[tuple[Burst, Name]] = []

    def is_due(self, block: Block) -> bool:
        start_s = block.start / self._grid.sample_rate_hz
        if start_s < self._next_look_s and len(block.values) == self._grid.block_samples:
            return False
        self._next_look_s = start_s + LOOK_EVERY_S
        return True

    def search(self, block: Block) -> list[video.Video] | None:
        """Safe to call from any thread. None if the block is too short to tell."""
        if len(block.values) < video.MIN_LOOK_S * self._grid.sample_rate_hz:
            return None
        if not self._by_line_rate:
            return []
        return video.find_video(block, self._grid.sample_rate_hz, list(self._by_line_rate))

    def update(self, videos: Sequence[video.Video], cells: Floats, floor: Floats) -> None:
        self._videos = []
        for found in videos:
            inner = slice(self._grid.bins // 10, -self._grid.bins // 10)
            noise = np.quantile(floor[inner], 0.15)
            snr = float(cells[:, self._bins(found.low_hz, found.high_hz)].mean() / noise - 1)
            burst = Burst(0.0, 0.0, found.low_hz, found.high_hz, snr, steady=True)
            signature = self._by_line_rate[found.nominal_line_rate_hz]
            evidence = (
                f"FM video, {format_rounded(found.line_rate_hz, digits=4)} line rate "
                f"({signature.mode.name.upper()}), {burst.shape}"
            )
            self._videos.append((burst, Name(signature, found.score / video.MIN_SCORE, evidence)))

    def during(self, block: Block) -> list[tuple[Burst, Name]]:
        return [(_during(burst, block, self._grid), name) for burst, name in self._videos]

    def floor_above(self, floor: Floats, cells: Floats) -> Floats:
        """A floor that the changing picture does not reach, and so makes no bursts."""
        strong = [burst for burst, _ in self._videos if burst.snr > 0.2]
        if not strong:
            return floor
        raised, excess = floor.copy(), (cells.mean(axis=0) - floor / 2).clip(0)
        excess = ndimage.maximum_filter1d(excess, 9)
        for burst in strong:
            bins = self._bins(burst.low_hz - burst.width_hz / 2, burst.high_hz + burst.width_hz / 2)
            raised[bins] += _PICTURE_SWING * excess[bins]
        return raised

    def _bins(self, low_hz: float, high_hz: float) -> slice:
        low, high = (
            round(hz / self._grid.bin_hz) + self._grid.bins // 2 for hz in (low_hz, high_hz)
        )
        return slice(max(low, 0), max(high, 1))


class SteadyWatch:
    """Signals other than video that lie in the floor."""

    def __init__(self, grid: Grid, examiner: Examiner) -> None:
        self._grid, self._examiner = grid, examiner
        self._signals: list[Burst] = []

    def update(self, floor: Floats, block: Block, videos: Sequence[Burst]) -> None:
        bands = [
            (_during(burst, block, self._grid), sure)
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

    def during(self, block: Block) -> list[Burst]:
        return [_during(burst, block, self._grid) for burst in self._signals]

    def covers(self, burst: Burst, videos: Sequence[Burst]) -> bool:
        """Whether a burst is a mere ripple on a steady signal."""
        steady = (*self._signals, *(seen for seen in videos if seen.snr > 1))
        return burst.snr < 3 and any(s.low_hz < burst.center_hz < s.high_hz for s in steady)


def _during(burst: Burst, block: Block, grid: Grid) -> Burst:
    rate_hz = grid.sample_rate_hz
    return replace(burst, start_s=block.start / rate_hz, stop_s=block.stop / rate_hz)
