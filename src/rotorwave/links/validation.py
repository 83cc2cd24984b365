"""Refusing figures that no radio could have, which are mostly slips of the unit."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from rotorwave.core.errors import InputError
from rotorwave.links.schema import Band, Frames, Link, Mode, Scheduled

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
    "dwell": (1, 1e4),
    "reply_shift": (0, 1e4),
    "frame_s": (1e-4, 100),
    "block_hz": (1e3, 1e9),
    "load": (0.001, 1),
    "symbols_per_slot": (1, 1e3),
    "idle_symbols": (0, 1e3),
    "sync_period_s": (1e-4, 100),
}
_NOT_EMPTY = ("modes", "bands", "slots", "durations_s", "flows")


def check_link(link: Link) -> None:
    _check_fields(link, where=link.name)
    for mode in link.modes:
        for fault in _faults(mode):
            raise InputError(f"{link.name}.modes.{mode.name} {fault}.")


def _faults(mode: Mode) -> Iterator[str]:
    """Figures that are each in range, but contradict one another."""
    for band in mode.bands:
        yield from _band_faults(band)
    if (mode.min_bandwidth_hz or 0) > mode.bandwidth_hz:
        yield "has a min_bandwidth_hz above its bandwidth_hz; give the widest as bandwidth_hz"
    if mode.hopping.dwell[0] > mode.hopping.dwell[1]:
        yield "has a dwell that runs backwards; give [least, most]"
    if isinstance(timing := mode.timing, Frames):
        if timing.slots[0].reply:
            yield "begins with a reply; put the slot that it answers first"
        if any(max(slot.durations_s) > timing.period_s for slot in timing.slots):
            yield "has a burst longer than period_s; give both in seconds"
        if any((slot.shortest_s or 0) > max(slot.durations_s) for slot in timing.slots):
            yield "has a shortest_s above its durations_s; give the longest burst there"
    if isinstance(timing, Scheduled):
        if not 1e-6 <= timing.slot_s <= timing.frame_s:
            yield "has a slot_s that does not fit into frame_s; give both in seconds"
        if timing.block_hz > mode.bandwidth_hz:
            yield "has a block_hz above its bandwidth_hz; give the carrier's width as bandwidth_hz"
        if any(symbol >= timing.symbols_per_slot for symbol in timing.idle_symbols):
            yield "has idle_symbols beyond symbols_per_slot; count them from 0"
        if timing.sync_period_s and not (
            1e-6 <= timing.sync_s <= timing.slot_s
            and timing.block_hz <= timing.sync_hz <= mode.bandwidth_hz
        ):
            yield "has a sync_period_s; give a sync_s and a sync_hz that fit a slot"


def _band_faults(band: Band) -> Iterator[str]:
    count = band.count + len(band.listed_hz)
    if not (count or band.range_hz):
        yield "has a band with no channel; give count or listed_hz"
    if count and band.range_hz:
        yield "has a band with both channels and range_hz; give each its own band"
    if band.range_hz and band.range_hz[0] > band.range_hz[1]:
        yield "has a range_hz that runs backwards; give [lowest, highest]"
    if band.names and len(band.names) != count:
        yield f"has {len(band.names)} names for {count} channels; give one for each"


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
