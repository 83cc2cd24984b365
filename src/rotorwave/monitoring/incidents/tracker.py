"""From the aircraft on the air at each moment to one incident for each visit."""

import itertools
import secrets
import statistics
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from rotorwave.monitoring.events import Incident, Signal, format_time, parse_time
from rotorwave.monitoring.incidents.friends import Friends
from rotorwave.monitoring.incidents.likeness import likeness
from rotorwave.monitoring.incidents.rivals import Rivals, signal_of
from rotorwave.monitoring.situation import Contact, Heard, Situation
from rotorwave.pipeline.aircraft import Level

URGENCY: Mapping[Level, int] = {"friendly": 0, "suspect": 1, "drone": 2}
# The short window shows a turn soon, and the long one a slow approach.
_TREND_WINDOWS_S, _TREND_STEP_S, _TREND_LEAST_LEVELS = (4.0, 12.0), 0.25, 5
# A trend begins with this change over a window, and ends under half of it.
_TREND_DB = 3.0
_SOONEST_UPDATE_S, _LATEST_UPDATE_S, _UPDATE_DB = 1.0, 5.0, 1.0
# Votes take long to fade, but what has been unheard this long no longer counts as on the air.
_STALE_S = 3.0
# Deafness holds an incident open, but no battery lasts for ever.
_LONGEST_DEAF_S = 3600.0

Stamp = Callable[[], dict[str, Any]]


def is_news(now: Incident, told: Incident, elapsed_s: float) -> bool:
    """Whether an incident has changed enough since its last event to be worth another."""
    keys = "level", "title", "label", "links", "on_air"
    if any(getattr(now, key) != getattr(told, key) for key in keys):
        return True
    moved = abs((now.snr_db or 0) - (told.snr_db or 0)) >= _UPDATE_DB or now.trend != told.trend
    return now.on_air and elapsed_s >= (_SOONEST_UPDATE_S if moved else _LATEST_UPDATE_S)


@dataclass(frozen=True)
class _Sighting:
    title: str
    label: str | None
    links: Sequence[str]
    signals: Sequence[Signal]


@dataclass(eq=False)
class _Visit:
    """``level`` is what the signals say, whatever a friendly window makes of it."""

    title: str
    level: Level
    start_s: float
    opened: str
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    label: str | None = None
    links: list[str] = field(default_factory=list)
    contacts: list[Contact] = field(default_factory=list)
    last_heard_s: float = -1.0
    last_heard: str = ""
    # Only time in which the sensor could hear.
    unheard_s: float = 0.0
    snr_db: float | None = None
    peak_snr_db: float | None = None
    trend: str = "steady"
    told: Incident | None = None
    _signals: dict[str, Signal] = field(default_factory=dict)
    _levels: dict[str, deque[tuple[float, float]]] = field(default_factory=dict)
    _title_rank: tuple[bool, bool, int] = (False, False, 0)

    @property
    def signals(self) -> list[Signal]:
        return list(self._signals.values())

    def hear(self, stamp: Mapping[str, Any]) -> None:
        for contact in reversed(self.contacts):
            rank = contact.level != "suspect", bool(contact.label), len(contact.links)
            if rank >= self._title_rank:
                self.title, self._title_rank = contact.title, rank
            self.label = contact.label or self.label
        level = max((contact.level for contact in self.contacts), key=URGENCY.__getitem__)
        if (self.level, level) != ("drone", "suspect"):
            if self.level == "suspect" != level:
                self.links, self._signals = [], {}
            self.level = level
        emitters = [emitter for contact in self.contacts for emitter in contact.emitters]
        self.links = list(dict.fromkeys([*self.links, *(emitter.link for emitter in emitters)]))
        for emitter in sorted(emitters, key=lambda emitter: emitter.stop_s):
            self._signals[emitter.link] = signal_of(emitter)
        if (stop_s := max(emitter.stop_s for emitter in emitters)) > self.last_heard_s:
            self.last_heard_s, self.unheard_s = stop_s, max(0, stamp["time_s"] - stop_s)
            heard = format_time(parse_time(stamp["time"]) - self.unheard_s)
            self.last_heard = max(self.opened, self.last_heard, heard)
            self._measure([e for e in emitters if e.stop_s > stop_s - _STALE_S])

    def _measure(self, emitters: Sequence[Heard]) -> None:
        """The trend is that of one link, since another that joins in says nothing about range."""
        measured = [(e.snr_db, e.link, e.stop_s) for e in emitters if e.snr_db is not None]
        if not measured:
            return
        self.snr_db, link, at_s = max(measured)
        self.peak_snr_db = highest_db(self.snr_db, self.peak_snr_db)
        levels = self._levels.setdefault(link, deque())
        if levels and at_s < levels[-1][0] + _TREND_STEP_S:
            return
        levels.append((at_s, self.snr_db))
        while levels[0][0] < at_s - _TREND_WINDOWS_S[-1]:
            levels.popleft()
        for window_s in _TREND_WINDOWS_S:
            change_db = _change_db([level for level in levels if level[0] >= at_s - window_s])
            trend = "stronger" if change_db > 0 else "weaker"
            if abs(change_db) >= (_TREND_DB / 2 if trend == self.trend else _TREND_DB):
                self.trend = trend
                return
        self.trend = "steady"

    def absorb(self, other: "_Visit") -> None:
        self.start_s = min(self.start_s, other.start_s)
        self.peak_snr_db = highest_db(self.peak_snr_db, other.peak_snr_db)


class IncidentTracker:
    """``stamp`` gives the fields of every event. ``round_s`` is a stepping radio's round."""

    def __init__(
        self, stamp: Stamp, *, close_s: float, friends: Friends, round_s: float = 0.0
    ) -> None:
        self._stamp, self._close_s, self._friends = stamp, close_s, friends
        self._stale_s = _STALE_S + round_s
        self._visits: list[_Visit] = []
        self._visit_of: dict[int, _Visit] = {}
        self._rivals, self._time_s = Rivals(), 0.0

    @property
    def open_incidents(self) -> list[Incident]:
        return [visit.told for visit in self._visits if visit.told]

    def incident_of(self, emitter_id: int) -> Incident | None:
        visit = self._visit_of.get(emitter_id)
        return visit.told if visit else None

    def step(self, situation: Situation) -> list[Incident]:
        elapsed_s, self._time_s = situation.time_s - self._time_s, situation.time_s
        if not (situation.contacts or self._visits):
            return []
        stamp, events = self._stamp(), []
        for visit in self._visits:
            visit.unheard_s += 0 if situation.interrupted else elapsed_s
        successors = self._assign(situation.contacts, stamp["time"])
        for visit in list(self._visits):
            silent_s = situation.time_s - visit.last_heard_s
            if visit.contacts:
                visit.hear(stamp)
                stale = situation.time_s - visit.last_heard_s > self._stale_s
                events += self._update(visit, stamp, on_air=not stale)
            elif successor := successors.get(visit):
                successor.absorb(visit)
                events.append(self._close(visit, stamp, "merged", successor.id))
            elif visit.unheard_s >= self._close_s:
                events.append(self._close(visit, stamp, "gone"))
            elif silent_s > _LONGEST_DEAF_S + self._close_s:
                events.append(self._close(visit, stamp, "sensor deaf"))
            else:
                events += self._update(visit, stamp, on_air=False)
        return events

    def close_all(self, reason: str) -> list[Incident]:
        return [self._close(visit, self._stamp(), reason) for visit in list(self._visits)]

    def _assign(self, contacts: Sequence[Contact], now: str) -> dict[_Visit, _Visit]:
        """Give each visit its contacts. Returns where the emitters that a visit lost have gone."""
        earlier = self._visit_of
        self._visit_of = {}
        successors: dict[_Visit, _Visit] = {}
        for visit in self._visits:
            visit.contacts = []
        owned = [
            (c, Counter(earlier[e.id] for e in c.emitters if e.id in earlier)) for c in contacts
        ]
        for contact, owners in sorted(owned, key=lambda pair: (not pair[1], pair[0].id)):
            candidates = self._candidates(contact, owners)
            chosen = next((visit for visit in candidates if self._has_room(visit, contact)), None)
            if not chosen:
                start_s = min(emitter.start_s for emitter in contact.emitters)
                self._visits.append(chosen := _Visit(contact.title, contact.level, start_s, now))
            chosen.contacts.append(contact)
            self._visit_of |= {emitter.id: chosen for emitter in contact.emitters}
            successors |= dict.fromkeys(owners.keys() - {chosen}, chosen)
        self._rivals.keep_only(self._visit_of)
        return successors

    def _has_room(self, visit: _Visit, contact: Contact) -> bool:
        present = (emitter for other in visit.contacts for emitter in other.emitters)
        return not any(
            itertools.starmap(self._rivals, itertools.product(present, contact.emitters))
        )

    def _candidates(self, contact: Contact, owners: Counter[_Visit]) -> Iterator[_Visit]:
        """The visits that a contact may belong to, the likeliest first."""
        own = sorted(filter(owners.get, self._visits), key=lambda visit: -owners[visit])
        yield from (visit for visit in own if visit.level == contact.level)
        signals = [signal_of(emitter) for emitter in contact.emitters]
        seen = _Sighting(contact.title, contact.label, contact.links, signals)
        scores = {
            visit: likeness(visit, seen, at_once=False)
            for visit in self._visits
            if visit.level == contact.level
        }

        def rank(visit: _Visit) -> tuple[bool, float, float]:
            taken = any(set(contact.links) & set(other.links) for other in visit.contacts)
            return taken, -scores[visit], visit.unheard_s

        yield from sorted(filter(scores.get, scores), key=rank)
        yield from own

    def _update(self, visit: _Visit, stamp: Mapping[str, Any], *, on_air: bool) -> list[Incident]:
        now, told = self._describe(visit, stamp, on_air=on_air), visit.told
        if told and not is_news(now, told, now.time_s - told.time_s):
            return []
        visit.told = now
        return [now]

    def _close(
        self, visit: _Visit, stamp: Mapping[str, Any], reason: str, successor: str | None = None
    ) -> Incident:
        last = self._describe(visit, stamp, on_air=False)
        self._visits.remove(visit)
        self._friends.release([visit.id])
        return replace(last, state="close", reason=reason, merged_into=successor)

    def _describe(self, visit: _Visit, stamp: Mapping[str, Any], *, on_air: bool) -> Incident:
        names, now = [*visit.links, visit.label, visit.title], datetime.fromisoformat(stamp["time"])
        ours = visit.level == "friendly" or self._friends.covers([visit.id], names, now)
        # An aircraft that has gone does not turn hostile because its window ends.
        ours |= bool(visit.told and visit.told.level == "friendly" and not visit.contacts)
        return Incident(
            **stamp,
            incident=visit.id,
            state="update" if visit.told else "open",
            level="friendly" if ours else visit.level,
            title=visit.title,
            label=visit.label,
            links=visit.links,
            snr_db=visit.snr_db,
            peak_snr_db=visit.peak_snr_db,
            trend=visit.trend,
            on_air=on_air,
            opened=visit.opened,
            last_heard=visit.last_heard,
            duration_s=round(visit.last_heard_s - visit.start_s, 3),
            revision=visit.told.revision + 1 if visit.told else 0,
            signals=visit.signals,
        )


def _change_db(levels: Sequence[tuple[float, float]]) -> float:
    """From end to end of the line that fits these times and SNRs."""
    if len(levels) < _TREND_LEAST_LEVELS:
        return 0.0
    slope = statistics.linear_regression(*zip(*levels, strict=True)).slope
    return slope * (levels[-1][0] - levels[0][0])


def highest_db(*levels_db: float | None) -> float | None:
    return max((level_db for level_db in levels_db if level_db is not None), default=None)
