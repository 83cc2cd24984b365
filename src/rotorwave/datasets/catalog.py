"""The catalog: one row for each labelled recording, whatever corpus it came from."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from rotorwave.core.errors import InputError, warn
from rotorwave.datasets.filters import find_column, parse_filter
from rotorwave.dsp.types import Samples
from rotorwave.recordings.metadata import Tag, Tags
from rotorwave.recordings.recording import Recording

UNLABELLED = "unlabelled"


@dataclass(frozen=True)
class Entry:
    """``path`` is relative to the dataset. ``group`` is what must never straddle a split."""

    recording: Recording
    path: str
    label: str
    group: str
    conditions: Tags = field(default_factory=dict)

    @classmethod
    def from_tags(cls, recording: Recording, path: str, /, **known: Tag) -> "Entry":
        """Columns are the recording's own tags, overruled by ``known``."""
        columns = {"label": "", "group": path, **recording.tags, **known}
        columns.pop("simulated", None)
        return cls(recording, path, str(columns.pop("label")), str(columns.pop("group")), columns)

    @property
    def row(self) -> dict[str, Tag]:
        return {**self.conditions, "path": self.path, "label": self.label, "group": self.group}


@dataclass(frozen=True)
class Catalog:
    """``skipped`` says which files could not be used and why; ``notes`` belong beside any score.

    ``cluster`` is the address of a Dask scheduler, if work on the recordings is to run there.
    """

    name: str
    entries: Sequence[Entry] = field(repr=False)
    skipped: Sequence[str] = ()
    notes: Sequence[str] = ()
    cluster: str | None = None

    def __post_init__(self) -> None:
        if not self.entries:
            raise InputError(
                f"{self.name}: holds no recordings. Give a folder with a subfolder of recordings "
                "for each class, or a CSV table with the columns path and label."
            )

    def __len__(self) -> int:
        return len(self.entries)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries)

    def __getitem__(self, index: int) -> tuple[Samples, int]:
        """A whole recording's samples and its target, which makes this a torch ``Dataset``."""
        return np.array(self.entries[index].recording[:]), self.targets[index]

    @cached_property
    def targets(self) -> list[int]:
        """Each recording's class, as a position in `classes`."""
        positions = {name: position for position, name in enumerate(self.classes)}
        return [positions[entry.label] for entry in self]

    @property
    def classes(self) -> dict[str, int]:
        """Recordings in each class, by name."""
        return dict(sorted(Counter(entry.label for entry in self).items()))

    @property
    def condition_names(self) -> list[str]:
        return list(dict.fromkeys(name for entry in self for name in entry.conditions))

    @property
    def center_frequencies_hz(self) -> list[float]:
        centers_hz = {hertz for entry in self for _, hertz in entry.recording.captures}
        return sorted(hertz for hertz in centers_hz if hertz is not None)

    @property
    def corpus(self) -> str | None:
        """The public dataset that every recording is from, if there is one."""
        names = {entry.conditions.get("corpus") for entry in self}
        return str(name) if len(names) == 1 and (name := names.pop()) else None

    @property
    def origin(self) -> str:
        """Whether the recordings are marked as ``simulated``, are ``real``, or are ``mixed``."""
        marks = {entry.recording.simulated for entry in self}
        return "mixed" if len(marks) > 1 else "simulated" if True in marks else "real"

    def column(self, name: str) -> list[Tag | None]:
        return [entry.conditions.get(name) for entry in self]

    def select(
        self, *, where: Iterable[str] = (), label: str | None = None, group: str | None = None
    ) -> "Catalog":
        """Keep the rows that pass every filter, and label or group them by other columns."""
        entries = list(self.entries)
        for text in where:
            row_filter = parse_filter(text)
            column = self._column(row_filter.column)
            values = [entry.row.get(column) for entry in entries]
            passed = row_filter.test(values)
            entries = [entry for entry, keep in zip(entries, passed, strict=True) if keep]
        chosen = {"label": label, "group": group}
        columns = {role: self._column(name) for role, name in chosen.items() if name is not None}
        if columns:
            for column in columns.values():
                entries = self._having(entries, column)
            entries = [
                replace(entry, **{role: str(entry.row[name]) for role, name in columns.items()})  # type: ignore[arg-type]
                for entry in entries
            ]
        return replace(self, entries=entries)

    def take(self, rows: Iterable[int]) -> "Catalog":
        return replace(self, entries=[self.entries[row] for row in rows])

    def heads(self, duration_s: float) -> "Catalog":
        """With every recording cut to its first ``duration_s``."""
        entries = [replace(x, recording=x.recording.head(duration_s)) for x in self]
        return replace(self, entries=entries)

    def without(self, failures: dict[int, InputError]) -> "Catalog":
        """Drop the rows at these positions, saying why. Losing every row is an error."""
        kept = [entry for index, entry in enumerate(self) if index not in failures]
        lost = report_skipped(self.name, list(failures.values()), any_kept=bool(kept))
        return replace(self, entries=kept, skipped=[*self.skipped, *lost])

    def _column(self, name: str) -> str:
        return find_column(self.name, ["path", "label", "group", *self.condition_names], name)

    def _having(self, entries: list[Entry], column: str) -> list[Entry]:
        known = [entry for entry in entries if column in entry.row]
        if not known:
            raise InputError(
                f"{self.name}: no chosen recording has a {column}. Use another column."
            )
        if len(known) < len(entries):
            warn(f"Leaving out {len(entries) - len(known)} recording(s) that have no {column}.")
        return known


def in_order(values: Iterable[Any]) -> list[Any]:
    """The distinct values of a column, numbers first."""
    return sorted(set(values) - {None}, key=lambda value: (isinstance(value, str), value))


def report_skipped(name: str, errors: Sequence[InputError], *, any_kept: bool) -> list[str]:
    """Warn of each unusable file, or raise the first's error when no file at all is usable."""
    if errors and not any_kept:
        others = f" None of the other {len(errors) - 1} files of {name} can be used either."
        raise InputError(f"{errors[0]}{others if len(errors) > 1 else ''}")
    for error in errors:
        warn(f"Skipped {error}")
    return [str(error) for error in errors]
