"""Running a protocol. Every fit's answers are cached, so a run that was stopped resumes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from rotorwave.core.errors import InputError, WriteError, hold_warnings
from rotorwave.core.progress import no_progress, progress
from rotorwave.datasets.catalog import Catalog
from rotorwave.evaluation.audit.runner import run_study
from rotorwave.evaluation.audit.subject import Subject
from rotorwave.evaluation.cross_validation import Trial
from rotorwave.evaluation.folds import HOLDOUT, SplitPlan
from rotorwave.evaluation.protocols import dronedetect, fusion, md_net, run_size
from rotorwave.evaluation.protocols.protocol import Job, Line, Protocol, PublishedDataset, Setup
from rotorwave.evaluation.protocols.readings import REFITS, STUDIES
from rotorwave.evaluation.result_tables import Figure, ResultTable
from rotorwave.models.catalog_features import CatalogFeatures
from rotorwave.models.custom.failures import ModelFailure
from rotorwave.models.extraction import extract_features
from rotorwave.models.method import Method, Run

PROTOCOLS = {x.name: x for x in (md_net.PROTOCOL, fusion.PROTOCOL, dronedetect.PROTOCOL)}
NOT_A_REPRODUCTION = "NOT A REPRODUCTION"


@dataclass(frozen=True)
class Reproduction:
    """``shortfalls`` say why the figures cannot be set against the published ones, if they cannot.

    ``gaps`` say why some are missing.
    """

    protocol: Protocol
    grids: Sequence[ResultTable] = field(repr=False)
    shortfalls: Sequence[str]
    gaps: Sequence[str]

    @property
    def notes(self) -> list[str]:
        return [*self.gaps, *self.protocol.notes]

    @property
    def verdict(self) -> str:
        if not self.shortfalls:
            return "The protocol ran in full, on data of the published layout and size."
        return (
            f"{NOT_A_REPRODUCTION}: {'; '.join(self.shortfalls)}. Our figures show that the "
            "protocol runs, and say nothing about the published ones."
        )

    def to_json(self) -> list[dict[str, Any]]:
        """One object for each table."""
        return [
            {
                "protocol": self.protocol.name,
                "table": grid.name,
                "title": grid.title,
                "reproduction": not self.shortfalls,
                "verdict": self.verdict,
                "rows": grid.to_json(),
                "notes": [*filter(None, [table.note]), *self.notes],
            }
            for table, grid in zip(self.protocol.tables, self.grids, strict=True)
        ]


def find_protocol(name: str) -> Protocol:
    if (key := name.strip().lower().replace("_", "-")) not in PROTOCOLS:
        raise InputError(f"There is no protocol {name!r}. Use one of: {', '.join(PROTOCOLS)}.")
    return PROTOCOLS[key]


class Bench:
    """A protocol with its datasets. Features, fits and studies are each made once.

    Each of the ``rivals`` gets columns of its own, on the lines of the paper's proposed model.
    """

    def __init__(
        self,
        protocol: Protocol,
        given: Sequence[Catalog],
        run: Run,
        quick: bool,
        rivals: Mapping[str, Method] | None = None,
    ) -> None:
        self.protocol, self.run, self.quick = protocol, run, quick
        self.shortfalls = ["--quick takes a few recordings and epochs"] * quick
        self.catalogs = dict(map(self._admit, given))
        self.jobs = [x for x in protocol.jobs if x.setups[0].source in self.catalogs]
        self._rival_jobs: dict[Job, dict[str, Job]] = {
            job: {
                name: Job(job.study, (job.setups[0].taken_by(method),))
                for name, method in (rivals or {}).items()
            }
            for job in self.jobs
            if len(job.setups) == 1
            and job.setups[0] in protocol.proposed
            and job.study != "branches"
        }
        self.jobs += [job for jobs in self._rival_jobs.values() for job in jobs.values()]
        self.jobs = list(dict.fromkeys(self.jobs))
        self.plans = [x for x in dict.fromkeys(protocol.splits.values()) if x]
        self._features: dict[Setup, CatalogFeatures] = {}
        self._subjects: dict[tuple[Setup, SplitPlan], Subject] = {}
        self._gaps = [
            f"{source.title} was not given, so its lines are empty. Add it as a further DATA."
            for source in protocol.sources
            if source not in self.catalogs
        ]
        for setup in dict.fromkeys(setup for job in self.jobs for setup in job.setups):
            setup.method.check(run)

    @cached_property
    def estimates_s(self) -> dict[Job, float]:
        """For a run from the start. Early stopping and the cache make it shorter."""
        fits = sum(1 if x.name == HOLDOUT else self._sized(x).folds - 1 for x in self.plans)
        estimates, extracted = {}, set()
        with progress("Timing a pilot", len(self.jobs)) as advance, no_progress(), hold_warnings():
            for job in self.jobs:
                source, method = job.setups[0].source, self._method(job.setups[0])
                try:
                    features_s, fit_s = run_size.pilot_s(self.catalogs[source], method, self.run)
                except InputError as error:
                    # Better now than after hours. The run itself reports a fault of the data.
                    if isinstance(error, ModelFailure):
                        raise
                    features_s = fit_s = 0
                kind = (source, method.extractor, job.study)
                estimates[job] = features_s * (kind not in extracted)
                estimates[job] += fit_s * fits * REFITS.get(job.study, 0)
                extracted.add(kind)
                advance(1)
        return estimates

    def reproduce(self) -> Reproduction:
        results, weights = {}, self.estimates_s
        with progress(f"Running {self.protocol.name}", sum(weights.values())) as advance:
            for job in self.jobs:
                for plan in self.plans:
                    results[job, plan] = self._study(job, plan)
                    advance(weights[job] / len(self.plans))
        if not any(results.values()):
            raise InputError(self._gaps[-1])

        def figures(line: Line) -> dict[str, Figure]:
            (name, row, column), found = line.cell, {"published": line.published}
            for who, job in [("ours", line.job), *self._rival_jobs.get(line.job, {}).items()]:
                for title, plan in self.protocol.splits.items():
                    grid = results.get((job, plan), {}).get(name) if plan else None
                    found[title.replace("ours", who, 1)] = grid.get(row, column) if grid else None
            return found

        mark = f" ({NOT_A_REPRODUCTION})" * bool(self.shortfalls)
        grids = []
        for table in self.protocol.tables:
            cells = {line.label: figures(line) for line in table.lines}
            grids.append(ResultTable(table.name, table.title + mark, "", cells))
        return Reproduction(self.protocol, grids, self.shortfalls, list(dict.fromkeys(self._gaps)))

    def _admit(self, catalog: Catalog) -> tuple[PublishedDataset, Catalog]:
        sources = self.protocol.sources
        source = next((x for x in sources if x.corpus == catalog.corpus), None)
        if source is None:
            raise InputError(
                f"{catalog.name}: is {catalog.corpus or 'in the layout of no public dataset'}, and "
                f"this protocol needs {' or '.join(x.title for x in sources)}, as downloaded. To "
                "score its models on other data, use evaluate and audit."
            )
        if source.classes:
            rows = [row for row, entry in enumerate(catalog) if entry.label in source.classes]
            if not rows:
                raise InputError(f"{catalog.name}: has none of {', '.join(source.classes)}.")
            catalog = catalog.take(rows)
        if not self.quick:
            self.shortfalls += filter(None, [run_size.shortfall(source, catalog)])
            return source, source.arrange(catalog)
        few = run_size.few_groups(catalog, source.quick_groups, source.quick_columns, self.run.seed)
        return source, source.arrange(few).heads(source.quick_s)

    def _study(self, job: Job, plan: SplitPlan) -> dict[str, ResultTable]:
        try:
            result = run_study(STUDIES[job.study], [self._subject(x, plan) for x in job.setups])
        except WriteError:
            raise
        except InputError as error:
            self._gaps.append(str(error))
            return {}
        if result.skipped:
            self._gaps.append(f"No figures for {job.study}: {result.skipped}.")
        return {grid.name: grid for grid in result.outcome.grids}

    def _subject(self, setup: Setup, plan: SplitPlan) -> Subject:
        if setup not in self._features:
            catalog = self.catalogs[setup.source]
            self._features[setup] = data = extract_features(catalog, self._method(setup))
            if len(data.catalog) < len(catalog):
                lost = len(catalog) - len(data.catalog)
                self._gaps.append(f"{lost} recording(s) of {catalog.name} could not be used.")
        if (setup, plan) not in self._subjects:
            trial = Trial(self._features[setup], self._sized(plan), self.run, remember=True)
            self._subjects[setup, plan] = Subject(trial)
        return self._subjects[setup, plan]

    def _method(self, setup: Setup) -> Method:
        return run_size.quickened(setup.method) if self.quick else setup.method

    def _sized(self, plan: SplitPlan) -> SplitPlan:
        folds = run_size.QUICK_FOLDS if self.quick else plan.folds
        return replace(plan, folds=folds, seed=self.run.seed)
