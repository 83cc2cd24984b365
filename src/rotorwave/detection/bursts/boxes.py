"""Finding rectangles of excess power in a grid of cells whose noise has mean 1.

From the strongest tile a rectangle is grown by likelihood, alternately in frequency and time, then
blanked. Narrow peaks go first, so that a hop is not lost under a weaker packet; then tiles of
several shapes, the widest first.
"""

import math
from functools import cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from rotorwave.core.jit import compiled, subroutine
from rotorwave.detection.bursts.edges import Profiles, fit_band, fit_time, skirt
from rotorwave.detection.bursts.grid import CellGrid
from rotorwave.detection.bursts.profiles import (
    BOX,
    Boxes,
    Edges,
    Widths,
    area,
    background,
    independent_powers,
    mean_spectrum,
    row_total,
)
from rotorwave.detection.bursts.tiles import tiles_above
from rotorwave.detection.bursts.tones import continuation, second_tone
from rotorwave.dsp.gamma import mean_quantile, normal_deviate
from rotorwave.dsp.types import Floats, Indices

# Half a tile, as (columns, bins): video and DroneID, 802.11 packets, wide and narrow hops.
_HALF_TILES = ((8, 32), (1, 32), (4, 4), (16, 1), (1, 4), (2, 1))
_HALF_PEAK_TILE, _LEAST_PEAK = (2, 2), 3.0
FALSE_ALARM_CHANCE = 1e-9
_DEVIATE = -NormalDist().inv_cdf(FALSE_ALARM_CHANCE)
# The floor is an estimate, and its error does not average away in a large tile.
_FLOOR_MARGIN = 1.03
_WIDE_HZ, _BACKGROUND_STEP_HZ = 3.5e6, 1e6
# The widest LoRa, and what an oven sweeps in two columns.
_JUMP_HZ, _TONE_HZ = 1.7e6, 1e6
# What the window adds to a band.
_SPARE_BINS = 4
_MAX_BOXES, _MAX_PIECES, _MAX_ROUNDS, _REFITS = 800, 64, 60, 4


def widths_of(grid: CellGrid) -> Widths:
    wide, step, jump, tone = (
        round(hz / grid.bin_hz) for hz in (_WIDE_HZ, _BACKGROUND_STEP_HZ, _JUMP_HZ, _TONE_HZ)
    )
    return Widths(wide, min(step, grid.bins // 8), jump, min(tone + 3, grid.bins // 3))


def find_boxes(
    excess: Floats, searched: slice, widths: Widths, unfinished: Boxes
) -> tuple[Boxes, Indices]:
    """The boxes that reach into the ``searched`` columns, and what was blanked for them.

    The first boxes are the ``unfinished`` ones, fitted anew. A blank is (start, stop, low, high,
    box). ``excess`` is changed.
    """
    if excess.ndim != 2 or excess.shape[1] % 32 or not excess.flags.c_contiguous:
        raise ValueError(f"Cells of shape {excess.shape} are no grid.")
    boxes, blanks = np.zeros(_MAX_BOXES, BOX), np.empty((4 * _MAX_BOXES, 5), np.intp)
    known, counts = len(unfinished), np.array([len(unfinished), 0])
    boxes[:known] = unfinished
    tails = np.minimum(np.maximum(boxes["tail"][:known], 0), np.repeat(excess.shape, 2))
    narrow = tails[:, 3] - tails[:, 2] <= widths.wide

    def take(seeds: Indices, places: Indices, least: float, on_top: bool) -> None:
        if len(seeds):
            _take_all(excess, seeds, places, least, on_top, *widths, boxes, blanks, counts)

    def search(half: tuple[int, int], least: float, step: int) -> None:
        seeds = tiles_above(excess[searched.start : searched.stop + half[0]], half, least, step)
        if len(seeds):
            seeds[:, :2] += searched.start
            take(seeds, np.full(len(seeds), -1), least, bool(step))

    take(tails[narrow], np.flatnonzero(narrow), 0.0, True)
    search(_HALF_PEAK_TILE, _LEAST_PEAK, widths.step)
    take(tails[~narrow], np.flatnonzero(~narrow), 0.0, False)
    for half in _HALF_TILES:
        search(half, _tile_threshold(*half), 0)
    return boxes[: counts[0]], blanks[: counts[1]]


def are_significant(boxes: Boxes) -> NDArray[np.bool_]:
    """Whether noise would give such a box no more often than it gives a tile."""
    significant = np.empty(len(boxes), bool)
    _test(boxes, significant)
    return significant


@compiled
def _test(boxes: Boxes, significant: NDArray[np.bool_]) -> None:
    for n in range(len(boxes)):
        box = boxes[n]
        powers = independent_powers(max(box["stop"] - box["start"], 1.0), box["high"] - box["low"])
        significant[n] = normal_deviate(powers, (1 + box["snr"]) / _FLOOR_MARGIN) > _DEVIATE


@cache
def _tile_threshold(columns: int, bins: int) -> float:
    """The mean excess that noise seldom passes, in a tile of twice this size each way."""
    powers = independent_powers(2 * columns, 2 * bins)
    return _FLOOR_MARGIN * mean_quantile(powers, FALSE_ALARM_CHANCE) - 1


@compiled
def _take_all(
    excess: Floats,
    seeds: Indices,
    places: Indices,
    least: float,
    on_top: bool,
    wide: int,
    step: int,
    jump: int,
    tone: int,
    boxes: Boxes,
    blanks: Indices,
    counts: Indices,
) -> None:
    """Grow each seed into the box at its place, or into a new one if that is -1."""
    a, b = np.empty((5, excess.shape[1]), np.float32), np.ones((4, len(excess)), np.float32)
    running = np.empty((2, max(excess.shape) + 1))
    work = Profiles(a[0], a[1], a[2], a[3], a[4], b[0], b[1], b[2], b[3], running)
    widths = Widths(wide, step, jump, tone)
    for n in range(len(seeds)):
        start, stop, low, high = seeds[n, 0], seeds[n, 1], seeds[n, 2], seeds[n, 3]
        place, seed = places[n], (start, stop, low, high)
        if start >= stop or low >= high or counts[1] + _MAX_PIECES > len(blanks):
            continue
        if place < 0:
            (power, seen), cells = _seen_power(excess, seed), (stop - start) * (high - low)
            # Tiles that are now half blanked are left to their neighbours and to smaller shapes.
            if counts[0] == len(boxes) or 2 * seen <= cells or power <= least * cells:
                continue
            place = counts[0]
            counts[0] += 1
        room = blanks[counts[1] :]
        pieces = _take(excess, seed, on_top, widths, work, boxes[place], room)
        room[:pieces, 4] = place
        counts[1] += pieces


@subroutine
def _seen_power(excess: Floats, seed: Edges) -> tuple[float, float]:
    start, stop, low, high = seed
    power = seen = 0.0
    for column in range(start, stop):
        more = row_total(excess, column, low, high)
        power, seen = power + more[0], seen + more[1]
    return power, seen


@subroutine
def _take(
    excess: Floats,
    seed: Edges,
    on_top: bool,
    widths: Widths,
    work: Profiles,
    box: np.void,
    blanks: Indices,
) -> int:
    """Grow a tile into a box and blank it. A wide sweep is taken in pieces, to spare the rest."""
    if box["snr"] and seed[3] - seed[2] <= widths.wide:
        # The band that an unfinished box had is surer than what its last few columns show.
        start, stop, _ = fit_time(excess, seed, widths, work)
        seed = start, stop, seed[2], seed[3]
    _put(blanks[0], seed)
    piece, pieces, energy = 0, 1, 0.0
    while piece < pieces:
        seed = blanks[piece, 0], blanks[piece, 1], blanks[piece, 2], blanks[piece, 3]
        if piece and _seen_power(excess, seed)[0] < _LEAST_PEAK * (seed[1] - seed[0]):
            piece += 1
            continue
        edges, level, swept, pieces = _grow(
            excess, seed, box["swept"], on_top, widths, work, blanks, pieces
        )
        start, stop, low, high = edges
        mean_spectrum(excess, start, stop, work.clear, work.spectrum, work.seen)
        box["swept"] = swept
        _measure(excess, edges, level, widths, work, box, piece == 0)
        work.free[start:stop], energy = 0, energy + level * (stop - start) * (high - low)
        under = background(work.spectrum, low, high, widths.step) * (high - low <= widths.wide)
        first = max(low - skirt(work.spectrum, low - 1, -1, level, high - low, under), 0)
        last = min(high + skirt(work.spectrum, high, 1, level, high - low, under), excess.shape[1])
        # The columns in which it starts and ends are only partly filled.
        start, stop = max(start - 1, 0), min(stop + 1, len(excess))
        for column in range(np.uintp(start), np.uintp(stop)):
            for k in range(np.uintp(first), np.uintp(last)):
                excess[column, k] = 0
        _put(blanks[piece], (start, stop, first, last))
        piece += 1
    work.free[:] = 1
    if pieces > 1:
        box["snr"] = energy / area(box)
    return pieces


@subroutine
def _grow(
    excess: Floats,
    seed: Edges,
    swept: bool,
    on_top: bool,
    widths: Widths,
    work: Profiles,
    pending: Indices,
    count: int,
) -> tuple[Edges, float, bool, int]:
    """The edges and level, and whether the tone moved. Where it moves too far is left pending."""
    start, stop, low, high = seed
    work.clear[start:stop], level, unsettled = 1, 0.0, 0
    for _ in range(_MAX_ROUNDS):
        low, high = fit_band(excess, (start, stop, low, high), swept, on_top, widths, work)
        before = start, stop
        start, stop, level = fit_time(excess, (start, stop, low, high), widths, work)
        edges, moved = (start, stop, low, high), abs(start - before[0]) + abs(stop - before[1])
        if moved > 0.2 * (stop - start) and unsettled < _REFITS:
            unsettled += 1
            continue
        if high - low > widths.wide:
            break
        lowest, highest = second_tone(excess, edges, level, widths, work)
        first, last = (low, high) if lowest == highest else (min(low, lowest), max(high, highest))
        if last - first > widths.jump + _SPARE_BINS:
            first, last = low, high
        waiting = count
        for step in (-1, 1):
            part = continuation(excess, edges, level, step, widths, work)
            if part[0] == part[1]:
                continue
            if max(last, part[3]) - min(first, part[2]) <= widths.jump + _SPARE_BINS:
                first, last = min(first, part[2]), max(last, part[3])
            elif 2 * max(part[2] - high, low - part[3]) <= widths.tone and waiting < _MAX_PIECES:
                _put(pending[waiting], part)
                waiting += 1
        if last - first == high - low:
            return edges, level, swept or waiting > count, waiting
        low, high, swept, unsettled = first, last, True, 0
    return (start, stop, low, high), level, swept, count


@subroutine
def _put(row: Indices, edges: Edges) -> None:
    row[0], row[1], row[2], row[3] = edges


@subroutine
def _measure(
    excess: Floats,
    edges: Edges,
    level: float,
    widths: Widths,
    work: Profiles,
    box: np.void,
    first_piece: bool,
) -> None:
    """Refine the edges to fractions of a cell, and make the box take them in."""
    start, stop, low, high = edges
    begin, end, spectrum = float(start), float(stop), work.spectrum
    # The power in the outermost columns says how much of them the burst fills.
    if stop - start > 2 and level * math.sqrt(independent_powers(1.0, float(high - low))) > 4:
        begin += 1 - _filled(work, start, level) - _filled(work, start - 1, level)
        end -= 1 - _filled(work, stop - 1, level) - _filled(work, stop, level)
    # A tone's band has grown to wherever it might have gone. It ends where the tone really went.
    for _ in range(high - low - 2 if box["swept"] else 0):
        if spectrum[low] < min(level / 10, spectrum[high - 1]):
            low += 1
        elif spectrum[high - 1] < level / 10:
            high -= 1
    level *= (edges[3] - edges[2]) / (high - low)
    weight = moment = 0.0
    for k in range(low, high if high - low < widths.wide and not box["swept"] else low):
        weight += max(spectrum[k], 0)
        moment += max(spectrum[k], 0) * (k - (low + high - 1) / 2)
    shift = moment / weight if weight else 0.0
    if first_piece or begin < box["start"]:
        box["start"], box["start_hidden"] = begin, start == 0 or not work.clear[start - 1]
    if first_piece or end > box["stop"]:
        box["stop"], box["stop_hidden"] = end, stop == len(excess) or not work.clear[stop]
        _put(box["tail"], edges)
    box["low"] = low + shift if first_piece else min(box["low"], low)
    box["high"] = high + shift if first_piece else max(box["high"], high)
    if first_piece:
        below, above = max(low - 2, 0), min(high + 1, len(spectrum) - 1)
        middle = excess[(start + stop) // 2]
        box["snr"], box["flanked"] = level, middle[below] == 0 or middle[above] == 0


@subroutine
def _filled(work: Profiles, column: int, level: float) -> float:
    if not (0 <= column < len(work.envelope) and work.clear[column]):
        return 0.0
    return min(max(work.envelope[column] / level, 0.0), 1.0)
