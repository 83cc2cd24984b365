"""What SDR programs say about a capture through its file name."""

import re
from dataclasses import dataclass
from pathlib import PurePath

from rotorwave.core.errors import InputError
from rotorwave.core.units import parse_hz
from rotorwave.recordings.blobs import COMPRESSION_SUFFIXES

_SUFFIXES_BY_FORMAT = {
    "cf32": ("cf32", "fc32", "32fc", "cfile", "complex"),
    "cf64": ("cf64", "fc64"),
    "ci16": ("ci16", "cs16", "sc16", "s16", "complex32s"),
    "sc16q11": ("sc16q11",),
    "cu16": ("cu16", "complex32u"),
    "ci8": ("ci8", "cs8", "sc8", "complex16s"),
    "cu8": ("cu8", "complex16u"),
}
FORMAT_OF_SUFFIX = {
    f".{suffix}": name for name, suffixes in _SUFFIXES_BY_FORMAT.items() for suffix in suffixes
}
# These hold samples, but every program means another number type by them.
AMBIGUOUS_SUFFIXES = (".raw", ".bin", ".dat", ".iq", ".data")

_GQRX = re.compile(r"gqrx_\d{8}_\d{6}_(\d{1,12})_([1-9]\d{0,11})_fc")
_GAMUTRF = re.compile(r"\d_\d+Hz_\d+sps$")
# A comma before the number may be a decimal one, so "433,92M" must not be read as 92 MHz.
_QUANTITY = re.compile(r"(?<![a-z0-9.,])(\d+(?:\.\d+)?)([kmg]?)(hz|sps|)(?![a-z0-9])", re.I)


@dataclass(frozen=True)
class NameFacts:
    format_name: str | None
    sample_rate_hz: float | None
    center_frequency_hz: float | None


def split_name(path: PurePath) -> tuple[str, str]:
    """The stem and the lower-case suffix, past any compression suffix."""
    name = PurePath(path.stem) if path.suffix.lower() in COMPRESSION_SUFFIXES else path
    return name.stem, name.suffix.lower()


def read_name(path: PurePath) -> NameFacts:
    """Apply the conventions of gqrx, SDR#, SDR++, hackrf_transfer, rtl_433 and gamutRF."""
    stem, suffix = split_name(path)
    format_name = FORMAT_OF_SUFFIX.get(suffix)
    if gqrx := _GQRX.search(stem):
        return NameFacts(format_name or "cf32", float(gqrx[2]), float(gqrx[1]))
    rate_hz, center_hz = _rate_and_center(stem)
    if suffix == ".raw" and _GAMUTRF.search(stem):
        format_name = "cf32"
    elif suffix == ".data" and rate_hz and center_hz:
        format_name = "cu8"
    return NameFacts(format_name, rate_hz, center_hz)


def is_other_output(path: PurePath) -> bool:
    """Whether this is gamutRF's spectrum or SDR#'s audio, which lie beside the captures."""
    stem, suffix = split_name(path)
    if suffix == ".wav":
        return stem.endswith("_AF")
    return stem.startswith("fft_") and _GAMUTRF.search(stem) is not None


def _rate_and_center(stem: str) -> tuple[float | None, float | None]:
    """Units decide. Without one, rtl_433's rule holds: M is a frequency and k is a rate."""
    values: dict[str, set[float]] = {"sps": set(), "hz": set(), "k": set(), "M": set()}
    for number, prefix, unit in _QUANTITY.findall(stem):
        # A lower-case "50m" is far more likely a distance.
        kind = unit.lower() or prefix.replace("K", "k")
        try:
            if kind in values and (hertz := parse_hz(number + prefix, name=stem)):
                values[kind].add(hertz)
        except InputError:
            continue
    rates, centers = values["sps"] or values["k"], values["hz"] or values["M"]
    return (rates.pop() if len(rates) == 1 else None, centers.pop() if len(centers) == 1 else None)
