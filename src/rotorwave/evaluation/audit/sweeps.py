"""Accuracy against the length of the window and the number of frequency bins."""

from dataclasses import replace

import numpy as np

from rotorwave.dsp.types import Doubles
from rotorwave.evaluation.audit.study import NotApplicable, Outcome, Study
from rotorwave.evaluation.audit.subject import Subject, Variant
from rotorwave.evaluation.result_tables import Figure, ResultTable
from rotorwave.features.alterations import Window
from rotorwave.models.extraction import extract_features

RESOLUTIONS = (256, 512, 1024)
_DIVISORS = (128, 64, 32, 16, 8, 4, 2)
_VOTERS = (2, 3, 4, 7, 8)
_SHORTEST_VOTING = 16


def window_name(duration_ms: float) -> str:
    return f"{duration_ms:.3g} ms"


def _windows(subject: Subject) -> dict[int, list[Variant]]:
    """For each divisor of the segment, its first windows, as many as will vote."""
    method = subject.data.method
    windows: dict[int, list[Variant]] = {}
    for divisor in _DIVISORS:
        short = replace(method, segment_ms=method.segment_ms / divisor)
        length = method.segment_samples // divisor
        count = min(divisor, max(_VOTERS)) if divisor <= _SHORTEST_VOTING else 1
        if length >= short.extractor.min_samples:
            windows[divisor] = [(short, Window(length, index)) for index in range(count)]
    return windows


def _window_sweep(subject: Subject) -> Outcome:
    if not (windows := _windows(subject)):
        raise NotApplicable("half a segment is shorter than this model's least input")
    whole_ms, base = subject.data.method.segment_ms, subject.trial.predictions.by_segment
    answers: dict[int, list[Doubles]] = {}
    for divisor, variants in windows.items():
        trial = subject.trial.refit(subject.altered(variants[0]))
        results = (trial.predict(subject.altered(variant)) for variant in variants)
        answers[divisor] = [result.by_segment.probabilities for result in results]
    answers[1] = [base.probabilities]

    def accuracy(weights: Doubles) -> float:
        return float(np.mean(weights.argmax(axis=1) == base.truth))

    single = {divisor: accuracy(parts[0]) for divisor, parts in answers.items()}
    voting: dict[str, dict[str, Figure]] = {}
    for divisor, parts in answers.items():
        for count in (count for count in _VOTERS if count <= len(parts)):
            soft = np.mean(parts[:count], axis=0)
            voting[f"{window_name(whole_ms / divisor)} × {count}"] = {
                "hard_vote": accuracy(majority(parts[:count])),
                "soft_vote": accuracy(soft),
                "one_long_window": None if divisor % count else single[divisor // count],
            }
    lengths = {window_name(whole_ms / x): {"segment_accuracy": single[x]} for x in single}
    return Outcome(
        [
            ResultTable("window", "One window of each length", "Window", lengths, "lines"),
            ResultTable("voting", "Voting against one window of the same total", "Windows", voting),
        ]
    )


def majority(probabilities: list[Doubles]) -> Doubles:
    """Votes for each class. The summed confidence, always less than one vote, breaks ties."""
    stacked = np.array(probabilities)
    ballots = stacked.argmax(axis=2)[..., None] == np.arange(stacked.shape[2])
    return ballots.sum(axis=0) + 0.5 * stacked.mean(axis=0)


def _resolution_sweep(subject: Subject) -> Outcome:
    data, method = subject.data, subject.data.method
    setting = next((x for x in ("n_fft", "bins") if x in method.setting_names()), None)
    if setting is None:
        raise NotApplicable("this model has no setting for its frequency resolution")
    cells = {}
    for bins in RESOLUTIONS:
        trial, other = subject.trial, method.updated({setting: bins})
        if other.extractor.min_samples <= method.segment_samples:
            if other != method:
                trial = trial.refit(extract_features(data.catalog, other, tuning=data.tuning))
            cells[str(bins)] = trial.predictions.accuracies
    return Outcome(
        [ResultTable("resolution", "Accuracy by frequency bins", "Bins", cells, "lines")]
    )


WINDOW = Study(
    "window",
    "Window length and voting",
    "The model is trained on the first window of each segment, so that every length has as many "
    "examples. Consecutive windows then vote.",
    _window_sweep,
    variants=lambda subject: [x for variants in _windows(subject).values() for x in variants],
)
RESOLUTION = Study(
    "resolution",
    "Frequency resolution",
    "The model is trained and tested again with each number of bins.",
    _resolution_sweep,
)
