"""A trained model, and how it is run on a recording or a stream."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from rotorwave.core.errors import warn
from rotorwave.core.files import PathLike
from rotorwave.core.progress import progress
from rotorwave.core.units import format_duration, format_hz
from rotorwave.dsp.types import Floats
from rotorwave.features.missing_bins import BandFiller, fill_band
from rotorwave.features.segments import Segmenter, Segments, placed_blocks
from rotorwave.features.tuning import Retuner, Tuning
from rotorwave.models.answer import decide
from rotorwave.models.archive import Arrays, Facts, checksum, flatten, write_archive
from rotorwave.models.band_stream import BandBallots, BandStream
from rotorwave.models.classification import UNKNOWN, Match
from rotorwave.models.classification import Classification as Classification
from rotorwave.models.method import Method
from rotorwave.models.predictors import Predictor
from rotorwave.models.rejector import Rejector
from rotorwave.recordings.recording import Recording
from rotorwave.recordings.sample_format import SampleFormat, Values

if TYPE_CHECKING:
    from rotorwave.detection import Emitter

# A recording that misses less of the model's band than this is not worth a warning.
_FULL_OVERLAP = 0.99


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
    rejector: Rejector | None = field(repr=False)

    @property
    def segmenter(self) -> Segmenter:
        method = self.method
        return Segmenter(self.tuning, method.segment_ms, method.extractor, method.measures_activity)

    def inputs(self, segments: Segments, retuner: Retuner) -> Floats:
        """What the predictor takes, from what `Segmenter.stream` yields."""
        extractor = self.method.extractor
        return fill_band(segments.features, extractor, self.band_filler, retuner.faithful_band)

    @property
    def needs_samples(self) -> bool:
        """False if the detector's emitters are all that the model looks at."""
        return True

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two models only if their weights, classes and band are."""
        facts, arrays = self._parts()
        named = [self.method.name, self.classes, self.not_drones, asdict(self.tuning), facts]
        return checksum(json.dumps(named, sort_keys=True), arrays)

    def classify(self, recording: Recording) -> Classification:
        """Name the recording's class, reading it once and keeping no samples or features."""
        with (
            progress(f"Scanning {recording.name}", len(recording)) as advance,
            self.stream(
                recording.name, recording.sample_rate_hz, recording.sample_format
            ) as stream,
        ):
            for values, start, center_hz, first in placed_blocks(recording, stream.block_samples):
                stream.feed(values, start, center_hz, after_gap=first)
                advance(len(values))
            return stream.finish()

    def stream(
        self, name: str, sample_rate_hz: float, sample_format: SampleFormat
    ) -> "ModelStream":
        """For classifying samples that arrive in blocks. ``name`` is for the messages."""
        return ModelStream(self, name, sample_rate_hz, sample_format)

    def match(self, emitters: Sequence["Emitter"]) -> list[Match]:
        """The aircraft among these emitters. A model of the whole band finds none."""
        return []

    def to_json(self) -> dict[str, Any]:
        """Everything but the weights."""
        return {
            "model": self.method.name,
            "features_revision": self.method.features_revision,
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
        facts, arrays = self._parts()
        # The predictor's own facts hold the history.
        summary = {key: value for key, value in self.to_json().items() if key != "history"}
        summary |= self.method.archive_facts()
        write_archive(path, facts | summary | {"provenance": asdict(self.provenance)}, arrays)

    def _parts(self) -> tuple[Facts, Arrays]:
        predictor = self.predictor.portable()
        facts, arrays = flatten(
            {"predictor": predictor, "band_filler": self.band_filler, "rejector": self.rejector}
        )
        facts["predictor"]["kind"] = predictor.kind
        return facts, arrays


class ModelStream:
    """Blocks of stored numbers in, one `Classification` out."""

    def __init__(
        self, model: Model, name: str, sample_rate_hz: float, sample_format: SampleFormat
    ) -> None:
        self._model, self._name = model, name
        self._first_center_hz: list[float | None] = []
        self._band = BandStream(
            name,
            sample_rate_hz,
            sample_format,
            method=model.method,
            segmenter=model.segmenter,
            predictor=model.predictor,
            band_filler=model.band_filler,
            rejector=model.rejector,
        )

    @property
    def block_samples(self) -> int:
        """Blocks of any size give the same answer, and those of this size give it soonest."""
        return self._band.cutter.block_samples

    def feed(
        self, values: Values, start_sample: int, center_hz: float | None, *, after_gap: bool = False
    ) -> None:
        """Take the next block, which must not be changed afterwards.

        A jump in ``start_sample`` or another centre is a break, as ``after_gap`` is.
        """
        self._first_center_hz = self._first_center_hz or [center_hz]
        self._band.feed(values, start_sample, center_hz, after_gap=after_gap)

    def finish(self, emitters: Sequence["Emitter"] | None = None) -> Classification:
        """``emitters`` are those that the detector found in these samples, if it was run.

        Raises `InputError` if the model does not suit the samples.
        """
        model, band = self._model, self._band.finish()
        self._warn_of_mismatch(band)
        answer = decide(
            band.ballots[band.voting].count(model.rejector),
            model.rejector,
            has_signal=band.has_signal,
            harmless=[model.classes.index(name) for name in model.not_drones],
        )
        label = UNKNOWN if answer.strangeness > 1 else model.classes[answer.likeliest]
        return Classification(
            label,
            dict(zip(model.classes, answer.probabilities.tolist(), strict=True)),
            len(band.start_s),
            band.clipped_segments,
            answer.strangeness <= 1 and label not in model.not_drones,
            answer.strangeness,
            band.ballots.probabilities,
            band.start_s,
            band.stop_s,
            band.voting,
        )

    def close(self) -> None:
        self._band.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _warn_of_mismatch(self, band: BandBallots) -> None:
        model, name, (center_hz,) = self._model, self._name, self._first_center_hz
        longest_s = float((band.stop_s - band.start_s).max())
        trained_hz = model.provenance.center_frequencies_hz
        if longest_s < 0.99e-3 * model.method.segment_ms:
            warn(
                f"{name}: {format_duration(longest_s)} is shorter than the model's "
                f"{model.method.segment_ms:g} ms segment, so the answer is less sure than it looks."
            )
        if (overlap := band.overlap) < _FULL_OVERLAP:
            warn(
                f"{name}: covers {overlap:.0%} of the model's band. It was aligned to that band, "
                "and a signal in the rest is not seen."
            )
        if model.tuning.center_frequency_hz is not None:
            if center_hz is None:
                warn(
                    f"{name}: has no centre frequency, so it is taken to be at the model's "
                    f"{format_hz(model.tuning.center_frequency_hz)}. If not, give --freq."
                )
        elif center_hz is not None and trained_hz:
            nearest_hz = min(trained_hz, key=lambda hertz: abs(hertz - center_hz))
            if abs(nearest_hz - center_hz) > model.tuning.sample_rate_hz / 2:
                warn(
                    f"{name}: is at {format_hz(center_hz)}, where the model has seen no recording; "
                    f"the nearest was at {format_hz(nearest_hz)}. Treat the answer with care."
                )
