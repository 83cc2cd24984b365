"""What a protocol is made of: datasets, models, and the cells that its tables are read from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rotorwave.datasets.catalog import Catalog
from rotorwave.evaluation.folds import SplitPlan
from rotorwave.evaluation.result_tables import Figure
from rotorwave.models.method import Method
from rotorwave.models.registry import find_method

_SETTINGS_OF_THE_DATA = ("segment_ms", "max_clip_ratio", "labelling")


@dataclass(frozen=True, kw_only=True)
class PublishedDataset:
    """A public dataset as a paper used it. The whole has at least these recordings and values.

    A quick run takes ``quick_groups`` groups for each class and value of ``quick_columns``, and
    the first ``quick_s`` of each recording.
    """

    corpus: str
    title: str
    recordings: int
    values_per_recording: int
    classes: tuple[str, ...] = ()
    arrange: Callable[[Catalog], Catalog] = lambda catalog: catalog
    quick_columns: tuple[str, ...] = ()
    quick_groups: int
    quick_s: float


@dataclass(frozen=True)
class Setup:
    """A model with its settings, on a dataset."""

    source: PublishedDataset
    method: Method

    @classmethod
    def of(cls, source: PublishedDataset, model: str, **settings: Any) -> "Setup":
        # The papers give every window its file's label, also where nothing transmits.
        return cls(source, find_method(model).configure({"labelling": "plain", **settings}))

    def taken_by(self, method: Method) -> "Setup":
        """Another model on the same segments and labels, unless its own settings say otherwise."""
        shared = {name: getattr(self.method, name) for name in _SETTINGS_OF_THE_DATA}
        return Setup(self.source, replace(method, **shared | method.changed_settings()))


@dataclass(frozen=True)
class Job:
    """A study of one setup, or a comparison of several."""

    study: str
    setups: tuple[Setup, ...]

    def line(self, label: str, published: Figure, grid: str, row: str, column: str) -> "Line":
        return Line(label, published, self, (grid, row, column))


def job(study: str, *setups: Setup) -> Job:
    return Job(study, setups)


@dataclass(frozen=True)
class Line:
    label: str
    published: Figure
    job: Job
    cell: tuple[str, str, str]


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    lines: Sequence[Line]
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """``splits`` is by the column that each gives. ``notes`` say where we had to choose.

    ``proposed`` are the paper's own setups, whose place another model can take.
    """

    name: str
    title: str
    splits: Mapping[str, SplitPlan | None]
    tables: Sequence[Table] = field(repr=False)
    notes: Sequence[str]
    proposed: Sequence[Setup]

    @property
    def jobs(self) -> list[Job]:
        return list(dict.fromkeys(line.job for table in self.tables for line in table.lines))

    @property
    def sources(self) -> list[PublishedDataset]:
        return list(dict.fromkeys(setup.source for job in self.jobs for setup in job.setups))
