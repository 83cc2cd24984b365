"""fusion-cnn, and vgg11, the reference on its dataset: both read windows of raw IQ."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from rotorwave.features.windows import IqWindows
from rotorwave.models.method import Method
from rotorwave.models.network_design import Shape
from rotorwave.models.network_method import NetworkMethod
from rotorwave.models.network_predictor import Weights
from rotorwave.models.settings import choice, setting, switch

if TYPE_CHECKING:
    from rotorwave.models.deep.classifier import Classifier, Encoder

WINDOW_SAMPLES = 16_384


@dataclass(frozen=True)
class IqMethod(Method):
    # The most windows taken from a segment.
    windows: int = setting(8, 1, 1024)
    # The paper keeps the recorded level, which on most data lets a model learn the gain.
    unit_power: bool = switch(True)

    @property
    def extractor(self) -> IqWindows:
        count = min(self.windows, max(1, round(self.segment_samples / WINDOW_SAMPLES)))
        return IqWindows(WINDOW_SAMPLES, count, self.skips_pauses, self.unit_power)


@dataclass(frozen=True)
class IqNetwork(NetworkMethod, IqMethod):
    epochs: int = 40
    batch_size: int = 64
    schedule: str = "cosine"
    mixed_precision: bool = True
    # A random delay and carrier phase. The paper has none, but it also has 74,000 windows.
    augment: bool = switch(True)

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
    # Each residual block starts as the identity, which the paper's do not.
    zero_init_residual: bool = switch(True)
    # Three MBConv blocks after the paper's five stages, in place of a wider last stage.
    extra_blocks: bool = switch(True)

    def build(self, shape: Shape, class_count: int, fixed: Weights) -> "Classifier":
        from rotorwave.models.deep.fusion_cnn import Fusion, start_as_identity

        encoder = Fusion(self.branches, self.dropout, extra_blocks=self.extra_blocks)
        if self.zero_init_residual:
            encoder.apply(start_as_identity)
        return self._classifier(encoder, class_count)


@dataclass(frozen=True)
class Vgg11(IqNetwork):
    name = "vgg11"

    # Channels of the first layer, which the others are multiples of.
    width: int = setting(64, 2, 128)

    def build(self, shape: Shape, class_count: int, fixed: Weights) -> "Classifier":
        from rotorwave.models.deep.baselines import Vgg

        return self._classifier(Vgg(self.width), class_count)
