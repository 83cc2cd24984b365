"""The page that `summarize --report` writes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rotorwave.datasets.catalog import Entry, in_order
from rotorwave.datasets.findings import grid_columns
from rotorwave.datasets.summary import Summary
from rotorwave.dsp.types import Doubles
from rotorwave.reports.box_plots import BoxPlot, box_plot
from rotorwave.reports.charts import Chart, Matrix
from rotorwave.reports.page import write_page
from rotorwave.reports.spectrograms import overview

_OVERVIEW = ("avg_power_db", "papr", "dc_offset_mag", "iq_imbalance_db", "clip_ratio")
_SPECTROGRAM_S = 0.05
_SPECTROGRAM_PIXELS = 128 * 320
_MAX_SPECTROGRAMS = 40


def write_summary_report(path: Path, summary: Summary) -> None:
    conditions = grid_columns(summary.labels, summary.conditions)
    groupings = [("class", summary.labels), *conditions.items()]
    measured = {name: x for name, x in summary.statistics.items() if np.isfinite(x).any()}
    varying = {name: x for name, x in measured.items() if np.ptp(x[np.isfinite(x)]) > 0}
    foremost = [name for name in _OVERVIEW if name in measured] or list(measured)[:1]
    write_page(
        path,
        "summary.html",
        summary=summary,
        constant=[name for name in summary.statistics if name not in varying],
        grids=[_counts(summary.labels, name, values) for name, values in conditions.items()],
        overview=_box_plots({name: measured[name] for name in foremost}, groupings),
        details=_box_plots(varying, groupings),
        samples=list(_samples(summary)),
    )


def _counts(labels: Sequence[str], name: str, values: Sequence[Any]) -> Matrix:
    classes, columns = sorted(set(labels)), in_order(values)
    counts = Counter(zip(labels, values, strict=True))
    top = 2 * max(counts.values())
    rows = ([counts[label, value] for value in columns] for label in classes)
    cells = [[(f"{n:,}", n / top if n else None) for n in row] for row in rows]
    return Matrix(name, classes, list(map(str, columns)), cells)


def _box_plots(
    statistics: Mapping[str, Doubles], groupings: Sequence[tuple[str, Sequence[Any]]]
) -> list[tuple[str, list[Any], list[BoxPlot]]]:
    return [
        (name, in_order(groups), [box_plot(*item, groups) for item in statistics.items()])
        for name, groups in groupings
        if statistics
    ]


def _samples(summary: Summary) -> Iterator[tuple[Entry, Chart]]:
    """For each class, the start of the recording of median power."""
    if summary.catalog is None:
        return
    labels, power = np.array(summary.labels), summary.statistics["avg_power"]
    for label in np.unique(labels)[:_MAX_SPECTROGRAMS]:
        rows = np.flatnonzero(labels == label)
        entry = summary.catalog.entries[rows[np.argsort(power[rows])[len(rows) // 2]]]
        # At low rates 50 ms is too few samples to show anything.
        length_s = max(_SPECTROGRAM_S, (1 << 18) / entry.recording.sample_rate_hz)
        picture = overview(entry.recording.head(length_s), _SPECTROGRAM_PIXELS)
        axes = picture.time_axis(steps=4), picture.frequency_axis(steps=5)
        description = f"Spectrogram of {entry.label}"
        yield entry, Chart(description, *axes, image=picture.to_url(), caption=entry.path)
