"""fusion-cnn, and vgg11, the reference on its dataset: both read windows of raw IQ."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from rotorwave.features.windows import IqWindows
from rotorwave.models.network_method import NetworkMethod, Shape
from rotorwave.models.network_predictor import Weights
from rotorwave.models.settings import choice, setting, switch

if TYPE_CHECKING:
    from rotorwave.models.deep.classifier import Classifier, Encoder

WINDOW_SAMPLES = 16_384


@dataclass(frozen=True)
class IqNetwork(NetworkMethod):
    epochs: int = 40
    batch_size: int = 64
    schedule: str = "cosine"
    mixed_precision: bool = True
    # The most windows taken from a segment.
    windows: int = setting(8, 1, 1024)
    # A random delay and carrier phase. The paper has none, but it also has 74,000 windows.
    augment: bool = switch(True)

    @property
    def extractor(self) -> IqWindows:
        count = min(self.windows, max(1, round(self.segment_samples / WINDOW_SAMPLES)))
        return IqWindows(WINDOW_SAMPLES, count, self.skips_pauses)

    def input_shape(self, feature_shape: Shape) -> Shape:
        return feature_shape[-2:]

    def _classifier(self, encoder: "Encoder", class_count: int) -> "Classifier":
        from rotorwave.models.deep.augmentation import delay_and_turn
        from rotorwave.models.deep.classifier import Classifier, initialize

        augment = delay_and_turn if self.augment else None
        return Classifier(encoder, class_count, augment=augment).apply(initialize)


@dataclass(frozen=True)
class FusionCnn(IqNetwork):
    name = "fusion-cnn"

    weight_decay: float = 0.01
    label_smoothing: float = 0.05
    clip_norm: float = 1.0
    branches: str = choice("both", "iq", "spectrogram")
    dropout: float = setting(0.4, 0, 0.9)

    def build(self, shape: Shape, class_count: int, fixed: Weights) -> "Classifier":
        from rotorwave.models.deep.fusion_cnn import Fusion

        return self._classifier(Fusion(self.branches, self.dropout), class_count)


@dataclass(frozen=True)
class Vgg11(IqNetwork):
    name = "vgg11"

    # Channels of the first layer, which the others are multiples of.
    width: int = setting(64, 2, 128)

    def build(self, shape: Shape, class_count: int, fixed: Weights) -> "Classifier":
        from rotorwave.models.deep.baselines import Vgg

        return self._classifier(Vgg(self.width), class_count)
