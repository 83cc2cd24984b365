"""The emitters on the air: each is named when it changes, and its bursts are reported under it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rotorwave.detection.bursts.burst import Burst, Sighting
from rotorwave.detection.directory import Directory, Listing
from rotorwave.detection.emitters.groups import Group
from rotorwave.detection.emitters.profile import Profile
from rotorwave.detection.emitters.sorter import Sorter
from rotorwave.detection.emitters.tracks import Track
from rotorwave.detection.known_waveforms import identify_sighting
from rotorwave.detection.naming.comparison import Comparison, Verdict
from rotorwave.detection.naming.entries import Entry
from rotorwave.detection.results import UNKNOWN, Detection, Identity
from rotorwave.links import Link

# A burst waits this long for its emitter to be named, and this long in case a train takes it.
HOLD_S, _NAMED_HOLD_S = 1.5, 0.3
# An emitter is named again when its bursts have grown by this factor, or after this long.
_GROWTH, _RENAME_S = 1.5, 1.0
# A drone's name covers bursts for this long after the last that bore it out.
_VOUCHES_S = 0.5
_SETTLED_BURSTS = 12
_CARRIER_HZ = 10e6
# Of a burst that only resembles the emitter's.
_STRAY_CONFIDENCE = 0.5


@dataclass(eq=False)
class _Emitter:
    group: Group
    profile: Profile | None = None
    verdict: Verdict | None = None
    listing: Listing | None = None
    # What it was named on.
    basis: tuple[object, ...] = ()
    named_count: int = 0
    named_s: float = -math.inf
    published: Verdict | None = field(default=None, repr=False)

    @property
    def entry(self) -> Entry | None:
        return self.verdict.entry if self.verdict else None

    @property
    def alarming(self) -> bool:
        return bool(
            self.verdict and (self.verdict.suspect or (self.entry and self.entry.link.drone))
        )


class Roster:
    def __init__(
        self,
        sorter: Sorter,
        links: Mapping[str, Link],
        *,
        center_frequency_hz: float | None,
        start_s: float,
        ids: Iterator[int],
    ) -> None:
        self._sorter, self._links, self._comparison = sorter, links, Comparison(links)
        self._center_hz, self._start_s = center_frequency_hz, start_s
        self._directory = Directory(ids)
        self._emitter_of: dict[Track, _Emitter] = {}
        self._harmless: list[_Emitter] = []

    def report(self, now_s: float, *, last: bool = False) -> list[Detection]:
        """The bursts whose name is decided, or for which no more evidence will come."""
        emitters = self._name(now_s, last)
        if self._pair_trains(emitters):
            emitters = self._name(now_s, last)
        until_s = math.inf if last else now_s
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

    def _name(self, now_s: float, last: bool) -> list[_Emitter]:
        before, self._emitter_of = self._emitter_of, {}
        emitters: list[_Emitter] = []
        for group in self._sorter.groups():
            known = (before.get(track) for track in group.tracks)
            emitter = next((e for e in known if e and e not in emitters), None) or _Emitter(group)
            emitter.group = group
            emitters.append(emitter)
            self._emitter_of.update(dict.fromkeys(group.tracks, emitter))
        # The busiest first, as each is named in the light of the harmless ones around it.
        self._harmless = []
        for emitter in sorted(emitters, key=lambda emitter: -emitter.group.count):
            group = emitter.group
            if group.modulation or group.tracks[0].clock or group.carrier:
                self._rename(emitter, now_s, last)
            elif emitter.entry:
                emitter.verdict = None
            if emitter.entry and not emitter.entry.link.drone:
                self._harmless.append(emitter)
        for gone in set(before.values()).difference(emitters):
            if gone.listing and gone.listing.holder is gone:
                gone.listing.holder = None
        return emitters

    def _rename(self, emitter: _Emitter, now_s: float, last: bool) -> None:
        group = emitter.group
        main, count = group.tracks[0], group.count
        modulation = group.modulation and (
            group.modulation.kind,
            round(math.log1p(group.modulation.rate_hz), 1),
        )
        trains = sum(bool(track.clock) for track in group.tracks)
        basis = modulation, trains, main.hops, group.scheduled, bool(group.carrier)
        growth = _GROWTH if emitter.entry else math.sqrt(_GROWTH)
        stale = last or now_s > emitter.named_s + _RENAME_S or count >= growth * emitter.named_count
        if basis != emitter.basis or (stale and count != emitter.named_count):
            emitter.basis, emitter.named_count, emitter.named_s = basis, count, now_s
            emitter.profile = self._sorter.profile(group)
            if self._is_among_grants(emitter):
                emitter.profile = replace(emitter.profile, in_cell=True)
            verdict = self._comparison.decide(emitter.profile, so_far=emitter.verdict)
            if verdict.suspect and (host := self._host_of(group)):
                reason = f"{verdict.reason}; no suspect, as it may be part of {host.link.name}"
                verdict = replace(verdict, suspect=False, reason=reason)
            emitter.verdict = verdict

    def _is_among_grants(self, emitter: _Emitter) -> bool:
        """Whether a mobile network is on the air within a carrier's width of it."""
        for other in self._harmless:
            if other is not emitter and other.entry and other.entry.scheduled:
                (low_hz, high_hz), cell = emitter.group.span_hz(), other.group
                reach_hz = 0 if cell.carrier else _CARRIER_HZ
                least_hz, most_hz = cell.carrier[:2] if cell.carrier else cell.span_hz()
                if least_hz - reach_hz < low_hz and high_hz < most_hz + reach_hz:
                    return True
        return False

    def _host_of(self, group: Group) -> Entry | None:
        """A few of a busy transmitter's packets can line up on a clock that is not its own."""
        hosts = (other for other in self._harmless if group.is_part_of(other.group))
        return next((other.entry for other in hosts), None)

    def _pair_trains(self, emitters: Sequence[_Emitter]) -> bool:
        """Two trains are two transmitters, unless the table has them as the slots of one frame."""
        paired = False
        for emitter in emitters:
            main, entry = emitter.group.tracks[0], emitter.entry
            if not (entry and entry.clocked and main.clock and main.hops and not main.partner):
                continue
            for other in (e.group.tracks[0] for e in emitters if e is not emitter):
                if not other.partner and _share_a_frame(main, other, entry):
                    other.partner, paired = main, True
        return paired

    def _release(self, emitter: _Emitter, now_s: float) -> Iterator[Detection]:
        group = emitter.group
        hold_s = _hold_s(emitter)
        due = [
            (burst, stray)
            for tracks, stray in ((group.tracks, False), (group.strays, True))
            for track in tracks
            for burst in track.release(now_s - hold_s if hold_s else math.inf)
        ]
        if emitter.alarming:
            until_s = _vouched_until_s(group)
            for burst in (burst for burst, _ in due if burst.start_s > until_s):
                lone = _Emitter(Group([Track([burst])], None))
                yield from self._publish(lone, [(burst, False)])
            due = [(burst, stray) for burst, stray in due if burst.start_s <= until_s]
        if due:
            yield from self._publish(emitter, due)

    def _publish(self, emitter: _Emitter, due: list[tuple[Burst, bool]]) -> Iterator[Detection]:
        if not emitter.verdict or not (emitter.group.modulation or emitter.group.tracks[0].clock):
            self._rename(emitter, due[-1][0].stop_s, False)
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

    def _listing(self, emitter: _Emitter) -> Listing:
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


def _hold_s(emitter: _Emitter) -> float:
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


def _share_a_frame(main: Track, other: Track, entry: Entry) -> bool:
    if not (main.clock and other.clock and other.hops and entry.frames):
        return False
    period_s, slack_s = main.clock.period_s, 3 * main.clock.jitter_s + 0.005 * main.clock.period_s
    if abs(other.clock.period_s / period_s - 1) > 1e-3:
        return False
    if not 0.7 < other.shape.width_hz / main.shape.width_hz < 1.4:
        return False
    leads_s = np.subtract.outer(entry.slots_s, entry.slots_s)[
        ~np.eye(len(entry.slots_s), dtype=bool)
    ]
    turns = (other.clock.origin_s - main.clock.origin_s - leads_s) / period_s
    return bool((abs(turns - np.rint(turns)) * period_s < slack_s).any())


def _is_on_channel(center_hz: float, seen: Sighting) -> bool:
    reach_hz = (0.2 if seen.burst.steady else 0.02) * seen.mode.bandwidth_hz
    return any(abs(hz - center_hz) < reach_hz for hz in seen.mode.channels_hz)
