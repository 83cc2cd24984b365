"""Giving each burst the name of its link, once there is evidence enough or no more will come."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rotorwave.detection.bursts.burst import Burst
from rotorwave.detection.clocks import ClockTrack
from rotorwave.detection.ovens import OvenWatch
from rotorwave.detection.results import UNKNOWN, Detection
from rotorwave.detection.signatures import SHOWN, Signature
from rotorwave.detection.tracks import MEMORY_S, Track, WaveformTrack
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


def confidence_of(support: float, burst: Burst) -> float:
    """0.75 where the evidence is just enough, and toward 1 as it grows.

    A burst that is partly hidden may be part of something else, whatever its track's evidence.
    """
    return round(min(1 - 0.25**support, 0.999 if burst.whole or burst.steady else 0.9), 3)


def _place_of(burst: Burst, signature: Signature) -> int:
    """Alike for the bursts of one everyday emitter: any of a hopper's, or those on one channel."""
    return 0 if signature.hops else round(2 * burst.center_hz / signature.mode.bandwidth_hz)


def _tracks_of(signatures: Sequence[Signature]) -> dict[Signature, Track]:
    """Hoppers first, since a link on one channel must first rule out their hops at the edge."""
    tracks: dict[Signature, Track] = {}
    for s in sorted(signatures, key=lambda s: not s.hops):
        by_waveform = isinstance(s.mode.waveform, schema.Ofdm) and s.mode.waveform_known
        on_a_clock = isinstance(s.mode.timing, schema.Frames) and not s.mode.timing.jitter_s
        if s.link.drone and s.tests and not s.has_references:
            kind = ClockTrack if on_a_clock and not by_waveform else WaveformTrack
            tracks[s] = kind(s, signatures)
    by_waveforms = [track for track in tracks.values() if isinstance(track, WaveformTrack)]
    for track in by_waveforms:
        alike = (other for other in by_waveforms if other.test is track.test)
        track.rivals = [other for other in alike if other.signature.hops != track.signature.hops]
    return tracks


class Namer:
    def __init__(self, signatures: Sequence[Signature], center_frequency_hz: float | None) -> None:
        self._tracks = _tracks_of(signatures)
        self._now_s = 0.0
        self._ovens = OvenWatch(signatures)
        self._center_hz = center_frequency_hz
        self._confirmed: list[Track] = []
        self._waiting: list[tuple[float, Burst]] = []
        self._everyday: dict[tuple[Signature, int], Burst] = {}

    def add(self, bursts: Sequence[Burst], now_s: float, *, last: bool = False) -> list[Detection]:
        """Take the bursts that start before ``now_s``, and return all that are now decided."""
        self._now_s = now_s
        by_signature = defaultdict(list)
        for burst in bursts:
            for signature in burst.fits:
                by_signature[signature].append(burst)
            if name := self._by_waveform(burst):
                self._everyday[name.signature, _place_of(burst, name.signature)] = burst
        for signature, track in self._tracks.items():
            track.update(by_signature[signature], now_s, last=last)
        self._ovens.update(bursts)
        before = set(self._confirmed)
        ranked = sorted(
            (track for track in self._tracks.values() if track.confirmed),
            key=lambda track: (not track.waveform, -track.support),
        )
        self._confirmed = [
            track
            for rank, track in enumerate(ranked)
            if not any(surer.explains(track) for surer in ranked[:rank])
        ]
        fresh = [(burst.stop_s + self._hold_s(burst), burst) for burst in bursts]
        if before.issuperset(self._confirmed):
            return self._settle(fresh, self._waiting, now_s)
        return self._settle(self._waiting + fresh, [], now_s)

    def asks_for(self, burst: Burst) -> bool:
        """Whether a track needs a look at the burst."""
        return any(self._tracks[s].asks_for(burst) for s in burst.fits if s in self._tracks)

    def flush(self) -> list[Detection]:
        claimed = self.add([], self._now_s, last=True)
        return claimed + self._settle([], self._waiting, math.inf)

    def detection(self, burst: Burst, name: Name | None) -> Detection:
        center_hz = self._center_hz or 0.0
        evidence = name.evidence if name else self._unexplained(burst)
        if name and name.signature.link.drone and self._is_on_channel(burst, name.signature):
            evidence += "; on one of the link's channels"
        return Detection(
            link=name.signature.link.name if name else UNKNOWN,
            drone=bool(name and name.signature.link.drone),
            confidence=confidence_of(name.support, burst) if name else 0.0,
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
        if burst.findings and burst.duration_s > 300e-6 and burst.snr > 30 and burst.whole:
            return None
        for signature in burst.fits:
            place = _place_of(burst, signature)
            for near in () if signature.link.drone else (place, place - 1, place + 1):
                if not (seen := self._everyday.get((signature, near))):
                    continue
                beside = abs(burst.center_hz - seen.center_hz) > 0.4 * signature.mode.bandwidth_hz
                if burst.start_s < seen.stop_s + MEMORY_S and (signature.hops or not beside):
                    return Name(signature, 0.5, f"{burst.shape}; like a burst that was examined")
        return None

    def _unexplained(self, burst: Burst) -> str:
        best = max(burst.findings.values(), default=None)
        waveform = f"{best.text}, " if best and best.score >= SHOWN else ""
        return f"{waveform}{burst.shape}; fits no link"

    def _is_on_channel(self, burst: Burst, signature: Signature) -> bool:
        if self._center_hz is None or signature.hops != signature.has_references:
            return False
        center_hz = self._center_hz + burst.center_hz
        reach_hz = (0.2 if burst.steady else 0.02) * signature.mode.bandwidth_hz
        return bool(np.abs(signature.channels_hz - center_hz).min() < reach_hz)
