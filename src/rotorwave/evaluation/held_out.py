"""Scoring a finished model on another day's or receiver's recordings, as `scan` would run it."""

from dataclasses import replace
from functools import partial

import numpy as np

from rotorwave.core.errors import InputError, warn
from rotorwave.datasets.catalog import Catalog, Entry
from rotorwave.datasets.catalog_map import map_catalog
from rotorwave.datasets.splits import join_groups
from rotorwave.evaluation.folds import Fold, Split
from rotorwave.evaluation.invocation import Invocation
from rotorwave.evaluation.leaks import TrainingSet
from rotorwave.evaluation.metrics import Scores
from rotorwave.evaluation.predictions import Predictions
from rotorwave.evaluation.results import Evaluation
from rotorwave.models.cost import measure_cost
from rotorwave.models.model import Classification, Model
from rotorwave.recordings.identity import sample_digest


def score_model(model: Model, catalog: Catalog, *, name: str) -> Evaluation:
    catalog, notes = _known_classes(model, catalog)
    catalog, results = map_catalog(partial(_classify, model), catalog, description="Testing")
    training = TrainingSet.of(model)
    seen = np.array([entry.recording in training for entry in catalog])
    description = f"trained on {model.provenance.dataset}, tested on {catalog.name}"
    if leaks := bool(seen.all()):
        description = f"tested on its own training data in {catalog.name}, which LEAKS"
        notes.append(
            "The model was trained on these very recordings, so this score says nothing about new "
            "ones. Test it on others, or give --model its name to cross-validate."
        )
    elif seen.any():
        notes.append(f"Left out {seen.sum()} recording(s) that the model was trained on.")
        catalog = replace(
            catalog, entries=[x for x, old in zip(catalog, seen, strict=True) if not old]
        )
        results = [result for result, old in zip(results, seen, strict=True) if not old]
    if absent := [label for label in model.classes if label not in catalog.classes]:
        notes.append(f"There is no {', '.join(absent)} to test, so no score covers that.")
    tested = _predictions(model, catalog, results)
    segments = np.arange(len(tested.by_segment))
    row = np.zeros((1, *model.segmenter.extractor.shape), np.float32)
    return Evaluation(
        name,
        Split("test", description, [Fold("test", segments[:0], segments)], leaks, notes),
        tested,
        catalog.origin if catalog.origin == model.provenance.origin else "mixed",
        sum(verdict.clipped_segments for _, verdict in results),
        [history] if (history := model.predictor.history) else [],
        partial(measure_cost, model.predictor, row),
        tested.segment_recordings,
        invocation=Invocation(model.provenance.seed, model.method.changed_settings()),
    )


def _classify(model: Model, entry: Entry) -> tuple[str, Classification]:
    verdict = model.classify(entry.recording)
    return sample_digest(entry.recording), verdict


def _known_classes(model: Model, catalog: Catalog) -> tuple[Catalog, list[str]]:
    """The recordings of the model's classes, under its spelling of them."""
    spelling = {name.casefold(): name for name in model.classes} | {x: x for x in model.classes}
    labels = {x: spelling.get(x) or spelling.get(x.casefold()) for x in catalog.classes}
    known = [replace(x, label=label) for x in catalog if (label := labels[x.label])]
    strangers = ", ".join(name for name, label in labels.items() if label is None)
    if not known:
        raise InputError(
            f"{catalog.name}: has the classes {strangers}, but the model knows "
            f"{', '.join(model.classes)}. Give its folders those names, or choose with --label."
        )
    notes = []
    if strangers:
        notes.append(f"The model does not know {strangers}, which no score covers.")
        warn(f"{catalog.name}: leaving out {strangers}, which the model does not know.")
    return replace(catalog, entries=known), notes


def _predictions(
    model: Model, catalog: Catalog, results: list[tuple[str, Classification]]
) -> Predictions:
    contents, verdicts = zip(*results, strict=True)
    targets = np.array([model.classes.index(entry.label) for entry in catalog])
    groups = join_groups([entry.group for entry in catalog], contents)
    owners = np.repeat(np.arange(len(catalog)), [len(x.segment_start_s) for x in verdicts])
    votes = np.array([[x.probabilities[name] for name in model.classes] for x in verdicts])
    probabilities = np.concatenate([x.segment_probabilities for x in verdicts])
    return Predictions(
        catalog,
        model.classes,
        Scores(targets[owners], probabilities, groups[owners], 0 * owners),
        owners,
        np.concatenate([x.segment_start_s for x in verdicts]),
        np.concatenate([x.segment_stop_s for x in verdicts]),
        Scores(targets, votes, groups, 0 * targets),
        np.arange(len(catalog)),
    )
