"""The segments that one fit learns from, and the part of them that it validates on."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rotorwave.core.cache import digest
from rotorwave.dsp.types import Floats, Indices, Mask
from rotorwave.features.rows import Rows

# A class gives a group to validation only while it keeps this many, and half of its segments.
_MIN_TRAINING_GROUPS = 2
_KEPT_EXAMPLES = 3000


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


@dataclass(frozen=True, eq=False)
class KeptExamples:
    """Some of a model's examples, kept in its file so that it can be fitted again with more."""

    features: NDArray[np.float16]
    targets: Indices
    groups: Indices
    augmented: Mask
    recordings: Indices

    @classmethod
    def of(cls, examples: Examples, seed: int) -> "KeptExamples":
        most = max(20, _KEPT_EXAMPLES // (2 * examples.class_count))
        real, copies = (
            examples[examples.augmented == x].thinned(most, seed) for x in (False, True)
        )
        some = _concatenated(real, copies)
        features = some.features.read().astype(np.float16)
        return cls(features, some.targets, some.groups, some.augmented, some.recordings)

    def joined(self, added: Examples, positions: Indices) -> Examples:
        """With the examples of other recordings, whose classes go to these ``positions``."""
        count = int(max(self.targets.max(), positions.max())) + 1
        features = Rows.of(self.features.astype(np.float32))
        return _concatenated(
            Examples(features, self.targets, count, self.groups, self.augmented, self.recordings),
            replace(
                added,
                targets=positions[added.targets],
                groups=added.groups + self.groups.max() + 1,
                recordings=added.recordings + self.recordings.max() + 1,
            ),
        )


def _concatenated(first: Examples, second: Examples) -> Examples:
    targets, groups, augmented, recordings = (
        np.concatenate([getattr(first, name), getattr(second, name)])
        for name in ("targets", "groups", "augmented", "recordings")
    )
    features = Rows.join([first.features, second.features])
    return Examples(features, targets, first.class_count, groups, augmented, recordings)
