"""A scan's result in the terminal."""

from typing import TYPE_CHECKING

from rotorwave.cli.output import say, say_table
from rotorwave.core.units import format_band, format_count

if TYPE_CHECKING:
    from rotorwave import ScanResult
    from rotorwave.detection import Emitter
    from rotorwave.models.classification import Classification

_STYLES = {
    "drone": "bold red",
    "suspect": "bold magenta",
    "friendly": "bold cyan",
    "cannot tell": "bold yellow",
    "no drone": "bold",
}
_EXPLAINED_CANDIDATES = 3


def show_scan(result: "ScanResult", *, explain: bool = False) -> None:
    say(f"{result.file}: {result.headline}", _STYLES[result.verdict])
    for problem in result.problems:
        say(f"Problem ({problem.code}): {problem.message}", "yellow")
    for one in result.aircraft:
        label = f", labelled {one.label}" if one.label and one.label not in one.title else ""
        ids = ", ".join(str(emitter.id) for emitter in one.emitters)
        parts = f" [emitter{'s' * (len(one.emitters) > 1)} {ids}]" if ids else ""
        kind = {"drone": "Aircraft", "suspect": "Suspect", "friendly": "Friendly"}[one.level]
        say(f"{kind}: {one.title}{label}{parts}", _STYLES[one.level].removeprefix("bold "))
    if result.classification:
        _show_classification(result.classification)
    if result.emitters:
        header = "Link", "Id", "Drone", "Bursts", "Band", "SNR", "Evidence"
        say_table(header, (_row(result, emitter) for emitter in result.emitters), prose_last=True)
    elif result.verdict != "cannot tell":
        say("Nothing stands out from the noise.")
    for emitter in result.emitters if explain else ():
        _explain(emitter)
    for reason, unseen in result.blind_spots_by_reason.items():
        say(f"Could miss {', '.join(unseen)}: {reason}.", "dim")
    seen = {emitter.link for emitter in result.emitters}
    if partly := [link for link in result.partial_coverage if link not in seen]:
        say(f"Could miss {', '.join(partly)} on channels outside this band.", "dim")
    say()


def _show_classification(named: "Classification") -> None:
    clipped = f", {named.clipped_segments:,} clipped" if named.clipped_segments else ""
    sureness = "" if named.why_unknown else f" {named.probabilities[named.label]:.0%} likely"
    segments = format_count(named.segments, "segment")
    say(f"Model: {named.label} ({named.meaning}),{sureness} from {segments}{clipped}")


def _row(result: "ScanResult", emitter: "Emitter") -> tuple[str, ...]:
    channel = result.channel_name(emitter)
    return (
        f"{emitter.link} {channel}" if channel else emitter.link,
        str(emitter.id),
        "yes" if emitter.drone else "suspect" if emitter.suspect else "no",
        f"{emitter.count:,}",
        format_band(emitter.low_hz, emitter.high_hz),
        f"{emitter.snr_db:.0f} dB",
        emitter.best.evidence,
    )


def _explain(emitter: "Emitter") -> None:
    identity = emitter.identity
    say()
    say(f"Emitter {emitter.id} is {emitter.link}: {identity.reason}.", "bold")
    say(f"  Measured: {emitter.measurements}")
    for candidate in identity.candidates[:_EXPLAINED_CANDIDATES]:
        say(f"  {candidate.score:+6.1f}  {candidate.link}:{candidate.mode}")
        for what, score in candidate.terms:
            say(f"      {score:+6.1f}  {what}", "dim")
