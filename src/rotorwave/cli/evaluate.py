"""rotorwave evaluate."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import rotorwave
from rotorwave.cli import options
from rotorwave.cli.output import say, say_grid, say_json, say_table
from rotorwave.core.units import format_count

if TYPE_CHECKING:
    from rotorwave import Evaluation
    from rotorwave.evaluation.metrics import Scores


def evaluate(
    data: options.Data,
    model: Annotated[
        list[str] | None,
        Option(metavar="NAME", help=f"{options.MODEL_HELP} Or a saved FILE.rwm. Repeatable."),
    ] = None,
    split: options.Split = None,
    folds: options.Folds = 5,
    test: Annotated[
        Path | None,
        Option(metavar="DATA", help="Train on the first dataset and score on this one."),
    ] = None,
    open_set: Annotated[
        bool, Option("--open-set", help="Also score unknown, on classes that the model lacks.")
    ] = False,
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
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Save the splits and predictions as Parquet.")
    ] = None,
    report: options.Report = None,
    json: options.Json = False,
) -> None:
    """Score models on recordings that they have not seen."""
    from rotorwave.evaluation.results import comparison_grid
    from rotorwave.models.registry import DEFAULT_MODEL

    reading = options.read_options(rate, freq, sample_format, channel)
    results = rotorwave.compare(
        data,
        model or [DEFAULT_MODEL],
        split=split,
        folds=folds,
        test=test,
        segment_ms=segment_ms,
        epochs=epochs,
        settings=options.parse_settings(settings),
        seed=seed,
        device=device,
        report=report,
        out=out,
        open_set=open_set,
        **options.data_options(reading, label, where, group, cluster),
    )
    several = len(results) > 1
    if json:
        for scores in results:
            say_json(scores.to_json() | (asdict(scores.cost) if several else {}))
        return
    for scores in results:
        show_evaluation(scores)
        if scores.open_set:
            say_grid(scores.open_set.grid)
        if not several:
            for grid in (scores.class_grid("recording"), *scores.slice_grids()):
                say_grid(grid)
    if several:
        say_grid(comparison_grid(results))
    for name, path in (("Splits and predictions", out), ("Report", report)):
        if path:
            say(f"{name}: {path}")


def show_evaluation(scores: "Evaluation") -> None:
    show_accuracies(scores)
    numbers = [str(number) for number in range(1, len(scores.classes) + 1)]
    say_table(
        ["True class, named as", *numbers],
        (
            [f"{number:>2} {name}", *(str(count or ".") for count in row)]
            for number, name, row in zip(numbers, scores.classes, scores.confusion, strict=True)
        ),
    )
    say()


def show_accuracies(scores: "Evaluation") -> None:
    say(f"{scores.model}: {scores.division.description}; {scores.origin} data", "bold")
    segments = f"over {scores.segments:,}"
    if scores.clipped_segments:
        segments += f" ({scores.clipped_segments:,} were over 5% clipped)"
    for name, level, measure, remark in (
        ("Segment", scores.by_segment, "accuracy", segments),
        ("Recording", scores.by_recording, "accuracy", f"over {scores.recordings:,}"),
        ("Balanced", scores.by_recording, "balanced_accuracy", "mean over classes, by recording"),
    ):
        say(f"  {name + ' accuracy':<19} {_with_doubt(level, measure)}  {remark}")
    if scores.skipped:
        say(f"  Skipped {format_count(len(scores.skipped), 'file')}; the warnings say why.")
    for note in scores.notes:
        say(f"  Note: {note}")
    say()


def _with_doubt(scores: "Scores", measure: str) -> str:
    spread, (low, high) = scores.spread(measure), scores.interval(measure)
    folds = "" if spread is None else f" ± {spread:.3f} by fold"
    return f"{getattr(scores, measure):.3f}{folds}, 95% from {low:.2f} to {high:.2f}"
