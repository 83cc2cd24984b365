"""Evidence for one mode, gathered over many bursts.

A track that has enough is *confirmed*, and then claims the bursts that agree with it.
"""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence

import numpy as np

from rotorwave.core.units import format_count
from rotorwave.detection.bursts import Burst
from rotorwave.detection.signatures import SHOWN, Signature

MEMORY_S = 2.5
_MAX_BURSTS = 64

# A prefix test scores about 4 on another signal. No one burst can bring enough.
_PREFIX_TOLL, _PREFIX_LIMITS, _PREFIX_NEEDED = 5.5, (-2.0, 15.0), 22.0
_SUBFRAME_S = 1e-3


class Track(ABC):
    """``support`` is the evidence over what is needed, so 1 or more confirms the track."""

    def __init__(self, signature: Signature, table: Sequence[Signature]) -> None:
        self.signature = signature
        self.test = signature.tests[0]
        self._everyday_tests = {test for s in table if not s.link.drone for test in s.tests}
        self.distinctive = self.test not in self._everyday_tests
        self.support = 0.0
        self.waveform = self.pattern = ""
        self._bursts: deque[Burst] = deque(maxlen=_MAX_BURSTS)
        self._changed = False

    @property
    def confirmed(self) -> bool:
        return self.support >= 1

    def update(self, bursts: Sequence[Burst], now_s: float, *, last: bool = False) -> None:
        """Take the new bursts that have this mode's shape, and forget old ones."""
        while self._bursts and self._bursts[0].stop_s < now_s - MEMORY_S:
            self._bursts.popleft()
            self._changed = self._changed or self.confirmed
        if fresh := [burst for burst in bursts if self._counts(burst)]:
            self._bursts += fresh
            self._changed = True
        if len(self._bursts) < 2:
            self.support = 0.0
        elif self._changed and (last or self._is_due(now_s)):
            self._changed = False
            self._weigh(now_s)

    def contradicted(self, burst: Burst) -> bool:
        """Whether the burst was shown to have another waveform."""
        if not burst.findings:
            return False
        own, known = burst.score(self.test), self.signature.mode.waveform_known
        return any(
            finding.score >= SHOWN
            and test is not self.test
            and (finding.score > 2 * own if finding.exclusive else own < SHOWN)
            and (known or (finding.exclusive and test in self._everyday_tests))
            for test, finding in burst.findings.items()
        )

    def _describe_waveform(self, bursts: Sequence[Burst], *, least: float) -> None:
        best = max(bursts, key=lambda burst: burst.score(self.test))
        self.waveform = best.findings[self.test].text if best.score(self.test) >= least else ""

    def _is_due(self, now_s: float) -> bool:
        return True

    @abstractmethod
    def _counts(self, burst: Burst) -> bool: ...

    @abstractmethod
    def _weigh(self, now_s: float) -> None: ...

    @abstractmethod
    def claims(self, burst: Burst) -> bool: ...


class WaveformTrack(Track):
    """For a waveform that no everyday signal has, such as OcuSync's: a few bursts must show it.

    Its ``rivals`` are the tracks of other links with the same waveform. The band's edge can cut
    their bursts and its own to the same width.
    """

    rivals: Sequence[Track] = ()
    _centers_hz: Sequence[float] = ()

    def _counts(self, burst: Burst) -> bool:
        if self.test not in burst.findings or not self.distinctive:
            return False
        # Mobile networks share OcuSync's numerology, but send whole subframes.
        subframes = burst.duration_s / _SUBFRAME_S
        cellular = subframes > 1.5 and abs(subframes - round(subframes)) < 0.03
        return (
            (burst.steady or ((burst.whole or self.signature.hops) and not cellular))
            and not self.contradicted(burst)
            and not (self.signature.hops and self._contenders(burst))
        )

    def _contenders(self, burst: Burst) -> list[Track]:
        return [rival for rival in self.rivals if rival.signature in burst.fits]

    def _weigh(self, now_s: float) -> None:
        bursts, gains = [], []
        for burst in self._bursts:
            contenders = self._contenders(burst)
            if not any(rival.confirmed for rival in contenders):
                gain = np.clip(burst.score(self.test) - _PREFIX_TOLL, *_PREFIX_LIMITS)
                bursts.append(burst)
                gains.append(gain / 4 if contenders else gain)
        # The best unbroken run, so that another emitter's bursts before or after do not dilute it.
        total = np.append(0, np.cumsum(gains))
        self.support = float((total - np.minimum.accumulate(total)).max()) / _PREFIX_NEEDED
        if self.confirmed:
            showing = [burst for burst in bursts if burst.score(self.test) > _PREFIX_TOLL + 2]
            self._centers_hz = [burst.center_hz for burst in showing]
            self._describe_waveform(bursts, least=0)
            self.pattern = f"seen in {format_count(len(showing), 'burst')}"

    def claims(self, burst: Burst) -> bool:
        signature = self.signature
        if signature not in burst.fits or self.contradicted(burst):
            return False
        shown = burst.score(self.test) >= SHOWN
        if shown or signature.hops:
            # A strong burst that was examined in vain is another's.
            return shown or not (burst.findings and burst.snr > 5)
        reach_hz = 0.1 * signature.mode.bandwidth_hz
        return any(abs(burst.center_hz - hz) < reach_hz for hz in self._centers_hz)
