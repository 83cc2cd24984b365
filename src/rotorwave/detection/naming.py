"""Giving each burst the name of its link, once there is evidence enough or no more will come."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from rotorwave.detection.bursts import Burst
from rotorwave.detection.examining import kind_of
from rotorwave.detection.ovens import OvenWatch
from rotorwave.detection.results import UNKNOWN, Detection
from rotorwave.detection.signatures import SHOWN, Signature
from rotorwave.detection.tracks import MEMORY_S, Track, track_for
from rotorwave.links import schema

# A burst that may be a drone's waits this long for its track to be confirmed.
HOLD_S = 1.5
# Any other waits this long for a burst like it to be examined.
_SHORT_HOLD_S = 0.1


class Name(NamedTuple):
    """``support`` is the evidence over what is needed."""

    signature: Signature
    support: float
    evidence: str


def confidence_of(support: float) -> float:
    """0.75 where the evidence is just enough, and toward 1 as it grows."""
    return round(min(1 - 0.25**support, 0.999), 3)


class Namer:
    def __init__(self, signatures: Sequence[Signature], center_frequency_hz: float | None) -> None:
        everyday_tests = {test for s in signatures if not s.link.drone for test in s.tests}
        self._tracks = {
            s: track_for(s, everyday_tests)
            for s in signatures
            if s.link.drone and s.tests and not s.has_references
        }
        self._ovens = OvenWatch(signatures)
        self._center_hz = center_frequency_hz
        self._confirmed: list[Track] = []
        self._waiting: list[tuple[float, Burst]] = []
        self._everyday: dict[tuple[int, int], tuple[float, Name]] = {}

    def add(self, bursts: Sequence[Burst], now_s: float) -> list[Detection]:
        """Take the bursts that start before ``now_s``, and return all that are now decided."""
        by_signature = defaultdict(list)
        for burst in bursts:
            for signature in burst.fits:
                by_signature[signature].append(burst)
            if name := self._by_waveform(burst):
                self._everyday[kind_of(burst)] = burst.stop_s, name
        for signature, track in self._tracks.items():
            track.update(by_signature[signature], now_s)
        self._ovens.update(bursts)
        before = set(self._confirmed)
        self._confirmed = sorted(
            (track for track in self._tracks.values() if track.confirmed),
            key=lambda track: (not track.waveform, -track.support),
        )
        fresh = [(burst.stop_s + self._hold_s(burst), burst) for burst in bursts]
        if before.issuperset(self._confirmed):
            return self._settle(fresh, self._waiting, now_s)
        return self._settle(self._waiting + fresh, [], now_s)

    def flush(self) -> list[Detection]:
        return self._settle(self._waiting, [], math.inf)

    def detection(self, burst: Burst, name: Name | None) -> Detection:
        center_hz = self._center_hz or 0.0
        evidence = name.evidence if name else self._unexplained(burst)
        if name and name.signature.link.drone and self._is_on_channel(burst, name.signature):
            evidence += "; on one of the link's channels"
        return Detection(
            link=name.signature.link.name if name else UNKNOWN,
            drone=bool(name and name.signature.link.drone),
            confidence=confidence_of(name.support) if name else 0.0,
            start_s=burst.start_s,
            stop_s=burst.stop_s,
            low_hz=center_hz + burst.low_hz,
            high_hz=center_hz + burst.high_hz,
            snr_db=round(burst.snr_db, 1),
            evidence=evidence,
            hops=name.signature.hops if name else not burst.steady,
            continuous=burst.steady,
        )

    def _settle(
        self, untried: list[tuple[float, Burst]], tried: list[tuple[float, Burst]], now_s: float
    ) -> list[Detection]:
        """``tried`` bursts were already offered to every confirmed track."""
        detections, unclaimed = [], list(tried)
        for due_s, burst in untried:
            if name := self._by_track(burst):
                detections.append(self.detection(burst, name))
            else:
                unclaimed.append((due_s, burst))
        self._waiting = [(due_s, burst) for due_s, burst in unclaimed if due_s > now_s]
        for burst in (burst for due_s, burst in unclaimed if due_s <= now_s):
            name = self._by_waveform(burst) or self._by_mains(burst) or self._by_likeness(burst)
            detections.append(self.detection(burst, name))
        return detections

    def _hold_s(self, burst: Burst) -> float:
        if burst.steady:
            return 0.0
        suspect = any(
            s in self._tracks and not self._tracks[s].contradicted(burst) for s in burst.fits
        )
        return HOLD_S if suspect else _SHORT_HOLD_S

    def _by_track(self, burst: Burst) -> Name | None:
        for track in self._confirmed:
            if track.claims(burst):
                measured = ", ".join(filter(None, [track.waveform, burst.shape]))
                return Name(track.signature, track.support, f"{measured}; {track.pattern}")
        return None

    def _by_waveform(self, burst: Burst) -> Name | None:
        """The everyday link whose waveform the burst showed."""
        shown = [
            (finding.exclusive * finding.score, -index, finding.score, signature, finding.text)
            for index, signature in enumerate(burst.fits if burst.findings else ())
            if not signature.link.drone
            and not isinstance(signature.mode.waveform, schema.SweptTone)
            for test in signature.tests
            if (finding := burst.findings.get(test)) and finding.score >= SHOWN
        ]
        if not shown:
            return None
        # Among symbol clocks the table's order decides, which puts a rate before its harmonics.
        *_, score, signature, text = max(shown, key=lambda entry: entry[:2])
        return Name(signature, score / SHOWN, f"{text}, {burst.shape}")

    def _by_mains(self, burst: Burst) -> Name | None:
        if found := self._ovens.explain(burst):
            return Name(found[0], 1.0, f"{burst.shape}; {found[1]}")
        return None

    def _by_likeness(self, burst: Burst) -> Name | None:
        """A burst that was not examined, or too short to tell, goes by the last one like it."""
        seen_s, name = self._everyday.get(kind_of(burst), (-math.inf, None))
        telling = burst.findings and burst.duration_s > 300e-6 and burst.snr > 30 and burst.whole
        if not name or telling or burst.start_s > seen_s + MEMORY_S:
            return None
        if name.signature not in burst.fits:
            return None
        return Name(name.signature, 0.5, f"{burst.shape}; like a burst that was examined")

    def _unexplained(self, burst: Burst) -> str:
        best = max(burst.findings.values(), default=None)
        waveform = f"{best.text}, " if best and best.score >= SHOWN else ""
        return f"{waveform}{burst.shape}; fits no link"

    def _is_on_channel(self, burst: Burst, signature: Signature) -> bool:
        if self._center_hz is None or signature.hops != signature.has_references:
            return False
        center_hz = self._center_hz + burst.center_hz
        reach_hz = (0.2 if burst.steady else 0.02) * signature.mode.bandwidth_hz
        return any(abs(center_hz - hz) < reach_hz for hz in signature.mode.channels_hz)
