"""Signals that never stop, which lie in the floor where no search for bursts can find them."""

from dataclasses import replace

import numpy as np

from rotorwave.detection.bursts.burst import Burst, steady_bands
from rotorwave.detection.bursts.grid import CellGrid
from rotorwave.detection.bursts.stream import BatchResult
from rotorwave.detection.waveforms.analysis import SHOWN, Estimator, analyse
from rotorwave.dsp.types import Floats

_VIDEO_SIDEBANDS_HZ = 7e6
# A burst weaker than this on a steady signal is a mere ripple of it.
_RIPPLE_SNR = 3.0
# A band that does not stand out clearly is nearly always noise, so it is analysed only this often.
_UNSURE_EVERY_S = 1.0
_PLATEAU_RATIO = 1.8
# A signal that fills the passband must outweigh the noise, or it is faint bursts that show.
_FILLED_SNR = 5.0
_SPELL_COLUMNS, _LOUD_RATIO = 3, 1.4


class SteadySignals:
    def __init__(self, grid: CellGrid) -> None:
        self._grid = grid
        self._signals: list[Burst] = []
        self._unsure: Burst | None = None
        self._unsure_due_s = 0.0
        self._likely: Estimator | None = None

    def bursts(self, result: BatchResult) -> list[Burst]:
        """The batch's bursts, with a stretch of each steady signal in place of its ripples."""
        if result.video_searched:
            self._update(result)
        if not self._signals:
            return result.bursts
        return [
            *(
                burst
                for burst in result.bursts
                if burst.snr >= _RIPPLE_SNR
                or not any(s.low_hz < burst.center_hz < s.high_hz for s in self._signals)
            ),
            *(_during(signal, result) for signal in self._signals),
        ]

    def _update(self, result: BatchResult) -> None:
        videos = [seen.burst for seen in result.sightings if seen.burst.steady]
        bands = [
            (burst, sure)
            for burst, sure in steady_bands(result.floor, self._grid)
            if all(
                abs(burst.center_hz - video.center_hz) >= max(video.width_hz, _VIDEO_SIDEBANDS_HZ)
                for video in videos
            )
        ]
        self._signals = [burst for burst, sure in bands if sure]
        if not self._signals and bands and result.start_s >= self._unsure_due_s:
            passband = bands[-1][0]
            filled = replace(passband, snr=max(passband.snr, _FILLED_SNR))
            self._unsure = _plateau(result.floor, passband, self._grid) or filled
            if not self._shows_a_modulation(self._unsure, result):
                self._unsure = None
            self._unsure_due_s = result.start_s + _UNSURE_EVERY_S
        if not self._signals and bands and self._unsure:
            self._signals = [self._unsure]

    def _shows_a_modulation(self, band: Burst, result: BatchResult) -> bool:
        """With little or no quiet band to compare it with, its level may be the filter's shape."""
        analysis = analyse(
            _during(band, result),
            result.read,
            sample_rate_hz=self._grid.sample_rate_hz,
            earliest_s=result.start_s,
            others=_loud_spells(result, band, self._grid),
            thorough=not self._likely,
            likely=self._likely,
        )
        self._likely = analysis.decided_by
        return any(
            one.score > 2 * SHOWN and one.modulation.kind in ("ofdm", "dsss")
            for one in analysis.estimates
        )


def _loud_spells(result: BatchResult, band: Burst, grid: CellGrid) -> list[Burst]:
    """The times at which bursts add to the band's power, whether or not they are boxed yet."""
    power = (result.cells[:, ::4] / result.floor[::4]).mean(axis=1)
    loud = np.convolve(power, np.ones(_SPELL_COLUMNS) / _SPELL_COLUMNS, "same") > _LOUD_RATIO
    spells = np.flatnonzero(np.diff(loud, prepend=False, append=False)).reshape(-1, 2)
    return [
        replace(band, start_s=start_s, stop_s=stop_s)
        for start_s, stop_s in (result.start_s + spells * grid.column_s).tolist()
    ]


def _plateau(floor: Floats, passband: Burst, grid: CellGrid) -> Burst | None:
    """The widest part of the floor that stands above the quietest."""
    noise = float(np.quantile(floor[grid.bins // 20 : -grid.bins // 20], 0.1))
    high = np.convolve(floor > _PLATEAU_RATIO * noise, np.ones(5), "same") > 2.5
    runs = np.flatnonzero(np.diff(high, prepend=False, append=False)).reshape(-1, 2).tolist()
    low, stop = max(runs, key=lambda run: run[1] - run[0], default=(0, 0))
    if stop - low < grid.bins // 16:
        return None
    return replace(
        passband,
        low_hz=grid.edge_hz(low),
        high_hz=grid.edge_hz(stop),
        snr=float(np.median(floor[low:stop])) / noise - 1,
        cut=min(low, grid.bins - stop) < 0.08 * grid.bins,
    )


def _during(signal: Burst, result: BatchResult) -> Burst:
    return replace(signal, start_s=result.start_s, stop_s=result.stop_s)
