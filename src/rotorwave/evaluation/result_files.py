"""Splits and per-segment predictions as Parquet, and tables as CSV and LaTeX."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa

from rotorwave.core.errors import InputError
from rotorwave.core.files import atomic_path
from rotorwave.datasets.tables import check_table_output, save_table, table_of
from rotorwave.evaluation.comparison import Comparison
from rotorwave.evaluation.result_tables import ResultTable
from rotorwave.evaluation.results import Evaluation

_FILES = ("splits.parquet", "predictions.parquet")


def check_results_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file. Give --out a folder.")
    for name in _FILES:
        check_table_output(folder / name)


def save_tables(tables: Iterable[ResultTable], folder: Path) -> None:
    """In a folder of their own, where no label table can have one of their names."""
    used: Counter[str] = Counter()
    for table in (table for table in tables if table.cells):
        stem = re.sub(r"[^\w.-]+", "_", table.name)[:80]
        used[stem.casefold()] += 1
        stem += f"_{used[stem.casefold()]}" * (used[stem.casefold()] > 1)
        for suffix, text in ((".csv", table.to_csv()), (".tex", table.to_latex())):
            with atomic_path(folder / "tables" / (stem + suffix)) as temporary:
                temporary.write_text(text, encoding="utf-8", errors="backslashreplace")


def save_results(evaluations: Comparison, folder: Path) -> None:
    save_tables(evaluations.tables, folder)
    runs = [run for scores in evaluations for run in scores.runs]
    for name, build in zip(_FILES, (_split_table, _prediction_table), strict=True):
        table = pa.concat_tables(map(build, runs), promote_options="default")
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
        "seed": scores.invocation.seed,
        "leaks": scores.leaks,
        "origin": scores.origin,
        **more,
    }
    count = len(columns["path"])
    return pa.table({name: pa.repeat(value, count) for name, value in constants.items()} | columns)
