"""Finding files by path, where a path may run on into an archive: ``set.zip/a/b.cf32``."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath, PurePosixPath

from rotorwave.core.errors import InputError
from rotorwave.core.files import PathLike
from rotorwave.recordings.archives import SIGMF_ARCHIVE_SUFFIXES, is_archive, members
from rotorwave.recordings.blobs import Blob, FileBlob

# Called with each file that cannot be used, so that one bad file does not stop the others.
OnError = Callable[[InputError], None]

# Datasets ship in these. A zip or tar that lies in a folder is more likely a backup of it.
_NESTED_ARCHIVE_SUFFIXES = (*SIGMF_ARCHIVE_SUFFIXES, ".rar")
_MAX_NESTING = 3


def raise_error(error: InputError) -> None:
    raise error


def find_file(path: PathLike) -> Blob | None:
    """The file at ``path``, or None if there is a folder or nothing."""
    location = path if isinstance(path, Path) else Path(path)
    if os.path.isfile(location):
        return FileBlob(location)
    inside = _enclosing_archive(location)
    return members(inside[0]).get(inside[1]) if inside else None


def list_files(folder: PathLike, on_error: OnError) -> list[Blob]:
    """Every visible file below a folder or in an archive, in a fixed order."""
    location = Path(folder)
    if os.path.isdir(location):
        files = list(_walk(location, on_error))
    elif (blob := find_file(location)) and is_archive(blob):
        files = list(_members_below(blob, PurePosixPath()))
    else:
        inside = _enclosing_archive(location)
        files = list(_members_below(*inside)) if inside else []
        if not files:
            raise not_found(location)
    return sorted(_expand(files, on_error, _MAX_NESTING), key=lambda blob: blob.path.parts)


def not_found(path: PurePath) -> InputError:
    if os.path.exists(path):
        return InputError(f"{path}: is not a regular file. Save the samples to a file first.")
    return InputError(f"{path}: no such file or folder. Check the path.")


def _enclosing_archive(location: Path) -> tuple[Blob, PurePosixPath] | None:
    for parent in location.parents:
        if is_archive(FileBlob(parent)) and (archive := find_file(parent)):
            return archive, PurePosixPath(*location.relative_to(parent).parts)
    return None


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"


def _walk(folder: Path, on_error: OnError) -> Iterator[Blob]:
    def report(error: OSError) -> None:
        on_error(InputError(f"{error.filename}: cannot be listed. Check its permissions."))

    visited = set()
    for parent, folders, names in os.walk(folder, onerror=report, followlinks=True):
        # Links are followed, since datasets are often put together from them, but not in circles.
        visited.add(os.path.realpath(parent))
        folders[:] = [
            name
            for name in sorted(filter(_is_visible, folders))
            if os.path.realpath(Path(parent, name)) not in visited
        ]
        yield from (FileBlob(Path(parent, name)) for name in filter(_is_visible, names))


def _members_below(archive: Blob, folder: PurePosixPath) -> Iterator[Blob]:
    for inner, member in members(archive).items():
        if inner.is_relative_to(folder) and all(map(_is_visible, inner.parts)):
            yield member


def _expand(files: list[Blob], on_error: OnError, depth: int) -> Iterator[Blob]:
    for blob in files:
        if not (depth and blob.path.name.lower().endswith(_NESTED_ARCHIVE_SUFFIXES)):
            yield blob
            continue
        try:
            inner = list(_members_below(blob, PurePosixPath()))
        except InputError as error:
            on_error(error)
        else:
            yield from _expand(inner, on_error, depth - 1)
