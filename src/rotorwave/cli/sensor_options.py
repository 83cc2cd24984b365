"""What the commands on a live source share: their flags, and the way that they stop."""

import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rotorwave.cli import options
from rotorwave.core.units import format_hz

Source = Annotated[
    str | None,
    Argument(
        metavar="SOURCE",
        help="A file, - for standard input, tcp://HOST:PORT for GNU Radio's ZeroMQ, "
        "soapy:driver=NAME for a radio, or sim.",
    ),
]
Config = Annotated[
    Path | None, Option(metavar="FILE.toml", help="Settings, which the flags overrule.")
]
Model = Annotated[Path | None, Option(metavar="FILE.rwm", help="A model that train has saved.")]

# Each flag is the setting of its name.
RADIO = {
    "config": Config,
    "rate": options.Rate,
    "freq": Annotated[
        str | None,
        Option(
            "--freq",
            metavar="FREQ",
            help="Centre frequency. A radio steps through a list: 2414M,2444M,5776M.",
        ),
    ],
    "band": Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Step through these bands, in place of --freq: 433, 900, 2.4, 5.3, 5.8 or all.",
        ),
    ],
    "format": options.Format,
    "channel": options.Channel,
    "gain": Annotated[
        str | None, Option(metavar="DB", help="A radio's gain: 30, LNA=24,VGA=20 or auto.")
    ],
    "bandwidth": Annotated[
        str | None, Option(metavar="WIDTH", help="A radio's filter (one that suits the rate).")
    ],
    "stream_args": Annotated[
        str | None, Option(metavar="KEY=VALUE,...", help="Stream arguments for a SoapySDR driver.")
    ],
    "live": Annotated[
        bool | None,
        Option("--live", help="Treat a pipe or file as a radio, and follow a file that grows."),
    ],
    "duration": Annotated[
        str | None, Option(metavar="TIME", help="Stop after this much signal: 10, 90s, 5min, 3h.")
    ],
}
DETECTION = {"model": Model, "links": options.Links}
OUTPUTS = {
    "store": Annotated[
        Path | None,
        Option(metavar="FILE.db", help="Keep the history here, and not in the usual place."),
    ],
    "notify": Annotated[
        list[str] | None,
        Option(metavar="URL", help="Notify through Apprise: ntfy://TOPIC, ... Repeatable."),
    ],
    "host": Annotated[
        str | None, Option(metavar="ADDRESS", help="Where to serve the page (127.0.0.1).")
    ],
    "port": Annotated[int | None, Option(metavar="N", help="The page's port (8750).")],
    "cot": Annotated[
        str | None,
        Option(metavar="URL", help="Send Cursor-on-Target to udp, tcp or tls://HOST:PORT."),
    ],
    "log": Annotated[
        Path | None, Option(metavar="FILE.jsonl", help="Append the events to this file.")
    ],
}


def describe_centers(centers_hz: Sequence[float | None]) -> str:
    if len(centers_hz) > 1 and None not in centers_hz:
        listed = ", ".join(f"{hz / 1e6:.10g}" for hz in centers_hz if hz is not None)
        return f"{len(centers_hz)} centres ({listed} MHz)"
    return ", ".join("an unknown centre" if hz is None else format_hz(hz) for hz in centers_hz)


@contextmanager
def stopping() -> Iterator[threading.Event]:
    """Ctrl-C, SIGTERM or SIGHUP asks for a clean end. A second Ctrl-C does not wait for it."""
    stop = threading.Event()

    def ask(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        stop.set()

    numbers = [signal.SIGINT, signal.SIGTERM]
    # Under nohup, the work is meant to outlast its terminal.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    usual = {number: signal.signal(number, ask) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
