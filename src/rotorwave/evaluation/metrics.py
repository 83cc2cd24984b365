"""Scores of predictions, and how far they can be trusted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rotorwave.dsp.types import Doubles, Indices, Mask
from rotorwave.evaluation.result_tables import finite

NO_FOLD = -1
MICRO = "micro average"
_RESAMPLES = 2000
_PERMUTATIONS = 50_000
_TAIL = 0.025
_CALIBRATION_BINS = 10


@dataclass(frozen=True, eq=False)
class Scores:
    """Of segments, or of recordings. Classes are positions in a row of ``probabilities``."""

    truth: Indices
    probabilities: Doubles
    groups: Indices
    folds: Indices

    def __len__(self) -> int:
        return len(self.truth)

    def __getitem__(self, rows: Mask | Indices) -> "Scores":
        columns = (self.truth, self.probabilities, self.groups, self.folds)
        return Scores(*(column[rows] for column in columns))  # type: ignore[arg-type]

    @cached_property
    def predicted(self) -> Indices:
        return self.probabilities.argmax(axis=1)

    @property
    def right(self) -> Mask:
        return self.predicted == self.truth

    @cached_property
    def confusion(self) -> Indices:
        """True classes are the rows."""
        count = self.probabilities.shape[1]
        cells = np.bincount(self.truth * count + self.predicted, minlength=count**2)
        return cells.reshape(count, count)

    @property
    def support(self) -> Indices:
        return self.confusion.sum(axis=1)

    @property
    def accuracy(self) -> float:
        return float(self.right.mean())

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that occur."""
        return float(np.nanmean(self.by_class["recall"]))

    @property
    def chance(self) -> float:
        """The balanced accuracy of guessing."""
        return 1 / int(np.count_nonzero(self.support))

    @cached_property
    def by_class(self) -> dict[str, Doubles]:
        """NaN for a class that does not occur. One that is never named has a precision of 0."""
        hits, named = np.diag(self.confusion), self.confusion.sum(axis=0)
        support = np.where(self.support > 0, self.support, np.nan)
        return {
            "precision": hits / np.maximum(named, 1) + 0 * support,
            "recall": hits / support,
            "f1": 2 * hits / (support + named),
        }

    def average(self, per_class: Doubles, *, weighted: bool) -> float:
        known = np.isfinite(per_class)
        weights = self.support[known] if weighted else None
        return float(np.average(per_class[known], weights=weights)) if known.any() else np.nan

    @cached_property
    def roc_curves(self) -> dict[int | str, tuple[Doubles, Doubles]]:
        """False and true positive rates of each class against the rest, and of all pooled."""
        from sklearn.metrics import roc_curve

        is_class = self.truth[:, None] == np.arange(self.probabilities.shape[1])
        curves: dict[int | str, tuple[Doubles, Doubles]] = {
            int(target): roc_curve(is_class[:, target], self.probabilities[:, target])[:2]
            for target in np.flatnonzero((self.support > 0) & (self.support < len(self)))
        }
        return {**curves, MICRO: roc_curve(is_class.ravel(), self.probabilities.ravel())[:2]}

    def auc(self, target: int | str) -> float:
        if target not in self.roc_curves:
            return np.nan
        false_rate, true_rate = self.roc_curves[target]
        return float(np.trapezoid(true_rate, false_rate))

    @cached_property
    def reliability(self) -> tuple[Doubles, Doubles, Indices]:
        """Mean confidence, accuracy and count in each occupied tenth of confidence."""
        confidence = self.probabilities.max(axis=1)
        bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.intp)
        _, bins, counts = np.unique(bins, return_inverse=True, return_counts=True)
        said, was = (np.bincount(bins, values) / counts for values in (confidence, self.right))
        return said, was, counts

    @property
    def calibration_error(self) -> float:
        said, was, counts = self.reliability
        return float(np.average(abs(said - was), weights=counts))

    @property
    def brier_score(self) -> float:
        true = self.probabilities[np.arange(len(self)), self.truth]
        return float(np.mean(np.square(self.probabilities).sum(axis=1) - 2 * true + 1))

    def by_fold(self, measure: str) -> list[float]:
        folds = np.unique(self.folds[self.folds != NO_FOLD])
        return [getattr(self[self.folds == fold], measure) for fold in folds]

    def spread(self, measure: str) -> float | None:
        """The standard deviation over folds, where there are several."""
        values = self.by_fold(measure)
        return float(np.std(values, ddof=1)) if len(values) > 1 else None

    def interval(self, measure: str) -> tuple[float, float]:
        """95%, from resampling whole groups, since a group's members are not independent."""
        low, high = np.quantile(self._resampled[measure], [_TAIL, 1 - _TAIL]).tolist()
        # Where every group is right, or wrong, resampling gives no width. The binomial does.
        sure = _TAIL ** (1 / len(np.unique(self.groups)))
        return (sure if low == 1 else low), (1 - sure if high == 0 else high)

    @property
    def sigmas_above_chance(self) -> float:
        """Balanced accuracy against that of the same answers, dealt to the groups at random."""
        present = self.support > 0
        share = (self.confusion.sum(axis=0) / len(self))[present]
        groups = np.bincount(np.unique([self.truth, self.groups], axis=1)[0])
        variance = np.sum(share * (1 - share) / groups[groups > 0]) * self.chance**2
        return float((self.balanced_accuracy - share.mean()) / np.sqrt(max(variance, 1e-12)))

    def to_json(self) -> dict[str, Any]:
        figures: dict[str, Any] = {"count": len(self)}
        for measure in ("accuracy", "balanced_accuracy"):
            figures |= {
                measure: getattr(self, measure),
                f"{measure}_by_fold": self.by_fold(measure),
                f"{measure}_spread": self.spread(measure),
                f"{measure}_interval": self.interval(measure),
            }
        return figures | {
            "micro_auc": finite(self.auc(MICRO)),
            "calibration_error": self.calibration_error,
            "brier_score": self.brier_score,
            "confusion": self.confusion.tolist(),
        }

    @cached_property
    def _resampled(self) -> dict[str, Doubles]:
        _, groups = np.unique(self.groups, return_inverse=True)
        tallies = np.zeros((groups.max() + 1, 2, self.probabilities.shape[1]))
        np.add.at(tallies, (groups, self.right.astype(np.intp), self.truth), 1)
        # Groups with equal tallies are drawn as one, which keeps 100,000 of them quick.
        kinds, counts = np.unique(tallies, axis=0, return_counts=True)
        draws = np.random.default_rng(0).multinomial(
            len(tallies), counts / len(tallies), _RESAMPLES
        )
        sums = np.tensordot(draws, kinds, 1)
        hits, totals = sums[:, 1], sums.sum(axis=1)
        return {
            "accuracy": hits.sum(axis=1) / totals.sum(axis=1),
            "balanced_accuracy": np.nanmean(hits / np.where(totals > 0, totals, np.nan), axis=1),
        }


def sign_flip_test(parts: Doubles, weights: Doubles) -> tuple[float, float, float]:
    """The two-sided p of a paired difference in accuracy, and the 95% interval that it implies.

    The difference is the sum of independent ``parts``, whose ``weights`` sum to 1. Flipping the
    signs of a random subset reverses the result just where that subset's mean lies beyond it, so
    those means give both figures, and the two cannot disagree.
    """
    kinds, counts = np.unique(
        np.column_stack([parts, weights]).round(15), axis=0, return_counts=True
    )
    rng, (sums, shares) = np.random.default_rng(0), np.zeros((2, _PERMUTATIONS))
    for (part, weight), count in zip(kinds, counts, strict=True):
        taken = rng.binomial(count, 0.5, _PERMUTATIONS)
        sums += part * taken
        shares += weight * taken
    means = (sums / np.maximum(shares, 1e-300)).round(9) + 0.0
    beyond = min(np.count_nonzero(means <= 0), np.count_nonzero(means >= 0))
    # The empty subset tells nothing, and so counts against both ends.
    low = np.quantile(np.where(shares > 0, means, -1), _TAIL, method="lower")
    high = np.quantile(np.where(shares > 0, means, 1), 1 - _TAIL, method="higher")
    return min(1.0, 2 * (int(beyond) + 1) / (_PERMUTATIONS + 1)), float(low), float(high)


def holm_adjusted(p_values: Doubles) -> Doubles:
    """Holm's correction for having made several tests."""
    order = p_values.argsort()
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def mcnemar_p(first_right: Mask, second_right: Mask) -> float:
    """The exact two-sided test that two sets of answers to the same cases are equally good."""
    from scipy.special import bdtr

    only = int((first_right & ~second_right).sum()), int((second_right & ~first_right).sum())
    return min(1.0, 2 * float(bdtr(min(only), sum(only), 0.5)))
