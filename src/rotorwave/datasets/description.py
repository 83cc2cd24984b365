"""What `info` says about a dataset, without reading its samples."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from rotorwave.datasets.catalog import Catalog, Entry
from rotorwave.datasets.catalog_map import map_catalog
from rotorwave.recordings.metadata import Tag


@dataclass(frozen=True)
class DatasetInfo:
    """``sample_rate_hz`` and ``center_frequency_hz`` are None unless all recordings share one."""

    dataset: str
    origin: str
    recordings: int
    classes: dict[str, int]
    groups: int
    samples: int
    duration_s: float
    sample_rate_hz: float | None
    center_frequency_hz: float | None
    sample_rates_hz: list[float]
    center_frequencies_hz: list[float]
    conditions: dict[str, dict[str, int]]
    skipped: Sequence[str]
    notes: Sequence[str]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def describe_dataset(catalog: Catalog) -> DatasetInfo:
    catalog, lengths = map_catalog(_length, catalog, description="Opening")
    rates_hz = sorted({entry.recording.sample_rate_hz for entry in catalog})
    centers_hz = catalog.center_frequencies_hz
    return DatasetInfo(
        dataset=catalog.name,
        origin=catalog.origin,
        recordings=len(catalog),
        classes=catalog.classes,
        groups=len({entry.group for entry in catalog}),
        samples=sum(lengths),
        duration_s=sum(entry.recording.duration_s for entry in catalog),
        sample_rate_hz=rates_hz[0] if len(rates_hz) == 1 else None,
        center_frequency_hz=centers_hz[0] if len(centers_hz) == 1 else None,
        sample_rates_hz=rates_hz,
        center_frequencies_hz=centers_hz,
        conditions={name: _counts(catalog, name) for name in catalog.condition_names},
        skipped=catalog.skipped,
        notes=catalog.notes,
    )


def _length(entry: Entry) -> int:
    return len(entry.recording)


def _counts(catalog: Catalog, column: str) -> dict[str, int]:
    counts: Counter[Tag] = Counter(e.conditions[column] for e in catalog if column in e.conditions)
    in_order = sorted(counts, key=lambda value: (isinstance(value, str), value))
    return {str(value): counts[value] for value in in_order}
