"""Rendering a template and its figures into one HTML file."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2
import matplotlib as mpl
from matplotlib.figure import Figure

from rotorwave.core import units
from rotorwave.core.files import atomic_path
from rotorwave.core.version import __version__

ACCENT = "#1f6feb"
ALERT = "#cf3b2e"
_STYLE: Any = {
    # Class names are the user's text, in which a dollar sign starts no formula.
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "figure.constrained_layout.use": True,
}


@contextmanager
def new_figure(height_in: float) -> Iterator[Figure]:
    """A figure as wide as the page. Draw it and call `as_image` inside the block."""
    with mpl.rc_context(_STYLE):
        yield Figure(figsize=(10, height_in), dpi=120)


def as_image(figure: Figure) -> str:
    """The figure as a data URL."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", pil_kwargs={"compress_level": 3})
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


def write_page(path: Path, template: str, **context: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rotorwave.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        hz=units.format_hz,
        band=units.format_band,
        rate=units.format_rate,
        duration=units.format_duration,
        count_of=units.format_count,
        percent="{:.1%}".format,
    )
    page = environment.get_template(template).stream(version=__version__, **context)
    with atomic_path(path) as temporary:
        page.dump(str(temporary), encoding="utf-8", errors="replace")
