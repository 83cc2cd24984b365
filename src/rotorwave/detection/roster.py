"""The emitters on the air: each is measured and named again when it has changed."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from rotorwave.detection.directory import Listing
from rotorwave.detection.emitters.carriers import SLOT_S
from rotorwave.detection.emitters.groups import Group
from rotorwave.detection.emitters.profile import Profile
from rotorwave.detection.emitters.sorter import Sorter
from rotorwave.detection.emitters.tracks import Track
from rotorwave.detection.naming.comparison import Comparison, Verdict
from rotorwave.detection.naming.entries import Entry
from rotorwave.links import Link

# An emitter is named again when its bursts have grown by a factor, or after a while. One that has
# a name, or that shows nothing to name it by, needs that less often.
_UNSURE_RENAMING, _SETTLED_RENAMING = (1.3, 1.0), (3.0, 3.0)
# The tracks are joined afresh when a train or a modulation appears, and at least this often.
_REGROUP_S = 0.35
_SETTLED_BURSTS = 24
_CARRIER_HZ = 10e6


@dataclass(eq=False)
class NamedGroup:
    """A group as it lives on from one joining of the tracks to the next."""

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
    def __init__(self, sorter: Sorter, links: Mapping[str, Link]) -> None:
        self._sorter, self._comparison = sorter, Comparison(links)
        self._emitter_of: dict[Track, NamedGroup] = {}
        self._emitters: list[NamedGroup] = []
        self._harmless: list[NamedGroup] = []
        self._grouped_s, self._grouped_on = -math.inf, frozenset[object]()

    def update(self, now_s: float, *, last: bool = False) -> list[NamedGroup]:
        """The emitters, each under the name that its bursts so far give it."""
        tracks = (track for track in self._sorter.tracks if track.clock or track.modulation)
        shown = frozenset((track, bool(track.modulation)) for track in tracks)
        if last or shown != self._grouped_on or now_s >= self._grouped_s + _REGROUP_S:
            self._grouped_s, self._grouped_on = now_s, shown
            self._regroup()
        self._name(now_s, last)
        if self._pair_trains():
            self._regroup()
            self._name(now_s, last)
        return self._emitters

    def _regroup(self) -> None:
        before, self._emitter_of, self._emitters = self._emitter_of, {}, []
        for group in self._sorter.groups():
            known = (before.get(track) for track in group.tracks)
            emitter = next((e for e in known if e and e not in self._emitters), NamedGroup(group))
            emitter.group = group
            self._emitters.append(emitter)
            self._emitter_of.update(dict.fromkeys(group.tracks, emitter))
        for gone in set(before.values()).difference(self._emitters):
            if gone.listing and gone.listing.holder is gone:
                gone.listing.holder = None

    def _name(self, now_s: float, last: bool) -> None:
        """The busiest first, as each is named in the light of the harmless ones around it."""
        self._harmless = []
        for emitter in sorted(self._emitters, key=lambda emitter: -emitter.group.count):
            if not all(track.bursts for track in emitter.group.tracks):
                emitter.group.tracks = [t for t in emitter.group.tracks if t.bursts]
            if emitter.group.tracks and (emitter.group.shows_something or emitter.entry):
                self.rename(emitter, now_s, last=last)
            if emitter.group.tracks and emitter.entry and not emitter.entry.link.drone:
                self._harmless.append(emitter)
        self._emitters = [emitter for emitter in self._emitters if emitter.group.tracks]

    def rename(self, emitter: NamedGroup, now_s: float, *, last: bool = False) -> None:
        """Measure and name it again, if it has changed enough."""
        group = emitter.group
        main, count = group.tracks[0], group.count
        modulation = group.modulation and (
            group.modulation.kind,
            round(math.log1p(group.modulation.rate_hz), 1),
        )
        trains = min(sum(bool(track.clock) for track in group.tracks), 3)
        basis = modulation, trains, main.hops, group.scheduled, bool(group.carrier)
        settled = (emitter.entry and count > _SETTLED_BURSTS) or not group.shows_something
        growth, every_s = _SETTLED_RENAMING if settled else _UNSURE_RENAMING
        stale = last or now_s > emitter.named_s + every_s or count >= growth * emitter.named_count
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
            if emitter.alarming and (cell := self._cell_around(emitter.profile, group)):
                reason = f"{verdict.reason}; but it lies in {cell.link.name}'s band and slots"
                emitter.verdict = replace(verdict, entry=None, suspect=False, reason=reason)

    def _is_among_grants(self, emitter: NamedGroup) -> bool:
        """Whether a mobile network is on the air within a carrier's width of it."""
        for other in self._harmless:
            if other is not emitter and other.entry and other.entry.scheduled:
                (low_hz, high_hz), cell = emitter.group.span_hz(), other.group
                reach_hz = 0 if cell.carrier else _CARRIER_HZ
                least_hz, most_hz = cell.carrier[:2] if cell.carrier else cell.span_hz()
                if least_hz - reach_hz < low_hz and high_hz < most_hz + reach_hz:
                    return True
        return False

    def _cell_around(self, emitter: Profile, group: Group) -> Entry | None:
        """A network that sends in every slot, as no drone does, and of which it may be a grant."""
        cells = [
            other
            for other in self._harmless
            if other.entry and other.entry.scheduled and not other.group.carrier
        ]
        alike = [c for c in cells if group.is_like(c.group) and _fills_every_slot(c)]
        if not alike or not _keeps_slots(emitter):
            return None
        spans_hz = [cell.group.span_hz() for cell in cells]
        low_hz, high_hz = min(spans_hz)[0], max(high_hz for _, high_hz in spans_hz)
        centers_hz = [burst.center_hz for burst in group.tracks[0].bursts]
        return alike[0].entry if low_hz < min(centers_hz) <= max(centers_hz) < high_hz else None

    def _host_of(self, group: Group) -> Entry | None:
        """A few of a busy transmitter's packets can line up on a clock that is not its own."""
        hosts = (other for other in self._harmless if group.is_part_of(other.group))
        return next((other.entry for other in hosts), None)

    def _pair_trains(self) -> bool:
        """Two trains are two transmitters, unless the table has them as the slots of one frame."""
        paired, emitters = False, self._emitters
        for emitter in emitters:
            main, entry = emitter.group.tracks[0], emitter.entry
            if not (
                entry
                and len(entry.slots_s) > 1
                and entry.clocked
                and main.clock
                and main.hops
                and not main.partner
            ):
                continue
            for other in (e.group.tracks[0] for e in emitters if e is not emitter):
                if not other.partner and _share_a_frame(main, other, entry):
                    other.partner, paired = main, True
        return paired


def _fills_every_slot(cell: NamedGroup) -> bool:
    period_s = cell.profile and cell.profile.measured.period_s
    return bool(period_s and period_s < 1.01 * SLOT_S)


def _keeps_slots(emitter: Profile) -> bool:
    """Whether its frame, if it has one, is a whole number of slots."""
    frame_s = emitter.measured.frame_s or 0.0
    return abs(math.remainder(frame_s, SLOT_S)) <= 1e-3 * frame_s


def _share_a_frame(main: Track, other: Track, entry: Entry) -> bool:
    if not (main.clock and other.clock and other.hops and entry.frames):
        return False
    period_s, slack_s = main.clock.period_s, 3 * main.clock.jitter_s + 0.005 * main.clock.period_s
    if abs(other.clock.period_s / period_s - 1) > 1e-3:
        return False
    if not 0.7 < other.shape.width_hz / main.shape.width_hz < 1.4:
        return False
    leads_s = entry.leads_s[entry.leads_s != 0]
    turns = (other.clock.origin_s - main.clock.origin_s - leads_s) / period_s
    return bool((abs(turns - np.rint(turns)) * period_s < slack_s).any())
