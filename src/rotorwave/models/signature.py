"""signature: each aircraft by its emitters, or else the whole band by trees and a linear model."""

import math
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from rotorwave.core.errors import warn
from rotorwave.core.parallel import available_workers
from rotorwave.dsp.types import Floats, Indices
from rotorwave.features.segments import Extractor
from rotorwave.models.examples import Examples
from rotorwave.models.method import Method, Run, has_signal
from rotorwave.models.predictors import Linear, Predictor
from rotorwave.models.settings import choice, setting, switch
from rotorwave.models.trees import MAX_TREE_DEPTH, Blend, forest_of

# The features are imported only when they are used, since they load the compiler.
if TYPE_CHECKING:
    from rotorwave.features.signature.extractor import SignatureFeatures

OPTIONAL_GROUPS = ("rhythm", "faint", "widths", "packets", "modulation", "repeats", "outline")
# A link is not mixed into the other classes if it is a class itself.
_INTERFERER_NAMES = {
    "wifi": r"wi.?fi|wlan|802.?11",
    "bluetooth": r"bluetooth|ble\b|bt\b",
    "zigbee": r"zigbee|802.?15",
    "microwave-oven": r"microwave|oven",
}
# Large datasets have variety of their own, so these bound the time to train.
_COPIED_SHARE, _COPIED_SAMPLES = 0.25, (3e8, 3e9)
_MAX_ROWS = 12_000
_HOLDOUT_TREES = 50
# Strangers among pulsed sensors are told by these. The other groups also follow the sitting.
_KEYING_GROUPS = ("signal", "modulation", "repeats", "channel")
# The channel is used only if it removes this much error, and at least half of it.
_CHANNEL_GAIN = 0.15


@dataclass(frozen=True)
class Signature(Method):
    name = "signature"
    blanks_silence = True
    features_revision = 2
    extendable = True
    # Many segments hold only the end of a packet, or someone else's.
    distance_quantile = 0.25

    labelling: str = "active"
    emitters: bool = switch(True)
    trees: int = setting(150, 1, 100_000)
    # The linear model's share of the probabilities.
    linear_share: float = setting(0.5, 0, 1)
    # The most disturbed copies of training segments, in all.
    copies: int = setting(2500, 0, 1_000_000)
    interference: bool = switch(True)
    noise: bool = switch(True)
    channel: str = choice("auto", "on", "off")
    without: str = choice("nothing", *OPTIONAL_GROUPS)

    @property
    def reads_emitters(self) -> bool:
        return self.emitters

    @property
    def extractor(self) -> "SignatureFeatures":
        from rotorwave.features.signature.extractor import SignatureFeatures

        return SignatureFeatures(self.segment_samples, self.features_revision)

    def copiers(
        self, extractor: Extractor, seed: int, classes: Sequence[str], segment_count: int
    ) -> list[Extractor]:
        from rotorwave.features.signature.disturbance import INTERFERENCE_RATES_HZ, DisturbedCopies

        low_hz, high_hz = INTERFERENCE_RATES_HZ
        names = [x.casefold().replace("_", "-") for x in classes if "drone" not in x.casefold()]
        links = tuple(
            link
            for link, pattern in _INTERFERER_NAMES.items()
            if self.interference
            and low_hz <= self.sample_rate_hz <= high_hz
            and not any(re.match(pattern, name) for name in names)
        )
        masked = super().copiers(extractor, seed, classes, segment_count)
        if not (self.copies and (links or self.noise)):
            return masked
        samples = np.clip(_COPIED_SHARE * segment_count * self.segment_samples, *_COPIED_SAMPLES)
        affordable = min(self.copies, float(samples) / self.segment_samples) / segment_count
        # A power of two, so that cached copies outlive a few more recordings.
        share = min(1.0, 2.0 ** math.floor(math.log2(affordable)))
        # Without interference there is less variety, which only a class of few segments needs.
        passes = min(16, 16 if links else max(3, 32 // segment_count), max(1, int(affordable)))
        return masked + [
            DisturbedCopies(
                self.extractor, self.sample_rate_hz, links, self.noise, share, (seed, n)
            )
            for n in range(passes)
        ]

    def fit(self, examples: Examples, run: Run) -> Blend:
        from sklearn.ensemble import ExtraTreesClassifier

        # A copy whose signal drowned would teach that silence is its class.
        examples = examples[has_signal(examples.features) | ~examples.augmented]
        examples = examples.thinned(_MAX_ROWS // examples.class_count, run.seed)
        columns = self._columns(channel=self._needs_channel(examples, run.seed))
        features = examples.features.read()[:, columns]
        trees = ExtraTreesClassifier(
            self.trees,
            max_depth=MAX_TREE_DEPTH,
            # This bounds the size of the model file.
            min_samples_leaf=1 + len(features) // 2000,
            max_features=0.08,
            class_weight="balanced",
            random_state=run.seed,
            n_jobs=available_workers(),
        ).fit(features, examples.targets)
        linear = _fit_linear(features, examples.targets)
        blend = Blend.of(forest_of(trees), linear, columns, linear_share=self.linear_share)
        return replace(blend, compared=self._compared(examples, columns))

    @property
    def for_holdouts(self) -> "Signature":
        return replace(self, trees=min(self.trees, _HOLDOUT_TREES))

    def refit(self, fitted: Predictor, examples: Examples, run: Run) -> Blend:
        used = isinstance(fitted, Blend) and len(fitted.columns) > len(self._columns(channel=False))
        return self.updated({"channel": used}).fit(examples, run)

    def _columns(self, *, channel: bool) -> Indices:
        from rotorwave.features.signature.extractor import COLUMNS

        unused = {self.without} | (set() if channel else {"channel"})
        return np.r_[tuple(part for name, part in COLUMNS.items() if name not in unused)]

    def _compared(self, examples: Examples, columns: Indices) -> Indices:
        from rotorwave.features.signature.disturbance import is_narrow
        from rotorwave.features.signature.extractor import COLUMNS, shows_pulses

        originals = examples[~examples.augmented].thinned(100, 0).features.read()
        if not (is_narrow(self.sample_rate_hz) and shows_pulses(originals).mean() > 0.5):
            return columns
        return np.intersect1d(columns, np.r_[tuple(COLUMNS[name] for name in _KEYING_GROUPS)])

    def _needs_channel(self, examples: Examples, seed: int) -> bool:
        """Whether held-out recordings are told apart by their frequency and by little else."""
        if self.channel != "auto":
            return self.channel == "on"
        originals = examples[~examples.augmented].thinned(200, seed)
        errors: list[list[bool]] = [[], []]
        for attempt in range(3):
            training, held_out = originals.split(0.3, seed + attempt)
            if not len(held_out):
                training, held_out = originals.alternate(attempt)
            for channel, wrong in enumerate(errors if len(held_out) else []):
                columns = self._columns(channel=bool(channel))
                linear = _fit_linear(training.features.read()[:, columns], training.targets)
                answers = linear.probabilities(held_out.features.read()[:, columns])
                wrong.extend(answers.argmax(axis=1) != held_out.targets)
        if not errors[0]:
            return False
        without, with_channel = np.mean(errors, axis=1)
        if needed := bool(with_channel <= min(without - _CHANNEL_GAIN, without / 2)):
            warn(
                "These classes differ in little but their frequency, so signature uses it, and "
                "will fail if they change channel. --set channel=off forbids that."
            )
        return needed


def _fit_linear(features: Floats, targets: Indices) -> Linear:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    # The features are logarithms, and a change of a few percent must not count as a large one.
    mean, scale = features.mean(axis=0), features.std(axis=0) + 0.05
    model = LogisticRegression(C=100 / len(features), class_weight="balanced", max_iter=80)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit((features - mean) / scale, targets)
    weights = model.coef_.astype(np.float64) / scale
    return Linear.of(weights, model.intercept_ - weights @ mean)
