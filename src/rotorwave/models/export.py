"""Any model as plain ONNX, with what precedes it described in the file's metadata."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from rotorwave.core.errors import import_extra
from rotorwave.core.files import PathLike, atomic_path, check_output
from rotorwave.models.model import Model
from rotorwave.models.network_predictor import INPUT_NAME, OPSET, OUTPUT_NAMES, OnnxNetwork
from rotorwave.models.predictors import Linear, Predictor
from rotorwave.models.trees import Blend, BoostedTrees, Forest, Trees

ONNX_SUFFIX = ".onnx"
# The version of the file format that goes with the operator set.
_IR_VERSION = 8
_METADATA_PROPS_FIELD = 14


def export_onnx(model: Model, path: PathLike) -> Path:
    target = check_output(path, suffix=ONNX_SUFFIX)
    predictor = model.predictor.portable()
    if isinstance(predictor, OnnxNetwork):
        content = predictor.graph.tobytes()
    else:
        content = _graph_of_arrays(predictor, model.method.extractor.shape, len(model.classes))
    # Protocol buffers merge when joined, so a network is exported without the onnx package.
    for key, value in onnx_metadata(model).items():
        entry = _field(1, key.encode()) + _field(2, value.encode())
        content += _field(_METADATA_PROPS_FIELD, entry)
    with atomic_path(target) as temporary:
        temporary.write_bytes(content)
    return target


def onnx_metadata(model: Model) -> dict[str, str]:
    method = model.method
    voters = "segments"
    if method.skips_pauses:
        voters += ", leaving out the pauses between transmissions"
    preprocessing = (
        f"Take complex samples at {model.tuning.sample_rate_hz:.10g} S/s and cut them into "
        f"segments of {method.segment_samples} samples. Input: {method.extractor.describe()} "
        f"A recording's probabilities are the mean over its {voters}. "
        "This graph does not calibrate them, and never says unknown."
    )
    facts = model.to_json()
    if templates := model.templates:
        preprocessing += (
            " It is the part of the model that sees the whole band. rotorwave first compares the "
            "detector's emitters with those under emitters, and asks it only if they do not decide."
        )
        facts["emitters"] = templates.describe(model.classes)
    facts |= {**facts.pop("tuning"), "segment_samples": method.segment_samples}
    return {"preprocessing": preprocessing} | {
        key: value if isinstance(value, str) else json.dumps(value) for key, value in facts.items()
    }


def _field(number: int, payload: bytes) -> bytes:
    """A length-delimited field of a protocol buffer."""
    header, length = bytearray([number << 3 | 2]), len(payload)
    while length > 127:
        header.append(length & 127 | 128)
        length >>= 7
    return bytes([*header, length]) + payload


def _graph_of_arrays(predictor: Predictor, shape: tuple[int, ...], class_count: int) -> bytes:
    onnx = import_extra("onnx", extra="deep", needed_for="Exporting a model that is no network")
    nodes: list[Any] = []
    constants: list[Any] = []

    def apply(operator: str, *inputs: Any, **attributes: Any) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                constants.append(onnx.numpy_helper.from_array(value, f"constant{len(constants)}"))
            names.append(value if isinstance(value, str) else constants[-1].name)
        nodes.append(onnx.helper.make_node(operator, names, [f"value{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    single, double = onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE

    def linear(part: Linear, features: str) -> str:
        # The scores are differences of large numbers, which float32 would blur.
        products = apply("MatMul", apply("Cast", features, to=double), part.weights.T)
        return apply("Cast", apply("Softmax", apply("Add", products, part.bias)), to=single)

    if isinstance(predictor, Linear):
        linear(predictor, INPUT_NAME)
    elif isinstance(predictor, BoostedTrees):
        values = apply("Gather", predictor.thresholds, _leaves(predictor, apply))
        by_round = apply("Reshape", values, np.array([0, -1, class_count]))
        sums = apply("ReduceSum", by_round, np.array([1]), keepdims=0)
        apply("Softmax", apply("Add", sums, predictor.bias.astype(np.float32)))
    elif isinstance(predictor, Forest):
        shares = apply("Gather", predictor.class_shares, _leaves(predictor, apply))
        by_trees = apply("ReduceMean", shares, axes=[1], keepdims=0)
        if isinstance(predictor, Blend):
            by_linear = linear(
                predictor.linear, apply("Gather", INPUT_NAME, predictor.columns, axis=1)
            )
            share = np.array(predictor.linear_share, np.float32)
            apply("Add", by_trees, apply("Mul", apply("Sub", by_linear, by_trees), share))
    else:
        raise NotImplementedError(f"A {predictor.kind} predictor has no ONNX form.")
    nodes[-1].output[0] = OUTPUT_NAMES[0]
    graph = onnx.helper.make_graph(
        nodes,
        predictor.kind,
        [onnx.helper.make_tensor_value_info(INPUT_NAME, single, ["batch", *shape])],
        [onnx.helper.make_tensor_value_info(OUTPUT_NAMES[0], single, ["batch", class_count])],
        constants,
    )
    opsets = [onnx.helper.make_opsetid("", OPSET)]
    proto = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
    return proto.SerializeToString()


def _leaves(trees: Trees, apply: Any) -> str:
    """`Trees.leaves`, unrolled, in standard operators that every runtime has."""
    batch = apply("Concat", apply("Shape", INPUT_NAME, end=1), np.array([1]), axis=0)
    nodes = apply("Expand", trees.roots.reshape(1, -1), batch)
    features, thresholds, below, above = (
        apply("Identity", table)
        for table in (trees.split_features, trees.thresholds, *trees.children.T)
    )
    for _ in range(trees.depth):
        values = apply("GatherElements", INPUT_NAME, apply("Gather", features, nodes), axis=1)
        is_below = apply("Less", values, apply("Gather", thresholds, nodes))
        nodes = apply(
            "Where", is_below, apply("Gather", below, nodes), apply("Gather", above, nodes)
        )
    return nodes
