"""The order in which a hopper visits its channels."""

import itertools
import math
from collections.abc import Iterator, Set

import numpy as np

from rotorwave.links.schema import Hopping


def hop_sequence(
    hopping: Hopping, *, count: int, wanted: Set[int], rng: np.random.Generator
) -> Iterator[int]:
    """Endless channel numbers below ``count``, at least one of which is in ``wanted``."""
    channels = _visits(hopping, count, wanted, rng)
    if hopping.dwell == (1, 1):
        return channels
    # It could otherwise be away for the whole of a short scene.
    channels = itertools.dropwhile(lambda channel: channel not in wanted, channels)
    return (n for n in channels for _ in range(rng.integers(*hopping.dwell, endpoint=True)))


def _visits(
    hopping: Hopping, count: int, wanted: Set[int], rng: np.random.Generator
) -> Iterator[int]:
    match hopping.rule:
        case "fixed":
            return itertools.repeat(min(wanted))
        case "cycle":
            return itertools.cycle(range(count))
        case "step":
            return itertools.cycle(_stepped(hopping, count, rng))
        case "shuffle":
            lists = (_shuffled(hopping, count, rng) for _ in itertools.count())
            return itertools.cycle(next(filter(lambda used: not wanted.isdisjoint(used), lists)))
        case "sync":
            return _synced(count, rng)
        case "random":
            return _random(hopping, count, rng)


def _stepped(hopping: Hopping, count: int, rng: np.random.Generator) -> list[int]:
    modulus = hopping.modulus or count
    least, most = hopping.steps
    step = rng.choice([step for step in range(least, most + 1) if math.gcd(step, modulus) == 1])
    numbers = (rng.integers(modulus) + step * np.arange(modulus)) % modulus
    return numbers[numbers < count].tolist()


def _shuffled(hopping: Hopping, count: int, rng: np.random.Generator) -> list[int]:
    allowed = np.arange(rng.integers(hopping.stride), count, hopping.stride)
    shares = np.diff(np.linspace(0, hopping.used or len(allowed), hopping.sub_bands + 1).round())
    chosen = [
        rng.choice(part, int(share), replace=False)
        for part, share in zip(np.array_split(allowed, hopping.sub_bands), shares, strict=True)
    ]
    return rng.permutation(np.concatenate(chosen)).tolist()


def _synced(count: int, rng: np.random.Generator) -> Iterator[int]:
    others = np.delete(np.arange(count), count // 2)
    while True:
        yield count // 2
        yield from rng.permutation(others).tolist()


def _random(hopping: Hopping, count: int, rng: np.random.Generator) -> Iterator[int]:
    while True:
        channel = int(rng.random() * count)
        yield channel
        while rng.random() < hopping.stay_chance:
            yield channel
