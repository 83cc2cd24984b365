"""rotorwave record."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import rotorwave
from rotorwave.cli import options
from rotorwave.cli.options import with_flags
from rotorwave.cli.output import say, say_facts, say_json
from rotorwave.cli.sensor_options import RADIO, Source, stopping
from rotorwave.core.errors import InputError
from rotorwave.core.units import format_duration
from rotorwave.monitoring.early_input import keep_input_moving

if TYPE_CHECKING:
    from rotorwave.recordings.metadata import Tags


@with_flags(RADIO)
def record(
    label: Annotated[
        str, Option(metavar="NAME", help="The class: an aircraft's name, or background.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The dataset's folder.")],
    source: Source = None,
    session: Annotated[
        str | None, Option(metavar="NAME", help="The sitting (today's date).")
    ] = None,
    condition: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE", help="A column for the catalog: distance_m=50. Repeatable."),
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Seeds the simulator.")] = None,
    json: options.Json = False,
    **settings: Any,
) -> None:
    """Capture labelled SigMF into a dataset. A radio is recorded for 10 s unless told otherwise."""
    with keep_input_moving(source), stopping() as stop:
        captured = rotorwave.record(
            source,
            label=label,
            out=out,
            session=session,
            conditions=_conditions(condition or []),
            stop=stop,
            seed=seed,
            **settings,
        )
    if json:
        say_json(captured.to_json())
        return
    say(captured.file, "bold")
    level = "silent" if captured.level_dbfs is None else f"{captured.level_dbfs:.1f} dBFS"
    say_facts(
        [
            ("Label", captured.label),
            ("Session", captured.session),
            ("Length", f"{format_duration(captured.duration_s)}, {captured.samples:,} samples"),
            ("Level", f"{level}, {captured.clip_ratio or 0:.2%} clipped"),
        ]
    )


def _conditions(texts: list[str]) -> "Tags":
    from rotorwave.datasets.csv_tables import typed

    # A bare word, such as "hovering", goes into a column named condition.
    pairs = [text.split("=", 1) if "=" in text else ["condition", text] for text in texts]
    conditions = {key.strip(): typed(value.strip()) for key, value in pairs}
    if len(conditions) < len(pairs):
        raise InputError("Two conditions have one name. Write each as KEY=VALUE.")
    return conditions
