"""Drawing a `ResultTable` of shares."""

import numpy as np
from matplotlib.axes import Axes

from rotorwave.evaluation.result_tables import ResultTable
from rotorwave.reports.page import as_image, new_figure
from rotorwave.reports.plots import draw_matrix, short

_CHANCE = "chance"


def grid_image(grid: ResultTable) -> str | None:
    """A data URL, or None for a grid that is only a table."""
    if grid.chart is None or not grid.cells:
        return None
    rows, columns = list(grid.cells), list(grid.drawn or grid.columns)
    shares = np.array([[grid.get(row, column) for column in columns] for row in rows], np.float64)
    names = [column.replace("_", " ") for column in columns]
    heights_in = {
        "lines": 3.0,
        "matrix": 1.3 + 0.35 * len(rows),
        "bars": 0.9 + len(rows) * (0.12 + 0.16 * len(columns)),
    }
    with new_figure(min(heights_in[grid.chart], 14)) as figure:
        axes = figure.add_subplot()
        if grid.chart == "matrix":
            draw_matrix(axes, shares, rows, columns)
            axes.set_title(grid.corner, fontsize=9, loc="left")
        else:
            draw = _draw_lines if grid.chart == "lines" else _draw_bars
            draw(axes, shares, [short(row, 40) for row in rows], names, grid.corner)
            figure.legend(loc="outside upper right", ncols=min(len(names), 5), frameon=False)
        return as_image(figure)


def _draw_lines(
    axes: Axes, shares: np.ndarray, rows: list[str], names: list[str], corner: str
) -> None:
    for name, line in zip(names, shares.T, strict=True):
        known = np.flatnonzero(np.isfinite(line))
        style = ("k:",) if name == _CHANCE else ("o-",)
        axes.plot(known, line[known], *style, label=name, markersize=4)
    axes.set_xticks(range(len(rows)), rows)
    axes.set(xlabel=corner, ylim=(0, 1.03))
    axes.grid(axis="y", color="0.9")


def _draw_bars(
    axes: Axes, shares: np.ndarray, rows: list[str], names: list[str], corner: str
) -> None:
    height = 0.8 / len(names)
    for index, (name, column) in enumerate(zip(names, shares.T, strict=True)):
        places = np.arange(len(rows)) - 0.4 + (index + 0.5) * height
        color = "0.75" if name == _CHANCE else None
        bars = axes.barh(places, np.nan_to_num(column), height, label=name, color=color)
        axes.bar_label(bars, [f"{x:.2f}" if np.isfinite(x) else "" for x in column], padding=3)
    axes.set_yticks(range(len(rows)), rows)
    axes.set(xlim=(0, 1.06), ylim=(len(rows) - 0.5, -0.5))
    axes.tick_params(axis="y", length=0)
