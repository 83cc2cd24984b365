"""Whether two sets of measurements could be of one transmitter."""

import math

from rotorwave.detection import Detection, Emitter
from rotorwave.detection.measurements import Measurements

# The shares by which two measurements of one transmitter may differ. A width grows with the SNR.
_WIDTH_TOLERANCE, _LENGTH_TOLERANCE, _PERIOD_TOLERANCE, _RATE_TOLERANCE = 0.35, 0.15, 0.005, 0.03


def alike(one: Measurements, other: Measurements) -> bool:
    """What only one of them has measured says nothing against it."""
    kinds = {m.modulation.kind for m in (one, other) if m.modulation}
    rates_hz = (m.modulation.symbol_rate_hz if m.modulation else None for m in (one, other))
    return (
        len(kinds) < 2
        # An estimate may lock on to a harmonic, and few channels show a multiple of their grid.
        and _are_multiples(*rates_hz)
        and _are_multiples(one.channel_spacing_hz, other.channel_spacing_hz)
        and one.continuous == other.continuous
        and _agree(one.bandwidth_hz, other.bandwidth_hz, _WIDTH_TOLERANCE)
        and _timing_agrees(one, other)
    )


def same_timing(one: Measurements, other: Measurements) -> bool:
    return bool(one.period_s and other.period_s) and _timing_agrees(one, other)


def share_a_channel(one: Detection | Emitter, other: Detection | Emitter) -> bool:
    shared_hz = min(one.high_hz, other.high_hz) - max(one.low_hz, other.low_hz)
    return shared_hz > min(one.high_hz - one.low_hz, other.high_hz - other.low_hz) / 2


def _timing_agrees(one: Measurements, other: Measurements) -> bool:
    return _agree(one.period_s, other.period_s, _PERIOD_TOLERANCE) and any(
        _agree(own_s, other_s, _LENGTH_TOLERANCE)
        for own_s in one.burst_lengths_s or (one.burst_s,)
        for other_s in other.burst_lengths_s or (other.burst_s,)
    )


def _are_multiples(*figures: float | None) -> bool:
    least, most = sorted(figure or 0.0 for figure in figures)
    return not least or math.isclose(most / least, round(most / least), rel_tol=_RATE_TOLERANCE)


def _agree(one: float | None, other: float | None, tolerance: float) -> bool:
    return one is None or other is None or math.isclose(one, other, rel_tol=tolerance)
