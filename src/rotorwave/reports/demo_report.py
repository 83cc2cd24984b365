"""The page that `demo` writes: what was done, the truth, the score and the result."""

from collections import Counter
from pathlib import Path

from rotorwave.evaluation.results import Evaluation
from rotorwave.models.model import Model
from rotorwave.pipeline.scan import ScanResult
from rotorwave.reports.evaluation_report import confusion_matrix
from rotorwave.reports.page import write_page
from rotorwave.reports.scan_report import Budget, scan_section


def write_demo_report(
    path: Path, model: Model, evaluation: Evaluation, scan: ScanResult, *, true_class: str
) -> None:
    sent = Counter(box.label for box in scan.recording.annotations)
    reported = Counter[str]()
    for emitter in scan.emitters:
        reported[emitter.link] += emitter.count
    write_page(
        path,
        "demo.html",
        model=model,
        scores=evaluation,
        matrix=confusion_matrix(evaluation),
        section=scan_section(scan, model, Budget()),
        true_class=true_class,
        bursts=[(link, sent[link], reported[link]) for link in {**sent, **reported}],
    )
