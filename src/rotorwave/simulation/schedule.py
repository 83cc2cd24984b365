"""When a link transmits, and on which channel."""

import heapq
import itertools
import math
from bisect import bisect
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rotorwave.links.schema import Contention, Continuous, Flow, Frames, Slot, Timing

_BACKOFF_SLOTS = 16


class Packet(NamedTuple):
    """One transmission, timed by the transmitter's clock. A ``reply`` is from the far end."""

    start_s: float
    duration_s: float
    channel_hz: float
    reply: bool


def schedule(
    timing: Timing, channels_hz: Iterator[float], rng: np.random.Generator
) -> Iterator[Packet]:
    """A link's packets from time zero on, in order and without overlap."""
    match timing:
        case Frames():
            return _framed(timing, channels_hz, rng)
        case Contention():
            return _contended(timing, next(channels_hz), rng)
        case Continuous():
            return iter([Packet(0.0, math.inf, next(channels_hz), reply=False)])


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
    bounds = list(itertools.accumulate(slot.weights or [1.0] * len(slot.durations_s)))
    return slot.durations_s[bisect(bounds, rng.random() * bounds[-1])]


def _contended(timing: Contention, channel_hz: float, rng: np.random.Generator) -> Iterator[Packet]:
    free_s = 0.0
    arrivals = [_arrivals(flow, rng) for flow in timing.flows]
    for ready_s, flow in heapq.merge(*arrivals, key=lambda arrival: arrival[0]):
        for _ in range(rng.integers(*flow.packets, endpoint=True)):
            backoff_s = timing.sifs_s + (2 + int(rng.random() * _BACKOFF_SLOTS)) * timing.slot_s
            start_s = max(ready_s, free_s + backoff_s)
            # Even on a logarithmic scale, since short packets outnumber long ones.
            shortest_s, longest_s = flow.duration_s
            duration_s = shortest_s * (longest_s / shortest_s) ** rng.random()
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
