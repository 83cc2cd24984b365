"""Five clean recordings of each class, from the tests' generator and not from the simulator.

python benchmarks/signature_other_generator.py SEED MODEL[,key=value...]...

Each recording lasts 50 ms at 20 MS/s, on a random channel. The tests add household devices that
training has not met, weak signals and links of no class. Seed 1 is for development.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measuring import parse_model, use_cache

import airwaves
import rotorwave
from airwaves import household

RATE_HZ = 20e6
# Each class is some links, by name and mode.
KNOWN = {
    "background": (),
    "video-a": (("ocusync-video", 0), ("ocusync-control", 0)),
    "video-b": (("ocusync-video", 1), ("ocusync-control", 1)),
    "video-c": (("ocusync-video", 2), ("ocusync-control", 0)),
    "lightbridge": (("lightbridge", 0), ("lightbridge", 1)),
    "analog": (("analog-fpv", 0),),
    "expresslrs": (("expresslrs", 0),),
    "flysky": (("flysky", 1),),
}
STRANGERS = {
    "video-d": (("ocusync-video", 4),),
    "video-e": (("ocusync-video", 3),),
    "futaba": (("futaba", 0),),
    "hott": (("graupner-hott", 0),),
}
# The classes, their range of SNR, and whether the house is furnished.
TASKS = {
    "clean": (KNOWN, (10, 25), False),
    "household": (KNOWN, (10, 25), True),
    "-10 to 0 dB": (KNOWN, (-10, 0), False),
    "strangers": (STRANGERS, (10, 25), False),
}


def recordings(task: str, seed: int, count: int) -> Iterator[tuple[str, rotorwave.Recording]]:
    makes, rng = airwaves.radios(np.random.default_rng(seed)), np.random.default_rng([seed, count])
    classes, snr_db, furnished = TASKS[task]
    for label in [*classes] * count:
        while True:
            air, level_db = airwaves.Air(RATE_HZ, 0.05, rng), rng.uniform(*snr_db)
            seen = [air.transmit(makes[x][mode], snr_db=level_db) for x, mode in classes[label]]
            # A hopper may stay out of the band for the whole recording.
            if not seen or seen[0]:
                break
        if furnished:
            household.furnish(air)
        samples = air.samples * np.float32(0.01)
        yield label, rotorwave.open(samples, sample_rate_hz=RATE_HZ)


def main(seed: int, specifications: list[str]) -> None:
    training = {label: [] for label in KNOWN}
    for label, recording in recordings("clean", seed, 5):
        training[label].append(recording)
    models = {
        text: rotorwave.train(training, name, settings=settings)
        for text, (name, settings) in zip(
            specifications, map(parse_model, specifications), strict=True
        )
    }
    for task in TASKS:
        outcomes = {text: [] for text in models}
        for label, recording in recordings(task, seed, 10):
            for text, model in models.items():
                answer = model.classify(recording)
                false_alarm = answer.drone and label == "background"
                outcome = (
                    answer.likeliest == label,
                    answer.label == label,
                    answer.label == "unknown",
                )
                outcomes[text].append((*outcome, false_alarm))
        for text, rows in outcomes.items():
            closed, named, unknown, false_alarms = np.mean(rows, axis=0)
            print(
                f"{text:<28} {task:<12} closed-set {closed:.2f}  named {named:.2f}  unknown "
                f"{unknown:.2f}  false alarms {false_alarms * len(rows):.0f}  of {len(rows)}",
                flush=True,
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        use_cache(Path(scratch))
        main(int(sys.argv[1]), sys.argv[2:])
