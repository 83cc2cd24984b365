"""Splits and per-segment predictions as Parquet."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from rotorwave.datasets.tables import check_table_output, save_table, table_of
from rotorwave.evaluation.results import Evaluation

_FILES = ("splits.parquet", "predictions.parquet")


def check_results_folder(folder: Path) -> None:
    for name in _FILES:
        check_table_output(folder / name)


def save_results(evaluations: Sequence[Evaluation], folder: Path) -> None:
    for name, build in zip(_FILES, (_split_table, _prediction_table), strict=True):
        table = pa.concat_tables(map(build, evaluations), promote_options="default")
        save_table(table, folder / name)


def _split_table(scores: Evaluation) -> pa.Table:
    """A row for each part of each fold that a recording has segments in."""
    tables = []
    for fold in scores.division.folds:
        for part in ("train", "validation", "test"):
            owners = scores.segment_recordings[getattr(fold, part)]
            recordings, counts = np.unique(owners, return_counts=True)
            columns = {**_identity(scores, recordings), "segments": counts}
            tables.append(_with_constants(scores, columns, fold=fold.name, part=part))
    return pa.concat_tables(tables)


def _prediction_table(scores: Evaluation) -> pa.Table:
    tested, segments = scores.tested, scores.by_segment
    columns = {
        **_identity(scores, tested.segment_recordings),
        "fold": pa.array([fold.name for fold in scores.division.folds]).take(segments.folds),
        "start_s": tested.start_s,
        "stop_s": tested.stop_s,
        "predicted": pa.array(scores.classes).take(segments.predicted),
    }
    for name, probabilities in zip(scores.classes, segments.probabilities.T, strict=True):
        columns[f"p_{name}"] = probabilities
    return _with_constants(scores, columns)


def _identity(scores: Evaluation, recordings: np.ndarray) -> dict[str, pa.Array]:
    catalog = scores.tested.catalog
    rows = table_of([{"path": x.path, "label": x.label, "group": x.group} for x in catalog])
    return {name: rows[name].take(recordings) for name in rows.column_names}


def _with_constants(scores: Evaluation, columns: dict[str, pa.Array], **more: str) -> pa.Table:
    constants = {
        "model": scores.model,
        "split": scores.split,
        "leaks": scores.leaks,
        "origin": scores.origin,
        **more,
    }
    count = len(columns["path"])
    return pa.table({name: pa.repeat(value, count) for name, value in constants.items()} | columns)
