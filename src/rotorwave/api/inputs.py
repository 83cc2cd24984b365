"""Turning what users pass (paths, arrays, catalogs) into recordings and catalogs."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from rotorwave.api.deployment import is_model_file, model_info
from rotorwave.core.errors import InputError
from rotorwave.core.files import PathLike
from rotorwave.datasets.catalog import Catalog, Entry
from rotorwave.datasets.description import DatasetInfo, describe_dataset
from rotorwave.datasets.discovery import holds_one_recording, open_catalog
from rotorwave.datasets.recipes import open_recording
from rotorwave.recordings.description import RecordingInfo, describe_recording
from rotorwave.recordings.formats import open_array
from rotorwave.recordings.recording import Recording
from rotorwave.recordings.settings import ReadSettings

if TYPE_CHECKING:
    from rotorwave.models.description import ModelInfo

RecordingSource = PathLike | NDArray[Any] | Recording
Data = PathLike | Catalog | Mapping[str, Iterable[RecordingSource]]


class ReadOptions(TypedDict, total=False):
    """As the flags --rate, --freq, --format and --channel."""

    sample_rate_hz: str | float | None
    center_frequency_hz: str | float | None
    sample_format: str | None
    channel: int | None


class DataOptions(ReadOptions, total=False):
    """As the flags --label, --group, --where and --cluster."""

    label: str | None
    group: str | None
    where: str | Sequence[str] | None
    cluster: str | None


def open(source: RecordingSource, **options: Unpack[ReadOptions]) -> Recording:
    """Open a file or an array as a lazy `Recording`."""
    return _open(source, ReadSettings.parse(**options), array_name="array")


def open_dataset(
    data: Data,
    *,
    label: str | None = None,
    group: str | None = None,
    where: str | Sequence[str] | None = None,
    cluster: str | None = None,
    **options: Unpack[ReadOptions],
) -> Catalog:
    """Catalog a folder, archive or CSV table, or a mapping from class to files or arrays."""
    settings = ReadSettings.parse(**options)
    if isinstance(data, Catalog):
        _refuse_settings(data.name, settings)
        catalog = data
    elif isinstance(data, Mapping):
        catalog = Catalog("data", list(_labelled_entries(data, settings)))
    elif isinstance(data, str | os.PathLike):
        catalog = open_catalog(data, settings)
    else:
        raise InputError(
            f"A {type(data).__name__} is not a dataset. Give a path, or a mapping from each "
            "class to its recordings, such as {'mavic': [samples, ...], 'background': [...]}."
        )
    chosen = catalog.select(where=as_texts(where), label=label, group=group)
    return replace(chosen, cluster=cluster or catalog.cluster)


def as_texts(texts: str | Sequence[str] | None) -> Sequence[str]:
    return [texts] if isinstance(texts, str) else texts or ()


def info(
    source: RecordingSource | Catalog, **options: Unpack[DataOptions]
) -> "RecordingInfo | DatasetInfo | ModelInfo":
    """Describe a recording, with its level, DC offset and clipping, a dataset or a model file."""
    if isinstance(source, str | os.PathLike) and is_model_file(source):
        return model_info(source)
    if isinstance(source, np.ndarray | Recording):
        return describe_recording(open_dataset({"array": [source]}, **options).entries[0].recording)
    catalog = open_dataset(source, **options)
    if not isinstance(source, Catalog) and holds_one_recording(source, catalog):
        return describe_recording(catalog.entries[0].recording)
    return describe_dataset(catalog)


def _open(source: RecordingSource, settings: ReadSettings, *, array_name: str) -> Recording:
    if isinstance(source, Recording):
        _refuse_settings(source.name, settings)
        return source
    if isinstance(source, str | os.PathLike):
        return open_recording(source, settings)
    return open_array(np.asarray(source), settings, name=array_name)


def _refuse_settings(name: str, settings: ReadSettings) -> None:
    if settings != ReadSettings():
        raise InputError(f"{name}: is already open. Give its rate, centre and format on opening.")


def _labelled_entries(
    data: Mapping[str, Iterable[RecordingSource]], settings: ReadSettings
) -> Iterator[Entry]:
    for label, sources in data.items():
        lone = (
            isinstance(sources, str | os.PathLike | Recording) or getattr(sources, "ndim", 0) == 1
        )
        members: Any = [sources] if lone else sources
        for index, source in enumerate(members):
            name = f"{label}[{index}]"
            recording = _open(source, settings, array_name=name)
            yield Entry.from_tags(recording, name, label=str(label))
