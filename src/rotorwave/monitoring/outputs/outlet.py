"""A thread and a bounded queue in front of each output, so that a dead one delays nothing."""

import math
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from typing import Generic, TypeVar

from rotorwave.core.errors import warn
from rotorwave.monitoring.events import Event, Heartbeat, Incident, Observer
from rotorwave.pipeline.problems import Problem

Item = TypeVar("Item")

# Events that wait for an output. Beyond that the oldest are given up, and counted.
MAX_WAITING = 1000
_FIRST_RETRY_S, _CLOSING_RETRY_S = 0.1, 1.0
_STALLED_S = 3.0


class Sink(ABC, Generic[Item]):
    """``code`` and ``name`` go into problems, so ``name`` holds no secret."""

    code: str
    name: str
    # A status is passed on at most this often, unless its problems have changed.
    status_every_s = 0.0
    # Of the statuses and the incidents' updates that wait, only so many of the newest are kept.
    statuses_kept, updates_kept = 1, 300
    longest_retry_s = 2.0
    # How long it gets to catch up when the sensor stops.
    closing_s = 3.0

    @abstractmethod
    def send(self, item: Item) -> None:
        """Deliver, or raise OSError to be asked again."""

    def close(self) -> None:
        """Is called in the sink's own thread, after the last `send`."""


class Courier(Generic[Item]):
    """Delivers items in order, trying again with backoff."""

    def __init__(self, sink: Sink[Item], *, most_waiting: int, noun: str) -> None:
        self._sink, self._most_waiting, self._noun = sink, most_waiting, noun
        self._waiting: deque[Item] = deque()
        self._changed = threading.Condition()
        self._error: str | None = None
        self._given_up = 0
        self._sending_since_s = self._deadline_s = math.inf
        self._thread = threading.Thread(target=self._run, name=sink.code, daemon=True)
        self._thread.start()

    @property
    def busy(self) -> bool:
        """Whether items wait for a sink that has not failed."""
        return bool(self._waiting) and not self._error and self._thread.is_alive()

    def put(self, item: Item) -> None:
        with self._changed:
            self._waiting.append(item)
            kind, sink = _kind(item), self._sink
            alike = [other for other in self._waiting if _kind(other) == kind]
            kept = {"status": sink.statuses_kept, "update": sink.updates_kept}
            if len(alike) > kept.get(kind, self._most_waiting):
                self._remove(alike[0])
                self._given_up += kind == "news"
            self._changed.notify()

    def problems(self) -> Iterator[Problem]:
        error = self._error
        if not error and time.monotonic() > self._sending_since_s + _STALLED_S:
            error = "it is not taking anything"
        if error:
            given_up = f", {self._given_up:,} given up" * bool(self._given_up)
            yield Problem(
                self._sink.code,
                f"{self._sink.name}: {error}. Trying again; {self._noun} waiting: "
                f"{self._undelivered:,}{given_up}.",
            )

    def close(self) -> None:
        with self._changed:
            self._deadline_s = time.monotonic() + self._sink.closing_s
            self._changed.notify()
        self._thread.join(self._sink.closing_s + 1)
        lost = self._undelivered + self._given_up
        if lost or self._error:
            reason = self._error or "it was away or too slow"
            warn(f"{self._sink.name}: {reason}. Undelivered {self._noun}: {lost:,}.")

    @property
    def _undelivered(self) -> int:
        with self._changed:
            return sum(_kind(item) == "news" for item in self._waiting)

    def _remove(self, item: Item) -> None:
        self._waiting = deque(other for other in self._waiting if other is not item)

    def _run(self) -> None:
        wait_s = _FIRST_RETRY_S
        while time.monotonic() < self._deadline_s:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closing)
                if not self._waiting:
                    break
                item = self._waiting[0]
            if self._deliver(item):
                wait_s = _FIRST_RETRY_S
                continue
            if self._closing and wait_s >= _CLOSING_RETRY_S:
                break
            with self._changed:
                # Being closed cuts a long wait short, for one more try.
                self._changed.wait_for(lambda: self._closing, wait_s)
            if self._closing:
                time.sleep(min(wait_s, _CLOSING_RETRY_S / 2))
            wait_s = min(2 * wait_s, self._sink.longest_retry_s)
        self._sink.close()

    def _deliver(self, item: Item) -> bool:
        self._sending_since_s = time.monotonic()
        try:
            self._sink.send(item)
        except Exception as error:
            # Whatever a library raises, a thread that died of it would lose alerts unseen.
            self._error = str(getattr(error, "strerror", None) or error).rstrip(".")
            return False
        finally:
            self._sending_since_s = math.inf
        with self._changed:
            self._error = None
            # The item may have been given up while it was on its way.
            self._given_up -= _kind(item) == "news" and all(item is not w for w in self._waiting)
            self._remove(item)
        return True

    @property
    def _closing(self) -> bool:
        return self._deadline_s < math.inf


def _kind(item: object) -> str:
    """A later status or update makes up for a lost one, so only ``news`` is missed."""
    if isinstance(item, Heartbeat):
        return "status"
    return "update" if isinstance(item, Incident) and item.state == "update" else "news"


class Outlet(Observer):
    def __init__(self, sink: Sink[Event]) -> None:
        self._every_s = sink.status_every_s
        self.courier = Courier(sink, most_waiting=MAX_WAITING, noun="events")
        self._status_due_s = -math.inf
        self._problem_codes: list[str] = []

    def on_event(self, event: Event) -> None:
        if isinstance(event, Heartbeat):
            codes, now_s = [problem.code for problem in event.problems], time.monotonic()
            if not event.last and codes == self._problem_codes and now_s < self._status_due_s:
                return
            self._problem_codes, self._status_due_s = codes, now_s + self._every_s
        self.courier.put(event)

    def problems(self) -> Iterator[Problem]:
        return self.courier.problems()

    def close(self) -> None:
        self.courier.close()
