"""A dataset as a CSV table: path and label, then any of group, rate, freq, format, conditions."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath

from rotorwave.core.errors import InputError, warn
from rotorwave.datasets.catalog import Entry
from rotorwave.datasets.csv_tables import Row, plain_number, read_rows, typed
from rotorwave.datasets.recipes import open_recording
from rotorwave.datasets.spelling import usual_spellings
from rotorwave.recordings.blobs import Blob
from rotorwave.recordings.containers import refuse_sweep_table
from rotorwave.recordings.locations import OnError
from rotorwave.recordings.settings import ReadSettings

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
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


def read_label_table(table: Blob, settings: ReadSettings, on_error: OnError) -> Iterator[Entry]:
    refuse_sweep_table(table)
    rows = read_rows(table, ("path", "label"), _COLUMN_ALIASES)
    for column in ("label", "group"):
        named = [row for row in rows.values() if column in row]
        spellings = usual_spellings(table.path, (row[column] for row in named), column)
        for row in named:
            row[column] = spellings[row[column]]
    if 0 < (ungrouped := sum("group" not in row for row in rows.values())) < len(rows):
        warn(f"{table.path}: {ungrouped} row(s) have no group, so each is a group of its own.")
    _warn_of_text_among_numbers(table.path, rows)
    for line, row in rows.items():
        try:
            yield _entry(table.path.parent, row, settings)
        except InputError as error:
            on_error(InputError(f"{table.path}, line {line}: {error}"))


def _warn_of_text_among_numbers(path: PurePath, rows: dict[int, Row]) -> None:
    own = {"path", "label", "group", "format", *_COLUMN_ALIASES.values()}
    for column in sorted({name for row in rows.values() for name in row} - own):
        cells = {line: row[column] for line, row in rows.items() if column in row}
        texts = {text for text in set(cells.values()) if isinstance(typed(text), str)}
        lines = [line for line, text in cells.items() if text in texts]
        if 0 < len(lines) <= len(cells) / 2:
            warn(
                f"{path}, line {lines[0]}: {column} is {cells[lines[0]]!r}, which stays text among "
                "numbers. If it is a number, write it like -3.5; if it is unknown, leave it empty."
            )


def _entry(folder: PurePath, row: Row, flags: ReadSettings) -> Entry:
    for column in ("path", "label"):
        if column not in row:
            raise InputError(f"the {column} is empty. Fill it in, or delete the row.")
    path, label = row.pop("path").replace("\\", "/"), row.pop("label")
    rate, center = (row.pop(name, None) for name in ("sample_rate_hz", "center_frequency_hz"))
    stated = ReadSettings.parse(
        rate and plain_number(rate),
        center and plain_number(center),
        row.pop("format", None),
    )
    given = {name: value for name, value in vars(flags).items() if value is not None}
    recording = open_recording(folder / path, replace(stated, **given))
    conditions = {name: typed(text) for name, text in row.items()}
    return Entry.from_tags(recording, path, label=label, **conditions)
