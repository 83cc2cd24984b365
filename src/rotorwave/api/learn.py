"""learn."""

import os
import re
from collections.abc import Iterable
from typing import Unpack

import numpy as np

from rotorwave.api.inputs import ReadOptions, RecordingSource, open
from rotorwave.core.errors import InputError
from rotorwave.core.files import PathLike, check_output
from rotorwave.core.units import format_count
from rotorwave.detection.results import UNKNOWN
from rotorwave.links import format_link, link_table, save_link
from rotorwave.links.table import read_link_file
from rotorwave.pipeline.learned_links import LearnedLink, learn_link
from rotorwave.recordings.recording import Recording

_NAME = re.compile(r"\w[\w .+-]{0,63}")


def learn(
    sources: RecordingSource | Iterable[RecordingSource],
    *,
    name: str,
    out: PathLike,
    emitter: int | None = None,
    drone: bool = True,
    **options: Unpack[ReadOptions],
) -> LearnedLink:
    """Measure a link that no table lists, and add an entry for it to a TOML file.

    Parameters
    ----------
    sources : one or more recordings of the link, a few seconds each
    out : the file, which keeps its other entries and comments. Give it to `scan` as ``links``.
    emitter : its id in a `scan` of the first recording; by default the strongest unexplained one
    drone : if false, the link is one of your own, and is logged with no alarm
    """
    path = check_output(out, suffix=".toml")
    own = read_link_file(path)[1] if path.exists() else {}
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot name a link. Use up to 64 letters, digits, spaces and hyphens."
        )
    if name.casefold() in (taken.casefold() for taken in (UNKNOWN, *link_table(), *own)):
        raise InputError(f"There is already a link named {name!r}. Choose another name.")
    one = isinstance(sources, str | os.PathLike | np.ndarray | Recording)
    recordings = [open(source, **options) for source in ([sources] if one else sources)]  # type: ignore[arg-type, union-attr]
    if not recordings:
        raise InputError("No recording was given. Give at least one.")
    link, measured = learn_link(
        recordings, {**link_table(), **own}, name=name, emitter_id=emitter, drone=drone
    )
    comment = (
        f"{format_count(measured.count, 'burst')} at {measured.snr_db:.0f} dB: "
        f"{measured.measurements}"
    )
    if link.modes[0].bands[0].partial:
        comment += "\nThe channels are those that the receiver saw. The band may go on."
    save_link(link, path, comment=comment)
    return LearnedLink(link, format_link(link, comment=comment), path, measured)
