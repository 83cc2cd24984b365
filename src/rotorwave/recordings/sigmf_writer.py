"""Writing a SigMF pair from a stream of blocks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import sigmf

from rotorwave.core.errors import InputError
from rotorwave.core.files import PathLike, atomic_path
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
    for existing in filter(Path.exists, (meta_path, data_path)):
        raise InputError(f"{existing}: already exists. Choose another name, or delete it first.")
    with atomic_path(meta_path) as meta_file, atomic_path(data_path) as data_file:
        with data_file.open("wb") as stream:
            for values in value_blocks:
                stream.write(np.ascontiguousarray(values, sample_format.dtype).data)
        metadata = {
            "global": _global_fields(sample_format, sample_rate_hz, description, tags)
            | ({"rotorwave:conversion": dict(conversion)} if conversion else {}),
            "captures": list(_captures(spans or [Span(0, 0, center_frequency_hz)], start_time)),
            "annotations": [
                annotation_fields(box)
                for box in sorted(annotations, key=lambda box: box.start_sample)
            ],
        }
        meta_file.write_text(sigmf.SigMFFile(metadata).dumps() + "\n", encoding="utf-8")
    return meta_path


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
