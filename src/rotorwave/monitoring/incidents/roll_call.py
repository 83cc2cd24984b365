"""Which sensors can hear, and the spells in which one could not."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from rotorwave.monitoring.events import Heartbeat, Position, parse_time
from rotorwave.pipeline.problems import Problem

SILENT = Problem("silent", "No word from the sensor. It was off, or could not be reached.", True)
STOPPED = Problem("stopped", "The sensor was stopped.", True)
_LEAST_PATIENCE_S, _MISSED_STATUSES = 10.0, 3
_TWIN_SHOWN_S = 30.0


@dataclass(frozen=True)
class Spell:
    """A time in which a sensor could not hear. It has no ``stop_unix_s`` while it lasts."""

    sensor: str
    start_unix_s: float
    stop_unix_s: float | None
    code: str
    message: str


@dataclass(eq=False)
class Station:
    """A sensor as it last reported. A ``retired`` one is not missed until it reports again."""

    name: str
    first_unix_s: float
    last_unix_s: float
    status_s: float = 1.0
    run: str = ""
    position: Position | None = None
    retired: bool = False
    spell: Spell | None = None
    problems: list[Problem] = field(default_factory=list)
    _time_s: float = -1.0
    # These are on this machine's monotonic clock, since the sensor's may be wrong.
    _received_s: float = field(default_factory=time.monotonic)
    _deaf_since_s: float = field(default_factory=time.monotonic)
    _twin_until_s: float = 0.0
    _deaf_since_stream_s: float = float("inf")
    _earlier_run: str | None = None

    @property
    def state(self) -> str:
        """``listening``, ``deaf``, ``silent`` or ``stopped``."""
        if not self.spell:
            return "listening"
        return self.spell.code if self.spell.code in (SILENT.code, STOPPED.code) else "deaf"

    @property
    def deaf_s(self) -> float:
        """How long it has been unable to hear, by the clock or by its stream."""
        by_stream_s = self._time_s - self._deaf_since_stream_s
        return max(time.monotonic() - self._deaf_since_s, by_stream_s) if self.spell else 0.0

    @property
    def patience_s(self) -> float:
        """How long it may go without a status."""
        return max(_LEAST_PATIENCE_S, _MISSED_STATUSES * self.status_s)

    @property
    def is_overdue(self) -> bool:
        return time.monotonic() > self._received_s + self.patience_s

    @property
    def has_twin(self) -> bool:
        """Whether two running sensors take turns under this name."""
        return time.monotonic() < self._twin_until_s

    def has_seen(self, status: Heartbeat) -> bool:
        unix_s = parse_time(status.time)
        if status.run != self.run:
            return status.run == self._earlier_run and unix_s < self.last_unix_s - self.patience_s
        if self._time_s < 0 or not status.run:
            return unix_s <= self.last_unix_s
        # The clock may be set back, but a run's stream only goes forward.
        return (status.time_s, unix_s + status.last) <= (self._time_s, self.last_unix_s)

    def hear(self, status: Heartbeat, *, age_s: float = 0.0) -> Iterator[Spell]:
        """Yields the spells that begin or end."""
        unix_s, now_s = parse_time(status.time), time.monotonic()
        if status.run == self._earlier_run:
            self._twin_until_s = now_s + _TWIN_SHOWN_S
        restarted = status.run != self.run and not self.has_twin
        if restarted or unix_s > self.last_unix_s + self.patience_s:
            yield from self.miss()
        if status.run != self.run:
            self._earlier_run, self.run = self.run, status.run
        self.last_unix_s, self._time_s, self._received_s = unix_s, status.time_s, now_s - age_s
        self.status_s, self.position = status.status_s, status.position
        self.problems, self.retired = status.problems, False
        yield from self._change([problem for problem in status.problems if problem.deaf])
        if status.last:
            yield from self._change([STOPPED])

    def miss(self) -> Iterator[Spell]:
        if self.state not in (SILENT.code, STOPPED.code) and not self.retired:
            self.problems = []
            yield from self._change([SILENT])

    def retire(self) -> Iterator[Spell]:
        self.retired = True
        if self.spell:
            yield replace(self.spell, stop_unix_s=max(time.time(), self.spell.start_unix_s))
        self.spell = None

    def _change(self, causes: Iterable[Problem]) -> Iterator[Spell]:
        by_code, spell = {problem.code: problem for problem in causes}, self.spell
        if spell and spell.code in by_code:
            return
        if spell:
            yield replace(spell, stop_unix_s=max(self.last_unix_s, spell.start_unix_s))
        if not spell or self.state != "deaf":
            self._deaf_since_s, self._deaf_since_stream_s = time.monotonic(), self._time_s
        self.spell = None
        if cause := next(iter(by_code.values()), None):
            self.spell = Spell(self.name, self.last_unix_s, None, cause.code, cause.message)
            yield self.spell
