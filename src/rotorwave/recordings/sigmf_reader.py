"""SigMF pairs. The sigmf library parses the metadata; the samples take the faster common path."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from itertools import accumulate, pairwise
from pathlib import PurePath
from typing import Any

import sigmf

from rotorwave.core.errors import InputError
from rotorwave.core.units import parse_hz, parse_rate_hz
from rotorwave.recordings.blobs import COMPRESSION_SUFFIXES, Blob, decompressed
from rotorwave.recordings.locations import find_file
from rotorwave.recordings.metadata import Tag
from rotorwave.recordings.recording import Captures
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.recordings.settings import FileContents, ReadSettings
from rotorwave.recordings.sigmf_writer import sigmf_paths
from rotorwave.recordings.stores import InterleavedStore

MAX_METADATA_BYTES = 100_000_000
# Clocks that stamp captures are coarse; a smaller disagreement with the sample count is no gap.
_GAP_TOLERANCE_S = 1e-3

Fields = Mapping[str, Any]


class _BrokenError(Exception):
    """What is wrong with the metadata, before the file's name is added."""


def read_sigmf(meta: Blob, settings: ReadSettings) -> FileContents:
    content = meta.read_all(limit_bytes=MAX_METADATA_BYTES)
    try:
        fields, captures = _parse(content)
        sample_format = _sample_format(fields)
        rate_hz = _hertz(fields, "core:sample_rate", parse_rate_hz)
        channels = _count(fields, "core:num_channels") or 1
        starts = _sample_starts(fields, captures)
        header_bytes = accumulate(_count(capture, "core:header_bytes") for capture in captures)
        runs = {
            start: start * channels * sample_format.sample_bytes + skipped
            for start, skipped in zip([0, *starts[1:]], header_bytes, strict=True)
        }
        trailing_bytes = _count(fields, "core:trailing_bytes")
        unbroken = _unbroken_captures(captures, starts, rate_hz)
        tags = _tags(fields)
    except (_BrokenError, InputError) as error:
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
    return FileContents(
        store, rate_hz, unbroken, tags, channels, fields.get("rotorwave:conversion", {})
    )


def _parse(content: bytes) -> tuple[Fields, list[Fields]]:
    try:
        metadata = sigmf.SigMFFile(content)
        fields, captures = metadata.get_global_info(), metadata.get_captures() or [{}]
    except json.JSONDecodeError as error:
        raise _BrokenError(f"It is not JSON: {error.msg}, on line {error.lineno}.") from error
    except UnicodeDecodeError as error:
        raise _BrokenError("It is not UTF-8 text.") from error
    except (KeyError, AttributeError, TypeError, ValueError, RecursionError) as error:
        raise _BrokenError('It has no "global" object.') from error
    if not (isinstance(captures, list) and all(isinstance(item, dict) for item in captures)):
        raise _BrokenError('"captures" is not a list of objects.')
    return fields, captures


def _sample_format(fields: Fields) -> SampleFormat:
    if "core:datatype" not in fields:
        raise _BrokenError("core:datatype is missing.")
    stated = SampleFormat.parse(str(fields["core:datatype"]))
    full_scale = fields.get("rotorwave:full_scale", stated.full_scale)
    zero = fields.get("rotorwave:zero", stated.zero)
    if not (_is_number(full_scale) and _is_number(zero) and full_scale > 0):
        raise _BrokenError("rotorwave:full_scale or rotorwave:zero is not a usable number.")
    return replace(stated, full_scale=float(full_scale), zero=float(zero))


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and -math.inf < value < 2**63


def _hertz(fields: Fields, key: str, parse: Any = parse_hz) -> float | None:
    return None if fields.get(key) is None else parse(fields[key], name=key)


def _count(fields: Fields, key: str) -> int:
    value = fields.get(key) or 0
    if not (_is_number(value) and value >= 0 and value == int(value)):
        raise _BrokenError(f"{key} is {value!r}, not a count.")
    return int(value)


def _sample_starts(fields: Fields, captures: list[Fields]) -> list[int]:
    starts = [_count(capture, "core:sample_start") for capture in captures]
    if starts != sorted(starts):
        raise _BrokenError("The captures are not in order of core:sample_start.")
    # Indices count from core:offset, though some writers count from the start of the file.
    offset = _count(fields, "core:offset")
    return [start - offset for start in starts] if starts[0] >= offset else starts


def _unbroken_captures(
    captures: list[Fields], starts: list[int], rate_hz: float | None
) -> Captures:
    """Join the captures that follow on from each other at the same frequency."""
    centers = {0: _hertz(captures[0], "core:frequency")}
    center_hz = centers[0]
    for (before, start_before), (capture, start) in pairwise(zip(captures, starts, strict=True)):
        previous_hz, stated_hz = center_hz, _hertz(capture, "core:frequency")
        center_hz = previous_hz if stated_hz is None else stated_hz
        if center_hz != previous_hz or _has_gap(before, capture, start - start_before, rate_hz):
            centers[start] = center_hz
    return tuple(centers.items())


def _has_gap(before: Fields, capture: Fields, samples_between: int, rate_hz: float | None) -> bool:
    if capture.get("rotorwave:after_break"):
        return True
    if "core:global_index" in capture:
        key = "core:global_index" if "core:global_index" in before else "core:sample_start"
        return _count(capture, "core:global_index") - _count(before, key) != samples_between
    try:
        earlier, later = (datetime.fromisoformat(c["core:datetime"]) for c in (before, capture))
        elapsed_s = (later - earlier).total_seconds()
    except (KeyError, TypeError, ValueError):
        return False
    return rate_hz is None or abs(elapsed_s - samples_between / rate_hz) > _GAP_TOLERANCE_S


def _tags(fields: Fields) -> dict[str, Tag]:
    tags = fields.get("rotorwave:tags", {})
    if not (isinstance(tags, dict) and all(isinstance(value, Tag) for value in tags.values())):
        raise _BrokenError("rotorwave:tags is not an object of plain values.")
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
