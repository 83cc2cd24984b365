"""Loss and accuracy over a network's epochs, and the page that `train --report` writes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.ticker import MaxNLocator

from rotorwave.models.model import Model
from rotorwave.models.predictors import Epoch, best_epoch
from rotorwave.reports.page import ACCENT, ALERT, as_image, new_figure, write_page


def write_training_report(path: Path, model: Model) -> None:
    history = model.predictor.history
    image = curves_image([history]) if history else None
    kept = history[best_epoch(history) - 1] if history else None
    write_page(path, "training.html", model=model, facts=model.to_json(), image=image, kept=kept)


def curves_image(histories: Sequence[Sequence[Epoch]]) -> str:
    """A data URL with a pair of lines for each fit. A ring marks the epoch that was kept."""
    with new_figure(3.4) as figure:
        for axes, measure in zip(figure.subplots(1, 2), ("loss", "accuracy"), strict=True):
            lines = {}
            for history in histories:
                epochs: Any = history
                for part, key, color in (
                    ("Training", measure, ACCENT),
                    ("Validation", f"validation_{measure}", ALERT),
                ):
                    if None not in (values := [epoch[key] for epoch in epochs]):
                        kept = best_epoch(history)
                        (lines[part],) = axes.plot(range(1, len(values) + 1), values, color=color)
                        axes.plot(kept, values[kept - 1], "o", color=color, mfc="white")
            axes.set(xlabel="Epoch", ylabel=measure.capitalize())
            axes.set_ylim(0, 1.03 if measure == "accuracy" else None)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.legend(lines.values(), lines, frameon=False, loc="lower right")
        return as_image(figure)
