"""SigMF pairs. The sigmf library parses the metadata; the samples take the faster common path."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from pathlib import PurePath
from typing import Any

from rotorwave.core.errors import InputError
from rotorwave.core.units import parse_rate_hz
from rotorwave.recordings.blobs import COMPRESSION_SUFFIXES, Blob, decompressed
from rotorwave.recordings.locations import find_file
from rotorwave.recordings.metadata import Annotation, Tag
from rotorwave.recordings.recording import AnnotationReader, Captures, Gaps
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.recordings.settings import FileContents, ReadSettings
from rotorwave.recordings.sigmf_fields import (
    Fields,
    is_number,
    parse_annotations,
    parse_time,
    read_count,
    read_hertz,
    sigmf_paths,
)
from rotorwave.recordings.stores import InterleavedStore

MAX_METADATA_BYTES = 100_000_000
# Clocks that stamp captures are coarse; a smaller disagreement with the sample count is no gap.
_GAP_TOLERANCE_S = 1e-3


def read_sigmf(meta: Blob, settings: ReadSettings) -> FileContents:
    content = meta.read_all(limit_bytes=MAX_METADATA_BYTES)
    try:
        fields, captures, annotations = _parse(content)
        sample_format = _sample_format(fields)
        rate_hz = _sample_rate(fields)
        channels = read_count(fields, "core:num_channels") or 1
        starts = _sample_starts(fields, captures)
        header_bytes = accumulate(read_count(capture, "core:header_bytes") for capture in captures)
        runs = {
            start: start * channels * sample_format.sample_bytes + skipped
            for start, skipped in zip([0, *starts[1:]], header_bytes, strict=True)
        }
        trailing_bytes = read_count(fields, "core:trailing_bytes")
        unbroken, gaps = _unbroken_captures(captures, starts, rate_hz)
        tags = _tags(fields)
    except InputError as error:
        raise InputError(
            f"{meta.path}: broken SigMF metadata. {error} Correct the file, or give the samples "
            "under a name that ends in their format, with --rate."
        ) from error
    data = _data_blob(meta.path, fields)
    store = InterleavedStore(
        settings.choose_format(sample_format),
        data,
        tuple(runs.items()),
        max(0, data.size_bytes - trailing_bytes),
        channels,
        settings.choose_channel(meta.path, channels),
    )
    offset = read_count(captures[0], "core:sample_start") - starts[0]
    read_annotations = _AnnotationReader(meta, (*starts[1:], store.length), offset, store.channel)
    return FileContents(
        store,
        rate_hz,
        unbroken,
        tags,
        channels,
        fields.get("rotorwave:conversion", {}),
        gaps,
        parse_time(captures[0].get("core:datetime")),
        read_annotations if annotations else tuple,
    )


@dataclass(frozen=True)
class _AnnotationReader:
    meta: Blob
    capture_stops: tuple[int, ...]
    offset: int
    channel: int

    def __call__(self) -> Iterator[Annotation]:
        path, stops = self.meta.path, self.capture_stops
        try:
            *_, listed = _parse(self.meta.read_all(limit_bytes=MAX_METADATA_BYTES))
        except InputError as error:
            raise InputError(f"{path}: changed since it was opened. {error}") from error
        return parse_annotations(
            path, listed, capture_stops=stops, offset=self.offset, channel=self.channel
        )


def of_channel(read: AnnotationReader, channel: int) -> AnnotationReader:
    """The reader of the same file's annotations for another channel."""
    return replace(read, channel=channel) if isinstance(read, _AnnotationReader) else read


def _parse(content: bytes) -> tuple[Fields, list[Fields], Any]:
    try:
        # Importing the sigmf package, for its validator, would take longer than a short scan.
        metadata = json.loads(content)
        fields, captures = {**metadata["global"]}, metadata.get("captures") or [{}]
        annotations = metadata.get("annotations", [])
    except json.JSONDecodeError as error:
        raise InputError(f"It is not JSON: {error.msg}, on line {error.lineno}.") from error
    except UnicodeDecodeError as error:
        raise InputError("It is not UTF-8 text.") from error
    except (KeyError, AttributeError, TypeError, ValueError, RecursionError) as error:
        raise InputError('It has no "global" object.') from error
    if not (isinstance(captures, list) and all(isinstance(item, dict) for item in captures)):
        raise InputError('"captures" is not a list of objects.')
    return fields, captures, annotations


def _sample_format(fields: Fields) -> SampleFormat:
    if "core:datatype" not in fields:
        raise InputError("core:datatype is missing.")
    stated = SampleFormat.parse(str(fields["core:datatype"]))
    full_scale = fields.get("rotorwave:full_scale", stated.full_scale)
    zero = fields.get("rotorwave:zero", stated.zero)
    if not (is_number(full_scale) and is_number(zero) and full_scale > 0):
        raise InputError("rotorwave:full_scale or rotorwave:zero is not a usable number.")
    return replace(stated, full_scale=float(full_scale), zero=float(zero))


def _sample_rate(fields: Fields) -> float | None:
    stated = fields.get("core:sample_rate")
    return None if stated is None else parse_rate_hz(stated, name="core:sample_rate")


def _sample_starts(fields: Fields, captures: list[Fields]) -> list[int]:
    starts = [read_count(capture, "core:sample_start") for capture in captures]
    if starts != sorted(starts):
        raise InputError("The captures are not in order of core:sample_start.")
    # Indices count from core:offset, though some writers count from the start of the file.
    offset = read_count(fields, "core:offset")
    return [start - offset for start in starts] if starts[0] >= offset else starts


def _unbroken_captures(
    captures: list[Fields], starts: list[int], rate_hz: float | None
) -> tuple[Captures, Gaps]:
    """Join the captures that follow on from each other at the same frequency."""
    centers = {0: read_hertz(captures[0], "core:frequency")}
    center_hz, gaps = centers[0], dict[int, int]()
    lead = _index_lead(captures[0]) or 0
    for (before, start_before), (capture, start) in pairwise(zip(captures, starts, strict=True)):
        previous_hz, stated_hz = center_hz, read_hertz(capture, "core:frequency")
        center_hz = previous_hz if stated_hz is None else stated_hz
        broken = center_hz != previous_hz or bool(capture.get("rotorwave:after_break"))
        gap: int | None
        if (stated_lead := _index_lead(capture)) is not None:
            gap, lead = stated_lead - lead, stated_lead
            broken |= gap != 0
        else:
            late, gap = _gap_by_clock(before, capture, start - start_before, rate_hz)
            broken |= late
            lead += gap if broken and gap else 0
        if broken:
            # After a capture of no samples, two gaps lie side by side.
            earlier = gaps.pop(start, None) if start in centers else 0
            centers[start] = center_hz
            if earlier is not None and gap is not None and gap >= 0:
                gaps[start] = earlier + gap
    return tuple(centers.items()), gaps


def _index_lead(capture: Fields) -> int | None:
    """How far the receiver's count of samples has run ahead of the file's."""
    if "core:global_index" not in capture:
        return None
    return read_count(capture, "core:global_index") - read_count(capture, "core:sample_start")


def _gap_by_clock(
    before: Fields, capture: Fields, samples_between: int, rate_hz: float | None
) -> tuple[bool, int | None]:
    """Whether the captures' times show a break, and its samples where they are fine enough."""
    stamps = [fields.get("core:datetime") for fields in (before, capture)]
    earlier, later = map(parse_time, stamps)
    if not (earlier and later):
        return False, None
    if rate_hz is None:
        return True, None
    lost_s = (later - earlier).total_seconds() - samples_between / rate_hz
    has_fraction = any("." in str(stamp) for stamp in stamps)
    usable = has_fraction and lost_s >= -_GAP_TOLERANCE_S
    return abs(lost_s) > _GAP_TOLERANCE_S, max(0, round(lost_s * rate_hz)) if usable else None


def _tags(fields: Fields) -> dict[str, Tag]:
    tags = fields.get("rotorwave:tags", {})
    if not (isinstance(tags, dict) and all(isinstance(value, Tag) for value in tags.values())):
        raise InputError("rotorwave:tags is not an object of plain values.")
    return tags


def _data_blob(meta_path: PurePath, fields: Fields) -> Blob:
    path: PurePath = sigmf_paths(meta_path)[1]
    if named := fields.get("core:dataset"):
        # The specification allows a bare name only, so metadata cannot point at other folders.
        path = meta_path.parent / PurePath(str(named).replace("\0", "")).name
    for suffix in ("", *COMPRESSION_SUFFIXES):
        if blob := find_file(f"{path}{suffix}"):
            return decompressed(blob)
    raise InputError(
        f"{meta_path}: its samples, {path.name}, are missing. Put that file beside it."
    )
