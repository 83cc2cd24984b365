"""A trained model, and what it says about a recording."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from rotorwave.core.errors import warn
from rotorwave.core.files import PathLike
from rotorwave.core.progress import progress
from rotorwave.core.units import format_duration, format_hz
from rotorwave.dsp.types import Doubles, Floats, Mask
from rotorwave.features import activity
from rotorwave.features.band_filling import BandFiller, fill_band
from rotorwave.features.screening import Screen
from rotorwave.features.segments import Segmenter, Segments
from rotorwave.features.tuning import Retuner, Tuning
from rotorwave.models.method import Method
from rotorwave.models.predictors import Predictor
from rotorwave.recordings.recording import Recording

# A recording that misses less of the model's band than this is not worth a warning.
_FULL_OVERLAP = 0.99


@dataclass(frozen=True)
class Classification:
    """``probabilities`` is the soft vote: the mean over the rows of ``segment_probabilities``.

    A model that was trained without a transmitter's pauses gives them no vote either.
    """

    label: str
    probabilities: dict[str, float]
    segments: int
    clipped_segments: int
    segment_probabilities: Doubles = field(repr=False, compare=False)
    segment_start_s: Doubles = field(repr=False, compare=False)
    segment_stop_s: Doubles = field(repr=False, compare=False)
    segment_votes: Mask = field(repr=False, compare=False)

    def to_json(self) -> dict[str, Any]:
        keys = ("label", "probabilities", "segments", "clipped_segments")
        return {key: getattr(self, key) for key in keys}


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

    @property
    def segmenter(self) -> Segmenter:
        method = self.method
        return Segmenter(self.tuning, method.segment_ms, method.extractor, method.skips_pauses)

    def inputs(self, segments: Segments, retuner: Retuner) -> Floats:
        """What the predictor takes, from what `Segmenter.stream` yields."""
        extractor = self.method.extractor
        return fill_band(segments.features, extractor, self.band_filler, retuner.faithful_band)

    def classify(self, recording: Recording) -> Classification:
        """Name the recording's class, reading it once and keeping no samples or features."""
        screen = Screen(recording.name, self.method.max_clip_ratio)
        rows, extremes, retuners = [], [], set()
        with progress(f"Scanning {recording.name}", recording.duration_s) as advance:
            for segments, retuner in self.segmenter.stream(recording):
                retuners.add(retuner)
                if len(kept := screen.keep(segments)):
                    probabilities = self.predictor.probabilities(self.inputs(kept, retuner))
                    extremes.append(kept.activity)
                    rows.append(np.column_stack([kept.start_s, kept.stop_s, probabilities]))
                advance(segments.stop_s[-1] - segments.start_s[0])
        screen.conclude()
        table = np.concatenate(rows)
        start_s, stop_s, by_segment = table[:, 0], table[:, 1], table[:, 2:]
        self._warn_of_mismatch(recording, retuners, float((stop_s - start_s).max()))
        votes = np.ones(len(table), bool)
        if self.method.skips_pauses:
            votes = ~activity.pauses(activity.transmitting(np.concatenate(extremes)))
        vote = by_segment[votes].mean(axis=0)
        return Classification(
            self.classes[vote.argmax()],
            dict(zip(self.classes, vote.tolist(), strict=True)),
            screen.kept,
            screen.saturated,
            by_segment,
            start_s,
            stop_s,
            votes,
        )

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
