"""A recording's features, computed once for each content and settings."""

import safetensors.numpy

from rotorwave.core.cache import cached_bytes
from rotorwave.features.segments import Segmenter, Segments
from rotorwave.recordings.recording import Recording


def cached_segments(recording: Recording, segmenter: Segmenter) -> Segments:
    def compute() -> bytes:
        segments = Segments.join([part for part, _ in segmenter.stream(recording)])
        return safetensors.numpy.save(vars(segments))

    content = cached_bytes("features", (recording.fingerprint(), segmenter), compute)
    return Segments(**safetensors.numpy.load(content))
