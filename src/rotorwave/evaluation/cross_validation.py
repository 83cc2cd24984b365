"""Cross-validation: every segment is scored by the model of the fold that held it out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rotorwave.core.progress import progress
from rotorwave.datasets.catalog import Catalog
from rotorwave.dsp.types import Doubles, Indices
from rotorwave.evaluation.fits import Fit
from rotorwave.evaluation.folds import Split, SplitPlan
from rotorwave.evaluation.invocation import Invocation
from rotorwave.evaluation.metrics import NO_FOLD, Scores
from rotorwave.evaluation.predictions import Predictions
from rotorwave.evaluation.results import Evaluation
from rotorwave.models.catalog_features import CatalogFeatures
from rotorwave.models.extraction import extract_features
from rotorwave.models.method import Method, Run


@dataclass(frozen=True, eq=False)
class Trial:
    """One model on one split. Its fits are made once, whatever is asked of them."""

    data: CatalogFeatures
    plan: SplitPlan
    run: Run
    remember: bool = False
    # Tells two settings of one model apart.
    label: str = ""

    @property
    def name(self) -> str:
        return self.label or self.data.method.name

    @cached_property
    def split(self) -> Split:
        return self.plan.divide(self.data)

    @cached_property
    def fits(self) -> list[Fit]:
        return [Fit(self.data, fold, self.run, self.remember) for fold in self.split.folds]

    @cached_property
    def predictions(self) -> Predictions:
        return self.predict(self.data)

    def predict(self, data: CatalogFeatures) -> Predictions:
        """Test on these in place of the features that the fits have learned from."""
        parts = []
        with progress(f"Cross-validating {self.name}", len(self.fits)) as advance:
            for fit in self.fits:
                parts.append((fit.fold.test, fit.predict(data)))
                advance(1)
        return pool(self.data, parts)

    def refit(self, data: CatalogFeatures) -> "Trial":
        """The same split of other features."""
        return replace(self, data=data)

    def reseeded(self, seed: int) -> "Trial":
        """With other folds, and other random numbers in training."""
        return replace(self, plan=replace(self.plan, seed=seed), run=replace(self.run, seed=seed))

    def evaluation(self) -> Evaluation:
        return Evaluation(
            self.name,
            self.split,
            self.predictions,
            self.data.catalog.origin,
            self.data.saturated_count,
            [history for fit in self.fits if (history := fit.history())],
            self.fits[0].cost,
            self.data.segment_recordings,
            invocation=Invocation(self.run.seed, self.data.method.changed_settings()),
        )


def pool(data: CatalogFeatures, parts: Sequence[tuple[Indices, Doubles]]) -> Predictions:
    """Join each fold's segments and their probabilities, and take the recordings' votes."""
    folds = np.repeat(np.arange(len(parts)), [len(segments) for segments, _ in parts])
    segments, probabilities = (np.concatenate(column) for column in zip(*parts, strict=True))
    order = segments.argsort()
    segments, probabilities, folds = segments[order], probabilities[order], folds[order]
    owners = data.segment_recordings[segments]
    recordings, votes = data.vote(segments, probabilities)
    firsts = owners.searchsorted(recordings)
    low, high = np.minimum.reduceat(folds, firsts), np.maximum.reduceat(folds, firsts)
    recording_folds = low if (low == high).all() else np.full(len(low), NO_FOLD)
    return Predictions(
        data.catalog,
        data.classes,
        Scores(data.targets[owners], probabilities, data.groups[owners], folds),
        owners,
        np.concatenate([recording.start_s for recording in data.recordings])[segments],
        np.concatenate([recording.stop_s for recording in data.recordings])[segments],
        Scores(data.targets[recordings], votes, data.groups[recordings], recording_folds),
        recordings,
    )


def prepare_trials(
    catalog: Catalog, methods: Sequence[Method], plan: SplitPlan, run: Run
) -> list[Trial]:
    """On the recordings that every model can use, so that all get the same folds."""
    plan.check(catalog.condition_names)
    for method in methods:
        method.check(run)
    tables = []
    for method in methods:
        tables.append(extract_features(catalog, method))
        catalog = tables[-1].catalog
    return [
        Trial(
            data if len(data.catalog) == len(catalog) else extract_features(catalog, data.method),
            plan,
            run,
        )
        for data in tables
    ]
