"""A user's model joined to its features, as a `Method` with the settings of both."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, make_dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from rotorwave.core.errors import InputError
from rotorwave.features.rows import Rows
from rotorwave.models.custom.conversion import rows_to_check
from rotorwave.models.custom.estimator import FittedEstimator
from rotorwave.models.custom.failures import users_code
from rotorwave.models.custom.features import FEATURES, SegmentFunction, features_method
from rotorwave.models.custom.fingerprint import code_fingerprint
from rotorwave.models.examples import Examples
from rotorwave.models.fusion_cnn import IqMethod
from rotorwave.models.method import Method, Run
from rotorwave.models.network_design import Shape
from rotorwave.models.network_method import NetworkMethod
from rotorwave.models.network_predictor import Network, Weights
from rotorwave.models.predictors import Predictor
from rotorwave.models.projection import fit_projection
from rotorwave.models.settings import switch

if TYPE_CHECKING:
    from rotorwave.models.deep.classifier import Classifier


@dataclass(frozen=True)
class CustomMethod(Method):
    # None where the model was read from a file, which holds no code.
    model: ClassVar[Any]
    # None for a function.
    features_name: ClassVar[str | None]

    def archive_facts(self) -> dict[str, Any]:
        if self.features_name is None:
            raise InputError(
                f"{self.name} cannot be saved: its features are a function, and a model file holds "
                "no code. Use it from Python, or export it as ONNX and compute the features there."
            )
        network = isinstance(self, NetworkMethod)
        return {"custom": {"features": self.features_name, "network": network}}


@dataclass(frozen=True)
class EstimatorMethod(CustomMethod):
    def fit(self, examples: Examples, run: Run) -> Predictor:
        return FittedEstimator.fit(self.name, type(self).model, examples, run.seed)


@dataclass(frozen=True)
class ModuleMethod(NetworkMethod, CustomMethod):
    batch_size: int = 32
    patience: int = 8
    # A z-score of each value, fitted on the training part. It acts only on vectors.
    standardize: bool = switch(True)

    def input_shape(self, feature_shape: Shape) -> Shape:
        return feature_shape[-2:] if isinstance(self, IqMethod) else feature_shape

    def prepare(self, features: Rows) -> Weights:
        wanted = self.standardize and len(features.shape) == 2
        return fit_projection(features, kept_variance=1) if wanted else {}

    def build(self, shape: Shape, class_count: int, fixed: Weights) -> "Classifier":
        from rotorwave.models.deep.custom import CustomClassifier
        from rotorwave.models.deep.md_net import Projection

        with users_code(f"{self.name} failed on inputs of shape {shape} and {class_count} classes"):
            module, front = (
                type(self).model(shape, class_count),
                Projection(fixed) if fixed else None,
            )
            return CustomClassifier(self.name, module, shape, class_count, front)

    def fit(self, examples: Examples, run: Run) -> Network:
        with users_code(f"{self.name} failed in training"):
            trained = super().fit(examples, run)
        from rotorwave.models.deep.custom import CustomNetwork

        parts = {item.name: getattr(trained, item.name) for item in fields(trained)}
        return CustomNetwork(**parts, name=self.name, checked_rows=rows_to_check(examples.features))


def custom_method(
    name: str, model: Any, features: str | SegmentFunction, *, network: bool
) -> type[Method]:
    """The class is named for the code, so that every cache key that holds a method holds that."""
    reading = features_method(features)
    features_name = next((key for key, kind in FEATURES.items() if kind is reading), None)
    # As with our own models, only the classic ones on a PSD learn from the pauses too.
    labelling = "plain" if features_name == "psd" and not network else "active"
    return make_dataclass(
        f"Custom_{code_fingerprint(name, model, features)}",
        [("labelling", str, labelling)],
        bases=(ModuleMethod if network else EstimatorMethod, reading),
        namespace={"name": name, "model": model, "features_name": features_name},
        frozen=True,
    )


def stored_method(name: str, facts: Mapping[str, Any]) -> type[Method]:
    """From `CustomMethod.archive_facts`."""
    return custom_method(str(name), None, str(facts["features"]), network=bool(facts["network"]))
