"""Finding bursts and naming their links from physics alone: bursts, then waveforms, then tracks."""

from rotorwave.detection.detector import Detector
from rotorwave.detection.results import Detection, Emitter, Sightings

__all__ = ["Detection", "Detector", "Emitter", "Sightings"]
