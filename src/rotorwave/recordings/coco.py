"""Universal Radio Hacker's .coco: one cf32 file in a tar.bz2."""

from rotorwave.recordings.archives import tar_members
from rotorwave.recordings.blobs import Blob, DecompressedBlob, damaged
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.recordings.settings import FileContents, ReadSettings
from rotorwave.recordings.stores import InterleavedStore


def read_coco(blob: Blob, settings: ReadSettings) -> FileContents:
    _, samples = next(tar_members(DecompressedBlob(blob.path, blob, ".bz2")), (None, None))
    if samples is None:
        raise damaged(blob.path, "it holds no file")
    # The file does not say. URH reads cf32, but writes whatever type the signal had.
    sample_format = settings.sample_format or SampleFormat.parse("cf32")
    return FileContents(InterleavedStore(sample_format, samples))
