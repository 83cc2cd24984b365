"""The small tables that results come in, so that printing, JSON and drawing are written once."""

import csv
import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

Figure = float | int | None
Cells = Mapping[str, Mapping[str, Figure]]

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"${sign}$" for sign in "<>|"}
    # After the end of a row, LaTeX would take these for that command's arguments.
    | {sign: f"{{{sign}}}" for sign in "[*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"−": "$-$", "–": "--", "×": r"$\times$", "±": r"$\pm$", "\n": " "}
)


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

    def to_csv(self) -> str:
        """With every digit."""
        columns, writer = self.columns, csv.writer(text := io.StringIO(), lineterminator="\n")
        writer.writerow(map(_as_text, [self.corner, *columns]))
        writer.writerows(
            [_as_text(row), *(self.get(row, x) for x in columns)] for row in self.cells
        )
        return text.getvalue()

    def to_latex(self) -> str:
        """A table for the booktabs package."""
        header, *rows = (
            " & ".join(cell.translate(_LATEX) for cell in row) + r" \\"
            for row in (self.header, *self.text_rows)
        )
        lines = [
            *(r"\begin{table}", r"\centering", rf"\caption{{{self.title.translate(_LATEX)}}}"),
            rf"\begin{{tabular}}{{l{'r' * len(self.columns)}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            *(r"\end{tabular}", r"\end{table}"),
        ]
        return "\n".join(lines) + "\n"

    def of_model(self, model: str) -> "ResultTable":
        """Named so that it can stand among other models' tables."""
        return replace(self, name=f"{model} {self.name}", title=f"{self.title}: {model}")


def _as_text(cell: str) -> str:
    """A spreadsheet would run a class's name that begins as a formula does."""
    return "'" * cell.startswith(("=", "+", "-", "@", "\t", "\r")) + cell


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
