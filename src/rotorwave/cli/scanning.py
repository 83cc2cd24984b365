"""rotorwave scan."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import rotorwave
from rotorwave.cli import options
from rotorwave.cli.output import BAD_INPUT_STATUS, say, say_error, say_json
from rotorwave.core.units import format_count

if TYPE_CHECKING:
    from rotorwave import ScanResult


def scan(
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="Recordings, or folders and archives of them.")
    ],
    model: Annotated[
        Path | None, Option(metavar="FILE.rwm", help="A model that train has saved.")
    ] = None,
    report: options.Report = None,
    rate: options.Rate = None,
    freq: options.Freq = None,
    sample_format: options.Format = None,
    channel: options.Channel = None,
    json: options.Json = False,
) -> None:
    """Name what each recording holds."""
    reading = options.read_options(rate, freq, sample_format, channel)
    scanned = failed = False
    for outcome in rotorwave.scan_files(files, model, report=report, **reading):
        if isinstance(outcome, rotorwave.RotorwaveError):
            failed = True
            say_error(outcome)
            continue
        scanned = True
        if json:
            say_json(outcome.to_json())
        else:
            show_scan(outcome)
    if report and scanned and not json:
        say(f"Report: {report}")
    if failed:
        raise Exit(BAD_INPUT_STATUS)


def show_scan(result: "ScanResult") -> None:
    named = result.classification
    clipped = f", {named.clipped_segments:,} clipped" if named.clipped_segments else ""
    say(
        f"{result.file}: {named.label} ({'drone' if result.drone else 'no drone'}), "
        f"{named.probabilities[named.label]:.0%} of the vote over "
        f"{format_count(named.segments, 'segment')}{clipped}",
        "bold" if result.drone else None,
    )
