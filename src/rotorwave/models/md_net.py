"""md-net: an MLP beside a BiLSTM on the PCA of the amplitude spectrum, trained with masking."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from rotorwave.features.psd import AmplitudeSpectrum, SingleDft, UntaperedSpectrum
from rotorwave.features.rows import Rows
from rotorwave.models.method import Method
from rotorwave.models.network_design import Shape
from rotorwave.models.network_method import NetworkMethod
from rotorwave.models.network_predictor import Weights
from rotorwave.models.projection import fit_projection
from rotorwave.models.settings import setting, switch

if TYPE_CHECKING:
    from rotorwave.models.deep.classifier import Classifier, Encoder


@dataclass(frozen=True)
class SpectrumMethod(Method):
    """A model of the amplitude spectrum. Fitting one needs only that its features are vectors."""

    bins: int = setting(5000, 16, 16384)
    taper: bool = switch(True)
    # The paper's input. It reads only `bins` samples of a segment, and depends on the gain.
    single_dft: bool = switch(False)

    @property
    def extractor(self) -> AmplitudeSpectrum | UntaperedSpectrum:
        if self.single_dft:
            return SingleDft(self.bins)
        return (AmplitudeSpectrum if self.taper else UntaperedSpectrum)(self.bins)


@dataclass(frozen=True)
class SpectrumNetwork(NetworkMethod, SpectrumMethod):
    """Trained as table 1 of the MD-Net paper says."""

    # The paper stops early, and does not say after how long.
    patience: int = 8
    # The share of the variance that the PCA keeps; 1 leaves the PCA out.
    pca_variance: float = setting(0.98, 0.01, 1)
    dropout: float = setting(0.2, 0, 0.9)

    def prepare(self, features: Rows) -> Weights:
        return fit_projection(features, kept_variance=self.pca_variance)

    def build(self, shape: Shape, class_count: int, fixed: Weights) -> "Classifier":
        from rotorwave.models.deep.classifier import Classifier
        from rotorwave.models.deep.md_net import Projection

        front = Projection(fixed)
        return Classifier(self.encoder(front.width), class_count, front=front)

    def encoder(self, inputs: int) -> "Encoder":
        from rotorwave.models.deep.md_net import Mlp

        return Mlp(inputs, self.dropout)


@dataclass(frozen=True)
class MdNet(SpectrumNetwork):
    name = "md-net"

    masking: bool = True
    lstm: bool = switch(True)

    def encoder(self, inputs: int) -> "Encoder":
        from rotorwave.models.deep.classifier import SideBySide
        from rotorwave.models.deep.md_net import BiLstm

        mlp = super().encoder(inputs)
        return SideBySide(mlp=mlp, lstm=BiLstm(inputs, self.dropout)) if self.lstm else mlp
