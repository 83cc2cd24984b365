"""The waterfall's recent past, in bounded memory, for browsers to fetch at their own pace.

Nothing is pushed to a browser, so a stalled one holds no queue and delays nobody.
"""

import base64
import itertools
import math
import threading
from collections import deque
from typing import Any

import numpy as np

from rotorwave.detection import Detection
from rotorwave.detection.bursts.grid import pool_rows
from rotorwave.detection.detector import SearchedBatch
from rotorwave.detection.results import UNKNOWN
from rotorwave.monitoring.events import Observer
from rotorwave.monitoring.sources.source import Source

SPAN_S = 8.0
# The colour scale, in dB above the noise floor.
LOWEST_DB, HIGHEST_DB = -3.0, 30.0

_ROW_S, _MOST_BINS = 0.01, 512
# Power is averaged over this many columns, and a row shows the highest such mean.
_AVERAGED_COLUMNS = 16
_MOST_ITEMS, _MOST_HOPS = 2000, 16


class Board(Observer):
    def __init__(self, source: Source) -> None:
        self._about = {
            "source": source.name,
            "simulated": source.simulated,
            "sample_rate_hz": source.sample_rate_hz,
            "span_s": SPAN_S,
            "scale_db": (LOWEST_DB, HIGHEST_DB),
        }
        self._lock = threading.Lock()
        self._numbers = itertools.count(1)
        # Strips of waterfall and boxes, each with its number and the time at which it ends.
        self._items: deque[tuple[int, float, dict[str, Any]]] = deque(maxlen=_MOST_ITEMS)
        self._time_s = 0.0

    def on_batch(self, center_hz: float | None, look: SearchedBatch) -> None:
        self._time_s = look.stop_s
        if len(look.cells) < _AVERAGED_COLUMNS:
            return
        pixels = _pixels(look)
        self._add(
            look.stop_s,
            kind="strip",
            center_hz=center_hz,
            start_s=look.start_s,
            bins=pixels.shape[1],
            pixels=base64.b64encode(pixels.tobytes()).decode(),
        )

    def on_detections(self, center_hz: float | None, detections: list[Detection]) -> None:
        if boxes := _boxes(detections):
            self._add(self._time_s, kind="boxes", center_hz=center_hz, boxes=boxes)

    def news(self, since: int) -> dict[str, Any]:
        """All that was drawn after item ``since``."""
        with self._lock:
            items = [item for at, _, item in self._items if at > since]
            return {**self._about, "next": next(self._numbers), "items": items}

    def _add(self, stop_s: float, **item: Any) -> None:
        with self._lock:
            self._items.append((next(self._numbers), stop_s, {**item, "stop_s": stop_s}))
            while self._items[0][1] < stop_s - SPAN_S:
                self._items.popleft()


def _pixels(look: SearchedBatch) -> np.ndarray:
    """Shape (rows, bins), from the transform that the detector has already made."""
    means = pool_rows(look.cells, _AVERAGED_COLUMNS)
    rows = min(len(means), 2 ** max(0, round(math.log2((look.stop_s - look.start_s) / _ROW_S))))
    bins = min(means.shape[1], _MOST_BINS)
    peaks = means[: len(means) // rows * rows].reshape(rows, -1, means.shape[1]).max(axis=1)
    peaks = peaks.reshape(rows, bins, -1).max(axis=2)
    ratio = peaks / (_AVERAGED_COLUMNS * np.median(look.floor))
    level = (10 * np.log10(np.maximum(ratio, 1e-3)) - LOWEST_DB) / (HIGHEST_DB - LOWEST_DB)
    return (255 * level.clip(0, 1)).astype(np.uint8)


def _boxes(detections: list[Detection]) -> list[dict[str, Any]]:
    """A pixel is longer than most bursts, so those on one channel are drawn as one box."""
    boxes: list[dict[str, Any]] = []
    by_link: dict[tuple[str, bool, bool, bool], list[dict[str, Any]]] = {}
    for found in detections:
        if found.link == UNKNOWN and found.hops and not found.suspect:
            continue
        alike = by_link.setdefault((found.link, found.drone, found.suspect, found.hops), [])
        middle_hz = (found.low_hz + found.high_hz) / 2
        same = (box for box in alike if box["low_hz"] < middle_hz < box["high_hz"])
        if box := None if found.hops else next(same, None):
            box["start_s"] = min(box["start_s"], found.start_s)
            box["stop_s"] = max(box["stop_s"], found.stop_s)
        elif len(alike) < _MOST_HOPS:
            keys = ("link", "drone", "suspect", "hops", "start_s", "stop_s", "low_hz", "high_hz")
            alike.append({key: getattr(found, key) for key in keys})
            boxes.append(alike[-1])
    return boxes
