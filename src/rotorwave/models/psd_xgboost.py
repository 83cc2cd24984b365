"""psd-xgboost: the normalised Welch PSD and gradient-boosted trees, as on DroneDetect."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rotorwave.core.errors import import_extra
from rotorwave.core.parallel import available_workers
from rotorwave.core.progress import progress
from rotorwave.models.method import Examples, setting
from rotorwave.models.predictors import MAX_TREE_DEPTH, BoostedTrees
from rotorwave.models.psd_lda import PsdMethod


@dataclass(frozen=True)
class PsdXgboost(PsdMethod):
    name = "psd-xgboost"

    trees: int = setting(300, 1, 100_000)
    depth: int = setting(6, 1, MAX_TREE_DEPTH)
    learning_rate: float = setting(0.1, 1e-6, 1)

    def fit(self, examples: Examples, *, seed: int) -> BoostedTrees:
        xgboost = import_extra("xgboost", extra="deep", needed_for="Training psd-xgboost")
        data = xgboost.DMatrix(examples.features, label=examples.targets)
        parameters = {
            "objective": "multi:softprob",
            "num_class": examples.class_count,
            "max_depth": self.depth,
            "eta": self.learning_rate,
            "seed": seed,
            "nthread": available_workers(),
        }
        booster = xgboost.Booster(parameters, [data])
        with progress("Growing trees", self.trees) as advance:
            for iteration in range(self.trees):
                booster.update(data, iteration)
                advance(1)
        trees = _as_arrays(booster, examples.class_count)
        # Where XGBoost keeps its starting score differs between versions; one prediction shows it.
        probe = examples.features[:1]
        margin = booster.inplace_predict(probe, predict_type="margin")
        return replace(trees, bias=(margin - trees.scores(probe))[0])


def _as_arrays(booster: Any, class_count: int) -> BoostedTrees:
    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]

    def column(key: str, dtype: Any) -> Any:
        return np.concatenate([tree[key] for tree in trees]).astype(dtype)

    sizes = [len(tree["left_children"]) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    local = np.column_stack([column("left_children", int), column("right_children", int)])
    children = np.where(
        local < 0, np.arange(len(local))[:, None], local + np.repeat(roots, sizes)[:, None]
    )
    return BoostedTrees(
        roots.reshape(-1, class_count).astype(np.int32),
        children.astype(np.int32),
        column("split_indices", np.int32),
        column("split_conditions", np.float32),
        np.zeros(class_count),
    )
