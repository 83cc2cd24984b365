"""Find and identify drones in radio recordings.

Names are imported on first use, so that the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rotorwave.core.display import register_drawers as _register_drawers
from rotorwave.core.errors import InputError, MissingExtraError, RotorwaveError, RotorwaveWarning
from rotorwave.core.version import __version__

if TYPE_CHECKING:
    from rotorwave import dsp, simulation
    from rotorwave.api.audit import audit
    from rotorwave.api.calibrate import calibrate
    from rotorwave.api.datasets import convert, summarize
    from rotorwave.api.demonstration import demo
    from rotorwave.api.deployment import export
    from rotorwave.api.detection_scores import evaluate_detection
    from rotorwave.api.doctor import doctor
    from rotorwave.api.estimator import Classifier
    from rotorwave.api.evaluate import compare, evaluate
    from rotorwave.api.extract import Features, extract
    from rotorwave.api.history import history
    from rotorwave.api.hub import hub, notify
    from rotorwave.api.inputs import info, open, open_dataset
    from rotorwave.api.learn import learn
    from rotorwave.api.record import record
    from rotorwave.api.reproduce import reproduce
    from rotorwave.api.scan import scan, scan_files
    from rotorwave.api.segment_dataset import SegmentDataset
    from rotorwave.api.simulate import simulate
    from rotorwave.api.train import train
    from rotorwave.api.watch import watch
    from rotorwave.datasets.catalog import Catalog
    from rotorwave.datasets.summary import Summary
    from rotorwave.detection import Detection, Detector
    from rotorwave.evaluation.audit.runner import Audit
    from rotorwave.evaluation.comparison import Comparison
    from rotorwave.evaluation.detection.scores import DetectionScores
    from rotorwave.evaluation.protocols.runner import Reproduction
    from rotorwave.evaluation.results import Evaluation
    from rotorwave.models.custom.definition import Custom
    from rotorwave.models.model import Classification, Model
    from rotorwave.models.model_file import load_model
    from rotorwave.pipeline.calibration import Calibration
    from rotorwave.pipeline.scan import ScanResult
    from rotorwave.recordings.recording import Recording

_MODULE_OF = {
    "DetectionScores": "evaluation.detection.scores",
    "evaluate_detection": "api.detection_scores",
    "Comparison": "evaluation.comparison",
    "Custom": "models.custom.definition",
    "Features": "api.extract",
    "extract": "api.extract",
    "doctor": "api.doctor",
    "demo": "api.demonstration",
    "simulate": "api.simulate",
    "Audit": "evaluation.audit.runner",
    "Calibration": "pipeline.calibration",
    "Reproduction": "evaluation.protocols.runner",
    "audit": "api.audit",
    "reproduce": "api.reproduce",
    "Catalog": "datasets.catalog",
    "Classification": "models.model",
    "Classifier": "api.estimator",
    "Detection": "detection",
    "Detector": "detection",
    "Evaluation": "evaluation.results",
    "Model": "models.model",
    "Recording": "recordings.recording",
    "ScanResult": "pipeline.scan",
    "SegmentDataset": "api.segment_dataset",
    "Summary": "datasets.summary",
    "calibrate": "api.calibrate",
    "convert": "api.datasets",
    "summarize": "api.datasets",
    "evaluate": "api.evaluate",
    "compare": "api.evaluate",
    "export": "api.deployment",
    "history": "api.history",
    "hub": "api.hub",
    "notify": "api.hub",
    "info": "api.inputs",
    "learn": "api.learn",
    "load_model": "models.model_file",
    "open": "api.inputs",
    "open_dataset": "api.inputs",
    "record": "api.record",
    "scan": "api.scan",
    "scan_files": "api.scan",
    "train": "api.train",
    "watch": "api.watch",
}

__all__ = [
    "Audit",
    "Calibration",
    "Catalog",
    "Classification",
    "Classifier",
    "Comparison",
    "Custom",
    "Detection",
    "DetectionScores",
    "Detector",
    "Evaluation",
    "Features",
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
    "demo",
    "doctor",
    "dsp",
    "evaluate",
    "evaluate_detection",
    "export",
    "extract",
    "history",
    "hub",
    "info",
    "learn",
    "load_model",
    "notify",
    "open",
    "open_dataset",
    "record",
    "reproduce",
    "scan",
    "scan_files",
    "simulate",
    "simulation",
    "summarize",
    "train",
    "watch",
]

_register_drawers(
    plot=lambda result, ax: import_module("rotorwave.reports.figures").plot(result, ax),
    to_html=lambda result: import_module("rotorwave.reports.notebook").to_html(result),
)


def __getattr__(name: str) -> Any:
    if name in _MODULE_OF:
        return getattr(import_module(f"rotorwave.{_MODULE_OF[name]}"), name)
    if name in ("dsp", "simulation"):
        return import_module(f"rotorwave.{name}")
    raise AttributeError(f"module 'rotorwave' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
