"""Augmentations that are drawn afresh for each batch, on the batch's own device."""

import math

import torch
from torch import Tensor


def roll_time(batch: Tensor) -> Tensor:
    """Rotate each example along its last axis by its own random amount."""
    length = batch.shape[-1]
    shifts = torch.randint(length, (len(batch),), device=batch.device)
    # Every rotation is a window of the doubled example, so one gather of rows does them all.
    rotations = torch.cat([batch, batch], dim=-1).unfold(-1, length, 1).movedim(-2, 1)
    return rotations[torch.arange(len(batch), device=batch.device), shifts]


def roll_and_add_noise(pictures: Tensor, *, spread: float) -> Tensor:
    return roll_time(pictures).add_(torch.randn_like(pictures), alpha=spread)


def delay_and_turn(iq: Tensor) -> Tensor:
    """A random delay and carrier phase for (batch, 2, n), neither of which tells the class."""
    angles = 2 * math.pi * torch.rand(len(iq), device=iq.device)
    cos, sin = angles.cos(), angles.sin()
    return torch.stack([cos, -sin, sin, cos], dim=1).reshape(-1, 2, 2) @ roll_time(iq)
