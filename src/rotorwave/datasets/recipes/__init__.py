"""The public datasets, each recognised from its file names. Their quirks stay in their recipes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath

from rotorwave.core.errors import InputError
from rotorwave.core.files import PathLike
from rotorwave.datasets.catalog import Entry
from rotorwave.datasets.recipes.dronedetect import DroneDetect
from rotorwave.datasets.recipes.dronerf import DroneRf
from rotorwave.datasets.recipes.dronerfa import DroneRfa
from rotorwave.datasets.recipes.noisy_drone_rf import NoisyDroneRf
from rotorwave.datasets.recipes.recipe import Recipe
from rotorwave.datasets.recipes.rfuav import Rfuav
from rotorwave.recordings.blobs import Blob
from rotorwave.recordings.formats import open_path
from rotorwave.recordings.locations import OnError, find_file, raise_error
from rotorwave.recordings.recording import Recording
from rotorwave.recordings.settings import ReadSettings

RECIPES: tuple[type[Recipe], ...] = (DroneDetect, DroneRf, NoisyDroneRf, DroneRfa, Rfuav)


def recipe_for(file: Blob) -> type[Recipe] | None:
    return next((recipe for recipe in RECIPES if recipe.claims(file)), None)


def read_corpora(
    root: PurePath, files: Iterable[Blob], settings: ReadSettings, on_error: OnError
) -> Iterator[Entry]:
    """The rows for those of the files that belong to a public dataset."""
    claimed = defaultdict(list)
    for file in files:
        if recipe := recipe_for(file):
            claimed[recipe].append(file)
    for recipe, members in claimed.items():
        reader = recipe(root, settings, on_error)
        for file in reader.arrange(members):
            try:
                yield from reader.read(file)
            except InputError as error:
                on_error(error)


def read_lone_file(file: Blob, settings: ReadSettings, on_error: OnError) -> list[Entry]:
    recipe = recipe_for(file)
    return list(recipe(file.path.parent, settings, on_error).read(file)) if recipe else []


def open_recording(path: PathLike, settings: ReadSettings) -> Recording:
    """As `open_path`, but a public dataset's file needs no flags."""
    file = find_file(path)
    entries = read_lone_file(file, settings, raise_error) if file else []
    if not entries:
        return open_path(path, settings)
    if len(entries) > len({entry.conditions.get("channel") for entry in entries}):
        raise InputError(f"{path}: holds {len(entries):,} recordings. Open it as a dataset.")
    return entries[settings.choose_channel(path, len(entries)) if len(entries) > 1 else 0].recording


def notes_on(entries: Sequence[Entry]) -> list[str]:
    """What a reader of any score should know. The column survives conversion, and so do these."""
    corpora = {entry.conditions.get("corpus") for entry in entries}
    return [note for recipe in RECIPES if recipe.name in corpora for note in recipe.notes]
