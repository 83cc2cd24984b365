"""Following a tone that moves: a slow chirp, slow frequency keying, an oven's magnetron.

Such a burst is narrow at any moment, and its power is constant. So where a box ends and the same
power appears beside it at once, the burst has only moved.
"""

import math

import numpy as np

from rotorwave.core.jit import compiled, subroutine
from rotorwave.detection.bursts.edges import CONTRAST, Profiles
from rotorwave.detection.bursts.profiles import (
    GIVE_UP,
    Boxes,
    Edges,
    Widths,
    area,
    background,
    independent_powers,
    mean_spectrum,
    total,
)
from rotorwave.dsp.types import Floats, Indices, Mask

# In standard deviations of the noise. Over the bins that are tried, a chance of about 10⁻⁴.
_SIGNIFICANT = 4.5
_MOST_COLUMNS, _BRIEF_COLUMNS = 128, 4


@subroutine
def continuation(
    excess: Floats, edges: Edges, level: float, step: int, widths: Widths, work: Profiles
) -> Edges:
    """Where the power goes after a box, or with a ``step`` of -1 before it. Empty if nowhere."""
    start, stop, low, high = edges
    power = level * (high - low)
    count = max(2, math.ceil(min((16 / power) ** 2, 1e6)))
    first = stop if step > 0 else start - count
    if count > min(_MOST_COLUMNS, max(stop - start, 2)) or not 0 <= first <= len(excess) - count:
        return first, first, low, low
    after, before, trim = work.part, work.other, int(stop - start > count)
    own = stop - trim - count if step > 0 else start + trim
    mean_spectrum(excess, first, first + count, work.free, after, work.part_seen)
    mean_spectrum(excess, own, own + count, work.free, before, work.part_seen)
    lowest, highest = _new_tone(after, before, low, high, widths)
    moved = total(after, lowest, highest)
    now = moved + total(after, low, high)
    then = total(before, lowest, highest) + total(before, low, high)
    scatter = math.sqrt((high - low + highest - lowest + 2 * power) / count)
    conserved = abs(now - then) < 0.5 * max(power, total(before, low, high)) + 2 * scatter
    left = total(after, low, high) < 0.8 * then
    if conserved and left and moved > max(power / 5, _noise_limit(count, highest - lowest)):
        return first, first + count, lowest, highest
    return first, first, low, low


@subroutine
def second_tone(
    excess: Floats, edges: Edges, level: float, widths: Widths, work: Profiles
) -> tuple[int, int]:
    """A tone beside a box that is as strong, and starts and stops with it. Empty if none."""
    start, stop, low, high = edges
    part, seen, count = work.part, work.part_seen, (stop - start) // 3
    if count < 2:
        return low, low
    part[:] = 0
    lowest, highest = _new_tone(work.spectrum, part, low, high, widths)
    own, power = level * (high - low), total(work.spectrum, lowest, highest)
    if not max(own / 4, _noise_limit(stop - start, highest - lowest)) < power < 4 * own:
        return low, low
    for first in (start, stop - count):
        mean_spectrum(excess, first, first + count, work.clear, part, seen)
        if 3 * total(part, lowest, highest) < power:
            return low, low
    count = max(3, min(count, math.ceil((12 / power) ** 2)))
    for first in (start - 2 - count, stop + 2):
        mean_spectrum(excess, first, first + count, work.free, part, seen)
        if 3 * total(part, lowest, highest) > power:
            return low, low
    return lowest, highest


@compiled
def join_sweeps(boxes: Boxes, real: Mask, wide: int, tone: int, blanks: Indices) -> Mask:
    """Let each swept box take in the narrow ones that touch its ends. Returns which are left.

    They are where the tone faded, or was too weak to be followed from column to column.
    """
    left = real.copy()
    for n in range(len(boxes)):
        box, growing = boxes[n], left[n] and boxes[n]["swept"]
        while growing:
            growing = False
            for m in range(len(boxes)):
                if m != n and left[m] and _is_part(box, boxes[m], wide, tone):
                    _take_in(box, boxes[m])
                    left[m], growing = False, True
                    for blank in blanks:
                        blank[4] = n if blank[4] == m else blank[4]
    return left


@subroutine
def _is_part(box: np.void, part: np.void, wide: int, tone: int) -> bool:
    width = part["high"] - part["low"]
    # The ends of a weak box are uncertain.
    gap = 2 + GIVE_UP / independent_powers(1.0, width) / part["snr"] ** 2
    after, before = part["start"] - box["stop"], box["start"] - part["stop"]
    return bool(
        (part["swept"] or width <= wide)
        and -_BRIEF_COLUMNS <= max(after, before) <= gap
        and 2 * max(part["low"] - box["high"], box["low"] - part["high"]) <= tone
        and part["snr"] * width < 4 * box["snr"] * (box["high"] - box["low"])
    )


@subroutine
def _take_in(box: np.void, part: np.void) -> None:
    energy = box["snr"] * area(box) + part["snr"] * area(part)
    # A click at the burst's end says nothing of its band, nor does a faint one of its time.
    if part["stop"] - part["start"] > _BRIEF_COLUMNS:
        box["low"], box["high"] = min(box["low"], part["low"]), max(box["high"], part["high"])
    elif 30 * part["snr"] < box["snr"]:
        return
    if part["start"] < box["start"]:
        box["start"], box["start_hidden"] = part["start"], part["start_hidden"]
    if part["stop"] > box["stop"]:
        box["stop"], box["stop_hidden"] = part["stop"], part["stop_hidden"]
        for n in range(4):
            box["tail"][n] = part["tail"][n]
    box["snr"] = energy / area(box)


@subroutine
def _new_tone(now: Floats, then: Floats, low: int, high: int, widths: Widths) -> tuple[int, int]:
    """The bins of the tone that has gained most near a band. Empty if that is no tone."""
    peak, best = -1, 0.0
    for k in range(max(low - widths.jump, 1), min(high + widths.jump, len(now) - 1)):
        gain = total(now, k - 1, k + 2) + now[k] - max(total(then, k - 1, k + 2) + then[k], 0.0) / 2
        if gain > best and not low <= k < high:
            peak, best = k, gain
    if peak < 0:
        return low, low
    first, last = (0, low) if peak < low else (high, len(now))
    lowest, highest, least = peak, peak + 1, max(now[peak] / 8, 0.3)
    while lowest > first and now[lowest - 1] > least:
        lowest -= 1
    while highest < last and now[highest] > least:
        highest += 1
    stands_out = 1 + now[peak] > CONTRAST * (1 + background(now, lowest, highest, widths.step))
    crossed = background(now, min(low, lowest), max(high, highest), widths.step) > 0.5
    if highest - lowest > widths.tone or (crossed and not stands_out):
        return low, low
    return lowest, highest


@subroutine
def _noise_limit(columns: int, bins: int) -> float:
    if not bins:
        return math.inf
    powers = independent_powers(float(columns), float(bins))
    # The second term is for the gamma distribution's skew.
    return bins * (_SIGNIFICANT / math.sqrt(powers) + (_SIGNIFICANT**2 - 1) / (3 * powers))
