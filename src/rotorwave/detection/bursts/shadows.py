"""Boxes that are no bursts of their own: side lobes, clicks, images and echoes' peaks."""

import numpy as np

from rotorwave.core.jit import compiled, subroutine
from rotorwave.detection.bursts.edges import CONTRAST
from rotorwave.detection.bursts.profiles import Boxes
from rotorwave.dsp.types import Mask

# How much weaker a box must be to pass for a shadow, if it keeps a burst's time or only lies
# within it. Receivers' images and transmitters' side lobes are 20 dB down and more.
_SAME_TIME_RATIO, _WITHIN_RATIO = 12.0, 100.0
_CLICK_COLUMNS, _SLACK_COLUMNS = 3, 2


@compiled
def are_shadows(boxes: Boxes, others: Boxes, bins: int, wide: int) -> Mask:
    """Which of ``boxes`` one of ``others`` explains."""
    shadows = np.zeros(len(boxes), np.bool_)
    for n in range(len(boxes)):
        for other in others:
            late, early = boxes[n]["start"] - other["start"], other["stop"] - boxes[n]["stop"]
            slack = _SLACK_COLUMNS + 0.06 * min(other["stop"] - other["start"], 100.0)
            if min(late, early) >= -slack:
                at_an_end = min(abs(late), abs(early)) <= _SLACK_COLUMNS
                shadows[n] |= _explains(
                    other, boxes[n], max(late, early) <= slack, at_an_end, bins, wide
                )
    return shadows


@subroutine
def _explains(
    burst: np.void, box: np.void, same_time: bool, at_an_end: bool, bins: int, wide: int
) -> bool:
    """The box lies within the burst's time."""
    width, own_width = burst["high"] - burst["low"], box["high"] - box["low"]
    gap = max(box["low"] - burst["high"], burst["low"] - box["high"])
    ratio = burst["snr"] / box["snr"]
    brief = box["stop"] - box["start"] <= _CLICK_COLUMNS
    # A symbol that is a chirp gathers a wide burst's power in a part of its band.
    if brief and gap <= 2 - own_width and width > max(wide, own_width):
        return bool(ratio * width / own_width > 1 / CONTRAST)
    if gap <= 1 - own_width and width > own_width and burst["swept"] and width <= wide:
        return bool(ratio * width / own_width > 1 / CONTRAST)
    if gap <= 1 - own_width and width > 2 * own_width and not burst["swept"]:
        return bool(ratio > 1 / CONTRAST or (same_time and ratio > 1 / _SAME_TIME_RATIO))
    # Skirts wrap round the band's edge, and an image lies across the centre.
    beside = min(gap, bins - gap - width - own_width) < max(width, own_width)
    mirrored = burst["low"] + box["low"] < bins + 1 < burst["high"] + box["high"]
    # A side lobe keeps the burst's time as far as it can be seen.
    cut_short = beside and at_an_end and (box["start_hidden"] or box["stop_hidden"])
    if ratio > _SAME_TIME_RATIO and (
        same_time or (cut_short and own_width < width) or (brief and at_an_end)
    ):
        return True
    # Splatter is wider than its burst, and so is told from a weak packet by its whole power.
    if own_width > 1.2 * width or (brief and burst["swept"]):
        return bool(beside and ratio * min(width / own_width, 1.0) > _SAME_TIME_RATIO)
    return bool(ratio > _WITHIN_RATIO and (beside or mirrored))
