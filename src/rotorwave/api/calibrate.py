"""calibrate."""

import math
import os
import threading
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rotorwave.api.sensor_setup import links_of, prepare
from rotorwave.core.errors import InputError, RotorwaveError
from rotorwave.core.files import PathLike
from rotorwave.core.progress import progress
from rotorwave.monitoring.settings import Settings
from rotorwave.monitoring.sources import (
    Replay,
    Source,
    is_stream,
    open_source,
    read_settings,
)
from rotorwave.pipeline.calibration import Calibration, read_calibration

if TYPE_CHECKING:
    from rotorwave.models.model import Model


def calibrate(
    background: PathLike | Iterable[PathLike] = (),
    model: "Model | PathLike | None" = None,
    *,
    out: PathLike | None = None,
    false_alarms_per_hour: float = 1.0,
    config: PathLike | None = None,
    stop: threading.Event | None = None,
    **options: Any,
) -> Calibration:
    """Learn a site from drone-free recordings, or from a live source for a ``duration``.

    It warns, and `Calibration.supported` is false, if they are too short to vouch for the rate.
    """
    from rotorwave.monitoring.site_survey import learn_calibration

    lone = isinstance(background, str | os.PathLike)
    names = [str(name) for name in ([background] if lone else background)]  # type: ignore[union-attr]
    if not 0 < false_alarms_per_hour < math.inf:
        raise InputError(
            f"--false-alarms is {false_alarms_per_hour:g}. Give a number an hour above zero."
        )
    target = None if out is None else _calibration_path(out)
    settings, loaded = prepare(config, model, source=next(iter(names), None), **options)
    links = links_of(settings)
    with ExitStack() as running:
        opened = [running.enter_context(closing(one)) for one in _backgrounds(names, settings)]
        lengths_s = (
            min(source.recording.duration_s, settings.duration or math.inf)
            for source in opened
            if isinstance(source, Replay)
        )
        total_s = sum(lengths_s) or settings.duration
        calibration = learn_calibration(
            opened,
            settings,
            links,
            per_hour=false_alarms_per_hour,
            model=loaded,
            advance=running.enter_context(progress("Listening to the background", total_s)),
            stop=stop or threading.Event(),
        )
    if target:
        calibration.save(target)
    return calibration


def _calibration_path(out: PathLike) -> Path:
    """Checked before hours are spent listening. Only an earlier calibration is replaced."""
    target = Path(out)
    if os.path.exists(target):
        try:
            read_calibration(target)
        except InputError:
            raise InputError(
                f"{target}: exists, and is no calibration. Choose another name."
            ) from None
    folder = next(filter(os.path.exists, target.absolute().parents))
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{target}: cannot be written. Choose another place.")
    return target


def _backgrounds(names: Sequence[str], settings: Settings) -> list[Source]:
    from rotorwave.datasets.discovery import find_recordings

    names = names or list(filter(None, [settings.source]))
    if not names or any(map(is_stream, names)):
        if len(names) > 1:
            raise InputError("Give recordings, or one live source, but not both.")
        source = open_source(settings, paced=False)
        if source.endless and not settings.duration:
            source.close()
            raise InputError(f"{source.name}: never ends. Give --duration, such as --duration 3h.")
        return [source]
    by_content: dict[str, Source] = {}
    for found in find_recordings(names, read_settings(settings)):
        if isinstance(found, RotorwaveError):
            raise found
        # A recording that is given twice is no more evidence than once.
        by_content.setdefault(found.fingerprint(), Replay.of(found))
    return list(by_content.values())
