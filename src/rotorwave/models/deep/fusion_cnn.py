"""The IQ and spectrogram fusion CNN.

The paper gives each part's tensor shapes and parameter count, but not its layers' widths. These
meet both, and put most parameters where the maps are smallest.
"""

from itertools import pairwise

import numpy as np
import torch
from scipy.signal import get_window
from torch import Tensor, nn

from rotorwave.models.deep.classifier import (
    Encoder,
    GlobalMean,
    PictureMean,
    SideBySide,
    conv_norm,
)

EMBEDDING = 256
N_FFT = 128
_HEAD_WIDTH = 80
_EXPANSION = 6


class Fusion(Encoder):
    def __init__(self, branches: str, dropout: float) -> None:
        kinds = {"iq": IqBranch, "spectrogram": SpectrogramBranch}
        both = SideBySide(
            **{key: kind() for key, kind in kinds.items() if branches in (key, "both")}
        )
        head = (
            nn.Sequential(nn.Linear(a, b), nn.LayerNorm(b), nn.GELU(), nn.Dropout(dropout))
            for a, b in pairwise((both.width, _HEAD_WIDTH, _HEAD_WIDTH))
        )
        super().__init__(both, *head, width=_HEAD_WIDTH)


class IqBranch(Encoder):
    """(B, 2, 16384) through a stem to (B, 256, 64), then three residual blocks."""

    def __init__(self) -> None:
        # Four strides of 2, as the paper has it, would leave 1,024 steps.
        stem = nn.Sequential(
            *(
                nn.Sequential(_conv_norm_1d(inputs, outputs, size, stride=4), nn.ReLU(True))
                for inputs, outputs, size in ((2, 32, 15), (32, 32, 5), (32, 64, 5), (64, 256, 4))
            )
        )
        blocks = (
            nn.Sequential(
                _Residual(
                    _conv_norm_1d(EMBEDDING, EMBEDDING, 3),
                    nn.ReLU(True),
                    _conv_norm_1d(EMBEDDING, EMBEDDING, 3),
                ),
                nn.ReLU(True),
            )
            for _ in range(3)
        )
        super().__init__(nn.Unflatten(1, (2, 1)), stem, *blocks, GlobalMean(), width=EMBEDDING)


class SpectrogramBranch(Encoder):
    """(B, 2, 128, 128) through five strides of 2 to (B, 256, 4, 4), then three MBConv blocks."""

    def __init__(self) -> None:
        stages = nn.Sequential(
            conv_norm(2, 32, stride=2),
            nn.SiLU(),
            *(
                nn.Sequential(
                    conv_norm(a, a, stride=2, groups=a), nn.SiLU(), conv_norm(a, b, 1), nn.SiLU()
                )
                for a, b in pairwise((32, 64, 128, EMBEDDING, EMBEDDING))
            ),
        )
        wide = _EXPANSION * EMBEDDING
        blocks = (
            _Residual(
                conv_norm(EMBEDDING, wide, 1),
                nn.SiLU(),
                conv_norm(wide, wide, groups=wide),
                nn.SiLU(),
                conv_norm(wide, EMBEDDING, 1),
            )
            for _ in range(3)
        )
        mean = PictureMean(zero_frequency_first=True)
        super().__init__(ComplexSpectrogram(), stages, *blocks, mean, width=EMBEDDING)


class ComplexSpectrogram(nn.Module):
    """Noisy Drone RF's picture: (B, 2, n) to (B, real and imaginary, 128 unshifted bins, n / 128).

    Removing each frame's mean, the Tukey window and the DFT are all linear, so they are one
    matrix, which runs on any device and in ONNX.
    """

    matrix: Tensor

    def __init__(self) -> None:
        super().__init__()
        window = get_window(("tukey", 0.25), N_FFT)
        dft = np.fft.fft((np.eye(N_FFT) - 1 / N_FFT) * window) / np.linalg.norm(window)
        matrix = np.block([[dft.real, dft.imag], [-dft.imag, dft.real]])
        self.register_buffer("matrix", torch.tensor(matrix, dtype=torch.float32))

    def forward(self, iq: Tensor) -> Tensor:
        columns = int(iq.shape[2]) // N_FFT
        frames = iq.reshape(-1, 2, columns, N_FFT).transpose(1, 2).flatten(2)
        return (frames @ self.matrix).reshape(-1, columns, 2, N_FFT).permute(0, 2, 3, 1)


class _Residual(nn.Sequential):
    def __init__(self, *layers: nn.Module) -> None:
        super().__init__(*layers)
        # Starting as the identity lets a deep network learn from its first few steps.
        *_, last_norm = self.modules()
        nn.init.zeros_(last_norm.get_parameter("weight"))

    def forward(self, maps: Tensor) -> Tensor:
        return maps + super().forward(maps)  # type: ignore[no-untyped-call]


def _conv_norm_1d(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    """On a picture one row high, since only 2-D layers run with their channels last."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, (1, size), (1, stride), (0, (size - 1) // 2), bias=False),
        nn.BatchNorm2d(outputs),
    )
