"""rotorwave hub and notify."""

from typing import Annotated, Any

from typer import Argument, Exit, Option

import rotorwave
from rotorwave.cli import options
from rotorwave.cli.options import with_flags
from rotorwave.cli.output import BAD_INPUT_STATUS, say, say_error
from rotorwave.cli.sensor_options import OUTPUTS, Config, stopping

_FLAGS = {
    "config": Config,
    "name": Annotated[
        str | None, Option("--name", metavar="NAME", help="The page's title (the host's name).")
    ],
    "duration": Annotated[str | None, Option(metavar="TIME", help="Stop after this long.")],
    "serve": Annotated[
        bool | None, Option("--serve/--no-serve", help="Serve the page, as is the default.")
    ],
}


@with_flags(_FLAGS, OUTPUTS)
def hub(
    broker: Annotated[
        str | None,
        Argument(metavar="mqtt://HOST", help="The broker that the sensors' --mqtt names."),
    ] = None,
    json: options.Json = False,
    **settings: Any,
) -> None:
    """Merge several sensors into one page, one history and one set of notifications."""
    from rotorwave.cli.watch_view import terminal_view

    with (
        stopping() as stop,
        terminal_view(json=json, stop=stop) as view,
        rotorwave.hub(broker, observers=view.observers, stop=stop, **settings) as running,
    ):
        view.introduce(running, "Following the sensors on the broker.")
        for _ in running:
            pass


def notify(
    urls: Annotated[
        list[str] | None,
        Argument(metavar="URL...", help="Apprise URLs, if not those of the config or environment."),
    ] = None,
    config: Config = None,
) -> None:
    """Send a test notification."""
    taken = rotorwave.notify(urls, config=config)
    for service, arrived in taken.items():
        if arrived:
            say(f"{service}: sent.")
        else:
            say_error(f"{service}: it cannot be reached, or refuses the message. Check the URL.")
    if not all(taken.values()):
        raise Exit(BAD_INPUT_STATUS)
