"""What a model said about the segments and recordings that it was tested on."""

from dataclasses import dataclass

from rotorwave.datasets.catalog import Catalog
from rotorwave.dsp.types import Doubles, Indices
from rotorwave.evaluation.metrics import Scores


@dataclass(frozen=True, eq=False)
class Predictions:
    """Each level's scores, and the positions in ``catalog`` that their rows are from."""

    catalog: Catalog
    classes: tuple[str, ...]
    by_segment: Scores
    segment_recordings: Indices
    start_s: Doubles
    stop_s: Doubles
    by_recording: Scores
    recordings: Indices

    @property
    def accuracies(self) -> dict[str, float]:
        return {
            "segment_accuracy": self.by_segment.accuracy,
            "recording_accuracy": self.by_recording.accuracy,
            "balanced_accuracy": self.by_recording.balanced_accuracy,
        }
