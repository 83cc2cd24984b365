"""The small tables that results come in, so that printing, JSON and drawing are written once."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Figure = float | int | None
Cells = Mapping[str, Mapping[str, Figure]]


@dataclass(frozen=True)
class ResultTable:
    """``cells`` is by row, then column, and ``corner`` says what the rows are.

    A ``chart`` draws the columns in ``drawn``, or all of them. They hold shares, from 0 to 1.
    """

    name: str
    title: str
    corner: str
    cells: Cells
    chart: Literal["bars", "lines", "matrix"] | None = None
    drawn: Sequence[str] = ()

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.cells.values() for column in row))

    @property
    def header(self) -> list[str]:
        return [self.corner, *(column.replace("_", " ") for column in self.columns)]

    @property
    def text_rows(self) -> list[list[str]]:
        columns = self.columns
        return [[row, *(format_figure(self.get(row, x)) for x in columns)] for row in self.cells]

    def get(self, row: str, column: str) -> Figure:
        return finite(self.cells.get(row, {}).get(column))

    def to_json(self) -> dict[str, Any]:
        return {row: {x: self.get(row, x) for x in cells} for row, cells in self.cells.items()}


def finite(figure: Figure) -> Figure:
    """None for NaN, which JSON cannot hold."""
    if figure is None or isinstance(figure, int):
        return figure
    return float(figure) if math.isfinite(figure) else None


def format_figure(figure: Figure) -> str:
    if figure is None:
        return "–"
    if isinstance(figure, int):
        return f"{figure:,}"
    return f"{figure:.1e}" if 1e-300 < abs(figure) < 5e-4 else f"{figure:,.3f}"
