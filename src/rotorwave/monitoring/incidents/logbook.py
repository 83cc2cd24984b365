"""A site's incidents and sensors, for `watch` and `hub` alike.

The present is held in memory and copied to the store, so a full disk stops no alarm.
"""

import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime

from rotorwave.core.errors import InputError
from rotorwave.monitoring.events import (
    Event,
    Heartbeat,
    Incident,
    Mark,
    MergedIncident,
    Observer,
    format_time,
    parse_time,
)
from rotorwave.monitoring.incidents.cases import LOST, Case, as_lost
from rotorwave.monitoring.incidents.friends import FriendlyWindow, Friends
from rotorwave.monitoring.incidents.likeness import likeness
from rotorwave.monitoring.incidents.roll_call import SILENT, Spell, Station
from rotorwave.monitoring.incidents.store import Store
from rotorwave.monitoring.incidents.tracker import URGENCY, is_news
from rotorwave.monitoring.settings import Settings
from rotorwave.pipeline.problems import Problem

# A closed incident stays in memory this long, for reports that were held up on their way.
_REMEMBERED_S = 3600.0
_MOST_REMEMBERED = 500
# After a start, the sensors get this long to say that an incident from before still lasts.
_GRACE_S = 10.0
_PRUNE_EVERY_S, _SAVE_STATION_EVERY_S = 3600.0, 5.0
# An opening is on the disk before anyone is told, unless that takes longer than this.
_SETTLE_S = 0.25


class Logbook(Observer):
    """With ``own``, it follows that sensor alone, in its process. Any thread may call it."""

    def __init__(self, store: Store, settings: Settings, *, own: str | None = None) -> None:
        self.store, self.friends = store, Friends(settings.friendly)
        self.lock = threading.RLock()
        # Counts the changes that a list of past incidents would show.
        self.revision = 0
        self._own, self._settings = own, settings
        self.stations = {s.name: s for s in store.stations() if own in (None, s.name)}
        self._cases: dict[str, Case] = {}
        self._case_of: dict[str, Case] = {}
        # For each open report, the monotonic time at which it is taken for lost.
        self._deadlines_s: dict[str, float] = {}
        self._changed: dict[Case, None] = {}
        self._merged: dict[Case, MergedIncident] = {}
        # Each case's last event, and when that was.
        self._told: dict[Case, tuple[MergedIncident, float]] = {}
        # A sensor has events of its own.
        self._news: deque[MergedIncident] = deque(maxlen=0 if own else None)
        self._windows: dict[str, FriendlyWindow] = {}
        self._saved_s: dict[str, float] = {}
        self._prune_at_s = 0.0
        self._restore()

    @property
    def incidents(self) -> list[MergedIncident]:
        """The open ones and the latest closed ones."""
        with self.lock:
            return list(self._merged.values())

    @property
    def unannounced(self) -> list[MergedIncident]:
        with self.lock:
            return [merged for case, merged in self._merged.items() if case.notice_due]

    @property
    def open_reports(self) -> int:
        return len(self._deadlines_s)

    def is_own(self, station: Station) -> bool:
        return station.name == self._own

    def on_event(self, event: Event) -> None:
        if isinstance(event, Incident):
            self.take_report(event)
        elif isinstance(event, Heartbeat):
            self.take_status(event)
        self.review()
        if isinstance(event, Incident) and event.state != "update":
            self.store.settle(_SETTLE_S)

    def problems(self) -> Iterator[Problem]:
        yield from self.store.problems()
        with self.lock:
            twins = [station.name for station in self.stations.values() if station.has_twin]
        if twins:
            names = ", ".join(twins)
            yield Problem("same-name", f"Several sensors are named {names}. Give each its --name.")

    def take_report(self, report: Incident) -> bool:
        """False if it is a repeat, or older than what is known."""
        with self.lock:
            # A fresh opening cannot be of a forgotten incident, and must not wait for the disk.
            fresh = report.state == "open" and parse_time(report.time) > time.time() - _GRACE_S
            case = self.find(report.incident, in_store=not (self._own or fresh))
            known = case.reports.get(report.incident) if case else None
            if known and not _supersedes(report, known):
                if known.state != "close":
                    self._expect(known)
                return False
            if report.sensor not in self.stations:
                self._enrol(report)
            opened = report.opened or (known.opened if known else report.time)
            heard = known.last_heard if known and not report.on_air else report.time
            report = replace(report, opened=opened, last_heard=report.last_heard or heard)
            if not case or (known and len(case.reports) == 1 and _is_recast(report, known)):
                case = self._place(report, case)
            self._put(case, report)
            return True

    def take_status(self, status: Heartbeat, *, age_s: float = 0.0) -> bool:
        """False if it is a repeat. ``age_s`` is how long it has lain at the broker."""
        with self.lock:
            station = self.stations.get(status.sensor) or self._enrol(status)
            if station.has_seen(status):
                return False
            self._note(station, station.hear(status, age_s=age_s))
            if age_s < station.patience_s:
                self._reconcile(status)
            return True

    def miss(self, sensor: str) -> None:
        """The broker has lost this sensor."""
        with self.lock:
            if station := self.stations.get(sensor):
                self._note(station, station.miss())

    def review(self) -> None:
        """Close what is overdue, and turn the changes so far into `news`."""
        now_s = time.monotonic()
        with self.lock:
            for report_id in [one for one, due_s in self._deadlines_s.items() if now_s > due_s]:
                self._lose(report_id)
            for station in () if self._own else self.stations.values():
                if station.is_overdue and station.state in ("listening", "deaf"):
                    self._note(station, station.miss())
            self.tell_changes()
            if now_s >= self._prune_at_s:
                self._prune_at_s = now_s + _PRUNE_EVERY_S
                self.store.prune(self._settings.keep_days)

    def tell_changes(self) -> None:
        with self.lock:
            while self._changed:
                self._changed.pop(case := next(iter(self._changed)))
                self._tell(case, time.monotonic())

    def news(self) -> list[MergedIncident]:
        """The events since the last call."""
        with self.lock:
            return [self._news.popleft() for _ in range(len(self._news))]

    def find(self, incident: str, *, in_store: bool = True) -> Case | None:
        """By its own id, or that of one of its reports."""
        case = self._case_of.get(incident) or self._cases.get(incident)
        if not case and in_store:
            try:
                case = self.store.case_of(incident)
            except InputError:
                # A locked or damaged store must not keep a new incident from opening.
                return None
        return case

    def acknowledge(self, case: Case) -> None:
        with self.lock:
            case.acknowledged = case.acknowledged or format_time(time.time())
            self._amend(case)

    def mark(self, case: Case, mark: Mark | None, *, window_s: float = 0.0) -> None:
        """With ``window_s``, one aircraft of its kind at a time is ours for that long."""
        with self.lock:
            case.mark, case.ours = mark, False
            if case.is_open:
                self.friends.mark(case.reports, ours=mark == "ours")
            if window := self._windows.pop(case.id, None):
                self.friends.remove(window)
                self.store.save_window(case.id, "", 0.0)
            if mark == "ours" and window_s:
                merged, stop_unix_s = case.merge(), time.time() + window_s
                self._open_window(case.id, merged.label or merged.title, stop_unix_s)
                self.store.save_window(case.id, merged.label or merged.title, stop_unix_s)
            self._amend(case)

    def announced(self, incidents: Iterable[MergedIncident]) -> None:
        with self.lock:
            for incident in incidents:
                case = self._cases.get(incident.incident)
                # A suspect may have become a drone while its notification was on its way.
                if case and URGENCY[self._told[case][0].level] <= URGENCY[incident.level]:
                    case.notice_due = False
                    self.store.save_case(case)
        self.store.settle(0)

    def retire(self, station: Station) -> None:
        with self.lock:
            self._note(station, station.retire())

    def close(self) -> None:
        with self.lock:
            for station in self.stations.values():
                self.store.save_station(station)

    def _restore(self) -> None:
        now_s, close_s = time.monotonic(), self._settings.close_s
        for case in self.store.cases_since(time.time() - _REMEMBERED_S):
            if self._own and any(report.sensor != self._own for report in case.reports.values()):
                continue
            self._remember(case)
            self._merged[case] = case.merge()
            self._told[case] = self._merged[case], now_s
            if case.is_open:
                self.friends.mark(case.reports, ours=case.mark == "ours")
            for report in (report for report in case.reports.values() if report.state != "close"):
                left_s = min(close_s, parse_time(report.time) + close_s - time.time())
                self._deadlines_s[report.incident] = now_s + max(
                    left_s, 0 if self._own else _GRACE_S
                )
        for window in self.store.windows():
            self._open_window(*window)

    def _enrol(self, first: Event) -> Station:
        # Just before its first event, which is then no repeat.
        unix_s = parse_time(first.time) - 1e-3
        station = Station(first.sensor, unix_s, unix_s, run=first.run, position=first.position)
        self.stations[station.name] = station
        self.store.save_station(station)
        return station

    def _open_window(self, case_id: str, aircraft: str, stop_unix_s: float) -> None:
        window = FriendlyWindow(aircraft, stop=datetime.fromtimestamp(stop_unix_s, UTC))
        case = self._cases.get(case_id)
        self._windows[case_id] = window
        self.friends.add(window, held_by=case.reports if case and case.is_open else ())

    def _place(self, report: Incident, alone_in: Case | None) -> Case:
        """The case that a report belongs to. A case that it leaves is no more."""
        others = [case for case in self._cases.values() if case is not alone_in]
        fits = {case: case.fit(report, gap_s=self._settings.close_s) for case in others}
        best = max(filter(fits.get, others), key=lambda c: (c.is_open, fits[c]), default=None)
        case = (
            self._case_of.get(report.merged_into or "") or best or alone_in or Case(report.incident)
        )
        if alone_in and case is not alone_in:
            if told := self._told.get(alone_in):
                last = replace(told[0], state="close", on_air=False, time=report.time)
                self._news.append(replace(last, reason="merged", merged_into=case.id))
            self._forget(alone_in)
            self.store.delete_case(alone_in)
            self.revision += 1
        for old in list(case.reports.values()):
            # Its sensor has started again, and goes on under a new id.
            if old.sensor == report.sensor and old.run != report.run and old.state != "close":
                self._lose(old.incident)
                self.friends.release([old.incident])
        if case.mark == "ours":
            self.friends.mark([report.incident], ours=True)
        return case

    def _put(self, case: Case, report: Incident) -> None:
        case.reports[report.incident] = report
        self._remember(case)
        self._changed[case] = None
        self._deadlines_s.pop(report.incident, None)
        if report.state != "close":
            self._expect(report)
        self.store.save_report(case, report)

    def _expect(self, report: Incident) -> None:
        station = self.stations.get(report.sensor)
        patience_s = max(self._settings.close_s, station.patience_s if station else _GRACE_S)
        if not self._own:
            self._deadlines_s[report.incident] = time.monotonic() + patience_s

    def _lose(self, report_id: str) -> None:
        case = self._case_of[report_id]
        self._put(case, as_lost(case.reports[report_id]))

    def _reconcile(self, status: Heartbeat) -> None:
        """A status makes up for events that the broker has lost."""
        for report in status.incidents or ():
            self.take_report(report)
        for report in self._open_reports_of(status.sensor) if status.last else ():
            if self._own or report.run == status.run:
                self._lose(report.incident)

    def _open_reports_of(self, sensor: str) -> list[Incident]:
        reports = (self._case_of[one].reports[one] for one in self._deadlines_s)
        return [report for report in reports if report.sensor == sensor]

    def _amend(self, case: Case) -> None:
        self.revision += 1
        if case.id in self._cases:
            self._changed[case] = None
            self.tell_changes()
        else:
            self.store.save_case(case)

    def _tell(self, case: Case, now_s: float) -> None:
        told, _ = self._told.get(case, (None, 0.0))
        merged = case.merge()
        if merged.on_air or not told:
            names, now = [*merged.links, merged.label, merged.title], datetime.now(UTC)
            ours = not self._own and self.friends.covers(case.reports, names, now)
            if ours != case.ours:
                case.ours, merged = ours, replace(case, ours=ours).merge()
        if not case.is_open:
            self.friends.release(case.reports)
        raised = URGENCY[merged.level] > (URGENCY[told.level] if told else 0)
        if raised and (case.is_open or not told):
            case.notice_due = bool(self._settings.notify) and case.mark != "false"
            case.acknowledged, merged = None, replace(merged, acknowledged=None)
        self.store.save_case(case)
        self._merged[case] = merged
        if not told:
            told = replace(merged, state="open", reason=None)
            self._record(case, told, now_s)
        keys = "best_sensor", "sensors", "acknowledged", "mark", "reason"
        changed = any(getattr(merged, key) != getattr(told, key) for key in keys)
        turned = (merged.state == "close") != (told.state == "close")
        if changed or turned or is_news(merged, told, now_s - self._told[case][1]):
            self._record(case, replace(merged, revision=told.revision + 1), now_s)

    def _record(self, case: Case, event: MergedIncident, now_s: float) -> None:
        was_closed = case in self._told and self._told[case][0].state == "close"
        self._told[case] = event, now_s
        self.revision += was_closed or event.state == "close"
        if not (was_closed and event.state == "close"):
            self._news.append(event)
        if event.state == "close":
            self._forget_oldest(now_s)

    def _remember(self, case: Case) -> None:
        self._cases[case.id] = case
        self._case_of |= dict.fromkeys(case.reports, case)

    def _forget(self, case: Case) -> None:
        for table in (self._changed, self._merged, self._told):
            table.pop(case, None)
        self._cases.pop(case.id, None)
        for report_id in case.reports:
            self._case_of.pop(report_id, None)

    def _forget_oldest(self, now_s: float) -> None:
        closed = [
            (case, told_s)
            for case, (told, told_s) in self._told.items()
            if told.state == "close" and case not in self._changed
        ]
        for index, (case, told_s) in enumerate(closed):
            if index < len(closed) - _MOST_REMEMBERED or now_s > told_s + _REMEMBERED_S:
                self._forget(case)

    def _note(self, station: Station, spells: Iterable[Spell]) -> None:
        now_s, changed = time.monotonic(), list(spells)
        for spell in changed:
            self.store.save_spell(spell)
        self.revision += bool(changed)
        for report in self._open_reports_of(station.name) if changed else ():
            if station.state == SILENT.code and report.on_air:
                case = self._case_of[report.incident]
                case.reports[report.incident] = replace(report, on_air=False)
                self._changed[case] = None
        if changed or now_s >= self._saved_s.get(station.name, 0.0):
            self._saved_s[station.name] = now_s + _SAVE_STATION_EVERY_S
            self.store.save_station(station)


def _supersedes(report: Incident, known: Incident) -> bool:
    if known.state == "close" and known.reason != LOST:
        return False
    newer, older = ((r.revision, r.time, r.time_s) for r in (report, known))
    return newer > older or (newer == older and report.state == "close")


def _is_recast(report: Incident, known: Incident) -> bool:
    """Whether it now says something else of the aircraft, and so may belong to another's case."""
    renamed = report.merged_into or report.links != known.links
    return bool(renamed) or not likeness(report, known, at_once=False)
