"""Whether two emitters that one sensor hears must be two aircraft's."""

import math
from collections.abc import Collection

from rotorwave.monitoring.events import Signal
from rotorwave.monitoring.incidents.likeness import are_two
from rotorwave.monitoring.situation import Heard

# Transmitters that were on the air together for this long are not one that changed its channel.
_TOGETHER_S = 0.05
# Bursts are in step if their ends lie on one grid within this time, and this share of its period.
_STEP_ERROR_S, _STEP_ERROR_SHARE = 30e-6, 0.015
# Clocks are compared across at most this time, and trusted for as long once they were in step.
_COHERENT_S = 1.0


def signal_of(emitter: Heard) -> Signal:
    return Signal(
        link=emitter.link,
        low_hz=emitter.low_hz,
        high_hz=emitter.high_hz,
        hops=emitter.hops,
        bandwidth_hz=emitter.measurements.get("bandwidth_hz"),
        period_s=emitter.measurements.get("period_s"),
        snr_db=emitter.snr_db,
        evidence=emitter.evidence,
    )


class Rivals:
    """An aircraft has one transmitter of each link, but that may be heard as several emitters:
    at each centre of a stepping radio, or as whole and as cut-off bursts at a band's edge."""

    def __init__(self) -> None:
        self._in_step_s: dict[frozenset[int], float] = {}

    def __call__(self, one: Heard, other: Heard) -> bool:
        both_heard_s = min(one.stop_s, other.stop_s)
        if one.link != other.link:
            return False
        pair = frozenset((one.id, other.id))
        if _in_step(one, other):
            self._in_step_s[pair] = both_heard_s
        if both_heard_s < self._in_step_s.get(pair, -math.inf) + _COHERENT_S:
            return False
        if both_heard_s - max(one.start_s, other.start_s) <= _TOGETHER_S:
            return False
        # A detector can separate packets by their clocks, but steady signals only by channel.
        packets = all(e.hops or e.measurements.get("period_s") for e in (one, other))
        told_apart = packets and one.center_frequency_hz == other.center_frequency_hz
        return told_apart or are_two(signal_of(one), signal_of(other), at_once=True)

    def keep_only(self, emitter_ids: Collection[int]) -> None:
        self._in_step_s = {
            pair: at_s for pair, at_s in self._in_step_s.items() if pair.issubset(emitter_ids)
        }


def _in_step(one: Heard, other: Heard) -> bool:
    periods_s = [s for emitter in (one, other) if (s := emitter.measurements.get("period_s"))]
    apart_s = abs(one.stop_s - other.stop_s)
    # Two bursts at once are two transmitters'.
    if not (periods_s and one.hops and _STEP_ERROR_S < apart_s < _COHERENT_S):
        return False
    error_s = min(_STEP_ERROR_S, _STEP_ERROR_SHARE * min(periods_s))
    whole = abs(math.remainder(max(periods_s) / min(periods_s), 1)) < _STEP_ERROR_SHARE
    return whole and abs(math.remainder(apart_s, min(periods_s))) < error_s
