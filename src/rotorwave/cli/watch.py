"""rotorwave watch."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import rotorwave
from rotorwave.cli import options
from rotorwave.cli.options import with_flags
from rotorwave.cli.sensor_options import (
    DETECTION,
    OUTPUTS,
    RADIO,
    Source,
    describe_centers,
    stopping,
)
from rotorwave.core.units import format_rate
from rotorwave.monitoring.early_input import keep_input_moving

if TYPE_CHECKING:
    from rotorwave.monitoring import sources


_FLAGS = {
    "pace": Annotated[
        bool | None,
        Option("--pace/--flat-out", help="Replay a file in real time, or as fast as can be."),
    ],
    "loop": Annotated[bool | None, Option("--loop", help="Replay a file again and again.")],
    "calibration": options.Calibration,
    "name": Annotated[
        str | None, Option("--name", metavar="NAME", help="The sensor's name (the host's).")
    ],
    "position": Annotated[str | None, Option(metavar="LAT,LON", help="Where the sensor stands.")],
    "mqtt": Annotated[str | None, Option(metavar="URL", help="Publish to mqtt://HOST.")],
    "clips": Annotated[
        Path | None, Option(metavar="DIR", help="Keep the samples around each incident.")
    ],
    "serve": Annotated[bool | None, Option("--serve", help="Serve the live page.")],
}


@with_flags(RADIO, DETECTION, _FLAGS, OUTPUTS)
def watch(source: Source = None, json: options.Json = False, **settings: Any) -> None:
    """Listen to a radio or a stream, and raise an alert when a drone is near.

    To try it with no radio, run: rotorwave watch sim --serve
    """
    with keep_input_moving(source), stopping() as stop:
        # Standard input is already being read during this slow import.
        from rotorwave.cli.watch_view import terminal_view

        with (
            terminal_view(json=json, stop=stop) as view,
            rotorwave.watch(source, observers=view.observers, stop=stop, **settings) as sensor,
        ):
            view.introduce(sensor, _describe(sensor.source))
            for _ in sensor:
                pass


def _describe(source: "sources.Source") -> str:
    centers = describe_centers(source.centers_hz)
    mark = " (simulated)" * source.simulated
    return f"Watching {source.name}{mark} at {centers}, {format_rate(source.sample_rate_hz)}."
