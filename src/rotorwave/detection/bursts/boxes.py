"""Finding rectangles of excess power in a grid of cells whose noise has mean 1.

Tiles of several shapes are tested at a constant false-alarm rate. From the strongest tile a
rectangle is grown by likelihood, alternately in frequency and time, then blanked. Blanked cells
count neither for nor against later rectangles, so a burst is followed through one that crosses it.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, cast

import numpy as np
from scipy import special

from rotorwave.core.jit import compiled
from rotorwave.detection.bursts.grid import FRAMES_PER_COLUMN, CellGrid
from rotorwave.dsp.types import Doubles, Floats, Indices

# Half a tile, as (columns, bins): video and DroneID, 802.11 packets, wide and narrow hops.
_HALF_TILES = ((8, 32), (1, 32), (4, 4), (16, 1), (1, 4), (2, 1))
_FALSE_TILE_CHANCE = 1e-9
# The floor is an estimate, and its error does not average away in a large tile.
_FLOOR_MARGIN = 1.03
# Neighbouring bins of a Hann frame are correlated: this many make one independent look.
_BINS_PER_LOOK = 1.94
# Growth stops once the log-likelihood has fallen this far below its best.
_GIVE_UP = 14.0
# A strong burst ends where it falls to about a ninth of its level. Echoes notch a wide one deeper.
_EDGE_RATIO, _WIDE_EDGE_RATIO = 30.0, 150.0
_WIDE_HZ = 3.5e6
_MAX_BOXES = 400
# A function is compiled again for each plain integer that is passed to it.
_DOWN, _UP = cast(list[int], np.array([-1, 1]))

# (start, stop, low, high), in whole columns and bins.
_Edges = tuple[int, int, int, int]


class Box(NamedTuple):
    """Edges in columns and bins. ``snr`` is linear; a hidden end may lie further out.

    A ``flanked`` box has a stronger one at its side, and may go on under it.
    """

    start: float
    stop: float
    low: float
    high: float
    snr: float
    start_hidden: bool
    stop_hidden: bool
    flanked: bool


class Search:
    """One block's cells, and then some of the next block's, into which its bursts may run on."""

    def __init__(self, parts: Sequence[Floats], floor: Floats, grid: CellGrid) -> None:
        self._grid, self._owned_columns = grid, len(parts[0])
        self._excess = np.empty((sum(map(len, parts)), grid.bins), np.float32)
        self._visible = np.ones_like(self._excess)
        for first, part in zip((0, len(parts[0])), parts, strict=False):
            _divide(part, floor, self._excess[first:])

    def boxes(self) -> list[Box]:
        """The bursts that reach into the first block."""
        found = np.empty((_MAX_BOXES, len(Box._fields)))
        count, wide_bins = 0, _WIDE_HZ / self._grid.bin_hz
        for columns, bins in _HALF_TILES:
            least = _threshold(2 * columns, 2 * bins, _FALSE_TILE_CHANCE, _FLOOR_MARGIN)
            seeds = self._tiles_above(least, columns, bins)
            shape = 2 * columns, 2 * bins
            count += _take_all(
                self._excess, self._visible, seeds, shape, least, wide_bins, found[count:]
            )
        start, stop, low, high, snr = found[:count].T[:5]
        looks = _looks(stop - start, high - low)
        real = snr > _FLOOR_MARGIN * special.gammainccinv(looks, _FALSE_TILE_CHANCE) / looks - 1
        rows = found[:count][real]
        return [Box(*row) for row in rows[~_are_shadows(rows)].tolist()]

    def _tiles_above(self, least: float, columns: int, bins: int) -> Indices:
        """The (start, low) of each, strongest first. Tiles overlap by half both ways."""
        tiles = _tile_means(self._excess[: self._owned_columns + 2 * columns], columns, bins)
        seeds = np.flatnonzero(tiles > least)
        seeds = seeds[np.argsort(-tiles.ravel()[seeds])]
        return np.column_stack(np.divmod(seeds, max(tiles.shape[1], 1))) * (columns, bins)


def _looks(columns: Doubles, bins: Doubles) -> Doubles:
    return FRAMES_PER_COLUMN * columns * bins * bins / np.maximum(bins, _BINS_PER_LOOK * bins - 1)


@cache
def _threshold(columns: int, bins: int, chance: float, margin: float) -> float:
    """The mean excess that noise passes in a tile with the given chance."""
    looks = _looks(np.array(columns), np.array(bins))
    return float(margin * special.gammainccinv(looks, chance) / looks - 1)


def _are_shadows(rows: Doubles) -> np.ndarray:
    """Which boxes are the side lobes, mirror images and key clicks of much stronger bursts."""
    start, stop, low, high, snr = rows.T[:5]
    slack = np.maximum(2.0, 0.06 * (stop - start))
    same_start, same_stop = (abs(edge[:, None] - edge) <= slack for edge in (start, stop))
    within = (start[:, None] >= start - slack) & (stop[:, None] <= stop + slack)
    click = ((stop - start) <= 3)[:, None] & (same_start | same_stop)
    gap = np.maximum(low[:, None] - high, low - high[:, None])
    beside = gap < np.maximum(high - low, (high - low)[:, None])
    ratio = snr / snr[:, None]
    shadow = (ratio > 12) & ((same_start & same_stop) | (within & click))
    shadow |= (ratio > 100) & within & beside
    return shadow.any(axis=1)


@compiled
def _divide(cells: Floats, floor: Floats, excess: Floats) -> None:
    for column in range(len(cells)):
        for k in range(len(floor)):
            excess[column, k] = cells[column, k] / floor[k] - np.float32(1)


@compiled
def _tile_means(excess: Floats, columns: int, bins: int) -> Floats:
    rows, places = len(excess) // columns, excess.shape[1] // bins
    tiles = np.empty((max(rows - 1, 0), max(places - 1, 0)), np.float32)
    spectrum, halves = np.empty(excess.shape[1], np.float32), np.empty((2, places), np.float32)
    scale = np.float32(0.25 / (columns * bins))
    for row in range(rows):
        _sum_columns(excess, row * columns, (row + 1) * columns, spectrum)
        now, before = halves[row % 2], halves[1 - row % 2]
        # Spelling out the narrow tiles lets them vectorise.
        if bins == 1:
            for k in range(places):
                now[k] = spectrum[k]
        elif bins == 4:
            for k in range(places):
                now[k] = _sum(spectrum, 4 * k, 4 * k + 4)
        else:
            for k in range(places):
                now[k] = _sum(spectrum, k * bins, (k + 1) * bins)
        for k in range(places - 1 if row else 0):
            tiles[row - 1, k] = scale * (now[k] + now[k + 1] + before[k] + before[k + 1])
    return tiles


@compiled
def _sum(values: Floats, start: int, stop: int) -> np.float32:
    total = np.float32(0)
    # Unsigned indices cannot count from the end, which lets the loop vectorise.
    for i in range(np.uintp(start), np.uintp(stop)):
        total += values[i]
    return total


@compiled
def _sum_columns(cells: Floats, start: int, stop: int, total: Floats) -> None:
    total[:] = 0
    for column in range(start, stop):
        row = cells[column]
        for k in range(len(total)):
            total[k] += row[k]


@compiled
def _take_all(
    excess: Floats,
    visible: Floats,
    seeds: Indices,
    shape: tuple[int, int],
    least: float,
    wide_bins: float,
    found: Doubles,
) -> int:
    """Grow each seed that is still there into a row of ``found``, and return how many."""
    count, area = 0, shape[0] * shape[1]
    for seed in range(len(seeds)):
        start, low = seeds[seed, 0], seeds[seed, 1]
        total = seen = np.float32(0)
        for column in range(start, start + shape[0]):
            total += _sum(excess[column], low, low + shape[1])
            seen += _sum(visible[column], low, low + shape[1])
        # Tiles that are now half blanked are left to their neighbours and to smaller shapes.
        if count < len(found) and 2 * seen > area and total > least * area:
            edges = start, start + shape[0], low, low + shape[1]
            _take(excess, visible, edges, wide_bins, found[count])
            count += 1
    return count


@compiled
def _take(excess: Floats, visible: Floats, edges: _Edges, wide_bins: float, box: Doubles) -> None:
    """Grow a tile into a box, and blank it."""
    start, stop, low, high = edges
    spectrum, envelope = np.empty(excess.shape[1], np.float32), np.zeros(len(excess), np.float32)
    for _ in range(3):
        low, high = _fit_band(excess, visible, (start, stop, low, high), wide_bins, spectrum)
        before = start, stop
        start, stop = _fit_time(excess, visible, (start, stop, low, high), envelope)
        if abs(start - before[0]) + abs(stop - before[1]) <= 0.2 * (stop - start):
            break
    level = max(float(_sum(envelope, start, stop)) / (stop - start), 1e-9)

    box[0], box[1], box[4] = start, stop, level
    # The power in the outermost columns says how much of them the burst fills.
    if stop - start > 2 and level * math.sqrt(_looks_per_bin(high - low) * (high - low)) > 4:
        box[0] += 1 - _filled(envelope, start, level) - _filled(envelope, start - 1, level)
        box[1] -= 1 - _filled(envelope, stop - 1, level) - _filled(envelope, stop, level)
    weight = moment = 0.0
    for k in range(low, high if high - low < wide_bins else low):
        weight += max(spectrum[k], 0)
        moment += max(spectrum[k], 0) * (k - (low + high - 1) / 2)
    shift = moment / weight if weight else 0.0
    box[2], box[3] = low + shift, high + shift
    # A spur or a narrow hop beside a wide burst does not hide its end.
    box[5] = start == 0 or 2 * _sum(visible[start - 1], low, high) < high - low
    box[6] = stop == len(excess) or 2 * _sum(visible[stop], low, high) < high - low
    below, above = max(low - 2, 0), min(high + 1, len(spectrum) - 1)
    box[7] = not (visible[(start + stop) // 2, below] and visible[(start + stop) // 2, above])

    first = max(low - _skirt(spectrum, low - 1, _DOWN, level, high - low), 0)
    last = min(high + _skirt(spectrum, high, _UP, level, high - low), len(spectrum))
    # The columns in which it starts and ends are only partly filled.
    for column in range(max(start - 1, 0), min(stop + 1, len(excess))):
        for k in range(np.uintp(first), np.uintp(last)):
            excess[column, k] = visible[column, k] = 0


@compiled
def _filled(envelope: Floats, column: int, level: float) -> float:
    return min(max(envelope[column] / level, 0.0), 1.0) if 0 <= column < len(envelope) else 0.0


@compiled
def _looks_per_bin(bins: int) -> float:
    return FRAMES_PER_COLUMN * bins / max(bins, _BINS_PER_LOOK * bins - 1)


@compiled
def _fit_band(
    excess: Floats, visible: Floats, edges: _Edges, wide_bins: float, spectrum: Floats
) -> tuple[int, int]:
    start, stop, low, high = edges
    seen, score = np.empty(len(spectrum), np.float32), np.empty(len(spectrum), np.float32)
    _sum_columns(visible, start, stop, seen)
    _sum_columns(excess, start, stop, spectrum)
    for k in range(len(spectrum)):
        spectrum[k] /= max(seen[k], np.float32(1))
    low, high, level = _core(spectrum, low, high)
    if level > 2 and stop - start >= 12:
        _keep_what_lasts(excess, visible, (start, stop, low, high), level, spectrum)
    model = _model(level, _WIDE_EDGE_RATIO if high - low > wide_bins else _EDGE_RATIO)
    # Empty subcarriers and the dip between two tones are no edge.
    least = -_GIVE_UP / (1.5 + 0.15 * (high - low))
    for k in range(len(spectrum)):
        looks = seen[k] * (FRAMES_PER_COLUMN / _BINS_PER_LOOK)
        score[k] = max(_log_likelihood(spectrum[k], looks, model), least)
    return low - _reach(score, low - 1, _DOWN), high + _reach(score, high, _UP)


@compiled
def _fit_time(excess: Floats, visible: Floats, edges: _Edges, envelope: Floats) -> tuple[int, int]:
    start, stop, low, high = edges
    reach, looks_per_bin = 32 + stop - start, _looks_per_bin(high - low)
    while True:
        first, last = max(start - reach, 0), min(stop + reach, len(excess))
        seen, score = np.empty(last - first, np.float32), np.empty(last - first, np.float32)
        for column in range(first, last):
            seen[column - first] = _sum(visible[column], low, high)
            envelope[column] = _sum(excess[column], low, high) / max(seen[column - first], 1)
        core_start, core_stop, level = _core(envelope, start, stop)
        model = _model(level, _EDGE_RATIO)
        for i in range(last - first):
            score[i] = _log_likelihood(envelope[first + i], seen[i] * looks_per_bin, model)
            # A much stronger stretch is another transmitter's.
            if envelope[first + i] > 6 * level + 6:
                score[i] = -1
        # The core may span a pause between two packets, so growth starts from one column.
        anchor = core_start - first
        for i in range(anchor, core_stop - first):
            anchor = i if score[i] > score[anchor] else anchor
        begin = first + anchor - _reach(score, anchor - 1, _DOWN)
        end = first + anchor + 1 + _reach(score, anchor + 1, _UP)
        if (begin > first + 16 or first == 0) and (end < last - 16 or last == len(excess)):
            return begin, end
        reach *= 4


@compiled
def _core(profile: Floats, first: int, last: int) -> tuple[int, int, float]:
    """The run in ``first:last`` that a matched filter would pick, and its mean."""
    running = np.zeros(last - first + 1)
    for i in range(last - first):
        running[i + 1] = running[i] + profile[first + i]
    best, start, stop = -np.inf, 0, 1
    for power in range(int(math.log(last - first) / math.log(1.5)) + 2):
        size = min(round(1.5**power), last - first)
        weight = 1 / math.sqrt(size)
        for at in range(0, last - first - size + 1, max(1, size // 6)):
            fit = (running[at + size] - running[at]) * weight
            if fit > best:
                best, start, stop = fit, at, at + size
    return first + start, first + stop, max((running[stop] - running[start]) / (stop - start), 1e-3)


@compiled
def _model(level: float, edge_ratio: float) -> tuple[float, float, float, float]:
    """The terms of `_log_likelihood` for a burst of this level."""
    inside = 1 + level
    outside = max(1.0, inside / edge_ratio)
    slope = 1 / outside - 1 / inside
    # Crossing blanked cells costs a little, so that a burst does not run on under them for ever.
    return 2 * inside, math.log(inside / outside) / slope - 1, slope, min(0.1, 0.1 * level)


@compiled
def _log_likelihood(excess: float, looks: float, model: tuple[float, float, float, float]) -> float:
    """That an element belongs to the burst and not to its surroundings."""
    limit, midpoint, slope, toll = model
    return (min(excess, limit) - midpoint) * looks * slope - toll


@compiled
def _reach(score: Floats, first: int, step: int) -> int:
    """How many elements to take so that their sum is greatest, looking past small dips only."""
    total = best = 0.0
    taken, at = 0, first
    while 0 <= at < len(score) and total >= best - _GIVE_UP:
        total += score[at]
        at += step
        if total > best:
            best, taken = total, abs(at - first)
    return taken


@compiled
def _keep_what_lasts(
    excess: Floats, visible: Floats, edges: _Edges, level: float, spectrum: Floats
) -> None:
    """What lies beside a burst at only one of its ends is another burst, not its edge or skirt."""
    start, stop, low, high = edges
    part, seen = np.empty(len(spectrum), np.float32), np.empty(len(spectrum), np.float32)
    count = (stop - start) // 4
    for first in (start + 1, stop - 1 - count):
        _sum_columns(excess, first, first + count, part)
        _sum_columns(visible, first, first + count, seen)
        if 2 * _sum(part, low, high) > level * _sum(seen, low, high):
            for k in range(len(spectrum)):
                if 2 * seen[k] > count and not low <= k < high:
                    spectrum[k] = min(spectrum[k], 0.2 + 3 * max(part[k], 0) / seen[k])


@compiled
def _skirt(spectrum: Floats, first: int, step: int, level: float, width: int) -> int:
    """How many bins beyond a burst's edge hold its falling skirt."""
    lowest, count = np.inf, 0
    while count < 2 * width + 2 and 0 <= first + step * count < len(spectrum):
        value = spectrum[first + step * count]
        lowest = min(lowest, value)
        if value < 0.3 or value > min(4 * lowest + 1, level / 2):
            break
        count += 1
    return 1 + count
