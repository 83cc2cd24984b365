"""Scoring a detector on annotated recordings: ours, or another by its table of boxes."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from rotorwave.core.errors import InputError, warn
from rotorwave.core.units import format_count
from rotorwave.datasets.catalog import Catalog, Entry
from rotorwave.datasets.catalog_map import map_catalog
from rotorwave.datasets.class_names import is_harmless
from rotorwave.datasets.csv_tables import Row, read_rows, typed
from rotorwave.detection import Detection
from rotorwave.evaluation.detection.annotations import Annotated, read_boxes
from rotorwave.evaluation.detection.boxes import Box, Labels
from rotorwave.evaluation.detection.scores import DetectionScores
from rotorwave.recordings.blobs import Blob
from rotorwave.recordings.recording import Recording
from rotorwave.recordings.sigmf_fields import sigmf_paths

_EDGES = ("start_s", "stop_s", "low_hz", "high_hz")
_ALIASES = {"file": "path", "link": "label", "confidence": "score", "end_s": "stop_s"}
_SCAN_NOTE = (
    "The annotations are model-labelled, by rotorwave scan. The scores show agreement with it, and "
    "not what was on the air."
)

FindBoxes = Callable[[Entry], list[Box]]


def score_recordings(
    catalog: Catalog, find: FindBoxes, labels: Labels, *, detector: str, iou: float
) -> DetectionScores:
    harmless = all(map(is_harmless, catalog.classes))
    if not (harmless or any(entry.recording.annotations for entry in catalog)):
        raise InputError(
            f"{catalog.name}: has no annotations to score against. Give SigMF recordings that have "
            "them or, to count false alarms alone, drone-free ones in a folder named background."
        )
    catalog, results = map_catalog(partial(_both, labels, find), catalog, description="Detecting")
    by_others = any(annotated.by_others for annotated, _ in results)
    sheets = [(x.by_others if by_others else x.by_scan, found) for x, found in results]
    notes = [*catalog.notes, *labels.notes(box for sheet in sheets for x in sheet for box in x)]
    notes += labels.lookalike_notes(box for truth, _ in sheets for box in truth)
    if any(annotated.by_scan for annotated, _ in results):
        notes.append("Annotations by rotorwave scan are left out." if by_others else _SCAN_NOTE)
    if bare := sum(not truth for truth, _ in sheets):
        notes.append(f"{format_count(bare, 'recording')} without annotations: taken as drone-free.")
    duration_s = sum(entry.recording.duration_s for entry in catalog)
    return DetectionScores(
        detector, catalog.name, catalog.origin, sheets, duration_s, iou, notes, catalog.skipped
    )


def _both(labels: Labels, find: FindBoxes, entry: Entry) -> tuple[Annotated, list[Box]]:
    return read_boxes(labels, entry), find(entry)


def detected_boxes(
    detect: Callable[[Recording], Iterable[Detection]], labels: Labels, entry: Entry
) -> list[Box]:
    return [
        Box(
            *(x.start_s, x.stop_s, x.low_hz, x.high_hz, x.link),
            x.drone and labels.read(x.link)[1],
            x.confidence,
            x.snr_db,
        )
        for x in detect(entry.recording)
    ]


def read_box_table(table: Blob, catalog: Catalog, labels: Labels) -> FindBoxes:
    """A CSV table with a row for each box. Its paths are the dataset's, or name the same files."""
    owners = {
        _identity(name): entry.path
        for entry in catalog
        for name in (entry.path, entry.recording.name, Path(entry.recording.name).resolve())
    }
    boxes, strangers = defaultdict(list), []
    for line, row in read_rows(table, ("path", *_EDGES), _ALIASES).items():
        box, path = _box(row, labels, f"{table.path}, line {line}"), row.get("path", "?")
        if owner := owners.get(_identity(path)):
            boxes[owner].append(box)
        else:
            strangers.append(path)
    if strangers:
        problem = (
            f"{table.path}: {len(strangers):,} of its rows are of no chosen recording, such as "
            f"{strangers[0]}. The dataset's paths are like {catalog.entries[0].path}."
        )
        if not boxes:
            raise InputError(problem)
        warn(problem)
    return lambda entry: boxes[entry.path]


def _identity(path: str | Path) -> Path:
    """Either file of a SigMF pair names it."""
    return sigmf_paths(str(path).replace("\\", "/"))[0]


def _box(row: Row, labels: Labels, place: str) -> Box:
    def number(column: str, default: float | None = None) -> float:
        value = typed(row[column]) if column in row else default
        if value is None or isinstance(value, str):
            raise InputError(f"{place}: {column} is {value or 'empty'!r}. Give a plain number.")
        return float(value)

    start_s, stop_s, low_hz, high_hz = map(number, _EDGES)
    if not (start_s < stop_s and low_hz < high_hz):
        raise InputError(f"{place}: the box is empty. Give start_s < stop_s and low_hz < high_hz.")
    label, drone = labels.read(row.get("label", ""))
    score, snr_db = number("score", 1), number("snr_db", math.nan)
    return Box(start_s, stop_s, low_hz, high_hz, label, drone, score, snr_db)
