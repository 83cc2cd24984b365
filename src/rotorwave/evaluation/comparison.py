"""Several models on the same recordings: who leads, by how much, and whether chance explains it."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from rotorwave.core.display import Displayable
from rotorwave.evaluation.metrics import holm_adjusted, sign_flip_test
from rotorwave.evaluation.result_tables import Figure, ResultTable
from rotorwave.evaluation.results import Evaluation

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Difference:
    """``first``'s balanced accuracy minus ``second``'s, on the recordings that both were tested on.

    ``p`` and the 95% interval are from swapping the two models' answers on whole groups.
    ``p_holm`` allows for the other pairs of the comparison.
    """

    first: str
    second: str
    difference: float
    low: float
    high: float
    p: float
    p_holm: float
    groups: int

    @property
    def significant(self) -> bool:
        return self.p_holm < SIGNIFICANCE


class Comparison(list[Evaluation], Displayable):
    """One `Evaluation` for each model, in the order that they were given."""

    def __repr__(self) -> str:
        return "\n".join([*map(repr, self), *([self.verdict] if len(self) > 1 else [])])

    @property
    def ranked(self) -> list[Evaluation]:
        """By balanced accuracy, the mean over seeds."""
        return sorted(self, key=lambda x: -_means(x)["balanced_accuracy"])

    @cached_property
    def differences(self) -> list[Difference]:
        """Of every pair that shares recordings, the better first."""
        pairs = [x for pair in combinations(self.ranked, 2) if (x := _difference(*pair))]
        adjusted = holm_adjusted(np.array([pair.p for pair in pairs]))
        return [replace(x, p_holm=p) for x, p in zip(pairs, adjusted.tolist(), strict=True)]

    @property
    def winner(self) -> str | None:
        """The model that beats every other by more than chance would, if there is one."""
        best = self.ranked[0].model
        wins = [x for x in self.differences if x.first == best and x.significant]
        return best if 0 < sum(x.difference > 0 for x in wins) == len(self) - 1 else None

    @property
    def verdict(self) -> str:
        best = self.ranked[0].model
        if not (pairs := [x for x in self.differences if x.first == best]):
            return f"No other model was tested on the same recordings as {best}."
        pair = pairs[0] if self.winner else max(pairs, key=lambda x: x.p_holm)
        corrected = f" after Holm's correction for {len(self.differences)} pairs" * (len(self) > 2)
        lead = (
            f"leads {pair.second} by {pair.difference:.3f} in balanced accuracy (95% from "
            f"{pair.low:.3f} to {pair.high:.3f}, p = {pair.p_holm:.2g}{corrected})"
        )
        leak = " The split LEAKS, so this says nothing about new recordings." * self.leaks
        if self.winner:
            return f"{best} wins. It {lead}.{leak}"
        if abs(pair.difference) < 1e-12:
            return f"No winner: {best} and {pair.second} have the same balanced accuracy.{leak}"
        return f"No clear winner: {best} {lead}, which chance can explain.{leak}"

    @property
    def leaks(self) -> bool:
        return any(x.leaks for x in self)

    @property
    def table(self) -> ResultTable:
        """Each model's scores and costs."""
        cells = {x.model: {**_means(x), **_uncertainty(x), **asdict(x.cost)} for x in self}
        drawn = list(self[0].tested.accuracies)
        return ResultTable(
            "comparison", self._title("Models compared"), "Model", cells, "bars", drawn
        )

    @property
    def difference_table(self) -> ResultTable:
        cells = {
            f"{x.first} − {x.second}": {
                "difference": x.difference,
                "95%_from": x.low,
                "95%_to": x.high,
                "p": x.p,
                **({"p_after_Holm": x.p_holm} if len(self.differences) > 1 else {}),
                "groups": x.groups,
            }
            for x in self.differences
        }
        title = self._title("Paired differences in balanced accuracy")
        return ResultTable("differences", title, "Pair", cells)

    @property
    def tables(self) -> list[ResultTable]:
        if len(self) == 1:
            return [self.table, *self[0].tables]
        own = [table.of_model(x.model) for x in self for table in x.tables]
        return [self.table, self.difference_table, *own]

    def to_json(self) -> list[dict[str, Any]]:
        """One object for each model. Where there are several, each has the pairs that it is in."""
        if len(self) == 1:
            return [self[0].to_json()]
        return [
            {
                **x.to_json(),
                **asdict(x.cost),
                "winner": self.winner,
                "verdict": self.verdict,
                "differences": [
                    asdict(pair)
                    for pair in self.differences
                    if x.model in (pair.first, pair.second)
                ],
            }
            for x in self
        ]

    def _title(self, subject: str) -> str:
        seeds = max(len(x.runs) for x in self)
        origins = " and ".join(dict.fromkeys(x.origin for x in self))
        repeated = f", mean of {seeds} seeds" * (seeds > 1)
        return f"{subject}, on {origins} data{repeated}{', on a split that LEAKS' * self.leaks}"


def _means(scores: Evaluation) -> dict[str, float]:
    runs = [run.tested.accuracies for run in scores.runs]
    return {name: float(np.mean([run[name] for run in runs])) for name in runs[0]}


def _uncertainty(scores: Evaluation) -> dict[str, Figure]:
    """Of the balanced accuracy."""
    intervals = [run.by_recording.interval("balanced_accuracy") for run in scores.runs]
    low, high = np.mean(intervals, axis=0).tolist()
    figures: dict[str, Figure] = {"95%_from": low, "95%_to": high}
    if scores.repeats:
        figures["SD_over_seeds"] = float(np.std([x.balanced_accuracy for x in scores.runs], ddof=1))
    return figures


def _answers(scores: Evaluation) -> dict[tuple[str, str], tuple[str, int, float]]:
    """Each tested recording's class, its group, and the share of seeds that named it rightly."""
    rights: dict[int, list[bool]] = {}
    groups: dict[int, int] = {}
    for run in scores.runs:
        level = run.by_recording
        for row, right, group in zip(run.tested.recordings, level.right, level.groups, strict=True):
            rights.setdefault(row, []).append(right)
            groups[row] = group
    entries = scores.tested.catalog.entries
    return {
        (entries[row].path, entries[row].recording.name): (
            entries[row].label,
            groups[row],
            sum(answers) / len(answers),
        )
        for row, answers in rights.items()
    }


def _difference(first: Evaluation, second: Evaluation) -> Difference | None:
    ours, theirs = _answers(first), _answers(second)
    shared = [(*ours[key][:2], ours[key][2] - theirs[key][2]) for key in ours if key in theirs]
    if not shared:
        return None
    labels, groups, gains = map(np.array, zip(*shared, strict=True))
    _, truth, support = np.unique(labels, return_inverse=True, return_counts=True)
    _, groups = np.unique(groups, return_inverse=True)
    weights = 1 / (support[truth] * len(support))
    by_group, shares = (np.bincount(groups, x).astype(float) for x in (gains * weights, weights))
    p, low, high = sign_flip_test(by_group, shares)
    difference = round(float(by_group.sum()), 12) + 0.0
    return Difference(first.model, second.model, difference, low, high, p, p, len(by_group))
