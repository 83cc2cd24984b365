"""Grad-CAM: where in frequency and time a network found its evidence for a class."""

import numpy as np
import torch
from torch import Tensor

from rotorwave.dsp.types import Floats, Indices
from rotorwave.models.deep.classifier import Classifier, PictureMean

_BATCH_SIZE = 8


def class_activation(module: Classifier, inputs: Floats, targets: Indices) -> Floats:
    """Maps of the last convolution, (inputs, frequency, time), lowest frequency first."""
    (layer,) = (part for part in module.modules() if isinstance(part, PictureMean))
    seen: list[Tensor] = []
    maps = []
    with (
        layer.register_forward_pre_hook(lambda _, arguments: seen.append(arguments[0])),
        torch.enable_grad(),
    ):
        for start in range(0, len(inputs), _BATCH_SIZE):
            batch = slice(start, start + _BATCH_SIZE)
            logits = module.logits(module.front(torch.tensor(inputs[batch])))
            # What raises every class alike is evidence for none.
            margins = logits - logits.mean(dim=1, keepdim=True)
            score = margins.gather(1, torch.tensor(targets[batch])[:, None]).sum()
            (gradient,) = torch.autograd.grad(score, activations := seen.pop())
            weights = gradient.mean(dim=(2, 3), keepdim=True)
            maps.append((weights * activations).sum(dim=1).relu().detach().numpy())
    joined = np.concatenate(maps)
    return np.fft.fftshift(joined, axes=1) if layer.zero_frequency_first else joined
