"""Refusing figures that no radio could have, which are mostly slips of the unit."""

import dataclasses
from typing import Any

from rotorwave.core.errors import InputError
from rotorwave.links.schema import Frames, Link

_RANGES = {
    "bandwidth_hz": (1e3, 1e9),
    "subcarrier_spacing_hz": (100, 1e7),
    "subcarriers": (4, 1e5),
    "prefix_s": (1e-7, 1e-2),
    "chip_rate_hz": (1e4, 1e9),
    "symbol_rate_hz": (100, 1e8),
    "deviation_hz": (100, 1e8),
    "spreading_factor": (5, 12),
    "line_rate_hz": (1e4, 2e4),
    "period_s": (1e-4, 100),
    "durations_s": (1e-6, 10),
    "start_s": (0, 100),
    "first_hz": (0, 1e11),
    "spacing_hz": (0, 1e9),
    "listed_hz": (1e5, 1e11),
    "count": (0, 1e4),
    "length_tolerance": (0, 0.5),
    "bandwidth_tolerance": (0, 0.9),
    "period_tolerance": (0, 0.5),
    "rate_tolerance": (0, 0.5),
    "min_bandwidth_hz": (1e3, 1e9),
    "period_step_s": (1e-6, 100),
    "shortest_s": (1e-6, 10),
    "range_hz": (1e5, 1e11),
}
_NOT_EMPTY = ("modes", "bands", "slots", "durations_s", "flows")


def check_link(link: Link) -> None:
    _check_fields(link, where=link.name)
    for mode in link.modes:
        where = f"{link.name}.modes.{mode.name}"
        if not all(band.centers_hz for band in mode.bands):
            raise InputError(f"{where} has a band with no channel; give count or listed_hz.")
        if isinstance(timing := mode.timing, Frames):
            if timing.slots[0].reply:
                raise InputError(
                    f"{where} begins with a reply; put the slot that it answers first."
                )
            if any(max(slot.durations_s) > timing.period_s for slot in timing.slots):
                raise InputError(f"{where} has a burst longer than period_s; give both in seconds.")


def _check_fields(table: Any, *, where: str) -> None:
    for field in dataclasses.fields(table):
        value, place = getattr(table, field.name), f"{where}.{field.name}"
        if field.name in _NOT_EMPTY and not value:
            raise InputError(f"{place} is empty; give at least one.")
        for item in value if isinstance(value, tuple) else (value,):
            if dataclasses.is_dataclass(item):
                _check_fields(
                    item, where=f"{place}.{item.name}" if hasattr(item, "name") else place
                )
            elif field.name in _RANGES and item is not None:
                least, most = _RANGES[field.name]
                if not least <= item <= most:
                    raise InputError(
                        f"{place} is {item:g}; give a value from {least:g} to {most:g}. "
                        "The units are hertz and seconds."
                    )
