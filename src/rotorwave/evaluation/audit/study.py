"""What a study is, and what it gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from rotorwave.datasets.findings import Finding
from rotorwave.dsp.types import Floats
from rotorwave.evaluation.audit.subject import Subject, Variant
from rotorwave.evaluation.result_tables import ResultTable


class NotApplicable(Exception):
    """The study cannot be made of this model or dataset. The message says why."""


@dataclass(frozen=True)
class Outcome:
    """A finding is a reason to distrust the score; a remark is only worth knowing.

    ``heat_maps`` holds a segment's features and their Grad-CAM for each class.
    """

    grids: Sequence[ResultTable] = ()
    findings: Sequence[Finding] = ()
    remarks: Sequence[str] = ()
    heat_maps: dict[str, tuple[Floats, Floats]] = field(default_factory=dict)


@dataclass(frozen=True)
class Study:
    """``run`` takes one subject, or all of them where the scope is ``models``.

    ``variants`` are the altered features that it will ask for, so that one pass can serve all.
    """

    name: str
    title: str
    method: str
    run: Callable[..., Outcome]
    scope: Literal["data", "model", "models"] = "model"
    variants: Callable[[Subject], Sequence[Variant]] = lambda subject: ()
    can_find_faults: bool = False
