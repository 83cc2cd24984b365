"""A network that has just been trained, and its way to ONNX and back."""

import copy
import io
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from rotorwave.dsp.types import Floats
from rotorwave.models.deep.classifier import Classifier
from rotorwave.models.deep.devices import inference_batch_bytes
from rotorwave.models.network_design import NetworkDesign, Shape
from rotorwave.models.network_predictor import (
    INPUT_NAME,
    OPSET,
    OUTPUT_NAMES,
    Network,
    OnnxNetwork,
    Weights,
)
from rotorwave.models.predictors import Epoch, Predictor


@dataclass(frozen=True, eq=False)
class TorchNetwork(Network):
    """Stays on its device, so that cross-validation needs no export."""

    module: Classifier

    @classmethod
    def of(
        cls, module: Classifier, shape: Shape, feature_shape: Shape, history: Sequence[Epoch] = ()
    ) -> "TorchNetwork":
        module.eval().zero_grad()
        parameters = sum(parameter.numel() for parameter in module.parameters())
        windows = math.prod(feature_shape) // math.prod(shape)
        return cls(
            list(shape), parameters, windows * count_flops(module, shape), list(history), module
        )

    @property
    def batch_bytes(self) -> int:  # type: ignore[override]
        return inference_batch_bytes(self.module.device)

    def weights(self) -> Weights:
        return {name: value.cpu().numpy() for name, value in self.module.state_dict().items()}

    def portable(self) -> OnnxNetwork:
        buffer = io.BytesIO()
        with warnings.catch_warnings(action="ignore"):
            # The tracing exporter keeps the LSTM as one operator and takes well under a second.
            # Without folding, weights keep their names, so the file need not hold them twice.
            torch.onnx.export(
                on_cpu(self.module),
                (torch.zeros(1, *self.input_shape),),
                buffer,  # type: ignore[arg-type]
                input_names=[INPUT_NAME],
                output_names=list(OUTPUT_NAMES),
                dynamic_axes={name: {0: "batch"} for name in (INPUT_NAME, *OUTPUT_NAMES)},
                opset_version=OPSET,
                do_constant_folding=False,
                dynamo=False,
            )
        return self.with_graph(buffer.getvalue())

    def with_graph(self, content: bytes) -> OnnxNetwork:
        facts = {item.name: getattr(self, item.name) for item in fields(Network)}
        return OnnxNetwork(**facts, graph=np.frombuffer(content, np.uint8))

    def on_one_core(self) -> Predictor:
        return self.portable().on_one_core()

    def _run(self, inputs: Floats) -> Sequence[Floats]:
        with torch.inference_mode():
            outputs = self.module(torch.tensor(inputs, device=self.module.device))
        return [output.cpu().numpy() for output in outputs]


def as_torch(method: NetworkDesign, network: Network) -> Classifier:
    """The torch module of a trained or loaded network, on the CPU and ready for inference."""
    weights = network.weights()
    with torch.random.fork_rng([]):
        module = method.build(tuple(network.input_shape), len(weights["output.bias"]), weights)
    module.load_weights(weights)
    return module.eval()


def count_flops(module: Classifier, shape: Shape) -> int:
    """Of the matrix products and convolutions, for one input."""
    counter = FlopCounterMode(display=False)
    # The counter cannot see into oneDNN's LSTM.
    with (
        warnings.catch_warnings(action="ignore"),
        torch.backends.mkldnn.flags(enabled=False),
        counter,
        torch.no_grad(),
    ):
        on_cpu(module)(torch.zeros(1, *shape))
    return counter.get_total_flops()


def on_cpu(module: Classifier) -> Classifier:
    return module if module.device.type == "cpu" else copy.deepcopy(module).cpu()
