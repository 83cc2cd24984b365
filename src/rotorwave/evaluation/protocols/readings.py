"""The studies that protocols read their figures from: the audit's, and a few of their own."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from rotorwave.evaluation.audit.generalisation import transfer
from rotorwave.evaluation.audit.runner import STUDIES as AUDIT_STUDIES
from rotorwave.evaluation.audit.study import Outcome, Study
from rotorwave.evaluation.audit.subject import Subject
from rotorwave.evaluation.result_tables import ResultTable
from rotorwave.models.network_method import NetworkMethod

_WEIGHT_BYTES = 4


def _scores(subject: Subject) -> Outcome:
    scores = subject.trial.evaluation()
    segments = scores.by_segment
    overall = {
        "segments": {"accuracy": scores.segment_accuracy},
        "recordings": {"accuracy": scores.recording_accuracy},
    } | {
        average: {
            measure: segments.average(values, weighted=average == "weighted")
            for measure, values in segments.by_class.items()
        }
        for average in ("macro", "weighted")
    }
    classes = replace(scores.class_grid("segment"), name="classes")
    return Outcome([ResultTable("overall", "", "", overall), classes, *scores.slice_grids()])


def _cost(subject: Subject) -> Outcome:
    cost = subject.trial.fits[0].cost()
    parameters, flops = (math.nan if x is None else x for x in (cost.parameters, cost.flops))
    cells = {
        "parameters, M": parameters / 1e6,
        "FLOPs, M": flops / 1e6,
        "latency, ms": cost.latency_ms,
        "memory, MB": _WEIGHT_BYTES * parameters / 1e6,
    }
    return Outcome([ResultTable("cost", "", "", {"model": cells})])


def _branches(subject: Subject) -> Outcome:
    data, method = subject.data, subject.data.method
    assert isinstance(method, NetworkMethod)
    network = method.build(method.input_shape(method.extractor.shape), len(data.classes), {})
    counts: Counter[str] = Counter()
    for name, weights in network.named_parameters():
        part = next((x for x in ("iq", "spectrogram") if x in name.split(".")), "head")
        counts.update({part: weights.numel(), "total": weights.numel()})
    return Outcome(
        [ResultTable("branches", "", "", {x: {"parameters": counts[x]} for x in counts})]
    )


_OWN: dict[str, Callable[[Subject], Outcome]] = {
    "scores": _scores,
    "cost": _cost,
    "branches": _branches,
    "transfer": partial(transfer, only="interference"),
    "last-run-transfer": partial(transfer, only="interference", rotate=False),
}
STUDIES = AUDIT_STUDIES | {name: Study(name, name, "", run) for name, run in _OWN.items()}
# What a study fits anew, in cross-validations. The others reuse the fits of the scores.
REFITS = {"scores": 1.0, "transfer": 1.0, "last-run-transfer": 0.2, "window": 7.0, "gain": 1.0}
