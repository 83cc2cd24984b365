"""The page that `audit --report` writes."""

import math
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from rotorwave.dsp.types import Floats
from rotorwave.evaluation.audit.runner import Audit
from rotorwave.features.tuning import Tuning
from rotorwave.reports.charts import grid_image
from rotorwave.reports.grad_cam import draw_grad_cam
from rotorwave.reports.page import as_image, new_figure, write_page
from rotorwave.reports.plots import panels, short


def write_audit_report(path: Path, audit: Audit) -> None:
    heat_image = partial(heat_maps_image, tuning=audit.tuning)
    write_page(path, "audit.html", audit=audit, grid_image=grid_image, heat_image=heat_image)


def heat_maps_image(maps: Mapping[str, tuple[Floats, Floats]], tuning: Tuning) -> str:
    with new_figure(2.4 * math.ceil(len(maps) / 3)) as figure:
        for axes, (name, picture) in zip(panels(figure, len(maps), 3), maps.items(), strict=True):
            draw_grad_cam(axes, *picture, tuning)
            axes.set_title(short(name, 36))
        return as_image(figure)
