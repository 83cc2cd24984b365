"""Splitting recordings so that no group lies on both sides."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from rotorwave.core.errors import InputError, warn
from rotorwave.dsp.types import Indices

_HOLDOUT_SHARES = (0.75, 0.10, 0.15)


def join_groups(groups: Sequence[Hashable], contents: Sequence[Hashable]) -> Indices:
    """Number the groups, as one wherever they share a recording's content: a copy is a leak."""
    parents: dict[Hashable, Hashable] = {group: group for group in groups}

    def root(group: Hashable) -> Hashable:
        while parents[group] != group:
            parents[group] = parents[parents[group]]
            group = parents[group]
        return group

    first_group_with: dict[Hashable, Hashable] = {}
    for group, content in zip(groups, contents, strict=True):
        parents[root(group)] = root(first_group_with.setdefault(content, group))
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(root(group), len(numbers)) for group in groups])


def check_folds(folds: int) -> None:
    if folds < 2:
        raise InputError(f"--folds is {folds}. Cross-validation needs at least 2.")


def grouped_folds(
    name: str, labels: Sequence[str], groups: Indices, *, folds: int, seed: int
) -> Indices:
    """Each recording's fold. Groups stay whole, and each class is spread as evenly as it can be.

    Every class is in the training part of every fold; where that cannot be, this says why.
    """
    check_folds(folds)
    classes, counts = _class_counts(labels, groups)
    if (lone := np.count_nonzero(counts, axis=0) < 2).any():
        raise InputError(
            f"{name}: all recordings of {', '.join(classes[lone])} are in one group (or are copies "
            "of one file), so none can be tested on a model that has seen the class but not the "
            "group. Add another recording, or leave the class out with --where "
            f"'label!={classes[lone][0]}'."
        )
    if len(counts) < folds:
        warn(f"{name}: has only {len(counts)} groups, so it gets as many folds, not {folds}.")
        folds = len(counts)
    fold_of_recording = _deal(counts, np.ones(folds), seed)[groups]
    folds_of_class = defaultdict(set)
    for label, fold in zip(labels, fold_of_recording, strict=True):
        folds_of_class[label].add(fold)
    for label in (label for label, used in folds_of_class.items() if len(used) < 2):
        raise InputError(
            f"{name}: the groups that hold {label} fell into one fold, which leaves nothing to "
            "learn it from. Give more --folds or another --seed."
        )
    return fold_of_recording


def holdout_parts(name: str, labels: Sequence[str], groups: Indices, *, seed: int) -> Indices:
    """Each recording's part: 0 to train on, 1 to test and 2 to validate, with groups whole."""
    classes, counts = _class_counts(labels, groups)
    part_of_group = _deal(counts, np.array(_HOLDOUT_SHARES), seed)
    for part in range(len(_HOLDOUT_SHARES)):
        if (absent := counts[part_of_group == part].sum(axis=0) == 0).any():
            raise InputError(
                f"{name}: has too few groups of {', '.join(classes[absent])} to put one each in "
                "training, validation and test. Add recordings, or use the default --split."
            )
    return part_of_group[groups]


def _class_counts(labels: Sequence[str], groups: Indices) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and each group's recordings of each."""
    classes, targets = np.unique(labels, return_inverse=True)
    counts = np.zeros((groups.max() + 1, len(classes)))
    np.add.at(counts, (groups, targets), 1)
    return classes, counts


def _deal(counts: np.ndarray, sizes: np.ndarray, seed: int) -> Indices:
    """Give each group, largest first, to the fold that has least of its classes for its size.

    scikit-learn's StratifiedGroupKFold does the like, but refuses classes smaller than the
    number of folds and takes minutes over 100,000 groups.
    """
    shares = counts / counts.sum(axis=0)
    order = np.random.default_rng(seed).permutation(len(counts))
    order = order[np.argsort(-shares[order].max(axis=1), kind="stable")]
    held = np.zeros((len(sizes), counts.shape[1]))
    fold_of_group = np.empty(len(counts), np.intp)
    for group in order:
        crowding = np.round(held @ shares[group], 12)
        fold_of_group[group] = fold = np.lexsort((held.sum(axis=1), crowding))[0]
        held[fold] += shares[group] / sizes[fold]
    return fold_of_group
