"""Labelled boxes in time and frequency, and which of them are a drone's."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from rotorwave.datasets.class_names import is_background
from rotorwave.detection.results import UNKNOWN
from rotorwave.links import Link

# What a box with no label is called.
DRONE = "drone"


class Box(NamedTuple):
    """In seconds and hertz, or in pixels. ``low`` and ``high`` are NaN if only time is known."""

    start: float
    stop: float
    low: float
    high: float
    label: str
    drone: bool
    score: float = 1.0
    snr_db: float | None = None


class Labels:
    """A link's name counts however it is spelled. Any other label is a drone's unless listed."""

    def __init__(self, links: Mapping[str, Link], not_drones: Iterable[str] = ()) -> None:
        self._links = {_bare(name): link for name, link in links.items()}
        self._harmless = {_bare(name) for name in (UNKNOWN, *not_drones)}

    def read(self, text: str) -> tuple[str, bool]:
        """The label as tables give it, and whether it is a drone's."""
        link = self._link(text)
        name = link.name if link else text.strip() or DRONE
        harmless = is_background(name) or _bare(name) in self._harmless
        return name, not harmless and (link is None or link.drone)

    def notes(self, boxes: Iterable[Box]) -> list[str]:
        labels = {box.label for box in boxes if box.drone} - {DRONE}
        if not (assumed := sorted(label for label in labels if not self._link(label))):
            return []
        return [
            f"These labels name no link, and count as drones: {', '.join(assumed)}. "
            "Give --not-drone LABEL for each that is none."
        ]

    def lookalike_notes(self, truth: Iterable[Box]) -> list[str]:
        counts = Counter(box.label for box in truth if box.drone)
        return [
            f"{label} has the waveform of {link.looks_like}, and scan gives it that name. Its "
            f"{count:,} bursts count in the recall; --not-drone {label} leaves them out."
            for label, count in counts.items()
            if (link := self._link(label)) and link.looks_like and not self.read(link.looks_like)[1]
        ]

    def _link(self, text: str) -> Link | None:
        return self._links.get(_bare(text.partition(":")[0]))


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
