"""What `info` says about a model file."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from rotorwave.models.cost import Cost, measure_cost, median_ms, peak_memory_bytes
from rotorwave.models.model import Model


@dataclass(frozen=True)
class ModelInfo:
    """``features_ms`` is the time from a segment's samples to its features.

    ``peak_memory_bytes`` is of the whole process, after it has classified one segment.
    """

    file: str
    model: Model
    cost: Cost
    features_ms: float
    peak_memory_bytes: int | None

    def to_json(self) -> dict[str, Any]:
        return {
            "file": self.file,
            **self.model.to_json(),
            **asdict(self.cost),
            "features_ms": self.features_ms,
            "peak_memory_bytes": self.peak_memory_bytes,
        }


def describe_model(model: Model, file: str) -> ModelInfo:
    shape = (1, 2 * model.method.segment_samples)
    segment = np.random.default_rng(0).standard_normal(shape, np.float32).view(np.complex64)
    features, _ = model.segmenter.measure(segment)
    model.predictor.probabilities(features)
    # Before the timing, which loads a second copy of a network.
    peak_bytes = peak_memory_bytes()
    features_ms = median_ms(lambda: model.segmenter.measure(segment))
    return ModelInfo(file, model, measure_cost(model.predictor, features), features_ms, peak_bytes)
