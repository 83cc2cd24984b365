"""rotorwave audit."""

from typing import Annotated

from typer import Option

import rotorwave
from rotorwave.cli import options
from rotorwave.cli.evaluate import show_accuracies
from rotorwave.cli.output import say, say_grid, say_json

_STUDIES_HELP = (
    "silence, retune, receiver, duplicates, leak, transfer, probes, gain, noise, window, "
    "resolution, agreement, cka, grad-cam"
)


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
    split: options.Split = None,
    folds: options.Folds = 5,
    group: options.Group = None,
    segment_ms: options.SegmentMs = None,
    epochs: options.Epochs = None,
    settings: options.Set = None,
    label: options.Label = None,
    where: options.Where = None,
    cluster: options.Cluster = None,
    rate: options.Rate = None,
    freq: options.Freq = None,
    sample_format: options.Format = None,
    channel: options.Channel = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    report: options.Report = None,
    json: options.Json = False,
) -> None:
    """Find out whether a score can be believed."""
    reading = options.read_options(rate, freq, sample_format, channel)
    result = rotorwave.audit(
        data,
        model or [],
        only=only,
        skip=skip,
        split=split,
        folds=folds,
        segment_ms=segment_ms,
        epochs=epochs,
        settings=options.parse_settings(settings),
        seed=seed,
        device=device,
        report=report,
        **options.data_options(reading, label, where, group, cluster),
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
    for text in [x.text for x in result.findings] or [
        "None of the studies that ran found a fault."
    ]:
        say(f"- {text}")
    for text in result.remarks:
        say(f"Note: {text}")
    if report:
        say(f"Report: {report}")
