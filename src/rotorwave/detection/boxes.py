"""Finding rectangles of excess power in a grid of cells whose noise has mean 1.

Tiles of several shapes are tested at a constant false-alarm rate. From the strongest tile a
rectangle is grown by likelihood, alternately in frequency and time, then blanked. Blanked cells
count neither for nor against later rectangles, so a burst is followed through one that crosses it.
"""

import math
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from rotorwave.detection.grid import FRAMES_PER_COLUMN, Grid, pool_rows
from rotorwave.dsp.types import Floats, Indices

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


class Box(NamedTuple):
    """Edges in columns and bins. ``snr`` is linear; a hidden end may lie further out."""

    start: float
    stop: float
    low: float
    high: float
    snr: float
    start_hidden: bool
    stop_hidden: bool


def find_boxes(cells: Floats, floor: Floats, grid: Grid, *, owned_columns: int) -> list[Box]:
    """The bursts in ``cells``, shape (columns, bins), that reach into its first columns."""
    search = _Search(cells, floor, grid, owned_columns)
    boxes: list[Box] = []
    for columns, bins in _HALF_TILES:
        if 2 * columns <= len(cells) and 2 * bins <= grid.bins:
            boxes += search.boxes(columns, bins, most=_MAX_BOXES - len(boxes))
    return _without_shadows(boxes)


def _looks(columns: float, bins: float) -> float:
    return FRAMES_PER_COLUMN * columns * bins * bins / max(bins, _BINS_PER_LOOK * bins - 1)


@cache
def _threshold(columns: int, bins: int) -> float:
    """The mean excess that noise passes in a tile with the chance `_FALSE_TILE_CHANCE`."""
    looks = _looks(columns, bins)
    return _FLOOR_MARGIN * special.gammainccinv(looks, _FALSE_TILE_CHANCE) / looks - 1


class _Search:
    def __init__(self, cells: Floats, floor: Floats, grid: Grid, owned_columns: int) -> None:
        self.owned_columns = owned_columns
        self.excess: Floats = cells * np.reciprocal(floor)
        self.excess -= 1
        self.visible: Floats = np.ones(cells.shape, np.float32)
        self.wide_bins = _WIDE_HZ / grid.bin_hz
        self.ones: Floats = np.ones(max(cells.shape), np.float32)

    def boxes(self, columns: int, bins: int, *, most: int) -> Iterator[Box]:
        halves = self.excess[: self.owned_columns + 2 * columns]
        if columns > 1:
            halves = pool_rows(halves, columns)
        if bins > 1:
            halves = (halves.reshape(-1, bins) @ self.ones[:bins]).reshape(len(halves), -1)
        pairs = halves[:-1] + halves[1:]
        tiles = (pairs[:, :-1] + pairs[:, 1:]).ravel()
        least = 4 * columns * bins * _threshold(2 * columns, 2 * bins)
        seeds = np.flatnonzero(tiles > least)
        seeds = seeds[np.argsort(-tiles[seeds], kind="stable")]
        rows, places = np.divmod(seeds, halves.shape[1] - 1)
        starts, lows = rows * columns, places * bins
        while len(starts) and most > 0:
            start, low = int(starts[0]), int(lows[0])
            stop, high = start + 2 * columns, low + 2 * bins
            if self.excess[start:stop, low:high].sum() <= least:
                starts, lows = starts[1:], lows[1:]
                continue
            box, (start, stop, low, high) = self._take(start, stop, low, high)
            most -= 1
            if box:
                yield box
            # Tiles that are now half blanked are left to their neighbours and to smaller shapes.
            taken = (starts >= start - columns) & (starts <= stop - columns)
            taken &= (lows >= low - bins) & (lows <= high - bins)
            taken[0] = True
            starts, lows = starts[~taken], lows[~taken]

    def _take(
        self, start: int, stop: int, low: int, high: int
    ) -> tuple[Box | None, tuple[int, int, int, int]]:
        """Grow a tile into a box and blank it. Also returns what was blanked."""
        for _ in range(3):
            spectrum, low, high = self._fit_band(start, stop, low, high)
            before = start, stop
            envelope, first, start, stop = self._fit_time(start, stop, low, high)
            if abs(start - before[0]) + abs(stop - before[1]) <= 0.2 * (stop - start):
                break
        level = float(envelope[start - first : stop - first].sum()) / (stop - start)
        box = None
        if level > _threshold(stop - start, high - low):
            box = self._measure(envelope, first, spectrum, (start, stop, low, high), level)
        reach = (
            _skirt(spectrum[:low][::-1], level, high - low),
            _skirt(spectrum[high:], level, high - low),
        )
        # The columns in which it starts and ends are only partly filled.
        blanked = max(start - 1, 0), stop + 1, max(low - reach[0], 0), high + reach[1]
        region = slice(*blanked[:2]), slice(*blanked[2:])
        self.excess[region] = self.visible[region] = 0
        return box, blanked

    def _fit_band(self, start: int, stop: int, low: int, high: int) -> tuple[Floats, int, int]:
        ones = self.ones[: stop - start]
        seen = ones @ self.visible[start:stop]
        spectrum: Floats = ones @ self.excess[start:stop] / np.maximum(seen, 1)
        core, level = _core(spectrum[low:high])
        width = max(core[1] - core[0], 0)
        score = _log_likelihood(
            spectrum,
            seen * (FRAMES_PER_COLUMN / _BINS_PER_LOOK),
            level,
            _WIDE_EDGE_RATIO if width > self.wide_bins else _EDGE_RATIO,
        )
        # Empty subcarriers and the dip between two tones are no edge.
        np.maximum(score, -_GIVE_UP / (1.5 + 0.15 * width), out=score)
        return spectrum, *_grow(score, low + core[0], low + core[1])

    def _fit_time(self, start: int, stop: int, low: int, high: int) -> tuple[Floats, int, int, int]:
        ones, reach = self.ones[: high - low], 48 + stop - start
        while True:
            first, last = max(start - reach, 0), min(stop + reach, len(self.excess))
            seen = self.visible[first:last, low:high] @ ones
            envelope: Floats = self.excess[first:last, low:high] @ ones / np.maximum(seen, 1)
            core, level = _core(envelope[start - first : stop - first])
            looks = seen * (_looks(1, high - low) / (high - low))
            score = _log_likelihood(envelope, looks, level, _EDGE_RATIO)
            # A much stronger stretch is another transmitter's.
            np.putmask(score, envelope > 6 * level + 6, -1)
            # The core may span a pause between two packets, so growth starts from one column.
            inside = score[start - first + core[0] : start - first + core[1]]
            anchor = start - first + core[0] + int(inside.argmax())
            begin, end = _grow(score, anchor, anchor + 1)
            if (begin > 16 or not first) and (end < last - first - 16 or last == len(self.excess)):
                return envelope, first, first + begin, first + end
            reach *= 4

    def _measure(
        self,
        envelope: Floats,
        first: int,
        spectrum: Floats,
        edges: tuple[int, int, int, int],
        level: float,
    ) -> Box:
        start, stop, low, high = edges

        def filled(column: int) -> float:
            inside = 0 <= column - first < len(envelope)
            return min(max(float(envelope[column - first]) / level, 0.0), 1.0) if inside else 0.0

        def hidden(column: int) -> bool:
            return not 0 <= column < len(self.excess) or not self.visible[column, (low + high) // 2]

        begin, end = float(start), float(stop)
        # The power in the outermost columns says how much of them the burst fills.
        if stop - start > 2 and level * math.sqrt(_looks(1, high - low)) > 4:
            begin += 1 - filled(start) - filled(start - 1)
            end -= 1 - filled(stop - 1) - filled(stop)
        shift = 0.0
        weights = spectrum[low:high].clip(0)
        if high - low < self.wide_bins and (total := float(weights.sum())):
            shift = float(weights @ np.arange(high - low)) / total - (high - low - 1) / 2
        return Box(begin, end, low + shift, high + shift, level, hidden(start - 1), hidden(stop))


@cache
def _intervals(length: int) -> tuple[Indices, Indices, Floats]:
    """Runs of 1, 2, 3, 4, 6, 9 ... elements, and the whole, as (starts, stops, 1 / √length)."""
    sizes = {min(length, round(1.5**n)) for n in range(int(math.log(length, 1.5)) + 2)}
    runs = [(s, s + n) for n in sorted(sizes) for s in range(0, length - n + 1, max(1, n // 6))]
    starts, stops = np.array(runs).T
    return starts, stops, ((stops - starts) ** -0.5).astype(np.float32)


def _core(profile: Floats) -> tuple[tuple[int, int], float]:
    """The run that a matched filter would pick, and its mean."""
    starts, stops, weights = _intervals(len(profile))
    running = np.zeros(len(profile) + 1)
    np.add.accumulate(profile, out=running[1:])
    sums = running[stops] - running[starts]
    best = (sums * weights).argmax()
    start, stop = int(starts[best]), int(stops[best])
    return (start, stop), max(float(sums[best]) / (stop - start), 1e-3)


def _log_likelihood(excess: Floats, looks: Floats, level: float, edge_ratio: float) -> Floats:
    """For each element, that it belongs to a burst of this level and not to its surroundings."""
    inside = 1 + level
    outside = max(1.0, inside / edge_ratio)
    slope = 1 / outside - 1 / inside
    score = np.minimum(excess, 2 * inside)
    score -= math.log(inside / outside) / slope - 1
    score *= looks
    score *= slope
    # Crossing blanked cells costs a little, so that a burst does not run on under them for ever.
    score -= min(0.1, 0.1 * level)
    return score


def _grow(score: Floats, start: int, stop: int) -> tuple[int, int]:
    return start - _reach(score[:start][::-1]), stop + _reach(score[stop:])


def _reach(score: Floats) -> int:
    """How many elements to take so that their sum is greatest, looking past small dips only."""
    if not len(score) or score[0] < -_GIVE_UP:
        return 0
    total = np.add.accumulate(score, dtype=np.float64)
    lost = total < np.maximum.accumulate(np.maximum(total, 0)) - _GIVE_UP
    best = int(total[: lost.argmax() or None].argmax())
    return best + 1 if total[best] > 0 else 0


def _skirt(spectrum: Floats, level: float, width: int) -> int:
    """How many bins beyond a burst's edge hold its falling skirt."""
    side = spectrum[: 2 * width + 2]
    if not len(side) or side[0] < 0.3:
        return 1
    ended = (side < 0.3) | (side > np.minimum(4 * np.minimum.accumulate(side) + 1, level / 2))
    return 1 + (int(ended.argmax()) if ended.any() else len(side))


def _without_shadows(boxes: list[Box]) -> list[Box]:
    """Drop the side lobes, mirror images and key clicks of much stronger bursts."""
    if len(boxes) < 2:
        return boxes
    start, stop, low, high, snr = np.array(boxes).T[:5]
    slack = np.maximum(2.0, 0.06 * (stop - start))
    same_start, same_stop = (abs(edge[:, None] - edge) <= slack for edge in (start, stop))
    within = (start[:, None] >= start - slack) & (stop[:, None] <= stop + slack)
    click = ((stop - start) <= 3)[:, None] & (same_start | same_stop)
    gap = np.maximum(low[:, None] - high, low - high[:, None])
    beside = gap < np.maximum(high - low, (high - low)[:, None])
    ratio = snr / snr[:, None]
    shadow = (ratio > 12) & ((same_start & same_stop) | (within & click))
    shadow |= (ratio > 100) & within & beside
    return [box for box, dropped in zip(boxes, shadow.any(axis=1), strict=True) if not dropped]
