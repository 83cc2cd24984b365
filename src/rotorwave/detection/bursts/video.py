"""Following analogue video from batch to batch."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rotorwave.core.units import format_rounded
from rotorwave.detection.bursts import line_rate
from rotorwave.detection.bursts.burst import Burst, Sighting
from rotorwave.detection.bursts.grid import Batch, CellGrid
from rotorwave.dsp.running import neighbours
from rotorwave.dsp.types import Floats
from rotorwave.links import Mode
from rotorwave.links.schema import FmVideo

# What a search finds is taken to hold until the next one.
SEARCH_EVERY_S = 0.16
# A picture moves its power about; only a burst this far above its mean is another signal.
_PICTURE_SWING = 20.0
# A strong video's skirts, aliases and mirror image have its line rate, and are this much weaker.
_GHOST_RATIO = 300.0


class VideoSearch:
    def __init__(self, modes: Sequence[Mode], grid: CellGrid) -> None:
        self._grid = grid
        self._by_line_rate = {
            mode.waveform.line_rate_hz: mode
            for mode in modes
            if isinstance(mode.waveform, FmVideo)
            and grid.sample_rate_hz >= line_rate.MIN_SAMPLE_RATE_HZ
        }
        self._next_search_s = 0.0
        self._videos: list[Sighting] = []

    def is_due(self, batch: Batch) -> bool:
        start_s = batch.start / self._grid.sample_rate_hz
        if start_s < self._next_search_s and len(batch.values) == self._grid.batch_samples:
            return False
        self._next_search_s = start_s + SEARCH_EVERY_S
        return True

    def search(self, batch: Batch) -> list[line_rate.Video] | None:
        """Safe to call from any thread. None if the batch is too short to tell."""
        if len(batch.values) < line_rate.SHORTEST_S * self._grid.sample_rate_hz:
            return None
        if not self._by_line_rate:
            return []
        return line_rate.find_video(batch, self._grid.sample_rate_hz, list(self._by_line_rate))

    def update(self, videos: Sequence[line_rate.Video], cells: Floats, floor: Floats) -> None:
        self._videos = []
        for found in videos:
            inner = slice(self._grid.bins // 10, -self._grid.bins // 10)
            noise = np.quantile(floor[inner], 0.15)
            snr = float(cells[:, self._bins(found.low_hz, found.high_hz)].mean() / noise - 1)
            burst = Burst(0.0, 0.0, found.low_hz, found.high_hz, snr, steady=True)
            mode = self._by_line_rate[found.nominal_line_rate_hz]
            evidence = (
                f"FM video, {format_rounded(found.line_rate_hz, digits=4)} line rate "
                f"({mode.name.upper()}), {burst.shape}"
            )
            self._videos.append(Sighting(burst, mode, found.score / line_rate.MIN_SCORE, evidence))
        strongest = max((seen.burst.snr for seen in self._videos), default=0.0)
        self._videos = [
            seen for seen in self._videos if strongest < _GHOST_RATIO * max(seen.burst.snr, 0.03)
        ]

    def during(self, batch: Batch) -> list[Sighting]:
        return [seen._replace(burst=during(seen.burst, batch, self._grid)) for seen in self._videos]

    def uncovered(self, bursts: list[Burst]) -> list[Burst]:
        """Without the ripples on a video, or its own start, before a search had found it."""
        for video in (burst for burst, *_ in self._videos if burst.snr > 1):
            bursts = [
                burst
                for burst in bursts
                if not video.low_hz < burst.center_hz < video.high_hz
                or (burst.snr >= 3 and burst.duration_s < line_rate.SEARCHED_S)
            ]
        return bursts

    def floor_above(self, floor: Floats, cells: Floats) -> Floats:
        """A floor that the changing picture does not reach, and so makes no bursts."""
        strong = [burst for burst, *_ in self._videos if burst.snr > 0.2]
        if not strong:
            return floor
        raised, excess = floor.copy(), (cells.mean(axis=0) - floor / 2).clip(0)
        excess = neighbours(excess, 9).max(axis=1)
        for burst in strong:
            bins = self._bins(burst.low_hz - burst.width_hz / 2, burst.high_hz + burst.width_hz / 2)
            raised[bins] += _PICTURE_SWING * excess[bins]
        return raised

    def _bins(self, low_hz: float, high_hz: float) -> slice:
        low, high = (
            round(hz / self._grid.bin_hz) + self._grid.bins // 2 for hz in (low_hz, high_hz)
        )
        return slice(max(low, 0), max(high, 1))


def during(burst: Burst, batch: Batch, grid: CellGrid) -> Burst:
    rate_hz = grid.sample_rate_hz
    return replace(burst, start_s=batch.start / rate_hz, stop_s=batch.stop / rate_hz)
