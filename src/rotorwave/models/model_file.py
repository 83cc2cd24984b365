"""The .rwm file: a safetensors file with a JSON description. Loading it runs no code."""

import json
import struct
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import xxhash
from numpy.typing import NDArray

from rotorwave.core.errors import InputError
from rotorwave.core.files import PathLike, atomic_path, check_output
from rotorwave.features.missing_bins import BandFiller
from rotorwave.features.tuning import Tuning
from rotorwave.models.model import Model, Provenance
from rotorwave.models.network_predictor import OnnxNetwork
from rotorwave.models.predictors import Linear, Predictor
from rotorwave.models.registry import METHODS
from rotorwave.models.rejector import Rejector
from rotorwave.models.trees import Blend, BoostedTrees, Forest
from rotorwave.recordings.locations import find_file

MODEL_SUFFIX = ".rwm"
FORMAT_VERSION = 1
MAX_MODEL_BYTES = 1_000_000_000

_PREDICTORS: dict[str, type[Predictor]] = {
    kind.kind: kind for kind in (Linear, BoostedTrees, Forest, Blend, OnnxNetwork)
}

Arrays = Mapping[str, NDArray[Any]]


def save_model(model: Model, path: PathLike) -> None:
    predictor = model.predictor.portable()
    arrays: dict[str, NDArray[Any]] = {}
    facts: dict[str, dict[str, Any]] = {"predictor": {"kind": predictor.kind}, "judge": {}}
    parts = {"predictor": predictor, "band_filler": model.band_filler, "judge": model.judge}
    for prefix, part in parts.items():
        for item in fields(part) if part else ():
            if isinstance(value := getattr(part, item.name), np.ndarray):
                arrays[f"{prefix}.{item.name}"] = np.ascontiguousarray(value)
            else:
                facts[prefix][item.name] = value
    # The predictor's own facts hold the history.
    summary = {key: value for key, value in model.to_json().items() if key != "history"}
    summary["provenance"] = asdict(model.provenance)
    description = json.dumps({"format_version": FORMAT_VERSION, **facts, **summary})
    metadata = {"rotorwave": description, "checksum": _checksum(description, arrays)}
    with atomic_path(check_output(path, suffix=MODEL_SUFFIX)) as temporary:
        temporary.write_bytes(safetensors.numpy.save(arrays, metadata))


def load_model(path: PathLike) -> Model:
    """Open a .rwm file that `train` wrote."""
    blob = find_file(path)
    if blob is None:
        raise InputError(
            f"{path}: no such model file. Make one with: rotorwave train DATA --out "
            f"{Path(path).stem or 'model'}{MODEL_SUFFIX}"
        )
    content = blob.read_all(limit_bytes=MAX_MODEL_BYTES)
    try:
        arrays = safetensors.numpy.load(content)
        # The library gives metadata only for a path, not for bytes already read.
        (header_bytes,) = struct.unpack_from("<Q", content)
        metadata = json.loads(content[8 : 8 + header_bytes])["__metadata__"]
        if metadata["checksum"] != _checksum(metadata["rotorwave"], arrays):
            raise ValueError("checksum")
        description = json.loads(metadata["rotorwave"])
        if description["format_version"] <= FORMAT_VERSION and description["model"] in METHODS:
            return _assemble(description, arrays)
    except (
        safetensors.SafetensorError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
    ) as error:
        raise InputError(
            f"{path}: is damaged, or is not a rotorwave model. Copy it again, or train a new one."
        ) from error
    raise InputError(f"{path}: was made by a newer rotorwave. Upgrade rotorwave to use it.")


def as_model(model: Model | PathLike) -> Model:
    return model if isinstance(model, Model) else load_model(model)


def _checksum(description: str, arrays: Arrays) -> str:
    hasher = xxhash.xxh3_128(description.encode())
    for name, array in sorted(arrays.items()):
        hasher.update(f"{name} {array.dtype.str} {array.shape}".encode() + array.tobytes())
    return hasher.hexdigest()


def _assemble(description: dict[str, Any], arrays: Arrays) -> Model:
    def part(prefix: str) -> Any:
        return {
            name.removeprefix(prefix): array
            for name, array in arrays.items()
            if name.startswith(prefix)
        }

    facts, filler = dict(description["predictor"]), part("band_filler.")
    tuning, provenance = description["tuning"], Provenance(**description["provenance"])
    center_hz, judge = tuning["center_frequency_hz"], description["judge"]
    model = Model(
        METHODS[description["model"]].configure(description["settings"]),
        tuple(map(str, description["classes"])),
        tuple(map(str, description["not_drones"])),
        Tuning(float(tuning["sample_rate_hz"]), None if center_hz is None else float(center_hz)),
        replace(provenance, center_frequencies_hz=[*map(float, provenance.center_frequencies_hz)]),
        _PREDICTORS[facts.pop("kind")](**facts, **part("predictor.")),
        BandFiller(**filler) if filler else None,
        Rejector(**judge, **part("judge.")) if judge else None,
    )
    if model.tuning.sample_rate_hz != model.method.sample_rate_hz:
        raise ValueError("rate")
    # A trial run shows now, not halfway through a scan, whether the parts fit together.
    probe = np.zeros((1, *model.segmenter.extractor.shape), np.float32)
    try:
        probabilities, vectors = model.predictor.assess(probe)
        distances = model.judge.distances(vectors) if model.judge else probabilities
        if model.judge:
            model.judge.strangeness(model.judge.calibrated(probabilities)[0], distances)
            np.take(model.classes, model.judge.blank_classes)
    except Exception as error:  # ONNX Runtime's errors have no narrower common class.
        raise ValueError("predictor") from error
    if not probabilities.shape == distances.shape == (1, len(model.classes)):
        raise ValueError("classes")
    return model
