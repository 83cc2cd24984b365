"""Choosing the few bursts that are worth a close look, and taking it."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rotorwave.detection.bursts.burst import Burst
from rotorwave.detection.bursts.grid import Batch, CellGrid, read_batches
from rotorwave.detection.signatures import SHOWN, Shapes, Signature, WaveformTest
from rotorwave.detection.token_bucket import TokenBucket
from rotorwave.detection.waveforms.snippet import NOTHING, Snippet

# Looks as (at once, then per second): in all, at each shape that may be a drone's, at any other.
_ALL_LOOKS, _SUSPECT_LOOKS, _OTHER_LOOKS = (200.0, 40.0), (12.0, 8.0), (4.0, 2.0)
_REQUESTED_LOOKS = (40.0, 20.0)
# A look that leaves no doubt uses up this many more of its kind's, since the next would add little.
_SETTLED_COST = 2.0
# Enough of a burst for any test, as time times width: at 0 dB, and however strong it is.
_SNIPPET_SIZES = (12_000, 1_200)
_SNIPPET_S = (0.6e-3, 12e-3)
_MIN_SNIPPET_S, _BRIEF_S = 20e-6, 150e-6
_MAX_SNIPPET_SAMPLES = 1 << 18
_WIDE_HZ = 3.5e6
# Of a strong burst that is wider than this, the middle tells all.
_ENOUGH_HZ, _STRONG = 6e6, 4.0


def kind_of(burst: Burst) -> tuple[int, int]:
    """Alike for bursts that may come from one emitter: width, and the channel of a wide one."""
    channel = round(burst.center_hz / _WIDE_HZ) if burst.width_hz > _WIDE_HZ else 0
    return round(1.5 * math.log2(burst.width_hz)), channel


def _length_class(burst: Burst) -> int:
    return round(8 * math.log(burst.duration_s))


@dataclass
class _Kind:
    looks: TokenBucket
    # The test that settled the last look, which is tried first at the next.
    likely: WaveformTest | None = None
    bursts_since_look: int = 0


class Examiner:
    """Each kind of burst has its own allowance, so a busy network cannot starve a rare link."""

    def __init__(self, signatures: Sequence[Signature], grid: CellGrid) -> None:
        # Everyday signals are tested for first, and one that is plain to see ends the search.
        testable = (s for s in signatures if s.tests and not s.has_references)
        self._shapes = Shapes(sorted(testable, key=lambda s: s.link.drone))
        self._grid = grid
        self._in_all = TokenBucket(*_ALL_LOOKS)
        self._on_request = TokenBucket(*_REQUESTED_LOOKS)
        self._kinds: dict[object, _Kind] = {}

    def examine(
        self,
        bursts: Sequence[Burst],
        blocks: tuple[Batch, ...],
        asked_for: Callable[[Burst], bool] = lambda _: False,
    ) -> None:
        """Fill in every burst's ``fits``, and the ``findings`` of those chosen or asked for."""
        now_s = blocks[0].stop / self._grid.sample_rate_hz
        queues = defaultdict(list)
        for burst, fits in zip(bursts, self._shapes.fitting(bursts), strict=True):
            burst.fits = fits
            if fits and burst.steady:
                self._look_at(burst, blocks, None)
            elif burst.whole and self._on_request.left(now_s) >= 1 and asked_for(burst):
                self._on_request.spend(1)
                self._look_at(burst, blocks, None)
            elif fits:
                suspect = fits[-1] if fits[-1].link.drone else None
                # A control link's bursts have one length, which sets them apart from Bluetooth's.
                exact = suspect and suspect.hops and burst.whole
                length = _length_class(burst) if exact else burst.duration_s > _BRIEF_S
                key = kind_of(burst), suspect, length
                if key not in self._kinds:
                    looks = _SUSPECT_LOOKS if suspect else _OTHER_LOOKS
                    self._kinds[key] = _Kind(TokenBucket(*looks))
                queues[key].append(burst)
                self._kinds[key].bursts_since_look += 1
        # Kinds take turns, the most overdue first: odd shapes are mostly collisions and fragments.
        turns = [
            (turn, burst.whole, self._kinds[key].bursts_since_look, self._kinds[key], burst)
            for key, queue in queues.items()
            if self._kinds[key].looks.left(now_s) >= 1
            for turn, burst in enumerate(sorted(queue, key=lambda b: (not b.whole, b.cut)))
        ]
        for *_, kind, burst in sorted(turns, key=lambda t: (not t[1], t[0], -t[2])):
            # A burst that is partly hidden makes a poor specimen, and gets only spare looks.
            reserve = 0 if burst.whole else _ALL_LOOKS[0] / 2
            if self._in_all.left(now_s) >= 1 + reserve and kind.looks.take(1, time_s=now_s):
                self._in_all.spend(1)
                kind.bursts_since_look = 0
                kind.likely = self._look_at(burst, blocks, kind.likely)
                best = max(burst.findings.values(), default=NOTHING)
                kind.looks.spend(_SETTLED_COST * (best.score > 2 * SHOWN))

    def _look_at(
        self, burst: Burst, blocks: tuple[Batch, ...], likely: WaveformTest | None
    ) -> WaveformTest | None:
        """Returns the test that left no room for another, if one did."""
        rate_hz = self._grid.sample_rate_hz
        size = _SNIPPET_SIZES[1] + _SNIPPET_SIZES[0] / max(burst.snr, 1)
        least_s = _SNIPPET_S[0] * (1 if burst.snr > 2 else 2)
        wanted_s = min(max(size / burst.width_hz, least_s), _SNIPPET_S[1])
        count = min(round(min(burst.duration_s, wanted_s) * rate_hz), _MAX_SNIPPET_SAMPLES)
        if count < max(32, _MIN_SNIPPET_S * rate_hz):
            return None
        start = round(burst.start_s * rate_hz)
        snippet = Snippet(
            read_batches(blocks, start, start + count),
            sample_rate_hz=rate_hz,
            center_hz=burst.center_hz,
            width_hz=burst.width_hz,
            enough_hz=_ENOUGH_HZ if burst.snr > _STRONG and count > 3e-4 * rate_hz else math.inf,
        )
        tests = dict.fromkeys(test for signature in burst.fits for test in signature.tests)
        for test in sorted(tests, key=lambda test: test is not likely):
            finding = burst.findings[test] = test(snippet)
            if finding.score > 3 * SHOWN and finding.exclusive:
                return test
        return None
