"""The features that a user's model can read: those of our models, or a function of a segment."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from rotorwave.core.errors import InputError
from rotorwave.dsp.types import Floats, Samples
from rotorwave.features import activity
from rotorwave.features.masking import gaussian_noise
from rotorwave.features.segments import DescribedExtractor
from rotorwave.models.custom.failures import ModelFailure, users_code
from rotorwave.models.custom.fingerprint import code_fingerprint
from rotorwave.models.fusion_cnn import IqMethod
from rotorwave.models.method import Method
from rotorwave.models.psd_lda import PsdMethod
from rotorwave.models.signature import Signature
from rotorwave.models.spectrogram_cnn import SpectrogramMethod

SegmentFunction = Callable[..., Any]


@dataclass(frozen=True)
class FunctionFeatures:
    """A shorter segment is repeated to the full length, so that every result has one shape."""

    function: SegmentFunction = field(repr=False, compare=False)
    fingerprint: str
    segment_samples: int
    sample_rate_hz: float

    min_samples = activity.MIN_SAMPLES

    @property
    def shape(self) -> tuple[int, ...]:
        return _shape_on_noise(self)

    def __call__(self, segments: Samples) -> Floats:
        features = np.full((len(segments), *self.shape), np.nan, np.float32)
        for row, segment in enumerate(segments):
            if np.isfinite(segment).all() and segment.any():
                if (result := self.apply(segment)).shape != self.shape:
                    raise ModelFailure(
                        f"The features function gave shape {result.shape}, and {self.shape} for "
                        "another segment. Make it return one shape."
                    )
                features[row] = result
        return features

    def apply(self, segment: Samples) -> Floats:
        rate = {"sample_rate_hz": self.sample_rate_hz} if _takes_rate(self.function) else {}
        with users_code("The features function failed"):
            # This copies, so the function is free to change its argument.
            result = np.atleast_1d(self.function(np.resize(segment, self.segment_samples), **rate))
        if result.dtype.kind not in "biuf" or not result.size:
            raise ModelFailure(
                f"The features function gave {result.size} value(s) of type {result.dtype}. Return "
                "real numbers: of complex ones, the magnitudes or both parts stacked."
            )
        return result.astype(np.float32)

    def describe(self) -> str:
        return f"The result of its author's function {getattr(self.function, '__name__', '')}."


@lru_cache(maxsize=64)
def _shape_on_noise(features: FunctionFeatures) -> tuple[int, ...]:
    noise = 0.1 * gaussian_noise(np.random.default_rng(0), (features.segment_samples,))
    if not np.isfinite(result := features.apply(noise)).all():
        raise ModelFailure(
            "The features function gave NaN or infinite values for plain noise. Look for a "
            "logarithm or a division that can meet zero."
        )
    return result.shape


def _takes_rate(function: SegmentFunction) -> bool:
    try:
        return "sample_rate_hz" in inspect.signature(function).parameters
    except ValueError:
        return False


@dataclass(frozen=True)
class FunctionMethod(Method):
    function: ClassVar[SegmentFunction]
    function_fingerprint: ClassVar[str]

    @property
    def extractor(self) -> FunctionFeatures:
        return FunctionFeatures(
            type(self).function,
            self.function_fingerprint,
            self.segment_samples,
            self.sample_rate_hz,
        )


@dataclass(frozen=True)
class SignatureMethod(Method):
    blanks_silence = Signature.blanks_silence
    features_revision = Signature.features_revision

    @property
    def extractor(self) -> DescribedExtractor:
        return Signature(self.segment_ms, self.sample_rate_hz).extractor


FEATURES: dict[str, type] = {
    "psd": PsdMethod,
    "spectrogram": SpectrogramMethod,
    "iq": IqMethod,
    "signature": SignatureMethod,
}


def features_method(features: str | SegmentFunction) -> type[Method]:
    """A model that has these features and their settings, and lacks only its fit."""
    if callable(features):
        members = {
            "function": staticmethod(features),
            "function_fingerprint": code_fingerprint(features),
        }
        return type("FunctionMethod", (FunctionMethod,), members)
    if (name := str(features).strip().lower()) not in FEATURES:
        raise InputError(
            f"There are no features {features!r}. Give {', '.join(FEATURES)}, or a function from a "
            "segment's samples to an array."
        )
    return FEATURES[name]
