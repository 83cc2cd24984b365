"""A dataset as a folder with one subfolder for each class."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

from rotorwave.datasets.catalog import Entry
from rotorwave.recordings.archives import SIGMF_ARCHIVE_SUFFIXES
from rotorwave.recordings.blobs import Blob
from rotorwave.recordings.formats import open_each
from rotorwave.recordings.locations import OnError
from rotorwave.recordings.settings import ReadSettings


def read_class_folders(
    root: PurePath, files: Sequence[Blob], settings: ReadSettings, on_error: OnError
) -> Iterator[Entry]:
    """Folders below a class become the column ``folder``, which often tells sittings apart."""
    for blob, recording in open_each(files, settings, on_error):
        path = blob.path.relative_to(root)
        folders = _folders(path)
        columns = {"folder": "/".join(folders)} if len(folders) > 1 else {}
        if folders and "label" not in recording.tags:
            columns["label"] = folders[0]
        yield Entry.from_tags(recording, path.as_posix(), **columns)


def _folders(path: PurePath) -> tuple[str, ...]:
    """The folders that lead to a recording. A SigMF archive is a file, not a class."""
    for depth, part in enumerate(path.parts):
        if part.lower().endswith(SIGMF_ARCHIVE_SUFFIXES):
            return path.parts[:depth]
    return path.parts[:-1]
