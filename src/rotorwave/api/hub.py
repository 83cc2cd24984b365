"""hub and notify."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from rotorwave.api.site import Running, open_logbook, open_page, store_path
from rotorwave.core.errors import InputError, import_extra
from rotorwave.core.files import PathLike
from rotorwave.monitoring.events import Observer
from rotorwave.monitoring.incidents.store import default_path
from rotorwave.monitoring.outputs import open_outputs
from rotorwave.monitoring.outputs.notifications import send_test
from rotorwave.monitoring.settings import Settings, variable_of


def hub(
    broker: str | None = None,
    *,
    config: PathLike | None = None,
    observers: Sequence[Observer] = (),
    stop: threading.Event | None = None,
    **options: Any,
) -> Running:
    """Follow all the sensors on a broker. Iterating yields merged incidents and statuses.

    ``options`` are the settings of docs/watch.md. The page is served unless ``serve`` is false.
    """
    for module in ("paho.mqtt", "pydantic"):
        import_extra(module, extra="live", needed_for="hub")
    from rotorwave.monitoring.hub import Hub
    from rotorwave.monitoring.outputs.broker import Broker
    from rotorwave.reports.live.desk import Desk

    settings = Settings.gather(config, {"serve": True}, **{"mqtt": broker, **options})
    if not settings.mqtt:
        raise InputError("There is no broker. Give its address, as in: rotorwave hub mqtt://HOST")
    connection = Broker(settings.mqtt, settings, flag="the broker")
    stop, page = stop or threading.Event(), None
    with ExitStack() as running:
        path = store_path(settings, default_path("hub"), by_default=True)
        logbook = open_logbook(settings, path, running)
        everyone = [*observers, *open_outputs(settings, logbook, running)]
        if settings.serve:
            everyone.append(desk := Desk(logbook, settings.name))
            page = open_page(desk, settings, running)
        events = Hub(connection, logbook, settings, stop).events(everyone)
        return Running(settings, page, logbook.store.path, events, stop, running.pop_all())


def notify(
    urls: str | Sequence[str] | None = None, *, config: PathLike | None = None
) -> dict[str, bool]:
    """Send a test notification, and return whether each service took it."""
    settings = Settings.gather(config, notify=urls or None)
    if not settings.notify:
        raise InputError(
            f"There is nowhere to send it. Give a URL or --config, or set {variable_of('notify')}."
        )
    return send_test(settings.notify, settings.name)
