"""Whether bursts keep a link's time and channels, and how unlikely that is by chance."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from rotorwave.core.jit import compiled
from rotorwave.dsp.types import Doubles, Indices

# Crystals are far better than this, but published periods are rounded.
PERIOD_TOLERANCE = 0.002
_MAX_TRIALS = 400
_MAX_DIVISOR = 64
_BLUETOOTH_SLOT_S, _BLUETOOTH_CLOCK_ERROR = 625e-6, 80e-6


class Lattice(NamedTuple):
    """Bursts ``members`` start at ``origin_s`` plus ``frames`` periods and their slot's offset.

    ``surprise`` is −ln of the chance that bursts at random times would agree as well.
    """

    origin_s: float
    period_s: float
    members: Indices
    frames: Indices
    surprise: float


def fit_lattice(
    starts_s: Doubles, *, period_s: float, offsets_s: tuple[float, ...], tolerance_s: float
) -> Lattice:
    """The largest set of starts that repeat at about ``period_s``, however many are missing."""
    times_s = (starts_s - starts_s[-1] - np.array(offsets_s)[:, None]).ravel()
    count, window = len(times_s), min(2 * tolerance_s / period_s, 0.5)
    frames_spanned = max(float(np.ptp(times_s)) / period_s, 1)
    reach = min(math.ceil(2 * PERIOD_TOLERANCE * frames_spanned / window), _MAX_TRIALS // 2)
    trial_s, phase = _fullest_window(times_s, period_s, reach, window)
    chosen = np.flatnonzero((times_s / trial_s - phase + 1e-9) % 1 <= window + 2e-9)

    frames = np.rint(times_s[chosen] / trial_s - phase).astype(np.intp)
    # Bursts that start together, such as a signal and its image, are one event.
    _, distinct = np.unique(frames * len(offsets_s) + chosen // len(starts_s), return_index=True)
    chosen, frames = chosen[distinct], frames[distinct]
    fitted_s = trial_s
    if np.ptp(frames) > 0:
        spread = frames - frames.mean()
        fitted_s = float(spread @ times_s[chosen] / (spread @ spread))
    origin_s = float(starts_s[-1] + np.mean(times_s[chosen] - fitted_s * frames))
    chance = special.bdtrc(len(chosen) - 2, count - 1, window) if len(chosen) > 1 else 1.0
    surprise = -math.log(max(chance, 1e-300) * count * reach)
    return Lattice(origin_s, fitted_s, chosen % len(starts_s), frames, surprise)


@compiled
def _fullest_window(
    times_s: Doubles, period_s: float, reach: int, window: float
) -> tuple[float, float]:
    """The period, of ``2 * reach + 1`` tried, and the phase from which most times follow."""
    most, best = 0, (period_s, 0.0)
    phases = np.empty(len(times_s))
    for trial in range(2 * reach + 1):
        # Nearest first, so that the table's own period wins a tie.
        error = (trial + 1) // 2 * (1 if trial % 2 else -1) * PERIOD_TOLERANCE / reach
        trial_s = period_s * (1 + error)
        for i in range(len(times_s)):
            phases[i] = times_s[i] / trial_s - np.floor(times_s[i] / trial_s)
        for phase in phases:
            count = 0
            for i in range(len(phases)):
                lag = phases[i] - phase
                count += lag - np.floor(lag) <= window
            if count > most:
                most, best = count, (trial_s, phase)
    return best


def keeps_a_slower_clock(frames: Indices) -> bool:
    """Whether the bursts fall only on every n-th frame, as those of a slower transmitter can."""
    for divisor in range(2, min(_MAX_DIVISOR, int(np.ptp(frames))) + 1):
        counts = np.sort(np.bincount(frames % divisor, minlength=divisor))
        # From five on, two such clocks that happen to line up are ruled out as well.
        if counts[-2 if divisor >= 5 else -1 :].sum() >= 0.88 * len(frames):
            return True
    return False


def favours_bluetooth_slots(frames: Indices, period_s: float) -> bool:
    """Whether the frames are uneven over the few that make whole slots.

    A few piconets can line up on one clock by chance, but each keeps to one frame in so many.
    """
    for divisor in range(2, 9):
        if abs(math.remainder(divisor * period_s, _BLUETOOTH_SLOT_S)) < 1e-3 * period_s:
            counts = np.bincount(frames % divisor)
            unevenness = 2 * special.xlogy(counts, counts * divisor / len(frames)).sum()
            return bool(special.chdtrc(divisor - 1, unevenness) < 0.01)
    return False


def keeps_bluetooth_slots(starts_s: Doubles) -> bool:
    """Whether most bursts begin whole slots apart, as all of one piconet's do."""
    slots_s = _BLUETOOTH_SLOT_S * (1 + np.linspace(-1, 1, 9) * _BLUETOOTH_CLOCK_ERROR)
    return max(agreement(starts_s - starts_s[0], slot_s) for slot_s in slots_s) > 0.6


def visits(centers_hz: Doubles, *, apart_hz: float) -> Doubles:
    """How many bursts each channel has, a channel being a cluster of centres."""
    gaps = np.diff(np.sort(centers_hz), prepend=-np.inf, append=np.inf)
    return np.diff(np.flatnonzero(gaps > apart_hz)).astype(float)


def agreement(values: Doubles, step: float) -> float:
    """1 if the values lie whole steps apart, wherever the steps begin; near 0 if at random."""
    return float(abs(np.exp(2j * np.pi / step * values).sum())) / len(values)
