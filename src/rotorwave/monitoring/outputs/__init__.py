"""Where events go. None has a default address, and none can hold up detection."""

from contextlib import ExitStack

from rotorwave.core.files import check_output
from rotorwave.monitoring.events import Observer
from rotorwave.monitoring.incidents.logbook import Logbook
from rotorwave.monitoring.outputs.json_lines import LogFile
from rotorwave.monitoring.outputs.outlet import Outlet
from rotorwave.monitoring.settings import Settings


def open_outputs(settings: Settings, logbook: Logbook, running: ExitStack) -> list[Observer]:
    """The outputs that a sensor and a hub both have. Leaving ``running`` closes them."""
    outputs: list[Observer] = []

    def add(output: Observer) -> None:
        outputs.append(output)
        running.callback(output.close)

    if settings.notify:
        from rotorwave.monitoring.outputs.notifications import Notifier

        add(Notifier(settings.notify, logbook))
    if settings.log:
        add(Outlet(LogFile(check_output(settings.log, suffix=".jsonl"))))
    if settings.cot:
        from rotorwave.monitoring.outputs.cot import CotSink

        add(Outlet(CotSink(settings.cot, settings)))
    return outputs
