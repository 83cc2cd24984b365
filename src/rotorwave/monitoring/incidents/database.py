"""The store's SQLite file: opening it, and writing to it without ever waiting for the disk.

It keeps a rollback journal and no write-ahead log, so that it is one file, which can be copied and
which a user who may not write to its folder can read.
"""

import os
import sqlite3
import sys
import threading
from collections.abc import Hashable, Iterator, Sequence
from contextlib import closing
from importlib.resources import files
from pathlib import Path
from typing import Any

from rotorwave.core.errors import InputError, warn
from rotorwave.core.files import unwritable
from rotorwave.pipeline.problems import Problem

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"rtrw")
_BUSY_S = 5.0
# Writes that are in no hurry are gathered for this long, which spares a memory card.
_GATHER_S, _RETRY_S = 2.0, 1.0
_MOST_WAITING = 100_000

Statement = tuple[str, Sequence[Any]]


class Database:
    """With no path it lives in memory. Only a ``writing`` one makes the file."""

    def __init__(self, path: Path | None, *, writing: bool) -> None:
        self.path, self.name = path, str(path or "The store")
        self._connection = _connect(path, writing=writing)
        self._in_use, self._changed = threading.Lock(), threading.Condition()
        self._waiting: dict[Hashable, Statement] = {}
        self._expendable: dict[Hashable, None] = {}
        self._error: str | None = None
        self._hurry = self._closing = False
        self._given_up = 0
        self._writer = threading.Thread(target=self._run, name="store", daemon=True)
        if writing:
            self._writer.start()

    def read(self, sql: str, *parameters: Any) -> list[Any]:
        try:
            with self._in_use:
                return self._connection.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise InputError(f"{self.name}: cannot be read ({error}).") from error

    def write(self, key: Hashable, sql: str, *parameters: Any, expendable: bool = False) -> None:
        """Queue a statement, in place of a waiting one with that key.

        If the disk stays full for long, the ``expendable`` ones are given up first.
        """
        with self._changed:
            self._waiting.pop(key, None)
            self._waiting[key] = sql, parameters
            if expendable:
                self._expendable[key] = None
            if len(self._waiting) > _MOST_WAITING:
                self._forget(next(iter(self._expendable or self._waiting)))
                self._given_up += 1

    def settle(self, patience_s: float) -> None:
        """Write what waits now, and wait a little for that unless the disk is failing."""
        with self._changed:
            self._hurry = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._waiting or self._error, patience_s)

    def problems(self) -> Iterator[Problem]:
        if self._error:
            given_up = f", {self._given_up:,} given up" * bool(self._given_up)
            yield Problem(
                "store",
                f"{self.name}: {self._error}. Trying again; records waiting: "
                f"{len(self._waiting):,}{given_up}.",
            )

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        if self._writer.is_alive():
            self._writer.join(2 * _BUSY_S)
        # When Python exits, the writer is stopped before a stream that was left open is closed.
        if sys.is_finalizing() and not self._commit(list(self._waiting.values())):
            self._waiting.clear()
        if lost := len(self._waiting) + self._given_up:
            warn(f"{self.name}: {self._error or 'it was full'}. Records not stored: {lost:,}.")
        if not self._writer.is_alive():
            with self._in_use:
                self._connection.close()

    def _forget(self, key: Hashable) -> None:
        del self._waiting[key]
        self._expendable.pop(key, None)

    def _run(self) -> None:
        last = False
        while not last:
            with self._changed:
                self._changed.wait_for(
                    lambda: self._closing or (self._hurry and not self._error),
                    _RETRY_S if self._error else _GATHER_S,
                )
                batch, last, self._hurry = dict(self._waiting), self._closing, False
            error = self._commit(list(batch.values())) if batch else None
            with self._changed:
                self._error = error
                for key, statement in () if error else batch.items():
                    if self._waiting.get(key) is statement:
                        self._forget(key)
                self._changed.notify_all()

    def _commit(self, statements: Sequence[Statement]) -> str | None:
        try:
            with self._in_use, self._connection:
                for statement in statements:
                    self._connection.execute(*statement)
        except sqlite3.Error as error:
            return str(error)
        return None


def _connect(path: Path | None, *, writing: bool) -> sqlite3.Connection:
    address = ":memory:"
    if path:
        _check_place(path, writing=writing)
        # A reader too may have to roll back what a killed writer left half done.
        address = f"{path.absolute().as_uri()}?mode={'rwc' if writing else 'rw'}"
    try:
        connection = sqlite3.connect(address, _BUSY_S, check_same_thread=False, uri=True)
    except sqlite3.Error as error:
        raise InputError(f"{path}: cannot be opened. Check its permissions.") from error
    try:
        _check_format(connection, path, writing=writing)
    except (sqlite3.Error, InputError) as error:
        with closing(connection):
            if isinstance(error, InputError):
                raise
            if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB:
                raise _foreign(path) from error
            raise InputError(f"{path}: cannot be used as the store ({error}).") from error
    return connection


def _check_place(path: Path, *, writing: bool) -> None:
    if os.path.isdir(path):
        raise InputError(f"{path}: is a folder. Give the store's file, such as history.db.")
    if not (writing or os.path.exists(path)):
        raise InputError(f"{path}: there is no such store. watch and hub make it, with --store.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise unwritable(path, error) from error


def _check_format(connection: sqlite3.Connection, path: Path | None, *, writing: bool) -> None:
    application, version, tables = connection.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if writing and not (application or tables):
        schema = (files("rotorwave.monitoring.incidents") / "schema.sql").read_text()
        connection.executescript(
            f"BEGIN IMMEDIATE; {schema} PRAGMA application_id = {_APPLICATION_ID}; "
            f"PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
        )
    elif application != _APPLICATION_ID:
        raise _foreign(path)
    elif version > FORMAT_VERSION:
        raise InputError(
            f"{path}: has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade rotorwave."
        )


def _foreign(path: Path | None) -> InputError:
    return InputError(f"{path}: is not a rotorwave store. Check the path.")
