"""A recording's annotations as boxes."""

import math
import re
from dataclasses import dataclass
from typing import Any

from rotorwave.core.errors import warn
from rotorwave.core.units import format_count
from rotorwave.datasets.catalog import Entry
from rotorwave.evaluation.detection.boxes import Box, Labels
from rotorwave.evaluation.results import SNR_COLUMN
from rotorwave.recordings.metadata import Annotation
from rotorwave.recordings.recording import Recording
from rotorwave.recordings.sigmf_annotations import GENERATOR
from rotorwave.recordings.sigmf_fields import is_number

_SNR_IN_COMMENT = re.compile(r"\bSNR[\s:=]*([-+]?\d+(?:\.\d+)?)\s*dB", re.IGNORECASE)


@dataclass(frozen=True)
class Annotated:
    """``by_scan`` are those that `scan --annotate` wrote, and ``by_others`` the rest."""

    by_others: list[Box]
    by_scan: list[Box]


def read_boxes(labels: Labels, entry: Entry) -> Annotated:
    """Cut to the recording's time and band."""
    recording, boxes, lost = entry.recording, Annotated([], []), 0
    for annotation in recording.annotations:
        if (edges := _edges(recording, annotation)) is None:
            lost += 1
            continue
        box = Box(*edges, *labels.read(annotation.label), snr_db=_snr_db(annotation, entry))
        ours = annotation.extra.get("core:generator") == GENERATOR
        (boxes.by_scan if ours else boxes.by_others).append(box)
    if lost:
        warn(
            f"{recording.name}: left out {format_count(lost, 'annotation')} with no part in its "
            "time and band. Check its centre frequency, or give --freq."
        )
    return boxes


def _edges(recording: Recording, box: Annotation) -> tuple[float, float, float, float] | None:
    start, stop = box.start_sample, min(box.start_sample + box.sample_count, len(recording))
    low_hz, high_hz, rate_hz = box.low_hz, box.high_hz, recording.sample_rate_hz
    if start >= stop:
        return None
    if low_hz is None or high_hz is None:
        return start / rate_hz, stop / rate_hz, math.nan, math.nan
    center_hz = [hertz for first, hertz in recording.captures if first <= start][-1] or 0
    # Some tools write offsets also where the centre is known.
    if center_hz > 2 * rate_hz and high_hz <= rate_hz:
        low_hz, high_hz = center_hz + low_hz, center_hz + high_hz
    low_hz, high_hz = max(low_hz, center_hz - rate_hz / 2), min(high_hz, center_hz + rate_hz / 2)
    return (start / rate_hz, stop / rate_hz, low_hz, high_hz) if low_hz < high_hz else None


def _snr_db(box: Annotation, entry: Entry) -> float | None:
    """From a field of the annotation, its comment, or else the recording's column."""
    fields = (x for key, x in box.extra.items() if key.rpartition(":")[2] in ("snr", SNR_COLUMN))
    commented = map(float, _SNR_IN_COMMENT.findall(box.comment))
    candidates: tuple[Any, ...] = (*fields, *commented, entry.conditions.get(SNR_COLUMN))
    return next((float(x) for x in candidates if is_number(x)), None)
