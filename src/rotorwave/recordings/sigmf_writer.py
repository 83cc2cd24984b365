"""Writing a SigMF pair from a stream of blocks."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import sigmf

from rotorwave.core.errors import InputError
from rotorwave.core.files import PathLike, atomic_path, unwritable
from rotorwave.core.version import __version__
from rotorwave.recordings.metadata import Annotation, Span, Tags
from rotorwave.recordings.sample_format import SampleFormat, Values
from rotorwave.recordings.sigmf_fields import EXTENSION, annotation_fields, format_time
from rotorwave.recordings.sigmf_fields import sigmf_paths as sigmf_paths


def write_sigmf(
    path: PathLike,
    value_blocks: Iterable[Values],
    *,
    sample_format: SampleFormat,
    sample_rate_hz: float,
    spans: Sequence[Span] | None = None,
    center_frequency_hz: float | None = None,
    start_time: datetime | None = None,
    description: str = "",
    annotations: Iterable[Annotation] = (),
    tags: Tags | None = None,
    conversion: Mapping[str, str] | None = None,
) -> Path:
    """Write a new recording and return the path of its metadata.

    ``spans``, ``annotations`` and ``conversion`` are read after the blocks, so they may be filled
    meanwhile.
    """
    meta_path, data_path = sigmf_paths(path)
    _refuse_existing(meta_path, data_path)
    with atomic_path(meta_path) as meta_file, atomic_path(data_path) as data_file:
        with data_file.open("wb") as stream:
            for values in value_blocks:
                stream.write(np.ascontiguousarray(values, sample_format.dtype).data)
        fields = _global_fields(sample_format, sample_rate_hz, description, tags)
        fields |= {"rotorwave:conversion": dict(conversion)} if conversion else {}
        spans = spans or [Span(0, 0, center_frequency_hz)]
        _write_metadata(meta_file, fields, spans, start_time, annotations)
    return meta_path


class GrowingSigmf:
    """A new recording that can be opened at every moment, so that a kill loses none of it."""

    def __init__(
        self,
        path: PathLike,
        *,
        sample_format: SampleFormat,
        sample_rate_hz: float,
        start_time: datetime,
        description: str,
        tags: Tags,
    ) -> None:
        self._meta_path, self._data_path = sigmf_paths(path)
        self._fields = _global_fields(sample_format, sample_rate_hz, description, tags)
        self._dtype, self._start_time, self._spans_written = sample_format.dtype, start_time, 0
        self._data: BinaryIO | None = None
        _refuse_existing(self._meta_path, self._data_path)

    def append(self, values: Values, spans: Sequence[Span]) -> None:
        """``spans`` are those of the file with these values. A new one is written before them."""
        if len(spans) != self._spans_written:
            with atomic_path(self._meta_path, durable=not self._spans_written) as meta_file:
                _write_metadata(meta_file, self._fields, spans, self._start_time, ())
            self._spans_written = len(spans)
        with self._writing():
            self._data = self._data or self._data_path.open("xb")
            self._data.write(np.ascontiguousarray(values, self._dtype).data)
            self._data.flush()

    def close(self) -> None:
        if self._data:
            with self._writing(), self._data:
                os.fsync(self._data.fileno())

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise unwritable(self._data_path, error) from error


def _refuse_existing(*paths: Path) -> None:
    for existing in filter(Path.exists, paths):
        raise InputError(f"{existing}: already exists. Choose another name, or delete it first.")


def _write_metadata(
    file: Path,
    fields: Mapping[str, Any],
    spans: Sequence[Span],
    start_time: datetime | None,
    annotations: Iterable[Annotation],
) -> None:
    metadata = {
        "global": dict(fields),
        "captures": list(_captures(spans, start_time)),
        "annotations": [
            annotation_fields(box) for box in sorted(annotations, key=lambda box: box.start_sample)
        ],
    }
    file.write_text(sigmf.SigMFFile(metadata).dumps() + "\n", encoding="utf-8")


def _global_fields(
    sample_format: SampleFormat, sample_rate_hz: float, description: str, tags: Tags | None
) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "core:datatype": sample_format.datatype,
        "core:sample_rate": float(sample_rate_hz),
        "core:recorder": f"rotorwave {__version__}",
        "core:extensions": [EXTENSION],
    }
    if description:
        fields["core:description"] = description
    if tags:
        fields["rotorwave:tags"] = dict(tags)
    if sample_format.has_own_scale:
        fields["rotorwave:full_scale"] = sample_format.full_scale
        fields["rotorwave:zero"] = sample_format.zero
    return fields


def _captures(spans: Sequence[Span], start_time: datetime | None) -> Iterator[dict[str, Any]]:
    lost = 0
    for index, span in enumerate(spans):
        capture: dict[str, Any] = {"core:sample_start": int(span.start)}
        if span.center_frequency_hz is not None:
            capture["core:frequency"] = float(span.center_frequency_hz)
        if index:
            # SigMF itself has no way to mark a break of unknown length.
            capture["rotorwave:after_break"] = True
            if span.gap_samples is not None:
                lost += span.gap_samples
                capture["core:global_index"] = int(span.start + lost)
        elif start_time:
            capture["core:datetime"] = format_time(start_time)
        yield capture
