"""Whether the receiver's state gives the class away, and whether recordings are copies."""

import numpy as np

from rotorwave.datasets.findings import Finding
from rotorwave.evaluation.audit.probes import beats_chance
from rotorwave.evaluation.audit.study import Outcome, Study
from rotorwave.evaluation.audit.subject import Subject
from rotorwave.evaluation.result_tables import ResultTable
from rotorwave.features.forensics import STATE

_LEVEL, _ALL = "noise level", "all of it together"
_PARTS = {
    _LEVEL: ("floor_db",),
    "DC offset": ("dc_i", "dc_q"),
    "IQ imbalance and correlation": ("imbalance_db", "correlation"),
    "centre frequency and rate": ("center_hz", "rate_hz"),
}


def _run(subject: Subject) -> Outcome:
    data = subject.data
    states = (rows.read()[:, : len(STATE)] for rows in subject.forensics)
    quietest = np.array([rows[rows[:, STATE.index("quiet_db")].argmin()] for rows in states])
    columns = dict(zip(STATE, quietest.T, strict=True))
    for name, values in (
        ("center_hz", [entry.recording.center_frequency_hz or 0 for entry in data.catalog]),
        ("rate_hz", [entry.recording.sample_rate_hz for entry in data.catalog]),
    ):
        # Ranks, since float32 cannot tell gigahertz apart that differ by a few hertz.
        columns[name] = np.unique(values, return_inverse=True)[1].astype(np.float32)
    results = {}
    for part, names in {**_PARTS, _ALL: sum(_PARTS.values(), ())}.items():
        features = np.column_stack([columns[name] for name in names])
        if np.ptp(features, axis=0).any():
            results[part] = subject.probe_recordings(features)
    cells = {
        part: {"balanced_accuracy": scores.balanced_accuracy, "chance": scores.chance}
        for part, scores in results.items()
    }
    telling = {part: scores for part, scores in results.items() if beats_chance(scores)}
    findings = []
    if level := telling.pop(_LEVEL, None):
        floors_db = columns["floor_db"]
        typical_db = [np.median(floors_db[data.targets == x]) for x in range(len(data.classes))]
        findings.append(
            Finding(
                "gain",
                f"The receiver's noise level alone names {level.balanced_accuracy:.0%} of "
                f"recordings, against {level.chance:.0%} by chance: the classes differ by up to "
                f"{np.ptp(typical_db):.0f} dB in gain or noise. Record all of them at the same "
                "gains, and use no feature that keeps the level.",
            )
        )
    if len(telling) > 1 or level:
        telling.pop(_ALL, None)
    if telling:
        told = ", ".join(f"{x.balanced_accuracy:.0%} from {part}" for part, x in telling.items())
        findings.append(
            Finding(
                "receiver",
                f"The receiver's state names the class: {told}, against "
                f"{results[_ALL].chance:.0%} by chance. So each was recorded in its own way. "
                "Record each with the same receivers and tunings.",
                list(telling),
            )
        )
    grid = ResultTable("receiver", "Class named from the receiver's state", "From", cells, "bars")
    return Outcome([grid], findings)


RECEIVER = Study(
    "receiver",
    "Receiver state",
    "Trees name each recording's class from its quietest stretch and its metadata alone, on the "
    "same folds. They should be at chance. What is the same in every recording is left out.",
    _run,
    "data",
    can_find_faults=True,
)
