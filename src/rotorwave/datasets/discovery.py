"""Recognising what a path holds, and making its catalog."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePath

from rotorwave.core.errors import InputError, RotorwaveError
from rotorwave.core.files import PathLike
from rotorwave.datasets.catalog import UNLABELLED, Catalog, Entry, report_skipped
from rotorwave.datasets.class_folders import read_class_folders
from rotorwave.datasets.label_table import TABLE_SUFFIXES, read_label_table
from rotorwave.datasets.recipes import notes_on, read_corpora, read_lone_file, recipe_for
from rotorwave.recordings.archives import ARCHIVE_SUFFIXES, is_archive
from rotorwave.recordings.blobs import Blob, FileBlob
from rotorwave.recordings.formats import find_recording_file, looks_like_recording, open_blob
from rotorwave.recordings.locations import OnError, list_files
from rotorwave.recordings.recording import Recording
from rotorwave.recordings.settings import ReadSettings


def open_catalog(path: PathLike, settings: ReadSettings) -> Catalog:
    """Catalog a folder, an archive, a label table or a lone recording."""
    errors: list[InputError] = []
    entries = list(_entries(Path(path), settings, errors.append))
    if any(entry.label for entry in entries):
        errors += [
            InputError(f"{entry.recording.name}: is in no class's folder. Move it into one.")
            for entry in entries
            if not entry.label
        ]
        entries = [entry for entry in entries if entry.label]
    else:
        entries = [replace(entry, label=UNLABELLED) for entry in entries]
    skipped = report_skipped(str(path), errors, any_kept=bool(entries))
    return Catalog(str(path), entries, skipped, notes_on(entries))


def find_recordings(
    paths: Iterable[PathLike], settings: ReadSettings
) -> Iterator[Recording | RotorwaveError]:
    """Every recording at or below the paths, labelled or not, or why one cannot be opened."""
    seen = set()
    for path in map(Path, paths):
        # A shell pattern such as captures/* names both files of a pair.
        identity = path.with_suffix("") if path.suffix in (".sigmf-meta", ".sigmf-data") else path
        if path.suffix.lower() == ".txt" and os.path.isfile(path):
            identity = Path((find_recording_file(path) or FileBlob(path)).path)
        if identity in seen:
            continue
        seen.add(identity)
        errors: list[RotorwaveError] = []
        recordings = []
        try:
            recordings = [entry.recording for entry in _entries(path, settings, errors.append)]
        except RotorwaveError as error:
            errors.append(error)
        if not (recordings or errors):
            errors.append(InputError(f"{path}: holds no recordings. Check the path."))
        yield from recordings
        yield from errors


def holds_one_recording(path: PathLike, catalog: Catalog) -> bool:
    """Whether the catalog's path names a recording, as opposed to a dataset with one row."""
    blob = find_recording_file(path)
    if blob is None or len(catalog) > 1:
        return False
    return blob.path.suffix.lower() not in TABLE_SUFFIXES or recipe_for(blob) is not None


def _entries(path: Path, settings: ReadSettings, on_error: OnError) -> Iterator[Entry]:
    blob = find_recording_file(path)
    if blob is None or is_archive(blob):
        files = list_files(path, on_error)
        if blob is None and not any(map(_may_hold_samples, files)):
            # The folder that a dataset was downloaded to.
            files = [
                inner
                for zipped in filter(is_archive, files)
                for inner in list_files(zipped.path, on_error)
            ]
        root = _inside_wrappers(path, files)
        yield from read_corpora(root, files, settings, on_error)
        others = [file for file in files if not recipe_for(file)]
        yield from read_class_folders(root, others, settings, on_error)
    elif recipe_for(blob):
        yield from read_lone_file(blob, settings, on_error)
    elif blob.path.suffix.lower() in TABLE_SUFFIXES:
        yield from read_label_table(blob, settings, on_error)
    else:
        yield Entry.from_tags(open_blob(blob, settings), blob.path.name)


def _may_hold_samples(file: Blob) -> bool:
    return looks_like_recording(file.path) or recipe_for(file) is not None


def _inside_wrappers(path: Path, files: Sequence[Blob]) -> PurePath:
    """An archive that holds everything is no class, and nor is the lone folder at its top."""
    paths = [blob.path for blob in files if _may_hold_samples(blob)]
    root = path
    while len(tops := {inner.relative_to(root).parts[0] for inner in paths}) == 1:
        top = root / tops.pop()
        if top in paths or not any(
            name.lower().endswith(ARCHIVE_SUFFIXES) for name in (root.name, top.name)
        ):
            break
        root = top
    return root
