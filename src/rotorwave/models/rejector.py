"""What stands between any model's vote and its answer: calibration, and saying `unknown`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rotorwave.dsp.types import Doubles, Floats, Indices
from rotorwave.models.predictors import softmax

_LEAST_VOTE = 1e-12


@dataclass(frozen=True, eq=False)
class Exemplars:
    """Training segments as directions from their mean, sorted by class.

    A recording's distance to a class is that ``quantile`` of its segments' distances.
    """

    mean: Floats
    scale: Floats
    directions: NDArray[np.float16]
    class_starts: Indices
    quantile: float

    @classmethod
    def fit(cls, vectors: Floats, targets: Indices, quantile: float) -> "Exemplars":
        by_class = [vectors[targets == target] for target in range(targets.max() + 1)]
        mean = np.mean([rows.mean(axis=0) for rows in by_class], axis=0)
        within = np.sqrt(np.mean([rows.var(axis=0) for rows in by_class], axis=0))
        # What varies within a class counts for less, but nothing counts without bound.
        overall = vectors.std(axis=0)
        scale = within + 0.1 * (overall + overall.mean()) + np.float32(1e-12)
        directions = _unit((np.concatenate(by_class) - mean) / scale).astype(np.float16)
        return cls(mean, scale, directions, np.cumsum([0, *map(len, by_class[:-1])]), quantile)

    def distances(self, vectors: Floats) -> Doubles:
        """The cosine distance to each class's nearest, (segments, classes). 1 is unrelated."""
        # Not a matrix product, whose BLAS threads would spin while the FFT needs the cores.
        cosines = np.einsum("sf,ef->se", _unit((vectors - self.mean) / self.scale), self._singles)
        return 1.0 - np.maximum.reduceat(cosines, self.class_starts, axis=1).astype(np.float64)

    @cached_property
    def _singles(self) -> Floats:
        return self.directions.astype(np.float32)


@dataclass(frozen=True, eq=False)
class Rejector(Exemplars):
    """A recording is a stranger if it is far from the class that it is voted into.

    That is where its distance, times the vote's `disagreement`, is above ``limit``.

    ``blank_classes`` may be named where no signal is seen, since their own recordings show none.
    ``held_out`` counts the recordings that the limit and the calibration were set on.
    """

    limit: float
    inverse_temperature: float
    smoothing: float
    held_out: int
    blank_classes: Sequence[int]

    def calibrated(self, votes: Doubles) -> Doubles:
        return calibrate(
            votes, inverse_temperature=self.inverse_temperature, smoothing=self.smoothing
        )


def disagreement(vote: Doubles) -> float:
    """What a distance is multiplied by: a half for a unanimous vote, and 1 for three quarters.

    Interference moves a known emitter far from its class, but leaves the vote clear.
    """
    return float(0.5 + 2 * (1 - vote.max() / vote.sum()))


def calibrate(votes: Doubles, *, inverse_temperature: float, smoothing: float) -> Doubles:
    """Temperature scaling, with ``smoothing`` spread over all classes. The order stays."""
    scaled = softmax(inverse_temperature * np.log(np.maximum(votes, _LEAST_VOTE)))
    return (1 - smoothing) * scaled + smoothing / votes.shape[1]


def _unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.float32(1e-12))
