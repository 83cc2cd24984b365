"""Telling whether a finished model was trained on a recording."""

from dataclasses import dataclass

from rotorwave.models.model import Model
from rotorwave.models.provenance import content_mark
from rotorwave.recordings.identity import SAMPLE_DIGEST_PREFIX, file_fingerprints, sample_digest
from rotorwave.recordings.recording import Recording


@dataclass(frozen=True)
class TrainingSet:
    """``recording in TrainingSet.of(model)`` holds for copies in other formats too."""

    marks: frozenset[str]
    has_file_marks: bool

    @classmethod
    def of(cls, model: Model) -> "TrainingSet":
        marks = frozenset(model.provenance.content_marks.split())
        return cls(marks, not all(mark.startswith(SAMPLE_DIGEST_PREFIX) for mark in marks))

    def __contains__(self, recording: Recording) -> bool:
        if content_mark(sample_digest(recording)) in self.marks:
            return True
        fingerprints = file_fingerprints(recording) if self.has_file_marks else ()
        return any(content_mark(fingerprint) in self.marks for fingerprint in fingerprints)
