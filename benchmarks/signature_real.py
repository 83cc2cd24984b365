"""Models on a real labelled set: as recorded, retuned, on its silence, and against strangers.

python benchmarks/signature_real.py DATA MODEL[,key=value...]...

Every score is by recording, over five folds. The targets are those of `signature`.
"""

import sys
from dataclasses import replace

import numpy as np
from measuring import finish, parse_model, report

import rotorwave
from rotorwave.api.train import configure
from rotorwave.dsp import shift_frequency
from rotorwave.evaluation.audit.silence import SILENCE
from rotorwave.evaluation.audit.subject import Subject
from rotorwave.evaluation.cross_validation import prepare_trials
from rotorwave.evaluation.folds import SplitPlan
from rotorwave.evaluation.open_set import hold_out_classes
from rotorwave.models.method import Run

MOST_SHIFT_HZ = 40e3


def retuned(catalog: rotorwave.Catalog) -> rotorwave.Catalog:
    entries, rng = [], np.random.default_rng(0)
    for entry in catalog:
        rate_hz, shift_hz = entry.recording.sample_rate_hz, rng.uniform(-1, 1) * MOST_SHIFT_HZ
        samples = shift_frequency(entry.recording[:], shift_hz=shift_hz, sample_rate_hz=rate_hz)
        entries.append(replace(entry, recording=rotorwave.open(samples, sample_rate_hz=rate_hz)))
    return replace(catalog, entries=entries)


def score(catalog: rotorwave.Catalog, specification: str) -> None:
    name, settings = parse_model(specification)
    methods = configure([name], None, settings)
    trial, moved = (
        prepare_trials(data, methods, SplitPlan(), Run())[0] for data in (catalog, retuned(catalog))
    )

    def line(title: str, value: float, least: float = -np.inf) -> None:
        report(title, value, "", at_least=least if name == "signature" else -np.inf)

    line(f"{specification}: as recorded", trial.predictions.by_recording.accuracy, 0.97)
    line("  retuned", moved.predictions.by_recording.accuracy, 0.97)
    (silence,) = SILENCE.run(Subject(trial)).grids
    line("  named from silence, balanced", silence.get("recordings", "balanced_accuracy"))
    line("  chance", silence.get("recordings", "chance"))
    found = hold_out_classes(trial)
    line("  known recordings named rightly", found.known_named(), 0.85)
    line("  strangers rejected", found.strangers_rejected, 0.75)
    line("  AUROC", found.auroc)
    line("  calibration error", found.calibration_error)


if __name__ == "__main__":
    dataset = rotorwave.open_dataset(sys.argv[1])
    print(f"{len(dataset)} recordings in {len(dataset.classes)} classes, {dataset.origin} data")
    for model_specification in sys.argv[2:]:
        score(dataset, model_specification)
    finish()
