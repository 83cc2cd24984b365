"""The page that `scan --report` writes: each recording's verdict, spectrogram and emitters."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np

from rotorwave.core.units import format_duration
from rotorwave.models.model import Classification, Model
from rotorwave.pipeline.scan import ScanResult, Verdict
from rotorwave.reports.burst_boxes import BurstBoxes
from rotorwave.reports.charts import Chart, png_url
from rotorwave.reports.emitter_cards import EmitterCard, emitter_cards
from rotorwave.reports.grad_cam import grad_cam_section
from rotorwave.reports.page import write_page
from rotorwave.reports.spectrograms import overview

MAX_DRAWN_RECORDINGS = 100
_CLASSES_SHOWN = 8
_TIME_STEPS = 600
_STRIP_SHADES = 32


@dataclass(frozen=True)
class Budget:
    """What one recording may add to a page: ``cards`` have a close-up, and ``rows`` only a line."""

    pixels: int = 1 << 22
    boxes: int = 20_000
    cards: int = 24
    rows: int = 200

    @classmethod
    def shared_by(cls, recordings: int) -> "Budget":
        """A page holds twice one recording's pixels and boxes, and four times its emitters."""
        whole, share = cls(), max(recordings, 2)
        return cls(
            2 * whole.pixels // share,
            2 * whole.boxes // share,
            max(4 * whole.cards // max(share, 4), 1),
            4 * whole.rows // max(share, 4),
        )


@dataclass(frozen=True)
class ScanSection:
    """``ranking`` holds the likeliest classes, each with its probability and a strip over time."""

    result: ScanResult
    chart: Chart
    columns: int
    legend: dict[str, str]
    cards: list[EmitterCard]
    rows: int
    ranking: list[tuple[str, float, str]]
    grad_cam: Chart | str | None


def write_scan_report(
    path: Path, results: Sequence[ScanResult], model: Model | None, *, failures: Sequence[str] = ()
) -> None:
    urgency = get_args(Verdict)
    by_urgency = sorted(range(len(results)), key=lambda n: urgency.index(results[n].verdict))
    drawn = by_urgency[:MAX_DRAWN_RECORDINGS]
    budget = Budget.shared_by(len(drawn))
    write_page(
        path,
        "scan.html",
        results=results,
        by_urgency=by_urgency,
        tally=Counter(results[n].verdict for n in by_urgency),
        drawn=drawn,
        # Drawn as the page is written, so that only one recording's pictures are in memory.
        sections=((n, scan_section(results[n], model, budget)) for n in drawn),
        model=model,
        failures=failures,
    )


def scan_section(result: ScanResult, model: Model | None, budget: Budget) -> ScanSection:
    recording, boxes = result.recording, BurstBoxes(result)
    # An aircraft that a model knows may be on links that the table calls harmless.
    flying = {emitter.id for one in result.aircraft for emitter in one.emitters}
    foremost = sorted(result.emitters, key=lambda e: e.id not in flying)[: budget.cards]
    picture = overview(recording, budget.pixels)
    outlines = boxes.outlines(picture, {emitter.id for emitter in foremost}, budget.boxes)
    columns = picture.level_db.shape[1]
    caption = f"{picture.scale_text} A column is {format_duration(recording.duration_s / columns)}."
    boxed = sum(outline.count for outline in outlines)
    heard = max(len(result.detections), sum(emitter.count for emitter in result.emitters))
    if boxed < heard:
        caption += f" Only {boxed:,} of the {heard:,} bursts have a box."
    chart = Chart(
        "The spectrogram, with a box around each burst",
        picture.time_axis(),
        picture.frequency_axis(),
        image=picture.to_url(),
        outlines=outlines,
        caption=caption,
    )
    named = result.classification
    return ScanSection(
        result,
        chart,
        columns,
        {group.name: color for group, color in boxes.colors.items()},
        emitter_cards(result, foremost, boxes),
        budget.rows,
        _ranking(named, recording.duration_s) if named else [],
        grad_cam_section(model, recording, named),
    )


def _ranking(named: Classification, duration_s: float) -> list[tuple[str, float, str]]:
    edges_s = np.linspace(0, duration_s, _TIME_STEPS + 1)
    # Each step shows the mean of the segments that overlap it, and is grey if there are none.
    first = named.segment_stop_s.searchsorted(edges_s[:-1], "right")
    last = named.segment_start_s.searchsorted(edges_s[1:])
    running = np.cumsum(np.pad(named.segment_probabilities, ((1, 0), (0, 0))), axis=0)
    with np.errstate(invalid="ignore"):
        steps = (running[last] - running[first]).T / (last - first)
    shades = np.nan_to_num(np.round(steps * (_STRIP_SHADES - 1)), nan=_STRIP_SHADES)
    palette = np.vstack([np.linspace((240, 246, 252), (8, 69, 148), _STRIP_SHADES), [200] * 3])
    ranked = sorted(zip(named.probabilities.items(), shades, strict=True), key=lambda x: -x[0][1])
    return [(*item, png_url(strip[None], palette)) for item, strip in ranked[:_CLASSES_SHOWN]]
