"""simulate."""

from pathlib import Path
from typing import Any

from rotorwave.core.errors import InputError
from rotorwave.core.files import PathLike
from rotorwave.simulation import write_dataset, write_scene


def simulate(kind: str, out: PathLike, **options: Any) -> Path:
    """Write a ``scene`` or a ``dataset`` as annotated SigMF, and return the path that opens it.

    The options are those of `simulation.write_scene` and `simulation.write_dataset`.

    Examples
    --------
    >>> simulate("scene", "flight", emitters=["dji-mini-3"], duration_s=0.01).name
    'flight.sigmf-meta'
    """
    if kind == "scene":
        return write_scene(out, **options)
    if kind != "dataset":
        raise InputError(f"Cannot simulate {kind!r}. Give 'scene' or 'dataset', then the path.")
    write_dataset(out, **options)
    return Path(out)
