"""rotorwave audit."""

from typing import Annotated, Any

from typer import Option

import rotorwave
from rotorwave.cli import options
from rotorwave.cli.evaluate import say_saved, show_accuracies
from rotorwave.cli.output import say, say_grid, say_json

_STUDIES_HELP = (
    "silence, retune, receiver, duplicates, leak, transfer, probes, gain, noise, window, "
    "resolution, agreement, cka, grad-cam"
)


@options.with_flags(options.SPLITTING, options.TRAINING, options.SELECTING)
def audit(
    data: options.Data,
    model: Annotated[
        list[str] | None, Option(metavar="NAME", help=f"{options.MODEL_HELP} Repeatable.")
    ] = None,
    only: Annotated[
        list[str] | None, Option(metavar="STUDY", help=f"Run only these: {_STUDIES_HELP}.")
    ] = None,
    skip: Annotated[
        list[str] | None, Option(metavar="STUDY", help="Leave these out; noise is the slowest.")
    ] = None,
    seed: options.Seed = 0,
    out: options.Tables = None,
    report: options.Report = None,
    json: options.Json = False,
    **flags: Any,
) -> None:
    """Find out whether a score can be believed."""
    result = rotorwave.audit(
        data,
        model or [],
        only=only,
        skip=skip,
        seed=seed,
        out=out,
        report=report,
        **options.given(flags),
    )
    if json:
        say_json(result.to_json())
        return
    for scores in result.evaluations:
        show_accuracies(scores)
    for done in result.studies:
        for grid in done.outcome.grids:
            say_grid(grid, done.model if len(result.evaluations) > 1 else None)
        if done.outcome.heat_maps and not report:
            say(f"{done.title}: give --report to see it.\n")
    for done in (done for done in result.studies if done.skipped):
        say(f"Skipped {done.title}: {done.skipped}.")
    say("\nFindings", "bold")
    for finding in result.findings:
        say(f"- {finding.text}")
    say(result.verdict)
    for text in result.remarks:
        say(f"Note: {text}")
    say_saved({"Tables": out, "Report": report})
