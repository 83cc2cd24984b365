"""Adding a scan's boxes to a SigMF recording's metadata. The samples are never touched."""

import json
import shutil
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from rotorwave.core.cache import digest
from rotorwave.core.errors import InputError
from rotorwave.core.files import atomic_path
from rotorwave.recordings.metadata import Annotation
from rotorwave.recordings.recording import Recording
from rotorwave.recordings.sigmf_fields import (
    CHANNEL_KEY,
    EXTENSION,
    Fields,
    annotation_fields,
    is_number,
    parse_annotations,
    sigmf_paths,
)
from rotorwave.recordings.stores import SliceStore

GENERATOR = "rotorwave scan"
# Of a box as it was written. A later scan replaces only those that still match theirs.
_CHECKSUM_KEY = "rotorwave:checksum"
_SAME_BOX_OVERLAP = 0.5


def metadata_path(recording: Recording) -> Path:
    """The file that annotations would go into. Ask before the work starts."""
    path = sigmf_paths(recording.name)[0]
    if not path.is_file():
        raise InputError(
            f"{recording.name}: only a SigMF recording outside an archive can be annotated. "
            "Make one with rotorwave convert SOURCE DEST --to sigmf, or leave out --annotate."
        )
    if isinstance(recording.store, SliceStore):
        raise InputError(f"{recording.name}: a part cannot be annotated. Scan the whole recording.")
    return path


def write_annotations(recording: Recording, annotations: Iterable[Annotation]) -> None:
    """Replace an earlier scan's boxes on this channel, but for those that were edited since."""
    path = metadata_path(recording)
    metadata = json.loads(path.read_bytes())
    present = metadata.get("annotations") or []
    if not (isinstance(present, list) and all(map(_has_start, present))):
        raise InputError(
            f"{path}: its annotations are not a list of objects with a core:sample_start. "
            "Correct them, or leave out --annotate."
        )
    # Indices count from core:offset where the captures do.
    offset = metadata["global"].get("core:offset") or 0
    if (metadata.get("captures") or [{}])[0].get("core:sample_start", 0) < offset:
        offset = 0
    kept = [fields for fields in present if not _is_replaceable(fields, recording.channel)]
    edited = [fields for fields in kept if fields.get("core:generator") == GENERATOR]
    corrections = sorted(
        parse_annotations(
            path, edited, capture_stops=[len(recording)], offset=offset, channel=recording.channel
        ),
        key=lambda box: box.start_sample,
    )
    marks: dict[str, Any] = {"core:generator": GENERATOR}
    if recording.channels_in_file > 1:
        marks[CHANNEL_KEY] = recording.channel
    added = [
        annotation_fields(box) | marks | {"core:sample_start": int(box.start_sample + offset)}
        for box in annotations
        if not _was_corrected(box, corrections)
    ]
    added = [fields | {_CHECKSUM_KEY: _checksum(fields)} for fields in added]
    metadata["annotations"] = sorted(kept + added, key=lambda fields: fields["core:sample_start"])
    extensions = metadata["global"].setdefault("core:extensions", [])
    if isinstance(extensions, list) and EXTENSION not in extensions:
        extensions.append(EXTENSION)
    target = path.resolve()
    with atomic_path(target) as temporary:
        temporary.write_text(json.dumps(metadata, indent=2) + "\n", encoding="utf-8")
        shutil.copymode(target, temporary)


def _has_start(fields: Any) -> bool:
    return isinstance(fields, dict) and isinstance(fields.get("core:sample_start"), int | float)


def _is_replaceable(fields: Fields, channel: int) -> bool:
    return fields.get(CHANNEL_KEY, 0) == channel and fields.get(_CHECKSUM_KEY) == _checksum(fields)


def _checksum(fields: Fields) -> str:
    """An editor that only saves the file may reorder keys and round to the hertz."""
    stated = [
        (key, round(value) if is_number(value) else value)
        for key, value in sorted(fields.items())
        if key not in (_CHECKSUM_KEY, "core:uuid")
    ]
    return digest(stated)[:8]


def _was_corrected(box: Annotation, corrections: Sequence[Annotation]) -> bool:
    first, last = (
        search(corrections, box.start_sample + side * box.sample_count, key=_start)
        for search, side in ((bisect_left, -1), (bisect_right, 1))
    )
    return any(_overlap(box, other) >= _SAME_BOX_OVERLAP for other in corrections[first:last])


def _start(box: Annotation) -> int:
    return box.start_sample


def _overlap(a: Annotation, b: Annotation) -> float:
    """The lesser of the intersections over union in time and in frequency."""
    times = [(box.start_sample, box.start_sample + box.sample_count) for box in (a, b)]
    if a.low_hz is None or a.high_hz is None or b.low_hz is None or b.high_hz is None:
        return _shared(*times)
    return min(_shared(*times), _shared((a.low_hz, a.high_hz), (b.low_hz, b.high_hz)))


def _shared(a: tuple[float, float], b: tuple[float, float]) -> float:
    union = max(a[1], b[1]) - min(a[0], b[0])
    return (min(a[1], b[1]) - max(a[0], b[0])) / union if union > 0 else 1.0
