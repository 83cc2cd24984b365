"""Quantities as people type and read them."""

import math
import re
from decimal import Decimal

from rotorwave.core.errors import InputError

_PREFIXES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}
_HERTZ = re.compile(
    r"(?P<number>[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?)\s*"
    r"(?P<prefix>[kmg]?)(?:hz|sps|sa?/s|s)?",
    re.IGNORECASE,
)
# Far above any radio or oscilloscope; past it, a value is a typing mistake.
_MAX_HZ = 1e13


def parse_hz(value: str | float, *, name: str) -> float:
    """Read a frequency or rate: ``60M``, ``2.4375GHz``, ``250 kS/s``, ``6e7``."""
    match = _HERTZ.fullmatch(str(value).strip().replace("_", ""))
    if match:
        # Decimal keeps 433.92M exact, so equal centres compare equal.
        hertz = float(Decimal(match["number"]) * _PREFIXES[match["prefix"].lower()])
        if abs(hertz) < _MAX_HZ:
            return hertz
    raise InputError(
        f"{name} is {value!r}, which is not a frequency. Write it like 60M, 2.4375GHz or 6e7."
    )


def parse_rate_hz(value: str | float, *, name: str) -> float:
    """Read a sample rate, which unlike a frequency must be positive."""
    rate_hz = parse_hz(value, name=name)
    if rate_hz <= 0:
        raise InputError(f"{name} is {value!r}. Give a sample rate above zero, such as 20M.")
    return rate_hz


def format_hz(hertz: float, unit: str = "Hz") -> str:
    for prefix, factor in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if abs(hertz) >= factor:
            return f"{hertz / factor:.10g} {prefix}{unit}"
    return f"{hertz:.7g} {unit}"


def format_rounded(value: float, unit: str = "Hz", digits: int = 3) -> str:
    """A measurement, which deserves fewer digits than a setting: ``1.1 MHz``, ``70 kBd``."""
    return format_hz(float(f"{value:.{digits}g}"), unit)


def format_band(low_hz: float, high_hz: float) -> str:
    """Both edges in one unit, with the digits that tell them apart: ``2455.0–2464.0 MHz``."""
    unit, factor = ("MHz", 1e6) if max(abs(low_hz), abs(high_hz)) >= 1e6 else ("kHz", 1e3)
    digits = 1 if high_hz - low_hz >= factor else 3
    joint = " to " if low_hz < 0 else "–"
    return f"{low_hz / factor:.{digits}f}{joint}{high_hz / factor:.{digits}f} {unit}"


def format_rate(sample_rate_hz: float) -> str:
    return format_hz(sample_rate_hz, "S/s")


def format_duration(duration_s: float) -> str:
    for unit, factor, least in (("h", 3600, 3), ("min", 60, 5), ("s", 1, 1), ("ms", 1e-3, 1)):
        if duration_s >= least * factor:
            return f"{duration_s / factor:.4g} {unit}"
    return f"{duration_s * 1e6:.4g} µs"


def format_count(count: int, noun: str) -> str:
    plural = "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{'' if count == 1 else plural}"


def power_to_db(power: float) -> float:
    return 10 * math.log10(power) if power > 0 else -math.inf
