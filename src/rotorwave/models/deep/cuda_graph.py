"""A training step recorded once and replayed, which spares a GPU its hundreds of launches."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

# The optimiser's state and the libraries' workspaces must exist before the recording.
_EAGER_STEPS = 3


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """One for all fits, since cuBLAS keeps a workspace for each stream that it has seen."""
    return torch.cuda.Stream(device)  # type: ignore[no-untyped-call]


class GraphedStep:
    """``step`` must take tensors of fixed shapes, and never wait for the device."""

    def __init__(self, step: Callable[[Tensor, Tensor], Tensor], device: torch.device) -> None:
        self._step, self._stream = step, _side_stream(device)
        self._graph, self._calls = torch.cuda.CUDAGraph(), 0

    def __call__(self, inputs: Tensor, targets: Tensor) -> Tensor:
        """The result is overwritten by the next call."""
        self._calls += 1
        if self._calls <= _EAGER_STEPS:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                result = self._step(inputs, targets)
            torch.cuda.current_stream().wait_stream(self._stream)
            return result
        if self._calls == _EAGER_STEPS + 1:
            self._inputs, self._targets = inputs.clone(), targets.clone()
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._result = self._step(self._inputs, self._targets)
        self._inputs.copy_(inputs)
        self._targets.copy_(targets)
        self._graph.replay()
        return self._result
