"""A training step recorded once and replayed, which spares a GPU its hundreds of launches."""

from collections.abc import Callable

import torch
from torch import Tensor

# The optimiser's state and the libraries' workspaces must exist before the recording.
_EAGER_STEPS = 3


class GraphedStep:
    """``step`` must take tensors of fixed shapes, and never wait for the device."""

    def __init__(self, step: Callable[[Tensor, Tensor], Tensor], device: torch.device) -> None:
        self._step, self._stream = step, torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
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
