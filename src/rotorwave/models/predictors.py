"""Fitted classifiers as plain arrays, so that running one needs no training library."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from rotorwave.dsp.types import Doubles, Floats

MAX_TREE_DEPTH = 64
_TREE_BATCH_ROWS = 256


@dataclass(frozen=True)
class Predictor(ABC):
    """Every field is an array, which is how the model file stores it."""

    kind: ClassVar[str]

    @abstractmethod
    def scores(self, features: Floats) -> Doubles:
        """Log-probabilities up to a constant, shape (segments, classes)."""

    def probabilities(self, features: Floats) -> Doubles:
        scores = self.scores(features)
        weights = np.exp(scores - scores.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Linear(Predictor):
    kind = "linear"

    weights: Doubles
    bias: Doubles

    def scores(self, features: Floats) -> Doubles:
        # Not a matrix product, whose BLAS threads would spin while the FFT needs the cores.
        return np.einsum("sf,cf->sc", features, self.weights) + self.bias


@dataclass(frozen=True)
class BoostedTrees(Predictor):
    """All trees' nodes in one table. A leaf is its own child, and its value is its score."""

    kind = "boosted-trees"

    roots: NDArray[np.int32]  # (rounds, classes)
    children: NDArray[np.int32]  # (nodes, 2): below the threshold, and not
    split_features: NDArray[np.int32]
    values: Floats
    bias: Doubles

    def scores(self, features: Floats) -> Doubles:
        batches = np.split(features, range(_TREE_BATCH_ROWS, len(features), _TREE_BATCH_ROWS))
        return np.concatenate([self._leaf_sums(batch) for batch in batches]) + self.bias

    def _leaf_sums(self, features: Floats) -> Doubles:
        rows = np.arange(len(features))[:, None, None]
        nodes = np.broadcast_to(self.roots, (len(features), *self.roots.shape))
        for _ in range(MAX_TREE_DEPTH):
            above = features[rows, self.split_features[nodes]] >= self.values[nodes]
            parents, nodes = nodes, self.children[nodes, above.view(np.uint8)]
            if np.array_equal(parents, nodes):
                break
        return self.values[nodes].sum(axis=1, dtype=np.float64)


PREDICTORS: dict[str, type[Predictor]] = {kind.kind: kind for kind in (Linear, BoostedTrees)}
