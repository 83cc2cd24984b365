"""Pairing found boxes with true ones, and average precision, both as COCO defines them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rotorwave.dsp.types import Doubles, Indices, Mask
from rotorwave.evaluation.detection.boxes import Box

_RECALL_STEPS = np.linspace(0, 1, 101)

# The true and the found boxes of one recording or image.
Sheet = tuple[Sequence[Box], Sequence[Box]]


@dataclass(frozen=True, eq=False)
class Matches:
    """``recalled`` and ``overlapped`` are of the true boxes, ``right`` and ``stray`` of the found.

    A true box is overlapped if a found one touches it. A found one is stray if it touches none.
    """

    truth: Sequence[Box]
    found: Sequence[Box]
    recalled: Mask
    overlapped: Mask
    right: Mask
    stray: Mask

    @property
    def precision(self) -> float | None:
        return share(self.right)

    @property
    def recall(self) -> float | None:
        return share(self.recalled)

    @property
    def average_precision(self) -> float | None:
        """The mean, over 101 recalls, of the best precision at that recall or a higher one."""
        if not self.truth:
            return None
        hits = self.right[_best_first(self.found)].cumsum()
        precision = np.append(hits / np.arange(1, len(hits) + 1), 0)
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        return float(envelope[(hits / len(self.truth)).searchsorted(_RECALL_STEPS)].mean())


def share(marks: Mask) -> float | None:
    return float(marks.mean()) if len(marks) else None


def match(sheets: Sequence[Sheet], min_iou: float) -> Matches:
    """Each found box, the surest first, takes the free true box that it overlaps most."""
    columns: list[list[Mask]] = [[np.empty(0, bool)] for _ in range(4)]
    for truth, found in sheets:
        recalled, overlapped = np.zeros((2, len(truth)), bool)
        right, stray = np.zeros((2, len(found)), bool)
        for row, others, ious in overlaps(truth, found):
            overlapped[others], stray[row] = True, not len(others)
            free = np.where(recalled[others], 0, ious)
            if len(others) and free.max() >= min(min_iou, 1 - 1e-10):
                recalled[others[free == free.max()].max()] = right[row] = True
        for column, marks in zip(columns, (recalled, overlapped, right, stray), strict=True):
            column.append(marks)
    truth, found = ([box for sheet in sheets for box in sheet[side]] for side in (0, 1))
    return Matches(truth, found, *map(np.concatenate, columns))


def overlaps(truth: Sequence[Box], found: Sequence[Box]) -> Iterator[tuple[int, Indices, Doubles]]:
    """Each found box's row, the surest first, with the true boxes that it touches and their IoU."""
    edges = np.array([box[:4] for box in truth], float).reshape(-1, 4)
    by_start = edges[:, 0].argsort()
    starts, stops, lows, highs = edges[by_start].T
    # Only a run of the sorted boxes can reach a given time, so the work grows linearly.
    reach = np.maximum.accumulate(stops)
    for row in _best_first(found):
        box = found[row]
        near = slice(reach.searchsorted(box.start, "right"), starts.searchsorted(box.stop))
        length = np.minimum(stops[near], box.stop) - np.maximum(starts[near], box.start)
        # A true box without edges takes the found one's, and so is compared by time alone.
        height = np.fmin(highs[near], box.high) - np.fmax(lows[near], box.low)
        own_height = np.nan_to_num(highs[near] - lows[near], nan=box.high - box.low)
        touched = (length > 0) & (height > 0)
        shared = (length * height)[touched]
        areas = ((stops[near] - starts[near]) * own_height)[touched]
        union = areas + (box.stop - box.start) * (box.high - box.low) - shared
        yield int(row), by_start[near][touched], shared / union


def _best_first(boxes: Sequence[Box]) -> Indices:
    return np.argsort([-box.score for box in boxes], kind="stable")
