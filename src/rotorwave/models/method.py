"""What every model implements: its settings, its features, and how it is fitted."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from rotorwave.dsp.types import Floats, Mask
from rotorwave.features.augmentation import MaskedCopies
from rotorwave.features.masking import Masking
from rotorwave.features.rows import Rows
from rotorwave.features.segments import DescribedExtractor, Extractor
from rotorwave.models.examples import Examples
from rotorwave.models.predictors import Predictor
from rotorwave.models.settings import Configurable, choice, setting, switch

DEFAULT_SEGMENT_MS = 50.0


@dataclass(frozen=True)
class Run:
    """How one fit is carried out. ``device`` is auto, cpu, cuda, cuda:N or mps.

    ``start`` is a network to fine-tune, and ``known_classes`` gives its output for each target
    that it already has.
    """

    seed: int = 0
    device: str = "auto"
    start: Predictor | None = None
    known_classes: Mapping[int, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Method(Configurable, ABC):
    """An untrained model. Its fields are the settings that --set reaches."""

    name: ClassVar[str]
    # Whether its features are all zero where there is no signal, which then marks the pauses.
    blanks_silence: ClassVar[bool] = False
    # The most fits on part of the data that calibration may take.
    refits: ClassVar[int] = 4
    # The share of a recording's segments that must lie near a class for it to be no stranger.
    distance_quantile: ClassVar[float] = 0.5
    # Whether its file keeps training examples, so that classes can be added to it.
    extendable: ClassVar[bool] = False
    # Kept in the model file. Raise it when the features change, which outdates trained models.
    features_revision: ClassVar[int] = 1

    # These two are 0 until `extract_features` has chosen them to suit the recordings.
    segment_ms: float = setting(0.0, 1e-6, 1e7)
    sample_rate_hz: float = setting(0.0, 1)
    # Segments clipped by more than this are left out. The default keeps all.
    max_clip_ratio: float = setting(1.0, 0, 1)
    # Plain gives every segment its recording's label; active leaves out a transmitter's pauses.
    labelling: str = choice("plain", "active")
    masking: bool = switch(False)
    mask_frames: int = setting(10, 1, 200)
    mask_bins: int = setting(6, 1, 64)
    mask_search: bool = switch(False)
    validation_share: float = setting(0.15, 0, 0.5)
    # Calibrated probabilities, and `unknown` for strangers and silence. Off gives the bare vote.
    unknowns: bool = switch(True)

    @property
    @abstractmethod
    def extractor(self) -> DescribedExtractor: ...

    @abstractmethod
    def fit(self, examples: Examples, run: Run) -> Predictor: ...

    def refit(self, fitted: Predictor, examples: Examples, run: Run) -> Predictor:
        """Fit on other examples, keeping any choice that was made for ``fitted``."""
        return self.fit(examples, run)

    @property
    def for_holdouts(self) -> "Method":
        """The settings of the fits that only calibrate the final one."""
        return self

    def check(self, run: Run) -> None:
        """Raise now, before hours go into features, if `fit` could not run."""

    def archive_facts(self) -> dict[str, Any]:
        """What a model file needs besides the name and settings. Raises if there can be none."""
        return {}

    @property
    def segment_samples(self) -> int:
        return round(self.segment_ms * 1e-3 * self.sample_rate_hz)

    @property
    def reads_emitters(self) -> bool:
        """Whether it names aircraft by the detector's emitters, where the recordings show some."""
        return False

    @property
    def skips_pauses(self) -> bool:
        return self.labelling == "active"

    @property
    def measures_activity(self) -> bool:
        return self.skips_pauses and not self.blanks_silence

    @property
    def augmentation(self) -> Masking | None:
        return Masking(self.mask_frames, self.mask_bins) if self.masking else None

    def copiers(
        self, extractor: Extractor, seed: int, classes: Sequence[str], segment_count: int
    ) -> list[Extractor]:
        """Each gives the features of one altered copy of a segment, or NaN for no copy."""
        return [MaskedCopies(extractor, self.augmentation, seed)] if self.augmentation else []


def has_signal(features: Floats | Rows) -> Mask:
    """For the features of a method that `blanks_silence`."""
    return np.concatenate([batch.any(axis=1) for batch in Rows.of(features).batches()])
