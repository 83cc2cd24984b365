"""The score when the samples are amplified or buried in noise."""

import numpy as np

from rotorwave.datasets.findings import Finding
from rotorwave.evaluation.audit.study import Outcome, Study
from rotorwave.evaluation.audit.subject import Subject, Variant, with_features
from rotorwave.evaluation.result_tables import Figure, ResultTable
from rotorwave.features.alterations import Gain, Noise
from rotorwave.features.forensics import STATE
from rotorwave.features.psd import NormalizedPsd
from rotorwave.features.rows import Rows

GAINS_DB = (-20, 20)
NOISE_RATIOS_DB = range(40, -50, -10)
# Rounding may tip the odd segment that was on a boundary.
_MAX_CHANGED_BY_GAIN = 0.02


def _amplified(subject: Subject) -> list[Variant]:
    return [(subject.data.method, Gain(gain_db)) for gain_db in GAINS_DB]


def _gain(subject: Subject) -> Outcome:
    trial = subject.trial
    results = {0: trial.predictions.by_segment} | {
        gain_db: trial.predict(subject.altered(variant)).by_segment
        for gain_db, variant in zip(GAINS_DB, _amplified(subject), strict=True)
    }
    changed = {x: float(np.mean(results[x].predicted != results[0].predicted)) for x in results}
    raw = _raw_accuracies(subject)
    cells: dict[str, dict[str, Figure]] = {
        f"{gain_db:+} dB": {
            "normalised": results[gain_db].accuracy,
            **({"raw": raw[gain_db]} if raw else {}),
            "answers_changed": changed[gain_db],
        }
        for gain_db in sorted(results)
    }
    drawn = ["normalised", "raw"][: 1 + bool(raw)]
    grid = ResultTable(
        "gain", "Segment accuracy under a change of gain", "Gain", cells, "lines", drawn
    )
    if (most := max(changed.values())) <= _MAX_CHANGED_BY_GAIN:
        return Outcome([grid])
    text = (
        f"{subject.name} changes {most:.0%} of its answers when the gain changes by 20 dB, so it "
        "will fail at another distance or on another receiver. Normalise its features."
    )
    return Outcome([grid], [Finding("gain-sensitivity", text)])


def _raw_accuracies(subject: Subject) -> dict[int, float]:
    """The same classifier on a PSD that keeps its level. Other features have no raw form."""
    data = subject.data
    if type(data.method.extractor) is not NormalizedPsd or data.method.augmentation:
        return {}
    levels_db = (rows.read()[:, [STATE.index("power_db")]] for rows in subject.forensics)
    spectra = zip(data.recordings, levels_db, strict=True)
    raw = with_features(data, [Rows.of(x.features.read() + level_db) for x, level_db in spectra])
    trial = subject.trial.refit(raw)
    accuracies = {}
    for gain_db in (0, *GAINS_DB):
        scaled = with_features(raw, [Rows.of(x.features.read() + gain_db) for x in raw.recordings])
        accuracies[gain_db] = trial.predict(scaled).by_segment.accuracy
    return accuracies


def _noise(subject: Subject) -> Outcome:
    trial, method = subject.trial, subject.data.method
    variants = {f"{x} dB": (method, Noise(x, trial.run.seed)) for x in NOISE_RATIOS_DB}
    subject.prepare(variants.values())
    cells = {"none": trial.predictions.accuracies} | {
        name: trial.predict(subject.altered(variant)).accuracies
        for name, variant in variants.items()
    }
    return Outcome(
        [ResultTable("noise", "Accuracy under added noise", "Power over noise", cells, "lines")]
    )


GAIN = Study(
    "gain",
    "Gain test",
    "The test samples are scaled. For a PSD model, the same classifier is also trained on the raw "
    "PSD, which keeps the level.",
    _gain,
    variants=_amplified,
    can_find_faults=True,
)
NOISE = Study(
    "noise",
    "Added noise",
    "White noise is added to the test samples, before any feature. The ratio is each segment's "
    "mean power over the added noise in the whole band, not an SNR in a burst's own band.",
    _noise,
)
