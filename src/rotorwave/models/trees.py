"""Tree ensembles as one table of nodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotorwave.dsp.types import Doubles, Floats
from rotorwave.models.predictors import Predictor, softmax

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


def link_trees(lefts: Sequence[Any], rights: Sequence[Any]) -> tuple[Nodes, Nodes]:
    """Roots and children from each tree's own numbering, in which a leaf's child is negative."""
    sizes = [len(left) for left in lefts]
    roots = np.cumsum([0, *sizes[:-1]])
    local = np.column_stack([np.concatenate(lefts), np.concatenate(rights)])
    children = np.where(
        local < 0, np.arange(len(local))[:, None], local + np.repeat(roots, sizes)[:, None]
    )
    return roots.astype(np.int32), children.astype(np.int32)
