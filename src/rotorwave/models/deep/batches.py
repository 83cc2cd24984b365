"""Feeding a network: from the device where the data fits, and from mapped files where not."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from rotorwave.models.examples import Examples

_MIN_BATCH_SIZE = 8


class Batches:
    """Each window of each segment is one example, and arrives with ``front`` already applied."""

    def __init__(
        self,
        examples: Examples,
        shape: tuple[int, ...],
        front: nn.Module,
        device: torch.device,
        budget_bytes: int,
    ) -> None:
        self._rows, self._shape, self._front, self._device = examples.features, shape, front, device
        self._windows = math.prod(self._rows.shape[1:]) // math.prod(shape)
        self.targets = torch.tensor(np.repeat(examples.targets, self._windows), device=device)
        prepared_shape = self._prepared(np.zeros(shape, np.float32)).shape[1:]
        self.example_bytes = 4 * prepared_shape.numel()
        self._held = None
        if len(self) * self.example_bytes <= budget_bytes:
            self._held = torch.empty((len(self), *prepared_shape), device=device)
            start = 0
            for batch in map(self._prepared, self._rows.batches()):
                self._held[start : (start := start + len(batch))] = batch

    def __len__(self) -> int:
        return len(self.targets)

    def plan(self, batch_size: int, min_steps: int) -> tuple[int, int]:
        """An epoch's steps and batch size. On small data batches shrink, then examples repeat."""
        size = min(batch_size, max(_MIN_BATCH_SIZE, len(self) // min_steps))
        return max(min_steps, -(-len(self) // size)), size

    def shuffled(self, steps: int, size: int) -> Iterator[tuple[Tensor, Tensor]]:
        """Full batches only, since batch norm cannot learn from a last batch of one."""
        passes = -(-steps * size // len(self))
        order = torch.cat([torch.randperm(len(self)) for _ in range(passes)])[: steps * size]
        return self._take(order, size)

    def in_order(self, size: int) -> Iterator[tuple[Tensor, Tensor]]:
        return self._take(torch.arange(len(self)), size)

    def _take(self, order: Tensor, size: int) -> Iterator[tuple[Tensor, Tensor]]:
        on_device = order.to(self._device)
        for start in range(0, len(order), size):
            chosen = on_device[start : start + size]
            if self._held is not None:
                yield self._held.index_select(0, chosen), self.targets[chosen]
                continue
            segments, windows = np.divmod(order[start : start + size].numpy(), self._windows)
            features = self._rows[segments].read().reshape(len(segments), self._windows, -1)
            yield self._prepared(features[np.arange(len(segments)), windows]), self.targets[chosen]

    def _prepared(self, features: np.ndarray) -> Tensor:
        return self._front(torch.from_numpy(features).reshape(-1, *self._shape).to(self._device))
