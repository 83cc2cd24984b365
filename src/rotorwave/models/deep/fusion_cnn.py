"""The IQ and spectrogram fusion CNN.

The paper gives each part's tensor shapes and parameter count, but not its layers' widths. These
meet both, and put most parameters where the maps are smallest.
"""

from collections.abc import Callable
from functools import partial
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
# The last stage's inputs and hidden channels, which give the branch the paper's parameter count.
_LAST_STAGE = (512, 3200)


class Fusion(Encoder):
    def __init__(self, branches: str, dropout: float, *, extra_blocks: bool) -> None:
        kinds: dict[str, Callable[[], Encoder]] = {
            "iq": IqBranch,
            "spectrogram": partial(SpectrogramBranch, extra_blocks=extra_blocks),
        }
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
    """(B, 2, 128, 128) through five stages of stride 2 to (B, 256, 4, 4)."""

    def __init__(self, *, extra_blocks: bool) -> None:
        widths: list[tuple[int, ...]] = [(32, 64), (64, 128)]
        if extra_blocks:
            widths += [(128, EMBEDDING), (EMBEDDING, EMBEDDING)]
        else:
            widths += [(128, _LAST_STAGE[0]), (*_LAST_STAGE, EMBEDDING)]
        stages = nn.Sequential(conv_norm(2, 32, stride=2), nn.SiLU(), *map(_separable, widths))
        blocks = (_mb_conv() for _ in range(3 * extra_blocks))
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
    def forward(self, maps: Tensor) -> Tensor:
        return maps + super().forward(maps)  # type: ignore[no-untyped-call]


def start_as_identity(layer: nn.Module) -> None:
    """Zero a residual block's last norm, which lets a deep network learn from its first steps."""
    if isinstance(layer, _Residual):
        *_, last_norm = layer.modules()
        nn.init.zeros_(last_norm.get_parameter("weight"))


def _separable(widths: tuple[int, ...]) -> nn.Sequential:
    """A depthwise convolution of stride 2, then a pointwise one to each further width."""
    layers = [conv_norm(widths[0], widths[0], stride=2, groups=widths[0]), nn.SiLU()]
    for inputs, outputs in pairwise(widths):
        layers += [conv_norm(inputs, outputs, 1), nn.SiLU()]
    return nn.Sequential(*layers)


def _mb_conv() -> _Residual:
    wide = _EXPANSION * EMBEDDING
    return _Residual(
        conv_norm(EMBEDDING, wide, 1),
        nn.SiLU(),
        conv_norm(wide, wide, groups=wide),
        nn.SiLU(),
        conv_norm(wide, EMBEDDING, 1),
    )


def _conv_norm_1d(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    """On a picture one row high, since only 2-D layers run with their channels last."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, (1, size), (1, stride), (0, (size - 1) // 2), bias=False),
        nn.BatchNorm2d(outputs),
    )
