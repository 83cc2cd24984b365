"""What a sensor and a hub share: the logbook, the page, and running while iterated over."""

import threading
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

from rotorwave.core.errors import InputError, import_extra, warn
from rotorwave.monitoring.events import Event
from rotorwave.monitoring.incidents.logbook import Logbook
from rotorwave.monitoring.incidents.store import Store
from rotorwave.monitoring.settings import Settings

if TYPE_CHECKING:
    from rotorwave.reports.live.desk import Desk


@dataclass
class Running:
    """It runs while it is iterated over. ``page`` and ``store`` are None unless it has them."""

    settings: Settings = field(repr=False)
    page: str | None
    store: Path | None
    _events: Generator[Event, None, None] = field(repr=False)
    _stop: threading.Event = field(repr=False)
    _running: ExitStack = field(repr=False)

    def __iter__(self) -> Iterator[Event]:
        with self._running:
            yield from self._running.enter_context(closing(self._events))

    def stop(self) -> None:
        """From any thread. The events then end, with a last status."""
        self._stop.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()


def store_path(settings: Settings, usual: Path, *, by_default: bool) -> Path | None:
    if isinstance(settings.store, Path):
        return settings.store
    return usual if settings.store or (settings.store is None and by_default) else None


def open_logbook(
    settings: Settings, path: Path | None, running: ExitStack, *, own: str | None = None
) -> Logbook:
    """Trouble with a store that nobody asked for does not keep a sensor from listening."""
    try:
        store = running.enter_context(closing(Store(path, writing=True)))
        return running.enter_context(closing(Logbook(store, settings, own=own)))
    except InputError as error:
        if settings.store or not path:
            raise
        warn(f"{error} No history is kept. --store chooses another file.")
        return open_logbook(settings, None, running, own=own)


def open_page(desk: "Desk", settings: Settings, running: ExitStack) -> str:
    for module in ("starlette", "uvicorn"):
        import_extra(module, extra="live", needed_for="The page")
    from rotorwave.reports.live.server import serve

    server = serve(desk, host=settings.host, port=settings.port, token=settings.token)
    return running.enter_context(server)
