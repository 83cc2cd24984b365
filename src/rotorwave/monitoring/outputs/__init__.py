"""Where events go. None has a default address, and none can hold up detection."""

from contextlib import ExitStack

from rotorwave.core.errors import import_extra
from rotorwave.core.files import check_output
from rotorwave.monitoring.events import Observer
from rotorwave.monitoring.outputs.json_lines import LogFile
from rotorwave.monitoring.outputs.outlet import Outlet
from rotorwave.monitoring.settings import Settings
from rotorwave.monitoring.sources.source import Source


def open_outputs(settings: Settings, source: Source, running: ExitStack) -> list[Observer]:
    """The outputs that the settings name. Leaving ``running`` closes them."""
    outputs: list[Observer] = []

    def add(output: Observer) -> None:
        outputs.append(output)
        running.callback(output.close)

    if settings.log:
        add(Outlet(LogFile(check_output(settings.log, suffix=".jsonl"))))
    if settings.cot:
        from rotorwave.monitoring.outputs.cot import CotSink

        add(Outlet(CotSink(settings.cot, settings)))
    if settings.clips:
        from rotorwave.monitoring.outputs.clips import Clips

        add(Clips(settings.clips, settings, source))
    if settings.mqtt:
        import_extra("paho.mqtt", extra="live", needed_for="--mqtt")
        from rotorwave.monitoring.outputs.mqtt import MqttSink

        add(Outlet(MqttSink(settings.mqtt, settings)))
    return outputs
