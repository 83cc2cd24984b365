"""What every public dataset's reader implements."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import ClassVar, TypeVar

from rotorwave.core.errors import InputError
from rotorwave.datasets.catalog import Entry
from rotorwave.datasets.class_names import is_background
from rotorwave.recordings.blobs import Blob
from rotorwave.recordings.locations import OnError
from rotorwave.recordings.metadata import Tag
from rotorwave.recordings.settings import FileContents, ReadSettings

Meaning = TypeVar("Meaning")

BACKGROUND = "background"


@dataclass
class Recipe(ABC):
    name: ClassVar[str]
    # Loose enough to claim a file with an unknown code, so that it is named and not passed over.
    file_name: ClassVar[re.Pattern[str]]
    notes: ClassVar[tuple[str, ...]]

    root: PurePath
    settings: ReadSettings
    on_error: OnError

    @classmethod
    def claims(cls, file: Blob) -> bool:
        return cls.file_name.fullmatch(file.path.name) is not None

    def arrange(self, files: Sequence[Blob]) -> Iterable[Blob]:
        """The files to read, in order."""
        return sorted(files, key=lambda file: _natural_order(file.path))

    @abstractmethod
    def read(self, file: Blob) -> Iterator[Entry]: ...

    def fields(self, file: Blob) -> re.Match[str]:
        match = self.file_name.fullmatch(file.path.name)
        assert match
        return match

    def look_up(self, file: Blob, what: str, code: str, table: Mapping[str, Meaning]) -> Meaning:
        if code.upper() not in table:
            raise InputError(
                f"{file.path}: {code} is no {what} of {self.name}, which has {', '.join(table)}. "
                "Restore its name, or move it out of the dataset."
            )
        return table[code.upper()]

    def entry(
        self, file: Blob, found: FileContents, *, kind: str, part: str = "", **columns: Tag
    ) -> Entry:
        """``kind`` is the class. ``part`` tells apart the recordings of one file."""
        path = file.path.relative_to(self.root).as_posix()
        suffix = f"/{part}" if part else ""
        recording = self.settings.apply(f"{file.path}{suffix}", found)
        presence = BACKGROUND if is_background(kind) else "drone"
        known = {"corpus": self.name, "label": kind, "type": kind, "presence": presence}
        # A converted file's own columns come last, since its label may have been chosen.
        return Entry.from_tags(recording, path + suffix, **{**known, **columns, **found.tags})


def folders_above(file: Blob) -> list[str]:
    """Nearest first, also where the path was given from inside the dataset."""
    return [folder.name for folder in Path(os.path.normpath(Path(file.path).absolute())).parents]


def _natural_order(path: PurePath) -> list[str | int]:
    pieces = re.split(r"([0-9]+)", path.as_posix())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]
