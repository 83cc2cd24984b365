"""rotorwave watch, record and calibrate."""

import signal
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import rotorwave
from rotorwave.cli import options
from rotorwave.cli.output import say, say_facts, say_json, say_table
from rotorwave.core.errors import InputError
from rotorwave.core.units import format_band, format_duration
from rotorwave.monitoring.early_input import keep_input_moving

if TYPE_CHECKING:
    from rotorwave import Calibration
    from rotorwave.cli.watch_view import View
    from rotorwave.recordings.metadata import Tags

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
Freqs = Annotated[
    str | None,
    Option(
        "--freq",
        metavar="FREQ",
        help="Centre frequency. A radio steps through a list: 2414M,2444M,5776M.",
    ),
]
Gain = Annotated[
    str | None, Option(metavar="DB", help="A radio's gain: 30, LNA=24,VGA=20 or auto.")
]
Duration = Annotated[
    str | None, Option(metavar="TIME", help="Stop after this much signal: 10, 90s, 5min, 3h.")
]
Live = Annotated[
    bool, Option("--live", help="Treat a pipe or file as a radio: drop what there is no time for.")
]
Model = Annotated[Path | None, Option(metavar="FILE.rwm", help="A model that train has saved.")]


def watch(
    source: Source = None,
    config: Config = None,
    rate: options.Rate = None,
    freq: Freqs = None,
    sample_format: options.Format = None,
    channel: options.Channel = None,
    gain: Gain = None,
    live: Live = False,
    pace: Annotated[
        bool | None,
        Option("--pace/--flat-out", help="Replay a file in real time, or as fast as can be."),
    ] = None,
    loop: Annotated[bool, Option("--loop", help="Replay a file again and again.")] = False,
    duration: Duration = None,
    model: Model = None,
    calibration: options.Calibration = None,
    links: options.Links = None,
    serve: Annotated[bool, Option("--serve", help="Serve the live page.")] = False,
    host: Annotated[
        str | None, Option(metavar="ADDRESS", help="Where to serve it (127.0.0.1).")
    ] = None,
    port: Annotated[int | None, Option(metavar="N", help="The page's port (8750).")] = None,
    mqtt: Annotated[str | None, Option(metavar="URL", help="Publish to mqtt://HOST.")] = None,
    cot: Annotated[
        str | None,
        Option(metavar="URL", help="Send Cursor-on-Target to udp, tcp or tls://HOST:PORT."),
    ] = None,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="The sensor's name (the host's).")
    ] = None,
    position: Annotated[
        str | None, Option(metavar="LAT,LON", help="Where the sensor stands, for --cot.")
    ] = None,
    log: Annotated[
        Path | None, Option(metavar="FILE.jsonl", help="Append the events to this file.")
    ] = None,
    clips: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the samples around each alert.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Listen to a radio or a stream, and raise an alert when a drone is near.

    To try it with no radio, run: rotorwave watch sim --serve
    """
    with (
        keep_input_moving(source),
        _stopping() as stop,
        _terminal_view(json=json, stop=stop) as view,
        rotorwave.watch(
            source,
            model,
            config=config,
            observers=view.observers,
            stop=stop,
            rate=rate,
            freq=freq,
            format=sample_format,
            channel=channel,
            gain=gain,
            live=live or None,
            pace=pace,
            loop=loop or None,
            duration=duration,
            calibration=calibration,
            links=links,
            serve=serve or None,
            host=host,
            port=port,
            mqtt=mqtt,
            cot=cot,
            name=name,
            position=position,
            log=log,
            clips=clips,
        ) as sensor,
    ):
        view.introduce(sensor)
        for _ in sensor:
            pass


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
    duration: Duration = None,
    config: Config = None,
    rate: options.Rate = None,
    freq: Freqs = None,
    sample_format: options.Format = None,
    channel: options.Channel = None,
    gain: Gain = None,
    live: Live = False,
    seed: Annotated[int | None, Option(metavar="N", help="Seeds the simulator.")] = None,
    json: options.Json = False,
) -> None:
    """Capture labelled SigMF into a dataset. A radio is recorded for 10 s unless told otherwise."""
    with keep_input_moving(source), _stopping() as stop:
        captured = rotorwave.record(
            source,
            label=label,
            out=out,
            session=session,
            conditions=_conditions(condition or []),
            config=config,
            stop=stop,
            duration=duration,
            rate=rate,
            freq=freq,
            format=sample_format,
            channel=channel,
            gain=gain,
            live=live or None,
            seed=seed,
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


def calibrate(
    out: Annotated[Path, Option(metavar="FILE.json", help="Where to save the calibration.")],
    background: Annotated[
        list[str] | None,
        Argument(
            metavar="BACKGROUND...", help="Drone-free recordings or folders, or one live source."
        ),
    ] = None,
    false_alarms: Annotated[
        float, Option(metavar="N", help="False alarms an hour that you can accept.")
    ] = 1.0,
    model: Model = None,
    links: options.Links = None,
    duration: Duration = None,
    config: Config = None,
    rate: options.Rate = None,
    freq: Freqs = None,
    sample_format: options.Format = None,
    channel: options.Channel = None,
    gain: Gain = None,
    live: Live = False,
    json: options.Json = False,
) -> None:
    """Learn a site's standing emitters, and set thresholds for a rate of false alarms."""
    with keep_input_moving(next(iter(background or ()), None)), _stopping() as stop:
        calibration = rotorwave.calibrate(
            background or (),
            model,
            out=out,
            false_alarms_per_hour=false_alarms,
            config=config,
            stop=stop,
            links=links,
            duration=duration,
            rate=rate,
            freq=freq,
            format=sample_format,
            channel=channel,
            gain=gain,
            live=live or None,
        )
    if json:
        say_json(calibration.to_json())
    else:
        _show_calibration(calibration)
        say(f"Saved {out}. Use it with: rotorwave watch --calibration {out}")


def _conditions(texts: list[str]) -> "Tags":
    from rotorwave.datasets.csv_tables import typed

    # A bare word, such as "hovering", goes into a column named condition.
    pairs = [text.split("=", 1) if "=" in text else ["condition", text] for text in texts]
    conditions = {key.strip(): typed(value.strip()) for key, value in pairs}
    if len(conditions) < len(pairs):
        raise InputError("Two conditions have one name. Write each as KEY=VALUE.")
    return conditions


def _show_calibration(calibration: "Calibration") -> None:
    for site in calibration.sites:
        met = site.supported_per_hour <= calibration.false_alarms_per_hour
        raised = ", ".join(f"{link} to {votes:g} votes" for link, votes in site.raise_votes.items())
        say(site.tuning, "bold")
        say_facts(
            [
                ("Background", f"{format_duration(site.duration_s)} of {calibration.origin} data"),
                ("Noise floor", f"{site.noise_floor_dbfs:.1f} dBFS"),
                ("Thresholds", f"raised for {raised}" if raised else "unchanged"),
                (
                    "False alarms",
                    f"{site.alarms} left in it, so under {site.supported_per_hour:,.4g} an hour "
                    f"with 95% confidence; {calibration.false_alarms_per_hour:g} an hour is "
                    f"{'supported' if met else 'NOT supported'}",
                ),
            ]
        )
        rows = [
            (
                emitter.link,
                "yes" if emitter.drone else "no",
                format_band(emitter.low_hz, emitter.high_hz),
                f"{emitter.strongest_snr_db:.0f} dB",
            )
            for emitter in site.standing
        ]
        say()
        if rows:
            say_table(("Standing emitter", "Drone link", "Band", "Highest SNR"), rows)
            say()


def _terminal_view(*, json: bool, stop: threading.Event) -> "AbstractContextManager[View]":
    from rotorwave.cli.watch_view import terminal_view

    return terminal_view(json=json, stop=stop)


@contextmanager
def _stopping() -> Iterator[threading.Event]:
    """The first Ctrl-C or SIGTERM asks for a clean end. A second Ctrl-C does not wait for it."""
    stop = threading.Event()

    def ask(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        stop.set()

    usual = {number: signal.signal(number, ask) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
