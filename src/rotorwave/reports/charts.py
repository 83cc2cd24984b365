"""What the templates' charts are made of. A place is a share of the plot, from its lower left."""

import base64
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from rotorwave.evaluation.result_tables import ResultTable, format_figure
from rotorwave.reports.colors import REFERENCE, series_colors

_CHANCE = "chance"
_LINE_STEPS = 500


@dataclass(frozen=True)
class Axis:
    """``ticks`` are each a place and its text."""

    label: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]

    @classmethod
    def linear(
        cls, label: str, low: float, high: float, *, steps: int = 5, least_step: float = 0
    ) -> "Axis":
        """With round ticks, at most ``steps`` steps from end to end."""
        rough = max((high - low) / steps, least_step)
        decade = 10.0 ** math.floor(math.log10(rough))
        step = next(decade * x for x in (1, 2, 5, 10) if decade * x >= rough * (1 - 1e-9))
        digits = max(0, -math.floor(math.log10(step) + 1e-9))
        numbers = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
        ticks = [((n * step - low) / (high - low), f"{n * step:.{digits}f}") for n in numbers]
        return cls(label, low, high, ticks)

    @classmethod
    def named(cls, label: str, names: Sequence[str]) -> "Axis":
        """The names stand at 0, 1, 2 and so on."""
        ticks = [((index + 0.5) / len(names), name) for index, name in enumerate(names)]
        return cls(label, -0.5, len(names) - 0.5, ticks)

    @property
    def longest_word(self) -> int:
        return max((len(word) for _, text in self.ticks for word in text.split()), default=0)

    def place(self, value: Any) -> Any:
        return (value - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Line:
    """``dots`` gives each point's diameter in pixels. With no ``name`` it is not in the legend."""

    name: str
    color: str
    x: ArrayLike
    y: ArrayLike
    dots: ArrayLike = 0
    width: float = 2
    dashed: bool = False


@dataclass(frozen=True)
class Outline:
    """Boxes over a picture, as an SVG path in a frame of `OUTLINE_FRAME`, with y downwards."""

    name: str
    color: str
    path: str
    count: int = 1
    group: int = 0
    emitter: int | None = None


OUTLINE_FRAME = (1_000_000, 2_000)


@dataclass(frozen=True)
class Chart:
    """Lines, or a picture with outlines. ``description`` is for those who cannot see it."""

    description: str
    x: Axis
    y: Axis
    lines: Sequence[Line] = ()
    image: str | None = None
    outlines: Sequence[Outline] = ()
    caption: str = ""

    @property
    def legend(self) -> dict[str, str]:
        return {line.name: line.color for line in self.lines if line.name}

    def path(self, line: Line) -> str:
        """In a frame of 1 by 1. Points that would fall together are given once."""
        points = np.round(self._points(line)[:, :2] * _LINE_STEPS) / _LINE_STEPS
        moved = np.any(np.diff(points, axis=0, prepend=np.nan) != 0, axis=1)
        return "M" + " ".join(f"{x:g},{y:g}" for x, y in points[moved]) if len(points) else ""

    def dots(self, line: Line) -> list[list[float]]:
        points = self._points(line)
        return np.round(points[points[:, 2] > 0], 4).tolist()

    def _points(self, line: Line) -> np.ndarray:
        x, y, dots = np.broadcast_arrays(
            *(np.asarray(part, np.float64) for part in (line.x, line.y, line.dots))
        )
        points = np.column_stack([self.x.place(x), 1 - self.y.place(y), dots])
        return points[np.isfinite(points).all(axis=1)]


@dataclass(frozen=True)
class Matrix:
    """Each of the ``cells`` is its text, and its shade from 0 to 1; or None to mark a hole."""

    corner: str
    rows: Sequence[str]
    columns: Sequence[str]
    cells: Sequence[Sequence[tuple[str, float | None]]]

    @property
    def numbered(self) -> bool:
        """Whether the columns go by their rows' numbers, their names being too wide."""
        return list(self.rows) == list(self.columns) and sum(map(len, self.columns)) > 24


def share_axis(label: str) -> Axis:
    return Axis.linear(label, 0, 1)


def drawn_columns(table: ResultTable) -> list[tuple[str, str, str]]:
    """Each column of a table's chart, with its name in the legend and its colour."""
    columns = table.drawn or table.columns
    return [
        (column, column.replace("_", " "), REFERENCE if column == _CHANCE else color)
        for column, color in zip(columns, series_colors(len(columns)), strict=True)
    ]


def table_lines(table: ResultTable) -> Chart:
    lines = [
        Line(
            name,
            color,
            np.arange(len(table.cells)),
            np.array([table.get(row, column) for row in table.cells], np.float64),
            # Each is smaller than the last, so that lines which coincide all show.
            dots=0 if column == _CHANCE else max(11 - 3 * index, 4),
            dashed=column == _CHANCE,
        )
        for index, (column, name, color) in enumerate(drawn_columns(table))
    ]
    return Chart(table.title, Axis.named(table.corner, list(table.cells)), share_axis(""), lines)


def table_matrix(table: ResultTable) -> Matrix:
    columns = table.drawn or table.columns
    figures = ([table.get(row, column) for column in columns] for row in table.cells)
    cells = [[(format_figure(x), x or 0) for x in row] for row in figures]
    return Matrix(table.corner, list(table.cells), columns, cells)


def png_url(pixels: np.ndarray, palette: ArrayLike | None = None) -> str:
    """A data URL of RGB pixels, or of indices into rows of RGB. The first row is the lowest."""
    image = Image.fromarray(np.ascontiguousarray(pixels[::-1], np.uint8))
    if palette is not None:
        image.putpalette(np.asarray(palette, np.uint8).tobytes())
    image.save(buffer := io.BytesIO(), "png", compress_level=4)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
