"""PortaPack's captures: raw .C16 or .C8, with the rate and centre in a .TXT beside them."""

import re
from dataclasses import replace
from pathlib import PurePath

from rotorwave.core.errors import InputError
from rotorwave.core.units import parse_hz, parse_rate_hz
from rotorwave.recordings.blobs import Blob
from rotorwave.recordings.file_names import read_name, split_name
from rotorwave.recordings.locations import find_file
from rotorwave.recordings.raw import read_raw
from rotorwave.recordings.settings import FileContents, ReadSettings

_MAX_TEXT_BYTES = 1_000_000
_SETTING = re.compile(r"^\s*(sample_rate|center_frequency)\s*=(.*)$", re.MULTILINE | re.IGNORECASE)


def read_portapack(blob: Blob, settings: ReadSettings) -> FileContents:
    found = read_raw(blob, settings)
    sidecar = _beside(blob.path, ".TXT")
    stated = _read_settings(sidecar) if sidecar else {}
    rate, center = stated.get("sample_rate"), stated.get("center_frequency")
    if not (rate or settings.sample_rate_hz or read_name(blob.path).sample_rate_hz):
        lacks = "has no line sample_rate=" if sidecar else "is missing"
        raise InputError(
            f"{blob.path}: PortaPack keeps the rate in {split_name(blob.path)[0]}.TXT, which "
            f"{lacks}. Put that file beside it as it was written, or give --rate."
        )
    if not sidecar:
        return found
    rate_hz = parse_rate_hz(rate, name=f"{sidecar.path}: sample_rate") if rate else None
    center_hz = parse_hz(center, name=f"{sidecar.path}: center_frequency") if center else None
    return replace(found, sample_rate_hz=rate_hz, captures=((0, center_hz or None),))


def capture_described_by(text_file: Blob) -> Blob | None:
    return _beside(text_file.path, ".C16") or _beside(text_file.path, ".C8")


def _beside(path: PurePath, suffix: str) -> Blob | None:
    stem = split_name(path)[0]
    return find_file(path.with_name(stem + suffix)) or find_file(
        path.with_name(stem + suffix.lower())
    )


def _read_settings(sidecar: Blob) -> dict[str, str]:
    text = sidecar.read_all(limit_bytes=_MAX_TEXT_BYTES).decode("utf-8-sig", errors="replace")
    if "\0" in text.rstrip("\0"):
        raise InputError(f"{sidecar.path}: is not UTF-8 text. Save it as UTF-8.")
    stated: dict[str, str] = {}
    for key, value in _SETTING.findall("\n".join(text.rstrip("\0").splitlines())):
        if stated.setdefault(key.lower(), value.strip()) != value.strip():
            raise InputError(f"{sidecar.path}: gives two values for {key}. Delete the wrong one.")
    return stated
