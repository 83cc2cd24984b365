"""Carriers that a cell keeps up: its reference symbols pulse twice in every half millisecond.

They are there with or without traffic, and too faint or too brief to be boxed one by one.
"""

import math
from typing import NamedTuple

import numpy as np

from rotorwave.core.jit import compiled
from rotorwave.detection.bursts.grid import CellGrid
from rotorwave.detection.bursts.stream import BatchResult
from rotorwave.detection.emitters.tracks import Track
from rotorwave.detection.waveforms.lte_sync import SYNC_SNIPPET_S, has_sync_signal
from rotorwave.detection.waveforms.snippet import Snippet
from rotorwave.dsp.types import Floats, Indices

SLOT_S, SUBCARRIER_SPACING_HZ = 0.5e-3, 15e3
# Of a slot's seven symbols, the first and the fifth. Two slots in a row are asked for.
_PULSES = np.array([0, 4, 7, 11]) / 7 * SLOT_S
_PHASES = 14
# A pulse stands above the power this long before and after it, which the edge of a burst does not.
_BESIDE_S = 107e-6
_MAX_COLUMN_S = 90e-6
_BAND_HZ = 1.2e6
_MIN_SLOTS = 8
# The log-likelihood ratio at which noise passes once in 10⁹ tries.
_MIN_SCORE = 21.0


class Carrier(NamedTuple):
    """Edges are offsets from the centre. ``snr`` is that of its busiest moments."""

    low_hz: float
    high_hz: float
    snr: float


def find_carriers(cells: Floats, floor: Floats, grid: CellGrid) -> list[Carrier]:
    slots = int((len(cells) - 2) * grid.column_s / SLOT_S) - 3
    if grid.column_s > _MAX_COLUMN_S or slots < _MIN_SLOTS:
        return []
    size = min(max(round(_BAND_HZ / grid.bin_hz), 1), grid.bins)
    bands = grid.bins // size
    first = (grid.bins - bands * size) // 2
    power = _band_power(cells, floor, first, size, bands)
    starts_s = (np.arange(slots)[:, None] + np.arange(_PHASES) / _PHASES + 0.3) * SLOT_S
    columns = np.rint((starts_s[..., None] + _PULSES) / grid.column_s).astype(np.intp)
    beside = max(1, round(_BESIDE_S / grid.column_s))
    found = np.zeros(bands, bool)
    # A faint carrier shows only in several bands together.
    for together in (1, 4)[: 1 + (bands >= 4)]:
        scores = _pulse_scores(power, together, columns, beside)
        # A run that holds a band which shows the pulses alone says nothing of its other bands.
        shown = np.convolve(found, np.ones(together), "valid") > 0
        found |= np.convolve((scores > _MIN_SCORE) & ~shown, np.ones(together)) > 0
    # Traffic fills the pauses in some bands, and echoes fade others.
    edges = np.flatnonzero(np.diff(found, prepend=False, append=False)).reshape(-1, 2)
    runs: list[list[int]] = []
    for low, stop in edges.tolist():
        if runs and low - runs[-1][1] <= 3:
            runs[-1][1] = stop
        else:
            runs.append([low, stop])
    return [
        Carrier(
            grid.edge_hz(first + low * size if low else 0),
            grid.edge_hz(first + stop * size if stop < bands else grid.bins),
            float(np.quantile(power[low:stop].mean(axis=0), 0.98)) - 1,
        )
        for low, stop in runs
    ]


def find_full_carrier(track: Track, result: BatchResult, grid: CellGrid) -> Carrier | None:
    """Full traffic hides the pulses, but not the synchronisation signal in the carrier's middle.

    Where the band's edge cuts the carrier, only a receiver that is tuned to it shows that.
    """
    shape, rate_hz = track.shape, grid.sample_rate_hz
    stop, count = result.batch.stop, round(SYNC_SNIPPET_S * rate_hz)
    if stop - count < result.batch.start:
        return None
    low_hz, high_hz = shape.center_hz - shape.width_hz / 2, shape.center_hz + shape.width_hz / 2
    cut = any(burst.cut for burst in track.bursts[-8:])
    snippet = Snippet(
        result.read(stop - count, stop),
        sample_rate_hz=rate_hz,
        center_hz=shape.center_hz,
        width_hz=shape.width_hz,
    )
    offsets_hz = [0.0] + [-shape.center_hz] * (cut and low_hz < 0 < high_hz)
    found = any(has_sync_signal(snippet, offset_hz) for offset_hz in offsets_hz)
    return Carrier(low_hz, high_hz, shape.snr) if found else None


@compiled
def _band_power(cells: Floats, floor: Floats, first: int, size: int, bands: int) -> Floats:
    """Over the floor, of shape (bands, columns)."""
    power, weights = np.empty((bands, len(cells)), np.float32), 1 / (size * floor)
    for column in range(len(cells)):
        row = cells[column]
        for band in range(bands):
            total = np.float32(0)
            for k in range(np.uintp(first + band * size), np.uintp(first + (band + 1) * size)):
                total += row[k] * weights[k]
            power[band, column] = total
    return power


@compiled
def _pulse_scores(power: Floats, together: int, columns: Indices, beside: int) -> Floats:
    """For each run of bands, how much more often all pulses show at one phase than elsewhere."""
    slots, count = len(columns), power.shape[1]
    scores = np.zeros(len(power) - together + 1, np.float32)
    total, pulses = np.empty(count, np.float32), np.zeros(count, np.bool_)
    hits = np.empty(_PHASES)
    for band in range(len(scores)):
        total[:] = 0
        for row in range(band, band + together):
            for i in range(count):
                total[i] += power[row, i]
        margin = 1 + 0.08 / math.sqrt(together)
        for i in range(beside, count - beside):
            pulses[i] = total[i] > margin * max(total[i - beside], total[i + beside])
        hits[:] = 0
        for slot in range(slots):
            for phase in range(_PHASES):
                at = columns[slot, phase]
                hits[phase] += pulses[at[0]] & pulses[at[1]] & pulses[at[2]] & pulses[at[3]]
        best = hits.argmax()
        others = 1.0
        for step in range(3, _PHASES - 2):
            others += hits[(best + step) % _PHASES]
        # Noise pulses in one column of four. Runs of two slots overlap, which halves the count.
        expected = max(others / (_PHASES - 5), slots / 4**4)
        if hits[best] > expected:
            scores[band] = 0.7 * (
                hits[best] * math.log(hits[best] / expected) - hits[best] + expected
            )
    return scores
