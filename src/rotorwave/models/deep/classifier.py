"""The form that every network takes: a fixed front, an encoder, and a linear output."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from rotorwave.models.network_predictor import Weights


class Encoder(nn.Sequential):
    """Inputs to embeddings of ``width`` values."""

    def __init__(self, *layers: nn.Module, width: int) -> None:
        super().__init__(*layers)
        self.width = width


class SideBySide(Encoder):
    """Branches that read the same input, with their embeddings joined."""

    def __init__(self, **branches: Encoder) -> None:
        super().__init__(width=sum(branch.width for branch in branches.values()))
        for name, branch in branches.items():
            self.add_module(name, branch)

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.cat([branch(inputs) for branch in self], dim=1)


class GlobalMean(nn.Module):
    def forward(self, maps: Tensor) -> Tensor:
        return maps.mean(tuple(range(2, maps.dim())))


class PictureMean(GlobalMean):
    """The mean of maps over frequency and time, which is where Grad-CAM looks."""

    def __init__(self, *, zero_frequency_first: bool) -> None:
        super().__init__()
        self.zero_frequency_first = zero_frequency_first


class Classifier(nn.Module):
    """``front`` has nothing to train, so training runs it once for each example."""

    built_in = True

    def __init__(
        self,
        encoder: Encoder,
        class_count: int,
        *,
        front: nn.Module | None = None,
        augment: Callable[[Tensor], Tensor] | None = None,
    ) -> None:
        super().__init__()
        self.front = front or nn.Identity()
        self.encoder = encoder
        self.output = nn.Linear(encoder.width, class_count)
        self.augment = augment

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def logits(self, prepared: Tensor) -> Tensor:
        """From the output of ``front``."""
        return self.output(self.encoder(prepared))

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Probabilities and embeddings."""
        embedding = self.encoder(self.front(inputs))
        return self.output(embedding).softmax(dim=1), embedding

    def load_weights(self, weights: Weights) -> None:
        """Raises `KeyError` or `RuntimeError` if they are of another architecture."""
        self.load_state_dict(
            {
                # Only a counter that inference never reads may be missing.
                name: value if name.endswith("num_batches_tracked") else torch.tensor(weights[name])
                for name, value in self.state_dict().items()
            }
        )


def initialize(layer: nn.Module) -> None:
    """Kaiming normal for convolutions and Xavier uniform for dense layers."""
    if isinstance(layer, nn.Conv1d | nn.Conv2d):
        nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
    elif isinstance(layer, nn.Linear):
        nn.init.xavier_uniform_(layer.weight)
        nn.init.zeros_(layer.bias)


def conv_norm(
    inputs: int, outputs: int, size: int = 3, stride: int = 1, groups: int = 1
) -> nn.Sequential:
    """A square convolution that keeps the size but for its stride, and its batch norm."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
    )
