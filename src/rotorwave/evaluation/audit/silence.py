"""The silence probe: can the class be named from where nothing transmits?"""

from dataclasses import replace

import numpy as np

from rotorwave.datasets.class_names import is_background
from rotorwave.datasets.findings import Finding
from rotorwave.dsp.types import Indices
from rotorwave.evaluation.audit.probes import beats_chance, probe_class, spread_out, voted
from rotorwave.evaluation.audit.study import NotApplicable, Outcome, Study
from rotorwave.evaluation.audit.subject import Subject
from rotorwave.evaluation.cross_validation import Trial
from rotorwave.evaluation.result_tables import ResultTable
from rotorwave.models.catalog_features import CatalogFeatures
from rotorwave.models.extraction import extract_features

_MIN_GROUPS = 3
# Links that never pause for a whole segment are probed in the gaps between their bursts.
_GAP_DIVISOR = 64
_MIN_GAP_SAMPLES = 4096


def _run(subject: Subject) -> Outcome:
    trial, silent = subject.trial, _silent(subject.data)
    if 3 * _class_count(trial.data, silent) < 2 * len(trial.data.classes) and (
        shorter := _in_gaps(trial)
    ):
        gaps = _silent(shorter.data)
        if _class_count(shorter.data, gaps) > _class_count(trial.data, silent):
            trial, silent = shorter, gaps
    data = trial.data
    if (classes := _class_count(data, silent)) < 2:
        raise NotApplicable(
            f"fewer than two classes have silent stretches in {_MIN_GROUPS} or more groups"
        )
    rows, segments = probe_class(trial, lambda segments: np.intersect1d(segments, silent))
    recordings = voted(segments, data.segment_recordings[rows])
    cells = {
        name: {
            "accuracy": scores.accuracy,
            "balanced_accuracy": scores.balanced_accuracy,
            "chance": scores.chance,
            "count": len(scores),
        }
        for name, scores in (("segments", segments), ("recordings", recordings))
    }
    title = f"Class named from silent {data.method.segment_ms:.3g} ms segments of {classes} classes"
    grid = ResultTable("silence", title, "Silent", cells, "bars", ("balanced_accuracy", "chance"))
    finding = Finding(
        "silence",
        f"The features of {subject.name} name the class from silence: "
        f"{recordings.balanced_accuracy:.0%} of recordings from where nothing transmits, against "
        f"{recordings.chance:.0%} by chance. So it can learn the sitting in place of the drone. "
        "Record each drone on several days, and hold whole days out with --group.",
    )
    return Outcome([grid], [finding] if beats_chance(recordings) else [])


def _silent(data: CatalogFeatures) -> Indices:
    """Of the classes that have enough of them to be cross-validated."""
    harmless = np.array([is_background(name) for name in data.classes])
    idle = data.silent | (harmless[data.segment_targets] & ~data.transmitting)
    silent = spread_out(np.flatnonzero(idle))
    targets, groups = data.segment_targets[silent], data.groups[data.segment_recordings[silent]]
    group_counts = np.bincount(np.unique([targets, groups], axis=1)[0], minlength=len(harmless))
    return silent[group_counts[targets] >= _MIN_GROUPS]


def _class_count(data: CatalogFeatures, segments: Indices) -> int:
    return len(np.unique(data.segment_targets[segments]))


def _in_gaps(trial: Trial) -> Trial | None:
    """The same model on short segments from the start of each recording."""
    data, method = trial.data, trial.data.method
    least = max(_MIN_GAP_SAMPLES, method.extractor.min_samples)
    divisor = min(_GAP_DIVISOR, method.segment_samples // least)
    if divisor < 2:
        return None
    short = replace(method, segment_ms=method.segment_ms / divisor)
    heads = data.catalog.heads(1e-3 * _GAP_DIVISOR * short.segment_ms)
    return trial.refit(extract_features(heads, short, tuning=data.tuning))


SILENCE = Study(
    "silence",
    "Silence probe",
    "A linear classifier is fitted on the model's features (a network's embedding) of segments in "
    "which nothing transmits, and tested on the same folds. It should be at chance.",
    _run,
    can_find_faults=True,
)
