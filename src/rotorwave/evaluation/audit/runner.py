"""Running every study that the dataset and the models allow."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from rotorwave.core.errors import InputError, WriteError, hold_warnings
from rotorwave.core.progress import progress
from rotorwave.core.units import format_count
from rotorwave.datasets.findings import Finding
from rotorwave.evaluation.audit.duplicates import DUPLICATES
from rotorwave.evaluation.audit.generalisation import LEAK, TRANSFER
from rotorwave.evaluation.audit.receiver import RECEIVER
from rotorwave.evaluation.audit.representations import AGREEMENT, CKA, GRAD_CAM, PROBES
from rotorwave.evaluation.audit.retune import RETUNE
from rotorwave.evaluation.audit.robustness import GAIN, NOISE
from rotorwave.evaluation.audit.silence import SILENCE
from rotorwave.evaluation.audit.study import NotApplicable, Outcome, Study
from rotorwave.evaluation.audit.subject import Subject
from rotorwave.evaluation.audit.sweeps import RESOLUTION, WINDOW
from rotorwave.evaluation.comparison import Comparison
from rotorwave.evaluation.cross_validation import Trial
from rotorwave.evaluation.result_tables import ResultTable
from rotorwave.features.tuning import Tuning

STUDIES = {
    study.name: study
    for study in (
        *(SILENCE, RETUNE, RECEIVER, DUPLICATES, LEAK, TRANSFER, PROBES),
        *(GAIN, NOISE, WINDOW, RESOLUTION, AGREEMENT, CKA, GRAD_CAM),
    )
}


@dataclass(frozen=True)
class StudyResult:
    """``model`` is None for a study of the data, or of all models. ``skipped`` says why not."""

    study: Study = field(repr=False)
    model: str | None
    outcome: Outcome
    skipped: str | None
    duration_s: float

    @property
    def title(self) -> str:
        return f"{self.study.title}: {self.model}" if self.model else self.study.title

    def to_json(self) -> dict[str, Any]:
        return {
            "study": self.study.name,
            "model": self.model,
            "skipped": self.skipped,
            "duration_s": self.duration_s,
            "findings": [asdict(finding) for finding in self.outcome.findings],
            "tables": {grid.name: grid.to_json() for grid in self.outcome.grids},
        }


@dataclass(frozen=True)
class Audit:
    evaluations: Comparison
    studies: Sequence[StudyResult] = field(repr=False)
    tuning: Tuning = field(repr=False)

    @property
    def findings(self) -> list[Finding]:
        """The reasons to distrust the scores."""
        return [finding for result in self.studies for finding in result.outcome.findings]

    @property
    def remarks(self) -> list[str]:
        return [remark for result in self.studies for remark in result.outcome.remarks]

    @property
    def ran(self) -> list[StudyResult]:
        return [result for result in self.studies if not result.skipped]

    @property
    def verdict(self) -> str:
        if not self.ran:
            return "No study ran, so this audit says nothing about the score."
        ran = f"{len(self.ran)} of {len(self.studies)} studies ran"
        if self.findings:
            return f"{ran}, and gave {format_count(len(self.findings), 'reason')} for distrust."
        if not any(result.study.can_find_faults for result in self.ran):
            return f"{ran}. They only measure: no study that looks for a fault ran."
        return f"{ran}. None of the studies that ran found a fault."

    @property
    def tables(self) -> list[ResultTable]:
        several = len(self.evaluations) > 1
        return [
            grid.of_model(result.model) if several and result.model else grid
            for result in self.studies
            for grid in result.outcome.grids
        ]

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "findings": [asdict(finding) for finding in self.findings],
            "remarks": self.remarks,
            "evaluations": [evaluation.to_json() for evaluation in self.evaluations],
            "studies": [result.to_json() for result in self.studies],
        }


def choose_studies(only: Iterable[str], skip: Iterable[str]) -> list[Study]:
    wanted, unwanted = (
        {name.strip().lower() for text in texts for name in text.split(",")}
        for texts in (only, skip)
    )
    for name in (wanted | unwanted) - STUDIES.keys():
        raise InputError(f"There is no study {name!r}. Use any of: {', '.join(STUDIES)}.")
    return [x for name, x in STUDIES.items() if name in (wanted or STUDIES.keys()) - unwanted]


def run_audit(trials: Sequence[Trial], studies: Sequence[Study]) -> Audit:
    subjects = [Subject(trial) for trial in trials]
    evaluations = Comparison(trial.evaluation() for trial in trials)
    for subject in subjects:
        # If one variant fails, each study prepares its own, and only that one is skipped.
        with hold_warnings(), suppress(InputError):
            subject.prepare(variant for study in studies for variant in study.variants(subject))
    scopes = {"data": [subjects[:1]], "model": [[x] for x in subjects], "models": [subjects]}
    jobs = [(study, members) for study in studies for members in scopes[study.scope]]
    results = []
    with progress("Auditing", len(jobs)) as advance:
        for study, members in jobs:
            results.append(run_study(study, members))
            advance(1)
    return Audit(evaluations, results, trials[0].data.tuning)


def run_study(study: Study, subjects: Sequence[Subject]) -> StudyResult:
    outcome, skipped, started_s = Outcome(), None, time.perf_counter()
    try:
        # A study's own passes and splits would only repeat the warnings of the first.
        with hold_warnings():
            outcome = study.run(*subjects)
    except WriteError:
        raise
    except (NotApplicable, InputError) as reason:
        skipped = str(reason).rstrip(".")
    model = subjects[0].name if study.scope == "model" else None
    return StudyResult(study, model, outcome, skipped, time.perf_counter() - started_s)
