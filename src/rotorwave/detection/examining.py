"""Choosing the few bursts that are worth a close look, and taking it."""

import math
from collections.abc import Sequence

from rotorwave.detection.bursts import Burst
from rotorwave.detection.grid import Block, Grid, read_blocks
from rotorwave.detection.signatures import SHOWN, Signature
from rotorwave.detection.waveforms.snippet import Snippet

# Looks as (at once, then per second): in all, at each shape that may be a drone's, at any other.
_ALL_LOOKS, _SUSPECT_LOOKS, _OTHER_LOOKS = (250.0, 100.0), (10.0, 6.0), (4.0, 2.0)
# Enough of a burst for any test: time times width, within these times.
_LOOKS_PER_SNIPPET = 6000
_SNIPPET_S = (0.6e-3, 12e-3)
_MIN_SNIPPET_S = 20e-6
_MAX_SNIPPET_SAMPLES = 1 << 18
_WIDE_HZ = 3.5e6


class Allowance:
    """A token bucket that runs on the stream's clock, so that its decisions are repeatable."""

    def __init__(self, at_once: float, per_second: float) -> None:
        self._most, self._per_second = at_once, per_second
        self._left, self._time_s = at_once, 0.0

    def take(self, amount: float, *, time_s: float) -> bool:
        earned = max(time_s - self._time_s, 0) * self._per_second
        self._left, self._time_s = min(self._left + earned, self._most), max(time_s, self._time_s)
        if self._left < amount:
            return False
        self._left -= amount
        return True


def kind_of(burst: Burst) -> tuple[int, int]:
    """Alike for bursts that may come from one emitter: width, and the channel of a wide one."""
    channel = round(burst.center_hz / _WIDE_HZ) if burst.width_hz > _WIDE_HZ else 0
    return round(1.5 * math.log2(burst.width_hz)), channel


class Examiner:
    """Each kind of burst has its own allowance, so a busy network cannot starve a rare link."""

    def __init__(self, signatures: Sequence[Signature], grid: Grid) -> None:
        self._signatures = [s for s in signatures if s.tests and not s.has_references]
        self._grid = grid
        self._in_all = Allowance(*_ALL_LOOKS)
        self._by_kind: dict[object, Allowance] = {}

    def examine(self, bursts: Sequence[Burst], blocks: tuple[Block, ...]) -> None:
        """Fill in every burst's ``fits``, and the ``findings`` of those chosen."""
        for burst in bursts:
            burst.fits = tuple(s for s in self._signatures if s.fits(burst))
        suspects = {burst: tuple(s for s in burst.fits if s.link.drone) for burst in bursts}
        for burst in sorted(bursts, key=lambda b: (not suspects[b], not b.whole, -b.duration_s)):
            if burst.fits and (burst.steady or self._allowed(burst, suspects[burst])):
                self._look_at(burst, blocks)

    def _allowed(self, burst: Burst, suspected: tuple[Signature, ...]) -> bool:
        kind = kind_of(burst), suspected[:1], burst.duration_s > 150e-6
        if kind not in self._by_kind:
            self._by_kind[kind] = Allowance(*(_SUSPECT_LOOKS if suspected else _OTHER_LOOKS))
        return all(a.take(1, time_s=burst.start_s) for a in (self._by_kind[kind], self._in_all))

    def _look_at(self, burst: Burst, blocks: tuple[Block, ...]) -> None:
        rate_hz = self._grid.sample_rate_hz
        wanted_s = min(max(_LOOKS_PER_SNIPPET / burst.width_hz, _SNIPPET_S[0]), _SNIPPET_S[1])
        if burst.snr < 2:
            wanted_s *= 2
        count = min(round(min(burst.duration_s, wanted_s) * rate_hz), _MAX_SNIPPET_SAMPLES)
        if count < max(32, _MIN_SNIPPET_S * rate_hz):
            return
        start = round(burst.start_s * rate_hz)
        snippet = Snippet(
            read_blocks(blocks, start, start + count),
            sample_rate_hz=rate_hz,
            center_hz=burst.center_hz,
            width_hz=burst.width_hz,
        )
        # The everyday signals come first, and one that is plain to see ends the search.
        for signature in sorted(burst.fits, key=lambda s: s.link.drone):
            for test in signature.tests:
                if test not in burst.findings:
                    finding = burst.findings[test] = test(snippet)
                    if finding.score > 3 * SHOWN and finding.exclusive:
                        return
