"""Result tables: building them from rows, saving them as Parquet, and asking them in SQL."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from rotorwave.core.errors import InputError, NotARecordingError, import_extra
from rotorwave.core.files import PathLike, atomic_path, check_output
from rotorwave.recordings.blobs import FileBlob
from rotorwave.recordings.parquet import read_parquet
from rotorwave.recordings.settings import ReadSettings


def table_of(rows: Sequence[Mapping[str, Any]]) -> pa.Table:
    """A column that mixes text and numbers, as a hand-made condition may, becomes text."""
    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        values = [row.get(name) for row in rows]
        try:
            columns[name] = pa.array(values)
        except (pa.ArrowException, OverflowError, UnicodeError):
            columns[name] = pa.array([None if value is None else _text(value) for value in values])
    return pa.table(columns)


def _text(value: object) -> str:
    # A file name need not be valid UTF-8.
    return str(value).encode(errors="backslashreplace").decode()


def is_table(path: PathLike) -> bool:
    """Whether this is a Parquet file of something other than samples."""
    if Path(path).suffix.lower() == ".parquet" and os.path.isfile(path):
        try:
            read_parquet(FileBlob(Path(path)), ReadSettings())
        except InputError as error:
            return isinstance(error, NotARecordingError)
    return False


def check_table_output(path: PathLike) -> Path:
    target = check_output(path, suffix=".parquet")
    if os.path.isfile(target) and target.stat().st_size and not is_table(target):
        raise InputError(f"{target}: exists and may be a recording. Choose another name.")
    return target


def save_table(table: pa.Table, path: PathLike) -> None:
    with atomic_path(check_table_output(path)) as temporary:
        pq.write_table(table, temporary, compression="zstd")


def query_table(table: pa.Table, query: str, *, name: str) -> pa.Table:
    duckdb = import_extra("duckdb", extra="datasets", needed_for="--sql")
    # A query can then neither write over a file nor download an extension.
    with duckdb.connect(config={"enable_external_access": False}) as connection:
        connection.register(name, table)
        try:
            if (answer := connection.sql(query)) is None:
                raise duckdb.Error("It asks for no rows. Start it with SELECT.")
            return answer.to_arrow_table()
        except duckdb.Error as error:
            raise InputError(
                f"--sql failed. {str(error).strip()}\nThe table is called {name}, and has the "
                f"columns {', '.join(table.column_names)}."
            ) from error
