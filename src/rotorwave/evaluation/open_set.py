"""Testing a model on classes that it has never seen."""

from dataclasses import replace
from functools import partial

import numpy as np

from rotorwave.core.errors import InputError
from rotorwave.core.progress import progress
from rotorwave.datasets.catalog import Catalog, Entry
from rotorwave.datasets.catalog_map import map_catalog
from rotorwave.datasets.class_names import is_background
from rotorwave.dsp.types import Indices
from rotorwave.evaluation.cross_validation import Trial
from rotorwave.evaluation.folds import Fold
from rotorwave.evaluation.leaks import TrainingSet
from rotorwave.evaluation.open_set_scores import OpenSet, Outcome
from rotorwave.models.answer import Ballots, decide
from rotorwave.models.classification import Classification
from rotorwave.models.emitters.fit import fit_templates
from rotorwave.models.method import has_signal
from rotorwave.models.model import Model
from rotorwave.models.rejector_fit import fit_rejector


def hold_out_classes(trial: Trial) -> OpenSet:
    """Fit each fold again without some classes, whose recordings are its strangers."""
    data, folds = trial.data, trial.split.folds
    candidates = [i for i, name in enumerate(data.classes) if not is_background(name)]
    if len(data.classes) < 3 or not candidates:
        raise InputError(
            f"{data.catalog.name}: --open-set holds a class out and trains on two others, so it "
            "needs three. Add a class, or give --test DATA that has one which this lacks."
        )
    order = np.random.default_rng(trial.run.seed).permutation(candidates)
    turns = max(len(folds), 3)
    outcomes, held = [], set()
    with progress("Holding classes out", len(folds)) as advance:
        for number, fold in enumerate(folds):
            absent = order[number % len(order) :: turns]
            outcomes += _fold_outcomes(trial, fold, absent)
            held |= set(absent.tolist())
            advance(1)
    return OpenSet.of(tuple(data.classes[target] for target in sorted(held)), outcomes)


def _fold_outcomes(trial: Trial, fold: Fold, absent: Indices) -> list[Outcome]:
    data, run, method = trial.data, trial.run, trial.data.method
    training = np.union1d(fold.train, fold.validation)
    examples = data.examples(training, run.seed, method, ())
    kept = np.setdiff1d(np.arange(len(data.classes)), absent)
    examples = examples[np.isin(examples.targets, kept)]
    examples = replace(examples, targets=kept.searchsorted(examples.targets), class_count=len(kept))
    predictor = method.fit(examples, run)
    blank = [i for i, own in enumerate(kept) if is_background(data.classes[own])]
    rejector = fit_rejector(method, predictor, examples, run, blank)
    templates, tables = None, data.emitters or []
    if tables:
        own, names = np.unique(examples.recordings), [data.classes[x] for x in kept]
        templates = fit_templates(
            [tables[x] for x in own], kept.searchsorted(data.targets[own]), names
        )
    tested = np.union1d(fold.test, np.flatnonzero(np.isin(data.segment_targets, absent)))
    voters = data.voters(tested)
    outcomes = []
    for recording in np.unique(data.segment_recordings[voters]):
        rows = data.features[voters[data.segment_recordings[voters] == recording]]
        vote = Ballots.cast(predictor, rejector, rows).count(rejector)
        answer = decide(
            vote,
            rejector,
            emitters=templates.assess(tables[recording]) if templates else None,
            has_signal=not method.blanks_silence or bool(has_signal(rows).any()),
            harmless=blank,
        )
        target, confidence = data.targets[recording], answer.probabilities.max()
        right = kept[answer.likeliest] == target
        outcomes.append((target in absent, right, confidence, answer.strangeness))
    return outcomes


def meet_strangers(model: Model, catalog: Catalog) -> OpenSet:
    """A finished model on a test set. The classes that it has never seen are the strangers."""
    known = {name.casefold() for name in model.classes}
    strangers = tuple(name for name in catalog.classes if name.casefold() not in known)
    if not model.rejector:
        raise InputError("This model was trained with unknowns=off. Train it again without that.")
    training = TrainingSet.of(model)
    unseen = [x for x in catalog if x.recording not in training]
    if {entry.label in strangers for entry in unseen} != {True, False}:
        raise InputError(
            f"{catalog.name}: --open-set needs new recordings of a class that the model knows, and "
            "of one that it does not. Add them, or give --model a name and no --test."
        )
    catalog, answers = map_catalog(
        partial(_classify, model), replace(catalog, entries=unseen), description="Meeting strangers"
    )
    outcomes = [
        (
            entry.label in strangers,
            answer.likeliest.casefold() == entry.label.casefold(),
            answer.probabilities[answer.likeliest],
            answer.strangeness,
        )
        for entry, answer in zip(catalog, answers, strict=True)
    ]
    return OpenSet.of(strangers, outcomes)


def _classify(model: Model, entry: Entry) -> Classification:
    return model.classify(entry.recording)
