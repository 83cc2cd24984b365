"""Any registered model as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from rotorwave.api.inputs import RecordingSource, open
from rotorwave.api.model_choice import ModelChoice, Settings
from rotorwave.api.train import train
from rotorwave.core.errors import InputError
from rotorwave.dsp.types import Doubles
from rotorwave.models.registry import DEFAULT_MODEL
from rotorwave.recordings.recording import Recording


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Each item of ``X`` is a whole recording: a path, an array of samples or a `Recording`.

    So scikit-learn's splitters never put segments of one recording on both sides.
    """

    def __init__(
        self,
        model: ModelChoice = DEFAULT_MODEL,
        *,
        sample_rate_hz: float | None = None,
        segment_ms: float | None = None,
        settings: Settings | None = None,
        seed: int = 0,
        device: str = "auto",
    ) -> None:
        self.model = model
        self.sample_rate_hz = sample_rate_hz
        self.segment_ms = segment_ms
        self.settings = settings
        self.seed = seed
        self.device = device

    def fit(self, X: Sequence[RecordingSource], y: ArrayLike) -> Self:
        check_consistent_length(X, y)
        self.classes_, targets = np.unique(y, return_inverse=True)
        by_class: dict[str, list[Recording]] = {str(name): [] for name in self.classes_}
        for recording, target in zip(self._open(X), targets, strict=True):
            by_class[str(self.classes_[target])].append(recording)
        self.model_ = train(
            by_class,
            self.model,
            segment_ms=self.segment_ms,
            settings=self.settings,
            seed=self.seed,
            device=self.device,
        )
        if lost := set(by_class) - set(self.model_.classes):
            raise InputError(f"No recording of {', '.join(lost)} can be used; see the warnings.")
        return self

    def predict_proba(self, X: Sequence[RecordingSource]) -> Doubles:
        check_is_fitted(self)
        votes = [self.model_.classify(recording).probabilities for recording in self._open(X)]
        return np.array([[vote[str(name)] for name in self.classes_] for vote in votes])

    def predict(self, X: Sequence[RecordingSource]) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _open(self, sources: Sequence[RecordingSource]) -> list[Recording]:
        return [open(source, sample_rate_hz=self.sample_rate_hz) for source in sources]
