"""A detector's precision, recall and false alarms, and the tables that are drawn from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rotorwave.core.units import format_count, format_duration
from rotorwave.datasets.catalog import in_order
from rotorwave.evaluation.detection.boxes import Box
from rotorwave.evaluation.detection.matching import Matches, Sheet, match, share
from rotorwave.evaluation.invocation import Invocation
from rotorwave.evaluation.result_tables import Figure, ResultTable, format_figure
from rotorwave.evaluation.results import snr_band, snr_band_low_db

DEFAULT_IOU = 0.5
_HOUR_S = 3600


@dataclass(frozen=True, eq=False, repr=False)
class DetectionScores:
    """The headline figures are of the drone bursts, whichever drone link they are given.

    A figure is None where there is no box to take it over. ``duration_s`` is None if not known.
    """

    detector: str
    dataset: str
    origin: str
    sheets: Sequence[Sheet]
    duration_s: float | None
    iou: float
    caveats: Sequence[str] = ()
    skipped: Sequence[str] = ()
    invocation: Invocation = field(default_factory=Invocation)

    def __repr__(self) -> str:
        return f"<DetectionScores of {self.detector}: {self.headline}>"

    @cached_property
    def drones(self) -> Matches:
        return self._match(lambda box: box.drone)

    @property
    def precision(self) -> float | None:
        return self.drones.precision

    @property
    def recall(self) -> float | None:
        return self.drones.recall

    @property
    def average_precision(self) -> float | None:
        return self.drones.average_precision

    @property
    def false_alarms(self) -> int:
        """Drone boxes that touch no drone burst. One that only fits badly is no false alarm."""
        return int(self.drones.stray.sum())

    @property
    def false_alarms_per_hour(self) -> float | None:
        return self.false_alarms * _HOUR_S / self.duration_s if self.duration_s else None

    @property
    def headline(self) -> str:
        text = (
            f"precision {format_figure(self.precision)} and recall {format_figure(self.recall)} "
            f"of {format_count(len(self.drones.truth), 'drone burst')} at IoU {self.iou:g}; "
            f"{format_count(self.false_alarms, 'false alarm')}"
        )
        if self.duration_s:
            text += f" in {format_duration(self.duration_s)}"
            text += f", or {self.false_alarms_per_hour:,.1f} an hour" * bool(self.false_alarms)
        return f"{text}; {self.origin} data"

    @property
    def notes(self) -> list[str]:
        """What must stand beside the scores."""
        notes = list(self.caveats)
        if not self.drones.truth:
            notes.append("No annotation is a drone's, so only false alarms are measured.")
        if self.duration_s and self.duration_s < _HOUR_S:
            notes.append(
                f"In {format_duration(self.duration_s)}, each false alarm counts as "
                f"{_HOUR_S / self.duration_s:,.1f} an hour. A lower rate needs longer recordings."
            )
        return notes

    @cached_property
    def by_link(self) -> ResultTable:
        """Here a box must also have the right name, but for the last two columns."""
        cells: dict[str, dict[str, Figure]] = {}
        labels = {(not x.drone, x.label) for sheet in self.sheets for side in sheet for x in side}
        drone_labels = np.array([box.label for box in self.drones.truth], object)
        for _, label in sorted(labels):
            named, own = self._match(lambda box: box.label == label), drone_labels == label  # noqa: B023
            cells[label] = {
                "true_boxes": len(named.truth),
                "found_boxes": len(named.found),
                "precision": named.precision,
                "recall": named.recall,
                "average_precision": named.average_precision,
                "found_as_a_drone": share(self.drones.recalled[own]),
                "touched_by_a_drone_box": share(self.drones.overlapped[own]),
            }
        return ResultTable("by_link", "By link", "Link", cells, "bars", ("precision", "recall"))

    @cached_property
    def by_snr(self) -> ResultTable:
        """Recall by the annotated SNR, and precision by the SNR that the detector gave."""
        drones, cells = self.drones, {}
        true_db, found_db = (
            np.array([snr_band_low_db(box.snr_db) for box in side], object)
            for side in (drones.truth, drones.found)
        )
        for low_db in in_order([*true_db, *found_db]):
            recalled, right = drones.recalled[true_db == low_db], drones.right[found_db == low_db]
            cells[snr_band(low_db)] = {
                "true_boxes": len(recalled),
                "found_boxes": len(right),
                "precision": share(right),
                "recall": share(recalled),
            }
        title = "Drone bursts by SNR"
        return ResultTable("by_snr", title, "SNR, dB", cells, "lines", ("precision", "recall"))

    @property
    def tables(self) -> list[ResultTable]:
        title = f"Drone bursts at IoU {self.iou:g}, on {self.origin} data"
        overall = ResultTable("drone_bursts", title, "Detector", {self.detector: self._figures})
        return [table for table in (overall, self.by_link, self.by_snr) if table.cells]

    def to_json(self) -> dict[str, Any]:
        keys = ("detector", "dataset", "origin", "iou", "duration_s", "notes", "skipped")
        return {
            **self._figures,
            **{key: getattr(self, key) for key in keys},
            "tables": {table.name: table.to_json() for table in (self.by_link, self.by_snr)},
            "where": self.invocation.where,
            "warnings": self.invocation.warnings,
        }

    @property
    def _figures(self) -> dict[str, Figure]:
        keys = ("precision", "recall", "average_precision", "false_alarms", "false_alarms_per_hour")
        counts = {"true_boxes": len(self.drones.truth), "found_boxes": len(self.drones.found)}
        return {**counts, **{key: getattr(self, key) for key in keys}}

    def _match(self, wanted: Callable[[Box], bool]) -> Matches:
        chosen = [(list(filter(wanted, a)), list(filter(wanted, b))) for a, b in self.sheets]
        return match([sheet for sheet in chosen if any(sheet)], self.iou)
