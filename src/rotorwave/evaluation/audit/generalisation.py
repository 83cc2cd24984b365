"""How the score depends on the split: across conditions, and with a leak."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from rotorwave.core.errors import InputError
from rotorwave.datasets.catalog import in_order
from rotorwave.evaluation.audit.study import NotApplicable, Outcome, Study
from rotorwave.evaluation.audit.subject import Subject, only_recordings
from rotorwave.evaluation.cross_validation import Trial
from rotorwave.evaluation.fits import Fit
from rotorwave.evaluation.folds import SHUFFLED, Fold
from rotorwave.evaluation.result_tables import ResultTable

RUN = "run"
SAME, OTHER = "same condition", "other conditions"
_MAX_CONDITION_VALUES = 8
_NOTABLE = 0.05


def _leak_gap(subject: Subject) -> Outcome:
    trial, data = subject.trial, subject.data
    if data.groups.max() + 1 == len(data.features):
        raise NotApplicable("each group is a single segment, so no split can keep more together")
    honest = trial.predictions.accuracies
    leaking = replace(trial, plan=replace(trial.plan, name=SHUFFLED)).predictions.accuracies
    gap = {name: leaking[name] - honest[name] for name in honest}
    cells = {trial.split.name: honest, "shuffled (LEAKS)": leaking}
    grids = [
        ResultTable("leak", "The same model on both splits", "Split", cells, "bars"),
        ResultTable("leak_gap", "The leak gap", "", {"shuffled minus honest": gap}),
    ]
    remark = (
        f"A shuffled split, which leaks, would raise {subject.name}'s segment accuracy from "
        f"{honest['segment_accuracy']:.2f} to {leaking['segment_accuracy']:.2f}. Do not compare "
        "its score with one that was made that way."
    )
    return Outcome(grids, remarks=[remark] * (gap["segment_accuracy"] >= _NOTABLE))


def transfer(subject: Subject, *, only: str | None = None, rotate: bool = True) -> Outcome:
    """Without ``rotate``, only the last fold is held out, and other conditions are tested whole."""
    columns = {
        name: values
        for name, values in subject.conditions.items()
        if name != RUN and only in (None, name) and len(in_order(values)) <= _MAX_CONDITION_VALUES
    }
    if not columns:
        raise NotApplicable(
            "the dataset has no condition, such as interference or session, that is crossed with "
            "the classes; a CSV label table can add one"
        )
    grids, remarks, refusals = [], [], []
    for name in columns:
        try:
            trial = _with_classes_in_every_condition(subject.trial, name)
            cells = _matrix(trial, name, rotate=rotate)
        except (InputError, NotApplicable) as error:
            refusals.append(f"no matrix for {name}: {error}")
            continue
        matrix = np.array([list(row.values()) for row in cells.values()])
        same, other = np.diag(matrix).mean(), matrix[~np.eye(len(matrix), dtype=bool)].mean()
        absent = [x for x in subject.data.classes if x not in trial.data.classes]
        title = f"Segment accuracy across {name}" + f", without {', '.join(absent)}" * bool(absent)
        means = {name: {SAME: same, OTHER: other, "drop": same - other}}
        grids += [
            ResultTable(f"transfer_{name}", title, "Trained on (rows), tested on", cells, "matrix"),
            ResultTable(f"transfer_{name}_means", "Means", "Condition", means),
        ]
        if same - other >= _NOTABLE:
            remarks.append(
                f"{subject.name} scores {same:.2f} under the {name} that it was trained on, and "
                f"{other:.2f} under another. Train on every {name} that it will meet."
            )
    if not grids:
        raise NotApplicable("; ".join(refusals))
    return Outcome(grids, remarks=[*remarks, *(f"There is {text}." for text in refusals)])


def _with_classes_in_every_condition(trial: Trial, column: str) -> Trial:
    """Split by run where there are runs, and otherwise into groups within each condition."""
    data, values = trial.data, trial.data.catalog.column(column)
    groups: dict[tuple[int, Any], set[int]] = {}
    for target, value, group in zip(data.targets, values, data.groups, strict=True):
        groups.setdefault((target, value), set()).add(group)
    distinct = in_order(values)
    complete = [
        all(len(groups.get((target, value), ())) > 1 for value in distinct)
        for target in range(len(data.classes))
    ]
    if sum(complete) < 2:
        raise NotApplicable(f"fewer than two classes have two groups under every {column}")
    chosen = [complete[t] and v is not None for t, v in zip(data.targets, values, strict=True)]
    return trial.refit(only_recordings(data, chosen))


def _matrix(trial: Trial, column: str, *, rotate: bool) -> dict[str, dict[str, float]]:
    data = trial.data
    values = np.array(data.catalog.column(column), object)
    distinct, groups = in_order(values), data.groups[data.segment_recordings]
    condition = np.array([distinct.index(value) for value in values])[data.segment_recordings]
    cells = {}
    for row, value in enumerate(distinct):
        own = np.flatnonzero(condition == row)
        inner = trial.refit(only_recordings(data, list(values == value)))
        folds = replace(trial.plan, name="grouped").divide(inner.data).folds
        with suppress(InputError):
            folds = replace(trial.plan, name=RUN).divide(inner.data).folds
        hits, totals = np.zeros((2, len(distinct)))
        for fold in folds if rotate else folds[-1:]:
            train = own[fold.train]
            others = np.flatnonzero((condition != row) & ~np.isin(groups, groups[train]))
            test = np.concatenate([own[fold.test], others])
            fit = Fit(data, Fold(fold.name, train, test), trial.run, trial.remember)
            named = fit.predict(data).argmax(axis=1)
            hits += np.bincount(condition[test], named == data.segment_targets[test], len(hits))
            totals += np.bincount(condition[test], minlength=len(totals))
        if not totals.all():
            raise NotApplicable(f"groups reach across {column}, which leaves nothing unseen")
        cells[str(value)] = dict(zip(map(str, distinct), (hits / totals).tolist(), strict=True))
    return cells


LEAK = Study(
    "leak",
    "Leak gap",
    "The model is scored again with segments shuffled into folds, as many papers do. The gap is "
    "what recognising the recording is worth.",
    _leak_gap,
)
TRANSFER = Study(
    "transfer",
    "Transfer across conditions",
    "The model is trained under one condition and tested under each. On the diagonal it is tested "
    "on held-out runs, or held-out groups where there are no runs.",
    transfer,
)
