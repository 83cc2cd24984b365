"""Adding annotations to a SigMF recording's metadata. The samples are never touched."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rotorwave.core.errors import InputError
from rotorwave.core.files import atomic_path
from rotorwave.recordings.metadata import Annotation
from rotorwave.recordings.recording import Recording
from rotorwave.recordings.sigmf_fields import annotation_fields, sigmf_paths

# Marks the annotations that a later scan may replace.
GENERATOR = "rotorwave scan"


def metadata_path(recording: Recording) -> Path:
    """The file that annotations would go into. Ask before the work starts."""
    path = sigmf_paths(recording.name)[0]
    if not path.is_file():
        raise InputError(
            f"{recording.name}: only a SigMF recording outside an archive can be annotated. "
            "Make one with rotorwave convert SOURCE DEST --to sigmf, or leave out --annotate."
        )
    return path


def write_annotations(path: Path, annotations: Iterable[Annotation]) -> None:
    """Replace the annotations of an earlier scan, and keep everything else as it is."""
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
    kept = [fields for fields in present if fields.get("core:generator") != GENERATOR]
    added = [
        annotation_fields(box)
        | {"core:sample_start": int(box.start_sample + offset), "core:generator": GENERATOR}
        for box in annotations
    ]
    metadata["annotations"] = sorted(kept + added, key=lambda fields: fields["core:sample_start"])
    target = path.resolve()
    with atomic_path(target) as temporary:
        temporary.write_text(json.dumps(metadata, indent=2) + "\n", encoding="utf-8")
        shutil.copymode(target, temporary)


def _has_start(fields: Any) -> bool:
    return isinstance(fields, dict) and isinstance(fields.get("core:sample_start"), int | float)
