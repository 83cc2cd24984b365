"""The models that MD-Net's table 4 compares it with, on the same spectrum and training."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from rotorwave.core.parallel import available_workers
from rotorwave.models.examples import Examples
from rotorwave.models.md_net import SpectrumMethod, SpectrumNetwork
from rotorwave.models.method import Run
from rotorwave.models.settings import setting, switch
from rotorwave.models.trees import MAX_TREE_DEPTH, Forest, forest_of

if TYPE_CHECKING:
    from rotorwave.models.deep.classifier import Encoder


@dataclass(frozen=True)
class Baseline(SpectrumNetwork):
    # Its class in `deep.baselines`, by name because torch may be missing.
    architecture: ClassVar[str]

    def encoder(self, inputs: int) -> "Encoder":
        from rotorwave.models.deep import baselines

        return getattr(baselines, self.architecture)(inputs, self.dropout)


@dataclass(frozen=True)
class Mlp(Baseline):
    name, architecture = "mlp", "Mlp"


@dataclass(frozen=True)
class Dnn(Baseline):
    name, architecture = "dnn", "Dnn"


@dataclass(frozen=True)
class Cnn1d(Baseline):
    name, architecture = "cnn-1d", "Cnn1d"

    # A convolution needs neighbours that are related, as bins are and components are not.
    pca_variance: float = 1.0


@dataclass(frozen=True)
class Cnn2d(Cnn1d):
    name, architecture = "cnn-2d", "Cnn2d"


@dataclass(frozen=True)
class Lstm(Baseline):
    name, architecture = "lstm", "BiLstm"


@dataclass(frozen=True)
class Transformer(Baseline):
    name, architecture = "transformer", "Transformer"


@dataclass(frozen=True)
class RandomForest(SpectrumMethod):
    name = "random-forest"

    labelling: str = "active"
    trees: int = setting(100, 1, 100_000)
    depth: int = setting(MAX_TREE_DEPTH, 1, MAX_TREE_DEPTH)
    class_weights: bool = switch(False)

    def fit(self, examples: Examples, run: Run) -> Forest:
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(
            self.trees,
            max_depth=self.depth,
            class_weight="balanced" if self.class_weights else None,
            random_state=run.seed,
            n_jobs=available_workers(),
        ).fit(examples.features.read(), examples.targets)
        return forest_of(forest)
