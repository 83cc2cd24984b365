"""rotorwave simulate."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import rotorwave
from rotorwave.cli import options
from rotorwave.cli.info import show_info
from rotorwave.core.errors import InputError
from rotorwave.core.units import parse_hz, parse_rate_hz

app = Typer(
    help="Write seeded, annotated SigMF recordings of drone links and interferers.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

_CONDITIONS = "clean, bluetooth, wifi or both"
_Links = Annotated[
    Path | None, Option(metavar="FILE.toml", help="Your own links; by default all are played.")
]


@app.command()
def scene(
    out: Annotated[Path, Argument(metavar="OUT", help="The name of the SigMF pair to write.")],
    emitter: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="An aircraft, a link or link:mode (dji-mini-3). Repeatable."),
    ] = None,
    interference: Annotated[str | None, Option(metavar="NAME", help=f"{_CONDITIONS}.")] = None,
    snr: Annotated[float | None, Option(metavar="DB", help="In the burst's own band (20).")] = None,
    duration: Annotated[float | None, Option(metavar="SECONDS", help="Length (0.5).")] = None,
    rate: options.Rate = None,
    freq: options.Freq = None,
    sample_format: options.Format = None,
    links: _Links = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Write one recording."""
    given = _given(
        rate,
        freq,
        emitters=emitter,
        interference=interference,
        snr_db=snr,
        duration_s=duration,
        sample_format=sample_format,
        links=links,
    )
    show_info(rotorwave.info(rotorwave.simulation.write_scene(out, seed=seed, **given)), json=json)


@app.command()
def dataset(
    out: Annotated[Path, Argument(metavar="OUT", help="A new or empty folder.")],
    classes: Annotated[
        list[str] | None,
        Option("--class", metavar="NAME", help="background, an aircraft or a link. Repeatable."),
    ] = None,
    runs: Annotated[
        int | None, Option(metavar="N", help="Recordings of each class in each condition (3).")
    ] = None,
    interference: Annotated[
        list[str] | None, Option(metavar="NAME", help=f"{_CONDITIONS} (all four). Repeatable.")
    ] = None,
    confound: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Tie gain, noise-floor or channel to the class. Repeatable."),
    ] = None,
    snr: Annotated[
        str | None, Option(metavar="DB[:DB]", help="One SNR, or a range to draw from (15:25).")
    ] = None,
    duration: Annotated[
        float | None, Option(metavar="SECONDS", help="Length of each recording (0.1).")
    ] = None,
    rate: options.Rate = None,
    freq: options.Freq = None,
    sample_format: options.Format = None,
    links: _Links = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Write a folder of recordings for each class."""
    given = _given(
        rate,
        freq,
        classes=classes,
        runs=runs,
        interference=interference,
        confounds=confound,
        snr_db=None if snr is None else _snr_range_db(snr),
        duration_s=duration,
        sample_format=sample_format,
        links=links,
    )
    rotorwave.simulation.write_dataset(out, seed=seed, **given)
    show_info(rotorwave.info(out), json=json)


def _given(rate: str | None, freq: str | None, **settings: Any) -> dict[str, Any]:
    """The settings that the user gave, so that the defaults stand once, in the simulator."""
    settings["sample_rate_hz"] = None if rate is None else parse_rate_hz(rate, name="--rate")
    settings["center_frequency_hz"] = None if freq is None else parse_hz(freq, name="--freq")
    return {name: value for name, value in settings.items() if value is not None}


def _snr_range_db(text: str) -> tuple[float, float]:
    low, _, high = text.partition(":")
    try:
        return float(low), float(high or low)
    except ValueError:
        raise InputError(f"--snr is {text!r}. Give decibels, such as 10 or -5:20.") from None
