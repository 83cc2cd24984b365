"""evaluate --detection."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Unpack

from rotorwave.api.inputs import Data, DataOptions, as_texts, open_dataset
from rotorwave.api.scan import scan
from rotorwave.core.errors import InputError, record_warnings
from rotorwave.core.files import PathLike, check_output
from rotorwave.detection import Detection
from rotorwave.evaluation.detection.boxes import Labels
from rotorwave.evaluation.detection.coco_scores import score_coco
from rotorwave.evaluation.detection.recordings import (
    FindBoxes,
    detected_boxes,
    read_box_table,
    score_recordings,
)
from rotorwave.evaluation.detection.scores import DEFAULT_IOU, DetectionScores
from rotorwave.evaluation.invocation import Invocation
from rotorwave.evaluation.result_files import check_results_folder, save_tables
from rotorwave.links import link_table, load_links
from rotorwave.recordings.locations import find_file
from rotorwave.recordings.recording import Recording


def evaluate_detection(
    data: Data,
    *,
    boxes: PathLike | None = None,
    iou: float = DEFAULT_IOU,
    links: PathLike | None = None,
    not_drones: str | Sequence[str] = (),
    report: PathLike | None = None,
    out: PathLike | None = None,
    **options: Unpack[DataOptions],
) -> DetectionScores:
    """Score our detector, or another's ``boxes``, against the annotations of ``data``.

    Parameters
    ----------
    data : annotated recordings, or a COCO file such as `convert` writes
    boxes : for recordings, a CSV table with the columns path, start_s, stop_s, low_hz, high_hz,
        and label and score if known; for a COCO file, a JSON list of COCO results
    iou : the least intersection over union at which two boxes match
    not_drones : labels that are no drone's, besides the links that the table says are none
    out : a folder for the tables, as CSV and LaTeX

    Examples
    --------
    >>> scene = rotorwave.simulate("scene", "flight", emitters=["dji-mini-3"], duration_s=0.1)
    >>> evaluate_detection(scene).false_alarms
    0
    """
    if not 0 < iou <= 1:
        raise InputError(f"--iou is {iou:g}. Give a share above 0 and at most 1, such as 0.5.")
    page = None if report is None else check_output(report, suffix=".html")
    if out is not None:
        check_results_folder(Path(out))
    labels = Labels(link_table() if links is None else load_links(links), as_texts(not_drones))
    with record_warnings() as warnings:
        truth, results = _coco_file(data), _coco_file(boxes)
        if truth and results:
            if chosen := [name for name, value in options.items() if value is not None]:
                raise InputError(f"{chosen[0]} is for recordings, and {truth} is a COCO file.")
            scores = score_coco(truth, results, labels, iou=iou)
        elif truth or results:
            raise InputError(
                "COCO results are scored against the COCO file that they are for, as in: evaluate "
                "coco/test.json --detection --boxes results.json. For recordings, give a CSV table."
            )
        else:
            catalog = open_dataset(data, **options)
            find: FindBoxes = partial(detected_boxes, partial(_detect, links), labels)
            if boxes is not None:
                if (table := find_file(boxes)) is None:
                    raise InputError(f"{boxes}: no such file. Check the path.")
                find = read_box_table(table, catalog, labels)
            detector = "rotorwave" if boxes is None else Path(boxes).name
            scores = score_recordings(catalog, find, labels, detector=detector, iou=iou)
    scores = replace(scores, invocation=Invocation().with_choices(options, warnings))
    if out is not None:
        save_tables(scores.tables, Path(out))
    if page:
        from rotorwave.reports.page import write_page

        write_page(page, "detection.html", scores=scores)
    return scores


def _coco_file(source: object) -> Path | None:
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".json":
        return Path(source)
    return None


def _detect(links: PathLike | None, recording: Recording) -> list[Detection]:
    return scan(recording, links=links).detections
