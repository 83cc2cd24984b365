"""Whether bursts keep a link's time and channels, and how unlikely that is by chance."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from rotorwave.dsp.types import Doubles, Indices

# Crystals are far better than this, but published periods are rounded.
PERIOD_TOLERANCE = 0.002
_MAX_TRIALS = 400
_MAX_DIVISOR = 64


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
    # Nearest first, so that the table's own period wins a tie.
    errors = np.array(sorted(range(-reach, reach + 1), key=abs)) * (PERIOD_TOLERANCE / reach)
    periods_s = period_s * (1 + errors)
    phases = times_s / periods_s[:, None] % 1
    ordered = np.sort(phases, axis=1)
    # Each trial gets its own stretch of one long axis, so that one search serves them all.
    rows = 4.0 * np.arange(len(periods_s))[:, None]
    twice = (np.hstack([ordered, ordered + 1]) + rows).ravel()
    ends = twice.searchsorted((ordered + rows + window).ravel(), "right").reshape(ordered.shape)
    sizes = ends - np.arange(count) - 2 * count * np.arange(len(periods_s))[:, None]
    trial, first = np.unravel_index(sizes.argmax(), sizes.shape)
    chosen = np.flatnonzero((phases[trial] - ordered[trial, first]) % 1 <= window)

    frames = np.rint(times_s[chosen] / periods_s[trial] - ordered[trial, first]).astype(np.intp)
    # Bursts that start together, such as a signal and its image, are one event.
    _, distinct = np.unique(frames * len(offsets_s) + chosen // len(starts_s), return_index=True)
    chosen, frames = chosen[distinct], frames[distinct]
    fitted_s = float(periods_s[trial])
    if np.ptp(frames) > 0:
        spread = frames - frames.mean()
        fitted_s = float(spread @ times_s[chosen] / (spread @ spread))
    origin_s = float(starts_s[-1] + np.mean(times_s[chosen] - fitted_s * frames))
    chance = special.bdtrc(len(chosen) - 2, count - 1, window) if len(chosen) > 1 else 1.0
    surprise = -math.log(max(chance, 1e-300) * count * reach)
    return Lattice(origin_s, fitted_s, chosen % len(starts_s), frames, surprise)


def keeps_a_slower_clock(frames: Indices) -> bool:
    """Whether the bursts fall only on every n-th frame.

    Bluetooth's intervals are multiples of 1.25 ms, and any period divides some of those.
    """
    for divisor in range(2, min(_MAX_DIVISOR, int(np.ptp(frames))) + 1):
        counts = np.sort(np.bincount(frames % divisor, minlength=divisor))
        # From five on, two such clocks that happen to line up are ruled out as well.
        if counts[-2 if divisor >= 5 else -1 :].sum() >= 0.88 * len(frames):
            return True
    return False


def distinct_channels(centers_hz: Doubles, *, apart_hz: float) -> Doubles:
    """The mean of each cluster of centres."""
    ordered = np.sort(centers_hz)
    clusters = np.split(ordered, np.flatnonzero(np.diff(ordered) > apart_hz) + 1)
    return np.array([cluster.mean() for cluster in clusters])


def grid_agreement(channels_hz: Doubles, spacing_hz: float) -> float:
    """1 if the channels lie whole spacings apart, wherever the grid begins; near 0 if at random."""
    return float(np.abs(np.exp(2j * np.pi * channels_hz / spacing_hz).mean()))
