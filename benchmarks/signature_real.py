"""Models on a real labelled set: as recorded, retuned, on its silence, and against strangers.

python benchmarks/signature_real.py DATA SEED MODEL[,key=value...]...

Every score is by recording, over five folds. The targets are those of `signature`. SEED draws the
stand-ins for other sittings; 1 is for development. `signature` takes about 2 CPU-minutes.
"""

import sys
from dataclasses import replace
from itertools import compress

import numpy as np
from measuring import finish, parse_model, report
from other_sittings import other_sitting

import rotorwave
from rotorwave.api.train import configure
from rotorwave.core.errors import hold_warnings
from rotorwave.dsp import shift_frequency
from rotorwave.evaluation.audit.silence import SILENCE
from rotorwave.evaluation.audit.subject import Subject
from rotorwave.evaluation.cross_validation import prepare_trials
from rotorwave.evaluation.folds import SplitPlan
from rotorwave.evaluation.open_set import hold_out_classes
from rotorwave.models.method import Run

MOST_SHIFT_HZ = 40e3
FOLDS, SITTINGS = 5, 3


def retuned(catalog: rotorwave.Catalog) -> rotorwave.Catalog:
    entries, rng = [], np.random.default_rng(0)
    for entry in catalog:
        rate_hz, shift_hz = entry.recording.sample_rate_hz, rng.uniform(-1, 1) * MOST_SHIFT_HZ
        samples = shift_frequency(entry.recording[:], shift_hz=shift_hz, sample_rate_hz=rate_hz)
        entries.append(replace(entry, recording=rotorwave.open(samples, sample_rate_hz=rate_hz)))
    return replace(catalog, entries=entries)


def in_other_sittings(
    catalog: rotorwave.Catalog, name: str, settings: dict, seed: int
) -> tuple[float, float]:
    """The shares named rightly and of strangers rejected. Each fold lacks some classes."""
    rng, classes = np.random.default_rng(seed), list(catalog.classes)
    order, named, rejected = rng.permutation(classes), [], []
    for fold in range(FOLDS):
        strangers = set(order[fold::FOLDS])
        tested = [x.label in strangers or n % FOLDS == fold for n, x in enumerate(catalog)]
        model = rotorwave.train(
            catalog.take(np.flatnonzero(np.logical_not(tested)).tolist()), name, settings=settings
        )
        for entry in [*compress(catalog, tested)] * SITTINGS:
            rate_hz = entry.recording.sample_rate_hz
            samples = other_sitting(entry.recording[:], rate_hz, rng)
            # Without its centre, since a stranger from another band would be refused unheard.
            with hold_warnings():
                label = model.classify(rotorwave.open(samples, sample_rate_hz=rate_hz)).label
            if entry.label in strangers:
                rejected.append(label == "unknown")
            else:
                named.append(label == entry.label)
    return float(np.mean(named)), float(np.mean(rejected))


def score(catalog: rotorwave.Catalog, specification: str, seed: int) -> None:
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
    named, rejected = in_other_sittings(catalog, name, settings, seed)
    line("  other sittings, altered: named rightly", named, 0.85)
    line("  other sittings, altered: strangers rejected", rejected, 0.8)


if __name__ == "__main__":
    dataset = rotorwave.open_dataset(sys.argv[1])
    print(f"{len(dataset)} recordings in {len(dataset.classes)} classes, {dataset.origin} data")
    for model_specification in sys.argv[3:]:
        score(dataset, model_specification, int(sys.argv[2]))
    finish()
