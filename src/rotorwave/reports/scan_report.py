"""The page that `scan --report` writes: each recording's spectrogram, emitters and verdict."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure

from rotorwave.detection.bursts.grid import CellGrid
from rotorwave.models.model import Classification, Model
from rotorwave.pipeline.scan import ScanResult
from rotorwave.reports.boxes import draw_boxes, link_colors
from rotorwave.reports.grad_cam import grad_cam_section
from rotorwave.reports.page import as_image, new_figure, write_page
from rotorwave.reports.waterfall import draw_waterfall

_CLASSES_SHOWN = 8
_TIME_STEPS = 1000
_MAX_LABEL_CHARACTERS = 28


def write_scan_report(
    path: Path, results: Sequence[ScanResult], model: Model | None, *, failures: Sequence[str] = ()
) -> None:
    # Drawn as the page is written, so that only one picture is in memory.
    sections = (
        {
            "result": result,
            "ranking": _ranking(result.classification) if result.classification else [],
            "colors": link_colors(result),
            "image": _picture(result),
            "close_up": _close_up(result),
            "grad_cam": grad_cam_section(model, result.recording, result.classification),
        }
        for result in results
    )
    write_page(
        path, "scan.html", results=results, sections=sections, model=model, failures=failures
    )


def _ranking(classification: Classification) -> list[tuple[str, float]]:
    ranked = sorted(classification.probabilities.items(), key=lambda item: -item[1])
    return ranked[:_CLASSES_SHOWN]


def _picture(result: ScanResult) -> str:
    named = result.classification
    strip_height_in = 0.3 + 0.2 * len(_ranking(named)) if named else 0
    with new_figure(4.8 + strip_height_in) as figure:
        if named:
            top, bottom = figure.subplots(2, sharex=True, height_ratios=[4.1, strip_height_in])
            strip = _draw_verdicts(bottom, named, result.recording.duration_s)
            figure.colorbar(strip, label="Probability", pad=0.01, aspect=8 * strip_height_in)
        else:
            top = figure.add_subplot(xlabel="Time, s")
        _draw_signals(figure, top, result)
        return as_image(figure)


def _close_up(result: ScanResult) -> str | None:
    """The moment of the foremost emitter's best burst, if bursts are too small in the whole."""
    recording = result.recording
    count = CellGrid(recording.sample_rate_hz).block_samples
    if not result.emitters or len(recording) < 3 * count:
        return None
    middle = round(result.emitters[0].best.start_s * recording.sample_rate_hz)
    first = min(max(middle - count // 2, 0), len(recording) - count)
    with new_figure(3.8) as figure:
        axes = figure.add_subplot(xlabel="Time, s")
        _draw_signals(figure, axes, result, first, count)
        return as_image(figure)


def _draw_signals(
    figure: Figure, axes: Axes, result: ScanResult, first: int = 0, count: int | None = None
) -> None:
    image = draw_waterfall(
        axes, result.recording, first_sample=first, max_samples=count, colors="gray"
    )
    figure.colorbar(image, ax=axes, label="Level per bin, dBFS", pad=0.01, aspect=30)
    draw_boxes(axes, result)


def _draw_verdicts(axes: Axes, classification: Classification, duration_s: float) -> QuadMesh:
    """A row for each likely class. Time that no segment covers stays grey."""
    names = [name for name, _ in _ranking(classification)]
    shown = [list(classification.probabilities).index(name) for name in names]
    edges_s = np.linspace(0, duration_s, _TIME_STEPS + 1)
    # Each step shows the mean of the segments that overlap it.
    first = classification.segment_stop_s.searchsorted(edges_s[:-1], "right")
    last = classification.segment_start_s.searchsorted(edges_s[1:])
    running = np.cumsum(np.pad(classification.segment_probabilities[:, shown], ((1, 0), (0, 0))), 0)
    with np.errstate(invalid="ignore"):
        steps = (running[last] - running[first]).T / (last - first)
    mesh = axes.pcolormesh(edges_s, np.arange(len(names) + 1), steps, cmap="Blues", vmin=0, vmax=1)
    axes.hlines(np.arange(1, len(names)), 0, duration_s, color="white", linewidth=1.5)
    axes.set_yticks(np.arange(len(names)) + 0.5, [name[:_MAX_LABEL_CHARACTERS] for name in names])
    axes.set(xlabel="Time, s", facecolor="#cccccc", ylim=(len(names), 0))
    return mesh
