"""What every model implements: its settings, its features, and how it is fitted."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self

from rotorwave.core.errors import InputError
from rotorwave.core.units import parse_rate_hz
from rotorwave.dsp.types import Floats, Indices
from rotorwave.features.segments import Extractor
from rotorwave.models.predictors import Predictor


def setting(default: Any, low: float, high: float = math.inf) -> Any:
    """A number that users may set, within these limits."""
    return field(default=default, metadata={"limits": (low, high)})


@dataclass(frozen=True)
class Examples:
    """Training segments. ``targets`` count from 0, and every class has some."""

    features: Floats
    targets: Indices
    class_count: int


@dataclass(frozen=True)
class Method(ABC):
    """An untrained model. Its fields are the settings that --set reaches."""

    name: ClassVar[str]

    segment_ms: float = setting(50.0, 1e-6, 1e7)
    # Segments clipped by more than this are left out. The default keeps all.
    max_clip_ratio: float = setting(1.0, 0, 1)
    # By default, chosen from the training recordings.
    sample_rate_hz: float | None = setting(None, 1)

    @property
    @abstractmethod
    def extractor(self) -> Extractor: ...

    @abstractmethod
    def fit(self, examples: Examples, *, seed: int) -> Predictor: ...

    @classmethod
    def setting_names(cls) -> list[str]:
        return [item.name for item in fields(cls)]

    @classmethod
    def configure(cls, settings: Mapping[str, Any]) -> Self:
        """Make one from values or from their text, checking each."""
        known = {item.name: item for item in fields(cls)}
        return cls(**{name: _checked(known[name], value) for name, value in settings.items()})


def _checked(item: Any, value: Any) -> Any:
    if value is None:
        return item.default
    low, high = item.metadata["limits"]
    try:
        number = parse_rate_hz(value, name=item.name) if item.name.endswith("_hz") else float(value)
    except (TypeError, ValueError):
        number = math.nan
    whole = item.type is int
    if not (math.isfinite(number) and low <= number <= high) or (whole and not number.is_integer()):
        limits = f"from {low:g} to {high:g}" if high < math.inf else f"of at least {low:g}"
        raise InputError(f"{item.name} is {value!r}. Give a {'whole ' * whole}number {limits}.")
    return int(number) if whole else number
