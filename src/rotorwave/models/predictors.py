"""Fitted classifiers as plain arrays, so that running one needs no training library."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypedDict

import numpy as np
from numpy.typing import NDArray

from rotorwave.core.errors import InputError
from rotorwave.dsp.types import Doubles, Floats
from rotorwave.features.rows import BATCH_BYTES, Rows


class NotPortable(InputError):
    """A user's model has no form that can be saved."""


class Epoch(TypedDict):
    """One point of the training curves. Validation is None where no group could be spared."""

    epoch: int
    learning_rate: float
    loss: float
    accuracy: float
    validation_loss: float | None
    validation_accuracy: float | None


@dataclass(frozen=True, eq=False)
class Predictor(ABC):
    """Each field is an array or fits JSON, which is how the model file stores it."""

    kind: ClassVar[str]
    batch_bytes: ClassVar[int] = BATCH_BYTES

    def probabilities(self, features: Floats | Rows) -> Doubles:
        """Shape (segments, classes), computed in batches."""
        return self._in_batches(self._probabilities, features)

    def representation(self, features: Floats | Rows) -> Floats:
        """What the last layer sees, shape (segments, width): the features, but for networks."""
        return self._in_batches(self._representation, features)

    def assess(self, features: Floats) -> tuple[Doubles, Floats]:
        """Both of the above."""
        return self.probabilities(features), self.representation(features)

    @property
    def history(self) -> Sequence[Epoch]:
        return ()

    @property
    @abstractmethod
    def parameter_count(self) -> int | None:
        """The numbers that were learned from the labels. None where they cannot be counted."""

    @property
    @abstractmethod
    def flops(self) -> int | None:
        """Operations from one segment's features to its probabilities; a multiply-add is two."""

    def portable(self) -> "Predictor":
        """The same classifier in a form that is saved, and runs in the core install."""
        return self

    def on_one_core(self) -> "Predictor":
        """The portable form, held to one thread."""
        return self

    @abstractmethod
    def _probabilities(self, features: Floats) -> Doubles: ...

    def _representation(self, features: Floats) -> Floats:
        return features.reshape(len(features), -1)

    def _in_batches(self, function: Callable[[Floats], Any], features: Floats | Rows) -> Any:
        if isinstance(features, np.ndarray) and features.nbytes <= self.batch_bytes:
            return function(features)
        return np.concatenate([function(x) for x in Rows.of(features).batches(self.batch_bytes)])


@dataclass(frozen=True, eq=False)
class Linear(Predictor):
    kind = "linear"

    weights: Doubles
    bias: Doubles

    @classmethod
    def of(cls, weights: Doubles, bias: Doubles) -> "Linear":
        """From scikit-learn, which for two classes keeps only the difference of scores."""
        if len(weights) == 1:
            return cls(np.vstack([0 * weights, weights]), np.append(0.0, bias))
        return cls(weights, bias)

    @property
    def parameter_count(self) -> int:
        return self.weights.size + self.bias.size

    @property
    def flops(self) -> int:
        return 2 * self.weights.size

    def _probabilities(self, features: Floats) -> Doubles:
        # Not a matrix product, whose BLAS threads would spin while the FFT needs the cores.
        return softmax(np.einsum("sf,cf->sc", features, self.weights) + self.bias)


def softmax(scores: NDArray[Any]) -> Doubles:
    weights = np.exp(scores - scores.max(axis=1, keepdims=True), dtype=np.float64)
    return weights / weights.sum(axis=1, keepdims=True)


def best_epoch(history: Sequence[Epoch]) -> int:
    """The epoch whose weights are kept: that of least validation loss, or else the last."""
    return min(reversed(history), key=lambda epoch: epoch["validation_loss"] or 0)["epoch"]
