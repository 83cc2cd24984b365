"""Telling by its first bytes that a file is a container, which must never pass for raw samples."""

import re
import struct
from collections.abc import Mapping
from typing import BinaryIO

from rotorwave.core.errors import InputError
from rotorwave.recordings.blobs import Blob

_HEAD_BYTES = 512

_EXPORT = "Export its samples as SigMF or as raw I and Q, and give that file."
_VITA_49 = f"a VITA 49 packet stream, which rotorwave does not read. {_EXPORT}"
_BLUE = f"an X-Midas BLUE file, which rotorwave does not read. {_EXPORT}"
_PCAP = f"a packet capture (pcap), which rotorwave does not read. {_EXPORT}"
_ZIQ = f"SatDump's ZIQ, which rotorwave does not read. {_EXPORT}"
_SWEEP = (
    "a table of power levels from hackrf_sweep or rtl_power, which holds no IQ samples. "
    "Record those with hackrf_transfer, rtl_sdr or rotorwave record."
)

# A folder's reader names these, since passing over them would hide samples.
UNREAD_SAMPLE_SUFFIXES = {
    **dict.fromkeys((".vrt", ".vrl", ".vita", ".vita49", ".v49"), _VITA_49),
    **dict.fromkeys((".blue", ".cdif"), _BLUE),
    ".ziq": _ZIQ,
}
_UNREAD_SUFFIXES = {
    **UNREAD_SAMPLE_SUFFIXES,
    **dict.fromkeys((".pcap", ".pcapng"), _PCAP),
    ".sigmf-collection": "a SigMF collection, which only lists recordings. Give their folder.",
}
_SUFFIX_OF_MAGIC = {
    rb"MATLAB \d\.\d MAT-file": ".mat",
    rb"\x89HDF\r\n\x1a\n": ".h5",
    rb"\x93NUMPY": ".npy",
    rb"(RIFF|RF64|BW64)....WAVE": ".wav",
    rb"PAR1\x15": ".parquet",
}
_PACKED_MAGIC = {
    rb"\x1f\x8b\x08[\x00-\x1f]....[\x00\x02\x04]": ".gz",
    rb"\x28\xb5\x2f\xfd": ".zst",
    rb"\xfd7zXZ\x00": ".xz",
    rb"BZh[1-9]1AY&SY": ".bz2",
    rb"PK\x03\x04": ".zip",
    rb"Rar!\x1a\x07": ".rar",
    rb".{257}ustar": ".tar",
}
_SWEEP_MAGIC = rb"\d{4}-\d\d-\d\d, ?\d\d:\d\d:[\d.]+, ?\d+, ?\d+,"
_UNREAD_MAGIC = {
    rb"VRLP": _VITA_49,
    rb"BLUE(EEEI|IEEE)": _BLUE,
    rb"(\xd4\xc3|\x4d\x3c)\xb2\xa1|\xa1\xb2(\xc3\xd4|\x3c\x4d)": _PCAP,
    rb"\n\r\r\n....(\x4d\x3c\x2b\x1a|\x1a\x2b\x3c\x4d)": _PCAP,
    rb"ZIQ[_2]": _ZIQ,
    rb"TDSm": f"a LabVIEW TDMS file, which rotorwave does not read. {_EXPORT}",
    rb"[\x07\x09]\x07\x02\x00.{0,200}rx_rate": (
        "from GNU Radio's File Meta Sink, which puts headers among the samples. "
        "Record with the File Sink, or with a detached header."
    ),
    rb"7z\xbc\xaf\x27\x1c": "a 7-Zip archive. Extract it, and give the folder.",
    rb"fLaC|OggS\x00": f"compressed audio, which rotorwave does not read. {_EXPORT}",
    rb"\x89PNG\r\n|\xff\xd8\xff[\xe0\xe1]..(JFIF|Exif)|%PDF-": (
        "a picture or document, not a recording. Check the path."
    ),
    _SWEEP_MAGIC: _SWEEP,
    rb"(?=.*\d)(?=.*[\s,])(\xef\xbb\xbf)?[ -~\t\r\n]{64,}\Z": (
        "text, not binary samples. Save the numbers as .npy or .mat, or as raw I and Q."
    ),
    **{
        magic: f"packed, though its name does not say so. End the name in {suffix}."
        for magic, suffix in _PACKED_MAGIC.items()
    },
}
_VITA_PACKETS = 16
_VITA_LEAST_COUNTED = 4


class _Magic:
    """One pattern for a whole table, since every file of a dataset is tested."""

    def __init__(self, table: Mapping[bytes, str]) -> None:
        named = (b"(?P<m%d>%b)" % (index, magic) for index, magic in enumerate(table))
        self._pattern = re.compile(b"|".join(named), re.DOTALL)
        self._values = list(table.values())

    def find(self, head: bytes) -> str | None:
        found = self._pattern.match(head)
        return self._values[int(str(found.lastgroup)[1:])] if found else None


_READABLE, _UNREAD = _Magic(_SUFFIX_OF_MAGIC), _Magic(_UNREAD_MAGIC)


def true_suffix(blob: Blob, suffix: str) -> str:
    """The suffix that a file of no known container's name should have. Refuses what is not read."""
    what = _UNREAD_SUFFIXES.get(suffix)
    if what is None and blob.opens_quickly:
        with blob.open() as stream:
            head = stream.read(_HEAD_BYTES)
            if readable := _READABLE.find(head):
                return readable
            what = _UNREAD.find(head)
            if what is None and _is_binary_sweep(head):
                what = _SWEEP
            elif what is None and _is_vita_49(head, stream):
                what = _VITA_49
    if what:
        raise InputError(f"{blob.path}: is {what}")
    return suffix


def refuse_sweep_table(blob: Blob) -> None:
    with blob.open() as stream:
        if re.match(_SWEEP_MAGIC, stream.read(_HEAD_BYTES)):
            raise InputError(f"{blob.path}: is {_SWEEP}")


def _is_binary_sweep(head: bytes) -> bool:
    """A record of ``hackrf_sweep -B`` starts with its size and the edges of a 5 MHz step."""
    size, low_hz, high_hz = struct.unpack_from("<IQQ", head.ljust(20))
    return high_hz - low_hz == 5_000_000 and high_hz < 8e9 and size % 4 == 0


def _is_vita_49(head: bytes, stream: BinaryIO) -> bool:
    """It has no magic number, but each header leads to the next, and counts the packets."""
    counts: dict[tuple[int, int], int] = {}
    position = counted = 0
    for _ in range(_VITA_PACKETS):
        if len(head) < 8:
            break
        header, stream_id = struct.unpack_from(">II", head)
        kind, count, words = header >> 28, header >> 16 & 15, header & 0xFFFF
        if kind > 7 or words < 4:
            return False
        key = (header & 0xFFF0FFFF, 0 if kind in (0, 2) else stream_id)
        counted += counts.get(key) == (count - 1) % 16
        counts[key] = count
        stream.seek(position := position + 4 * words)
        head = stream.read(8)
    return counted >= _VITA_LEAST_COUNTED
