"""One recording in, one verdict out."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

from rotorwave.core.errors import InputError, warn
from rotorwave.core.progress import progress
from rotorwave.core.units import format_count, format_duration
from rotorwave.detection import Detection, Emitter
from rotorwave.detection.coverage import blind_spots
from rotorwave.detection.results import MAX_DETECTIONS
from rotorwave.links import Link, link_table
from rotorwave.models.model import Classification, Model
from rotorwave.pipeline.calibration import Calibration
from rotorwave.pipeline.reading import DetectionPass, TappedStore
from rotorwave.recordings.recording import Recording


@dataclass(frozen=True)
class ScanResult:
    """``drone`` is true if a detection is a drone's, or the model names a class that is one.

    ``blind_spots`` holds the drone links that this recording could not show, with the reason.
    """

    recording: Recording = field(repr=False)
    drone: bool
    detections: list[Detection] = field(repr=False)
    emitters: list[Emitter]
    blind_spots: dict[str, str] = field(repr=False)
    classification: Classification | None = None
    model_says_drone: bool = False

    @property
    def file(self) -> str:
        return self.recording.name

    @property
    def blind_spots_by_reason(self) -> dict[str, list[str]]:
        return {
            reason: [link for link, why in self.blind_spots.items() if why == reason]
            for reason in self.blind_spots.values()
        }

    def to_json(self) -> dict[str, Any]:
        named = {"classification": self.classification.to_json()} if self.classification else {}
        return {
            "file": self.file,
            "drone": self.drone,
            "emitters": [emitter.to_json() for emitter in self.emitters],
            "blind_spots": self.blind_spots,
            **named,
            "detections": [detection.to_json() for detection in self.detections],
        }


def scan_recording(
    recording: Recording,
    model: Model | None = None,
    links: Mapping[str, Link] | None = None,
    calibration: Calibration | None = None,
) -> ScanResult:
    """Detect and, with a model, classify. Either way the samples are read once."""
    links, classification = links or link_table(), None
    if calibration:
        calibration.check_covers(
            recording.name, [hz for _, hz in recording.captures], recording.sample_rate_hz
        )
    with (
        progress(f"Scanning {recording.name}", len(recording)) as advance,
        closing(DetectionPass(recording, links, advance, calibration)) as reading,
    ):
        if model:
            tapped = TappedStore(recording.sample_format, recording.store, reading)
            classification = model.classify(replace(recording, store=tapped))
        reading.finish()
    _check(recording, reading, classified=classification is not None)

    emitters = reading.sightings.emitters
    seen = {emitter.link for emitter in emitters}
    unseen = blind_spots(
        {name: link for name, link in links.items() if name not in seen},
        sample_rate_hz=recording.sample_rate_hz,
        centers_hz=list({span.center_frequency_hz for span in recording.spans}),
        duration_s=max(span.stop - span.start for span in recording.spans)
        / recording.sample_rate_hz,
    )
    by_model = bool(classification and classification.drone)
    return ScanResult(
        recording,
        by_model or any(emitter.drone for emitter in emitters),
        reading.sightings.detections,
        emitters,
        unseen,
        classification,
        by_model,
    )


def _check(recording: Recording, reading: DetectionPass, *, classified: bool) -> None:
    """A model has already refused, or warned of, samples that are not worth scanning."""
    name, listener = recording.name, reading.listener
    if reading.sightings.omitted:
        warn(
            f"{name}: listing only the first {MAX_DETECTIONS:,} detections of each link. "
            f"The other {reading.sightings.omitted:,} count toward the emitters and the verdict."
        )
    if classified:
        return
    if not listener.searched_samples:
        raise InputError(
            f"{name}: is too short. It lasts {format_duration(recording.duration_s)}, and no "
            "stretch between breaks is long enough to hold a burst. Record for longer."
        )
    if listener.damaged_samples >= listener.searched_samples:
        raise InputError(
            f"{name}: holds no usable number, only NaN or overflowing values. "
            "Check --format, or record it again."
        )
    if listener.damaged_samples:
        warn(
            f"{name}: {format_count(listener.damaged_samples, 'sample')} are NaN or overflow, and "
            "were read as silence. If that is most of them, check --format."
        )
    if not reading.heard_anything:
        warn(f"{name}: every sample is the same. Check the antenna, the gain and --format.")
