"""A dataset as a CSV table: path and label, then any of group, rate, freq, format, conditions."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath

from rotorwave.core.errors import InputError, warn
from rotorwave.datasets.catalog import Entry
from rotorwave.recordings.blobs import Blob
from rotorwave.recordings.locations import OnError
from rotorwave.recordings.metadata import Tag
from rotorwave.recordings.opening import open_path
from rotorwave.recordings.settings import ReadSettings

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
MAX_TABLE_BYTES = 200_000_000

_SEPARATORS = ",;\t|"
_MAX_TITLE_ROWS = 50
_COLUMN_ALIASES = {
    "file": "path",
    "filename": "path",
    "file_name": "path",
    "file_path": "path",
    "class": "label",
    "rate": "sample_rate_hz",
    "sample_rate": "sample_rate_hz",
    "freq": "center_frequency_hz",
    "center_frequency": "center_frequency_hz",
}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?", re.IGNORECASE)
# One comma that cannot be a thousands separator.
_DECIMAL_COMMA = re.compile(r"(?:(?<=^0)|(?<=^-0)),|(?<=\d),(?!\d{3}(?!\d))(?=\d)")

Row = dict[str, str]


def read_label_table(table: Blob, settings: ReadSettings, on_error: OnError) -> Iterator[Entry]:
    rows = _read_rows(table)
    for column in ("label", "group"):
        _unify_spelling(table.path, list(rows.values()), column)
    if 0 < (ungrouped := sum("group" not in row for row in rows.values())) < len(rows):
        warn(f"{table.path}: {ungrouped} row(s) have no group, so each is a group of its own.")
    for line, row in rows.items():
        try:
            yield _entry(table.path.parent, row, settings)
        except InputError as error:
            on_error(InputError(f"{table.path}, line {line}: {error}"))


def _entry(folder: PurePath, row: Row, flags: ReadSettings) -> Entry:
    for column in ("path", "label"):
        if column not in row:
            raise InputError(f"the {column} is empty. Fill it in, or delete the row.")
    path, label = row.pop("path").replace("\\", "/"), row.pop("label")
    rate, center = (row.pop(name, None) for name in ("sample_rate_hz", "center_frequency_hz"))
    stated = ReadSettings.parse(
        rate and _with_decimal_point(rate),
        center and _with_decimal_point(center),
        row.pop("format", None),
    )
    given = {name: value for name, value in vars(flags).items() if value is not None}
    recording = open_path(folder / path, replace(stated, **given))
    conditions = {name: _typed(text) for name, text in row.items()}
    return Entry.from_tags(recording, path, label=label, **conditions)


def _read_rows(table: Blob) -> dict[int, Row]:
    """The filled cells of each row below the header, by line number."""
    try:
        text = table.read_all(limit_bytes=MAX_TABLE_BYTES).decode("utf-8-sig")
        lines = io.StringIO(text, newline="").readlines()
        header_index, separator, columns = _find_header(table.path, lines)
        reader = csv.reader(
            lines[header_index + 1 :], delimiter=separator, skipinitialspace=separator != "\t"
        )
        numbered = [(header_index + 1 + reader.line_num, cells) for cells in reader]
    except UnicodeDecodeError as error:
        raise InputError(f'{table.path}: is not UTF-8 text. Save it as "CSV UTF-8".') from error
    except csv.Error as error:
        raise InputError(
            f"{table.path}: is not a CSV table ({error}). Check its quotes."
        ) from error
    rows = {}
    for line, raw_cells in numbered:
        cells = [cell.strip() for cell in raw_cells]
        if any(cells[len(columns) :]):
            raise InputError(
                f"{table.path}, line {line}: has more cells than the header. "
                f"Put quotes around any cell that holds {separator!r}."
            )
        row = {name: cell for name, cell in zip(columns, cells, strict=False) if name and cell}
        if any(len(row.get(name, "").splitlines()) > 1 for name in ("path", "label", "group")):
            raise InputError(
                f"{table.path}, line {line}: a name runs over lines. Check its quotes."
            )
        if row and _column_names(cells) != columns:
            rows[line] = row
    return rows


def _find_header(path: PurePath, lines: list[str]) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:_MAX_TITLE_ROWS]):
        for separator in _SEPARATORS:
            columns = _column_names(next(csv.reader([line[:10_000]], delimiter=separator), []))
            if {"path", "label"} <= set(columns):
                if twice := [
                    name for name, count in Counter(columns).items() if name and count > 1
                ]:
                    raise InputError(f"{path}: has two columns named {twice[0]}. Rename one.")
                return index, separator, columns
    raise InputError(
        f"{path}: has no header with the columns path and label. "
        "Start the table with a line such as: path,label,group"
    )


def _column_names(cells: list[str]) -> list[str]:
    names = [re.sub(r"[\W_]+", "_", cell.casefold()).strip("_") for cell in cells]
    return [
        name if _COLUMN_ALIASES.get(name) in names else _COLUMN_ALIASES.get(name, name)
        for name in names
    ]


def _unify_spelling(path: PurePath, rows: list[Row], column: str) -> None:
    """Names that differ only in case or spacing are one class, or one group."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    keyed = [(" ".join(row[column].casefold().split()), row) for row in rows if column in row]
    for key, row in keyed:
        spellings[key][row[column]] += 1
    for key, row in keyed:
        row[column] = spellings[key].most_common(1)[0][0]
    for variants in spellings.values():
        if len(variants) > 1:
            warn(f"{path}: reading {' and '.join(map(repr, variants))} as one {column}.")


def _with_decimal_point(text: str) -> str:
    return _DECIMAL_COMMA.sub(".", text.replace("−", "-"), count=1)


def _typed(text: str) -> Tag:
    if not _NUMBER.fullmatch(number := _with_decimal_point(text)):
        return text
    value = float(number)
    return text if abs(value) >= 2**53 else int(value) if value.is_integer() else value
