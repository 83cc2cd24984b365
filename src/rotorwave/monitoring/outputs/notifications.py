"""Telling people, through Apprise, of incidents and of sensors that cannot hear.

A service's URL holds its credentials, so no message names more than the service.
"""

import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from rotorwave.core.errors import InputError, import_extra
from rotorwave.core.units import format_count
from rotorwave.monitoring.events import Event, MergedIncident, Observer, parse_time
from rotorwave.monitoring.incidents.logbook import Logbook
from rotorwave.monitoring.incidents.roll_call import Station
from rotorwave.monitoring.incidents.wording import HEADINGS, describe, list_names
from rotorwave.monitoring.outputs.outlet import Courier, Sink
from rotorwave.pipeline.problems import Problem

# Each kind of news may be sent this many times at once, and then once in each interval.
_BURST, _INTERVAL_S = 3, 60.0
# A sensor is reported once it has been deaf this long, and again once it has heard this long.
_DEAF_S, _RECOVERED_S = 5.0, 10.0
_MOST_WAITING, _MOST_LINES = 20, 10


@dataclass(eq=False)
class Notice:
    """``kind`` is one of Apprise's: info, success, warning or failure."""

    title: str
    body: str
    kind: str
    incidents: list[MergedIncident] = field(default_factory=list)
    services_left: int = 0


class Service(Sink[Notice]):
    code = "notify"
    # Public services ban a client that hammers them.
    longest_retry_s = 30.0
    closing_s = 5.0

    def __init__(self, url: str, number: int) -> None:
        apprise = import_extra("apprise", extra="live", needed_for="--notify")
        self._apprise = apprise.Apprise(asset=apprise.AppriseAsset(async_mode=False))
        if not self._apprise.add(url):
            raise InputError(
                f"Notification URL {number} is not one that Apprise knows. Write it like "
                "ntfy://TOPIC, mailtos://USER:PASSWORD@HOST or json://HOST/PATH for a webhook."
            )
        self.name = f"Notification URL {number} ({self._apprise[0].service_name})"

    def send(self, item: Notice) -> None:
        # Stating the format makes Apprise escape the text for a service that takes markup.
        if not self._apprise.notify(item.body, item.title, item.kind, body_format="text"):
            raise OSError("it cannot be reached, or refuses the message")


def send_test(urls: Sequence[str], sender: str) -> dict[str, bool]:
    """Whether each service took a message."""
    body = f"This is a test from {sender}. Incidents and deaf sensors will be reported here."
    taken = {}
    for service in [Service(url, number) for number, url in enumerate(urls, start=1)]:
        try:
            service.send(Notice("rotorwave: test", body, "info"))
            taken[service.name] = True
        except OSError:
            taken[service.name] = False
    return taken


class _Allowance:
    """A token bucket."""

    def __init__(self) -> None:
        self._full_at_s = time.monotonic()

    def take(self) -> bool:
        now_s = time.monotonic()
        if self._full_at_s > now_s + (_BURST - 1) * _INTERVAL_S:
            return False
        self._full_at_s = max(self._full_at_s, now_s) + _INTERVAL_S
        return True


class Notifier(Observer):
    """What the limit holds back goes into the next message of its kind, so nothing is dropped.

    Drones have an allowance of their own, which suspects and a flickering sensor cannot use up.
    """

    def __init__(self, urls: Sequence[str], logbook: Logbook) -> None:
        self._logbook, self._lock = logbook, threading.Lock()
        services = [_Tracked(url, number, self) for number, url in enumerate(urls, start=1)]
        self._couriers = [
            Courier(service, most_waiting=_MOST_WAITING, noun="notifications")
            for service in services
        ]
        self._allowances = {kind: _Allowance() for kind in ("drone", "suspect", "deaf")}
        # The level at which each incident that is still owed its notification has been queued.
        self._queued: dict[str, str] = {}
        # Each sensor that is known to be deaf, and when it last was.
        self._deaf_s = {
            station.name: time.monotonic()
            for station in logbook.stations.values()
            if station.spell and station.state != "deaf" and not logbook.is_own(station)
        }

    def on_event(self, event: Event) -> None:
        self.review()

    def review(self, *, closing: bool = False) -> None:
        owed = self._logbook.unannounced
        self._queued = {i.incident: self._queued.get(i.incident, "") for i in owed}
        for level in ("drone", "suspect"):
            new = [i for i in owed if i.level == level != self._queued[i.incident]]
            if new and (closing or self._allowances[level].take()):
                self._queued |= {incident.incident: level for incident in new}
                self._post(_incident_notice(new))
        with self._logbook.lock:
            self._review_sensors(list(self._logbook.stations.values()))

    def problems(self) -> Iterator[Problem]:
        for courier in self._couriers:
            yield from courier.problems()

    def close(self) -> None:
        self.review(closing=True)
        for courier in self._couriers:
            courier.close()

    def delivered(self, notice: Notice) -> None:
        with self._lock:
            notice.services_left -= 1
        if not notice.services_left:
            self._logbook.announced(notice.incidents)

    def _review_sensors(self, stations: Sequence[Station]) -> None:
        now_s, deaf, recovered = time.monotonic(), [], []
        for station in stations:
            if station.name not in self._deaf_s:
                # A sensor's own stop, or its time off before this start, is no news to its owner.
                off = self._logbook.is_own(station) and station.state != "deaf"
                deaf += [station] * (station.deaf_s >= _DEAF_S and not off)
            elif station.retired:
                del self._deaf_s[station.name]
            elif station.spell:
                self._deaf_s[station.name] = now_s
            elif now_s > self._deaf_s[station.name] + _RECOVERED_S:
                recovered.append(station.name)
        if (deaf or recovered) and self._allowances["deaf"].take():
            self._deaf_s |= {station.name: now_s for station in deaf}
            for name in recovered:
                del self._deaf_s[name]
            self._post(_sensor_notice(deaf, recovered))

    def _post(self, notice: Notice) -> None:
        notice.services_left = len(self._couriers)
        for courier in self._couriers:
            courier.put(notice)


class _Tracked(Service):
    def __init__(self, url: str, number: int, notifier: Notifier) -> None:
        super().__init__(url, number)
        self._notifier = notifier

    def send(self, item: Notice) -> None:
        super().send(item)
        self._notifier.delivered(item)


def _incident_notice(incidents: list[MergedIncident]) -> Notice:
    first = incidents[0]
    title = f"{HEADINGS[first.level]}: {first.title}"
    if len(incidents) > 1:
        title = format_count(len(incidents), HEADINGS[first.level].lower())
    lines = [
        f"{_clock(parse_time(one.opened))} {describe(one)}{', now over' * (one.state == 'close')}."
        for one in incidents
    ]
    mark = "SIMULATED " * all(one.simulated for one in incidents)
    kind = "failure" if first.level == "drone" else "warning"
    return Notice(mark + title, _join(lines), kind, incidents)


def _sensor_notice(deaf: list[Station], recovered: list[str]) -> Notice:
    lines = [
        f"{_clock(station.spell.start_unix_s)} {station.name}: {station.spell.message}"
        for station in deaf
        if station.spell
    ]
    again = f"Hearing again: {list_names(recovered)}"
    if not deaf:
        return Notice(again, f"{again}.", "success")
    body = f"A drone could pass unheard.\n{_join(lines)}" + f"\n{again}." * bool(recovered)
    return Notice(f"Cannot hear: {list_names([station.name for station in deaf])}", body, "warning")


def _clock(unix_s: float) -> str:
    return f"{datetime.fromtimestamp(unix_s).astimezone():%b %d %H:%M:%S %Z}"


def _join(lines: list[str]) -> str:
    more = len(lines) - _MOST_LINES
    return "\n".join(lines[:_MOST_LINES]) + f"\nAnd {more:,} more." * (more > 0)
