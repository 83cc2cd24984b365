"""Small reference networks. The papers name them without their layers, so most sizes are ours."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from rotorwave.models.deep.classifier import Encoder, PictureMean, conv_norm
from rotorwave.models.deep.fusion_cnn import ComplexSpectrogram
from rotorwave.models.deep.md_net import STEPS, BiLstm, Fold, Mlp

__all__ = ["BiLstm", "Cnn1d", "Cnn2d", "Dnn", "Mlp", "Transformer", "Vgg"]

_WIDTH = 64
_HEADS = 4


class Dnn(Encoder):
    """Three dense layers of 128."""

    def __init__(self, inputs: int, dropout: float) -> None:
        layers = (_dense(a, b, dropout) for a, b in pairwise((inputs, 128, 128, 128)))
        super().__init__(*layers, width=128)


class Cnn1d(Encoder):
    def __init__(self, inputs: int, dropout: float) -> None:
        layers: list[nn.Module] = [nn.Unflatten(1, (1, inputs))]
        for a, b in pairwise((1, 16, 32, 32)):
            layers += [nn.Conv1d(a, b, 9, stride=4, padding=4), nn.BatchNorm1d(b), nn.ReLU()]
            inputs = -(-inputs // 4)
        super().__init__(*layers, nn.Flatten(), _dense(32 * inputs, _WIDTH, dropout), width=_WIDTH)


class Cnn2d(Encoder):
    """On the vector folded into a square."""

    def __init__(self, inputs: int, dropout: float) -> None:
        fold = Fold(inputs, math.isqrt(inputs))
        layers: list[nn.Module] = [fold, nn.Unflatten(1, (1, fold.steps))]
        for a, b in pairwise((1, 16, 32, 32)):
            layers += [conv_norm(a, b, stride=2), nn.ReLU()]
        cells = -(-fold.steps // 8) * -(-fold.width // 8)
        super().__init__(*layers, nn.Flatten(), _dense(32 * cells, _WIDTH, dropout), width=_WIDTH)


class Transformer(Encoder):
    """Two encoder layers over the same 50 steps as the LSTM."""

    def __init__(self, inputs: int, dropout: float) -> None:
        fold = Fold(inputs, STEPS)
        super().__init__(fold, nn.Linear(fold.width, _WIDTH), _Attention(dropout), width=_WIDTH)


class Vgg(Encoder):
    """VGG11 with batch norm on the complex spectrogram, then a mean and one dense layer."""

    def __init__(self, width: int) -> None:
        layers: list[nn.Module] = [ComplexSpectrogram()]
        channels = 2
        for stage in ((1,), (2,), (4, 4), (8, 8), (8, 8)):
            for multiple in stage:
                layers += [conv_norm(channels, channels := multiple * width), nn.ReLU(True)]
            layers.append(nn.MaxPool2d(2))
        mean = PictureMean(zero_frequency_first=True)
        super().__init__(*layers, mean, _dense(channels, 4 * width, 0), width=4 * width)


class _Attention(nn.Module):
    """Adds positions, runs the encoder layers, and reads the first step."""

    def __init__(self, dropout: float) -> None:
        super().__init__()
        self.positions = nn.Parameter(0.1 * torch.randn(STEPS, _WIDTH))
        self.layers = nn.Sequential(_EncoderLayer(dropout), _EncoderLayer(dropout))
        self.norm = nn.LayerNorm(_WIDTH)

    def forward(self, steps: Tensor) -> Tensor:
        return self.norm(self.layers(steps + self.positions)[:, 0])


class _EncoderLayer(nn.Module):
    """As torch's own with ``norm_first``, whose fused kernel neither exports nor counts FLOPs."""

    def __init__(self, dropout: float) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, 3 * _WIDTH))
        self.merge = nn.Sequential(nn.Linear(_WIDTH, _WIDTH), nn.Dropout(dropout))
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(_WIDTH), _dense(_WIDTH, 2 * _WIDTH, dropout), nn.Linear(2 * _WIDTH, _WIDTH)
        )

    def forward(self, steps: Tensor) -> Tensor:
        size = _WIDTH // _HEADS
        projected = self.project(steps).reshape(-1, STEPS, 3 * _HEADS, size).transpose(1, 2)
        queries, keys, values = projected.split(_HEADS, dim=1)
        weights = (queries @ keys.transpose(2, 3) / math.sqrt(size)).softmax(dim=3)
        steps = steps + self.merge((weights @ values).transpose(1, 2).flatten(2))
        return steps + self.feed_forward(steps)


def _dense(inputs: int, outputs: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout(dropout))
