"""Reporting each burst under its emitter, once that is named or no more evidence will come."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

from rotorwave.detection.bursts.burst import Burst, Sighting
from rotorwave.detection.directory import Directory, Listing
from rotorwave.detection.emitters.groups import Group
from rotorwave.detection.emitters.sorter import Sorter
from rotorwave.detection.emitters.tracks import Track
from rotorwave.detection.known_waveforms import identify_sighting
from rotorwave.detection.results import UNKNOWN, Detection, Identity
from rotorwave.detection.roster import NamedGroup, Roster
from rotorwave.links import Link

# A burst waits this long for its emitter to be named, and this long in case a train takes it.
HOLD_S, _NAMED_HOLD_S = 1.5, 0.3
# A drone's name covers bursts for this long after the last that bore it out.
_VOUCHES_S = 0.5
_SETTLED_BURSTS = 12
# Of a burst that only resembles the emitter's.
_STRAY_CONFIDENCE = 0.5


class Reporter:
    def __init__(
        self,
        sorter: Sorter,
        links: Mapping[str, Link],
        *,
        center_frequency_hz: float | None,
        start_s: float,
        ids: Iterator[int],
    ) -> None:
        self._roster, self._directory, self._links = Roster(sorter, links), Directory(ids), links
        self._center_hz, self._start_s = center_frequency_hz, start_s

    def report(self, now_s: float, *, last: bool = False) -> list[Detection]:
        emitters, until_s = self._roster.update(now_s, last=last), math.inf if last else now_s
        return [found for emitter in emitters for found in self._release(emitter, until_s)]

    def report_sighting(self, seen: Sighting) -> Detection:
        """For a burst that a search for one known waveform has already named."""
        link, burst = self._links[seen.mode.link], seen.burst
        identity = identify_sighting(seen, link, self._center_hz)
        listing = self._directory.listing(link.name, identity.measurements, exclusive=False)
        listing.identity = replace(identity, id=listing.identity.id)
        evidence = seen.evidence
        if self._center_hz is not None and _is_on_channel(self._center_hz + burst.center_hz, seen):
            evidence += "; on one of the link's channels"
        confidence = _confidence(seen.support, burst)
        return self._detection(burst, listing, link, confidence, evidence, suspect=False)

    def _release(self, emitter: NamedGroup, now_s: float) -> Iterator[Detection]:
        group = emitter.group
        hold_s = _hold_s(emitter)
        due = [
            (burst, stray)
            for tracks, stray in ((group.tracks, False), (group.strays, True))
            for track in tracks
            if track.unreported
            for burst in track.release(now_s - hold_s if hold_s else math.inf)
        ]
        if emitter.alarming:
            until_s = _vouched_until_s(group)
            if late := [burst for burst, _ in due if burst.start_s > until_s]:
                others = NamedGroup(Group([Track(late)], None))
                yield from self._publish(others, [(burst, False) for burst in late])
            due = [(burst, stray) for burst, stray in due if burst.start_s <= until_s]
        if due:
            yield from self._publish(emitter, due)

    def _publish(self, emitter: NamedGroup, due: list[tuple[Burst, bool]]) -> Iterator[Detection]:
        if not emitter.group.shows_something:
            self._roster.rename(emitter, due[-1][0].stop_s)
        listing, verdict, profile = self._listing(emitter), emitter.verdict, emitter.profile
        assert verdict
        assert profile
        link = verdict.entry.link if verdict.entry else None
        evidence = str(profile.measured)
        if not link:
            evidence += "; may be a drone's link" if verdict.suspect else "; fits no link"
        for burst, stray in sorted(due, key=lambda one: one[0].start_s):
            confidence = _STRAY_CONFIDENCE if stray else _confidence(verdict.support, burst)
            text = f"{burst.shape}; like the emitter's other bursts" if stray else evidence
            confidence = confidence if link else 0.0
            yield self._detection(burst, listing, link, confidence, text, suspect=verdict.suspect)

    def _listing(self, emitter: NamedGroup) -> Listing:
        """The emitter's place in the directory, brought up to date."""
        verdict, profile, listing = emitter.verdict, emitter.profile, emitter.listing
        assert verdict
        assert profile
        if listing and emitter.published is verdict:
            return listing
        name = verdict.entry.link.name if verdict.entry else UNKNOWN
        clock = profile.clock
        shared = verdict.entry and verdict.entry.shares_its_channel
        exclusive = bool(clock and not (emitter.group.shape.fixed or shared))
        drone = bool(verdict.entry and verdict.entry.link.drone)
        if listing and listing.holder is emitter and listing.drone and not drone:
            # A drone that was heard stays heard, whatever its fading bursts come to look like.
            listing.holder = None
        if listing and listing.holder is emitter:
            listing.link = name if verdict.entry else listing.link
        else:
            listing = self._directory.listing(name, profile.measured, exclusive=exclusive)
            listing.holder = emitter if exclusive else listing.holder
        outranks = (
            profile.count >= listing.count or emitter.named_s > listing.updated_s + 2 * HOLD_S
        )
        if listing.holder is emitter or (outranks and not listing.holder):
            listing.count, listing.updated_s = profile.count, emitter.named_s
            listing.identity = Identity(
                listing.identity.id,
                profile.measured,
                verdict.entry.mode.name if verdict.entry else None,
                verdict.candidates,
                verdict.reason,
                self._start_s + clock.origin_s if clock else None,
            )
        listing.drone = drone
        emitter.listing, emitter.published = listing, verdict
        return listing

    def _detection(
        self,
        burst: Burst,
        listing: Listing,
        link: Link | None,
        confidence: float,
        evidence: str,
        *,
        suspect: bool,
    ) -> Detection:
        center_hz = self._center_hz or 0.0
        return Detection(
            link.name if link else UNKNOWN,
            bool(link and link.drone),
            confidence,
            self._start_s + burst.start_s,
            self._start_s + burst.stop_s,
            center_hz + burst.low_hz,
            center_hz + burst.high_hz,
            round(burst.snr_db, 1),
            evidence,
            hops=listing.identity.measurements.hops,
            continuous=burst.steady,
            suspect=suspect,
            emitter=listing.identity,
        )


def _hold_s(emitter: NamedGroup) -> float:
    """A few hops can fit a link that the next few, or their clock, show to be the wrong one."""
    main = emitter.group.tracks[0]
    settled = main.clock or (main.shape.fixed and (main.count > _SETTLED_BURSTS or main.steady))
    if emitter.alarming:
        return 0.0 if settled else _NAMED_HOLD_S
    return _NAMED_HOLD_S if emitter.entry and settled else HOLD_S


def _confidence(support: float, burst: Burst) -> float:
    """0.75 where the evidence is just enough, and toward 1 as it grows.

    A burst that is partly hidden may be part of something else, whatever its emitter's evidence.
    """
    return round(min(1 - 0.25**support, 0.999 if burst.whole or burst.steady else 0.9), 3)


def _vouched_until_s(group: Group) -> float:
    """After a link has gone, bursts of its shape are its neighbours'."""
    if trains := [track for track in group.tracks if track.clock]:
        return max(train.last_s for train in trains) + _VOUCHES_S / 2
    return max(track.analysed_s for track in group.tracks) + _VOUCHES_S


def _is_on_channel(center_hz: float, seen: Sighting) -> bool:
    reach_hz = (0.2 if seen.burst.steady else 0.02) * seen.mode.bandwidth_hz
    return any(abs(hz - center_hz) < reach_hz for hz in seen.mode.channels_hz)
