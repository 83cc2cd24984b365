"""Every table of results in the PSD and LDA analysis of DroneDetect."""

from typing import Any

from rotorwave.evaluation.audit.generalisation import OTHER, RUN, SAME
from rotorwave.evaluation.audit.representations import ENSEMBLE
from rotorwave.evaluation.audit.sweeps import RESOLUTIONS, window_name
from rotorwave.evaluation.folds import SplitPlan
from rotorwave.evaluation.protocols.protocol import (
    Line,
    Protocol,
    PublishedDataset,
    Setup,
    Table,
    job,
)

DRONEDETECT = PublishedDataset(
    corpus="dronedetect",
    title="DroneDetect",
    recordings=390,
    values_per_recording=240_000_000,
    quick_columns=("interference", RUN),
    quick_groups=1,
    quick_s=0.1,
)
_SEGMENT_MS = 50


def _setup(model: str, **settings: Any) -> Setup:
    return Setup.of(DRONEDETECT, model, segment_ms=_SEGMENT_MS, max_clip_ratio=0.05, **settings)


LDAS = {bins: _setup("psd-lda", n_fft=bins) for bins in RESOLUTIONS}
CNNS = {bins: _setup("spectrogram-cnn", bins=bins) for bins in RESOLUTIONS}
LDA, XGBOOST, CNN = LDAS[1024], _setup("psd-xgboost"), CNNS[256]
AGREEMENT, WINDOW = job("agreement", LDA, XGBOOST, CNN), job("window", LDAS[256])


def _accuracy(label: str, figure: float, setup: Setup, level: str = "segments") -> Line:
    return job("scores", setup).line(label, figure, "overall", level, "accuracy")


def _transfer(label: str, figure: float, setup: Setup, column: str) -> Line:
    cell = ("transfer_interference_means", "interference", column)
    return job("last-run-transfer", setup).line(label, figure, *cell)


_ACCURACIES = {
    "LDA": (LDA, 0.972, 1.0),
    "XGBoost": (XGBOOST, 0.969, 0.987),
    "CNN, 256 bins": (CNN, 0.946, 0.977),
    "CNN, 512 bins": (CNNS[512], 0.911, 0.933),
    "CNN, 1024 bins": (CNNS[1024], 0.874, 0.913),
}
_BY_BINS = {256: (0.946, 0.965, 0.72), 512: (0.911, 0.966, 0.7), 1024: (0.874, 0.972, 0.67)}
_MATRIX = {
    "clean": (0.96, 0.85, 0.86, 0.79),
    "bluetooth": (0.84, 0.98, 0.85, 0.84),
    "wifi": (0.8, 0.75, 0.98, 0.91),
    "both": (0.78, 0.82, 0.93, 0.97),
}
_PROBES = {"class": (0.95, 0.97), RUN: (1.0, 0.05), "interference": (0.08, 0.8), "mode": (0.5, 0.8)}
_BY_WINDOW = {128: 0.66, 64: 0.71, 32: 0.78, 16: 0.83, 8: 0.89, 4: 0.92, 2: 0.95, 1: 0.96}
_VOTES = {"12.5 ms × 3": 0.948, "6.25 ms × 7": 0.945, "3.12 ms × 8": 0.92}
_BY_GAIN = {"-20 dB": (0.96, 0.51), "+20 dB": (0.96, 0.6)}

PROTOCOL = Protocol(
    name="dronedetect",
    title="The PSD and LDA analysis of DroneDetect",
    splits={"ours, run left out": SplitPlan(RUN), "ours, grouped": SplitPlan(RUN)},
    proposed=[LDA],
    tables=[
        Table(
            "models",
            "Accuracy of each model",
            [
                _accuracy(f"{name}: {level}", figure, setup, level)
                for name, (setup, *figures) in _ACCURACIES.items()
                for level, figure in zip(("segments", "recordings"), figures, strict=True)
            ],
        ),
        Table(
            "comparison",
            "How the models differ",
            [
                AGREEMENT.line("majority of three", 0.98, "ensemble", ENSEMBLE, "segment_accuracy"),
                AGREEMENT.line(
                    "segments that only the CNN gets right",
                    *(300, "ensemble", "spectrogram-cnn", "only_one_right"),
                ),
                *(
                    AGREEMENT.line(f"McNemar's p, {pair}", p, "agreement", pair, "p_by_segment")
                    for pair, p in (
                        ("psd-lda and psd-xgboost", 0.05),
                        ("psd-lda and spectrogram-cnn", 1e-30),
                        ("psd-xgboost and spectrogram-cnn", 1e-30),
                    )
                ),
                job("cka", LDA, CNN).line("CKA", 0.18, "cka", "psd-lda", "spectrogram-cnn"),
            ],
            "The published count is approximate, and both p for the CNN lie from 1e-37 to 1e-30.",
        ),
        Table(
            "resolution",
            "Frequency resolution",
            [
                line
                for bins, (cnn, lda, across) in _BY_BINS.items()
                for line in (
                    _accuracy(f"{bins} bins: CNN", cnn, CNNS[bins]),
                    _accuracy(f"{bins} bins: LDA", lda, LDAS[bins]),
                    _transfer(f"{bins} bins: CNN, other interference", across, CNNS[bins], OTHER),
                )
            ],
        ),
        Table(
            "transfer",
            "LDA trained under one interference and tested under another",
            [
                job("transfer", LDA).line(f"{a} to {b}", figure, "transfer_interference", a, b)
                for a, figures in _MATRIX.items()
                for b, figure in zip(_MATRIX, figures, strict=True)
            ],
        ),
        Table(
            "probes",
            "Linear probes",
            [
                job("probes", setup).line(f"{target} from {name}", x, "probes", target, "accuracy")
                for target, figures in _PROBES.items()
                for name, setup, x in zip(("CNN", "PSD"), (CNN, LDA), figures, strict=True)
            ],
            "The published 1.00 for the run comes from mixing the embeddings of different folds' "
            "networks, as its author says. Ours are from one network.",
        ),
        Table(
            "transfer_by_model",
            "Transfer with the last run held out",
            [
                _transfer(f"{name}: {column}", figure, setup, column)
                for name, setup, *figures in (
                    ("LDA", LDA, 0.96, 0.83, 0.13),
                    ("CNN", CNN, 0.91, 0.72, 0.19),
                )
                for column, figure in zip((SAME, OTHER, "drop"), figures, strict=True)
            ],
        ),
        Table(
            "window",
            "One window of each length",
            [
                WINDOW.line(name, figure, "window", name, "segment_accuracy")
                for divisor, figure in _BY_WINDOW.items()
                for name in [window_name(_SEGMENT_MS / divisor)]
            ],
        ),
        Table(
            "voting",
            "Voting",
            [
                WINDOW.line(f"{name}: {kind} vote", published, "voting", name, f"{kind}_vote")
                for name, figure in _VOTES.items()
                for kind, published in (("soft", figure), ("hard", None))
            ],
        ),
        Table(
            "gain",
            "A change of gain",
            [
                job("gain", LDA).line(f"{gain}: {kind}", figure, "gain", gain, kind)
                for gain, figures in _BY_GAIN.items()
                for kind, figure in zip(("normalised", "raw"), figures, strict=True)
            ],
        ),
    ],
    notes=[
        "Leaving out a run keeps recordings whole, so our two columns are the same.",
        "The CNN's cosine schedule and weight decay of 0.01 are ours.",
        "Each aircraft was probably recorded in one sitting, so no split shows that a model would "
        "work on another day or receiver.",
    ],
)
