"""A trained model, and how it is run on a recording or a stream."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from rotorwave.core.errors import InputError, warn
from rotorwave.core.files import PathLike
from rotorwave.core.progress import progress
from rotorwave.core.units import format_duration, format_hz
from rotorwave.datasets.class_names import is_harmless
from rotorwave.dsp.types import Floats
from rotorwave.features.emitters import MIN_RATE_HZ, EmitterTable, find_emitters
from rotorwave.features.missing_bins import BandFiller, fill_band
from rotorwave.features.segments import Segmenter, Segments, placed_blocks
from rotorwave.features.tuning import Retuner, Tuning
from rotorwave.models.answer import decide
from rotorwave.models.archive import Arrays, Facts, checksum, flatten, write_archive
from rotorwave.models.band_stream import BandBallots, BandStream
from rotorwave.models.classification import UNKNOWN, Match
from rotorwave.models.classification import Classification as Classification
from rotorwave.models.emitters.templates import Templates
from rotorwave.models.emitters.verdict import EmitterVerdict
from rotorwave.models.examples import KeptExamples
from rotorwave.models.method import Method
from rotorwave.models.predictors import Predictor
from rotorwave.models.provenance import Provenance
from rotorwave.models.rejector import Rejector
from rotorwave.models.safeguards import Safeguards
from rotorwave.models.segment_sample import SegmentSample
from rotorwave.recordings.recording import Recording
from rotorwave.recordings.sample_format import SampleFormat, Values

if TYPE_CHECKING:
    from rotorwave.detection import Emitter

# A recording that misses less of the model's band than this is not worth a warning.
_FULL_OVERLAP = 0.99
_EXPLAINED_STRANGENESS = 2.0
# The widest unlicensed bands span this much.
_SAME_BAND_HZ = 150e6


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
    safeguards: Safeguards = field(repr=False)
    templates: Templates | None = field(repr=False)
    examples: KeptExamples | None = field(repr=False)

    @property
    def segmenter(self) -> Segmenter:
        method = self.method
        return Segmenter(self.tuning, method.segment_ms, method.extractor, method.measures_activity)

    def inputs(self, segments: Segments, retuner: Retuner) -> Floats:
        """What the predictor takes, from what `Segmenter.stream` yields."""
        extractor = self.method.extractor
        return fill_band(segments.features, extractor, self.band_filler, retuner.faithful_band)

    @cached_property
    def harmless(self) -> tuple[str, ...]:
        """The classes that are no drones, by their names or by the user's word."""
        return tuple(x for x in self.classes if x in self.not_drones or is_harmless(x))

    @cached_property
    def drones(self) -> tuple[str, ...]:
        """The classes that can raise an alarm."""
        return tuple(
            x for x in self.classes if x not in (*self.harmless, *self.safeguards.noise_like)
        )

    @property
    def alarms_alone(self) -> bool:
        """Only a model that was shown the absence of a drone needs no detector to agree."""
        return bool(self.harmless)

    @property
    def emitter_classes(self) -> tuple[str, ...]:
        """Those that are known by their own emitters, whatever else is on the air."""
        return tuple(compress(self.classes, self.templates.separable if self.templates else ()))

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two models only if their weights, classes and band are."""
        facts, arrays = self._parts()
        named = [self.method.name, self.classes, self.not_drones, asdict(self.tuning), facts]
        return checksum(json.dumps(named, sort_keys=True), arrays)

    def classify(self, recording: Recording) -> Classification:
        """Name the recording's class, reading it once and in bounded memory."""
        with (
            progress(f"Scanning {recording.name}", len(recording)) as advance,
            self.stream(
                recording.name, recording.sample_rate_hz, recording.sample_format
            ) as stream,
        ):

            def feed(values: Values, start: int, center_hz: float | None, first: bool) -> None:
                stream.feed(values, start, center_hz, after_gap=first)
                advance(len(values))

            if self.templates:
                return stream.finish(find_emitters(recording, on_block=feed))
            for block in placed_blocks(recording, stream.block_samples):
                feed(*block)
            return stream.finish()

    def stream(
        self, name: str, sample_rate_hz: float, sample_format: SampleFormat
    ) -> "ModelStream":
        """For classifying samples that arrive in blocks. ``name`` is for the messages."""
        return ModelStream(self, name, sample_rate_hz, sample_format)

    def match(self, emitters: Sequence["Emitter"]) -> list[Match]:
        """The aircraft among these emitters. A model of the whole band finds none."""
        if not self.templates:
            return []
        return self._matches(self.templates.assess(EmitterTable.of(emitters)), emitters)

    def to_json(self) -> dict[str, Any]:
        """Everything but the weights."""
        return {
            "model": self.method.name,
            "features_revision": self.method.features_revision,
            "settings": asdict(self.method),
            "classes": self.classes,
            "not_drones": self.not_drones,
            "drones": self.drones,
            "alarms_alone": self.alarms_alone,
            "emitter_classes": self.emitter_classes,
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
        names = ("band_filler", "rejector", "safeguards", "templates", "examples")
        facts, arrays = flatten({"predictor": predictor} | {x: getattr(self, x) for x in names})
        facts["predictor"]["kind"] = predictor.kind
        return facts, arrays

    def _alarms(self, label: str, emitters: Iterable["Emitter"]) -> bool:
        return label in self.drones and (self.alarms_alone or any(e.drone for e in emitters))

    def _matches(self, verdict: EmitterVerdict, emitters: Sequence["Emitter"]) -> list[Match]:
        matches = []
        for group in verdict.named:
            label, own = self.classes[group.target], [emitters[row] for row in group.rows]
            probability, ids = float(group.probabilities.max()), tuple(e.id for e in own)
            matches.append(
                Match(label, probability, self._alarms(label, own), label in self.harmless, ids)
            )
        return matches


class ModelStream:
    """Blocks of stored numbers in, one `Classification` out.

    A model that knows emitters keeps a sample of the blocks, and computes their features at the
    end only if the emitters leave the answer open.
    """

    def __init__(
        self, model: Model, name: str, sample_rate_hz: float, sample_format: SampleFormat
    ) -> None:
        self._model, self._name, self._rate_hz = model, name, sample_rate_hz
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
        self._sample = None
        if model.templates:
            self._sample = SegmentSample(
                name, sample_rate_hz, sample_format, model.method.segment_ms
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
        (self._sample or self._band).feed(values, start_sample, center_hz, after_gap=after_gap)

    def finish(self, emitters: Sequence["Emitter"] = ()) -> Classification:
        """``emitters`` are those that the detector found in these samples, if it was run.

        Raises `InputError` if the model does not suit the samples.
        """
        model, table = self._model, EmitterTable.of(emitters)
        verdict = model.templates.assess(table) if model.templates else None
        times_s = self._sample.finish() if self._sample else None
        band = self._band_ballots(verdict)
        answer = decide(
            band.ballots[band.voting].count(model.rejector) if band else None,
            model.rejector,
            emitters=verdict,
            has_signal=not band or band.has_signal,
            harmless=[model.classes.index(name) for name in model.harmless],
        )
        likeliest, strangeness = model.classes[answer.likeliest], answer.strangeness
        matches = model._matches(verdict, emitters) if verdict else []
        explained_by = [] if matches else model.safeguards.explained_away(likeliest, table)
        if explained_by and model.rejector:
            strangeness = max(strangeness, _EXPLAINED_STRANGENESS)
        label = UNKNOWN if strangeness > 1 else likeliest
        drone = not explained_by and model._alarms(label, emitters)
        if band and not answer.by_emitters:
            self._warn_of_mismatch(band)
            by_segment = (
                verdict.weigh(band.ballots.probabilities) if verdict else band.ballots.probabilities
            )
            rows = by_segment, band.start_s, band.stop_s, band.voting
            clipped = band.clipped_segments
        else:
            assert self._sample
            assert times_s
            count, clipped = len(times_s[0]), self._sample.clipped_segments
            rows = np.tile(answer.probabilities, (count, 1)), *times_s, np.ones(count, bool)
        return Classification(
            label,
            dict(zip(model.classes, answer.probabilities.tolist(), strict=True)),
            len(rows[0]),
            clipped,
            any(match.drone for match in matches) if matches else drone,
            strangeness,
            *rows,
            tuple(matches),
            tuple(explained_by),
            label in model.harmless,
        )

    def _band_ballots(self, verdict: EmitterVerdict | None) -> BandBallots | None:
        if verdict and not verdict.needs_band:
            return None
        if self._sample:
            self._sample.replay(self._band)
        try:
            return self._band.finish()
        except InputError:
            if self._emitters_suffice():
                return None
            raise

    def _emitters_suffice(self) -> bool:
        """Whether every drone that the model knows would have shown its emitters here."""
        model, center_hz = self._model, next(iter(self._first_center_hz), None)
        trained_hz = model.provenance.center_frequencies_hz
        return (
            model.templates is not None
            and set(model.drones) <= set(model.emitter_classes)
            and self._rate_hz >= MIN_RATE_HZ
            and min((abs(hz - (center_hz or hz)) for hz in trained_hz), default=0) < _SAME_BAND_HZ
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
