"""When a link transmits, and on which channel."""

import heapq
import itertools
import math
from bisect import bisect
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rotorwave.links.schema import Contention, Continuous, Flow, Frames, Mode, Scheduled, Slot

_BACKOFF_SLOTS = 16
_LONGEST_GRANT_SLOTS = 4


class Packet(NamedTuple):
    """One transmission, timed by the transmitter's clock. A ``reply`` is from the far end.

    One that takes only a part of its channel has that part's width and its offset from the middle.
    """

    start_s: float
    duration_s: float
    channel_hz: float
    reply: bool
    bandwidth_hz: float | None = None
    offset_hz: float = 0.0


def schedule(
    mode: Mode, channels_hz: Iterator[float], rng: np.random.Generator
) -> Iterator[Packet]:
    """A link's packets from time zero on, in order of their starts."""
    match timing := mode.timing:
        case Frames():
            return _framed(timing, channels_hz, rng)
        case Contention():
            packets = _contended(timing, next(channels_hz), rng)
            if mode.min_bandwidth_hz is None:
                return packets
            return (_in_resource_unit(packet, mode, rng) for packet in packets)
        case Scheduled():
            return _granted(timing, mode, next(channels_hz), rng)
        case Continuous():
            return iter([Packet(0.0, math.inf, next(channels_hz), reply=False)])


def draw_width_hz(mode: Mode, rng: np.random.Generator) -> float:
    """One of the widths, about an octave apart, from the mode's widest to its narrowest."""
    share = (mode.min_bandwidth_hz or mode.bandwidth_hz) / mode.bandwidth_hz
    octaves = max(1, round(-math.log2(share)))
    return float(mode.bandwidth_hz * share ** (rng.integers(octaves + 1) / octaves))


def _framed(
    timing: Frames, channels_hz: Iterator[float], rng: np.random.Generator
) -> Iterator[Packet]:
    slot_channels_hz = (hz for hz in channels_hz for _ in range(timing.slots_per_hop))
    waited_s, filled = 0.0, True
    for frame in itertools.count():
        waited_s += timing.jitter_s * rng.random()
        for slot, channel_hz in zip(timing.slots, slot_channels_hz, strict=False):
            filled = (filled or not slot.reply) and rng.random() < slot.chance
            if filled:
                start_s = frame * timing.period_s + waited_s + slot.start_s
                yield Packet(start_s, _draw_duration_s(slot, rng), channel_hz, slot.reply)


def _draw_duration_s(slot: Slot, rng: np.random.Generator) -> float:
    if slot.shortest_s is not None:
        return _draw_between_s(slot.shortest_s, max(slot.durations_s), rng)
    bounds = list(itertools.accumulate(slot.weights or [1.0] * len(slot.durations_s)))
    return slot.durations_s[bisect(bounds, rng.random() * bounds[-1])]


def _draw_between_s(shortest_s: float, longest_s: float, rng: np.random.Generator) -> float:
    """Even on a logarithmic scale, since short packets outnumber long ones."""
    return float(shortest_s * (longest_s / shortest_s) ** rng.random())


def _contended(timing: Contention, channel_hz: float, rng: np.random.Generator) -> Iterator[Packet]:
    free_s = 0.0
    arrivals = [_arrivals(flow, rng) for flow in timing.flows]
    for ready_s, flow in heapq.merge(*arrivals, key=lambda arrival: arrival[0]):
        for _ in range(rng.integers(*flow.packets, endpoint=True)):
            backoff_s = timing.sifs_s + (2 + int(rng.random() * _BACKOFF_SLOTS)) * timing.slot_s
            start_s = max(ready_s, free_s + backoff_s)
            duration_s = _draw_between_s(*flow.duration_s, rng)
            yield Packet(start_s, duration_s, channel_hz, flow.reply)
            free_s = start_s + duration_s
            if flow.acknowledged:
                yield Packet(free_s + timing.sifs_s, timing.ack_s, channel_hz, not flow.reply)
                free_s += timing.sifs_s + timing.ack_s


def _arrivals(flow: Flow, rng: np.random.Generator) -> Iterator[tuple[float, Flow]]:
    time_s = flow.period_s * rng.random()
    while True:
        yield time_s, flow
        time_s += flow.period_s if flow.regular else rng.exponential(flow.period_s)


def _in_resource_unit(packet: Packet, mode: Mode, rng: np.random.Generator) -> Packet:
    width_hz = draw_width_hz(mode, rng)
    units = math.floor(mode.bandwidth_hz / width_hz + 1e-9)
    offset_hz = ((rng.integers(units) + 0.5) / units - 0.5) * mode.bandwidth_hz
    return packet._replace(bandwidth_hz=width_hz, offset_hz=float(offset_hz))


def _granted(
    timing: Scheduled, mode: Mode, channel_hz: float, rng: np.random.Generator
) -> Iterator[Packet]:
    symbol_s = timing.slot_s / timing.symbols_per_slot
    sync_slots = timing.sync_period_s and max(1, round(timing.sync_period_s / timing.slot_s))
    for slot, grant in enumerate(_grants(timing, mode, rng)):
        start_s = slot * timing.slot_s
        packets = [
            Packet(start_s + symbol * symbol_s, symbol_s, channel_hz, False)
            for symbol in timing.idle_symbols
        ]
        if grant:
            packets.append(Packet(start_s, timing.slot_s, channel_hz, False, *grant))
        if sync_slots and slot % sync_slots == 0:
            # It ends in the middle of the slot, as LTE's does.
            sync_start_s = start_s + max(0.0, timing.slot_s / 2 - timing.sync_s)
            packets.append(Packet(sync_start_s, timing.sync_s, channel_hz, False, timing.sync_hz))
        yield from sorted(packets, key=lambda packet: packet.start_s)


def _grants(
    timing: Scheduled, mode: Mode, rng: np.random.Generator
) -> Iterator[tuple[float, float] | None]:
    """For each slot, the width and offset of its grant, if it has one."""
    blocks = math.floor(mode.bandwidth_hz / timing.block_hz + 1e-9)
    fewest = min(blocks, math.ceil((mode.min_bandwidth_hz or 1) / timing.block_hz - 1e-9))
    while True:
        count = round(fewest * (blocks / fewest) ** rng.random())
        middle = int(rng.integers(blocks - count + 1)) + (count - blocks) / 2
        grant = (count * timing.block_hz, middle * timing.block_hz)
        slots = int(rng.integers(1, _LONGEST_GRANT_SLOTS + 1))
        yield from itertools.repeat(grant if rng.random() < timing.load else None, slots)
