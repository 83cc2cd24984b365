"""Rendering a template into one HTML file, or into a fragment for a notebook."""

import base64
import hashlib
import math
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from rotorwave.core import units
from rotorwave.core.files import atomic_path
from rotorwave.core.version import __version__
from rotorwave.reports import charts


def write_page(path: Path, template: str, **context: Any) -> None:
    page = _environment().get_template(template).stream(**context)
    with atomic_path(path) as temporary:
        page.dump(str(temporary), encoding="utf-8", errors="replace")


def render(template: str, **context: Any) -> str:
    text = _environment().get_template(template).render(**context)
    # A file's name may hold bytes that are not UTF-8.
    return text.encode(errors="replace").decode()


@cache
def _environment() -> jinja2.Environment:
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
        thousands="{:,}".format,
        decibels=lambda db: f"{db:.1f}" if db is not None and math.isfinite(db) else "–",
        sentence=lambda text: f"{text[:1].upper()}{text[1:].rstrip('.')}.",
    )
    style, script = (
        (files("rotorwave.reports") / "static" / name).read_text("utf-8")
        for name in ("report.css", "zoom.js")
    )
    environment.globals.update(
        version=__version__,
        charts=charts,
        style=Markup(style),
        zoom_script=Markup(script),
        # The page's policy lets this script run, and no other.
        zoom_script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return environment
