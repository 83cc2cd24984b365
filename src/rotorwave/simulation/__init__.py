"""Seeded, annotated recordings made from the waveforms and timings in the link table."""

from rotorwave.simulation.dataset import CONFOUNDS, DEFAULT_CLASSES, compose_dataset
from rotorwave.simulation.emitter import BACKGROUND, Emitter
from rotorwave.simulation.named_scenes import INTERFERENCE, compose_scene
from rotorwave.simulation.receiver import Receiver
from rotorwave.simulation.scene import Burst, Scene
from rotorwave.simulation.scene_files import write_dataset, write_scene

__all__ = [
    "BACKGROUND",
    "CONFOUNDS",
    "DEFAULT_CLASSES",
    "INTERFERENCE",
    "Burst",
    "Emitter",
    "Receiver",
    "Scene",
    "compose_dataset",
    "compose_scene",
    "write_dataset",
    "write_scene",
]
