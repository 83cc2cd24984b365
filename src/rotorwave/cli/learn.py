"""rotorwave learn."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import rotorwave
from rotorwave.cli import options
from rotorwave.cli.output import say, say_json


@options.with_flags(options.READING)
def learn(
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="Recordings of the link, a few seconds each.")
    ],
    name: Annotated[str, Option("--name", metavar="NAME", help="What to call the link.")],
    out: Annotated[
        Path, Option(metavar="LINKS.toml", help="The file to add it to, for scan's --links.")
    ],
    emitter: Annotated[
        int | None,
        Option(metavar="ID", help="Its id in scan's table (the strongest unexplained one)."),
    ] = None,
    not_drone: Annotated[
        bool, Option("--not-drone", help="It is one of your own: log it with no alarm.")
    ] = False,
    json: options.Json = False,
    **reading: Any,
) -> None:
    """Measure a link that no table lists, and write an entry for it."""
    learned = rotorwave.learn(
        files, name=name, out=out, emitter=emitter, drone=not not_drone, **options.given(reading)
    )
    if json:
        say_json(learned.to_json())
        return
    say(learned.entry)
    say(
        f"Added emitter {learned.emitter.id} to {out}. To use it: rotorwave scan FILE --links {out}"
    )
