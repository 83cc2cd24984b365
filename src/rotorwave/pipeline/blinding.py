"""Noticing a signal that fills the band and never pauses, under which no drone can be heard."""

import numpy as np

from rotorwave.core.units import power_to_db
from rotorwave.detection.detector import SearchedBatch
from rotorwave.dsp.spectra import welch_psd
from rotorwave.dsp.types import Floats, Mask
from rotorwave.recordings.sample_format import SampleFormat

_CHECK_EVERY_S = 0.2
# A shorter stretch may lie within one harmless packet.
_LEAST_S = 0.01
# The band is blinded where the power is tenfold, which takes two thirds off the range.
_BLINDING_RATIO = 10.0
# It must be so in this share of its parts. A receiver's filter may leave the rest empty.
_PARTS, _BLINDED_SHARE = 16, 0.6
# Traffic, however dense, leaves this share of the time quiet.
_QUIET_SHARE = 0.03
_COLUMNS = 128
# Resolves carriers a thousandth of the band apart, and the lines of a fast sweep.
_FINE_BINS = 1 << 14
# The usual floor is a mean over this many checks, a minute's worth.
_BASELINE_CHECKS = 300


class BlindingCheck:
    """For one centre. ``cause`` is set at the first sign, and ``sure`` once the sign has lasted."""

    def __init__(self, sample_format: SampleFormat, calibrated_floor: float | None = None) -> None:
        self.cause: str | None = None
        self.sure = False
        self._format, self._calibrated_floor = sample_format, calibrated_floor
        self._baseline = np.zeros(_PARTS)
        self._checks = self._baseline_checks = 0
        self._unchecked_s = _CHECK_EVERY_S
        self._rng = np.random.default_rng(0)

    def add(self, batch: SearchedBatch) -> None:
        duration_s = batch.stop_s - batch.start_s
        self._unchecked_s += duration_s
        if duration_s < _LEAST_S or self._unchecked_s < _CHECK_EVERY_S:
            return
        # Columns at random do not keep time with a sweep.
        cells = batch.cells[self._rng.integers(len(batch.cells), size=_COLUMNS)]
        by_part = cells.reshape(_COLUMNS, _PARTS, -1).mean(axis=2)
        cause = self._lifted_floor(by_part) or _sweep(cells, by_part) or self._carriers(batch)
        self.sure = bool(cause and (self.cause or not self._checks))
        self.cause, self._unchecked_s, self._checks = cause, 0.0, self._checks + 1

    def _lifted_floor(self, by_part: Floats) -> str | None:
        quietest = np.sort(by_part, axis=0)[round(_QUIET_SHARE * _COLUMNS)]
        # A radio's first samples may be fainter than the rest, so two checks make a baseline.
        known = self._baseline_checks >= 2
        usual = self._baseline if known else self._calibrated_floor
        if usual is not None and _in_most(quietest > _BLINDING_RATIO * usual):
            lift_db = power_to_db(float(np.median(quietest) / np.median(usual)))
            return f"the noise floor has risen by {lift_db:.0f} dB"
        if quietest.all():
            self._baseline_checks = count = min(self._baseline_checks + 1, _BASELINE_CHECKS)
            blended = self._baseline + (quietest - self._baseline) / count
            self._baseline = blended if known else np.maximum(self._baseline, quietest)
        return None

    def _carriers(self, batch: SearchedBatch) -> str | None:
        if len(batch.values) < 2 * _FINE_BINS:
            return None
        for values in (batch.values[:_FINE_BINS], batch.values[-_FINE_BINS:]):
            with np.errstate(all="ignore"):
                parts = welch_psd(self._format.decode(values), _FINE_BINS).reshape(_PARTS, -1)
            if not _in_most(parts.mean(axis=1) > _BLINDING_RATIO * _middle(parts)):
                return None
        return "a wall of carriers or a fast sweep fills the band"


def _sweep(cells: Floats, by_part: Floats) -> str | None:
    """At every moment a peak of the same power stands somewhere, and it visits the whole band."""
    usual = _middle(cells[: _COLUMNS // 8].T.reshape(_PARTS, -1))
    if not _in_most(by_part.mean(axis=0) > _BLINDING_RATIO * usual):
        return None
    moving = np.maximum(cells - _middle(cells.T), 0).sum(axis=1)
    steady = np.sort(moving)[round(_QUIET_SHARE * len(moving))] > moving.mean() / 3
    return "a swept tone crosses the band" if steady else None


def _middle(rows: Floats) -> Floats:
    """Each row's median. A vectorised sort is quicker than `np.median`."""
    return np.sort(rows, axis=1)[:, rows.shape[1] // 2]


def _in_most(parts: Mask) -> bool:
    return bool(parts.mean() >= _BLINDED_SHARE)
