"""Whether a recording holds any signal, found out while any model's features are computed."""

from dataclasses import dataclass

from rotorwave.dsp.types import Floats, Samples
from rotorwave.features.segments import Extractor
from rotorwave.features.signature.evidence import Evidence
from rotorwave.features.signature.snr_map import MapLayout


@dataclass
class PresenceCheck:
    """An extractor that also looks for a signal, until it has ``found`` one."""

    extractor: Extractor
    found: bool = False

    @property
    def min_samples(self) -> int:
        return self.extractor.min_samples

    @property
    def shape(self) -> tuple[int, ...]:
        return self.extractor.shape

    def __call__(self, segments: Samples) -> Floats:
        layout = MapLayout(segments.shape[1])
        # Too few samples to tell from noise count as a signal.
        if not self.found and (
            layout.segment_samples < layout.min_samples
            or any(Evidence(segment, layout).holds_signal for segment in segments)
        ):
            self.found = True
        return self.extractor(segments)
