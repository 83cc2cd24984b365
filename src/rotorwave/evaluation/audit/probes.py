"""Small classifiers that ask whether something can be read from a set of features."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from rotorwave.dsp.types import Doubles, Floats, Indices
from rotorwave.evaluation.cross_validation import Trial
from rotorwave.evaluation.metrics import Scores
from rotorwave.models.discriminant import fit_discriminant

# Training features, their targets counted from 0, and test features, to probabilities.
Classify = Callable[[Floats, Indices, Floats], Doubles]
# The rows to train on and to test, each with its features.
ProbeFold = tuple[Indices, Floats, Indices, Floats]

MAX_ROWS = 4000
# A ridge of a tenth of the mean variance.
_SHRINKAGE = 1 / 11
# Chance alone gets this far once in a thousand.
_SIGMAS = 3.1
# Of the way from chance to a perfect score. Less is no shortcut, however sure.
_MIN_GAIN = 0.2


def linear(train: Floats, targets: Indices, test: Floats) -> Doubles:
    """Shrinkage LDA with equal priors, on standardised features."""
    middle, spread = train.mean(axis=0), np.maximum(train.std(axis=0), 1e-12)
    rows = (train - middle) / spread
    fitted = fit_discriminant(rows, targets, shrinkage=_SHRINKAGE, equal_priors=True)
    return fitted.probabilities((test - middle) / spread)


def trees(train: Floats, targets: Indices, test: Floats) -> Doubles:
    """For a few features, on which classes may lie in any order."""
    from sklearn.ensemble import ExtraTreesClassifier

    forest = ExtraTreesClassifier(25, min_samples_leaf=2, class_weight="balanced", random_state=0)
    return forest.fit(train, targets).predict_proba(test)


def probe(
    classify: Classify, folds: Iterable[ProbeFold], targets: Indices, groups: Indices
) -> tuple[Indices, Scores]:
    """The rows that were tested, and their scores."""
    tested, answers, numbers = [], [], []
    for number, (train, train_features, test, test_features) in enumerate(folds):
        if len(train) and len(test):
            known, own = np.unique(targets[train], return_inverse=True)
            answers.append(np.zeros((len(test), targets.max() + 1)))
            answers[-1][:, known] = classify(train_features, own, test_features)
            tested.append(test)
            numbers.append(np.full(len(test), number))
    rows = np.concatenate(tested)
    return rows, Scores(targets[rows], np.concatenate(answers), groups[rows], np.hstack(numbers))


def probe_class(trial: Trial, choose: Callable[[Indices], Indices]) -> tuple[Indices, Scores]:
    """Read the class from each fit's own representation of the chosen segments of its fold."""
    data = trial.data

    def folds() -> Iterator[ProbeFold]:
        for fit in trial.fits:
            train, test = choose(fit.fold.train), choose(fit.fold.test)
            if len(train) and len(test):
                seen, unseen = (fit.representation(data.features[x]) for x in (train, test))
                yield train, seen, test, unseen

    return probe(linear, folds(), data.segment_targets, data.groups[data.segment_recordings])


def spread_out(rows: Indices) -> Indices:
    """At most `MAX_ROWS` of them, which bounds a probe's time and memory."""
    return rows[:: max(1, -(-len(rows) // MAX_ROWS))]


def voted(scores: Scores, recordings: Indices) -> Scores:
    """The soft vote of each recording's rows."""
    _, firsts, owners = np.unique(recordings, return_index=True, return_inverse=True)
    sums = np.zeros((len(firsts), scores.probabilities.shape[1]))
    np.add.at(sums, owners, scores.probabilities)
    votes = sums / np.bincount(owners)[:, None]
    return Scores(scores.truth[firsts], votes, scores.groups[firsts], scores.folds[firsts])


def beats_chance(scores: Scores) -> bool:
    gain = scores.balanced_accuracy - scores.chance
    return gain >= _MIN_GAIN * (1 - scores.chance) and scores.sigmas_above_chance >= _SIGMAS


def linear_cka(first: Floats, second: Floats) -> float:
    """Centred kernel alignment: 1 where two sets of features differ only by rotation and scale."""
    grams = [x @ x.T for x in (rows - rows.mean(axis=0) for rows in (first, second))]
    one, other = (gram.astype(np.float64) for gram in grams)
    return float(np.vdot(one, other) / max(np.linalg.norm(one) * np.linalg.norm(other), 1e-300))
