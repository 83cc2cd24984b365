"""The retune test: is the class named by its channel?"""

import numpy as np

from rotorwave.core.units import format_hz
from rotorwave.datasets.class_names import is_background
from rotorwave.datasets.findings import Finding
from rotorwave.dsp.types import Floats
from rotorwave.evaluation.audit.probes import beats_chance
from rotorwave.evaluation.audit.study import Outcome, Study
from rotorwave.evaluation.audit.subject import Subject, Variant
from rotorwave.evaluation.metrics import Scores, mcnemar_p
from rotorwave.evaluation.result_tables import ResultTable
from rotorwave.features.alterations import RETUNE_SHARE, Retune
from rotorwave.models.extraction import extract_features
from rotorwave.models.psd_lda import PsdLda

_MIN_DROP = 0.2
_MAX_P = 0.01
# Of the model's lead over chance. Links' own channel plans explain a little anywhere.
_MIN_EXPLAINED = 0.4
_PLACE_BINS = 256


def _retuned(subject: Subject) -> list[Variant]:
    return [(subject.data.method, Retune(subject.trial.run.seed))]


def _run(subject: Subject) -> Outcome:
    before = subject.trial.predictions
    after = subject.trial.refit(subject.altered(*_retuned(subject))).predictions
    shift = format_hz(RETUNE_SHARE * subject.data.tuning.sample_rate_hz)
    cells = {"as recorded": before.accuracies, "retuned": after.accuracies}
    grids = [
        ResultTable("retune", f"Each recording shifted by up to ±{shift}", "Data", cells, "bars")
    ]
    was, now = before.by_recording, after.by_recording
    drop = was.balanced_accuracy - now.balanced_accuracy
    if drop < _MIN_DROP or mcnemar_p(was.right, now.right) > _MAX_P:
        return Outcome(grids)
    fall = (
        f"{subject.name} falls from {was.accuracy:.2f} to {now.accuracy:.2f} when each recording "
        f"is retuned by up to ±{shift}"
    )
    # More channels to learn lower a spectral model's score even where none gave the class away.
    placed = _named_by_place(subject)
    row = {"balanced_accuracy": placed.balanced_accuracy, "chance": placed.chance}
    title = "Class named from the signal's place in the band alone"
    grids.append(ResultTable("channel", title, "From", {"median frequency": row}))
    lead, models_lead = (x.balanced_accuracy - x.chance for x in (placed, was))
    if not beats_chance(placed) or lead < _MIN_EXPLAINED * models_lead:
        remark = (
            f"{fall}. The channel does not give the class away, so the score stands for the "
            "channels that were recorded."
        )
        return Outcome(grids, remarks=[remark])
    text = (
        f"{fall}, and the signal's place in the band alone names {placed.balanced_accuracy:.0%} of "
        f"recordings, against {placed.chance:.0%} by chance. So it has learned the channel. Record "
        "each drone on several channels, or use a model that does not depend on the frequency."
    )
    return Outcome(grids, [Finding("retune", text)])


def _named_by_place(subject: Subject) -> Scores:
    data = subject.data
    spectral = PsdLda(segment_ms=data.method.segment_ms, n_fft=_PLACE_BINS)
    spectra = extract_features(data.catalog, spectral, tuning=data.tuning).recordings
    places = np.array([[_median_bin(x.features.read())] for x in spectra], np.float32)
    # Background has no channel, so telling it apart would prove nothing.
    emits = np.array([not is_background(name) for name in data.classes])
    return subject.probe_recordings(places, emits[data.targets] | (emits.sum() < 2))


def _median_bin(spectra_db: Floats) -> int:
    """Half of the power above the noise lies on each side of it."""
    power = np.mean(10 ** (spectra_db / 10), axis=0)
    dc = slice(len(power) // 2 - 1, len(power) // 2 + 2)
    power[dc] = min(power[dc.start - 1], power[dc.stop])
    excess = np.maximum(power - np.quantile(power, 0.25), 0).cumsum()
    return int(excess.searchsorted(excess[-1] / 2))


RETUNE = Study(
    "retune",
    "Retune test",
    "Every recording is shifted in frequency by its own random amount, and the model is trained "
    "and tested again on the same folds. A fall is a finding if the channel also names the class.",
    _run,
    variants=_retuned,
    can_find_faults=True,
)
