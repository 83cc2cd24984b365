"""watch, record and calibrate."""

import math
import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from rotorwave.core.errors import InputError, RotorwaveError, import_extra
from rotorwave.core.files import PathLike
from rotorwave.core.progress import progress
from rotorwave.links import Link, link_table, load_links
from rotorwave.monitoring.events import Event, Observer
from rotorwave.monitoring.outputs import open_outputs
from rotorwave.monitoring.sensor import Sensor
from rotorwave.monitoring.settings import Settings, parse_name
from rotorwave.monitoring.sources import (
    Replay,
    Source,
    is_stream,
    open_source,
    read_settings,
)
from rotorwave.pipeline.calibration import Calibration, read_calibration
from rotorwave.recordings.metadata import Tags

if TYPE_CHECKING:
    from rotorwave.models.model import Model
    from rotorwave.monitoring.recorder import Captured

DEFAULT_RECORDING_S = 10.0
_OWN_COLUMNS = ("label", "session", "group", "path", "folder", "simulated")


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
    settings, loaded = _prepare(config, model, source=source, **options)
    links, stop, page = _links(settings), stop or threading.Event(), None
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


def record(
    source: PathLike | None = None,
    *,
    label: str,
    out: PathLike,
    session: str | None = None,
    conditions: Tags | None = None,
    config: PathLike | None = None,
    stop: threading.Event | None = None,
    **options: Any,
) -> "Captured":
    """Save a source as ``out/label/session/TIME.sigmf-*``, for 10 s unless it ends by itself.

    Parameters
    ----------
    session : the sitting, by default today's date. No split puts one on both of its sides.
    conditions : more columns for the catalog, such as ``{"distance_m": 50}``
    """
    from rotorwave.monitoring.recorder import capture

    settings = Settings.gather(config, source=source, **options)
    label = parse_name(label, "--label")
    session = parse_name(date.today().isoformat() if session is None else session, "--session")
    for name in (name for name in conditions or () if name in _OWN_COLUMNS or not name):
        raise InputError(f"A condition cannot be named {name!r}. Choose another name.")
    with closing(open_source(settings, paced=False)) as opened:
        if opened.endless and not settings.duration:
            settings = replace(settings, duration=DEFAULT_RECORDING_S)
        return capture(
            opened,
            settings,
            Path(out),
            label=label,
            session=session,
            conditions=conditions or {},
            stop=stop or threading.Event(),
        )


def calibrate(
    background: PathLike | Iterable[PathLike] = (),
    model: "Model | PathLike | None" = None,
    *,
    out: PathLike | None = None,
    false_alarms_per_hour: float = 1.0,
    config: PathLike | None = None,
    stop: threading.Event | None = None,
    **options: Any,
) -> Calibration:
    """Learn a site from drone-free recordings, or from a live source for a ``duration``.

    It warns, and `Calibration.supported` is false, if they are too short to vouch for the rate.
    """
    from rotorwave.monitoring.site_survey import learn_calibration

    lone = isinstance(background, str | os.PathLike)
    names = [str(name) for name in ([background] if lone else background)]  # type: ignore[union-attr]
    if not 0 < false_alarms_per_hour < math.inf:
        raise InputError(
            f"--false-alarms is {false_alarms_per_hour:g}. Give a number an hour above zero."
        )
    target = None if out is None else _calibration_path(out)
    settings, loaded = _prepare(config, model, source=next(iter(names), None), **options)
    links = _links(settings)
    with ExitStack() as running:
        opened = [running.enter_context(closing(one)) for one in _backgrounds(names, settings)]
        lengths_s = (
            min(source.recording.duration_s, settings.duration or math.inf)
            for source in opened
            if isinstance(source, Replay)
        )
        total_s = sum(lengths_s) or settings.duration
        calibration = learn_calibration(
            opened,
            settings,
            links,
            per_hour=false_alarms_per_hour,
            model=loaded,
            advance=running.enter_context(progress("Listening to the background", total_s)),
            stop=stop or threading.Event(),
        )
    if target:
        calibration.save(target)
    return calibration


def _prepare(
    config: PathLike | None, model: "Model | PathLike | None", **options: Any
) -> tuple[Settings, "Model | None"]:
    if not (model is None or isinstance(model, str | os.PathLike)):
        return Settings.gather(config, **options), model
    settings = Settings.gather(config, model=model, **options)
    if not settings.model:
        return settings, None
    from rotorwave.models.model_file import load_model

    return settings, load_model(settings.model)


def _links(settings: Settings) -> Mapping[str, Link]:
    return load_links(settings.links) if settings.links else link_table()


def _calibration_path(out: PathLike) -> Path:
    """Checked before hours are spent listening. Only an earlier calibration is replaced."""
    target = Path(out)
    if os.path.exists(target):
        try:
            read_calibration(target)
        except InputError:
            raise InputError(
                f"{target}: exists, and is no calibration. Choose another name."
            ) from None
    folder = next(filter(os.path.exists, target.absolute().parents))
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{target}: cannot be written. Choose another place.")
    return target


def _backgrounds(names: Sequence[str], settings: Settings) -> list[Source]:
    from rotorwave.datasets.discovery import find_recordings

    names = names or list(filter(None, [settings.source]))
    if not names or any(map(is_stream, names)):
        if len(names) > 1:
            raise InputError("Give recordings, or one live source, but not both.")
        source = open_source(settings, paced=False)
        if source.endless and not settings.duration:
            source.close()
            raise InputError(f"{source.name}: never ends. Give --duration, such as --duration 3h.")
        return [source]
    by_content: dict[str, Source] = {}
    for found in find_recordings(names, read_settings(settings)):
        if isinstance(found, RotorwaveError):
            raise found
        # A recording that is given twice is no more evidence than once.
        by_content.setdefault(found.fingerprint(), Replay.of(found))
    return list(by_content.values())
