"""Microwave ovens. A swept tone breaks into many boxes, which the mains' rhythm ties together."""

import math
from collections import deque
from collections.abc import Sequence

from rotorwave.core.units import format_duration
from rotorwave.detection.bursts.burst import Burst
from rotorwave.detection.signatures import SHOWN, Signature
from rotorwave.links import schema

_MEMORY_S = 2.0
_MAX_CYCLES = 12
_PHASE_TOLERANCE = 0.05


class OvenWatch:
    def __init__(self, signatures: Sequence[Signature]) -> None:
        self._periods_s = {
            signature: signature.mode.timing.period_s
            for signature in signatures
            if isinstance(signature.mode.waveform, schema.SweptTone)
            and isinstance(signature.mode.timing, schema.Frames)
            and not signature.link.drone
        }
        self._tones: deque[Burst] = deque(maxlen=16)
        self._seen: tuple[Signature, Burst] | None = None

    def update(self, bursts: Sequence[Burst]) -> None:
        """An oven is seen when a swept tone comes back to its frequency a few cycles later."""
        for burst in bursts:
            if any(burst.score(s.tests[0]) >= SHOWN for s in self._periods_s):
                repeats = {
                    s: self._repeats(burst, period_s) for s, period_s in self._periods_s.items()
                }
                best = max(repeats, key=repeats.__getitem__)
                if repeats[best]:
                    self._seen = best, burst
                self._tones.append(burst)

    def explain(self, burst: Burst) -> tuple[Signature, str] | None:
        """The oven that a burst is part of, and the evidence."""
        if not self._seen:
            return None
        signature, tone = self._seen
        period_s = self._periods_s[signature]
        phase_s = math.remainder(_middle_s(burst) - _middle_s(tone), period_s)
        if (
            abs(burst.start_s - tone.start_s) < _MEMORY_S
            and abs(phase_s) < 0.7 * signature.lengths_s[-1]
            and abs(burst.center_hz - tone.center_hz) < 1.2 * signature.mode.bandwidth_hz
            and signature in burst.fits
        ):
            return signature, f"part of a swept tone that returns every {format_duration(period_s)}"
        return None

    def _repeats(self, burst: Burst, period_s: float) -> int:
        cycles = (
            (_middle_s(burst) - _middle_s(tone)) / period_s
            for tone in self._tones
            if abs(tone.center_hz - burst.center_hz) < max(tone.width_hz, burst.width_hz)
        )
        return sum(
            0.5 < count < _MAX_CYCLES and abs(count - round(count)) < _PHASE_TOLERANCE
            for count in cycles
        )


def _middle_s(burst: Burst) -> float:
    return (burst.start_s + burst.stop_s) / 2
