"""Find and identify drones in radio recordings.

Names are imported on first use, so that the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rotorwave.core.errors import InputError, MissingExtraError, RotorwaveError, RotorwaveWarning
from rotorwave.core.version import __version__

if TYPE_CHECKING:
    from rotorwave import dsp, simulation
    from rotorwave.api.auditing import audit
    from rotorwave.api.deployment import export
    from rotorwave.api.estimator import Classifier
    from rotorwave.api.evaluating import compare, evaluate
    from rotorwave.api.exploring import convert, summarize
    from rotorwave.api.learning import train
    from rotorwave.api.opening import info, open, open_dataset
    from rotorwave.api.reproducing import reproduce
    from rotorwave.api.scanning import scan, scan_files
    from rotorwave.api.segment_dataset import SegmentDataset
    from rotorwave.api.watching import calibrate, record, watch
    from rotorwave.datasets.catalog import Catalog
    from rotorwave.datasets.summary import Summary
    from rotorwave.detection import Detection, Detector
    from rotorwave.evaluation.audit.auditing import Audit
    from rotorwave.evaluation.protocols.running import Reproduction
    from rotorwave.evaluation.results import Evaluation
    from rotorwave.models.model import Classification, Model
    from rotorwave.models.model_file import load_model
    from rotorwave.monitoring.calibration import Calibration
    from rotorwave.monitoring.scanning import ScanResult
    from rotorwave.recordings.recording import Recording

_MODULE_OF = {
    "Audit": "evaluation.audit.auditing",
    "Calibration": "monitoring.calibration",
    "Reproduction": "evaluation.protocols.running",
    "audit": "api.auditing",
    "reproduce": "api.reproducing",
    "Catalog": "datasets.catalog",
    "Classification": "models.model",
    "Classifier": "api.estimator",
    "Detection": "detection",
    "Detector": "detection",
    "Evaluation": "evaluation.results",
    "Model": "models.model",
    "Recording": "recordings.recording",
    "ScanResult": "monitoring.scanning",
    "SegmentDataset": "api.segment_dataset",
    "Summary": "datasets.summary",
    "calibrate": "api.watching",
    "convert": "api.exploring",
    "summarize": "api.exploring",
    "evaluate": "api.evaluating",
    "compare": "api.evaluating",
    "export": "api.deployment",
    "info": "api.opening",
    "load_model": "models.model_file",
    "open": "api.opening",
    "open_dataset": "api.opening",
    "record": "api.watching",
    "scan": "api.scanning",
    "scan_files": "api.scanning",
    "train": "api.learning",
    "watch": "api.watching",
}

__all__ = [
    "Audit",
    "Calibration",
    "Catalog",
    "Classification",
    "Classifier",
    "Detection",
    "Detector",
    "Evaluation",
    "InputError",
    "MissingExtraError",
    "Model",
    "Recording",
    "Reproduction",
    "RotorwaveError",
    "RotorwaveWarning",
    "ScanResult",
    "SegmentDataset",
    "Summary",
    "__version__",
    "audit",
    "calibrate",
    "compare",
    "convert",
    "dsp",
    "evaluate",
    "export",
    "info",
    "load_model",
    "open",
    "open_dataset",
    "record",
    "reproduce",
    "scan",
    "scan_files",
    "simulation",
    "summarize",
    "train",
    "watch",
]


def __getattr__(name: str) -> Any:
    if name in _MODULE_OF:
        return getattr(import_module(f"rotorwave.{_MODULE_OF[name]}"), name)
    if name in ("dsp", "simulation"):
        return import_module(f"rotorwave.{name}")
    raise AttributeError(f"module 'rotorwave' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
