"""The site's own aircraft, which are logged with no alarm."""

import threading
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, time


@dataclass(frozen=True, eq=False)
class FriendlyWindow:
    """``aircraft`` is a link, a label or a title, and None stands for any.

    Times of day recur daily, on this machine's clock. Without times the window is always open.
    """

    aircraft: str | None
    start: datetime | time | None = None
    stop: datetime | time | None = None

    def is_open(self, now: datetime) -> bool:
        if isinstance(self.start, time) and isinstance(self.stop, time):
            clock = now.astimezone().time()
            if self.start < self.stop:
                return self.start <= clock < self.stop
            return not self.stop <= clock < self.start
        early = isinstance(self.start, datetime) and now < self.start
        return not (early or (isinstance(self.stop, datetime) and now >= self.stop))

    def fits(self, names: Iterable[str | None]) -> bool:
        wanted = self.aircraft
        return not wanted or any(name and name.casefold() == wanted.casefold() for name in names)


class Friends:
    """A window covers one incident at a time, so a second aircraft of its kind raises the alarm.

    An incident is known by its ids, of which a merged one has several.
    """

    def __init__(self, windows: Iterable[FriendlyWindow] = ()) -> None:
        self._holders: dict[FriendlyWindow, set[str]] = {window: set() for window in windows}
        self._marked: set[str] = set()
        self._lock = threading.Lock()

    def covers(self, ids: Collection[str], names: Collection[str | None], now: datetime) -> bool:
        with self._lock:
            if not self._marked.isdisjoint(ids):
                return True
            usable = [w for w in self._holders if w.is_open(now) and w.fits(names)]
            if any(not self._holders[window].isdisjoint(ids) for window in usable):
                return True
            if free := next((window for window in usable if not self._holders[window]), None):
                self._holders[free] = set(ids)
            return free is not None

    def add(self, window: FriendlyWindow, held_by: Iterable[str] = ()) -> None:
        with self._lock:
            self._holders[window] = set(held_by)

    def remove(self, window: FriendlyWindow) -> None:
        with self._lock:
            self._holders.pop(window, None)

    def mark(self, ids: Iterable[str], *, ours: bool) -> None:
        with self._lock:
            self._marked = self._marked | set(ids) if ours else self._marked - set(ids)

    def release(self, ids: Collection[str]) -> None:
        """Their incident is over."""
        self.mark(ids, ours=False)
        with self._lock:
            for holders in self._holders.values():
                holders.difference_update(ids)
