"""The ways to divide a catalog's segments into training and test parts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rotorwave.core.errors import InputError, warn
from rotorwave.datasets.catalog import in_order
from rotorwave.datasets.splits import check_folds, grouped_folds, holdout_parts
from rotorwave.dsp.types import Indices, Mask
from rotorwave.models.catalog_features import CatalogFeatures

GROUPED, SHUFFLED, HOLDOUT = "grouped", "shuffled", "holdout"
LEAK_NOTE = (
    "This split LEAKS: segments of one recording lie on both sides of it, so a model can score by "
    "recognising the recording. Use it only to compare with papers that do the same."
)
_ALIASES = {"group": GROUPED, "kfold": GROUPED, "hold_out": HOLDOUT, "loro": "run"}
_LEAVE_ONE_OUT = re.compile(r"(?:leave_one_(?:out[:=])?)?(.+?)(?:_out)?")
# Each value costs a fit, so a column with more is surely not meant.
_MAX_HELD_OUT_VALUES = 100


@dataclass(frozen=True, eq=False)
class Fold:
    """Positions among the segments. Without ``validation``, a model picks its own."""

    name: str
    train: Indices
    test: Indices
    validation: Indices = field(default_factory=lambda: np.empty(0, np.intp))


@dataclass(frozen=True, eq=False)
class Split:
    name: str
    description: str
    folds: Sequence[Fold] = ()
    leaks: bool = False
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class SplitPlan:
    """``name`` is grouped, shuffled, holdout, or a column whose values are held out in turn."""

    name: str = GROUPED
    folds: int = 5
    seed: int = 0

    def check(self, columns: Sequence[str]) -> str:
        """The split's own name or its column's, before any feature is computed."""
        check_folds(self.folds)
        typed = re.sub(r"[-\s]", "_", self.name.strip().casefold())
        match = _LEAVE_ONE_OUT.fullmatch(typed)
        known = {name.casefold(): name for name in (*columns, GROUPED, SHUFFLED, HOLDOUT)}
        for name in (_ALIASES.get(typed, typed), match[1] if match else ""):
            if name in known:
                return known[name]
        found = ", ".join(columns) or "none; a CSV label table can add them"
        raise InputError(
            f"--split {self.name}: use {GROUPED}, {HOLDOUT}, {SHUFFLED}, or a column whose values "
            f"are to be left out in turn, such as run or session. This dataset's columns: {found}."
        )

    def divide(self, data: CatalogFeatures) -> Split:
        name = self.check(data.catalog.condition_names)
        if name == SHUFFLED:
            return self._shuffled(data)
        contents = [recording.content for recording in data.recordings]
        if copies := len(contents) - len(set(contents)):
            warn(
                f"{data.catalog.name}: {copies} recording(s) are copies of others, and are never "
                "tested on a model that has seen their originals."
            )
        if name == GROUPED:
            return self._grouped(data)
        return self._holdout(data) if name == HOLDOUT else _leave_one_out(data, name)

    def _grouped(self, data: CatalogFeatures) -> Split:
        labels = [entry.label for entry in data.catalog]
        fold_of = grouped_folds(
            data.catalog.name, labels, data.groups, folds=self.folds, seed=self.seed
        )
        folds = _rotate(fold_of[data.segment_recordings])
        description = f"{len(folds)} folds, {_unit(data)} kept whole"
        return Split(GROUPED, description, folds, notes=_absences(data, folds))

    def _shuffled(self, data: CatalogFeatures) -> Split:
        targets = data.segment_targets
        if (counts := np.bincount(targets)).min() < 2:
            raise InputError(
                f"{data.catalog.name}: {data.classes[counts.argmin()]} has one segment, which "
                "cannot be both learned and tested. Add recordings, or shorten --segment-ms."
            )
        order = np.random.default_rng(self.seed).permutation(len(targets))
        fold_of = np.empty(len(targets), np.intp)
        fold_of[order[targets[order].argsort(kind="stable")]] = np.arange(len(order)) % self.folds
        folds = _rotate(fold_of)
        description = f"{len(folds)} folds of shuffled segments, which LEAKS"
        return Split(SHUFFLED, description, folds, True, [LEAK_NOTE, *_absences(data, folds)])

    def _holdout(self, data: CatalogFeatures) -> Split:
        labels = [entry.label for entry in data.catalog]
        part_of = holdout_parts(data.catalog.name, labels, data.groups, seed=self.seed)
        parts = train, test, validation = [data.segments_of(part_of == x) for x in range(3)]
        shares = "/".join(f"{100 * len(parts[x]) / len(data.features):.0f}" for x in (0, 2, 1))
        description = f"one {shares} hold-out, {_unit(data)} kept whole"
        return Split(HOLDOUT, description, [Fold("test", train, test, validation)])


def _leave_one_out(data: CatalogFeatures, column: str) -> Split:
    """A recording without a value, as background often is, is trained on and never tested."""
    name, values = data.catalog.name, data.catalog.column(column)
    distinct = in_order(values)
    if not 2 <= len(distinct) <= _MAX_HELD_OUT_VALUES:
        raise InputError(
            f"{name}: {column} has {len(distinct)} value(s), and leaving one out needs from 2 to "
            f"{_MAX_HELD_OUT_VALUES}. Use another column, or --group {column}."
        )
    folds = []
    for value in distinct:
        test: Mask = np.array([own == value for own in values])
        train = ~np.isin(data.groups, data.groups[test])
        if missing := _lacking(data, data.targets[train]):
            raise InputError(
                f"{name}: without {column} {value}, and the groups that reach into it, no "
                f"recording of {', '.join(missing)} is left to learn from. Record it under "
                f"another {column} too, or leave it out with --where 'label!={missing[0]}'."
            )
        folds.append(Fold(str(value), data.segments_of(train), data.segments_of(test)))
    notes = _absences(data, folds)
    if untested := values.count(None):
        notes.append(f"{untested} recording(s) have no {column}, and were only trained on.")
    description = f"each of {len(folds)} values of {column} left out in turn"
    return Split(f"leave-one-{column}-out", description, folds, notes=notes)


def _rotate(fold_of_segment: Indices) -> list[Fold]:
    tests = (fold_of_segment == fold for fold in np.unique(fold_of_segment))
    return [
        Fold(str(number), np.flatnonzero(~test), np.flatnonzero(test))
        for number, test in enumerate(tests, 1)
    ]


def _unit(data: CatalogFeatures) -> str:
    return "recordings" if data.groups.max() + 1 == len(data.groups) else "groups"


def _lacking(data: CatalogFeatures, targets: Indices) -> list[str]:
    counts = np.bincount(targets, minlength=len(data.classes))
    return [data.classes[target] for target in np.flatnonzero(counts == 0)]


def _absences(data: CatalogFeatures, folds: Sequence[Fold]) -> list[str]:
    absent = {name for fold in folds for name in _lacking(data, data.segment_targets[fold.test])}
    if not absent:
        return []
    return [
        f"Some folds have no {', '.join(sorted(absent))} to test. Scores are pooled over all "
        "folds, but their spread compares folds with different classes."
    ]
