"""psd-xgboost: the normalised Welch PSD and gradient-boosted trees, as on DroneDetect."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rotorwave.core.errors import import_extra
from rotorwave.core.parallel import available_workers
from rotorwave.core.progress import progress
from rotorwave.models.examples import Examples
from rotorwave.models.method import Run
from rotorwave.models.openmp import spin_briefly
from rotorwave.models.psd_lda import PsdMethod
from rotorwave.models.settings import setting
from rotorwave.models.trees import MAX_TREE_DEPTH, BoostedTrees, link_trees


@dataclass(frozen=True)
class PsdXgboost(PsdMethod):
    name = "psd-xgboost"
    refits = 1

    trees: int = setting(300, 1, 100_000)
    depth: int = setting(6, 1, MAX_TREE_DEPTH)
    learning_rate: float = setting(0.1, 1e-6, 1)

    def check(self, run: Run) -> None:
        _xgboost()

    def fit(self, examples: Examples, run: Run) -> BoostedTrees:
        xgboost = _xgboost()
        data = xgboost.DMatrix(examples.features.read(), label=examples.targets)
        parameters = {
            "objective": "multi:softprob",
            "num_class": examples.class_count,
            "max_depth": self.depth,
            "eta": self.learning_rate,
            "seed": run.seed,
            "nthread": available_workers(),
        }
        booster = xgboost.Booster(parameters, [data])
        with progress("Growing trees", self.trees) as advance:
            for iteration in range(self.trees):
                booster.update(data, iteration)
                advance(1)
        trees = _as_arrays(booster, examples.class_count)
        # Where XGBoost keeps its starting score differs between versions; one prediction shows it.
        probe = examples.features[:1].read()
        margin = booster.inplace_predict(probe, predict_type="margin")
        return replace(trees, bias=(margin - trees.scores(probe))[0])


def _xgboost() -> Any:
    spin_briefly()
    return import_extra("xgboost", extra="deep", needed_for="Training psd-xgboost")


def _as_arrays(booster: Any, class_count: int) -> BoostedTrees:
    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]

    def column(key: str, dtype: Any) -> Any:
        return np.concatenate([tree[key] for tree in trees]).astype(dtype)

    roots, children = link_trees(
        [tree["left_children"] for tree in trees], [tree["right_children"] for tree in trees]
    )
    return BoostedTrees(
        roots.reshape(-1, class_count),
        children,
        column("split_indices", np.int32),
        column("split_conditions", np.float32),
        np.zeros(class_count),
    )
