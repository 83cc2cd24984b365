"""The main job from end to end, on simulated recordings."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import rotorwave
from rotorwave.core.errors import InputError
from rotorwave.core.files import PathLike, atomic_path
from rotorwave.simulation import BACKGROUND, write_dataset, write_scene

SCENE_AIRCRAFT = "dji-mini-3"
_CLASSES = (BACKGROUND, SCENE_AIRCRAFT, "dji-phantom-4-pro", "parrot-bebop")
# These recordings have interference of their own, and more copies would keep the user waiting.
_SETTINGS = {"copies": 100}


@dataclass(frozen=True)
class Demo:
    dataset: Path
    model_file: Path
    report: Path
    model: "rotorwave.Model"
    evaluation: "rotorwave.Evaluation"
    scan: "rotorwave.ScanResult"


def demo(out: PathLike) -> Demo:
    """Simulate a small dataset in ``out``, train, evaluate, scan a fresh scene and report on it."""
    folder = Path(out)
    model_file, report = folder / "demo.rwm", folder / "demo.html"
    dataset, scene = _simulate(folder / "simulated")
    model = rotorwave.train(dataset, out=model_file, settings=_SETTINGS)
    evaluation = rotorwave.evaluate(dataset, settings=_SETTINGS)
    scan = rotorwave.scan(scene, model, report=report)
    return Demo(dataset, model_file, report, model, evaluation, scan)


def _simulate(folder: Path) -> tuple[Path, Path]:
    """The recordings are seeded, so those of an earlier run are used again, never replaced."""
    dataset, scene = folder / "dataset", folder / "scene.sigmf-meta"
    if not folder.exists():
        with (
            atomic_path(folder, durable=False) as finished,
            tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch,
        ):
            new = Path(scratch, folder.name)
            write_dataset(new / dataset.name, classes=_CLASSES, duration_s=0.05)
            write_scene(
                new / scene.name,
                emitters=[SCENE_AIRCRAFT],
                interference="bluetooth",
                duration_s=0.1,
                seed=1,
            )
            new.rename(finished)
    elif not (scene.exists() and rotorwave.open_dataset(dataset).origin == "simulated"):
        raise InputError(f"{folder}: holds something other than the demo's files. Give --out DIR.")
    return dataset, scene
