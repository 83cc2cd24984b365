"""The operator's desk: what the page shows of a sensor or a hub, and what it can do there."""

import json
import secrets
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from rotorwave.core.errors import InputError
from rotorwave.core.units import format_count
from rotorwave.monitoring.events import (
    Event,
    Heartbeat,
    MergedIncident,
    Observer,
    Status,
    parse_time,
)
from rotorwave.monitoring.incidents.cases import Case
from rotorwave.monitoring.incidents.logbook import Logbook
from rotorwave.monitoring.incidents.roll_call import Station
from rotorwave.monitoring.incidents.wording import title_of
from rotorwave.pipeline.problems import Problem
from rotorwave.reports.live.board import Board

# From a clip, a name and whether the link is ours, to what was done, in words.
Learn = Callable[[Path, str, bool], str]

_PAGE_ROWS, _MOST_VIEWERS = 50, 100
_STALLED_S, _FORGOTTEN_S = 5.0, 15.0
# A hidden tab asks once a second.
_SEE_OFF_S = 1.5
_MOST_WINDOW_H = 24


class Desk(Observer):
    """A hub has no ``board``. Only a sensor that keeps clips can ``learn``."""

    def __init__(
        self, logbook: Logbook, name: str, board: Board | None = None, learn: Learn | None = None
    ) -> None:
        self._logbook, self._board, self._learn = logbook, board, learn
        self._about = {"run": secrets.token_hex(4), "sensor": name, "can_learn": bool(learn)}
        self._lock, self._learning = threading.Lock(), threading.Lock()
        self._status: Heartbeat | None = None
        self._viewers: dict[str, float] = {}
        self._asked_s = -_FORGOTTEN_S
        self._encoded: dict[int, tuple[Event, dict[str, Any]]] = {}

    def on_event(self, event: Event) -> None:
        if isinstance(event, Heartbeat):
            self._status = event

    def problems(self) -> Iterator[Problem]:
        now_s = time.monotonic()
        with self._lock:
            self._viewers = {v: at for v, at in self._viewers.items() if at > now_s - _FORGOTTEN_S}
            stalled = sum(at < now_s - _STALLED_S for at in self._viewers.values())
        if stalled:
            yield Problem(
                "page-stalled",
                f"The page has stopped updating in {format_count(stalled, 'browser')}. "
                "Detection goes on.",
            )

    def news(self, since: int, run: str, viewer: str) -> dict[str, Any]:
        """The present, with the waterfall after item ``since`` of this ``run``."""
        status, logbook = self._status, self._logbook
        with self._lock:
            self._asked_s = time.monotonic()
            if viewer and (viewer in self._viewers or len(self._viewers) < _MOST_VIEWERS):
                self._viewers[viewer] = self._asked_s
        with logbook.lock:
            incidents = [one for one in logbook.incidents if one.state != "close"]
            stations = [] if self._board else list(logbook.stations.values())
            sensors = [_station(station) for station in stations if not station.retired]
        # Most polls find the same events as the last one did.
        self._encoded = encoded = {
            id(event): self._encoded.get(id(event)) or (event, _without_incidents(event))
            for event in filter(None, [status, *incidents])
        }
        return {
            **self._about,
            **(self._board.news(since * (run == self._about["run"])) if self._board else {}),
            **_verdict(status, incidents),
            "status": encoded[id(status)][1] if status else None,
            "incidents": [encoded[id(incident)][1] for incident in incidents],
            "sensors": sensors,
            "revision": logbook.revision,
        }

    def leave(self, viewer: str) -> None:
        with self._lock:
            self._viewers.pop(viewer, None)

    def see_off(self) -> None:
        """Stay until open pages have seen the last status, or they would take this for a crash."""
        if self._status and self._status.last and time.monotonic() < self._asked_s + _SEE_OFF_S:
            time.sleep(_SEE_OFF_S)

    def history(self, until_unix_s: float) -> dict[str, Any]:
        """A page of closed incidents and deaf spells, the newest first."""
        store = self._logbook.store
        store.settle(0.2)
        cases = store.cases_until(until_unix_s, _PAGE_ROWS)
        # The memory is ahead of a store that cannot be written.
        incidents = {case.id: case.merge() for case in cases}
        incidents |= {one.incident: one for one in self._logbook.incidents}
        rows: list[tuple[float, Any]] = [(parse_time(i.opened), i) for i in incidents.values()]
        rows += [(spell.start_unix_s, spell) for spell in store.spells(0, until_unix_s, _PAGE_ROWS)]
        rows = sorted((row for row in rows if row[0] <= until_unix_s), key=lambda row: -row[0])
        return {
            "rows": [
                {"at_unix_s": at_unix_s, **asdict(item)}
                for at_unix_s, item in rows[:_PAGE_ROWS]
                if not isinstance(item, MergedIncident) or item.state == "close"
            ],
            "older_unix_s": rows[_PAGE_ROWS - 1][0] if len(rows) >= _PAGE_ROWS else None,
        }

    def details(self, incident: str) -> dict[str, Any]:
        case, store = self._case(incident), self._logbook.store
        with self._logbook.lock:
            copy = Case(case.id, dict(case.reports))
        store.settle(0.2)
        return {"levels": store.levels(copy), "clips": store.clips(copy)}

    def act(self, body: bytes) -> str:
        try:
            order = json.loads(body)
            action, subject = order["action"], order["id"]
            hours, name = float(order.get("hours", 0)), order.get("name", "")
            sound = 0 <= hours <= _MOST_WINDOW_H and all(
                isinstance(text, str) and text.isprintable() for text in (action, subject, name)
            )
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
            sound = False
        if not sound:
            raise InputError(f"Give an action, an id, and at most {_MOST_WINDOW_H} hours.")
        message, logbook = "", self._logbook
        if action == "acknowledge":
            logbook.acknowledge(self._case(subject))
        elif action in ("false", "ours", "unmark"):
            mark = None if action == "unmark" else action
            logbook.mark(self._case(subject), mark, window_s=3600 * hours)
        elif action == "learn":
            message = self._learn_from(self._case(subject), name, ours=order.get("ours") is True)
        elif action == "retire" and (station := logbook.stations.get(subject)) and station.spell:
            logbook.retire(station)
        else:
            raise InputError("There is no such action, or no such silent sensor.")
        logbook.store.settle(1.0)
        return message

    def _case(self, incident: str) -> Case:
        if not (case := self._logbook.find(incident)):
            raise InputError("There is no such incident.")
        return case

    def _learn_from(self, case: Case, name: str, *, ours: bool) -> str:
        self._logbook.store.settle(1.0)
        clips = self._logbook.store.clips(case)
        if not (self._learn and clips):
            raise InputError("There is no clip to learn from. The sensor keeps them with --clips.")
        with self._learning:
            message = self._learn(Path(clips[0]), name, ours)
        if ours:
            self._logbook.mark(case, "ours")
        return message


def _without_incidents(event: Event) -> dict[str, Any]:
    return (replace(event, incidents=None) if isinstance(event, Heartbeat) else event).to_json()


def _station(station: Station) -> dict[str, Any]:
    return {
        "name": station.name,
        "state": station.state,
        "since_unix_s": station.spell.start_unix_s if station.spell else None,
        "position": station.position,
        "problems": [problem.message for problem in station.problems],
    }


def _verdict(status: Heartbeat | None, incidents: Sequence[MergedIncident]) -> dict[str, str]:
    """A friendly aircraft or a false alarm hides neither another aircraft nor a deaf sensor."""

    def titles(level: str) -> str:
        chosen = (one for one in incidents if one.level == level and one.mark != "false")
        return " · ".join(map(title_of, chosen))

    if status and status.last:
        state, verdict, summary = "stopped", "Stopped", "Nothing is listening."
    elif summary := titles("drone"):
        state, verdict = "drone", "Drone"
    elif summary := titles("suspect"):
        state, verdict = "suspect", "Possible drone"
    elif not status:
        state, verdict = "waiting", "Starting"
    elif any(p.deaf for p in status.problems) or (
        isinstance(status, Status) and not status.samples
    ):
        state, verdict, summary = "impaired", "Check sensor", "A drone could pass unheard."
    elif summary := titles("friendly"):
        state, verdict, summary = "friendly", "Friendly", f"{summary}. No other drone is heard."
    else:
        state, verdict, summary = "clear", "No drone", "Listening. No drone link is heard."
    return {"state": state, "verdict": verdict, "summary": summary}
