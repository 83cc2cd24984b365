"""export, and info on a model."""

from pathlib import Path
from typing import TYPE_CHECKING

from rotorwave.core.files import PathLike

if TYPE_CHECKING:
    from rotorwave.models.description import ModelInfo
    from rotorwave.models.model import Model


def export(model: "Model | PathLike", out: PathLike) -> Path:
    """Write a model as plain ONNX, with its classes and preprocessing in the metadata."""
    from rotorwave.models.export import export_onnx
    from rotorwave.models.model_file import as_model

    return export_onnx(as_model(model), out)


def model_info(path: PathLike) -> "ModelInfo":
    """Describe a model file, and measure its latency and memory on this machine."""
    from rotorwave.models.description import describe_model
    from rotorwave.models.model_file import load_model

    return describe_model(load_model(path), str(path))


def is_model_file(path: PathLike) -> bool:
    # Not MODEL_SUFFIX, whose module would slow down `info` on a recording.
    return Path(path).suffix.lower() == ".rwm"
