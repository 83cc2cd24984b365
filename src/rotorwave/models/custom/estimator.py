"""A fitted scikit-learn estimator as a predictor, and its way to ONNX."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rotorwave.core.errors import MissingExtraError, import_extra, warn
from rotorwave.dsp.types import Doubles, Floats
from rotorwave.models.custom.conversion import first_faithful, rows_to_check
from rotorwave.models.custom.failures import ModelFailure, users_code
from rotorwave.models.examples import Examples
from rotorwave.models.network_predictor import INPUT_NAME, OPSET, OUTPUT_NAMES, OnnxNetwork
from rotorwave.models.predictors import NotPortable, Predictor, softmax

_ML_OPSET = 3
# With two classes, skl2onnx may give the scores the other sign (an SVC), double the log odds (an
# LDA), or give only the second class's score. The check of the probabilities shows which.
_BINARY_SCALES = ([1.0], [-1.0], [0.5], [-1.0, 1.0])


@dataclass(frozen=True, eq=False)
class FittedEstimator(Predictor):
    """Without ``predict_proba``, the softmax of its scores or its bare answer stands in."""

    name: str
    estimator: Any
    class_count: int
    checked_rows: Floats

    @classmethod
    def fit(cls, name: str, template: Any, examples: Examples, seed: int) -> "FittedEstimator":
        from sklearn.base import clone

        rows = examples.features.read().reshape(len(examples), -1).astype(np.float64)
        with users_code(f"{name} failed in training"), warnings.catch_warnings(record=True) as said:
            estimator = clone(template, safe=False)
            if hasattr(estimator, "get_params"):
                unset = (key for key, value in estimator.get_params().items() if value is None)
                estimator.set_params(**{x: seed for x in unset if x.endswith("random_state")})
            estimator.fit(rows, examples.targets)
        for text in dict.fromkeys(str(x.message).strip().partition("\n")[0] for x in said):
            warn(f"{name}: {text}")
        return cls(name, estimator, examples.class_count, rows_to_check(examples.features))

    @property
    def parameter_count(self) -> int | None:
        """Known only of a linear model."""
        if not hasattr(self.estimator, "coef_"):
            return None
        return np.size(self.estimator.coef_) + np.size(getattr(self.estimator, "intercept_", ()))

    @property
    def flops(self) -> int | None:
        return 2 * np.size(self.estimator.coef_) if self.parameter_count else None

    def portable(self) -> OnnxNetwork:
        import_extra("skl2onnx", extra="deep", needed_for="Saving a scikit-learn estimator")
        # A linear model's scores are differences of large numbers; trees have only singles.
        converters = [
            partial(self._as_onnx, double=double, scale=scale)
            for double in (True, False)
            for scale in (_BINARY_SCALES if self.class_count == 2 else _BINARY_SCALES[:1])
        ]
        return first_faithful(self.name, self, self.checked_rows, converters)

    def on_one_core(self) -> Predictor:
        with suppress(NotPortable, MissingExtraError):
            return self.portable().on_one_core()
        return self

    def _probabilities(self, features: Floats) -> Doubles:
        estimator, rows = self.estimator, features.reshape(len(features), -1).astype(np.float64)
        with users_code(f"{self.name} failed in predicting"):
            if hasattr(estimator, "predict_proba"):
                answers = np.asarray(estimator.predict_proba(rows), np.float64)
            elif hasattr(estimator, "decision_function"):
                scores = estimator.decision_function(rows)
                answers = softmax(
                    np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
                )
            else:
                answers = 1.0 * (estimator.predict(rows)[:, None] == np.arange(self.class_count))
        if answers.shape != (len(rows), self.class_count) or not np.allclose(
            answers.sum(axis=1), 1, atol=1e-3
        ):
            raise ModelFailure(
                f"{self.name} gave answers of shape {answers.shape} that are not probabilities of "
                f"the {self.class_count} classes. Give a classifier, and check it for NaN."
            )
        return answers

    def _as_onnx(self, *, double: bool, scale: list[float]) -> OnnxNetwork:
        import skl2onnx
        from onnx import TensorProto, compose, helper

        shape = self.checked_rows.shape[1:]
        row = self.checked_rows[:1].reshape(1, -1).astype(np.float64 if double else np.float32)
        with warnings.catch_warnings(action="ignore"):
            opsets = {"": OPSET, "ai.onnx.ml": _ML_OPSET}
            model = skl2onnx.to_onnx(self.estimator, row, target_opset=opsets)
        graph = compose.add_prefix(model, "estimator/").graph
        single, (probabilities, embedding) = TensorProto.FLOAT, OUTPUT_NAMES
        own_type = TensorProto.DOUBLE if double else single
        to_logits = "Log" if hasattr(self.estimator, "predict_proba") else "Identity"
        # A ZipMap only turns the rows of scores into dictionaries.
        zipped = {x.output[0]: x.input[0] for x in graph.node if x.op_type == "ZipMap"}
        scores = zipped.get(graph.output[-1].name, graph.output[-1].name)
        nodes = [
            helper.make_node("Flatten", [INPUT_NAME], [embedding]),
            helper.make_node("Cast", [embedding], [graph.input[0].name], to=own_type),
            *(node for node in graph.node if node.op_type != "ZipMap"),
            helper.make_node("Cast", [scores], ["scores"], to=single),
            helper.make_node(to_logits, ["scores"], ["logits"]),
            helper.make_node("Mul", ["logits", "scale"], ["scaled"]),
            helper.make_node("Softmax", ["scaled"], [probabilities]),
        ]
        constants = [*graph.initializer, helper.make_tensor("scale", single, [len(scale)], scale)]
        sizes = {INPUT_NAME: shape, probabilities: [self.class_count], embedding: [row.shape[1]]}
        ports = [helper.make_tensor_value_info(x, single, ["batch", *sizes[x]]) for x in sizes]
        whole = helper.make_graph(nodes, "estimator", ports[:1], ports[1:], constants)
        # The converter lists only the operator sets that its own nodes need.
        opsets = {"": OPSET} | {x.domain: x.version for x in model.opset_import}
        content = helper.make_model(
            whole,
            opset_imports=[helper.make_opsetid(*item) for item in opsets.items()],
            ir_version=model.ir_version,
        ).SerializeToString()
        graph_bytes = np.frombuffer(content, np.uint8)
        return OnnxNetwork(list(shape), self.parameter_count, self.flops, [], graph_bytes)
