"""SDRangel's .sdriq: a 32-byte header, then int16 pairs, or 24-bit pairs in int32."""

import struct
import zlib
from dataclasses import replace
from datetime import UTC, datetime

from rotorwave.recordings.blobs import Blob, damaged
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.recordings.settings import FileContents, ReadSettings
from rotorwave.recordings.stores import InterleavedStore

# Rate, centre, time, bits in a sample, padding, and the CRC of these.
_HEADER = struct.Struct("<IQQI4xI")
_FORMATS = {
    16: SampleFormat.parse("ci16"),
    24: replace(SampleFormat.parse("ci32"), full_scale=2.0**23),
}
# Older versions count seconds and newer ones milliseconds. In seconds, this is the year 5138.
_MOST_SECONDS = 10**11


def read_sdriq(blob: Blob, settings: ReadSettings) -> FileContents:
    with blob.open() as stream:
        header = stream.read(_HEADER.size).ljust(_HEADER.size)
    rate_hz, center_hz, time, bits, crc = _HEADER.unpack(header)
    if crc != zlib.crc32(header[:-4]) or bits not in _FORMATS:
        raise damaged(blob.path, "its SDRangel header does not match its checksum")
    time_s = time if time < _MOST_SECONDS else time / 1000
    return FileContents(
        InterleavedStore(settings.choose_format(_FORMATS[bits]), blob, ((0, _HEADER.size),)),
        float(rate_hz) or None,
        ((0, float(center_hz) or None),),
        start_time=datetime.fromtimestamp(time_s, UTC) if 0 < time_s < _MOST_SECONDS else None,
    )
