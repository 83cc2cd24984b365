"""rotorwave evaluate."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import rotorwave
from rotorwave.cli import options
from rotorwave.cli.output import say, say_grid, say_json, say_table
from rotorwave.core.errors import InputError
from rotorwave.core.units import format_count

if TYPE_CHECKING:
    from rotorwave import DetectionScores, Evaluation
    from rotorwave.evaluation.metrics import Scores


_DETECTION_FLAGS = {
    "boxes": Annotated[
        Path | None,
        Option(metavar="FILE", help="Another detector's: a CSV table, or COCO results as JSON."),
    ],
    "iou": Annotated[
        float | None, Option(metavar="SHARE", help="The overlap at which two boxes match (0.5).")
    ],
    "links": options.Links,
    "not_drones": options.NotDroneLabels,
}


@options.with_flags(options.SPLITTING, options.TRAINING, options.SELECTING, _DETECTION_FLAGS)
def evaluate(
    data: options.Data,
    model: Annotated[
        list[str] | None,
        Option(metavar="NAME", help=f"{options.MODEL_HELP} Or a saved FILE.rwm. Repeatable."),
    ] = None,
    test: Annotated[
        Path | None,
        Option(metavar="DATA", help="Train on the first dataset and score on this one."),
    ] = None,
    open_set: Annotated[
        bool, Option("--open-set", help="Also score unknown, on classes that the model lacks.")
    ] = False,
    detection: Annotated[
        bool, Option("--detection", help="Score the detector's boxes against the annotations.")
    ] = False,
    seed: options.Seed = 0,
    seeds: Annotated[
        int, Option(metavar="N", help="Repeat with so many seeds, counted up from --seed.")
    ] = 1,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Save the tables as CSV and LaTeX, and the splits and predictions as Parquet.",
        ),
    ] = None,
    report: options.Report = None,
    json: options.Json = False,
    **flags: Any,
) -> None:
    """Score models on recordings that they have not seen, or a detector on annotated ones."""
    given = options.given(flags)
    if detection:
        of_models = {"model": model, "test": test, "open_set": open_set, "seeds": seeds != 1}
        of_models |= {x: x in given for x in (*options.TRAINING, "split", "folds")}
        _refuse(of_models, "is for models, and --detection scores none")
        _show_detection(rotorwave.evaluate_detection(data, out=out, report=report, **given), json)
        say_saved({} if json else {"Tables": out, "Report": report})
        return
    _refuse({x: x in given for x in _DETECTION_FLAGS}, "is only for --detection")
    from rotorwave.models.registry import DEFAULT_MODEL

    results = rotorwave.compare(
        data,
        model or [DEFAULT_MODEL],
        test=test,
        open_set=open_set,
        seed=seed,
        seeds=seeds,
        out=out,
        report=report,
        **given,
    )
    if json:
        for scores_json in results.to_json():
            say_json(scores_json)
        return
    for scores in results:
        show_evaluation(scores)
        if scores.open_set:
            say_grid(scores.open_set.grid)
        if len(results) == 1:
            for grid in (scores.class_grid("recording"), *scores.slice_grids()):
                say_grid(grid)
        if scores.repeats:
            say_grid(scores.seed_grid())
    if len(results) > 1 or seeds > 1:
        say_grid(results.table)
    if len(results) > 1:
        say_grid(results.difference_table)
        say(results.verdict, "bold")
    say_saved({"Tables, splits and predictions": out, "Report": report})


def _refuse(flags: Mapping[str, object], reason: str) -> None:
    for name in (name for name, value in flags.items() if value):
        flag = {"settings": "set", "not_drones": "not-drone"}.get(name, name.replace("_", "-"))
        raise InputError(f"--{flag} {reason}. Drop it.")


def _show_detection(scores: "DetectionScores", json: bool) -> None:
    if json:
        say_json(scores.to_json())
        return
    say(f"{scores.detector}: {scores.headline}\n", "bold")
    for table in scores.tables[1:]:
        say_grid(table)
    for note in scores.notes:
        say(f"Note: {note}")


def say_saved(paths: dict[str, Path | None]) -> None:
    for name, path in paths.items():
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
        say(f"  {name + ' accuracy':<19} {_with_interval(level, measure)}  {remark}")
    if scores.skipped:
        say(f"  Skipped {format_count(len(scores.skipped), 'file')}; the warnings say why.")
    for note in scores.notes:
        say(f"  Note: {note}")
    say()


def _with_interval(scores: "Scores", measure: str) -> str:
    spread, (low, high) = scores.spread(measure), scores.interval(measure)
    folds = "" if spread is None else f" ± {spread:.3f} by fold"
    return f"{getattr(scores, measure):.3f}{folds}, 95% from {low:.2f} to {high:.2f}"
