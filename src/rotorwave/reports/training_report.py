"""Loss and accuracy over a network's epochs, and the page that `train --report` writes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rotorwave.models.model import Model
from rotorwave.models.predictors import Epoch, best_epoch
from rotorwave.reports.charts import Axis, Chart, Line, share_axis
from rotorwave.reports.colors import series_colors
from rotorwave.reports.page import write_page

_PARTS = {"Training": "", "Validation": "validation_"}


def write_training_report(path: Path, model: Model) -> None:
    history = model.predictor.history
    write_page(
        path,
        "training.html",
        model=model,
        settings=model.to_json()["settings"],
        curves=training_curves([history]) if history else [],
        kept=history[best_epoch(history) - 1] if history else None,
    )


def training_curves(histories: Sequence[Sequence[Epoch]]) -> list[Chart]:
    """Loss and accuracy, with a pair of lines for each fit. A dot marks the epoch that was kept."""
    epochs = Axis.linear("Epoch", 0.5, max(map(len, histories)) + 0.5, least_step=1)
    loss, accuracy = (_lines(histories, measure) for measure in ("loss", "accuracy"))
    losses = np.concatenate([np.asarray(line.y) for line in loss])
    top = 1.05 * float(losses[np.isfinite(losses)].max(initial=1e-3))
    return [
        Chart("Loss against the epoch", epochs, Axis.linear("Loss", 0, top), loss),
        Chart("Accuracy against the epoch", epochs, share_axis("Accuracy"), accuracy),
    ]


def _lines(histories: Sequence[Any], measure: str) -> list[Line]:
    lines = []
    for history in histories:
        numbers = np.arange(1, len(history) + 1)
        for (part, prefix), color in zip(_PARTS.items(), series_colors(2), strict=True):
            if None not in (values := [epoch[prefix + measure] for epoch in history]):
                lines.append(
                    Line(part, color, numbers, values, 9 * (numbers == best_epoch(history)))
                )
    return lines
