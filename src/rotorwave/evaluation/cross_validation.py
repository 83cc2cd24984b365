"""Grouped cross-validation: every recording is scored by a model that never saw its group."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rotorwave.core.errors import warn
from rotorwave.core.progress import progress
from rotorwave.datasets.catalog import Catalog
from rotorwave.datasets.splits import grouped_folds
from rotorwave.dsp.types import Indices
from rotorwave.evaluation.metrics import accuracy, balanced_accuracy, confusion_matrix
from rotorwave.models.catalog_features import CatalogFeatures
from rotorwave.models.extraction import extract_features
from rotorwave.models.method import Method, Run


@dataclass(frozen=True)
class Prediction:
    """The soft vote on one recording, by the model of the fold that held it out."""

    path: str
    label: str
    predicted: str
    fold: int


@dataclass(frozen=True)
class Evaluation:
    """Scores pooled over the folds. ``origin`` is real, simulated or mixed.

    The confusion matrices have true classes as rows, in the order of ``classes``.
    """

    model: str
    split: str
    folds: int
    origin: str
    classes: tuple[str, ...]
    clipped_segments: int
    confusion: Indices = field(repr=False)
    segment_confusion: Indices = field(repr=False)
    predictions: Sequence[Prediction] = field(repr=False)
    skipped: Sequence[str] = field(repr=False)
    notes: Sequence[str] = field(repr=False)

    @property
    def segment_accuracy(self) -> float:
        return accuracy(self.segment_confusion)

    @property
    def recording_accuracy(self) -> float:
        return accuracy(self.confusion)

    @property
    def balanced_accuracy(self) -> float:
        """The mean over classes of the share of their recordings that are named rightly."""
        return balanced_accuracy(self.confusion)

    @property
    def recordings(self) -> int:
        return int(self.confusion.sum())

    @property
    def segments(self) -> int:
        return int(self.segment_confusion.sum())

    def to_json(self) -> dict[str, Any]:
        keys = (
            *("model", "split", "segment_accuracy", "recording_accuracy", "balanced_accuracy"),
            *("folds", "origin", "recordings", "segments", "clipped_segments", "classes"),
            *("skipped", "notes"),
        )
        return {key: getattr(self, key) for key in keys} | {"confusion": self.confusion.tolist()}


def cross_validate(
    catalog: Catalog, method: Method, *, folds: int, seed: int, device: str = "auto"
) -> Evaluation:
    method.check(run := Run(seed, device))
    data = extract_features(catalog, method)
    fold_of_recording = _assign_folds(data, folds, seed)
    fold_of_segment = np.repeat(fold_of_recording, data.segment_counts)
    probabilities = np.empty((len(fold_of_segment), len(data.classes)))
    used_folds = np.unique(fold_of_recording)
    with progress(f"Cross-validating {method.name}", len(used_folds)) as advance:
        for fold in used_folds:
            held_out = fold_of_recording == fold
            predictor = data.fit(data.segments_of(~held_out), run)
            test = data.segments_of(held_out)
            probabilities[test] = predictor.probabilities(data.features[test])
            advance(1)
    votes = data.vote(np.arange(len(probabilities)), probabilities)[1].argmax(axis=1)
    return Evaluation(
        model=method.name,
        split="grouped",
        folds=len(used_folds),
        origin=data.catalog.origin,
        classes=data.classes,
        clipped_segments=data.saturated_count,
        confusion=confusion_matrix(data.targets, votes, len(data.classes)),
        segment_confusion=confusion_matrix(
            data.segment_targets, probabilities.argmax(axis=1), len(data.classes)
        ),
        predictions=[
            Prediction(entry.path, entry.label, data.classes[vote], int(fold))
            for entry, vote, fold in zip(data.catalog, votes, fold_of_recording, strict=True)
        ],
        skipped=data.catalog.skipped,
        notes=data.catalog.notes,
    )


def _assign_folds(data: CatalogFeatures, folds: int, seed: int) -> Indices:
    catalog, contents = data.catalog, [recording.content for recording in data.recordings]
    if copies := len(contents) - len(set(contents)):
        warn(f"{catalog.name}: {copies} recording(s) are copies of others, and share their folds.")
    labels = [entry.label for entry in catalog]
    return grouped_folds(catalog.name, labels, data.groups, folds=folds, seed=seed)
