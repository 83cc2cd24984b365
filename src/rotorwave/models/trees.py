"""Tree ensembles as one table of nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotorwave.dsp.types import Doubles, Floats, Indices
from rotorwave.models.predictors import Linear, Predictor, softmax

MAX_TREE_DEPTH = 64

Nodes = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Trees(Predictor):
    """A leaf is its own child."""

    batch_bytes = 1 << 20

    roots: Nodes
    children: Nodes  # (nodes, 2): below the threshold, and not
    split_features: Nodes
    thresholds: Floats

    @property
    def parameter_count(self) -> int:
        """One for each node."""
        return len(self.children)

    @property
    def flops(self) -> int:
        """The most comparisons that a segment can need."""
        return self.roots.size * self.depth

    @property
    def depth(self) -> int:
        nodes = self.roots.ravel()
        for depth in range(MAX_TREE_DEPTH):
            if not len(nodes := self.children[nodes[self.children[nodes, 0] != nodes]].ravel()):
                return depth
        return MAX_TREE_DEPTH

    def leaves(self, features: Floats) -> Nodes:
        """The leaf that each segment reaches in each tree, shape (segments, *roots.shape)."""
        rows = np.arange(len(features)).reshape(-1, *[1] * self.roots.ndim)
        nodes = np.broadcast_to(self.roots, (len(features), *self.roots.shape))
        for _ in range(MAX_TREE_DEPTH):
            above = features[rows, self.split_features[nodes]] >= self.thresholds[nodes]
            parents, nodes = nodes, self.children[nodes, above.view(np.uint8)]
            if np.array_equal(parents, nodes):
                break
        return nodes


@dataclass(frozen=True, eq=False)
class BoostedTrees(Trees):
    """``roots`` has shape (rounds, classes). A leaf's threshold is its score."""

    kind = "boosted-trees"

    bias: Doubles

    def scores(self, features: Floats) -> Doubles:
        return self.thresholds[self.leaves(features)].sum(axis=1, dtype=np.float64) + self.bias

    def _probabilities(self, features: Floats) -> Doubles:
        return softmax(self.scores(features))


@dataclass(frozen=True, eq=False)
class Forest(Trees):
    kind = "forest"

    class_shares: Floats  # (nodes, classes)

    def _probabilities(self, features: Floats) -> Doubles:
        return self.class_shares[self.leaves(features)].mean(axis=1, dtype=np.float64)


@dataclass(frozen=True, eq=False)
class Blend(Forest):
    """A forest and a linear model, which both read only some ``columns`` of the features.

    Strangers are told by the ``compared`` columns, or without those by the same.
    """

    kind = "blend"

    columns: Indices
    weights: Doubles
    bias: Doubles
    linear_share: float
    compared: Indices | None = None

    @classmethod
    def of(
        cls, forest: Forest, linear: Linear, columns: Indices, *, linear_share: float
    ) -> "Blend":
        """From two that were fitted on those columns alone."""
        moved = replace(forest, split_features=columns[forest.split_features].astype(np.int32))
        return cls(**vars(moved), **vars(linear), columns=columns, linear_share=linear_share)

    @property
    def linear(self) -> Linear:
        return Linear(self.weights, self.bias)

    @property
    def parameter_count(self) -> int:
        return super().parameter_count + self.linear.parameter_count

    @property
    def flops(self) -> int:
        return super().flops + self.linear.flops

    def _probabilities(self, features: Floats) -> Doubles:
        linear = self.linear.probabilities(features[:, self.columns])
        by_trees = super()._probabilities(features)
        return by_trees + self.linear_share * (linear - by_trees)

    def _representation(self, features: Floats) -> Floats:
        return features[:, self.columns if self.compared is None else self.compared]


def forest_of(forest: Any) -> Forest:
    """From a fitted forest of scikit-learn."""
    trees = [estimator.tree_ for estimator in forest.estimators_]
    limits = np.concatenate([tree.threshold for tree in trees])
    # scikit-learn goes right above a float64 limit, and we do from the next float32 on.
    rounded = limits.astype(np.float32)
    return Forest(
        *link_trees([t.children_left for t in trees], [t.children_right for t in trees]),
        np.concatenate([tree.feature for tree in trees]).clip(0).astype(np.int32),
        np.where(rounded > limits, rounded, np.nextafter(rounded, np.float32(np.inf))),
        np.concatenate([tree.value[:, 0] for tree in trees]).astype(np.float32),
    )


def link_trees(lefts: Sequence[Any], rights: Sequence[Any]) -> tuple[Nodes, Nodes]:
    """Roots and children from each tree's own numbering, in which a leaf's child is negative."""
    sizes = [len(left) for left in lefts]
    roots = np.cumsum([0, *sizes[:-1]])
    local = np.column_stack([np.concatenate(lefts), np.concatenate(rights)])
    children = np.where(
        local < 0, np.arange(len(local))[:, None], local + np.repeat(roots, sizes)[:, None]
    )
    return roots.astype(np.int32), children.astype(np.int32)
