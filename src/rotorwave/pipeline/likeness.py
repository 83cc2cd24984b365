"""Whether two sets of measurements could be of one transmitter."""

import math

from rotorwave.detection import Detection, Emitter
from rotorwave.detection.measurements import Measurements

# Twice what the detector's own figures may be off by, since both sides are measured.
_WIDTH_TOLERANCE, _LENGTH_TOLERANCE, _PERIOD_TOLERANCE = 0.35, 0.2, 0.01


def alike(one: Measurements, other: Measurements) -> bool:
    """What only one of them has measured says nothing against it."""
    kinds = {m.modulation.kind for m in (one, other) if m.modulation}
    return (
        len(kinds) < 2
        and one.continuous == other.continuous
        and _agree(one.bandwidth_hz, other.bandwidth_hz, _WIDTH_TOLERANCE)
        and _agree(one.period_s, other.period_s, _PERIOD_TOLERANCE)
        and any(
            _agree(own_s, other_s, _LENGTH_TOLERANCE)
            for own_s in one.burst_lengths_s or (one.burst_s,)
            for other_s in other.burst_lengths_s or (other.burst_s,)
        )
    )


def share_a_channel(one: Detection | Emitter, other: Detection | Emitter) -> bool:
    shared_hz = min(one.high_hz, other.high_hz) - max(one.low_hz, other.low_hz)
    return shared_hz > min(one.high_hz - one.low_hz, other.high_hz - other.low_hz) / 2


def _agree(one: float | None, other: float | None, tolerance: float) -> bool:
    return one is None or other is None or math.isclose(one, other, rel_tol=tolerance)
