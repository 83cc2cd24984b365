"""The figures of one radio link, which are the truth that measurements are compared with."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Reply:
    """The other end's packet, which follows in one frame of ``every``."""

    start_ms: float
    length_ms: float
    level_db: float = 0
    every: int = 1
    shift_mhz: float = 0


@dataclass(frozen=True)
class Radio:
    """``slots`` are (start, length) in ms, or a function that draws them for each frame.

    ``channels`` is a grid, as (first, spacing, count) in MHz, of which each transmission picks
    ``used`` and their order. ``hops_mhz`` fixes both, as one handset does. ``dwell`` counts slots,
    or frames if those are drawn. With ``payloads``, so many of each length are made and reused.
    """

    wave: object
    width_hz: float
    period_ms: float
    slots: object
    channels: tuple = (0, 0, 1)
    dwell: int = 1
    used: int = 0
    hops_mhz: tuple = ()
    reply: Reply | None = None
    payloads: int = 0
    name: str = ""

    @property
    def modulation(self):
        return getattr(self.wave, "func", self.wave).__name__

    @property
    def burst_s(self):
        """The first slot's length. None if the slots are not fixed."""
        return self.slots[0][1] / 1e3 if self.slots and not callable(self.slots) else None

    @property
    def period_s(self):
        """From one packet to the next, replies aside. None if the slots are not fixed."""
        return self.burst_s and self.period_ms / 1e3 / len(self.slots)

    def tuning_hz(self, rate_hz, rng):
        """A random centre that shows the first hop whole, and as much of the band as fits."""
        hops_hz, room_hz = 1e6 * np.array(self.hops_mhz), max(0, 0.45 * rate_hz - self.width_hz / 2)
        ends_hz = sorted([hops_hz.min() + room_hz, hops_hz.max() - room_hz])
        center_hz = rng.uniform(*np.clip(ends_hz, hops_hz[0] - room_hz, hops_hz[0] + room_hz))
        return round(center_hz, -3)

    def __str__(self):
        settings = getattr(self.wave, "keywords", {}).items()
        words = [f"{key}={value:.6g}" for key, value in settings if np.isscalar(value)]
        words = [f"{self.name} {self.modulation}({', '.join(words)})".strip()]
        words.append(f"{self.width_hz / 1e6:.3g} MHz wide")
        if self.burst_s:
            words.append(f"{1e3 * self.burst_s:.4g} ms every {1e3 * self.period_s:.5g} ms")
        if hops := self.hops_mhz:
            words.append(f"{len(set(hops))} channels in {min(hops):.6g}-{max(hops):.6g} MHz")
        return ", ".join([*words, f"dwell {self.dwell}", *["with a reply"] * bool(self.reply)])


def on_grid(rng, wave, width_hz, period_ms, slots, channels, dwell=1, used=0, **more):
    """One handset: a `Radio` with its hops chosen. ``slots`` may be just one length in ms."""
    first, spacing, count = channels
    numbers = rng.permutation(count)[: used or count]
    slots = ((0, slots),) if np.isscalar(slots) else slots
    more = {"hops_mhz": tuple((first + spacing * numbers).tolist()), "payloads": 6} | more
    return Radio(wave, width_hz, period_ms, slots, channels, dwell, used, **more)
