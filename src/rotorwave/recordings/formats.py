"""Opening any supported file as a `Recording`."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from importlib import import_module
from pathlib import PurePath
from typing import Any

from numpy.typing import NDArray

from rotorwave.core.errors import InputError, NotARecordingError, warn
from rotorwave.core.files import PathLike
from rotorwave.recordings.archives import is_archive
from rotorwave.recordings.blobs import Blob, decompressed
from rotorwave.recordings.containers import UNREAD_SAMPLE_SUFFIXES, true_suffix
from rotorwave.recordings.file_names import (
    AMBIGUOUS_SUFFIXES,
    FORMAT_OF_SUFFIX,
    is_other_output,
    read_name,
    split_name,
)
from rotorwave.recordings.locations import OnError, find_file, list_files, raise_error
from rotorwave.recordings.npy import read_array
from rotorwave.recordings.portapack import capture_described_by
from rotorwave.recordings.recording import Recording
from rotorwave.recordings.settings import FileContents, ReadSettings
from rotorwave.recordings.stores import InterleavedStore, Store

Reader = Callable[[Blob, ReadSettings], FileContents]

# By name, so that a format's library is imported only when one of its files is met.
_READERS = {
    ".sigmf-meta": ("sigmf_reader", "read_sigmf"),
    ".wav": ("wav", "read_wav"),
    ".rf64": ("wav", "read_wav"),
    ".npy": ("npy", "read_npy"),
    ".npz": ("npy", "read_npz"),
    ".parquet": ("parquet", "read_parquet"),
    ".mat": ("matlab", "read_mat"),
    ".h5": ("hdf5", "read_hdf5"),
    ".hdf5": ("hdf5", "read_hdf5"),
    ".sdriq": ("sdriq", "read_sdriq"),
    ".coco": ("coco", "read_coco"),
}
_RAW_READER = ("raw", "read_raw")
_RAW_READERS = dict.fromkeys((".c16", ".c8"), ("portapack", "read_portapack"))
_RECORDING_SUFFIXES = {
    *_READERS,
    *FORMAT_OF_SUFFIX,
    *AMBIGUOUS_SUFFIXES,
    *UNREAD_SAMPLE_SUFFIXES,
    ".sigmf-data",
}


def looks_like_recording(path: PurePath) -> bool:
    return split_name(path)[1] in _RECORDING_SUFFIXES and not is_other_output(path)


def find_recording_file(path: PathLike) -> Blob | None:
    """As `find_file`, but a SigMF pair goes by its shared name too, and a capture by its .TXT."""
    if blob := find_file(path):
        return (blob.path.suffix.lower() == ".txt" and capture_described_by(blob)) or blob
    return None if os.path.isdir(path) else find_file(f"{path}.sigmf-meta")


def open_path(path: PathLike, settings: ReadSettings) -> Recording:
    """Open one recording: a file, or an archive that holds just one."""
    blob = find_recording_file(path)
    if blob and not is_archive(blob):
        return open_blob(blob, settings)
    opened = open_each(list_files(path, raise_error), settings, raise_error)
    if len(opened) != 1:
        example = f", such as {opened[0][0].path}" if opened else ""
        raise InputError(f"{path}: holds {len(opened)} recordings. Give the path of one{example}.")
    return opened[0][1]


def open_blob(blob: Blob, settings: ReadSettings) -> Recording:
    """Rate and frequency come from the settings, else the metadata, else the file's name."""
    return _make_recording(blob.path, read_blob(blob, settings), settings)


def read_blob(blob: Blob, settings: ReadSettings) -> FileContents:
    """What a file's content and name say about it."""
    if is_other_output(blob.path):
        raise InputError(
            f"{blob.path}: by its name this is audio or a spectrum, not IQ samples. "
            "Give the IQ file of the same capture, or rename this one if it is IQ."
        )
    if not blob.size_bytes:
        raise _empty(blob.path)
    described = decompressed(_metadata_for(blob) or blob)
    if (suffix := split_name(described.path)[1]) not in _READERS:
        suffix = true_suffix(described, suffix)
    module, function = _READERS.get(suffix) or _RAW_READERS.get(suffix, _RAW_READER)
    reader: Reader = getattr(import_module(f"rotorwave.recordings.{module}"), function)
    return _fill_from_name(reader(described, settings), blob.path, settings)


def open_array(array: NDArray[Any], settings: ReadSettings, *, name: str = "array") -> Recording:
    return _make_recording(name, read_array(name, array, settings), settings)


def open_each(
    files: Iterable[Blob], settings: ReadSettings, on_error: OnError
) -> list[tuple[Blob, Recording]]:
    """Open the recordings among a folder's files, each once, and pass over the rest."""
    candidates = [blob for blob in files if looks_like_recording(blob.path)]
    # Metadata goes first, since it claims a data file that would otherwise open a second time.
    claimed, opened = set(), []
    for blob in sorted(candidates, key=lambda blob: blob.path.suffix != ".sigmf-meta"):
        stem, suffix = split_name(blob.path)
        if blob.path in claimed or (
            suffix == ".sigmf-data" and blob.path.with_name(stem) in claimed
        ):
            continue
        if suffix == ".sigmf-meta":
            claimed.add(blob.path.with_name(stem))
        try:
            recording = open_blob(blob, settings)
        except NotARecordingError:
            continue
        except InputError as error:
            on_error(error)
        else:
            opened.append((blob, recording))
            if isinstance(recording.store, InterleavedStore):
                claimed.add(recording.store.blob.path)
    return sorted(opened, key=lambda pair: pair[0].path.parts)


def _metadata_for(blob: Blob) -> Blob | None:
    stem, suffix = split_name(blob.path)
    return find_file(blob.path.with_name(f"{stem}.sigmf-meta")) if suffix == ".sigmf-data" else None


def _fill_from_name(found: FileContents, path: PurePath, settings: ReadSettings) -> FileContents:
    facts = read_name(path)
    rate_hz, named_hz = found.sample_rate_hz or facts.sample_rate_hz, facts.center_frequency_hz
    if facts.unclear_rate and not (rate_hz or settings.sample_rate_hz):
        raise InputError(
            f"{path}: the rate in its name {_two_readings(facts.unclear_rate)}. "
            "Give --rate, or write the figure with a decimal point."
        )
    if facts.unclear_center and not (found.captures[0][1] or settings.center_frequency_hz):
        warn(
            f"{path}: the centre in its name {_two_readings(facts.unclear_center)}, so it is "
            "unknown. Give --freq, or write the figure with a decimal point."
        )
    if named_hz in (rate_hz, settings.sample_rate_hz):
        # In "capture_20M" at 20 MS/s, the number is the rate after all.
        named_hz = None
    captures = tuple(
        (start, named_hz if center_hz is None else center_hz) for start, center_hz in found.captures
    )
    return replace(found, sample_rate_hz=rate_hz, captures=captures)


def _two_readings(text: str) -> str:
    whole, rest = text.replace("-", "_").split("_")
    return f"may be {whole}.{rest} or {rest}"


def _make_recording(name: object, found: FileContents, settings: ReadSettings) -> Recording:
    require_samples(name, found.store)
    if found.channels == 1:
        settings.choose_channel(name, 1)
    return settings.apply(name, found)


def require_samples(name: object, store: Store) -> None:
    if not store.length:
        raise _empty(name)


def _empty(name: object) -> InputError:
    return InputError(f"{name}: is empty, with not one whole sample. Record or copy it again.")
