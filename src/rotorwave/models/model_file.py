"""Opening a .rwm file of any released format version."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import safetensors

from rotorwave.core.errors import InputError
from rotorwave.core.files import PathLike
from rotorwave.features.emitters import EmitterTable
from rotorwave.features.missing_bins import BandFiller
from rotorwave.features.tuning import Tuning
from rotorwave.models.answer import Ballots, decide
from rotorwave.models.archive import (
    FORMAT_VERSION,
    MODEL_SUFFIX,
    Arrays,
    Facts,
    fields_of,
    read_archive,
)
from rotorwave.models.custom.methods import stored_method
from rotorwave.models.emitters.templates import Templates
from rotorwave.models.examples import KeptExamples
from rotorwave.models.method import Method
from rotorwave.models.model import Model
from rotorwave.models.network_predictor import OnnxNetwork
from rotorwave.models.predictors import Linear, Predictor
from rotorwave.models.provenance import Provenance
from rotorwave.models.registry import METHODS
from rotorwave.models.rejector import Rejector
from rotorwave.models.safeguards import Safeguards
from rotorwave.models.trees import Blend, BoostedTrees, Forest
from rotorwave.recordings.locations import find_file

MAX_MODEL_BYTES = 1_000_000_000

_PREDICTORS: dict[str, type[Predictor]] = {
    kind.kind: kind for kind in (Linear, BoostedTrees, Forest, Blend, OnnxNetwork)
}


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
        facts, arrays = read_archive(content)
        if facts["format_version"] == 1:
            facts, arrays = _from_version_1(facts, arrays)
        if facts["format_version"] <= FORMAT_VERSION and (kind := _method_type(facts)):
            stored, own = facts["features_revision"], kind.features_revision
            if stored == own:
                return _assemble(kind, facts, arrays)
            problem = (
                f"was trained on revision {stored} of its features, and this rotorwave computes "
                f"revision {own}. Train it again, or use the rotorwave that made it."
            )
        else:
            problem = "was made by a newer rotorwave. Upgrade rotorwave to use it."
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
    raise InputError(f"{path}: {problem}")


def as_model(model: Model | PathLike) -> Model:
    return model if isinstance(model, Model) else load_model(model)


def _from_version_1(facts: Facts, arrays: Arrays) -> tuple[Facts, Arrays]:
    names = {"sharpness": "inverse_temperature", "doubt": "smoothing"}
    rejector = {names.get(key, key): value for key, value in facts["judge"].items()}
    added = {
        "rejector": rejector and {**rejector, "quantile": 0.5},
        "features_revision": 2 if facts["model"] == "signature" else 1,
    }
    blank = [facts["classes"][target] for target in rejector.get("blank_classes", ())]
    added["safeguards"] = {"noise_like": blank}
    if facts["model"] == "signature":
        added["settings"] = {"emitters": False, **facts["settings"]}
    return facts | added, {key.replace("judge.", "rejector."): x for key, x in arrays.items()}


def _method_type(facts: Facts) -> type[Method] | None:
    if "custom" in facts:
        return stored_method(facts["model"], facts["custom"])
    return METHODS.get(facts["model"])


def _assemble(kind: type[Method], facts: Facts, arrays: Arrays) -> Model:
    names = ("predictor", "band_filler", "rejector", "safeguards", "templates", "examples")
    predictor, filler, rejector, safeguards, templates, examples = (
        fields_of(name, facts, arrays) for name in names
    )
    tuning, provenance = facts["tuning"], Provenance(**facts["provenance"])
    center_hz = tuning["center_frequency_hz"]
    model = Model(
        kind.configure(facts["settings"]),
        tuple(map(str, facts["classes"])),
        tuple(map(str, facts["not_drones"])),
        Tuning(float(tuning["sample_rate_hz"]), None if center_hz is None else float(center_hz)),
        replace(provenance, center_frequencies_hz=[*map(float, provenance.center_frequencies_hz)]),
        _PREDICTORS[predictor.pop("kind")](**predictor),
        BandFiller(**filler) if filler else None,
        Rejector(**rejector) if rejector else None,
        Safeguards(**safeguards),
        Templates(**templates) if templates else None,
        KeptExamples(**examples) if examples else None,
    )
    if model.tuning.sample_rate_hz != model.method.sample_rate_hz:
        raise ValueError("rate")
    # A trial run shows now, not halfway through a scan, whether the parts fit together.
    probe = np.zeros((1, *model.segmenter.extractor.shape), np.float32)
    try:
        ballots = Ballots.cast(model.predictor, model.rejector, probe)
        decide(ballots.count(model.rejector), model.rejector)
        np.take(model.classes, model.rejector.blank_classes if model.rejector else [])
        if known := model.templates:
            for table in (known.table, EmitterTable.of([])):
                np.broadcast_to(known.assess(table).probabilities, len(model.classes))
        model.safeguards.joined(model.safeguards, model.classes)
    except Exception as error:  # ONNX Runtime's errors have no narrower common class.
        raise ValueError("predictor") from error
    if not ballots.probabilities.shape == ballots.distances.shape == (1, len(model.classes)):
        raise ValueError("classes")
    return model
