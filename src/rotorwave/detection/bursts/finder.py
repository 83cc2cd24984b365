"""From each batch's cells, in order, to its floor and bursts.

A batch is searched in a window with a margin of its neighbours' columns. A box that goes on past
the batch's end is fitted anew in the next window, and so is reported once, when it has ended.
"""

import numpy as np

from rotorwave.core.jit import compiled
from rotorwave.detection.bursts.boxes import are_significant, find_boxes, widths_of
from rotorwave.detection.bursts.burst import PASSBAND_EDGE, SPUR_BINS, Burst
from rotorwave.detection.bursts.floor import Floor
from rotorwave.detection.bursts.gain import gain_between, without_steps
from rotorwave.detection.bursts.grid import BATCH_COLUMNS, CellGrid
from rotorwave.detection.bursts.profiles import BOX, Boxes
from rotorwave.detection.bursts.shadows import are_shadows
from rotorwave.detection.bursts.spectrogram import Spectrogram
from rotorwave.detection.bursts.tones import join_sweeps
from rotorwave.dsp.running import neighbours
from rotorwave.dsp.types import Floats, Indices

# A weak burst may have begun long before the tile that shows it.
_COLUMNS_BEHIND, _COLUMNS_AHEAD = 256, 128
# The longest LoRaWAN packet is shorter. What lasts longer is a steady signal, and joins the floor.
LONGEST_BURST_S = 4.0


class BurstFinder:
    """Call `update_floor` and then `find` for each batch. One that none follows ends a stretch."""

    def __init__(self, grid: CellGrid, *, real_samples: bool) -> None:
        self._grid, self._real_samples = grid, real_samples
        self._floor, self._widths = Floor(grid), widths_of(grid)
        self._level: Floats | None = None
        self._window = np.empty((_COLUMNS_BEHIND + BATCH_COLUMNS + _COLUMNS_AHEAD, grid.bins), "f4")
        self._start_afresh()

    def update_floor(
        self, now: Spectrogram, following: Spectrogram | None
    ) -> tuple[Floats, Floats]:
        """The batch's cells, without any step of gain, and their floor."""
        earlier = now.level if self._level is None else self._level
        level = self._level = now.level if now.shows_gain else earlier
        later = following.level if following and following.shows_gain else level
        before, after = (gain_between(level, other) for other in (earlier, later))
        self._cells = without_steps(now.cells, level, before, after)
        ahead = following.cells[:_COLUMNS_AHEAD] if following else now.cells[:0]
        self._ahead = without_steps(ahead, level, 1.0, after)
        return self._cells, self._floor.update(
            level, self._held, whole=len(now.cells) == BATCH_COLUMNS
        )

    def find(self, start_s: float, floor: Floats, dc_left: Floats) -> list[Burst]:
        """The bursts that have ended, in order of their starts."""
        floor = floor + dc_left * ~self._held
        first, last = len(self._behind), len(self._behind) + len(self._cells)
        self._searched_columns += len(self._cells)
        excess, scale = self._window[: last + len(self._ahead)], np.reciprocal(floor)
        _normalise(self._behind, scale * np.float32(self._floor.gain), excess[:first])
        _normalise(self._cells, scale, excess[first:last])
        _normalise(self._ahead, scale, excess[last:])
        self._blank_what_has_ended(excess)

        boxes, blanks = find_boxes(excess, slice(first, last), self._widths, self._unfinished)
        real, known = are_significant(boxes), len(self._unfinished)
        going_on = real[:known] & (
            boxes["stop"][:known] > self._unfinished["start"].clip(first) + 2
        )
        boxes[:known], real[:known] = _joined(self._unfinished, boxes[:known], going_on), True
        # What was still on, and has no fit now, has sunk into the floor.
        sunk = ~going_on & (boxes["stop"][:known] > first + _COLUMNS_AHEAD // 2)
        boxes["stop_hidden"][:known] |= sunk
        real = join_sweeps(boxes, real, self._widths.wide, self._widths.tone, blanks)
        lasting = (boxes["stop"] - boxes["start"]) * self._grid.column_s > LONGEST_BURST_S
        unfinished = real & (boxes["stop"] > last) & ~lasting
        ended = boxes[real & ~unfinished]
        casters = np.concatenate([boxes[real], self._recent])
        kept = ended[~are_shadows(ended, casters, self._grid.bins, self._widths.wide)]
        bursts = self._bursts_of(kept, start_s - first * self._grid.column_s, floor)
        if len(self._ahead):
            self._carry(ended, boxes, blanks, unfinished, last - _COLUMNS_BEHIND)
        else:
            self._start_afresh()
        return bursts

    def _blank_what_has_ended(self, excess: Floats) -> None:
        """A box that goes on keeps its cells from weaker ones."""
        kept = []
        for start, stop, low, high, goes_on in self._blanks.tolist():
            cells = excess[max(start, 0) : stop, low:high]
            if goes_on:
                kept.append((cells, cells.copy()))
            else:
                cells.fill(0)
        for cells, copy in reversed(kept):
            cells[:] = copy

    def _start_afresh(self) -> None:
        self._behind = self._cells = self._ahead = np.empty((0, self._grid.bins), np.float32)
        self._searched_columns = 0
        self._unfinished = self._recent = np.empty(0, BOX)
        self._blanks: Indices = np.empty((0, 5), np.intp)
        self._held = np.zeros(self._grid.bins, bool)

    def _carry(
        self, ended: Boxes, boxes: Boxes, blanks: Indices, unfinished: np.ndarray, origin: int
    ) -> None:
        """Keep what the next window needs. It begins at this one's column ``origin``."""
        narrow = boxes["high"] - boxes["low"] <= self._widths.wide
        # What was there from the outset may as well be a spur, which belongs in the floor.
        held = unfinished & narrow & ~boxes["start_hidden"]
        self._held = np.zeros(self._grid.bins, bool)
        for low, high in blanks[held[blanks[:, 4]], 2:4].tolist():
            self._held[low:high] = True
        blanks = blanks[np.argsort(-boxes["snr"][blanks[:, 4]], kind="stable")]
        blanks[:, 4] = unfinished[blanks[:, 4]]
        self._blanks = blanks[blanks[:, 1] > origin]
        self._blanks[:, :2] -= origin
        self._unfinished, self._recent = boxes[unfinished], ended[ended["stop"] > origin]
        for moved in (self._unfinished, self._recent):
            moved["start"] -= origin
            moved["stop"] -= origin
            moved["tail"][:, :2] -= origin
        self._behind = self._cells[-_COLUMNS_BEHIND:]

    def _bursts_of(self, boxes: Boxes, first_s: float, floor: Floats) -> list[Burst]:
        if not len(boxes):
            return []
        grid, widths = self._grid, boxes["high"] - boxes["low"]
        outset = len(self._behind) + len(self._cells) - self._searched_columns
        spurs = boxes["start_hidden"] & (boxes["start"] < outset + _COLUMNS_AHEAD)
        spurs &= (widths <= SPUR_BINS) & boxes["stop_hidden"]
        mirrored = self._real_samples & (boxes["low"] + boxes["high"] <= grid.bins)
        boxes = boxes[~(spurs | mirrored)]
        boxes = boxes[boxes["start"].argsort(kind="stable")]
        edges = np.array([boxes["low"], boxes["high"]])
        edges_hz = (((edges - 0.5) / grid.bins).clip(0, 1) - 0.5) * grid.sample_rate_hz
        # A filter may be much narrower than the rate; the noise then falls away beside the box.
        low, high = edges.round().astype(int)
        beside = np.minimum(floor.take(low - 3, mode="clip"), floor.take(high + 2, mode="clip"))
        inside = neighbours(floor, 9).take((low + high) // 2, axis=0, mode="clip").min(axis=1)
        cut = np.abs(edges_hz).max(axis=0) > PASSBAND_EDGE * grid.sample_rate_hz
        cut |= (high - low > 16) & (beside < 0.3 * inside)
        fields = (
            *(first_s + boxes[name] * grid.column_s for name in ("start", "stop")),
            *edges_hz,
            *(boxes[name] for name in ("snr", "start_hidden", "stop_hidden")),
            cut,
            boxes["flanked"],
        )
        return list(map(Burst, *(field.tolist() for field in fields)))


def _joined(earlier: Boxes, later: Boxes, going_on: np.ndarray) -> Boxes:
    """Boxes with their new fits, which see only the part that lies in this window."""
    joined = earlier.copy()
    for n in np.flatnonzero(going_on).tolist():
        box, new = joined[n], later[n]
        share = (new["stop"] - max(new["start"], box["start"])) / (new["stop"] - box["start"])
        if new["swept"]:
            box["low"], box["high"] = min(box["low"], new["low"]), max(box["high"], new["high"])
        for name in ("snr",) if new["swept"] else ("snr", "low", "high"):
            box[name] += share * (new[name] - box[name])
        for name in ("stop", "stop_hidden", "swept", "tail"):
            box[name] = new[name]
    return joined


@compiled
def _normalise(cells: Floats, scale: Floats, excess: Floats) -> None:
    for column in range(len(excess)):
        for k in range(len(scale)):
            value = cells[column, k] * scale[k] - np.float32(1)
            excess[column, k] = value if value != 0 else np.float32(1e-9)
