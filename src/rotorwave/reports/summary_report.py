"""The page that `summarize --report` writes."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from rotorwave.datasets.catalog import Entry, in_order
from rotorwave.datasets.findings import grid_columns
from rotorwave.datasets.summary import Summary
from rotorwave.dsp.types import Doubles
from rotorwave.reports.page import ALERT, as_image, new_figure, write_page
from rotorwave.reports.plots import draw_boxes, draw_matrix, panels, short
from rotorwave.reports.waterfall import draw_waterfall

_OVERVIEW = ("avg_power_db", "papr", "dc_offset_mag", "iq_imbalance_db", "clip_ratio")
_COLUMNS = 4
_SPECTROGRAM_S = 0.05
_MAX_SPECTROGRAMS = 40


def write_summary_report(path: Path, summary: Summary) -> None:
    conditions = grid_columns(summary.labels, summary.conditions)
    groupings = {"class": summary.labels, **conditions}
    varying = {
        name: values
        for name, values in summary.statistics.items()
        if len(np.unique(values[np.isfinite(values)])) > 1
    }
    write_page(
        path,
        "summary.html",
        summary=summary,
        constant=[name for name in summary.statistics if name not in varying],
        grid=_grid(summary.labels, conditions) if conditions else None,
        overview=_overview(summary.statistics, groupings),
        spectrograms=_spectrograms(summary),
        # Drawn as the page is written, so that only one picture is in memory.
        boxes=((name, _boxes(varying, groups)) for name, groups in groupings.items() if varying),
    )


def _grid(labels: Sequence[str], conditions: Mapping[str, Sequence[Any]]) -> str:
    classes = sorted(set(labels))
    values = {name: in_order(column) for name, column in conditions.items()}
    with new_figure(1.4 + 0.28 * len(classes)) as figure:
        widths = [len(columns) + 1 for columns in values.values()]
        row = figure.subplots(1, len(values), sharey=True, squeeze=False, width_ratios=widths)[0]
        for axes, (name, columns) in zip(row, values.items(), strict=True):
            counts = Counter(zip(labels, conditions[name], strict=True))
            cells = np.array([[counts[label, value] for value in columns] for label in classes])
            draw_matrix(axes, cells, classes, columns, text="{:.0f}", top=1.5 * cells.max())
            holes = np.argwhere(cells == 0)
            axes.scatter(holes[:, 1], holes[:, 0], s=220, facecolors="none", edgecolors=ALERT)
            axes.set_title(short(name))
        return as_image(figure)


def _overview(statistics: Mapping[str, Doubles], groupings: Mapping[str, Sequence[Any]]) -> str:
    names = [name for name in _OVERVIEW if name in statistics] or ["avg_power"]
    heights = [_height_in(groups) for groups in groupings.values()]
    with new_figure(sum(heights)) as figure:
        rows = figure.subplots(
            len(heights), len(names), sharey="row", squeeze=False, height_ratios=heights
        )
        for row, (grouping, groups) in zip(rows, groupings.items(), strict=True):
            for axes, name in zip(row, names, strict=True):
                _draw_statistic(axes, name, statistics[name], groups)
            row[0].set_ylabel(short(grouping))
        return as_image(figure)


def _boxes(statistics: Mapping[str, Doubles], groups: Sequence[Any]) -> str:
    row_in = _height_in(groups)
    with new_figure(row_in * math.ceil(len(statistics) / _COLUMNS)) as figure:
        # Fitting thirty panels automatically takes longer than drawing them.
        figure.set_layout_engine("none")
        margin = 0.28 / figure.get_figheight()
        spacing = {"top": 1 - margin, "bottom": margin, "hspace": 0.55 / (row_in - 0.55)}
        spacing |= {"left": 0.02 + 0.0065 * max(len(short(name)) for name in set(groups))}
        grid = panels(figure, len(statistics), _COLUMNS, right=0.98, wspace=0.12, **spacing)
        for index, (axes, (name, values)) in enumerate(zip(grid, statistics.items(), strict=True)):
            _draw_statistic(axes, name, values, groups)
            if index % _COLUMNS:
                axes.set_yticks([])
        return as_image(figure)


def _height_in(groups: Sequence[Any]) -> float:
    return 0.65 + 0.17 * len(set(groups))


def _draw_statistic(axes: Axes, name: str, values: Doubles, groups: Sequence[Any]) -> None:
    draw_boxes(axes, values, groups)
    axes.set_title(name, fontsize=9)


def _spectrograms(summary: Summary) -> str | None:
    if summary.catalog is None:
        return None
    entries = list(_typical_entries(summary, summary.catalog.entries))[:_MAX_SPECTROGRAMS]
    with new_figure(2.3 * math.ceil(len(entries) / _COLUMNS)) as figure:
        for axes, entry in zip(panels(figure, len(entries), _COLUMNS), entries, strict=True):
            rate_hz = entry.recording.sample_rate_hz
            # At low rates 50 ms is too few samples to show anything.
            length = max(round(_SPECTROGRAM_S * rate_hz), 1 << 18)
            draw_waterfall(axes, entry.recording, max_samples=length)
            axes.set(title=f"{short(entry.label)}\n{short(entry.path, 32)}", xlabel="Time, s")
            axes.title.set_fontsize(8)
            axes.locator_params(axis="x", nbins=3)
        return as_image(figure)


def _typical_entries(summary: Summary, entries: Sequence[Entry]) -> Iterator[Entry]:
    """For each class, the recording of median power."""
    labels, power = np.array(summary.labels), summary.statistics["avg_power"]
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        yield entries[rows[np.argsort(power[rows])[len(rows) // 2]]]
