"""Converting a whole catalog into a folder that mirrors it, and that opens as the same catalog."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from rotorwave.core.errors import InputError
from rotorwave.core.files import PARTIAL_SUFFIX
from rotorwave.datasets.catalog import UNLABELLED, Catalog, Entry
from rotorwave.datasets.catalog_map import map_catalog
from rotorwave.recordings.archives import ARCHIVE_SUFFIXES, safe_inner_path
from rotorwave.recordings.conversion import (
    SCRATCH_PREFIX,
    SUFFIX_OF_FORMAT,
    Converted,
    convert_recording,
)
from rotorwave.recordings.file_names import split_name
from rotorwave.recordings.metadata import Tags
from rotorwave.recordings.sigmf_reader import of_channel
from rotorwave.recordings.stores import InterleavedStore

# Files that hold several recordings, and so become folders.
_CONTAINER_SUFFIXES = (*ARCHIVE_SUFFIXES, ".mat", ".pt")


@dataclass(frozen=True)
class Conversion:
    """``skipped`` says which files were not converted, and why."""

    files: Sequence[Converted]
    skipped: Sequence[str]

    def to_json(self) -> list[dict[str, Any]]:
        return [asdict(file) for file in self.files]


def convert_catalog(
    catalog: Catalog, destination: Path, *, to: str, every_channel: bool
) -> Conversion:
    suffix = SUFFIX_OF_FORMAT.get(to.strip().lower())
    if suffix is None:
        raise InputError(f"--to is {to!r}. Use {' or '.join(SUFFIX_OF_FORMAT)}, or coco.")
    entries = [
        part for entry in catalog for part in (_channels(entry) if every_channel else [entry])
    ]
    if destination.suffix.lower() in (suffix, f".{to.lower()}") and not destination.is_dir():
        if len(entries) > 1:
            raise InputError(
                f"{destination}: is one file, and {catalog.name} holds {len(entries):,} "
                "recordings. Give a folder as the destination."
            )
        folder, names = destination.parent, [PurePosixPath(destination.with_suffix(suffix).name)]
    else:
        _check_folder(destination, Path(catalog.name))
        folder, names = destination, _mirrored_names(entries, suffix)
    jobs = [
        # Absolute, since a cluster's workers have working folders of their own.
        replace(
            entry,
            path=str(folder.absolute() / name),
            recording=replace(entry.recording, tags=_tags(entry, name)),
        )
        for entry, name in zip(entries, names, strict=True)
    ]
    folders = {Path(job.path).parent for job in jobs}
    _remove_scratch(folders)
    done, files = map_catalog(_convert, replace(catalog, entries=jobs), description="Converting")
    _remove_scratch(folders)
    return Conversion(files, done.skipped)


def _convert(entry: Entry) -> Converted:
    return convert_recording(entry.recording, Path(entry.path))


def _channels(entry: Entry) -> Iterator[Entry]:
    """Each channel of a file becomes a recording, in the same group."""
    store, read_annotations = entry.recording.store, entry.recording.read_annotations
    if not isinstance(store, InterleavedStore) or store.channels == 1:
        yield entry
        return
    for channel in range(store.channels):
        yield replace(
            entry,
            recording=replace(
                entry.recording,
                store=replace(store, channel=channel),
                channel=channel,
                read_annotations=of_channel(read_annotations, channel),
            ),
            path=f"{_stem(PurePosixPath(entry.path))}.channel{channel}.sigmf-meta",
            conditions={**entry.conditions, "channel": channel},
        )


def _check_folder(destination: Path, source: Path) -> None:
    if os.path.isfile(destination):
        raise InputError(f"{destination}: is a file. Give a folder as the destination.")
    if os.path.isdir(source) and destination.resolve().is_relative_to(source.resolve()):
        raise InputError(
            f"{destination}: lies inside {source}, which would then hold every recording twice. "
            "Choose a folder beside it."
        )


def _mirrored_names(entries: Sequence[Entry], suffix: str) -> list[PurePosixPath]:
    paths = [safe_inner_path(entry.path) for entry in entries]
    short = [f"{_stem(path)}{suffix}" for path in paths]
    uses = Counter(name.casefold() for name in short)
    # Where a.wav lies beside a.cf32, each keeps its old suffix as part of its name.
    names = [
        name if uses[name.casefold()] == 1 else f"{path}{suffix}"
        for name, path in zip(short, paths, strict=True)
    ]
    for name, count in Counter(name.casefold() for name in names).items():
        if count > 1:
            raise InputError(f"{count} recordings would all be saved as {name}. List each once.")
    return [PurePosixPath(name) for name in names]


def _stem(path: PurePosixPath) -> PurePosixPath:
    def unpacked(folder: str) -> str:
        endings = (ending for ending in _CONTAINER_SUFFIXES if folder.lower().endswith(ending))
        return folder[: len(folder) - len(next(endings, ""))]

    return PurePosixPath(*map(unpacked, path.parts[:-1]), split_name(path)[0])


def _tags(entry: Entry, name: PurePosixPath) -> Tags:
    """The row's columns. What the path implies is left out, so files can still be re-sorted."""
    tags = {**entry.recording.tags, **entry.conditions}
    class_folder = name.parts[0] if len(name.parts) > 1 else UNLABELLED
    implied = {"label": class_folder, "group": entry.path, "folder": str(name.parent)}
    tags |= {"label": entry.label, "group": entry.group}
    return {key: value for key, value in tags.items() if implied.get(key) != value}


def _remove_scratch(folders: set[Path]) -> None:
    """Remove what a killed run or worker left."""
    for folder in folders:
        for scratch in folder.glob(f"{SCRATCH_PREFIX}*{PARTIAL_SUFFIX}"):
            shutil.rmtree(scratch, ignore_errors=True)
