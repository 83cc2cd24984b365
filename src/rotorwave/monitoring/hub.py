"""The hub: all the sensors on a broker, as one stream of incidents."""

import queue
import secrets
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from paho.mqtt.client import MQTTMessage

from rotorwave.core.cache import digest
from rotorwave.monitoring.events import (
    Event,
    Heartbeat,
    HubStatus,
    Incident,
    Observer,
    format_time,
    parse_time,
)
from rotorwave.monitoring.hub_messages import OldSensorError, read_message
from rotorwave.monitoring.incidents.logbook import Logbook
from rotorwave.monitoring.incidents.wording import list_names
from rotorwave.monitoring.outputs.broker import AT_LEAST_ONCE, AT_MOST_ONCE, Broker
from rotorwave.monitoring.settings import Settings
from rotorwave.pipeline.problems import Problem

_POLL_S = 0.1
# A longer queue would only hide a backlog that the broker can hold better.
_MOST_QUEUED = 500
# Beyond these, a new name or id counts as a bad message, so that none can exhaust the memory.
_MOST_SENSORS, _MOST_OPEN_REPORTS = 2000, 5000
_SETTLE_S = 1.0
_CONNECT_S = 3.0


class Hub:
    """The broker keeps the hub's session, and a message is acknowledged once it is in the store.

    So what a killed hub had not stored comes again, with all that was sent while it was away.
    """

    def __init__(
        self, broker: Broker, logbook: Logbook, settings: Settings, stop: threading.Event
    ) -> None:
        self._broker, self._logbook, self._settings, self._stop = broker, logbook, settings, stop
        self._queue: queue.Queue[MQTTMessage] = queue.Queue(_MOST_QUEUED)
        self._client = broker.client(
            f"rotorwavehub{digest(logbook.store.id, broker.prefix)[:11]}",
            clean_session=settings.store is False,
            manual_ack=True,
        )
        self._client.on_message = self._on_message
        self._observers: Sequence[Observer] = ()
        self._run, self._started_s = secrets.token_hex(4), time.monotonic()
        self._messages = self._bad = self._repeated = 0
        self._old_sensors: set[str] = set()

    def events(self, observers: Sequence[Observer] = ()) -> Generator[Event, None, None]:
        """Run until told to stop. The observers hear each event first."""
        self._observers, self._started_s = observers, time.monotonic()
        self._broker.connect(self._client, self._subscribe)
        try:
            # A first status tells that the hub listens, unless the broker is away.
            self._broker.connected.wait(_CONNECT_S)
            for event in self._events():
                for observer in observers:
                    observer.on_event(event)
                yield event
        finally:
            self._stop.set()
            self._client.disconnect()
            self._client.loop_stop()

    def _events(self) -> Iterator[Event]:
        status_at_s, limit_s = 0.0, self._settings.duration or float("inf")
        while not self._stop.is_set() and self._elapsed_s < limit_s:
            batch = self._next_batch()
            for message in batch:
                self._take(message)
            self._logbook.review()
            owed = [message for message in batch if message.qos]
            news = self._logbook.news()
            if owed or news:
                self._logbook.store.settle(_SETTLE_S)
            for message in owed:
                self._client.ack(message.mid, message.qos)
            yield from (replace(event, run=self._run) for event in news)
            if self._elapsed_s >= status_at_s:
                status_at_s = self._elapsed_s + self._settings.status_s
                yield self._status(last=False)
        yield self._status(last=True)

    def _next_batch(self) -> list[MQTTMessage]:
        with suppress(queue.Empty):
            first = self._queue.get(timeout=_POLL_S)
            return [first, *(self._queue.get() for _ in range(self._queue.qsize()))]
        return []

    def _take(self, message: MQTTMessage) -> None:
        self._messages += 1
        try:
            *_, name, leaf = message.topic.split("/")
            if leaf == "state":
                self._take_state(unquote(name), bytes(message.payload))
            # An empty message deletes a retained one.
            elif message.payload or leaf != "status":
                event = read_message(bytes(message.payload))
                fresh = not event or self._take_event(event, retained=message.retain)
                self._repeated += not (fresh or message.retain)
        except OldSensorError as error:
            if len(self._old_sensors) < _MOST_SENSORS:
                self._old_sensors.add(str(error))
        except ValueError:
            self._bad += 1

    def _take_state(self, sensor: str, state: bytes) -> None:
        if state == b"offline":
            self._logbook.miss(sensor)
        elif state not in (b"online", b""):
            raise ValueError("no state")

    def _take_event(self, event: Incident | Heartbeat, *, retained: bool) -> bool:
        logbook = self._logbook
        if isinstance(event, Incident):
            if logbook.open_reports >= _MOST_OPEN_REPORTS and not logbook.find(event.incident):
                raise ValueError("too many incidents")
            self._old_sensors.discard(event.sensor)
            fresh = logbook.take_report(event)
            logbook.tell_changes()
            return fresh
        if event.sensor not in logbook.stations and len(logbook.stations) >= _MOST_SENSORS:
            raise ValueError("too many sensors")
        age_s = max(0.0, time.time() - parse_time(event.time)) if retained else 0.0
        return logbook.take_status(event, age_s=age_s)

    def _status(self, *, last: bool) -> HubStatus:
        problems = [*self._problems(), *self._logbook.problems()]
        for observer in self._observers:
            problems += observer.problems()
        with self._logbook.lock:
            stations = [one for one in self._logbook.stations.values() if not one.retired]
            sensors = {station.name: station.state for station in stations}
        if unhearing := sorted(name for name, state in sensors.items() if state != "listening"):
            problems.append(Problem("sensors", f"Cannot hear: {list_names(unhearing)}.", True))
        elif not sensors:
            message = "No sensor has reported. Give each one --mqtt with this broker's address."
            problems.append(Problem("no-sensors", message, True))
        return HubStatus(
            time_s=round(self._elapsed_s, 3),
            time=format_time(time.time()),
            sensor=self._settings.name,
            run=self._run,
            last=last,
            status_s=self._settings.status_s,
            problems=problems,
            incidents=[one for one in self._logbook.incidents if one.state != "close"],
            sensors=sensors,
            messages=self._messages,
            bad_messages=self._bad,
            repeated_messages=self._repeated,
        )

    def _problems(self) -> Iterator[Problem]:
        broker = self._broker
        if not broker.connected.is_set():
            yield Problem("mqtt", f"{broker.name}: {broker.trouble}. Trying again.", True)
        if self._old_sensors:
            names = list_names(sorted(self._old_sensors))
            message = f"Alerts of {names} cannot be shown. Upgrade rotorwave there."
            yield Problem("old-sensor", message, True)

    @property
    def _elapsed_s(self) -> float:
        return time.monotonic() - self._started_s

    def _subscribe(self) -> None:
        # The broker need not keep statuses for an absent hub, since only the latest counts.
        leaves = {"events": AT_LEAST_ONCE, "status": AT_MOST_ONCE, "state": AT_MOST_ONCE}
        prefix = self._broker.prefix
        self._client.subscribe([(f"{prefix}/+/{leaf}", qos) for leaf, qos in leaves.items()])

    def _on_message(self, _: Any, __: Any, message: MQTTMessage) -> None:
        while not self._stop.is_set():
            with suppress(queue.Full):
                self._queue.put(message, timeout=_POLL_S)
                return
