"""The segments that one fit learns from, and the part of them that it validates on."""

from dataclasses import dataclass

import numpy as np

from rotorwave.core.cache import digest
from rotorwave.dsp.types import Floats, Indices, Mask
from rotorwave.features.rows import Rows

# A class gives a group to validation only while it keeps this many, and half of its segments.
_MIN_TRAINING_GROUPS = 2


@dataclass(frozen=True, eq=False)
class Examples:
    """``targets`` count from 0, and every class has some. ``augmented`` marks the copies."""

    features: Rows
    targets: Indices
    class_count: int
    groups: Indices
    augmented: Mask
    recordings: Indices
    # Where a split has set validation data aside, `split` does not choose its own.
    validation_groups: Indices | None = None

    @classmethod
    def of(cls, features: Floats | Rows, targets: Indices) -> "Examples":
        """Rows that have nothing to do with one another."""
        count = len(targets)
        classes = int(targets.max()) + 1
        rows = np.arange(count)
        return cls(Rows.of(features), targets, classes, rows, np.zeros(count, bool), rows)

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: Indices | Mask) -> "Examples":
        return Examples(
            self.features[rows],
            self.targets[rows],
            self.class_count,
            self.groups[rows],
            self.augmented[rows],
            self.recordings[rows],
        )

    def thinned(self, most: int, seed: int) -> "Examples":
        """At most so many of each class."""
        order = np.random.default_rng(seed).permutation(len(self))
        kept = [order[self.targets[order] == target][:most] for target in range(self.class_count)]
        return self[np.sort(np.concatenate(kept))]

    def alternate(self, first: int) -> tuple["Examples", "Examples"]:
        """Two thirds and a third of each class, regardless of groups. For when there are few."""
        aside = np.zeros(len(self), bool)
        for target in range(self.class_count):
            if len(rows := np.flatnonzero(self.targets == target)) > 1:
                aside[rows[first::3]] = True
        return self[~aside], self[aside]

    def fingerprint(self) -> str:
        return digest(self.features.fingerprint(), self.targets.tobytes(), self.groups.tobytes())

    def split(self, share: float, seed: int) -> tuple["Examples", "Examples"]:
        """Training and validation examples that share no group. The latter hold no copies.

        Validation is left empty unless most classes can spare a group, since a score on a few
        classes would favour a model that knows only those.
        """
        real = ~self.augmented
        if self.validation_groups is not None:
            aside = np.isin(self.groups, self.validation_groups)
            return self[~aside], self[aside & real]
        _, groups = np.unique(self.groups, return_inverse=True)
        counts = np.zeros((groups.max() + 1, self.class_count))
        np.add.at(counts, (groups[real], self.targets[real]), 1)
        totals, groups_left = counts.sum(axis=0), np.count_nonzero(counts, axis=0)
        held, taken = np.zeros(self.class_count), np.zeros(len(counts), bool)
        for group in np.random.default_rng(seed).permutation(len(counts)):
            present = counts[group] > 0
            wanted = held + counts[group] / 2 * (held > 0) < share * totals
            spare = (groups_left > _MIN_TRAINING_GROUPS) & (held + counts[group] <= totals / 2)
            if wanted[present].any() and spare[present].all():
                taken[group] = True
                held += counts[group]
                groups_left -= present
        if 2 * np.count_nonzero(held) <= self.class_count:
            taken[:] = False
        return self[~taken[groups]], self[taken[groups] & real]
