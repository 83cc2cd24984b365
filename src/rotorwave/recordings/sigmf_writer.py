"""Writing a SigMF pair from a stream of blocks."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import sigmf

from rotorwave.core.errors import InputError
from rotorwave.core.files import PathLike, atomic_path
from rotorwave.core.version import __version__
from rotorwave.recordings.metadata import Annotation, Span, Tags
from rotorwave.recordings.sample_format import SampleFormat, Values

META_SUFFIX = ".sigmf-meta"
DATA_SUFFIX = ".sigmf-data"


def sigmf_paths(path: PathLike) -> tuple[Path, Path]:
    """The metadata and data files for either's name, or for the name that they share."""
    base = Path(path)
    if base.suffix.lower() in (META_SUFFIX, DATA_SUFFIX, ".sigmf"):
        base = base.with_suffix("")
    return Path(f"{base}{META_SUFFIX}"), Path(f"{base}{DATA_SUFFIX}")


def write_sigmf(
    path: PathLike,
    value_blocks: Iterable[Values],
    *,
    sample_format: SampleFormat,
    sample_rate_hz: float,
    spans: Sequence[Span] | None = None,
    center_frequency_hz: float | None = None,
    description: str = "",
    annotations: Iterable[Annotation] = (),
    tags: Tags | None = None,
    conversion: Mapping[str, str] | None = None,
) -> Path:
    """Write a new recording and return the path of its metadata.

    ``annotations`` and ``conversion`` are read after the blocks, so they may be filled meanwhile.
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
            "captures": [
                _capture(span, first=index == 0)
                for index, span in enumerate(spans or [Span(0, 0, center_frequency_hz)])
            ],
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
        "core:extensions": [{"name": "rotorwave", "version": "1.0.0", "optional": True}],
    }
    if description:
        fields["core:description"] = description
    if tags:
        fields["rotorwave:tags"] = dict(tags)
    if sample_format.has_own_scale:
        fields["rotorwave:full_scale"] = sample_format.full_scale
        fields["rotorwave:zero"] = sample_format.zero
    return fields


def _capture(span: Span, *, first: bool) -> dict[str, Any]:
    capture: dict[str, Any] = {"core:sample_start": span.start}
    if span.center_frequency_hz is not None:
        capture["core:frequency"] = float(span.center_frequency_hz)
    if not first:
        # core:global_index would need the length of the break, which is not known.
        capture["rotorwave:after_break"] = True
    return capture


def annotation_fields(box: Annotation) -> dict[str, Any]:
    fields = {
        "core:sample_start": int(box.start_sample),
        "core:sample_count": int(box.sample_count),
        "core:freq_lower_edge": float(box.low_hz),
        "core:freq_upper_edge": float(box.high_hz),
        "core:label": box.label,
    }
    return fields | {"core:comment": box.comment} if box.comment else fields
