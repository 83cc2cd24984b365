"""Labelled sets of scenes, in which only the emitter tells the class unless asked otherwise."""

import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rotorwave.core.errors import InputError
from rotorwave.recordings.metadata import Tags
from rotorwave.simulation import limits
from rotorwave.simulation.emitter import BACKGROUND
from rotorwave.simulation.named_scenes import (
    DEFAULT_RATE_HZ,
    INTERFERENCE,
    Draw,
    Links,
    draw_recording,
    own_links,
    table_of,
    tune,
)
from rotorwave.simulation.scene import Scene

DEFAULT_CLASSES = (BACKGROUND, "dji-mini-3", "dji-phantom-4-pro", "dji-spark", "parrot-bebop")
CONFOUNDS = ("gain", "noise-floor", "channel")
DEFAULT_RUNS = 3
DEFAULT_RECORDING_S = 0.1
DEFAULT_SNR_RANGE_DB = (15.0, 25.0)


@dataclass(frozen=True, kw_only=True)
class Example:
    """One recording of a dataset. ``name`` is unique within its class; ``scene()`` builds it."""

    label: str
    name: str
    tags: Tags
    scene: Callable[[], Scene]


def compose_dataset(
    classes: Sequence[str] | None = None,
    *,
    runs: int = DEFAULT_RUNS,
    interference: Sequence[str] = tuple(INTERFERENCE),
    sample_rate_hz: float = DEFAULT_RATE_HZ,
    center_frequency_hz: float | None = None,
    duration_s: float = DEFAULT_RECORDING_S,
    snr_db: tuple[float, float] = DEFAULT_SNR_RANGE_DB,
    confounds: Sequence[str] = (),
    seed: int = 0,
    links: Links = None,
) -> list[Example]:
    """One scene for each class, interference condition and run, all at one centre frequency.

    Each has its own receiver flaws, channel, noise and payloads, and an SNR drawn from the range
    ``snr_db``. Names in ``confounds`` tie a setting to the class, for an audit to find. The classes
    are by default ``DEFAULT_CLASSES``, or the background and each link of the file ``links``.
    """
    links = table_of(links)
    if classes is None:
        classes = [BACKGROUND, *own] if (own := own_links(links)) else DEFAULT_CLASSES
    _check_design(classes, interference, snr_db, confounds)
    limits.RUNS.check(runs)
    limits.SEED.check(seed)
    tuned = tune(
        classes,
        interference=interference,
        sample_rate_hz=sample_rate_hz,
        center_frequency_hz=center_frequency_hz,
        strongest_snr_db=snr_db[1],
        links=links,
    )
    places = dict(zip(classes, np.linspace(-1, 1, len(classes)).tolist(), strict=True))
    examples = []
    for label, condition, run in itertools.product(classes, interference, range(1, runs + 1)):
        # Seeding by name keeps a recording the same when classes or runs are added.
        rng = np.random.default_rng([seed, run, *f"{label}/{condition}".encode()])
        drawn_snr_db = round(rng.uniform(*snr_db), 2)
        draw = draw_recording(tuned, emitter_count=1, interference=condition, rng=rng)
        draw = _plant(confounds, draw, usual_dbfs=tuned.noise_dbfs, place=places[label])
        tags: Tags = {"run": run, "interference": condition}
        if label != BACKGROUND:
            tags = {**tags, "snr_db": drawn_snr_db}
        scene = partial(
            draw.scene, [label], snr_db=drawn_snr_db, duration_s=duration_s, links=links
        )
        scene()  # Refuses now what cannot be simulated; thousands of scenes are too large to keep.
        examples.append(Example(label=label, name=f"{condition}-run{run}", scene=scene, tags=tags))
    return examples


def _plant(confounds: Sequence[str], draw: Draw, *, usual_dbfs: float, place: float) -> Draw:
    """Tie settings to a class's ``place`` in the list of classes, which runs from -1 to 1."""
    receiver = draw.receiver
    if "gain" in confounds:
        # Classes span 20 dB, and each keeps a tenth of the usual spread about its own level.
        change_db = 10 * place - 5 - 0.9 * (receiver.noise_dbfs - usual_dbfs)
        receiver = replace(
            receiver,
            noise_dbfs=receiver.noise_dbfs + change_db,
            dc_offset=receiver.dc_offset * 10 ** (change_db / 20),
        )
    if "noise-floor" in confounds:
        receiver = replace(receiver, tilt_db=receiver.tilt_db + 6 * place)
    if "channel" in confounds:
        draw = replace(draw, offsets_hz=(0.3 * place * receiver.sample_rate_hz,))
    return replace(draw, receiver=receiver)


def _check_design(
    classes: Sequence[str],
    interference: Sequence[str],
    snr_db: tuple[float, float],
    confounds: Sequence[str],
) -> None:
    if not (classes and interference):
        raise InputError("A dataset needs at least one class and one interference condition.")
    for names in (classes, interference, confounds):
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"{repeated[0]!r} is given more than once. Give it once.")
    for confound in confounds:
        limits.check_choice(confound, CONFOUNDS, name="confound")
    limits.SNR_DB.check(snr_db[0])
    if snr_db[0] > snr_db[1]:
        raise InputError(
            f"The SNR runs from {snr_db[0]:g} to {snr_db[1]:g} dB. Put the lower first."
        )
