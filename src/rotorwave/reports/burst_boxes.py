"""The boxes around a scan's bursts, and their colours."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rotorwave.detection import Detection
from rotorwave.detection.results import UNKNOWN
from rotorwave.dsp.types import Doubles
from rotorwave.pipeline.scan import ScanResult
from rotorwave.reports.charts import OUTLINE_FRAME, Outline
from rotorwave.reports.colors import spread_colors
from rotorwave.reports.spectrograms import Spectrogram, only_center_hz, spans_of

Kind = Literal["drone", "suspect", "friendly", "other", "unknown"]
# The first and last hue of each kind: warm, purple, blue and green.
_HUES: dict[Kind, tuple[float, float]] = {
    "drone": (0, 56),
    "suspect": (285, 320),
    "friendly": (210, 235),
    "other": (185, 100),
}
_UNKNOWN_COLOR = "#9aa58a"


@dataclass(frozen=True)
class Group:
    """What shares a colour and an entry of the legend: one link, or one suspect."""

    kind: Kind
    name: str


class BurstBoxes:
    """A burst counts under its emitter's last name, which is the best informed."""

    def __init__(self, result: ScanResult) -> None:
        self._recording = result.recording
        self._friendly = {e.id for one in result.aircraft if one.friendly for e in one.emitters}
        self._latest = {emitter.id: emitter.latest for emitter in result.emitters}
        self.bursts: dict[Group, list[Detection]] = {
            self.group(emitter.latest): [] for emitter in result.emitters
        }
        for burst in result.detections:
            self.bursts.setdefault(self.group(burst), []).append(burst)
        self.colors = dict.fromkeys(self.bursts, _UNKNOWN_COLOR)
        for kind, hues in _HUES.items():
            groups = [group for group in self.bursts if group.kind == kind]
            self.colors.update(zip(groups, spread_colors(len(groups), *hues), strict=True))

    def group(self, burst: Detection) -> Group:
        number = burst.emitter.id
        named = self._latest.get(number, burst)
        if number in self._friendly:
            return Group("friendly", f"{named.link} (friendly)")
        if named.drone:
            return Group("drone", named.link)
        if named.suspect:
            return Group("suspect", f"possible drone, emitter {number}")
        if named.standing:
            return Group("other", f"{named.link} (part of the site)")
        return Group("unknown" if named.link == UNKNOWN else "other", named.link)

    def edges(self, bursts: Sequence[Detection]) -> Doubles:
        """Each one's start, stop, low and high edge, as the overview's axes have them."""
        edges = _edges(bursts)
        if only_center_hz(self._recording) is None:
            spans = spans_of(self._recording, bursts)
            edges[:, 2:] -= np.reshape([span.center_frequency_hz or 0 for span in spans], (-1, 1))
        return edges

    def outlines(self, picture: Spectrogram, apart: Collection[int], most: int) -> list[Outline]:
        """At most about ``most`` boxes, with a path of its own for each emitter in ``apart``.

        The busiest are thinned evenly, so that a rare burst is never the one left out.
        """
        paths: dict[tuple[int, Group, int | None], list[Detection]] = defaultdict(list)
        for index, (group, bursts) in enumerate(self.bursts.items()):
            for burst in bursts:
                number = burst.emitter.id
                paths[index, group, number if number in apart else None].append(burst)
        outlines = []
        by_size = sorted(paths.items(), key=lambda item: len(item[1]))
        for done, ((index, group, emitter), bursts) in enumerate(by_size):
            count = min(len(bursts), max(most // (len(by_size) - done), 1))
            most -= count
            kept = [bursts[n * len(bursts) // count] for n in range(count)]
            path = _path(self.edges(kept), picture)
            outlines.append(Outline(group.name, self.colors[group], path, count, index, emitter))
        # Drones last, and so on top.
        return sorted(outlines, key=lambda outline: -outline.group)

    def outline(self, burst: Detection, close_up: Spectrogram) -> Outline:
        group = self.group(burst)
        return Outline(group.name, self.colors[group], _path(_edges([burst]), close_up))


def _edges(bursts: Sequence[Detection]) -> Doubles:
    edges = [(d.start_s, d.stop_s, d.low_hz, d.high_hz) for d in bursts]
    return np.array(edges, np.float64).reshape(-1, 4)


def _path(edges: Doubles, picture: Spectrogram) -> str:
    width, height = OUTLINE_FRAME
    x = (edges[:, :2] - picture.start_s) / (picture.stop_s - picture.start_s) * width
    y = (picture.high_hz - edges[:, 2:]) / (picture.high_hz - picture.low_hz) * height
    return "".join(
        f"M{left} {top}h{max(right - left, 1)}v{max(bottom - top, 1)}H{left}z"
        for left, right, bottom, top in np.hstack([x, y]).round().astype(int).tolist()
    )
