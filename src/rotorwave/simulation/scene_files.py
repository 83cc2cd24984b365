"""Scenes and datasets as annotated SigMF files."""

import math
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from rotorwave.core.errors import InputError
from rotorwave.core.files import PathLike, escape_name, new_folder
from rotorwave.core.parallel import ordered_map
from rotorwave.core.progress import Advance, progress
from rotorwave.recordings.metadata import Annotation, Tags
from rotorwave.recordings.sample_format import SampleFormat, Values
from rotorwave.recordings.sigmf_writer import write_sigmf
from rotorwave.simulation import dataset, named_scenes
from rotorwave.simulation.scene import Scene

DEFAULT_FORMAT = "ci16"
DEFAULT_EMITTERS = ("dji-mini-3",)


def write_scene(
    out: PathLike,
    *,
    emitters: Sequence[str] | None = None,
    sample_rate_hz: float = named_scenes.DEFAULT_RATE_HZ,
    center_frequency_hz: float | None = None,
    duration_s: float = named_scenes.DEFAULT_SCENE_S,
    snr_db: float = named_scenes.DEFAULT_SNR_DB,
    interference: str = "clean",
    sample_format: str = DEFAULT_FORMAT,
    seed: int = 0,
    links: named_scenes.Links = None,
) -> Path:
    """Write the scene of :func:`compose_scene` and return the path of its metadata.

    The emitters are by default the links of the file ``links``, or else ``DEFAULT_EMITTERS``.
    """
    links = named_scenes.table_of(links)
    if emitters is None:
        emitters = named_scenes.own_links(links) or DEFAULT_EMITTERS
    scene = named_scenes.compose_scene(
        emitters,
        sample_rate_hz=sample_rate_hz,
        center_frequency_hz=center_frequency_hz,
        duration_s=duration_s,
        snr_db=snr_db,
        interference=interference,
        seed=seed,
        links=links,
    )
    stored = _check_storage(Path(out), sample_format, scene.sample_count)
    tags: Tags = {"interference": interference, "snr_db": snr_db, "seed": seed}
    with progress("Simulating", scene.sample_count) as advance:
        return _write(Path(out), scene, stored, tags, advance)


def write_dataset(
    out: PathLike,
    *,
    classes: Sequence[str] | None = None,
    runs: int = dataset.DEFAULT_RUNS,
    interference: Sequence[str] = tuple(named_scenes.INTERFERENCE),
    sample_rate_hz: float = named_scenes.DEFAULT_RATE_HZ,
    center_frequency_hz: float | None = None,
    duration_s: float = dataset.DEFAULT_RECORDING_S,
    snr_db: tuple[float, float] = dataset.DEFAULT_SNR_RANGE_DB,
    confounds: Sequence[str] = (),
    sample_format: str = DEFAULT_FORMAT,
    seed: int = 0,
    links: named_scenes.Links = None,
) -> list[Path]:
    """Write :func:`compose_dataset`, a folder per class, and return the metadata paths."""
    folder = Path(out)
    examples = dataset.compose_dataset(
        classes,
        runs=runs,
        interference=interference,
        sample_rate_hz=sample_rate_hz,
        center_frequency_hz=center_frequency_hz,
        duration_s=duration_s,
        snr_db=snr_db,
        confounds=confounds,
        seed=seed,
        links=links,
    )
    sample_count = len(examples) * examples[0].scene().sample_count
    stored = _check_storage(folder, sample_format, sample_count)
    with new_folder(folder) as staged, progress("Simulating", sample_count) as advance:

        def write(example: dataset.Example) -> Path:
            # Windows allows no colon in a name, and a user's link may be called anything.
            path = staged / escape_name(example.label.replace(":", "-")) / example.name
            return _write(path, example.scene(), stored, example.tags, advance)

        return [folder / path.relative_to(staged) for path in ordered_map(write, examples)]


def _check_storage(out: Path, sample_format: str, sample_count: int) -> SampleFormat:
    stored = SampleFormat.parse(sample_format)
    if stored.components != 2:
        raise InputError(f"{sample_format} holds real samples. Use cf32, ci16, ci8 or cu8.")
    needed = sample_count * stored.sample_bytes
    free = shutil.disk_usage(next(filter(Path.exists, (out, *out.absolute().parents)))).free
    if needed > free:
        raise InputError(
            f"{out}: needs {needed / 1e9:,.1f} GB, but {free / 1e9:,.1f} GB is free. "
            "Lower the duration or the sample rate, or choose another disk."
        )
    return stored


def _write(path: Path, scene: Scene, stored: SampleFormat, tags: Tags, advance: Advance) -> Path:
    def value_blocks() -> Iterator[Values]:
        for block in scene.blocks():
            yield stored.encode(block)
            advance(len(block))

    contents = ", ".join(emitter.name for emitter in scene.emitters) or "noise alone"
    return write_sigmf(
        path,
        value_blocks(),
        sample_format=stored,
        sample_rate_hz=scene.receiver.sample_rate_hz,
        center_frequency_hz=scene.receiver.center_frequency_hz,
        description=f"Simulated: {contents}",
        annotations=_annotations(scene),
        tags={"simulated": True, **tags},
    )


def _annotations(scene: Scene) -> Iterator[Annotation]:
    rate_hz = scene.receiver.sample_rate_hz
    for burst in scene.bursts():
        start = math.floor(burst.start_s * rate_hz)
        stop = min(math.ceil(burst.stop_s * rate_hz), scene.sample_count)
        comment = f"mode {burst.mode}, SNR {burst.snr_db:.1f} dB"
        yield Annotation(start, stop - start, burst.low_hz, burst.high_hz, burst.link, comment)
