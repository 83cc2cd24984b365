"""What ``plot()`` draws, with matplotlib, so that it can be restyled and saved for a paper."""

from functools import singledispatch
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from rotorwave.evaluation.comparison import Comparison
from rotorwave.evaluation.results import Evaluation
from rotorwave.pipeline.scan import ScanResult
from rotorwave.recordings.recording import Recording
from rotorwave.reports.burst_boxes import BurstBoxes
from rotorwave.reports.spectrograms import Spectrogram, overview

# Names are the user's text, in which a dollar sign starts no formula.
_PLAIN: Any = {"parse_math": False}
_WIDE_IN = (10, 4.5)
_PIXELS = 1 << 20


@singledispatch
def plot(result: object, axes: Axes | None) -> Axes:
    raise TypeError(f"{type(result).__name__} has no plot.")


@plot.register
def _recording(recording: Recording, axes: Axes | None) -> Axes:
    axes = axes or _new_axes(*_WIDE_IN)
    _draw_spectrogram(axes, recording, "magma")
    axes.set_title(recording.name, **_PLAIN)
    return axes


@plot.register
def _scan(result: ScanResult, axes: Axes | None) -> Axes:
    axes, boxes = axes or _new_axes(*_WIDE_IN), BurstBoxes(result)
    _, unit_hz = _draw_spectrogram(axes, result.recording, "gray").unit
    for group, bursts in reversed(boxes.bursts.items()):
        corners = boxes.edges(bursts)[:, [[0, 2], [1, 2], [1, 3], [0, 3]]] / [1, unit_hz]
        # Outlines thin as they crowd, so that the signal under them stays visible.
        width = float(np.clip(70 / max(len(bursts), 1), 0.3, 1.2))
        style: Any = {"facecolors": "none", "edgecolors": boxes.colors[group], "linewidths": width}
        axes.add_collection(PolyCollection(list(corners), **style), autolim=False)
    if boxes.colors:
        legend = axes.legend(
            [Patch(facecolor=color) for color in boxes.colors.values()],
            [group.name for group in boxes.colors],
            loc="upper left",
            bbox_to_anchor=(0, -0.13),
            ncols=4,
            fontsize="small",
            frameon=False,
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    problems = ", ".join(dict.fromkeys(problem.code for problem in result.problems))
    title = f"{result.file}: {result.headline}" + f"\nProblems: {problems}" * bool(problems)
    axes.set_title(title, **_PLAIN)
    return axes


@plot.register
def _evaluation(scores: Evaluation, axes: Axes | None) -> Axes:
    counts, names = scores.confusion, scores.classes
    side_in = 3.5 + 0.25 * len(names) + 0.06 * max(map(len, names))
    axes = axes or _new_axes(side_in + 1, side_in)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts):
        color = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, f"{counts[row, column]:,}", ha="center", va="center", color=color)
    axes.set_xticks(range(len(names)), names, rotation=40, ha="right", **_PLAIN)
    axes.set_yticks(range(len(names)), names, **_PLAIN)
    axes.set(xlabel="Named as", ylabel="True class")
    title = f"{scores.model}: balanced accuracy {scores.balanced_accuracy:.3f}"
    leak = ", on a split that LEAKS" * scores.leaks
    axes.set_title(f"{title}\n{scores.recordings:,} {scores.origin} recordings{leak}", **_PLAIN)
    return axes


@plot.register
def _comparison(evaluations: Comparison, axes: Axes | None) -> Axes:
    if len(evaluations) == 1:
        return _evaluation(evaluations[0], axes)
    table = evaluations.table
    score, low, high = (
        np.array([table.get(model, column) for model in table.cells], np.float64)
        for column in ("balanced_accuracy", "95%_from", "95%_to")
    )
    axes, places = axes or _new_axes(7, 1.4 + 0.4 * len(score)), np.arange(len(score))
    axes.hlines(places, low, high)
    axes.plot(score, places, "o")
    axes.set_yticks(places, list(table.cells), **_PLAIN)
    axes.set(xlim=(0, 1.02), ylim=(len(score) - 0.5, -0.5))
    axes.set(xlabel="Balanced accuracy, with its 95% interval", title=table.title)
    return axes


def _new_axes(width_in: float, height_in: float) -> Axes:
    # A script that brings its own axes needs no backend.
    import matplotlib.pyplot as plt

    return plt.figure(figsize=(width_in, height_in), layout="constrained").add_subplot()


def _draw_spectrogram(axes: Axes, recording: Recording, colors: str) -> Spectrogram:
    picture = overview(recording, _PIXELS)
    frequency, (black_db, white_db) = picture.frequency_axis(), picture.range_db
    image = axes.imshow(
        picture.level_db,
        extent=(picture.start_s, picture.stop_s, frequency.low, frequency.high),
        origin="lower",
        aspect="auto",
        cmap=colors,
        vmin=black_db,
        vmax=white_db,
    )
    axes.set(facecolor="black", xlabel="Time, s", ylabel=frequency.label)
    axes.ticklabel_format(useOffset=False)
    axes.figure.colorbar(image, ax=axes, label="Level per bin, dBFS", pad=0.01, aspect=30)
    return picture
