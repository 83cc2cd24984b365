"""The final states of a bidirectional LSTM, with a faster way to train it on the CPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rotorwave.dsp.types import Floats
from rotorwave.models.deep import lstm_kernels
from rotorwave.models.deep.lstm_kernels import UNITS


class FinalStates(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, UNITS, batch_first=True, bidirectional=True)

    def forward(self, sequences: Tensor) -> Tensor:
        if self.training and sequences.is_cpu and not sequences.requires_grad:
            return _CompiledLstm.apply(sequences, *self.lstm.parameters())  # type: ignore[no-untyped-call]
        _, (states, _) = self.lstm(sequences)
        return states.transpose(0, 1).flatten(1)


class _CompiledLstm(torch.autograd.Function):
    """Takes `nn.LSTM`'s four parameters of each direction. It gives the inputs no gradient."""

    @staticmethod
    def forward(context: Any, sequences: Tensor, *parameters: Tensor) -> Tensor:
        inputs = sequences.numpy().swapaxes(0, 1)
        arrays = [parameter.detach().numpy() for parameter in parameters]
        steps, batch, width = inputs.shape
        context.saved, states = [], []
        for (entering, recurrent, *biases), order in ((arrays[:4], 1), (arrays[4:], -1)):
            operands, cells = (
                _empty(steps + 1, batch, UNITS + width + 1),
                _empty(steps + 1, batch, UNITS),
            )
            operands[:-1, :, UNITS:-1], operands[..., -1] = inputs[::order], 1
            operands[0, :, :UNITS] = cells[0] = 0
            weights, gates = _empty(UNITS + width + 1, 4 * UNITS), _empty(steps, batch, 4 * UNITS)
            lstm_kernels.transpose(recurrent, weights[:UNITS])
            lstm_kernels.transpose(entering, weights[UNITS:-1])
            weights[-1] = biases[0] + biases[1]
            lstm_kernels.forward(operands, weights, gates, cells)
            context.saved.append((recurrent, operands, gates, cells))
            states.append(operands[-1, :, :UNITS])
        return torch.from_numpy(np.hstack(states))

    @staticmethod
    def backward(context: Any, *by_outputs: Tensor) -> tuple[Tensor | None, ...]:
        gradients = []
        for by_state, saved in zip(np.hsplit(by_outputs[0].numpy(), 2), context.saved, strict=True):
            whole = lstm_kernels.backward(by_state.copy(), *saved)
            for part in (whole[UNITS:-1], whole[:UNITS]):
                gradients.append(np.empty(part.shape[::-1], np.float32))
                lstm_kernels.transpose(part, gradients[-1])
            gradients += [whole[-1].copy(), whole[-1].copy()]
        del context.saved
        return None, *map(torch.from_numpy, gradients)


def _empty(*shape: int) -> Floats:
    """Aligned to a cache line, as NumPy's arrays are not."""
    return torch.empty(shape, dtype=torch.float32).numpy()
