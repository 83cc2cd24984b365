"""The page that `audit --report` writes."""

from pathlib import Path

from rotorwave.evaluation.audit.runner import Audit
from rotorwave.reports.grad_cam import grad_cam_chart
from rotorwave.reports.page import write_page


def write_audit_report(path: Path, audit: Audit) -> None:
    write_page(path, "audit.html", audit=audit, grad_cam_chart=grad_cam_chart)
