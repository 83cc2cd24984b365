"""watch."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from rotorwave.api.sensor_setup import links_of, prepare
from rotorwave.core.errors import import_extra
from rotorwave.core.files import PathLike
from rotorwave.monitoring.events import Event, Observer
from rotorwave.monitoring.outputs import open_outputs
from rotorwave.monitoring.sensor import Sensor
from rotorwave.monitoring.settings import Settings
from rotorwave.monitoring.sources import (
    Source,
    open_source,
)
from rotorwave.pipeline.calibration import Calibration

if TYPE_CHECKING:
    from rotorwave.models.model import Model


@dataclass
class Watch:
    """A sensor that runs while it is iterated over. ``page`` is its address, if it is served."""

    source: Source
    settings: Settings = field(repr=False)
    page: str | None
    _sensor: Sensor = field(repr=False)
    _observers: list[Observer] = field(repr=False)
    _stop: threading.Event = field(repr=False)
    _running: ExitStack = field(repr=False)

    def __iter__(self) -> Iterator[Event]:
        with self._running:
            yield from self._running.enter_context(closing(self._sensor.events(self._observers)))

    def stop(self) -> None:
        """From any thread. The events then end with the clears and a last status."""
        self._stop.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()


def watch(
    source: PathLike | None = None,
    model: "Model | PathLike | None" = None,
    *,
    config: PathLike | None = None,
    observers: Sequence[Observer] = (),
    stop: threading.Event | None = None,
    **options: Any,
) -> Watch:
    """Open a source and its outputs. Iterating over the result yields alerts, clears and status.

    ``options`` are the settings of docs/watch.md, and overrule those of the ``config`` file.
    The loop's body runs in the detector's thread, so a slow one makes a radio drop samples.

    Examples
    --------
    >>> with watch("sim:dji-mini-3", duration=0.2) as sensor:
    ...     "ocusync-video" in {event.link for event in sensor if event.event == "alert"}
    True
    """
    settings, loaded = prepare(config, model, source=source, **options)
    links, stop, page = links_of(settings), stop or threading.Event(), None
    calibration = Calibration.load(settings.calibration) if settings.calibration else None
    with ExitStack() as running:
        # A page shows nothing of a file that is over in a moment.
        opened = open_source(settings, paced=True if settings.serve else None)
        running.enter_context(closing(opened))
        sensor = Sensor(opened, settings, links, model=loaded, calibration=calibration, stop=stop)
        everyone = [*observers]
        if settings.serve:
            for module in ("starlette", "uvicorn"):
                import_extra(module, extra="live", needed_for="--serve")
            from rotorwave.reports.live.board import Board
            from rotorwave.reports.live.server import serve

            everyone.append(board := Board(opened, settings.name))
            page = running.enter_context(
                serve(board, host=settings.host, port=settings.port, token=settings.token)
            )
        everyone += open_outputs(settings, opened, running)
        return Watch(opened, settings, page, sensor, everyone, stop, running.pop_all())
