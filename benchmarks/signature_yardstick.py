"""The simulated yardstick that models are compared on. It needs 7 GB for each seed.

python benchmarks/signature_yardstick.py FOLDER SEED MODEL[,key=value...]...

Seed 1 is for development and seed 2 for reporting. A FOLDER that exists is used again.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from measuring import parse_model

import rotorwave
from rotorwave.datasets.catalog import Entry
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.recordings.sigmf_writer import write_sigmf
from rotorwave.simulation import Receiver, Scene, compose_dataset

# The two Minis are one family, and so are the two Parrots, which both fly over Wi-Fi.
CLASSES = (
    *("background", "dji-mini-3", "dji-mini-4-pro", "dji-mavic-2", "dji-phantom-4-pro"),
    *("dji-spark", "parrot-ar-drone", "parrot-bebop"),
)
CENTER_HZ = 2440e6
DURATION_S = 0.1


def second_receiver(first: Receiver) -> Receiver:
    """Faster, with a narrower and uneven filter, a coarser converter and more DC."""
    return replace(
        first,
        sample_rate_hz=25e6,
        passband=first.passband - 0.2,
        tilt_db=first.tilt_db + 4,
        droop_db=first.droop_db + 3,
        dc_offset=4 * first.dc_offset,
        bits=10,
    )


@dataclass(frozen=True)
class Part:
    snr_db: tuple[float, float]
    training_runs: int
    test_runs: int
    receiver: Callable[[Receiver], Receiver] = lambda receiver: receiver


PARTS = {
    "strong": Part((10, 30), 8, 4),
    "weak": Part((-20, 10), 4, 4),
    "second-receiver": Part((10, 30), 0, 4, second_receiver),
}


def chooser(role: str, *parts: str, interference: str = "", below_db: float = np.inf) -> Callable:
    """A filter of recordings. ``interference`` is clean, or dirty for the other three."""

    def chosen(entry: Entry) -> bool:
        tags = entry.conditions
        kind = "clean" if tags["interference"] == "clean" else "dirty"
        return (
            tags["role"] == role
            and tags["part"] in parts
            and interference in ("", kind)
            and tags.get("snr_db", -np.inf) < below_db
        )

    return chosen


# What each of three fits learns from, and the tasks that it is tested on.
FITS = [
    (
        chooser("train", "strong"),
        {
            "in condition": chooser("test", "strong"),
            "across receivers": chooser("test", "second-receiver"),
        },
    ),
    (
        chooser("train", "strong", interference="clean"),
        {"across interference": chooser("test", "strong", interference="dirty")},
    ),
    (chooser("train", "strong", "weak"), {"below 0 dB": chooser("test", "weak", below_db=0)}),
]


def write_yardstick(folder: Path, seed: int) -> None:
    stored = SampleFormat.parse("ci16")
    for number, (name, part) in enumerate(PARTS.items()):
        examples = compose_dataset(
            CLASSES,
            runs=part.training_runs + part.test_runs,
            center_frequency_hz=CENTER_HZ,
            duration_s=DURATION_S,
            snr_db=part.snr_db,
            seed=100 * seed + number,
        )
        for index, example in enumerate(examples):
            drawn = example.scene()
            receiver = part.receiver(drawn.receiver)
            scene_seed = 10_000 * (100 * seed + number) + index
            scene = Scene(drawn.emitters, receiver=receiver, duration_s=DURATION_S, seed=scene_seed)
            role = "train" if example.tags["run"] <= part.training_runs else "test"
            write_sigmf(
                folder / example.label / f"{name}-{example.name}",
                map(stored.encode, scene.blocks()),
                sample_format=stored,
                sample_rate_hz=receiver.sample_rate_hz,
                center_frequency_hz=CENTER_HZ,
                tags={**example.tags, "simulated": True, "part": name, "role": role},
            )


def open_yardstick(folder: Path, seed: int) -> rotorwave.Catalog:
    if not (folder := folder / f"seed-{seed}").exists():
        write_yardstick(unfinished := folder.with_suffix(".partial"), seed)
        unfinished.rename(folder)
    return rotorwave.open_dataset(folder)


def score(catalog: rotorwave.Catalog, specification: str) -> None:
    """Closed-set accuracy of single segments, and of the vote over each 100 ms recording."""
    name, settings = parse_model(specification)
    for learns_from, tasks in FITS:
        started_s = time.process_time()
        training = replace(catalog, entries=list(filter(learns_from, catalog)))
        model = rotorwave.train(training, name, settings={"unknowns": False, **settings})
        fit_s = time.process_time() - started_s
        for task, tested_on in tasks.items():
            segments, recordings = [], []
            for entry in filter(tested_on, catalog):
                answer, target = model.classify(entry.recording), model.classes.index(entry.label)
                segments.extend(answer.segment_probabilities.argmax(axis=1) == target)
                recordings.append(np.argmax(list(answer.probabilities.values())) == target)
            print(
                f"{specification:<32} {task:<20} segments {np.mean(segments):.3f} of "
                f"{len(segments)}  recordings {np.mean(recordings):.3f} of {len(recordings)}  "
                f"features and fit {fit_s:.0f} CPU-s",
                flush=True,
            )


if __name__ == "__main__":
    yardstick = open_yardstick(Path(sys.argv[1]), int(sys.argv[2]))
    for model_specification in sys.argv[3:]:
        score(yardstick, model_specification)
