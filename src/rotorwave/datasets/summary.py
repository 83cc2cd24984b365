"""A dataset as one table, with a row of statistics for each recording."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rotorwave.core.errors import InputError
from rotorwave.core.files import PathLike
from rotorwave.datasets.catalog import Catalog, Entry
from rotorwave.datasets.catalog_map import map_catalog
from rotorwave.datasets.filters import find_column, parse_filter
from rotorwave.datasets.findings import Finding, find_faults
from rotorwave.datasets.tables import query_table, save_table, table_of
from rotorwave.dsp.types import Doubles
from rotorwave.recordings.blobs import damaged
from rotorwave.recordings.statistics import STATISTICS, measure_statistics

TABLE_NAME = "summary"
# The published DroneDetect summary's names for two columns.
_ALIASES = {"path": "relative_path", "label": "drone_id"}
_NOT_CONDITIONS = {"path", "label", "group", "file_size_parquet", *_ALIASES.values(), *STATISTICS}


@dataclass(frozen=True)
class Summary:
    """``catalog`` is None where the table was read from a file, and not measured.

    ``skipped`` says why each file that has no row could not be measured.
    """

    NO_FINDINGS: ClassVar[str] = (
        "No unusable, silent, saturated, short or NaN-holding files, no class too small to test, "
        "no gain groups and no holes in the grid."
    )

    name: str
    origin: str
    table: pa.Table = field(repr=False)
    catalog: Catalog | None = field(default=None, repr=False)
    skipped: Sequence[str] = field(default=(), repr=False)

    @cached_property
    def labels(self) -> list[str]:
        return [str(label) for label in self.table["label"].to_pylist()]

    @cached_property
    def statistics(self) -> dict[str, Doubles]:
        """NaN stands for a missing value."""
        names = (name for name in STATISTICS if name in self.table.column_names)
        return {name: np.array(self.table[name].to_pylist(), np.float64) for name in names}

    @cached_property
    def conditions(self) -> dict[str, list[Any]]:
        """The columns that vary, less those that only spell the class or another one anew."""
        columns, seen = {}, {_pattern(self.labels)}
        for name in self.table.column_names:
            if name not in _NOT_CONDITIONS and not pa.types.is_nested(self.table[name].type):
                values = self.table[name].to_pylist()
                if len(set(values)) > 1 and _pattern(values) not in seen:
                    columns[name] = values
                    seen.add(_pattern(values))
        return columns

    @cached_property
    def findings(self) -> list[Finding]:
        paths = self.table["path"].to_pylist()
        groups = self.table["group"].to_pylist() if "group" in self.table.column_names else paths
        columns = (self.labels, list(map(str, groups)), self.conditions, self.statistics)
        return find_faults(paths, *columns, self.skipped)

    @cached_property
    def classes(self) -> list[dict[str, Any]]:
        """Each class's size and level. Power is averaged as it is, and only then put in dB."""
        labels, power = np.array(self.labels), self.statistics["avg_power"]
        with np.errstate(divide="ignore"):
            return [
                {
                    "label": label,
                    "recordings": int(np.count_nonzero(labels == label)),
                    "mean_power_db": float(10 * np.log10(np.nanmean(power[labels == label]))),
                    "median_power_db": float(10 * np.log10(np.nanmedian(power[labels == label]))),
                }
                for label in sorted(set(self.labels))
            ]

    def sql(self, query: str) -> pa.Table:
        """Ask DuckDB. The table is called ``summary``."""
        return query_table(self.table, query, name=TABLE_NAME)

    def save(self, path: PathLike) -> None:
        footer = {"rotorwave:origin": self.origin, "rotorwave:skipped": json.dumps(self.skipped)}
        save_table(self.table.replace_schema_metadata(footer), path)


def summarize_catalog(catalog: Catalog) -> Summary:
    usable, rows = map_catalog(_row, catalog, description="Measuring")
    return Summary(catalog.name, usable.origin, table_of(rows), usable, usable.skipped)


def read_summary(path: PathLike, *, label: str | None, where: Sequence[str]) -> Summary:
    """A table that `summarize` wrote, or the one published with the DroneDetect analysis."""
    try:
        table = pq.read_table(path)
        footer = table.schema.metadata or {}
        skipped = list(map(str, json.loads(footer.get(b"rotorwave:skipped", b"[]"))))
    except (pa.ArrowException, OSError, ValueError, TypeError) as error:
        raise damaged(Path(path), error) from error
    origin = footer.get(b"rotorwave:origin", b"real").decode()
    for name, alias in _ALIASES.items():
        if name not in table.column_names and alias in table.column_names:
            table = table.append_column(name, table[alias])
    numeric = all(
        pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_null(kind)
        for kind in (column.type for column in table.schema if column.name in STATISTICS)
    )
    if not ({"path", "label", "avg_power"} <= set(table.column_names) and numeric and len(table)):
        raise InputError(
            f"{path}: is neither a recording, with the columns I and Q, nor a summary, with path, "
            "label and a number in avg_power. Give a dataset, or a table that summarize wrote."
        )
    for row_filter in map(parse_filter, where):
        column = find_column(path, table.column_names, row_filter.column)
        table = table.filter(row_filter.test(table[column].to_pylist()))
    if label is not None:
        chosen = table[find_column(path, table.column_names, label)]
        table = table.set_column(table.column_names.index("label"), "label", chosen)
    return Summary(str(path), origin, table, skipped=skipped)


def _row(entry: Entry) -> dict[str, Any]:
    recording = entry.recording
    return {
        **{"path": entry.path, "label": entry.label, "group": entry.group, **entry.conditions},
        "sample_rate_hz": recording.sample_rate_hz,
        "center_frequency_hz": recording.center_frequency_hz,
        **measure_statistics(recording),
    }


def _pattern(values: Sequence[Any]) -> tuple[int, ...]:
    """Equal for two columns that split the rows alike."""
    numbers: dict[Any, int] = {}
    return tuple(numbers.setdefault(value, len(numbers)) for value in values)
