"""The channels that a set of bursts use, and the grid that those lie on."""

from typing import NamedTuple

import numpy as np

from rotorwave.dsp.types import Doubles, Indices

# The nearest two channels that were seen may be this many steps of the grid apart.
_MAX_STEPS = 6
# Channels are on a grid if they miss it by less than this share of a step, on average.
_GRID_TOLERANCE = 0.06


class Channels(NamedTuple):
    """``numbers`` gives each burst's channel, as an index into the others."""

    centers_hz: Doubles
    visits: Indices
    numbers: Indices


def find_channels(centers_hz: Doubles, *, apart_hz: float) -> Channels:
    order = np.argsort(centers_hz)
    ordered = centers_hz[order]
    labels = np.append(0, np.cumsum(np.diff(ordered) > apart_hz))
    numbers = np.empty_like(labels)
    numbers[order] = labels
    visits = np.bincount(labels)
    return Channels(ordered[np.cumsum(visits) - (visits + 1) // 2], visits, numbers)


def grid_agreement(channels: Channels, spacing_hz: float) -> float:
    """1 if the channels lie whole steps apart, wherever the steps begin; near 0 if at random."""
    turns = np.exp(2j * np.pi / spacing_hz * channels.centers_hz)
    return float(abs(turns @ channels.visits) / channels.visits.sum())


def find_spacing(channels: Channels) -> float | None:
    """The widest grid that the channels lie on. A stray box makes no channel."""
    usual = channels.visits >= 0.25 * np.median(channels.visits)
    centers_hz = channels.centers_hz[usual]
    if len(centers_hz) < 3:
        return None
    gaps_hz = np.sort(np.diff(centers_hz))
    for steps in range(1, min(_MAX_STEPS, len(centers_hz) - 1) + 1):
        for gap_hz in (gaps_hz[len(gaps_hz) // 2], gaps_hz[0]):
            numbers = np.append(0, np.cumsum(np.rint(np.diff(centers_hz) * steps / gap_hz)))
            spread = numbers - numbers.mean()
            spacing_hz = float(spread @ centers_hz / (spread @ spread))
            errors_hz = centers_hz - centers_hz.mean() - spread * spacing_hz
            if np.abs(errors_hz).mean() < _GRID_TOLERANCE * spacing_hz / steps**0.5:
                return spacing_hz
    return None
