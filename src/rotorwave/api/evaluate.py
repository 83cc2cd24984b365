"""evaluate and compare."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

from rotorwave.api.inputs import Data, DataOptions, open_dataset
from rotorwave.api.model_choice import ModelChoice, Settings, as_list, choose_models, is_saved
from rotorwave.core.errors import InputError, record_warnings
from rotorwave.core.files import PathLike, check_output
from rotorwave.datasets.catalog import Catalog
from rotorwave.evaluation.comparison import Comparison
from rotorwave.evaluation.cross_validation import Trial, prepare_trials
from rotorwave.evaluation.folds import GROUPED, SplitPlan
from rotorwave.evaluation.held_out import score_model
from rotorwave.evaluation.open_set import hold_out_classes, meet_strangers
from rotorwave.evaluation.results import Evaluation
from rotorwave.models.method import Method, Run
from rotorwave.models.model import Model
from rotorwave.models.model_file import as_model
from rotorwave.models.registry import DEFAULT_MODEL
from rotorwave.models.training import train_model

if TYPE_CHECKING:
    from rotorwave.evaluation.detection.scores import DetectionScores

Candidate = ModelChoice | PathLike | Model


class TrialOptions(DataOptions, total=False):
    """As the flags of the same names. ``settings`` are those after --set."""

    split: str | None
    folds: int
    segment_ms: float | None
    epochs: int | None
    settings: Settings | None
    seed: int
    device: str
    report: PathLike | None


class EvaluateOptions(TrialOptions, total=False):
    test: Data | None
    out: PathLike | None
    open_set: bool
    seeds: int


@overload
def evaluate(data: Data, *, detection: Literal[True], **options: Any) -> "DetectionScores": ...
@overload
def evaluate(
    data: Data, model: Candidate = ..., **options: Unpack[EvaluateOptions]
) -> Evaluation: ...
def evaluate(
    data: Data, model: Candidate | None = None, *, detection: bool = False, **options: Any
) -> "Evaluation | DetectionScores":
    """Score a model on recordings that it has not seen. `compare` describes the options.

    With ``detection`` it scores a detector's boxes, and is `evaluate_detection`.

    Examples
    --------
    >>> classes = ["background", "dji-mini-3"]
    >>> data = rotorwave.simulate("dataset", "data", classes=classes, runs=1, duration_s=0.005)
    >>> scores = evaluate(data, "psd-lda,n_fft=64", split="interference")
    >>> scores.folds, scores.origin
    (4, 'simulated')
    """
    if not detection:
        return compare(data, [DEFAULT_MODEL if model is None else model], **options)[0]
    if model is not None:
        raise InputError("Detection is scored without a model. Drop one of the two.")
    from rotorwave.api.detection_scores import evaluate_detection

    return evaluate_detection(data, **options)


def compare(
    data: Data,
    models: Sequence[Candidate],
    *,
    split: str | None = None,
    folds: int = 5,
    test: Data | None = None,
    segment_ms: float | None = None,
    epochs: int | None = None,
    settings: Settings | None = None,
    seed: int = 0,
    seeds: int = 1,
    device: str = "auto",
    report: PathLike | None = None,
    out: PathLike | None = None,
    open_set: bool = False,
    **options: Unpack[DataOptions],
) -> Comparison:
    """Score several models on the same recordings and folds.

    A name is cross-validated on ``data``: ``split`` is grouped, holdout, shuffled, or a column
    whose values are left out in turn. With ``test``, it is trained on ``data`` and scored there.
    A saved model is scored on ``test`` if that is given, and else on ``data``.
    Settings of one model alone follow its name, as in ``"psd-lda,n_fft=256"``.
    ``seeds`` repeats it all with so many seeds, counted up from ``seed``.
    ``out`` is a folder for the splits and predictions as Parquet, and the tables as CSV and LaTeX.
    ``open_set`` also scores `unknown`, on classes held out in turn or on those only ``test`` has.
    """
    saved = {x: as_model(x) for x in as_list(models) if is_saved(x)}
    names = [x for x in as_list(models) if not is_saved(x)]
    _check_design(names, bool(saved), split=split, has_test=test is not None)
    if not names and (segment_ms or epochs or settings):
        raise InputError(
            "A saved model has its own settings. Drop --segment-ms, --epochs and --set."
        )
    if seeds < 1 or (seeds > 1 and not names):
        raise InputError(f"--seeds is {seeds}. Give 1 or more, and only 1 for a saved model.")
    page = None if report is None else check_output(report, suffix=".html")
    if out is not None:
        from rotorwave.evaluation import result_files

        result_files.check_results_folder(Path(out))
    runs = [Run(seed + repeat, device) for repeat in range(seeds)]
    with record_warnings() as warnings:
        methods = choose_models(names, segment_ms, settings, epochs) if names else {}
        catalog = open_dataset(data, **options)
        if test is None and not saved:
            trials = labelled_trials(
                catalog, methods, SplitPlan(split or GROUPED, folds, seed), runs[0]
            )
            scores = [_cross_validated(trial, runs, open_set) for trial in trials]
        else:
            unseen = catalog if test is None else _open_test(test, options)
            scores = []
            for name, method in methods.items():
                method = replace(method, unknowns=open_set)
                trained = (train_model(catalog, method, run) for run in runs)
                scores.append(_tested(name, trained, unseen, open_set))
            for source, model in saved.items():
                name = model.method.name if source is model else str(source)
                if any(name == earlier.model for earlier in scores):
                    name += f" ({len(scores) + 1})"
                scores.append(_tested(name, [model], unseen, open_set))
    results = with_invocation(scores, options, warnings)
    if out is not None:
        result_files.save_results(results, Path(out))
    if page:
        from rotorwave.reports.evaluation_report import write_evaluation_report

        write_evaluation_report(page, results)
    return results


def labelled_trials(
    catalog: Catalog, methods: Mapping[str, Method], plan: SplitPlan, run: Run
) -> list[Trial]:
    trials = prepare_trials(catalog, list(methods.values()), plan, run)
    return [replace(trial, label=label) for trial, label in zip(trials, methods, strict=True)]


def with_invocation(
    evaluations: Iterable[Evaluation], options: DataOptions, warnings: Sequence[str]
) -> Comparison:
    return Comparison(
        replace(x, invocation=x.invocation.with_choices(options, warnings)) for x in evaluations
    )


def _cross_validated(trial: Trial, runs: Sequence[Run], open_set: bool) -> Evaluation:
    unknowns = hold_out_classes(trial) if open_set else None
    first, *repeats = (trial.reseeded(run.seed).evaluation() for run in runs)
    return replace(first, repeats=repeats, open_set=unknowns)


def _tested(name: str, models: Iterable[Model], unseen: Catalog, open_set: bool) -> Evaluation:
    """``models`` are one model from each seed."""
    first = next(remaining := iter(models))
    unknowns = meet_strangers(first, unseen) if open_set else None
    scores = score_model(first, unseen, name=name)
    repeats = [score_model(model, unseen, name=name) for model in remaining]
    return replace(scores, repeats=repeats, open_set=unknowns)


def _open_test(test: Data, options: DataOptions) -> Catalog:
    """An open catalog is taken as it is, which lets the two sides differ in their options."""
    return test if isinstance(test, Catalog) else open_dataset(test, **options)


def _check_design(
    names: Sequence[ModelChoice], saved: bool, *, split: str | None, has_test: bool
) -> None:
    if not (names or saved):
        raise InputError("No model was given. Give at least one, by name or as a file.")
    if split and (has_test or saved):
        tested = "--test" if has_test else "A saved model"
        raise InputError(f"{tested} leaves nothing to split. Drop --split.")
    if names and saved and not has_test:
        raise InputError(
            "A saved model is scored on all of DATA and any other on folds of it, which cannot "
            "be compared. Give --test DATA for both, or evaluate them one at a time."
        )
