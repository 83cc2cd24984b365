"""One model's scores on one split, and the tables that are drawn from them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rotorwave.core.display import Displayable
from rotorwave.datasets.catalog import in_order
from rotorwave.datasets.findings import grid_columns
from rotorwave.dsp.types import Indices
from rotorwave.evaluation.folds import Split
from rotorwave.evaluation.invocation import Invocation
from rotorwave.evaluation.metrics import MICRO, Scores
from rotorwave.evaluation.open_set_scores import OpenSet
from rotorwave.evaluation.predictions import Predictions
from rotorwave.evaluation.result_tables import Figure, ResultTable
from rotorwave.models.cost import Cost
from rotorwave.models.predictors import Epoch

SNR_COLUMN = "snr_db"
SNR_BAND_DB = 5
_ACCURACIES = ("segment_accuracy", "recording_accuracy")


@dataclass(frozen=True)
class Prediction:
    """The soft vote on one recording. ``fold`` is -1 where a shuffled split divided recordings."""

    path: str
    label: str
    predicted: str
    fold: int


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Displayable):
    """Closed-set scores, pooled over the folds. ``origin`` is real, simulated or mixed.

    `by_segment` and `by_recording` hold every other metric. ``histories`` are a network's
    training curves, one for each fold. ``repeats`` are the same evaluation from further seeds.
    """

    model: str
    division: Split = field(repr=False)
    tested: Predictions = field(repr=False)
    origin: str
    clipped_segments: int
    histories: Sequence[Sequence[Epoch]] = field(repr=False)
    measure_cost: Callable[[], Cost] = field(repr=False)
    # The recording of each segment that the division's folds count, tested or not.
    segment_recordings: Indices = field(repr=False)
    open_set: OpenSet | None = field(default=None, repr=False)
    invocation: Invocation = field(default_factory=Invocation)
    repeats: Sequence["Evaluation"] = field(default=(), repr=False)

    def __repr__(self) -> str:
        low, high = self.by_recording.interval("balanced_accuracy")
        return (
            f"<Evaluation of {self.model}: balanced accuracy {self.balanced_accuracy:.3f} (95% "
            f"from {low:.2f} to {high:.2f}) on {self.recordings:,} {self.origin} recordings; "
            f"{self.division.description}>"
        )

    @property
    def runs(self) -> list["Evaluation"]:
        """One for each seed, this one first."""
        return [self, *self.repeats]

    @property
    def split(self) -> str:
        return self.division.name

    @property
    def leaks(self) -> bool:
        return self.division.leaks

    @property
    def folds(self) -> int:
        return len(self.division.folds)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.tested.classes

    @property
    def by_segment(self) -> Scores:
        return self.tested.by_segment

    @property
    def by_recording(self) -> Scores:
        return self.tested.by_recording

    @property
    def segment_accuracy(self) -> float:
        return self.by_segment.accuracy

    @property
    def recording_accuracy(self) -> float:
        return self.by_recording.accuracy

    @property
    def balanced_accuracy(self) -> float:
        """The mean over classes of the share of their recordings that are named rightly."""
        return self.by_recording.balanced_accuracy

    @property
    def confusion(self) -> Indices:
        """Of recordings, with true classes as rows, in the order of `classes`."""
        return self.by_recording.confusion

    @property
    def recordings(self) -> int:
        return len(self.by_recording)

    @property
    def segments(self) -> int:
        return len(self.by_segment)

    @property
    def skipped(self) -> Sequence[str]:
        return self.tested.catalog.skipped

    @property
    def notes(self) -> list[str]:
        """What must stand beside the score."""
        return [*self.division.notes, *self.tested.catalog.notes]

    @cached_property
    def cost(self) -> Cost:
        """Of the first fold's model, measured now on one core."""
        return self.measure_cost()

    @property
    def predictions(self) -> list[Prediction]:
        scores, entries = self.by_recording, self.tested.catalog.entries
        rows = zip(self.tested.recordings, scores.predicted, scores.folds.tolist(), strict=True)
        return [
            Prediction(entries[index].path, entries[index].label, self.classes[vote], fold)
            for index, vote, fold in rows
        ]

    def class_grid(self, level: str) -> ResultTable:
        """Precision, recall, F1 and AUC, where ``level`` is segment or recording."""
        scores: Scores = getattr(self, f"by_{level}")
        aucs = np.array([scores.auc(target) for target in range(len(self.classes))])
        columns = {**scores.by_class, "auc": aucs}
        cells: dict[str, Mapping[str, Figure]] = {
            name: {**{x: columns[x][target] for x in columns}, "count": int(scores.support[target])}
            for target, name in enumerate(self.classes)
        }
        for name, weighted in (("macro average", False), ("weighted average", True)):
            cells[name] = {x: scores.average(columns[x], weighted=weighted) for x in columns}
        cells[MICRO] = {"auc": scores.auc(MICRO)}
        return ResultTable(f"by_class_of_{level}s", f"Each class, by {level}", "Class", cells)

    def slice_grids(self) -> list[ResultTable]:
        """Accuracy by SNR band and by each condition that is crossed with the classes."""
        catalog = self.tested.catalog
        columns = {name: catalog.column(name) for name in catalog.condition_names}
        snrs_db = [x if isinstance(x, int | float) else None for x in columns.pop(SNR_COLUMN, ())]
        crossed = grid_columns([entry.label for entry in catalog], columns)
        grids = [
            ResultTable(f"by_{name}", f"By {name}", name, self._slices(values), "bars", _ACCURACIES)
            for name, values in crossed.items()
        ]
        lows_db = list(map(snr_band_low_db, snrs_db))
        if bands := self._slices(lows_db, snr_band) if lows_db else {}:
            grids.insert(0, ResultTable("by_snr", "By SNR", "SNR, dB", bands, "lines", _ACCURACIES))
        return grids

    def confused_pairs(self, most: int = 10) -> ResultTable:
        """The commonest mistakes by recording, with their share of the true class."""
        wrong = self.confusion * ~np.eye(len(self.classes), dtype=bool)
        order = np.argsort(-wrong, axis=None, kind="stable")[: min(most, np.count_nonzero(wrong))]
        cells: dict[str, Mapping[str, Figure]] = {
            f"{self.classes[true]} named as {self.classes[named]}": {
                "recordings": int(wrong[true, named]),
                "share_of_class": wrong[true, named] / self.by_recording.support[true],
            }
            for true, named in zip(*np.unravel_index(order, wrong.shape), strict=True)
        }
        return ResultTable("confused_pairs", "Most confused pairs", "Mistake", cells)

    def seed_grid(self) -> ResultTable:
        cells = {str(x.invocation.seed): x.tested.accuracies for x in self.runs}
        return ResultTable("by_seed", "Each seed", "Seed", cells)

    @property
    def tables(self) -> list[ResultTable]:
        return [
            self.class_grid("segment"),
            self.class_grid("recording"),
            *self.slice_grids(),
            self.confused_pairs(),
            *([self.seed_grid()] if self.repeats else []),
        ]

    def to_json(self) -> dict[str, Any]:
        keys = (
            *("model", "split", "segment_accuracy", "recording_accuracy", "balanced_accuracy"),
            *("leaks", "folds", "origin", "recordings", "segments", "clipped_segments"),
            *("classes", "skipped", "notes"),
        )
        return {
            **{key: getattr(self, key) for key in keys},
            "confusion": self.confusion.tolist(),
            "segment_scores": self.by_segment.to_json(),
            "recording_scores": self.by_recording.to_json(),
            "tables": {grid.name: grid.to_json() for grid in self.tables},
            **asdict(self.invocation),
            "histories": self.histories,
            **({"open_set": self.open_set.to_json()} if self.open_set else {}),
        }

    def _slices(
        self, values: Sequence[Any], name: Callable[[Any], str] = str
    ) -> dict[str, dict[str, Figure]]:
        cells: dict[str, dict[str, Figure]] = {}
        for value in in_order(values):
            chosen = np.array([own == value for own in values])
            if len(recordings := self.by_recording[chosen[self.tested.recordings]]):
                segments = self.by_segment[chosen[self.tested.segment_recordings]]
                cells[name(value)] = {
                    "segment_accuracy": segments.accuracy,
                    "recording_accuracy": recordings.accuracy,
                    "balanced_accuracy": recordings.balanced_accuracy,
                    "recordings": len(recordings),
                }
        return cells


def snr_band_low_db(snr_db: float | None) -> int | None:
    if snr_db is None or not math.isfinite(snr_db):
        return None
    return SNR_BAND_DB * math.floor(snr_db / SNR_BAND_DB)


def snr_band(low_db: int) -> str:
    return f"[{low_db}, {low_db + SNR_BAND_DB})"
