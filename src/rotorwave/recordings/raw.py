"""Headerless files: interleaved I and Q, little-endian."""

from rotorwave.core.errors import InputError
from rotorwave.recordings.blobs import Blob
from rotorwave.recordings.file_names import read_name
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.recordings.settings import FileContents, ReadSettings
from rotorwave.recordings.stores import InterleavedStore


def read_raw(blob: Blob, settings: ReadSettings) -> FileContents:
    facts = read_name(blob.path)
    sample_format = settings.sample_format
    if sample_format is None:
        if facts.format_name is None:
            also_rate = "" if settings.sample_rate_hz or facts.sample_rate_hz else ", and --rate"
            missing = "its .sigmf-meta file is missing and " * (".sigmf-data" in blob.path.name)
            raise InputError(
                f"{blob.path}: {missing}its name does not say how the samples are stored. If it is "
                f"a recording, give --format (cf32, ci16, sc16q11, ci8 or cu8){also_rate}."
            )
        sample_format = SampleFormat.parse(facts.format_name)
    return FileContents(InterleavedStore(sample_format, blob))
