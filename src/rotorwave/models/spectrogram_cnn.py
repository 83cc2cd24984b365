"""spectrogram-cnn: four convolution blocks on a pooled log spectrogram, as on DroneDetect."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from rotorwave.features.spectrogram import LogSpectrogram
from rotorwave.models.method import Method
from rotorwave.models.network_design import Shape
from rotorwave.models.network_method import NetworkMethod
from rotorwave.models.network_predictor import Weights
from rotorwave.models.settings import choice, setting, switch

if TYPE_CHECKING:
    from rotorwave.models.deep.classifier import Classifier


@dataclass(frozen=True)
class SpectrogramMethod(Method):
    bins: int = choice(256, 512, 1024)

    @property
    def extractor(self) -> LogSpectrogram:
        return LogSpectrogram(self.bins, self.segment_samples)


@dataclass(frozen=True)
class SpectrogramCnn(NetworkMethod, SpectrogramMethod):
    name = "spectrogram-cnn"

    epochs: int = 12
    batch_size: int = 128
    learning_rate: float = 3e-4
    # These two are ours.
    weight_decay: float = 0.01
    schedule: str = "cosine"
    augment: bool = switch(True)
    # In units of the picture's standard deviation.
    augment_noise: float = setting(0.05, 0, 10)

    def build(self, shape: Shape, class_count: int, fixed: Weights) -> "Classifier":
        from rotorwave.models.deep.augmentation import roll_and_add_noise
        from rotorwave.models.deep.classifier import Classifier
        from rotorwave.models.deep.spectrogram_cnn import FourBlocks

        augment = partial(roll_and_add_noise, spread=self.augment_noise) if self.augment else None
        return Classifier(FourBlocks(), class_count, augment=augment)
