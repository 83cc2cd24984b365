"""The page that `evaluate --report` writes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from rotorwave.evaluation.comparison import Comparison
from rotorwave.evaluation.metrics import MICRO, Scores
from rotorwave.evaluation.results import Evaluation
from rotorwave.reports.charts import grid_image
from rotorwave.reports.page import ACCENT, as_image, new_figure, write_page
from rotorwave.reports.plots import draw_matrix, short
from rotorwave.reports.training_curves import curves_image

_MAX_NAMED_CURVES = 10


def write_evaluation_report(path: Path, evaluations: Comparison) -> None:
    write_page(
        path,
        "evaluation.html",
        evaluations=evaluations,
        comparison=evaluations.table if len(evaluations) > 1 else None,
        grid_image=grid_image,
        confusion_image=confusion_image,
        ranking_image=_ranking_image,
        curves_image=curves_image,
    )


def confusion_image(scores: Evaluation) -> str:
    counts, names = scores.confusion, scores.classes
    with new_figure(min(1.8 + 0.3 * len(names), 12)) as figure:
        axes = figure.add_subplot()
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        cells = np.where(counts > 0, counts, np.nan)
        draw_matrix(axes, cells, names, names, text="{:,.0f}", shade=shares)
        axes.set(xlabel="Named as", ylabel="True class")
        return as_image(figure)


def _ranking_image(scores: Evaluation) -> str:
    with new_figure(3.8) as figure:
        left, right = figure.subplots(1, 2)
        _draw_roc(left, scores.by_segment, scores.classes)
        _draw_reliability(right, scores)
        for axes in (left, right):
            axes.plot([0, 1], [0, 1], ":", color="0.6")
            axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
            axes.legend(frameon=False, fontsize=8, loc="lower right" if axes is left else "best")
        return as_image(figure)


def _draw_roc(axes: Axes, scores: Scores, classes: Sequence[str]) -> None:
    for target, curve in scores.roc_curves.items():
        auc = f"AUC {scores.auc(target):.3f}"
        if isinstance(target, str):
            axes.plot(*curve, color="black", lw=2, label=f"{MICRO}, {auc}")
        elif len(classes) <= _MAX_NAMED_CURVES:
            axes.plot(*curve, lw=1, label=f" {short(classes[target])}, {auc}")
        else:
            axes.plot(*curve, lw=1, color=ACCENT, alpha=0.35)
    axes.set(xlabel="False positive rate", ylabel="True positive rate", title="ROC, by segment")


def _draw_reliability(axes: Axes, scores: Evaluation) -> None:
    for name, level in (("segments", scores.by_segment), ("recordings", scores.by_recording)):
        said, was, counts = level.reliability
        label = f"{name}, mean error {level.calibration_error:.3f}"
        (line,) = axes.plot(said, was, lw=1, label=label)
        axes.scatter(said, was, 8 + 200 * counts / counts.sum(), line.get_color())
    axes.set(xlabel="Confidence", ylabel="Accuracy", title="Calibration; a dot's area is its share")
