"""A user's torch module in the form that the training loop takes."""

import io
import logging
import warnings
from collections.abc import Sequence
from contextlib import ExitStack, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from rotorwave.dsp.types import Floats
from rotorwave.models.custom.conversion import first_faithful
from rotorwave.models.custom.failures import ModelFailure, users_code
from rotorwave.models.deep.classifier import Classifier, Encoder
from rotorwave.models.deep.torch_network import TorchNetwork, on_cpu
from rotorwave.models.network_design import Shape
from rotorwave.models.network_predictor import INPUT_NAME, OUTPUT_NAMES, OnnxNetwork
from rotorwave.models.predictors import NotPortable, Predictor

_TRIAL_ROWS = 3


class CustomClassifier(Classifier):
    """The embedding is what the module's last dense layer reads, or else its scores."""

    # Any code may run in the module, and `view` refuses another layout of memory.
    built_in = False

    def __init__(
        self, name: str, module: object, shape: Shape, class_count: int, front: nn.Module | None
    ) -> None:
        if not isinstance(module, nn.Module):
            raise ModelFailure(
                f"{name} returned a {type(module).__name__}. Given one input's shape and the "
                "number of classes, it must return a torch module."
            )
        super().__init__(Encoder(module, width=class_count), class_count, front=front)
        self.output = nn.Identity()  # type: ignore[assignment]
        dense = {key: x for key, x in module.named_modules() if isinstance(x, nn.Linear)}
        called: list[tuple[str, int]] = []
        with ExitStack() as hooks, torch.no_grad():
            for key, layer in dense.items():
                hooks.enter_context(
                    layer.register_forward_hook(
                        lambda *x, key=key: called.append((key, x[2].dim()))
                    )
                )
            # This also gives lazy layers their weights.
            scores = module.eval()(torch.randn(_TRIAL_ROWS, *shape))
        _check_scores(name, scores, class_count)
        last, dimensions = called[-1] if called else (None, 0)
        self._last_dense = last if dimensions == 2 else None

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        module, read = self.encoder[0], []
        with ExitStack() as hooks:
            if self._last_dense is not None:
                layer = module.get_submodule(self._last_dense)
                hooks.enter_context(layer.register_forward_pre_hook(lambda _, x: read.append(x[0])))
            scores = module(self.front(inputs))
        return scores.softmax(dim=1), (read[-1] if read else scores).clone()


def _check_scores(name: str, scores: object, class_count: int) -> None:
    if not isinstance(scores, Tensor) or scores.shape != (_TRIAL_ROWS, class_count):
        gave = (
            f"shape {tuple(scores.shape)}" if isinstance(scores, Tensor) else type(scores).__name__
        )
        raise ModelFailure(
            f"{name} gave {gave} for a batch of {_TRIAL_ROWS}. It must give one tensor of shape "
            f"({_TRIAL_ROWS}, {class_count}): a score for each class."
        )
    if (scores >= 0).all() and torch.allclose(scores.sum(dim=1), torch.ones(_TRIAL_ROWS)):
        raise ModelFailure(f"{name} gives probabilities. Drop its softmax, which the loss applies.")


@dataclass(frozen=True, eq=False)
class CustomNetwork(TorchNetwork):
    name: str
    checked_rows: Floats

    def portable(self) -> OnnxNetwork:
        converters = (super().portable, self._exported_by_dynamo)
        # A GPU's own convolutions round more than the check allows.
        original = replace(self, module=on_cpu(self.module))
        return first_faithful(self.name, original, self.checked_rows, converters)

    def on_one_core(self) -> Predictor:
        with suppress(NotPortable):
            return self.portable().on_one_core()
        return self

    def _run(self, inputs: Floats) -> Sequence[Floats]:
        with users_code(f"{self.name} failed in predicting"):
            return super()._run(inputs)

    def _exported_by_dynamo(self) -> OnnxNetwork:
        """Slower than tracing, but it knows the Fourier transforms and complex numbers."""
        muted, logging_floor = io.StringIO(), logging.root.manager.disable
        logging.disable()
        try:
            with (
                warnings.catch_warnings(action="ignore"),
                redirect_stdout(muted),
                redirect_stderr(muted),
            ):
                program = torch.onnx.export(
                    on_cpu(self.module),
                    (torch.zeros(_TRIAL_ROWS, *self.input_shape),),
                    input_names=[INPUT_NAME],
                    output_names=list(OUTPUT_NAMES),
                    dynamic_shapes=({0: "batch"},),
                    dynamo=True,
                )
        finally:
            logging.disable(logging_floor)
        assert program is not None
        return self.with_graph(program.model_proto.SerializeToString())
