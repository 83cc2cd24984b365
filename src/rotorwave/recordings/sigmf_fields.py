"""Names and values in SigMF metadata, for its readers and writers."""

import math
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from rotorwave.core.errors import InputError, warn
from rotorwave.core.files import PathLike
from rotorwave.core.units import format_count, parse_hz
from rotorwave.recordings.metadata import Annotation

META_SUFFIX = ".sigmf-meta"
DATA_SUFFIX = ".sigmf-data"
EXTENSION = {"name": "rotorwave", "version": "1.0.0", "optional": True}
# SigMF itself cannot say which of a file's channels an annotation is about.
CHANNEL_KEY = "rotorwave:channel"

Fields = Mapping[str, Any]

_START, _COUNT = "core:sample_start", "core:sample_count"
_LOW, _HIGH = "core:freq_lower_edge", "core:freq_upper_edge"
_LABEL, _COMMENT = "core:label", "core:comment"


def sigmf_paths(path: PathLike) -> tuple[Path, Path]:
    """The metadata and data files for either's name, or for the name that they share."""
    base = Path(path)
    if base.suffix.lower() in (META_SUFFIX, DATA_SUFFIX, ".sigmf"):
        base = base.with_suffix("")
    return Path(f"{base}{META_SUFFIX}"), Path(f"{base}{DATA_SUFFIX}")


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and -math.inf < value < 2**63


def read_count(fields: Fields, key: str) -> int:
    value = fields.get(key) or 0
    if not (is_number(value) and value >= 0 and value == int(value)):
        raise InputError(f"{key} is {value!r}, not a count.")
    return int(value)


def read_hertz(fields: Fields, key: str) -> float | None:
    return None if fields.get(key) is None else parse_hz(fields[key], name=key)


def parse_time(text: Any) -> datetime | None:
    """None for what is no time. SigMF's times are UTC, with or without their Z."""
    try:
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (TypeError, ValueError, OverflowError):
        return None


def format_time(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def annotation_fields(box: Annotation) -> dict[str, Any]:
    stated = {
        _START: int(box.start_sample),
        _COUNT: int(box.sample_count),
        _LOW: None if box.low_hz is None else float(box.low_hz),
        _HIGH: None if box.high_hz is None else float(box.high_hz),
        _LABEL: box.label or None,
        _COMMENT: box.comment or None,
    }
    return {key: value for key, value in stated.items() if value is not None} | dict(box.extra)


def parse_annotations(
    name: object, listed: Any, *, capture_stops: Iterable[int], offset: int = 0, channel: int = 0
) -> Iterator[Annotation]:
    """One channel's boxes. ``offset`` is the index of the file's first sample."""
    stops, unusable = list(capture_stops), 0
    for fields in listed if isinstance(listed, list) else [listed]:
        try:
            box = _annotation(fields, stops, offset)
        except InputError:
            unusable += 1
        else:
            if fields.get(CHANNEL_KEY, channel) == channel:
                yield box
    if unusable:
        warn(
            f"{name}: left out {format_count(unusable, 'annotation')} whose start, length or "
            "frequencies are missing or not numbers. Correct them in the file."
        )


def _annotation(fields: Any, capture_stops: list[int], offset: int) -> Annotation:
    if not (isinstance(fields, dict) and _START in fields):
        raise InputError(f"{_START} is missing.")
    start = read_count(fields, _START) - offset
    if fields.get(_COUNT) is None:
        stop = next((stop for stop in capture_stops if stop > start), start)
    else:
        stop = start + read_count(fields, _COUNT)
    named = (_START, _COUNT, _LOW, _HIGH, _LABEL, _COMMENT, CHANNEL_KEY)
    return Annotation(
        max(start, 0),
        max(stop, 0) - max(start, 0),
        read_hertz(fields, _LOW),
        read_hertz(fields, _HIGH),
        str(fields.get(_LABEL) or ""),
        str(fields.get(_COMMENT) or ""),
        {key: value for key, value in fields.items() if key not in named},
    )
