"""Box plots of one statistic, with a box for each group of recordings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rotorwave.dsp.types import Doubles


@dataclass(frozen=True)
class BoxPlot:
    """Each group's marks are in hundredths of the axis, which runs between the two ``ends``.

    A box is its low whisker, quartiles, and high whisker; its outliers; and its median as text.
    """

    name: str
    ends: tuple[str, str]
    logarithmic: bool
    boxes: dict[Any, tuple[list[float], list[int], str]]


def box_plot(name: str, values: Doubles, groups: Sequence[Any]) -> BoxPlot:
    """Whiskers reach to 1.5 times the box's length. At least one of the values must be finite."""
    members = defaultdict(list)
    for index in np.flatnonzero(np.isfinite(values)).tolist():
        members[groups[index]].append(values[index])
    finite = values[np.isfinite(values)]
    least, most = finite.min(), finite.max()
    logarithmic = bool(0 < 100 * least < most)

    def place(x: Any) -> Any:
        if logarithmic:
            return 100 * np.log(x / least) / np.log(most / least)
        return 100 * (x - least) / (most - least) if most > least else 0 * x + 50

    boxes = {}
    for group, listed in members.items():
        own = np.array(listed)
        first, median, third = np.percentile(own, [25, 50, 75])
        inside = abs(own - (first + third) / 2) <= 2 * (third - first)
        low, high = own[inside].min(initial=first), own[inside].max(initial=third)
        marks = place(np.array([low, first, median, third, high])).round(1).tolist()
        outliers = np.unique(place(own[~inside]).round()).astype(int).tolist()
        boxes[group] = marks, outliers, f"{median:.4g}"
    return BoxPlot(name, (f"{least:.3g}", f"{most:.3g}"), logarithmic, boxes)
