"""A dataset as a folder with one subfolder for each class."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from urllib.parse import unquote

from rotorwave.core.errors import warn
from rotorwave.core.text import decoded_name, spelling_key
from rotorwave.core.units import format_count
from rotorwave.datasets.catalog import Entry
from rotorwave.datasets.spelling import usual_spellings
from rotorwave.recordings.archives import SIGMF_ARCHIVE_SUFFIXES
from rotorwave.recordings.blobs import Blob
from rotorwave.recordings.formats import open_each
from rotorwave.recordings.locations import OnError
from rotorwave.recordings.recording import Recording
from rotorwave.recordings.settings import ReadSettings


@dataclass(frozen=True, slots=True)
class _File:
    recording: Recording
    path: str
    folders: tuple[str, ...]

    @property
    def own_label(self) -> str | None:
        label = self.recording.tags.get("label")
        return None if label is None else str(label)


def read_class_folders(
    root: PurePath, files: Sequence[Blob], settings: ReadSettings, on_error: OnError
) -> Iterator[Entry]:
    """Folders below a class become the column ``folder``, which often tells sittings apart."""
    found = []
    for blob, recording in open_each(files, settings, on_error):
        parts = tuple(map(decoded_name, blob.path.parts[len(root.parts) :]))
        found.append(_File(recording, "/".join(parts), _folders(parts)))
    labels = _labels(root, found)
    spellings = usual_spellings(root, filter(None, labels), "class")
    for file, label in zip(found, labels, strict=True):
        columns = {"folder": "/".join(file.folders)} if len(file.folders) > 1 else {}
        yield Entry.from_tags(file.recording, file.path, label=spellings.get(label, ""), **columns)


def _labels(root: PurePath, files: Sequence[_File]) -> list[str]:
    """Where the folders are the classes, a file's folder wins over the label inside it."""
    own_labels = {file.own_label for file in files} - {None}
    known = {spelling_key(label): label for label in sorted(map(str, own_labels))}
    depth = _class_depth(files, known)
    # `convert` writes a label only where the top folder is not it, so that label is meant. One
    # that agrees with its folder shows that someone has sorted the files since.
    sorted_since = any(x.recording.converted and x.folders[:1] == (x.own_label,) for x in files)
    labels, moved = [], []
    for file in files:
        label = file.own_label
        level = (0 if sorted_since else None) if file.recording.converted else depth
        level = 0 if label is None else level
        if level is not None and level < len(file.folders):
            folder = file.folders[level]
            if label is None:
                label = folder if "%" not in folder else known.get(_key(folder), folder)
            elif spelling_key(label) not in (_key(folder), spelling_key(folder)):
                moved.append(f"{file.path} ({label})")
                label = known.get(_key(folder), folder)
        labels.append(label or "")
    if moved:
        warn(
            f"{root}: taking the class from the folder for {format_count(len(moved), 'recording')} "
            f"whose own label differs, such as {moved[0]}."
        )
    return labels


def _class_depth(files: Sequence[_File], known_labels: dict[str, str]) -> int | None:
    """The level of folders that names the classes. None if they name days or sites, say."""
    labelled = [x for x in files if x.own_label is not None and not x.recording.converted]
    named_as_labels = Counter(
        depth
        for file in labelled
        for depth, folder in enumerate(file.folders)
        if _key(folder) in known_labels
    )
    # `record` writes CLASS/SESSION/FILE.
    above_sessions = Counter(
        len(file.folders) - 2
        for file in labelled
        if len(file.folders) > 1 and unquote(file.folders[-1]) == file.recording.tags.get("session")
    )
    if votes := named_as_labels or above_sessions:
        return votes.most_common(1)[0][0]
    return 0 if any(file.own_label is None and file.folders for file in files) else None


def _key(folder: str) -> str:
    """`record` and `simulate` escape what a folder's name cannot hold."""
    return spelling_key(unquote(folder))


def _folders(parts: tuple[str, ...]) -> tuple[str, ...]:
    """The folders that lead to a recording. A SigMF archive is a file, not a class."""
    for depth, part in enumerate(parts):
        if part.lower().endswith(SIGMF_ARCHIVE_SUFFIXES):
            return parts[:depth]
    return parts[:-1]
