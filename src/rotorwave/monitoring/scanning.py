"""One recording in, one verdict out."""

from dataclasses import dataclass, field
from typing import Any

from rotorwave.models.model import Classification, Model
from rotorwave.recordings.recording import Recording


@dataclass(frozen=True)
class ScanResult:
    """``drone`` is true unless the class is one that the model was told is not a drone."""

    recording: Recording = field(repr=False)
    drone: bool
    classification: Classification

    @property
    def file(self) -> str:
        return self.recording.name

    def to_json(self) -> dict[str, Any]:
        return {
            "file": self.file,
            "drone": self.drone,
            # A model names whole recordings; it marks no single burst.
            "detections": [],
            "classification": self.classification.to_json(),
        }


def scan_recording(recording: Recording, model: Model) -> ScanResult:
    classification = model.classify(recording)
    return ScanResult(recording, classification.label not in model.not_drones, classification)
