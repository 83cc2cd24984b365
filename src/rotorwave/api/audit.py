"""audit."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from rotorwave.api.evaluate import labelled_trials, with_invocation
from rotorwave.api.inputs import Data, DataOptions, as_texts, open_dataset
from rotorwave.api.model_choice import ModelChoice, Settings, as_list, choose_models, is_saved
from rotorwave.core.errors import InputError, record_warnings
from rotorwave.core.files import PathLike, check_output
from rotorwave.evaluation.audit.runner import Audit, choose_studies, run_audit
from rotorwave.evaluation.folds import GROUPED, SHUFFLED, SplitPlan
from rotorwave.evaluation.result_files import check_results_folder, save_tables
from rotorwave.models.method import Run
from rotorwave.models.registry import DEFAULT_MODEL


def audit(
    data: Data,
    model: ModelChoice | Sequence[ModelChoice] = DEFAULT_MODEL,
    *,
    only: str | Sequence[str] | None = None,
    skip: str | Sequence[str] | None = None,
    split: str | None = None,
    folds: int = 5,
    segment_ms: float | None = None,
    epochs: int | None = None,
    settings: Settings | None = None,
    seed: int = 0,
    device: str = "auto",
    report: PathLike | None = None,
    out: PathLike | None = None,
    **options: Unpack[DataOptions],
) -> Audit:
    """Study what the score of one model or several rests on.

    ``only`` and ``skip`` name studies. ``out`` is a folder for the tables, as CSV and LaTeX.
    """
    names = as_list(model) or [DEFAULT_MODEL]
    if any(map(is_saved, names)):
        raise InputError("An audit trains many times. Give the model's name, not a file.")
    studies = choose_studies(as_texts(only), as_texts(skip))
    page = None if report is None else check_output(report, suffix=".html")
    if out is not None:
        check_results_folder(Path(out))
    with record_warnings() as warnings:
        methods = choose_models(names, segment_ms, settings, epochs)
        catalog, plan = open_dataset(data, **options), SplitPlan(split or GROUPED, folds, seed)
        if plan.check(catalog.condition_names) == SHUFFLED:
            raise InputError(
                "Every study would leak on a shuffled split. Drop --split to see the gap."
            )
        result = run_audit(labelled_trials(catalog, methods, plan, Run(seed, device)), studies)
    result = replace(result, evaluations=with_invocation(result.evaluations, options, warnings))
    if out is not None:
        save_tables([result.evaluations.table, *result.tables], Path(out))
    if page:
        from rotorwave.reports.audit_report import write_audit_report

        write_audit_report(page, result)
    return result
