"""The main job from end to end, on simulated recordings."""

from dataclasses import dataclass
from pathlib import Path

from rotorwave.api.evaluate import evaluate
from rotorwave.api.inputs import open_dataset
from rotorwave.api.scan import scan
from rotorwave.api.train import train
from rotorwave.core.errors import InputError
from rotorwave.core.files import PathLike, new_folder
from rotorwave.evaluation.results import Evaluation
from rotorwave.models.model import Model
from rotorwave.pipeline.scan import ScanResult
from rotorwave.reports.demo_report import write_demo_report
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
    model: Model
    evaluation: Evaluation
    scan: ScanResult


def demo(out: PathLike) -> Demo:
    """Simulate a small dataset in ``out``, train, evaluate, scan a fresh scene and report on it."""
    folder = Path(out)
    model_file, report = folder / "demo.rwm", folder / "demo.html"
    dataset, scene = _simulate(folder / "simulated")
    model = train(dataset, out=model_file, settings=_SETTINGS)
    evaluation = evaluate(dataset, settings=_SETTINGS)
    result = scan(scene, model)
    write_demo_report(report, model, evaluation, result, true_class=SCENE_AIRCRAFT)
    return Demo(dataset, model_file, report, model, evaluation, result)


def _simulate(folder: Path) -> tuple[Path, Path]:
    """The recordings are seeded, so those of an earlier run are used again, never replaced."""
    dataset, scene = folder / "dataset", folder / "scene.sigmf-meta"
    if not (dataset.exists() or scene.exists()):
        with new_folder(folder) as staged:
            write_dataset(staged / dataset.name, classes=_CLASSES, duration_s=0.05)
            write_scene(
                staged / scene.name,
                emitters=[SCENE_AIRCRAFT],
                interference="bluetooth",
                duration_s=0.1,
                seed=1,
            )
    elif not (scene.exists() and open_dataset(dataset).origin == "simulated"):
        raise InputError(f"{folder}: holds something other than the demo's files. Give --out DIR.")
    return dataset, scene
