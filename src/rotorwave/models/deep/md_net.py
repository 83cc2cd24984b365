"""The parts of MD-Net: its z-score and PCA, the MLP branch and the BiLSTM branch."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from rotorwave.models.deep.classifier import Encoder
from rotorwave.models.deep.lstm import FinalStates
from rotorwave.models.deep.lstm_kernels import UNITS
from rotorwave.models.network_predictor import Weights

STEPS = 50
_MLP_WIDTHS = (256, 128, 64)
_LSTM_OUTPUTS = 32


class Projection(nn.Module):
    """Applies the arrays of `fit_projection`."""

    mean: Tensor
    scale: Tensor
    components: Tensor | None

    def __init__(self, fixed: Weights) -> None:
        super().__init__()
        for name in ("mean", "scale", "components"):
            array = fixed.get(f"front.{name}")
            self.register_buffer(name, None if array is None else torch.tensor(array))
        self.width = len(self.mean if self.components is None else self.components)

    def forward(self, spectra: Tensor) -> Tensor:
        scores = (spectra - self.mean) * self.scale
        return scores if self.components is None else functional.linear(scores, self.components)


class Fold(nn.Module):
    """A vector as ``steps`` rows of ``width``, padded with zeros where they do not divide it."""

    def __init__(self, inputs: int, steps: int) -> None:
        super().__init__()
        self.steps, self.width = steps, -(-inputs // steps)
        self.padding = steps * self.width - inputs

    def forward(self, vectors: Tensor) -> Tensor:
        return functional.pad(vectors, (0, self.padding)).reshape(-1, self.steps, self.width)


class Mlp(Encoder):
    def __init__(self, inputs: int, dropout: float) -> None:
        blocks = (
            nn.Sequential(nn.Linear(a, b), nn.BatchNorm1d(b), nn.ReLU(), nn.Dropout(dropout))
            for a, b in pairwise((inputs, *_MLP_WIDTHS))
        )
        super().__init__(*blocks, width=_MLP_WIDTHS[-1])


class BiLstm(Encoder):
    def __init__(self, inputs: int, dropout: float) -> None:
        fold = Fold(inputs, STEPS)
        super().__init__(
            fold,
            FinalStates(fold.width),
            nn.Dropout(dropout),
            nn.Linear(2 * UNITS, _LSTM_OUTPUTS),
            nn.ReLU(),
            width=_LSTM_OUTPUTS,
        )
