"""IQ WAV and RF64.

The chunks are walked here, because audio libraries drop the one that holds the centre frequency
and believe the size that SDR++ writes wrongly past 4 GiB.
"""

import re
import struct
from dataclasses import dataclass, replace
from typing import BinaryIO

import numpy as np

from rotorwave.core.errors import InputError, warn
from rotorwave.core.units import format_hz
from rotorwave.recordings.blobs import Blob, damaged
from rotorwave.recordings.file_names import read_name
from rotorwave.recordings.sample_format import SampleFormat, Values
from rotorwave.recordings.settings import FileContents, ReadSettings
from rotorwave.recordings.stores import InterleavedStore

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_DTYPES = {
    (_PCM, 8): "u1",
    (_PCM, 16): "<i2",
    (_PCM, 24): "<i4",
    (_PCM, 32): "<i4",
    (_FLOAT, 32): "<f4",
    (_FLOAT, 64): "<f8",
}
_UINT32_RANGE = 1 << 32
_5_GHZ_BAND_HZ = (5.15e9, 5.95e9)
_MAX_CHUNK_BYTES = 1 << 16
_MAX_CHUNKS = 100
_XML_CENTER = re.compile(rb'RadioCenterFreq="(\d{1,12})"')


@dataclass(frozen=True)
class _Packed24Store(InterleavedStore):
    """24-bit PCM, widened to 32 bits."""

    @property
    def _frame_bytes(self) -> int:
        return 6

    def _as_numbers(self, frames: Values) -> Values:
        widened = np.zeros((len(frames), 2, 4), np.uint8)
        widened[..., 1:] = frames.reshape(-1, 2, 3)
        return widened.reshape(-1, 8).view("<i4")


def read_wav(blob: Blob, settings: ReadSettings) -> FileContents:
    try:
        with blob.open() as stream:
            chunks, data_start, data_end = _walk_chunks(stream, blob)
        encoding, channels, rate_hz, bits = struct.unpack_from("<HHI6xH", chunks[b"fmt "])
        if encoding == _EXTENSIBLE:
            (encoding,) = struct.unpack_from("<H", chunks[b"fmt "], 24)
    except (struct.error, KeyError) as error:
        raise damaged(blob.path, "its WAV header is incomplete") from error
    if channels != 2 or (encoding, bits) not in _DTYPES:
        raise InputError(
            f"{blob.path}: has {channels} channel(s) of {bits}-bit samples in encoding {encoding}. "
            "An IQ file has two, as PCM or float. Record the baseband, not the audio."
        )
    sample_format = SampleFormat.of(np.dtype(_DTYPES[encoding, bits]))
    if bits == 8:
        sample_format = replace(sample_format, full_scale=128.0, zero=128.0)
    store = (_Packed24Store if bits == 24 else InterleavedStore)(
        settings.choose_format(sample_format), blob, ((0, data_start),), data_end
    )
    center_hz = _center_hz(chunks.get(b"auxi", b""), blob, settings)
    return FileContents(store, float(rate_hz) or None, ((0, center_hz),))


def _walk_chunks(stream: BinaryIO, blob: Blob) -> tuple[dict[bytes, bytes], int, int]:
    """The small chunks by name, and where the samples start and end."""
    container, form = struct.unpack("<4s4x4s", stream.read(12))
    if container not in (b"RIFF", b"RF64", b"BW64") or form != b"WAVE":
        raise InputError(
            f"{blob.path}: is not a WAV file. If it holds raw samples, rename it to end in "
            ".cf32, .ci16, .ci8 or .cu8."
        )
    chunks: dict[bytes, bytes] = {}
    extents: dict[bytes, tuple[int, int]] = {}
    position = 12
    while position + 8 <= blob.size_bytes and len(extents) < _MAX_CHUNKS:
        stream.seek(position)
        name, size = struct.unpack("<4sI", stream.read(8))
        position += 8
        if name in extents:
            break
        if name == b"data":
            size = _data_bytes(size, chunks, blob.size_bytes - position, blob)
        else:
            chunks[name] = stream.read(min(size, _MAX_CHUNK_BYTES))
        extents[name] = (position, position + size)
        position += size + size % 2
    return chunks, *extents[b"data"]


def _data_bytes(stated: int, chunks: dict[bytes, bytes], available: int, blob: Blob) -> int:
    if b"ds64" in chunks:
        (stated,) = struct.unpack_from("<Q", chunks[b"ds64"], 8)
    elif available >= _UINT32_RANGE or stated == _UINT32_RANGE - 1:
        return available
    if stated > available or (stated == 0 and available):
        warn(f"{blob.path}: its header does not match its size, as when a capture is cut off.")
        return available
    return stated


def _center_hz(auxi: bytes, blob: Blob, settings: ReadSettings) -> float | None:
    if in_xml := _XML_CENTER.search(auxi.replace(b"\0", b"")):
        return float(in_xml[1])
    if len(auxi) < 36 or auxi.lstrip(b"\xff\xfe\xef\xbb\xbf").startswith(b"<"):
        return None
    (center_hz,) = struct.unpack_from("<I", auxi, 32)
    named_hz = read_name(blob.path).center_frequency_hz
    # The field wraps above 4.29 GHz, where the name knows better.
    if (named_hz or 0) >= _UINT32_RANGE:
        return named_hz
    if not center_hz or named_hz:
        return float(center_hz) or None
    return _unwrapped_hz(center_hz, blob, settings)


def _unwrapped_hz(stored_hz: int, blob: Blob, settings: ReadSettings) -> float | None:
    """People tune to whole kilohertz, and a wrap of 2**32 Hz never leaves them whole."""
    if not stored_hz % 1000:
        return float(stored_hz)
    above_hz = stored_hz + _UINT32_RANGE
    wrapped = not above_hz % 1000
    if not (wrapped or _5_GHZ_BAND_HZ[0] <= above_hz <= _5_GHZ_BAND_HZ[1]):
        return float(stored_hz)
    if settings.center_frequency_hz is not None:
        return None
    chosen_hz, other_hz = (above_hz, stored_hz) if wrapped else (stored_hz, above_hz)
    warn(
        f"{blob.path}: a WAV header wraps above 4.29 GHz. Reading its centre as "
        f"{format_hz(chosen_hz)}; if it was {format_hz(other_hz)}, give --freq."
    )
    return float(chosen_hz)
