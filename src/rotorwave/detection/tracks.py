"""Evidence for one mode, gathered over many bursts.

A track that has enough is *confirmed*, and then claims the bursts that agree with it.
"""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence

import numpy as np

from rotorwave.core.units import format_count
from rotorwave.detection.bursts.burst import Burst
from rotorwave.detection.signatures import SHOWN, Signature

MEMORY_S = 2.5
_MAX_BURSTS = 64

# A prefix test scores about 4 on another signal. No one burst can bring enough.
_PREFIX_TOLL, _PREFIX_LIMITS, _PREFIX_NEEDED = 5.5, (-2.0, 15.0), 22.0
_PREFIX_SEEN = _PREFIX_TOLL + 2
# How long a burst that showed the waveform speaks for those that were not looked at.
_VOUCHES_S = 0.5
_ASKS_EVERY_S = 0.05
_SUBFRAME_S = 1e-3
# The prefix correlates by about 0.9 in a burst that holds nothing else.
_PURE = 0.7


class Track(ABC):
    """``support`` is the evidence over what is needed, so 1 or more confirms the track.

    Its ``members`` are the bursts that the evidence comes from.
    """

    def __init__(self, signature: Signature, table: Sequence[Signature]) -> None:
        self.signature = signature
        self.test = signature.tests[0]
        self._everyday_tests = {test for s in table if not s.link.drone for test in s.tests}
        self.distinctive = self.test not in self._everyday_tests
        self.support = 0.0
        self.waveform = self.pattern = ""
        self.members: Sequence[Burst] = ()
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

    def explains(self, other: "Track") -> bool:
        """Whether the other, of another link, rests mostly on the same bursts."""
        return other.signature.link is not self.signature.link and (
            2 * len(set(other.members).intersection(self.members)) > len(other.members)
        )

    def asks_for(self, burst: Burst) -> bool:
        """Whether a look at the burst may settle this track. Saying so uses up one request."""
        return False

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

    rivals: Sequence["WaveformTrack"] = ()
    _shown_s = _asked_s = 0.0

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

    def _contenders(self, burst: Burst) -> list["WaveformTrack"]:
        return [rival for rival in self.rivals if rival.signature in burst.fits]

    def _may_be_a_rivals(self, burst: Burst) -> bool:
        """A piece of a video burst can pass for a hop, and a hop on a Wi-Fi packet for video."""
        confirmed = [rival for rival in self.rivals if rival.confirmed]
        if any(rival.signature in burst.fits for rival in confirmed):
            return True
        if self.signature.hops:
            return (burst.cut or burst.flanked) and any(rival.spans(burst) for rival in confirmed)
        return bool(confirmed) and self._is_diluted(burst)

    def _is_diluted(self, burst: Burst) -> bool:
        return burst.findings[self.test].share < _PURE * burst.snr / (1 + burst.snr)

    def _gain(self, burst: Burst) -> float:
        """A faint prefix counts only in a faint burst: a packet's chance likeness can repeat."""
        score, (least, most) = burst.score(self.test), _PREFIX_LIMITS
        if score < 1.5 * SHOWN and self._is_diluted(burst):
            most = 0.0
        return min(max(score - _PREFIX_TOLL, least), most) / (4 if self._contenders(burst) else 1)

    def spans(self, burst: Burst) -> bool:
        """Whether the burst lies within the band of one that showed the waveform."""
        return any(
            seen.low_hz - self._reach_hz < burst.low_hz
            and burst.high_hz < seen.high_hz + self._reach_hz
            for seen in self.members
        )

    @property
    def _reach_hz(self) -> float:
        return 0.1 * self.signature.mode.bandwidth_hz

    def _weigh(self, now_s: float) -> None:
        bursts = [burst for burst in self._bursts if not self._may_be_a_rivals(burst)]
        gains = [self._gain(burst) for burst in bursts]
        # The best unbroken run, so that another emitter's bursts before or after do not dilute it.
        total = np.append(0, np.cumsum(gains))
        self.support = float((total - np.minimum.accumulate(total)).max()) / _PREFIX_NEEDED
        if self.confirmed:
            self.members = [b for b in bursts if b.score(self.test) > _PREFIX_SEEN]
            self._describe_waveform(bursts, least=0)
            self.pattern = f"seen in {format_count(len(self.members), 'burst')}"

    def asks_for(self, burst: Burst) -> bool:
        """In a crowd its turn may not come, so it asks before its last proof runs out."""
        due = _VOUCHES_S / 2 < burst.start_s - self._shown_s < 2 * _VOUCHES_S
        if not (self.confirmed and due and self.signature in burst.fits):
            return False
        if asks := burst.start_s > self._asked_s + _ASKS_EVERY_S and self._is_in_place(burst):
            self._asked_s = burst.start_s
        return asks

    def _is_in_place(self, burst: Burst) -> bool:
        return self.signature.hops or any(
            max(abs(burst.low_hz - seen.low_hz), abs(burst.high_hz - seen.high_hz)) < self._reach_hz
            for seen in self.members
        )

    def _is_a_neighbours(self, burst: Burst) -> bool:
        """Before a link comes and after it goes, bursts of its shape are other emitters'."""
        first_s = min((seen.start_s for seen in self.members), default=0)
        return not first_s - _VOUCHES_S < burst.start_s < self._shown_s + _VOUCHES_S

    def update(self, bursts: Sequence[Burst], now_s: float, *, last: bool = False) -> None:
        shown_s = (burst.start_s for burst in bursts if burst.score(self.test) > _PREFIX_SEEN)
        self._shown_s = max([self._shown_s, *shown_s])
        super().update(bursts, now_s, last=last)

    def claims(self, burst: Burst) -> bool:
        if self.signature not in burst.fits or self.contradicted(burst):
            return False
        if burst.score(self.test) >= SHOWN:
            return True
        # A strong burst that was examined in vain is another's.
        if burst.findings and burst.snr > 5:
            return False
        return self._is_in_place(burst) and not self._is_a_neighbours(burst)
