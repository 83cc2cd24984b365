"""Finding a packet clock in a set of start times, however many packets are missing."""

import math
from dataclasses import dataclass

import numpy as np

from rotorwave.core.jit import compiled
from rotorwave.dsp.types import Doubles, Indices

MIN_PERIOD_S, MAX_PERIOD_S = 0.4e-3, 0.3
# A start time is on the clock within this many standard deviations.
GATE = 3.2
# Pairs of near neighbours seed the search, as one to so many periods apart.
_SEEDS, _NEIGHBOURS, _MAX_PERIODS = 12, 3, 24
# A trial ends after this many starts in a row that are off its clock.
_MAX_MISSES = 10
_MAX_FRAME_TICKS, _FALSE_FRAME_CHANCE = 12, 1e-3


@dataclass(frozen=True)
class Clock:
    """Ticks at ``origin_s`` plus whole periods, fitted to ``count`` starts centred on the origin.

    ``jitter_s`` is the scatter of one start, and ``period_error_s`` that of the fitted period.
    ``significance`` is the log-likelihood ratio against starts at random times.
    """

    origin_s: float
    period_s: float
    jitter_s: float
    period_error_s: float
    count: int
    significance: float

    @classmethod
    def fit(cls, times_s: Doubles, ticks: Indices, jitter_s: float, significance: float) -> "Clock":
        middle = round(float(ticks.mean()))
        spread = ticks - ticks.mean()
        leverage = float(spread @ spread)
        period_s = float(spread @ times_s) / leverage
        origin_s = float(times_s.mean() + (middle - ticks.mean()) * period_s)
        error_s = jitter_s / math.sqrt(leverage)
        return cls(origin_s, period_s, jitter_s, error_s, len(ticks), significance)

    def ticks(self, times_s: Doubles) -> Indices:
        return np.rint((times_s - self.origin_s) / self.period_s).astype(np.intp)

    def is_on_tick(self, time_s: float) -> bool:
        periods = (time_s - self.origin_s) / self.period_s
        variance = self.jitter_s**2 * (1 + 1 / self.count) + (periods * self.period_error_s) ** 2
        return ((periods - round(periods)) * self.period_s) ** 2 < GATE**2 * variance


def find_clock(
    times_s: Doubles, *, jitter_s: float, min_period_s: float, max_period_s: float = MAX_PERIOD_S
) -> tuple[Clock, Indices] | None:
    """The clock that best explains some of the sorted times, and which those are."""
    ticks = np.empty(len(times_s))
    least_s = max(min_period_s, MIN_PERIOD_S, 4 * GATE * jitter_s)
    significance = _search(times_s - times_s[0], jitter_s, least_s, max_period_s, ticks)
    if significance <= 0:
        return None
    members = np.flatnonzero(np.isfinite(ticks))
    own = ticks[members].astype(np.intp)
    own = (own - own[0]) // np.gcd.reduce(own - own[0])
    clock = Clock.fit(times_s[members], own, jitter_s, significance)
    return (clock, members) if clock.period_s < MAX_PERIOD_S else None


def find_frame(ticks: Indices, trials: int) -> tuple[int, Indices]:
    """How many ticks make a frame, and which of them carry packets.

    ``trials`` is how many of the ticks are independent. A hop cycle brings the same few channels
    into view again and again, which leaves ticks empty too.
    """
    for size in range(2, min(_MAX_FRAME_TICKS, len(ticks) // 3) + 1):
        counts = np.bincount(ticks % size, minlength=size)
        used = np.flatnonzero(counts > 0.15 * counts.max())
        strays = len(ticks) - counts[used].sum()
        choices = math.comb(size, len(used))
        if choices * (len(used) / size) ** (trials - 4 * strays) < _FALSE_FRAME_CHANCE:
            return size, used
    return 1, np.zeros(1, np.intp)


@compiled
def _search(
    times_s: Doubles, jitter_s: float, least_s: float, most_s: float, best_ticks: Doubles
) -> float:
    count, best = len(times_s), 0.0
    ticks = np.empty(count)
    for seed in range(min(_SEEDS, count - 1)):
        first = seed * (count - 1) // min(_SEEDS, count - 1)
        for second in range(first + 1, min(first + 1 + _NEIGHBOURS, count)):
            apart_s = times_s[second] - times_s[first]
            for periods in range(1, min(int(apart_s / least_s), _MAX_PERIODS) + 1):
                if apart_s < periods * most_s:
                    score = _follow(times_s, jitter_s, first, second, periods, ticks)
                    if score > best:
                        best = score
                        for i in range(count):
                            best_ticks[i] = ticks[i]
    return best


@compiled
def _follow(
    times_s: Doubles, jitter_s: float, first: int, second: int, periods: int, ticks: Doubles
) -> float:
    """Grow a pair both ways by least squares, and return its log-likelihood ratio."""
    ticks[:] = np.nan
    ticks[first], ticks[second] = 0, periods
    zero_s, period_s = times_s[first], (times_s[second] - times_s[first]) / periods
    hits, mean_tick, mean_s = 2, periods / 2, zero_s + periods / 2 * period_s
    leverage = periods**2 / 2
    covariance, misfit, low, high = leverage * period_s, 0.0, first, second
    for step in (1, -1):
        at, misses, last = (second, 0, float(periods)) if step == 1 else (first, 0, 0.0)
        while 0 <= at + step < len(times_s) and misses < _MAX_MISSES + hits:
            at, misses = at + step, misses + 1
            tick = np.rint(mean_tick + (times_s[at] - mean_s) / period_s)
            variance = jitter_s**2 * (1 + 1 / hits + (tick - mean_tick) ** 2 / leverage)
            if 16 * GATE**2 * variance > 4 * period_s**2:
                break
            error = (times_s[at] - mean_s - (tick - mean_tick) * period_s) ** 2 / variance
            if error < GATE**2 and tick != last:
                hits, misses, last, ticks[at] = hits + 1, 0, tick, tick
                misfit += error / 2
                lead = tick - mean_tick
                mean_tick += lead / hits
                mean_s += (times_s[at] - mean_s) / hits
                leverage += lead * (tick - mean_tick)
                covariance += lead * (times_s[at] - mean_s)
                period_s = covariance / leverage
                low, high = min(low, at), max(high, at)
    if hits < 3:
        return 0.0
    # Between the outermost members, these fall on a share of the ticks and the rest anywhere.
    slots, among = ticks[high] - ticks[low], high - low + 1
    fill = math.lgamma(hits - 1) + math.lgamma(slots - hits + 2) - math.lgamma(slots)
    clutter = math.lgamma(among - hits + 1) - math.lgamma(among - 1)
    density = (times_s[high] - times_s[low]) / (jitter_s * math.sqrt(2 * math.pi))
    # Any count of periods between them, and any two as the outermost, would have done as well.
    trials = slots * math.log(MAX_PERIOD_S / MIN_PERIOD_S) * (len(times_s) - hits + 1) ** 2
    return fill + clutter + (hits - 2) * math.log(density) - misfit - math.log(trials)
