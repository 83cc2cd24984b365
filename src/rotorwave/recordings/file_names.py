"""What SDR programs say through a file's name. A figure is read rightly or not at all."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import PurePath

from rotorwave.core.errors import InputError
from rotorwave.core.units import parse_hz
from rotorwave.recordings.blobs import COMPRESSION_SUFFIXES

_SUFFIXES_BY_FORMAT = {
    "cf32": ("cf32", "fc32", "32fc", "cfile", "complex"),
    "cf64": ("cf64", "fc64"),
    "ci32": ("ci32", "cs32", "sc32"),
    "ci16": ("ci16", "cs16", "sc16", "s16", "c16", "complex32s"),
    "sc16q11": ("sc16q11",),
    "cu16": ("cu16", "complex32u"),
    "ci8": ("ci8", "cs8", "sc8", "c8", "complex16s"),
    "cu8": ("cu8", "complex16u"),
}
FORMAT_OF_SUFFIX = {
    f".{suffix}": name for name, suffixes in _SUFFIXES_BY_FORMAT.items() for suffix in suffixes
}
# What SatDump and rtl_433 mean by these. Without a rate and centre, the name is not theirs.
_FORMAT_IF_TUNED = {".f32": "cf32", ".s8": "ci8", ".u8": "cu8", ".data": "cu8"}
# These hold samples, but every program means another number type by them.
AMBIGUOUS_SUFFIXES = (".raw", ".bin", ".dat", ".iq", *_FORMAT_IF_TUNED)

_GQRX = re.compile(r"gqrx_\d{8}_\d{6}_(\d{1,12})_([1-9]\d{0,11})_fc")
_GAMUTRF = re.compile(r"\d_\d+Hz_\d+sps$")
_OSMOCOM = re.compile(r"(?:^|-)f(\d[\d.]*e\+\d\d)-s(\d[\d.]*e\+\d\d)(?!\d)")
# URH writes the decimal mark as an underscore. The filter's width may follow the rate.
_URH_NUMBER = r"(\d{1,3}(?:_\d{1,3})?[kKMG])"
_URH = re.compile(rf"(\d{{8}}_\d{{6}})?(?:^|-){_URH_NUMBER}Hz-{_URH_NUMBER}Sps")
_RF_ANALYZER_FORMATS = {
    "hackrf": "ci8",
    "rtlsdr": "cu8",
    "airspy": "ci16",
    "hydrasdr": "ci16",
    "airspyhf": "cf32",
}
_RF_ANALYZER = re.compile(
    rf"_({'|'.join(_RF_ANALYZER_FORMATS)})_[\d.]+[kmg]?hz_[\d.]+[km]?sps$", re.I
)
# Of SDR#, SDR++ and gqrx.
_AUDIO = re.compile(r"_AF$|^audio_\d+Hz_|^gqrx_\d{8}_\d{6}_\d+$")

# A comma before the number may be a decimal one, so "433,92M" must not be read as 92 MHz.
_QUANTITY = re.compile(
    r"(?<![a-z0-9.,])(?<!\de[+-])(\d+(?:\.\d+)?(?:e\+?\d\d?)?)([kmg]?)(hz|sps|)(?![a-z0-9])", re.I
)
# What precedes a quantity, if it could be that quantity's whole part: the 15 of "15_36Msps".
_WHOLE_PART = re.compile(
    r"(?<![a-z0-9.])(?:f[cs]?|freq|sr?|rate)?((?:0|[1-9]\d{0,3})[_-])$", re.IGNORECASE
)
_DATE_OR_TIME = re.compile(r"(?<!\d)(?:20\d\d([_-])\d\d\1\d\d|\d\d-\d\d-\d\d)(?=[_-])")
_USUAL_RATES_HZ = (20e3, 250e6)
_USUAL_CENTERS_HZ = (24e6, 7.25e9)


@dataclass(frozen=True)
class NameFacts:
    """An ``unclear`` figure is a piece of the name that can be read in two ways."""

    format_name: str | None
    sample_rate_hz: float | None
    center_frequency_hz: float | None
    unclear_rate: str | None = field(default=None, compare=False)
    unclear_center: str | None = field(default=None, compare=False)


def split_name(path: PurePath) -> tuple[str, str]:
    """The stem and the lower-case suffix, past any compression suffix."""
    return _split(path.name)


# A file's name is asked about several times while it is opened.
@lru_cache(maxsize=64)
def _split(name: str) -> tuple[str, str]:
    stem, suffix = os.path.splitext(name)  # noqa: PTH122 (a tenth of pathlib's time)
    if suffix.lower() in COMPRESSION_SUFFIXES:
        stem, suffix = os.path.splitext(stem)  # noqa: PTH122
    return stem, suffix.lower()


def read_name(path: PurePath) -> NameFacts:
    return _read(*split_name(path))


@lru_cache(maxsize=64)
def _read(stem: str, suffix: str) -> NameFacts:
    format_name = FORMAT_OF_SUFFIX.get(suffix)
    if gqrx := _GQRX.search(stem):
        return NameFacts(format_name or "cf32", float(gqrx[2]), float(gqrx[1]))
    if osmocom := _OSMOCOM.search(stem):
        return NameFacts(format_name, _hertz(osmocom[2]), _hertz(osmocom[1]))
    if (urh := _URH.search(stem)) and (urh[1] or suffix.startswith((".complex", ".coco"))):
        center_hz, rate_hz = (_hertz(text.replace("_", ".")) for text in urh.groups()[1:])
        return NameFacts(format_name, rate_hz, center_hz)
    facts = _quantities(stem)
    if suffix == ".raw" and _GAMUTRF.search(stem):
        format_name = "cf32"
    elif suffix == ".iq" and (analyzer := _RF_ANALYZER.search(stem)):
        format_name = _RF_ANALYZER_FORMATS[analyzer[1].lower()]
    elif facts.sample_rate_hz and facts.center_frequency_hz:
        format_name = _FORMAT_IF_TUNED.get(suffix, format_name)
    return replace(facts, format_name=format_name)


def is_other_output(path: PurePath) -> bool:
    """Whether this is a program's audio or gamutRF's spectrum, which lie beside the captures."""
    stem, suffix = split_name(path)
    if suffix == ".wav":
        return _AUDIO.search(stem) is not None
    return stem.startswith("fft_") and _GAMUTRF.search(stem) is not None


def _quantities(stem: str) -> NameFacts:
    """Units decide. Without one, rtl_433's rule holds: M is a frequency and k is a rate."""
    # Each holds hertz, or the text of a figure that is unclear.
    found: dict[str, set[float | str]] = {"sps": set(), "hz": set(), "k": set(), "M": set()}
    stem = _DATE_OR_TIME.sub("T", stem)
    for match in _QUANTITY.finditer(stem):
        number, prefix, unit = match.groups()
        # A lower-case "50m" is far more likely a distance.
        kind = unit.lower() or prefix.replace("K", "k")
        if kind in found and (hertz := _hertz(number + prefix)):
            usual_hz = _USUAL_RATES_HZ if kind in ("sps", "k") else _USUAL_CENTERS_HZ
            whole = _WHOLE_PART.search(stem, 0, match.start())
            if whole and _may_be_fraction(whole[1][:-1], number, prefix, usual_hz):
                found[kind].add(whole[1] + match[0])
            else:
                found[kind].add(hertz)
    rate_hz, unclear_rate = _only(found["sps"] or found["k"])
    center_hz, unclear_center = _only(found["hz"] or found["M"])
    return NameFacts(None, rate_hz, center_hz, unclear_rate, unclear_center)


def _may_be_fraction(whole: str, digits: str, prefix: str, usual_hz: tuple[float, float]) -> bool:
    """The 20 of "3_20Msps" and the 915 of "3_915MHz" stand alone. The 4 of "2_4Msps" may not."""
    if not digits.isdigit():
        return False
    alone, joined = (
        usual_hz[0] <= (_hertz(number + prefix) or 0) <= usual_hz[1]
        for number in (digits, f"{whole}.{digits}")
    )
    return not alone or digits.startswith("0") or (joined and not digits.endswith("0"))


def _only(figures: set[float | str]) -> tuple[float | None, str | None]:
    values = [figure for figure in figures if isinstance(figure, float)]
    unclear = min((figure for figure in figures if isinstance(figure, str)), default=None)
    return values[0] if len(values) == len(figures) == 1 else None, unclear


@lru_cache(maxsize=256)
def _hertz(text: str) -> float | None:
    with suppress(InputError):
        return parse_hz(text, name=text) or None
    return None
