"""A model fitted on one fold, only once it is needed."""

import io
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotorwave.core.cache import cached_bytes, cached_json, digest
from rotorwave.dsp.types import Doubles, Floats
from rotorwave.evaluation.folds import Fold
from rotorwave.features.rows import Rows
from rotorwave.models.catalog_features import CatalogFeatures
from rotorwave.models.cost import Cost, measure_cost
from rotorwave.models.emitters.templates import Templates
from rotorwave.models.method import Run
from rotorwave.models.network_method import NetworkMethod
from rotorwave.models.predictors import Epoch, Predictor


@dataclass(frozen=True, eq=False)
class Fit:
    """With ``remember``, answers are kept in the cache, and a resumed run need not train again."""

    data: CatalogFeatures
    fold: Fold
    run: Run
    remember: bool = False

    @cached_property
    def predictor(self) -> Predictor:
        fold = self.fold
        if len(fold.validation) and isinstance(self.data.method, NetworkMethod):
            both = np.union1d(fold.train, fold.validation)
            return self.data.fit(both, self.run, validation=fold.validation)
        return self.data.fit(fold.train, self.run)

    @cached_property
    def templates(self) -> Templates | None:
        return self.data.fit_templates(self.fold.train)

    def predict(self, data: CatalogFeatures) -> Doubles:
        """For the fold's test segments, as they are in ``data``."""
        test = self.fold.test
        return data.with_emitters(self.templates, test, self.probabilities(data.features[test]))

    def probabilities(self, features: Rows) -> Doubles:
        return self.answer("probabilities", features, lambda x: x.probabilities(features))

    def representation(self, features: Rows) -> Floats:
        """A network's embedding, and any other model's features."""
        if not isinstance(self.data.method, NetworkMethod):
            return features.read().reshape(len(features), -1)
        return self.answer("representation", features, lambda x: x.representation(features))

    def history(self) -> Sequence[Epoch]:
        return self._fact("history", lambda: list(self.predictor.history))

    def cost(self) -> Cost:
        row = self.data.features[:1]
        return Cost(**self._fact("cost", lambda: asdict(measure_cost(self.predictor, row.read()))))

    def answer(
        self, question: str, features: Rows, compute: Callable[[Predictor], NDArray[Any]]
    ) -> NDArray[Any]:
        if not self.remember:
            return compute(self.predictor)

        def packed() -> bytes:
            np.save(buffer := io.BytesIO(), compute(self.predictor))
            return buffer.getvalue()

        key = (self._key, question, features.fingerprint())
        return np.load(io.BytesIO(cached_bytes("fits", key, packed)))

    def _fact(self, name: str, compute: Callable[[], Any]) -> Any:
        return cached_json("fits", (self._key, name), compute) if self.remember else compute()

    @cached_property
    def _key(self) -> str:
        data = self.data
        columns = (data.segment_targets, data.groups, self.fold.train, self.fold.validation)
        return digest(
            data.features.fingerprint(),
            data.classes,
            data.method,
            self.run.seed,
            [column.tobytes() for column in columns],
        )
