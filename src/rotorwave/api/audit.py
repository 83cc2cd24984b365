"""audit."""

from collections.abc import Sequence
from typing import Unpack

from rotorwave.api.deployment import is_model_file
from rotorwave.api.inputs import Data, DataOptions, as_texts, open_dataset
from rotorwave.api.train import Settings, configure
from rotorwave.core.errors import InputError
from rotorwave.core.files import PathLike, check_output
from rotorwave.evaluation.audit.runner import Audit, choose_studies, run_audit
from rotorwave.evaluation.cross_validation import prepare_trials
from rotorwave.evaluation.folds import GROUPED, SHUFFLED, SplitPlan
from rotorwave.models.method import Run
from rotorwave.models.registry import DEFAULT_MODEL


def audit(
    data: Data,
    model: str | Sequence[str] = DEFAULT_MODEL,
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
    **options: Unpack[DataOptions],
) -> Audit:
    """Study what the score of one model or several rests on. ``only`` and ``skip`` name studies."""
    names = as_texts(model) or [DEFAULT_MODEL]
    for name in filter(is_model_file, names):
        raise InputError(f"{name}: an audit trains many times. Give the model's name, not a file.")
    methods = list(dict.fromkeys(configure(names, segment_ms, settings, epochs)))
    studies = choose_studies(as_texts(only), as_texts(skip))
    page = None if report is None else check_output(report, suffix=".html")
    catalog, plan = open_dataset(data, **options), SplitPlan(split or GROUPED, folds, seed)
    if plan.check(catalog.condition_names) == SHUFFLED:
        raise InputError("Every study would leak on a shuffled split. Drop --split to see the gap.")
    result = run_audit(prepare_trials(catalog, methods, plan, Run(seed, device)), studies)
    if page:
        from rotorwave.reports.audit_report import write_audit_report

        write_audit_report(page, result)
    return result
