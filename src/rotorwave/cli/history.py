"""rotorwave history."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import rotorwave
from rotorwave.cli import options
from rotorwave.cli.output import say, say_json, say_table
from rotorwave.core.units import format_count

if TYPE_CHECKING:
    from rotorwave.monitoring.incidents.history import History

_MOST_ROWS = 200


def history(
    store: Annotated[
        Path | None, Option(metavar="FILE.db", help="The store, if not the default one.")
    ] = None,
    since: Annotated[
        str | None, Option(metavar="TIME", help="12h, 7d, 18:00, yesterday or 2027-01-04.")
    ] = None,
    report: options.Report = None,
    csv: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Also write the incidents as a table.")
    ] = None,
    json: options.Json = False,
) -> None:
    """List past incidents, and the spells in which a sensor could not hear."""
    past = rotorwave.history(store, since=since, report=report, csv=csv)
    if json:
        for incident in past:
            say_json(incident.to_json())
        return
    _show(past)
    for path in filter(None, (report, csv)):
        say(f"Wrote {path}.")


def _show(past: "History") -> None:
    from rotorwave.monitoring.events import parse_time
    from rotorwave.monitoring.incidents import wording

    incidents = [
        (
            wording.format_local(parse_time(one.opened)),
            wording.format_span(one.duration_s),
            "" if one.peak_snr_db is None else f"{one.peak_snr_db:.0f} dB",
            f"{wording.title_of(one)} [{', '.join(wording.tags_of(one))}] "
            f"at {wording.list_names(one.sensors)}",
        )
        for one in past.incidents[-_MOST_ROWS:]
    ]
    spells = [
        (
            wording.format_local(spell.start_unix_s),
            wording.format_span(past.length_s(spell)) + " so far" * (not spell.stop_unix_s),
            f"{spell.sensor} ({spell.code}): {spell.message}",
        )
        for spell in past.spells[-_MOST_ROWS:]
    ]
    for header, rows, total in (
        (("Opened", "For", "Peak", "Incident"), incidents, len(past)),
        (("Could not hear", "For", "Why"), spells, len(past.spells)),
    ):
        if rows:
            say_table(header, rows, prose_last=True)
            left_out = format_count(total - len(rows), "older row")
            say(
                f"Left out: {left_out}. --since, --csv and --json reach them.\n"
                * (total > len(rows))
            )
    say(f"Since {wording.format_local(past.since_unix_s)}: {past.headline}", "bold")
