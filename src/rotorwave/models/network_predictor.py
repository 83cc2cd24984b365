"""A trained network, and its portable form, which ONNX Runtime runs without torch."""

import os
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from rotorwave.core.errors import import_extra
from rotorwave.core.parallel import available_workers
from rotorwave.dsp.types import Doubles, Floats
from rotorwave.features.rows import Rows
from rotorwave.models.predictors import Epoch, Predictor

OPSET = 17
INPUT_NAME = "features"
OUTPUT_NAMES = ("probabilities", "embedding")

Weights = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Network(Predictor):
    """A segment's features may hold several inputs, its windows, whose outputs are averaged."""

    # A convolution's maps are hundreds of times the size of its input.
    batch_bytes = 1 << 20

    input_shape: Sequence[int]
    trained_parameters: int | None
    segment_flops: int | None
    epochs: Sequence[Epoch]

    @property
    def history(self) -> Sequence[Epoch]:
        return self.epochs

    @property
    def parameter_count(self) -> int | None:
        return self.trained_parameters

    @property
    def flops(self) -> int | None:
        return self.segment_flops

    @abstractmethod
    def weights(self) -> Weights:
        """By their names in the torch module."""

    @abstractmethod
    def _run(self, inputs: Floats) -> Sequence[Floats]:
        """Each of `OUTPUT_NAMES`."""

    def assess(self, features: Floats) -> tuple[Doubles, Floats]:
        probabilities, embeddings = zip(
            *map(self._outputs, Rows.of(features).batches(self.batch_bytes)), strict=True
        )
        return np.concatenate(probabilities, dtype=np.float64), np.concatenate(embeddings)

    def _probabilities(self, features: Floats) -> Doubles:
        return self._outputs(features)[0].astype(np.float64)

    def _representation(self, features: Floats) -> Floats:
        return self._outputs(features)[1]

    def _outputs(self, features: Floats) -> Sequence[Floats]:
        inputs = np.ascontiguousarray(features, np.float32).reshape(-1, *self.input_shape)
        outputs = self._run(inputs)
        if len(inputs) == len(features):
            return outputs
        return [x.reshape(len(features), -1, x.shape[1]).mean(axis=1) for x in outputs]


@dataclass(frozen=True, eq=False)
class OnnxNetwork(Network):
    kind = "onnx"
    _threads: ClassVar[int | None] = None

    graph: NDArray[np.uint8]

    def on_one_core(self) -> Predictor:
        return _OneCoreNetwork(**self.__getstate__())

    def weights(self) -> Weights:
        onnx = import_extra("onnx", extra="deep", needed_for="Reading a network's weights")
        graph = onnx.load_from_string(self.graph.tobytes()).graph
        weights = {
            tensor.name: np.frombuffer(
                tensor.raw_data, onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)
            ).reshape(tensor.dims)
            for tensor in graph.initializer
        }
        # The exporter stores equal tensors once.
        for node in graph.node:
            if node.op_type == "Identity" and node.input[0] in weights:
                weights[node.output[0]] = weights[node.input[0]]
        return weights

    def __getstate__(self) -> dict[str, Any]:
        """The fields without the session, which cannot be sent to another process."""
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def _run(self, inputs: Floats) -> Sequence[Floats]:
        return self._session.run(OUTPUT_NAMES, {INPUT_NAME: inputs})

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._threads or available_workers()
        options.log_severity_level = 4
        # Idle threads would spin while the FFT needs the cores.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # A graph can name files as its weights, which would be read from the working folder.
        weights_folder = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(weights_folder, os.devnull)
        return onnxruntime.InferenceSession(
            self.graph.tobytes(), options, providers=["CPUExecutionProvider"]
        )


class _OneCoreNetwork(OnnxNetwork):
    _threads = 1
