"""watch."""

import socket
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rotorwave.api.sensor_setup import links_of, prepare
from rotorwave.api.site import Running, open_logbook, open_page, store_path
from rotorwave.core.errors import InputError, import_extra, warn
from rotorwave.core.files import PathLike
from rotorwave.monitoring.events import Observer
from rotorwave.monitoring.incidents.store import Store, default_path
from rotorwave.monitoring.outputs import open_outputs
from rotorwave.monitoring.outputs.outlet import Outlet
from rotorwave.monitoring.sensor import Sensor
from rotorwave.monitoring.sensor_names import claim_name
from rotorwave.monitoring.settings import Settings
from rotorwave.monitoring.sources import Replay, Source, open_source
from rotorwave.pipeline.calibration import Calibration

if TYPE_CHECKING:
    from rotorwave.models.model import Model


@dataclass
class Watch(Running):
    source: Source


def watch(
    source: PathLike | None = None,
    model: "Model | PathLike | None" = None,
    *,
    config: PathLike | None = None,
    observers: Sequence[Observer] = (),
    stop: threading.Event | None = None,
    **options: Any,
) -> Watch:
    """Open a source and its outputs. Iterating yields incidents, alerts, clears and statuses.

    ``options`` are the settings of docs/watch.md, and overrule those of the ``config`` file.
    The loop's body runs in the detector's thread, so a slow one makes a radio drop samples.

    Examples
    --------
    >>> with watch("sim:dji-mini-3", duration=1, pace=False) as sensor:
    ...     {event.title for event in sensor if event.event == "incident" and event.reason}
    {'DJI drone (OcuSync)'}
    """
    settings, loaded = prepare(config, model, source=source, **options)
    links, stop, page = links_of(settings), stop or threading.Event(), None
    calibration = Calibration.load(settings.calibration) if settings.calibration else None
    if settings.cot and not settings.position:
        raise InputError("--cot puts incidents at the sensor, so it needs --position LAT,LON.")
    with ExitStack() as running:
        # A page shows nothing of a file that is over in a moment.
        opened = open_source(settings, paced=True if settings.serve else None)
        running.enter_context(closing(opened))
        is_radio = opened.live and not (opened.simulated or isinstance(opened, Replay))
        path = store_path(settings, default_path("sensor"), by_default=is_radio)
        settings = _with_own_name(settings, path, running)
        logbook = open_logbook(settings, path, running, own=settings.name)
        sensor = Sensor(
            opened,
            settings,
            links,
            model=loaded,
            calibration=calibration,
            friends=logbook.friends,
            stop=stop,
        )
        everyone = [logbook, *observers]
        if settings.serve:
            from rotorwave.reports.live.board import Board
            from rotorwave.reports.live.desk import Desk

            board = Board(opened)
            learn = partial(_learn, settings) if settings.clips else None
            desk = Desk(logbook, settings.name, board, learn)
            everyone += board, desk
            page = open_page(desk, settings, running)
        everyone += open_outputs(settings, logbook, running)
        everyone += _own_outputs(settings, opened, logbook.store, running)
        events = sensor.events(everyone)
        return Watch(settings, page, logbook.store.path, events, stop, running.pop_all(), opened)


def _with_own_name(settings: Settings, store: Path | None, running: ExitStack) -> Settings:
    """A name that was chosen clashes only where two sensors would write under it."""
    chosen = settings.name != socket.gethostname()
    scope = (settings.mqtt or (store and store.absolute())) if chosen else "host"
    name = running.enter_context(claim_name(settings.name, scope)) if scope else settings.name
    if name != settings.name:
        warn(
            f"Another sensor on this machine is named {settings.name}, so this one is {name}. "
            "Give each its --name, to keep them apart after a restart."
        )
    return replace(settings, name=name)


def _learn(settings: Settings, clip: Path, name: str, ours: bool) -> str:
    from rotorwave.api.learn import learn

    out = settings.links or clip.with_name("learned.toml")
    learn(clip, name=name, out=out, drone=not ours)
    return (
        f"Learned {name}. Start the sensor again{'' if settings.links else f' with --links {out}'}."
    )


def _own_outputs(
    settings: Settings, source: Source, store: Store, running: ExitStack
) -> list[Observer]:
    outputs: list[Observer] = []
    if settings.clips:
        from rotorwave.monitoring.outputs.clips import Clips

        clips = Clips(settings.clips, settings, source, store.save_clip)
        outputs.append(running.enter_context(closing(clips)))
    if settings.mqtt:
        import_extra("paho.mqtt", extra="live", needed_for="--mqtt")
        from rotorwave.monitoring.outputs.mqtt import MqttSink

        outputs.append(running.enter_context(closing(Outlet(MqttSink(settings.mqtt, settings)))))
    return outputs
