"""record."""

import threading
from contextlib import closing
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rotorwave.core.errors import InputError
from rotorwave.core.files import PathLike
from rotorwave.monitoring.settings import Settings, parse_name
from rotorwave.monitoring.sources import (
    open_source,
)
from rotorwave.recordings.metadata import Tags

if TYPE_CHECKING:
    from rotorwave.monitoring.recorder import Captured

DEFAULT_RECORDING_S = 10.0
_OWN_COLUMNS = ("label", "session", "group", "path", "folder", "simulated")


def record(
    source: PathLike | None = None,
    *,
    label: str,
    out: PathLike,
    session: str | None = None,
    conditions: Tags | None = None,
    config: PathLike | None = None,
    stop: threading.Event | None = None,
    **options: Any,
) -> "Captured":
    """Save a source as ``out/label/session/TIME.sigmf-*``, for 10 s unless it ends by itself.

    Parameters
    ----------
    session : the sitting, by default today's date. No split puts one on both of its sides.
    conditions : more columns for the catalog, such as ``{"distance_m": 50}``
    """
    from rotorwave.monitoring.recorder import capture

    settings = Settings.gather(config, source=source, **options)
    label = parse_name(label, "--label")
    session = parse_name(date.today().isoformat() if session is None else session, "--session")
    for name in (name for name in conditions or () if name in _OWN_COLUMNS or not name):
        raise InputError(f"A condition cannot be named {name!r}. Choose another name.")
    with closing(open_source(settings, paced=False)) as opened:
        if opened.endless and not settings.duration:
            settings = replace(settings, duration=DEFAULT_RECORDING_S)
        return capture(
            opened,
            settings,
            Path(out),
            label=label,
            session=session,
            conditions=conditions or {},
            stop=stop or threading.Event(),
        )
