"""What the training loop needs of a network: its settings, and how to build it."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rotorwave.features.rows import Rows
from rotorwave.models.method import Method
from rotorwave.models.network_predictor import Weights
from rotorwave.models.settings import choice, setting, switch

if TYPE_CHECKING:
    from rotorwave.models.deep.classifier import Classifier

Shape = tuple[int, ...]


@dataclass(frozen=True)
class NetworkDesign(Method):
    labelling: str = "active"

    epochs: int = setting(30, 1, 100_000)
    batch_size: int = setting(10, 2, 65_536)
    # On small data, batches shrink and then examples repeat until an epoch has this many steps.
    min_steps: int = setting(16, 1, 100_000)
    learning_rate: float = setting(1e-3, 1e-9, 1e9)
    weight_decay: float = setting(0.0, 0, 1)
    schedule: str = choice("plateau", "cosine", "constant")
    # Epochs without a better validation loss before training stops; 0 never stops early.
    patience: int = setting(0, 0, 100_000)
    label_smoothing: float = setting(0.0, 0, 0.5)
    # The largest norm of the gradient; 0 leaves it alone.
    clip_norm: float = setting(0.0, 0)
    class_weights: bool = switch(False)
    # Only on a CUDA device: most CPUs are slower in half precision.
    mixed_precision: bool = switch(False)

    @abstractmethod
    def build(self, shape: Shape, class_count: int, fixed: Weights) -> "Classifier":
        """An untrained network for inputs of this shape, around the arrays from `prepare`."""

    def input_shape(self, feature_shape: Shape) -> Shape:
        return feature_shape

    def prepare(self, features: Rows) -> Weights:
        """Fit what precedes the first trained layer, on training features alone."""
        return {}
