"""Plots that several reports draw."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from rotorwave.datasets.catalog import in_order
from rotorwave.dsp.types import Doubles
from rotorwave.reports.page import ACCENT

_MAX_CELLS_WITH_TEXT = 700


def short(name: object, limit: int = 24) -> str:
    text = str(name)
    return text if len(text) <= limit else f"{text[: limit // 2 - 1]}…{text[-(limit // 2) :]}"


def panels(figure: Figure, count: int, columns: int, **spacing: Any) -> list[Axes]:
    grid = figure.add_gridspec(math.ceil(count / columns), min(count, columns), **spacing)
    return [figure.add_subplot(grid[index]) for index in range(count)]


def draw_matrix(
    axes: Axes,
    cells: np.ndarray,
    rows: Sequence[Any],
    columns: Sequence[Any],
    *,
    text: str = "{:.2f}",
    top: float = 1.0,
    shade: np.ndarray | None = None,
) -> None:
    """A table of numbers, shaded from 0 to ``top``. A NaN cell stays empty."""
    shade = cells if shade is None else shade
    axes.imshow(shade, cmap="Blues", vmin=0, vmax=top, aspect="auto")
    axes.hlines(np.arange(len(rows)) + 0.5, -0.5, len(columns) - 0.5, color="white")
    axes.vlines(np.arange(len(columns)) + 0.5, -0.5, len(rows) - 0.5, color="white")
    names = [short(name) for name in columns]
    slanted: Any = {"rotation": 40, "ha": "right"} if max(map(len, names)) > 3 else {}
    axes.set_xticks(range(len(columns)), names, **slanted)
    axes.set_yticks(range(len(rows)), [short(name) for name in rows])
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    if cells.size <= _MAX_CELLS_WITH_TEXT:
        for row, column in np.argwhere(np.isfinite(cells)):
            colour = "white" if shade[row, column] > 0.6 * top else "black"
            figure = text.format(cells[row, column])
            axes.text(column, row, figure, ha="center", va="center", color=colour, fontsize=8)


def draw_boxes(axes: Axes, values: Doubles, groups: Sequence[Any]) -> None:
    """A horizontal box for each group: quartiles, median, whiskers to 1.5 IQR, and outliers.

    All boxes are four artists, where `Axes.boxplot` makes seven for each and is slow for it.
    """
    from matplotlib.cbook import boxplot_stats

    members = defaultdict(list)
    for group, value in zip(groups, values.tolist(), strict=True):
        if math.isfinite(value):
            members[group].append(value)
    names = in_order(groups)
    boxes = boxplot_stats([members[name] for name in names])
    places = np.arange(len(names))
    low, first, median, third, high = (
        np.array([box[key] for box in boxes]) for key in ("whislo", "q1", "med", "q3", "whishi")
    )
    outliers = [box["fliers"] for box in boxes]
    axes.hlines(places, low, high, color="#59636e", linewidth=0.8)
    axes.hlines(places, first, third, color=ACCENT, linewidth=7, alpha=0.55)
    axes.vlines(median, places - 0.35, places + 0.35, color="black", linewidth=1.2)
    rows = np.repeat(places, [len(points) for points in outliers])
    axes.plot(np.concatenate(outliers), rows, ".", color="#59636e", markersize=2.5)
    axes.set_yticks(places, [short(name) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(labelsize=7)
    axes.tick_params(axis="y", length=0)
    finite = values[np.isfinite(values)]
    if len(finite) and 0 < 100 * finite.min() < finite.max():
        axes.set_xscale("log")
        axes.xaxis.set(major_locator=LogLocator(numticks=4), minor_locator=NullLocator())
        axes.xaxis.set_major_formatter("{x:g}")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(3))
