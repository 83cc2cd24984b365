"""The page that `evaluate --report` writes."""

from pathlib import Path

import numpy as np

from rotorwave.evaluation.comparison import Comparison
from rotorwave.evaluation.metrics import MICRO
from rotorwave.evaluation.results import Evaluation
from rotorwave.reports.charts import Chart, Line, Matrix, share_axis
from rotorwave.reports.colors import REFERENCE, series_colors
from rotorwave.reports.page import write_page
from rotorwave.reports.training_report import training_curves

_MAX_NAMED_CURVES = 10
_MAX_MATRIX_CLASSES = 200
_DIAGONAL = Line("", REFERENCE, (0, 1), (0, 1), width=1, dashed=True)


def write_evaluation_report(path: Path, evaluations: Comparison) -> None:
    write_page(
        path,
        "evaluation.html",
        evaluations=evaluations,
        confusion_matrix=confusion_matrix,
        roc_chart=_roc_chart,
        reliability_chart=_reliability_chart,
        training_curves=training_curves,
    )


def confusion_matrix(scores: Evaluation) -> Matrix | None:
    """Counts of recordings, shaded by their share of the row. None if it is too large to read."""
    if len(scores.classes) > _MAX_MATRIX_CLASSES:
        return None
    cells = [
        [(f"{count:,}", count / total) if count else ("", 0.0) for count in row]
        for row, total in zip(scores.confusion.tolist(), scores.confusion.sum(axis=1), strict=True)
    ]
    return Matrix("True class ↓, named as →", scores.classes, scores.classes, cells)


def _roc_chart(evaluation: Evaluation) -> Chart:
    """Of many classes, only the hardest are named."""
    scores = evaluation.by_segment
    targets = [target for target in scores.roc_curves if isinstance(target, int)]
    named = sorted(sorted(targets, key=scores.auc)[:_MAX_NAMED_CURVES])
    curves = scores.roc_curves
    lines = [
        _DIAGONAL,
        *(
            Line("the other classes", "#c9d1d9", *curves[x], width=1)
            for x in targets
            if x not in named
        ),
        *(
            Line(f"{evaluation.classes[x]}, AUC {scores.auc(x):.3f}", color, *curves[x], width=1.5)
            for x, color in zip(named, series_colors(len(named)), strict=True)
        ),
        Line(f"{MICRO}, AUC {scores.auc(MICRO):.3f}", "black", *curves[MICRO]),
    ]
    axes = share_axis("False positive rate"), share_axis("True positive rate")
    return Chart(
        "ROC curves", *axes, lines, caption="ROC of each class against the rest, by segment."
    )


def _reliability_chart(scores: Evaluation) -> Chart:
    levels, lines = {"segments": scores.by_segment, "recordings": scores.by_recording}, [_DIAGONAL]
    for (name, level), color in zip(levels.items(), series_colors(2), strict=True):
        said, was, counts = level.reliability
        label = f"{name}, mean error {level.calibration_error:.3f}"
        lines.append(Line(label, color, said, was, np.sqrt(20 + 400 * counts / counts.sum()), 1))
    caption = "Calibration. A dot below the diagonal is overconfident, and its area is its share."
    axes = share_axis("Confidence"), share_axis("Accuracy")
    return Chart("Reliability diagram", *axes, lines, caption=caption)
