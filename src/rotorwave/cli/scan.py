"""rotorwave scan."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import rotorwave
from rotorwave.cli import options
from rotorwave.cli.output import BAD_INPUT_STATUS, say, say_error, say_json, say_table
from rotorwave.core.units import format_band, format_count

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
    annotate: Annotated[
        bool, Option("--annotate", help="Add the detections to the SigMF metadata.")
    ] = False,
    links: options.Links = None,
    calibration: options.Calibration = None,
    rate: options.Rate = None,
    freq: options.Freq = None,
    sample_format: options.Format = None,
    channel: options.Channel = None,
    json: options.Json = False,
) -> None:
    """Find drones by their radio links. With a model, also name the aircraft."""
    reading = options.read_options(rate, freq, sample_format, channel)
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
            say_json(outcome.to_json())
        else:
            show_scan(outcome)
    if report and scanned and not json:
        say(f"Report: {report}")
    if failed:
        raise Exit(BAD_INPUT_STATUS)


def show_scan(result: "ScanResult") -> None:
    links = dict.fromkeys(emitter.link for emitter in result.emitters if emitter.drone)
    verdict = "no drone found"
    if result.drone:
        verdict = f"DRONE ({', '.join(links) or 'by the model alone'})"
    say(f"{result.file}: {verdict}", "bold red" if result.drone else "bold")
    if named := result.classification:
        clipped = f", {named.clipped_segments:,} clipped" if named.clipped_segments else ""
        meaning = named.why_unknown or ("drone" if named.drone else "no drone")
        sureness = "" if named.why_unknown else f" {named.probabilities[named.label]:.0%} likely"
        segments = format_count(named.segments, "segment")
        say(f"Model: {named.label} ({meaning}),{sureness} from {segments}{clipped}")
    if result.emitters:
        rows = (
            (
                emitter.link,
                "yes" if emitter.drone else "no",
                f"{emitter.count:,}",
                format_band(emitter.low_hz, emitter.high_hz),
                f"{emitter.snr_db:.0f} dB",
                emitter.best.evidence,
            )
            for emitter in result.emitters
        )
        say_table(("Link", "Drone", "Bursts", "Band", "SNR", "Evidence"), rows, prose_last=True)
    else:
        say("Nothing stands out from the noise.")
    for reason, unseen in result.blind_spots_by_reason.items():
        say(f"Could miss {', '.join(unseen)}: {reason}.", "dim")
    say()
