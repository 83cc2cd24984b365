"""rotorwave reproduce."""

from typing import Annotated, Any

from typer import Argument, Option

import rotorwave
from rotorwave.cli import options
from rotorwave.cli.evaluate import say_saved
from rotorwave.cli.output import say, say_grid, say_json
from rotorwave.core.progress import stderr_console


@options.with_flags({"cluster": options.Cluster, "device": options.Device})
def reproduce(
    protocol: Annotated[str, Argument(metavar="PAPER", help="md-net, fusion or dronedetect.")],
    data: Annotated[
        list[str],
        Argument(metavar="DATA...", help="Its dataset. For md-net: DroneRF, DroneRFa or both."),
    ],
    model: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Also run this, or FILE.py:NAME, as the paper's. Repeatable."),
    ] = None,
    quick: Annotated[
        bool, Option("--quick", help="A few recordings and epochs, to see that it runs.")
    ] = False,
    seed: options.Seed = 0,
    out: options.Tables = None,
    report: options.Report = None,
    json: options.Json = False,
    **flags: Any,
) -> None:
    """Run a paper's protocol, and print its tables beside the published ones."""
    result = rotorwave.reproduce(
        protocol,
        data,
        model,
        quick=quick,
        seed=seed,
        out=out,
        report=report,
        on_estimate=_announce,
        **options.given(flags),
    )
    if json:
        for table in result.to_json():
            say_json(table)
        return
    say(f"{result.protocol.title}\n{result.verdict}\n", "bold")
    for published, grid in zip(result.protocol.tables, result.grids, strict=True):
        say_grid(grid)
        if published.note:
            say(f"{published.note}\n")
    for text in result.notes:
        say(f"Note: {text}")
    say(result.verdict, "bold")
    say_saved({"Tables": out, "Report": report})


def _announce(estimate_s: float) -> None:
    minutes = max(1, round(estimate_s / 60))
    span = f"{minutes} min" if minutes < 120 else f"{minutes / 60:,.0f} h"
    stderr_console().print(
        f"A pilot suggests about {span} from the start, or less where training stops early. "
        "If you stop it, the same command resumes."
    )
