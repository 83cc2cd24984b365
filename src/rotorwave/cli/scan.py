"""rotorwave scan."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import rotorwave
from rotorwave.cli import options
from rotorwave.cli.output import BAD_INPUT_STATUS, say, say_error, say_json, say_warning
from rotorwave.cli.scan_view import show_scan


@options.with_flags(options.READING)
def scan(
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="Recordings, or folders and archives of them.")
    ],
    model: Annotated[
        Path | None, Option(metavar="FILE.rwm", help="A model that train has saved.")
    ] = None,
    report: options.Report = None,
    annotate: Annotated[
        bool, Option("--annotate", help="Add the detections to the SigMF metadata.")
    ] = False,
    explain: Annotated[
        bool, Option("--explain", help="Say why each emitter got its name, and not another.")
    ] = False,
    links: options.Links = None,
    calibration: options.Calibration = None,
    json: options.Json = False,
    **flags: Any,
) -> None:
    """Find drones by their radio links. With a model, also name the aircraft."""
    reading = options.given(flags)
    scanned = failed = False
    for outcome in rotorwave.scan_files(
        files,
        model,
        report=report,
        annotate=annotate,
        links=links,
        calibration=calibration,
        **reading,
    ):
        if isinstance(outcome, rotorwave.RotorwaveError):
            failed = True
            say_error(outcome)
            continue
        scanned = True
        if json:
            say_json(outcome.to_json(explain=explain))
            for problem in outcome.problems:
                say_warning(f"{outcome.file}: {problem.message}")
        else:
            show_scan(outcome, explain=explain)
    if report and scanned and not json:
        say(f"Report: {report}")
    if failed:
        raise Exit(BAD_INPUT_STATUS)
