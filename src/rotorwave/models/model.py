"""A trained model, and what it says about a recording."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotorwave.core.errors import warn
from rotorwave.core.files import PathLike
from rotorwave.core.progress import progress
from rotorwave.core.units import format_duration, format_hz
from rotorwave.dsp.types import Doubles, Floats, Mask
from rotorwave.features import activity
from rotorwave.features.missing_bins import BandFiller, fill_band
from rotorwave.features.segment_filter import Screen
from rotorwave.features.segments import Segmenter, Segments
from rotorwave.features.tuning import Retuner, Tuning
from rotorwave.models.method import Method, has_signal
from rotorwave.models.predictors import Predictor
from rotorwave.models.rejector import UNKNOWN, Rejector
from rotorwave.recordings.recording import Recording

# A recording that misses less of the model's band than this is not worth a warning.
_FULL_OVERLAP = 0.99


@dataclass(frozen=True)
class Classification:
    """``probabilities`` is the soft vote, the mean of ``segment_probabilities``, once calibrated.

    A model that was trained without a transmitter's pauses gives them no vote either.
    ``label`` is `unknown` where ``strangeness`` is above 1. Without a signal it is infinite.
    """

    label: str
    probabilities: dict[str, float]
    segments: int
    clipped_segments: int
    drone: bool
    strangeness: float
    segment_probabilities: Doubles = field(repr=False, compare=False)
    segment_start_s: Doubles = field(repr=False, compare=False)
    segment_stop_s: Doubles = field(repr=False, compare=False)
    segment_votes: Mask = field(repr=False, compare=False)

    @property
    def likeliest(self) -> str:
        """The class with most of the vote, also where the label is `unknown`."""
        return max(self.probabilities, key=self.probabilities.__getitem__)

    @property
    def why_unknown(self) -> str | None:
        if math.isinf(self.strangeness):
            return "no signal stands out from the noise"
        if self.strangeness > 1:
            return f"it is unlike any trained class; the likeliest is {self.likeliest}"
        return None

    def to_json(self) -> dict[str, Any]:
        keys = ("label", "probabilities", "segments", "clipped_segments", "drone", "why_unknown")
        strangeness = None if math.isinf(self.strangeness) else self.strangeness
        return {**{key: getattr(self, key) for key in keys}, "strangeness": strangeness}


@dataclass(frozen=True)
class Provenance:
    """What a model was trained on. ``origin`` is real, simulated or mixed."""

    dataset: str
    origin: str
    recordings: Mapping[str, int]
    segments: int
    # Of the segments, those left out of training because the transmitter was silent.
    pauses: int
    clipped_segments: int
    center_frequencies_hz: list[float]
    seed: int
    rotorwave_version: str
    fine_tuned_from: str | None
    # A `content_mark` for each recording, by which a test set can be checked for them.
    content_marks: str = ""


def content_mark(fingerprint: str) -> str:
    return fingerprint[:12]


@dataclass(frozen=True, eq=False)
class Model:
    method: Method
    classes: tuple[str, ...]
    not_drones: tuple[str, ...]
    tuning: Tuning
    provenance: Provenance = field(repr=False)
    predictor: Predictor = field(repr=False)
    band_filler: BandFiller | None = field(repr=False)
    judge: Rejector | None = field(repr=False)

    @property
    def segmenter(self) -> Segmenter:
        method = self.method
        return Segmenter(self.tuning, method.segment_ms, method.extractor, method.measures_activity)

    def inputs(self, segments: Segments, retuner: Retuner) -> Floats:
        """What the predictor takes, from what `Segmenter.stream` yields."""
        extractor = self.method.extractor
        return fill_band(segments.features, extractor, self.band_filler, retuner.faithful_band)

    def classify(self, recording: Recording) -> Classification:
        """Name the recording's class, reading it once and keeping no samples or features."""
        method, judge, segmenter = self.method, self.judge, self.segmenter
        listening = None
        if judge and not method.blanks_silence:
            from rotorwave.features.signature.presence import Listening

            segmenter = replace(segmenter, extractor=(listening := Listening(method.extractor)))
        screen = Screen(recording.name, method.max_clip_ratio)
        parts, retuners = [], set()
        with progress(f"Scanning {recording.name}", recording.duration_s) as advance:
            for segments, retuner in segmenter.stream(recording):
                retuners.add(retuner)
                if len(kept := screen.keep(segments)):
                    parts.append(self._assess(kept, retuner))
                advance(segments.stop_s[-1] - segments.start_s[0])
        screen.conclude()
        start_s, stop_s, by_segment, distances, active = map(
            np.concatenate, zip(*parts, strict=True)
        )
        self._warn_of_mismatch(recording, retuners, float((stop_s - start_s).max()))
        votes = np.ones(len(start_s), bool)
        if method.skips_pauses:
            votes = ~activity.pauses(
                active if method.blanks_silence else activity.transmitting(active)
            )
        vote, strangeness = by_segment[votes].mean(axis=0), 0.0
        if judge:
            strangeness = judge.strangeness(vote, distances[votes])
            if not (listening.heard if listening else active.any()):
                strangeness = self._strangeness_of_silence(int(vote.argmax()), strangeness, judge)
            (vote,) = judge.calibrated(vote[None])
        label = UNKNOWN if strangeness > 1 else self.classes[vote.argmax()]
        return Classification(
            label,
            dict(zip(self.classes, vote.tolist(), strict=True)),
            screen.kept,
            screen.saturated,
            strangeness <= 1 and label not in self.not_drones,
            strangeness,
            by_segment,
            start_s,
            stop_s,
            votes,
        )

    def _assess(self, segments: Segments, retuner: Retuner) -> tuple[NDArray[Any], ...]:
        """Times, probabilities, distances to each class, and what tells pauses from the rest."""
        probabilities, vectors = self.predictor.assess(self.inputs(segments, retuner))
        return (
            segments.start_s,
            segments.stop_s,
            probabilities,
            self.judge.distances(vectors) if self.judge else probabilities[:, :0],
            has_signal(segments.features) if self.method.blanks_silence else segments.activity,
        )

    def _strangeness_of_silence(self, target: int, measured: float, judge: Rejector) -> float:
        if target not in judge.blank_classes:
            return math.inf
        # Silence is background, however unlike the background that was recorded.
        return min(measured, 1.0) if self.classes[target] in self.not_drones else measured

    def to_json(self) -> dict[str, Any]:
        """Everything but the weights."""
        return {
            "model": self.method.name,
            "settings": asdict(self.method),
            "classes": self.classes,
            "not_drones": self.not_drones,
            "tuning": asdict(self.tuning),
            "provenance": {
                k: v for k, v in asdict(self.provenance).items() if k != "content_marks"
            },
            "history": self.predictor.history,
        }

    def save(self, path: PathLike) -> None:
        """Write a .rwm file."""
        from rotorwave.models.model_file import save_model

        save_model(self, path)

    def _warn_of_mismatch(
        self, recording: Recording, retuners: set[Retuner], longest_s: float
    ) -> None:
        name, center_hz = recording.name, recording.center_frequency_hz
        trained_hz = self.provenance.center_frequencies_hz
        if longest_s < 0.99e-3 * self.method.segment_ms:
            warn(
                f"{name}: {format_duration(longest_s)} is shorter than the model's "
                f"{self.method.segment_ms:g} ms segment, so the answer is less sure than it looks."
            )
        if (overlap := min(retuner.overlap for retuner in retuners)) < _FULL_OVERLAP:
            warn(
                f"{name}: covers {overlap:.0%} of the model's band. It was aligned to that band, "
                "and a signal in the rest is not seen."
            )
        if self.tuning.center_frequency_hz is not None:
            if center_hz is None:
                warn(
                    f"{name}: has no centre frequency, so it is taken to be at the model's "
                    f"{format_hz(self.tuning.center_frequency_hz)}. If not, give --freq."
                )
        elif center_hz is not None and trained_hz:
            nearest_hz = min(trained_hz, key=lambda hertz: abs(hertz - center_hz))
            if abs(nearest_hz - center_hz) > self.tuning.sample_rate_hz / 2:
                warn(
                    f"{name}: is at {format_hz(center_hz)}, where the model has seen no recording; "
                    f"the nearest was at {format_hz(nearest_hz)}. Treat the answer with care."
                )
