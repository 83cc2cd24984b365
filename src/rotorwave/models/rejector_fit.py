"""Fitting a `Rejector` from training data alone, by holding out groups and classes."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import product

import numpy as np

from rotorwave.core.errors import hold_warnings
from rotorwave.dsp.types import Doubles, Indices
from rotorwave.models.answer import Ballots, Vote
from rotorwave.models.examples import Examples
from rotorwave.models.method import Method, Run
from rotorwave.models.network_method import NetworkMethod
from rotorwave.models.predictors import Predictor
from rotorwave.models.rejector import Exemplars, Rejector, calibrate, disagreement

_EXEMPLARS = 2400
_HELD_OUT_SHARE = 0.25
_ENOUGH_RECORDINGS = 60
# The limit lies a margin beyond this share of held-out recordings. Where the nearest strangers
# are farther still, it moves toward them, which leaves room for another day or receiver.
_ACCEPTED = 0.92
_MARGIN = 1.25
_TOWARD_STRANGERS = 0.75
_NEAR_STRANGERS = 0.2
# A few classes point away from one another, and so are farther apart than a stranger would be.
_FARTHEST_STRANGER = 0.55
_LEAST_LIMIT = 0.01
_INVERSE_TEMPERATURES = np.geomspace(0.02, 8, 40)
_SMOOTHINGS = (0.001, 0.003, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64)
_CHECKED_RECORDINGS = 5


def fit_rejector(
    method: Method, predictor: Predictor, examples: Examples, run: Run, blank: Sequence[int] = ()
) -> Rejector:
    """``predictor`` is ``method`` fitted on all the examples."""
    exemplars = _exemplars(method, predictor, examples, run)
    trials = []
    for fitted, training, held_out in _holdouts(method, predictor, examples, run):
        trials += _recordings(fitted, _exemplars(method, fitted, training, run), held_out, run)
        if len(trials) >= _ENOUGH_RECORDINGS:
            break
    # Without its own class, each recording is a stranger to the others.
    strangers = [
        min(_FARTHEST_STRANGER, np.delete(vote.distances, target).min())
        for target, vote in trials or _recordings(predictor, exemplars, examples, run)
    ]
    limit = np.quantile(strangers, _NEAR_STRANGERS)
    limit *= _disagreement_between_classes(predictor, examples, run)
    inverse_temperature, smoothing = 1.0, 0.0
    # One that was named wrongly is better rejected, and may well be mislabelled.
    if scores := [vote.nonconformity for own, vote in trials if vote.winner == own]:
        known = np.quantile(scores, _ACCEPTED)
        limit = max(_MARGIN * known, known + _TOWARD_STRANGERS * (limit - known))
    if trials:
        targets, votes = map(np.array, zip(*((x, v.shares) for x, v in trials), strict=True))
        inverse_temperature, smoothing = fit_calibration(votes, targets)
    return Rejector(
        **{item.name: getattr(exemplars, item.name) for item in fields(exemplars)},
        limit=max(float(limit), _LEAST_LIMIT),
        inverse_temperature=inverse_temperature,
        smoothing=smoothing,
        held_out=len(trials),
        blank_classes=list(blank),
    )


def _holdouts(
    method: Method, predictor: Predictor, examples: Examples, run: Run
) -> Iterator[tuple[Predictor, Examples, Examples]]:
    """Fits, with what each has learned from and the groups that it has not."""
    if isinstance(method, NetworkMethod):
        # A network is too slow to fit again, and has kept these groups aside already.
        training, held_out = examples.split(method.validation_share, run.seed)
        if len(held_out):
            yield predictor, training, held_out
        return
    for attempt in range(method.refits):
        training, held_out = examples.split(_HELD_OUT_SHARE, run.seed + attempt)
        if not len(held_out):
            return
        with hold_warnings():
            fitted = method.for_holdouts.refit(predictor, training, run)
        yield fitted, training, held_out


def _exemplars(method: Method, predictor: Predictor, examples: Examples, run: Run) -> Exemplars:
    some = examples.thinned(max(20, _EXEMPLARS // examples.class_count), run.seed)
    return Exemplars.fit(
        predictor.representation(some.features), some.targets, method.distance_quantile
    )


def _recordings(
    predictor: Predictor, exemplars: Exemplars, examples: Examples, run: Run
) -> list[tuple[int, Vote]]:
    """Each recording's class and vote."""
    examples = examples[~examples.augmented]
    found = []
    for recording in np.random.default_rng(run.seed).permutation(np.unique(examples.recordings)):
        own = examples[examples.recordings == recording].thinned(50, run.seed)
        vote = Ballots.cast(predictor, exemplars, own.features).count(exemplars)
        found.append((int(own.targets[0]), vote))
        if len(found) == 10 * _ENOUGH_RECORDINGS:
            break
    return found


def _disagreement_between_classes(predictor: Predictor, examples: Examples, run: Run) -> float:
    """On inputs halfway between two classes. Some models are sure even of those."""
    originals = examples[~examples.augmented]
    first, second = np.random.default_rng(run.seed).integers(len(originals), size=(2, 4096))
    pairs = np.flatnonzero(originals.targets[first] != originals.targets[second])[:32]
    if not len(pairs):
        return 1.0
    halfway = (
        originals.features[first[pairs]].read() + originals.features[second[pairs]].read()
    ) / 2
    return min(1.0, float(np.median([disagreement(x) for x in predictor.probabilities(halfway)])))


def fit_calibration(votes: Doubles, targets: Indices) -> tuple[float, float]:
    """The inverse temperature and smoothing of least log loss."""
    # As in Platt scaling: getting a few recordings right does not justify certainty.
    slip, count = 1 / (len(targets) + 2), votes.shape[1]
    truth = np.where(targets[:, None] == np.arange(count), 1 - slip, slip / (count - 1))

    def loss(pair: tuple[float, float]) -> float:
        return -(
            truth * np.log(calibrate(votes, inverse_temperature=pair[0], smoothing=pair[1]))
        ).sum()

    return min(product(_INVERSE_TEMPERATURES.tolist(), _SMOOTHINGS), key=loss)
