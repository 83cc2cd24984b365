"""Where a burst ends, in frequency and in time, by likelihood."""

from typing import NamedTuple

import numpy as np

from rotorwave.core.jit import subroutine
from rotorwave.detection.bursts.profiles import (
    GIVE_UP,
    Edges,
    Model,
    Widths,
    background,
    independent_powers,
    log_likelihood,
    mean_spectrum,
    model_of,
    reach,
    row_total,
    strongest_run,
    total,
)
from rotorwave.dsp.types import Doubles, Floats

# A strong burst's surroundings are taken to be this much weaker than it is, so that it ends at
# about a ninth of its level. Echoes notch a wide one deeper, and its level in time is surer.
_EDGE_RATIO, _WIDE_BAND_RATIO, _WIDE_TIME_RATIO = 30.0, 150.0, 8.0
# A narrow burst shows through a wide one that is this much weaker. Echoes explain less.
CONTRAST = 3.0
# Above this excess, a few cells tell whether a burst is on.
_STRONG = 2.0
_GROUP_BINS = 8


class Profiles(NamedTuple):
    """Scratch arrays: five along the bins, four along the columns, and two running sums.

    ``clear`` is 1 where the burst being fitted could be seen if it were there, and otherwise 0.
    ``free`` is 0 where it has a piece already, since a tone is in one place at a time.
    """

    spectrum: Floats
    seen: Floats
    part: Floats
    other: Floats
    part_seen: Floats
    envelope: Floats
    clear: Floats
    score: Floats
    free: Floats
    running: Doubles


@subroutine
def fit_band(
    excess: Floats, edges: Edges, swept: bool, on_top: bool, widths: Widths, work: Profiles
) -> tuple[int, int]:
    """The band of a ``swept`` tone only grows. A burst ``on_top`` may stand on a wide one."""
    start, stop, low, high = edges
    spectrum, seen, score = work.spectrum, work.seen, work.other
    mean_spectrum(excess, start, stop, work.clear, spectrum, seen)
    if high - low > 2 * widths.wide and total(spectrum, low, high) > _STRONG * (high - low):
        low, high = _one_of_two(excess, edges, widths.wide, work)
    if swept:
        level = max(total(spectrum, low, high) / (high - low), 1e-3)
    else:
        low, high, level = strongest_run(spectrum, seen, low, high, work.running)
    ratio = _WIDE_BAND_RATIO if high - low > widths.wide else _EDGE_RATIO
    surroundings = max(1.0, (1 + level) / ratio)
    under = 1 + background(spectrum, low, high, widths.step)
    if on_top and 1 + level > 2 * under > 3:
        surroundings = max(surroundings, 1.3 * under)
    if level > _STRONG and not swept:
        if stop - start >= 12:
            _keep_what_lasts(excess, (start, stop, low, high), level, work)
        if not on_top:
            _keep_what_keeps_time(excess, (start, stop, low, high), work)
    model = model_of(level, surroundings)
    # Empty subcarriers and the dip between two tones are no edge.
    least = -GIVE_UP / (1.5 + 0.15 * (high - low))
    per_cell = independent_powers(1.0, 100.0) / 100
    for k in range(len(spectrum)):
        score[k] = max(log_likelihood(spectrum[k], seen[k] * per_cell, model), least)
    return low - reach(score, low - 1, -1, -1)[0], high + reach(score, high, 1, len(score))[0]


@subroutine
def _one_of_two(excess: Floats, edges: Edges, wide: int, work: Profiles) -> tuple[int, int]:
    """If the box's band divides at one place just before it and just after, it holds two bursts."""
    start, stop, low, high = edges
    spectrum, part, seam = work.spectrum, work.part, 0
    for first in (start - 4, stop + 1):
        mean_spectrum(excess, first, first + 3, work.free, part, work.part_seen)
        earlier, seam, best, upper_goes_on = seam, 0, 0.0, False
        for k in range(low + wide, high - wide + 1, _GROUP_BINS // 2):
            lower = total(part, low, k) / total(spectrum, low, k)
            upper = total(part, k, high) / total(spectrum, k, high)
            if _differ(lower, upper) and abs(upper - lower) > best:
                seam, best, upper_goes_on = k, abs(upper - lower), upper > lower
        if not seam or (earlier and abs(seam - earlier) > wide):
            return low, high
    return (low, min(seam, earlier)) if upper_goes_on else (max(seam, earlier), high)


@subroutine
def _differ(share: float, other: float) -> bool:
    """Whether of two bands, with these shares of their power left, one is off and one is on."""
    return min(share, other) < 0.15 and 0.5 < max(share, other) < 2


@subroutine
def _keep_what_lasts(excess: Floats, edges: Edges, level: float, work: Profiles) -> None:
    """What lies beside a burst at only one of its ends is another burst, not its edge or skirt."""
    start, stop, low, high = edges
    spectrum, part, seen, count = work.spectrum, work.part, work.part_seen, (stop - start) // 4
    for first in (start + 1, stop - 1 - count):
        mean_spectrum(excess, first, first + count, work.clear, part, seen)
        if 2 * total(part, low, high) > level * (high - low):
            for k in range(len(spectrum)):
                if 2 * seen[k] > count and not low <= k < high:
                    spectrum[k] = min(spectrum[k], 0.2 + 3 * max(part[k], 0))


@subroutine
def _keep_what_keeps_time(excess: Floats, edges: Edges, work: Profiles) -> None:
    """What goes on where the burst has stopped, or stops where it goes on, is another burst."""
    start, stop, low, high = edges
    spectrum, part, seen = work.spectrum, work.part, work.part_seen
    for first in (start - 4, stop + 1):
        mean_spectrum(excess, first, first + 3, work.free, part, seen)
        own = total(part, low, high) / total(spectrum, low, high)
        for k in range(
            0, len(spectrum) if total(seen, low, high) > 2 * (high - low) else 0, _GROUP_BINS
        ):
            last = k + _GROUP_BINS
            power = total(spectrum, k, last)
            beside = (last <= low or high <= k) and total(seen, k, last) > 2 * _GROUP_BINS
            if (
                beside
                and power > _STRONG * _GROUP_BINS
                and _differ(own, total(part, k, last) / power)
            ):
                spectrum[k:last] = 0


@subroutine
def fit_time(
    excess: Floats, edges: Edges, widths: Widths, work: Profiles
) -> tuple[int, int, float]:
    """The start, stop and level. Leaves the envelope, and where it is clear, in ``work``."""
    start, stop, low, high = edges
    envelope, clear, score, wide = work.envelope, work.clear, work.score, high - low > widths.wide
    for column in range(start, stop):
        power, seen = row_total(excess, column, low, high)
        envelope[column] = power / max(seen, 1.0)
        under = 0.0 if wide else background(excess[column], low, high, widths.step)
        clear[column] = seen > 0 and (under < 1 or 1 + envelope[column] > CONTRAST * (1 + under))
    if not total(clear, start, stop):
        clear[start:stop] = 1
    first, last, level = strongest_run(envelope, clear, start, stop, work.running)
    model = model_of(level, max(1.0, (1 + level) / (_WIDE_TIME_RATIO if wide else _EDGE_RATIO)))
    # The run may span a pause between two packets, so growth starts from one column.
    anchor = first
    _score_columns(excess, (first, last), (low, high), level, model, widths, work)
    for column in range(first, last):
        anchor = column if score[column] > score[anchor] else anchor
    while True:
        before, closed = reach(score, anchor - 1, -1, first - 1)
        after, ended = reach(score, anchor + 1, 1, last)
        more = 8 + (last - first) // 2
        earlier = first if closed else max(first - more, 0)
        later = last if ended else min(last + more, len(excess))
        if earlier == first and later == last:
            break
        for columns in ((earlier, first), (last, later)):
            _score_columns(excess, columns, (low, high), level, model, widths, work)
        first, last = earlier, later
    start, stop = anchor - before, anchor + 1 + after
    clear[anchor], power = 1, 0.0
    for column in range(start, stop):
        power += envelope[column] * clear[column]
    return start, stop, max(power / total(clear, start, stop), 1e-9)


@subroutine
def _score_columns(
    excess: Floats,
    columns: tuple[int, int],
    band: tuple[int, int],
    level: float,
    model: Model,
    widths: Widths,
    work: Profiles,
) -> None:
    (low, high), wide = band, band[1] - band[0] > widths.wide
    per_cell = independent_powers(1.0, float(high - low)) / (high - low)
    for column in range(columns[0], columns[1]):
        power, seen = row_total(excess, column, low, high)
        mean = power / max(seen, 1.0)
        score, clear = log_likelihood(mean, seen * per_cell, model), 2 * seen >= high - low
        under = 0.0 if wide or score < 0 else background(excess[column], low, high, widths.step)
        crossed = under > (0.5 if level > 2 * _STRONG else 1.0)
        if not work.free[column]:
            score = -GIVE_UP
        elif crossed and mean < min(level / 2, 2 * CONTRAST * (1 + under)):
            score = -GIVE_UP / 2
        elif crossed and (1 + mean < CONTRAST * (1 + under) or mean > 2 * (level + under)):
            score, clear = -model[3], False
        elif mean > (3 if wide else 6) * (1 + level):
            # A much stronger stretch is another transmitter's.
            score, clear = -1.0, False
        elif (
            wide
            and score > 0
            and level > _STRONG
            and _lacks_a_quarter(excess, column, band, work.spectrum)
        ):
            # A chirp among a burst's symbols does this too, but not for long.
            score = -GIVE_UP / 3.5
        work.envelope[column], work.score[column], work.clear[column] = mean, score, clear


@subroutine
def _lacks_a_quarter(excess: Floats, column: int, band: tuple[int, int], spectrum: Floats) -> bool:
    """Whether part of the band has gone quiet, so that the rest holds a neighbour's burst."""
    low, high = band
    for quarter in range(4):
        first, last = low + (high - low) * quarter // 4, low + (high - low) * (quarter + 1) // 4
        usual = total(spectrum, first, last) / (last - first)
        power, seen = row_total(excess, column, first, last)
        if usual > _STRONG and 2 * seen > last - first and 8 * power < usual * seen:
            return True
    return False


@subroutine
def skirt(spectrum: Floats, first: int, step: int, level: float, width: int, under: float) -> int:
    """How many bins beyond a burst's edge hold its falling skirt, above what lies ``under`` it."""
    lowest, count = np.inf, 0
    while count < 2 * width + 2 and 0 <= first + step * count < len(spectrum):
        value = spectrum[first + step * count]
        lowest = min(lowest, value)
        if value < 0.3 + 1.5 * under or value > min(4 * lowest + 1, level / 2):
            break
        count += 1
    return 1 + count
