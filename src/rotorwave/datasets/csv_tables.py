"""Reading a CSV table as people save it: any usual separator, a title, empty rows, any case."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from pathlib import PurePath

from rotorwave.core.errors import InputError
from rotorwave.recordings.blobs import Blob
from rotorwave.recordings.metadata import Tag

MAX_TABLE_BYTES = 200_000_000

_SEPARATORS = ",;\t|"
_MAX_TITLE_ROWS = 50
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?", re.IGNORECASE)
# One comma that cannot be a thousands separator.
_DECIMAL_COMMA = re.compile(r"(?:(?<=^0)|(?<=^-0)),|(?<=\d),(?!\d{3}(?!\d))(?=\d)")
# Two or more separators, or a space, cannot be a decimal mark.
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:([,.' ])\d{3}(?:\1\d{3})+|[' ]\d{3})")

Row = dict[str, str]


def read_rows(table: Blob, required: tuple[str, ...], aliases: Mapping[str, str]) -> dict[int, Row]:
    """The filled cells of each row below the header, by line number."""
    try:
        text = table.read_all(limit_bytes=MAX_TABLE_BYTES).decode("utf-8-sig")
        lines = io.StringIO(text, newline="").readlines()
        header_index, separator, columns = _find_header(table.path, lines, required, aliases)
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
        if any(len(row.get(name, "").splitlines()) > 1 for name in (*required, "group")):
            raise InputError(
                f"{table.path}, line {line}: a name runs over lines. Check its quotes."
            )
        if row and _column_names(cells, aliases) != columns:
            rows[line] = row
    return rows


def _find_header(
    path: PurePath, lines: list[str], required: tuple[str, ...], aliases: Mapping[str, str]
) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:_MAX_TITLE_ROWS]):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[:10_000]], delimiter=separator), [])
            columns = _column_names(cells, aliases)
            if set(required) <= set(columns):
                if twice := [
                    name for name, count in Counter(columns).items() if name and count > 1
                ]:
                    raise InputError(f"{path}: has two columns named {twice[0]}. Rename one.")
                return index, separator, columns
    raise InputError(
        f"{path}: has no header with the columns {' and '.join(required)}. "
        f"Start the table with a line such as: {','.join(required)}"
    )


def _column_names(cells: list[str], aliases: Mapping[str, str]) -> list[str]:
    names = [re.sub(r"[\W_]+", "_", cell.casefold()).strip("_") for cell in cells]
    return [name if aliases.get(name) in names else aliases.get(name, name) for name in names]


def plain_number(text: str) -> str:
    """A number in any usual spelling, as Python reads it."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-")
    if _GROUPED.fullmatch(text):
        return re.sub(r"[,.' ]", "", text)
    return _DECIMAL_COMMA.sub(".", text, count=1)


def typed(text: str) -> Tag:
    if not _NUMBER.fullmatch(number := plain_number(text)):
        return text
    value = float(number)
    return text if abs(value) >= 2**53 else int(value) if value.is_integer() else value
