"""What a model's features encode, where it looks, and how models differ."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from rotorwave.core.errors import InputError
from rotorwave.datasets.splits import grouped_folds
from rotorwave.dsp.types import Indices
from rotorwave.evaluation.audit.probes import linear, linear_cka, probe, probe_class, spread_out
from rotorwave.evaluation.audit.study import NotApplicable, Outcome, Study
from rotorwave.evaluation.audit.subject import Subject
from rotorwave.evaluation.audit.sweeps import majority
from rotorwave.evaluation.metrics import Scores, mcnemar_p
from rotorwave.evaluation.result_tables import Figure, ResultTable
from rotorwave.models.explanation import grad_cam, has_grad_cam

ENSEMBLE = "majority of all"
_ONE_MODEL = "it compares models, so give --model more than once"


def _probes(subject: Subject) -> Outcome:
    data, trial = subject.data, subject.trial
    groups = data.groups[data.segment_recordings]
    results = {"class": probe_class(trial, spread_out)[1]}
    # No model has seen these columns, so one model's features serve every fold.
    rows = spread_out(np.arange(len(groups)))
    features = trial.fits[0].representation(data.features[rows])
    for name, values in subject.conditions.items():
        own = [values[recording] for recording in data.segment_recordings[rows]]
        known = np.flatnonzero([value is not None for value in own])
        labels = [str(own[row]) for row in known]
        known_groups = np.unique(groups[rows[known]], return_inverse=True)[1]
        try:
            fold_of = grouped_folds(name, labels, known_groups, folds=5, seed=trial.run.seed)
        except InputError:
            continue
        sides = ((np.flatnonzero(fold_of != x), np.flatnonzero(fold_of == x)) for x in set(fold_of))
        split = ((a, features[known[a]], b, features[known[b]]) for a, b in sides)
        targets = np.unique(labels, return_inverse=True)[1]
        results[name] = probe(linear, split, targets, known_groups)[1]
    cells = {
        name: {"accuracy": x.accuracy, "balanced_accuracy": x.balanced_accuracy, "chance": x.chance}
        for name, x in results.items()
    }
    drawn = ("balanced_accuracy", "chance")
    return Outcome(
        [ResultTable("probes", "What a linear probe can read", "Target", cells, "bars", drawn)]
    )


def _grad_cam(subject: Subject) -> Outcome:
    data, fit = subject.data, subject.trial.fits[0]
    if not has_grad_cam(data.method):
        raise NotApplicable("it needs a network that looks at a spectrogram")
    test = fit.fold.test
    truth = data.segment_targets[test]
    sureness = fit.probabilities(data.features[test])[np.arange(len(test)), truth]
    targets = np.unique(truth)
    best = [np.where(truth == x, sureness + ~data.silent[test], -1).argmax() for x in targets]
    features = data.features[test[best]]
    maps = fit.answer("grad-cam", features, lambda x: grad_cam(data.method, x, features, targets))
    pictures = zip(targets, features.read(), maps, strict=True)
    return Outcome(heat_maps={data.classes[x]: (seen, heat) for x, seen, heat in pictures})


def _shared_rows(keys: Sequence[tuple[Indices, np.ndarray]]) -> list[Indices]:
    """For each model, its rows of the (recording, start) pairs that all of them have."""
    indexes = [
        {key: row for row, key in enumerate(zip(owners.tolist(), start_s.tolist(), strict=True))}
        for owners, start_s in keys
    ]
    shared = [key for key in indexes[0] if all(key in index for index in indexes)]
    return [np.array([index[key] for key in shared], np.intp) for index in indexes]


def _agreement(*subjects: Subject) -> Outcome:
    if len(subjects) < 2:
        raise NotApplicable(_ONE_MODEL)
    tested = {subject.name: subject.trial.predictions for subject in subjects}
    rows = _shared_rows([(x.segment_recordings, x.start_s) for x in tested.values()])
    scores: dict[str, Scores] = {
        name: x.by_segment[own] for (name, x), own in zip(tested.items(), rows, strict=True)
    }
    pairs: dict[str, dict[str, Figure]] = {}
    for (first, a), (second, b) in combinations(scores.items(), 2):
        pairs[f"{first} and {second}"] = {
            "agreement": float(np.mean(a.predicted == b.predicted)),
            "only_first_right": int((a.right & ~b.right).sum()),
            "only_second_right": int((b.right & ~a.right).sum()),
            "p_by_segment": mcnemar_p(a.right, b.right),
            "p_by_recording": mcnemar_p(*(tested[x].by_recording.right for x in (first, second))),
        }
    alone = np.sum([x.right for x in scores.values()], axis=0) == 1
    models: dict[str, dict[str, Figure]] = {
        name: {"segment_accuracy": x.accuracy, "only_one_right": int((x.right & alone).sum())}
        for name, x in scores.items()
    }
    votes = majority([x.probabilities for x in scores.values()]).argmax(axis=1)
    models[ENSEMBLE] = {"segment_accuracy": float(np.mean(votes == a.truth))}
    return Outcome(
        [
            ResultTable(
                "ensemble", "Each model, and all", "Model", models, "bars", ["segment_accuracy"]
            ),
            ResultTable("agreement", "Agreement and McNemar's test", "Pair", pairs),
        ]
    )


def _cka(*subjects: Subject) -> Outcome:
    if len(subjects) < 2:
        raise NotApplicable(_ONE_MODEL)
    tests, keys = [subject.trial.fits[0].fold.test for subject in subjects], []
    for subject, test in zip(subjects, tests, strict=True):
        start_s = np.concatenate([x.start_s for x in subject.data.recordings])
        keys.append((subject.data.segment_recordings[test], start_s[test]))
    features = {
        x.name: x.trial.fits[0].representation(x.data.features[spread_out(test[rows])])
        for x, test, rows in zip(subjects, tests, _shared_rows(keys), strict=True)
    }
    cells = {a: {b: linear_cka(features[a], features[b]) for b in features} for a in features}
    return Outcome([ResultTable("cka", "Linear CKA", "Model", cells, "matrix")])


PROBES = Study(
    "probes",
    "Linear probes",
    "A linear classifier reads the class and each condition from the model's features (a "
    "network's embedding), with groups kept whole. Vectors from different fits are never mixed.",
    _probes,
)
GRAD_CAM = Study(
    "grad-cam",
    "Grad-CAM",
    "The held-out segment of each class that the first fold's network was surest of. Orange is its "
    "evidence, which should lie on the signal and not on the noise or the receiver's spurs.",
    _grad_cam,
)
AGREEMENT = Study(
    "agreement",
    "Agreement between models",
    "On the segments that all models scored. A recording's segments are not independent, so trust "
    "McNemar's p by recording; the one by segment is what papers give.",
    _agreement,
    "models",
)
CKA = Study(
    "cka",
    "Similarity of representations",
    "Centred kernel alignment on the first fold's test segments: 1 for the same features, and near "
    "0 for unrelated ones.",
    _cka,
    "models",
)
