"""Bursts that belong together: those of one shape, or those of one shape on one clock."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rotorwave.detection.bursts.burst import Burst
from rotorwave.detection.bursts.grid import CellGrid
from rotorwave.detection.emitters.clocks import Clock
from rotorwave.detection.measurements import Modulation
from rotorwave.detection.waveforms.analysis import Analysis, Estimator, Vote, vote

# How long a burst is remembered, and how many of a track's.
MEMORY_S = 2.5
MAX_BURSTS = 96
_MAX_ANALYSES = 8
_LEAST_SPAN_S = 0.05
# No link hops with bursts wider than this, nor with half as wide a piece of one.
FIXED_WIDTH_HZ = 7.5e6
# Two boxes of one transmitter differ in width by up to this factor, and by a bin.
_WIDTH_RATIO = 1.3


class Shape(NamedTuple):
    """The usual figures of some bursts. A ``fixed`` shape keeps to the channel at ``center_hz``."""

    width_hz: float
    length_s: float
    center_hz: float
    snr: float
    fixed: bool

    @classmethod
    def of(cls, bursts: Sequence[Burst]) -> "Shape":
        clear = [burst for burst in bursts[-15:] if burst.whole] or bursts[-15:]
        figures = zip(*((b.width_hz, b.duration_s, b.center_hz, b.snr) for b in clear), strict=True)
        width_hz, length_s, center_hz, snr = (sorted(one)[len(clear) // 2] for one in figures)
        return cls(
            width_hz, length_s, center_hz, snr, bool(2 * sum(map(is_wide, clear)) > len(clear))
        )

    def jitter_s(self, grid: CellGrid) -> float:
        """The scatter of a start. A weak, narrow burst's is the time that it takes to notice it."""
        noticing_s = 1.5 * (1 + 1 / max(self.snr, 0.01)) ** 2 / self.width_hz
        return math.hypot(0.3 * grid.column_s, min(noticing_s, 100e-6))

    def length_slack_s(self, grid: CellGrid) -> float:
        return 4 * self.jitter_s(grid) + 0.01 * self.length_s

    def has_width(self, width_hz: float, grid: CellGrid) -> bool:
        slack_hz = grid.bin_hz
        return (
            self.width_hz / _WIDTH_RATIO - slack_hz
            < width_hz
            < (self.width_hz * _WIDTH_RATIO + slack_hz)
        )

    def has_channel(self, center_hz: float) -> bool:
        return abs(center_hz - self.center_hz) < self.width_hz * (0.15 if self.fixed else 0.5)


def is_wide(burst: Burst) -> bool:
    return burst.steady or burst.width_hz > FIXED_WIDTH_HZ / (2 if burst.cut else 1)


class Track:
    """With a ``clock`` it is a train: one transmitter's packets. Without, it is all of one shape.

    ``unreported`` are the bursts that wait for their emitter's name.
    """

    def __init__(self, bursts: Sequence[Burst], clock: Clock | None = None) -> None:
        self.bursts, self.clock = list(bursts), clock
        self.unreported: list[Burst] = []
        # While it is being formed: its bursts from before its clock's phase jumped.
        self.earlier: list[Burst] = []
        self.shape = Shape.of(bursts)
        self.hops = self.in_carrier = False
        self.length_slack_s = 0.0
        # A train that the table shows to be another slot of this one's frame.
        self.partner: Track | None = None
        self.first_s = bursts[0].start_s
        self.count = len(bursts)
        self.analyses: deque[tuple[Burst, Analysis]] = deque(maxlen=_MAX_ANALYSES)
        self.vote = Vote()
        self.likely: Estimator | None = None
        self.analysed_s = self.sync_due_s = -math.inf
        # The counts at which its shape is measured, and a clock is searched for, again.
        self.refit_count = self.search_count = 0

    @property
    def last_s(self) -> float:
        return self.bursts[-1].stop_s

    @property
    def modulation(self) -> Modulation | None:
        return self.vote.modulation

    @property
    def duty(self) -> float:
        span_s = max(self.last_s - self.bursts[0].start_s, _LEAST_SPAN_S)
        return len(self.bursts) * self.shape.length_s / span_s

    @property
    def is_debris(self) -> bool:
        """Whether most of its bursts touch another, or the band's edge."""
        bursts = self.bursts[-8:]
        return 2 * sum(b.flanked or b.cut or not b.whole for b in bursts) > len(bursts)

    @property
    def steady(self) -> bool:
        return self.bursts[-1].steady

    def add(self, burst: Burst) -> None:
        self.bursts.append(burst)
        self.unreported.append(burst)
        self.count += 1

    def release(self, before_s: float) -> list[Burst]:
        """Take the unreported bursts that ended before then."""
        due = [burst for burst in self.unreported if burst.stop_s < before_s]
        if due:
            self.unreported = [burst for burst in self.unreported if burst.stop_s >= before_s]
        return due

    def forget_before(self, time_s: float) -> None:
        if len(self.bursts) > MAX_BURSTS or self.bursts[0].stop_s < time_s:
            self.bursts = [b for b in self.bursts[-MAX_BURSTS:] if b.stop_s >= time_s]

    def add_analyses(self, analyses: Sequence[tuple[Burst, Analysis]]) -> None:
        """Another transmitter may take over a shape, so without a clock only recent ones count."""
        self.analyses += analyses
        if self.analyses:
            self.analysed_s = max(burst.stop_s for burst, _ in self.analyses)
            self.likely = self.analyses[-1][1].decided_by
        since_s = -math.inf if self.clock else self.analysed_s - MEMORY_S / 4
        self.vote = vote([found for burst, found in self.analyses if burst.stop_s > since_s])

    def claims(self, burst: Burst, grid: CellGrid) -> bool:
        """Whether the burst is this train's next, or what a collision has left of it."""
        shape, clock = self.shape, self.clock
        assert clock
        # Most bursts fail the first of these.
        excess_s, slack_s = burst.stop_s - burst.start_s - shape.length_s, self.length_slack_s
        if excess_s > slack_s or (excess_s < -slack_s and burst.whole):
            return False
        if not (shape.has_width(burst.width_hz, grid) or (burst.cut and self.hops)):
            return False
        if not (self.hops or shape.has_channel(burst.center_hz)):
            return False
        if burst.width_hz > 2 * shape.width_hz or burst.start_s < self.last_s - slack_s:
            return False
        if not burst.start_hidden:
            return clock.is_on_tick(burst.start_s)
        if not burst.stop_hidden:
            return clock.is_on_tick(burst.stop_s - shape.length_s)
        late_s = (burst.start_s - clock.origin_s + slack_s) % clock.period_s
        return late_s < 2 * slack_s - excess_s and 2 * burst.duration_s > shape.length_s

    def starts_s(self) -> tuple[list[Burst], np.ndarray]:
        """The bursts whose start is known, from either end, and those starts."""
        known = [b for b in self.bursts if not (b.start_hidden and b.stop_hidden)]
        length_s = self.shape.length_s
        return known, np.array(
            [b.stop_s - length_s if b.start_hidden else b.start_s for b in known]
        )
