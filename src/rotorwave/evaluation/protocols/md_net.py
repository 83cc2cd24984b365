"""MD-Net's tables 2 to 6, on DroneRF and six classes of DroneRFa."""

from collections.abc import Iterator, Sequence
from typing import Any

from rotorwave.datasets.recipes import dronerf_spectrum
from rotorwave.evaluation.folds import GROUPED, SHUFFLED, SplitPlan
from rotorwave.evaluation.protocols.protocol import (
    Line,
    Protocol,
    PublishedDataset,
    Setup,
    Table,
    job,
)

DRONERF = PublishedDataset(
    corpus="dronerf",
    title="DroneRF",
    recordings=454,
    values_per_recording=10_000_000,
    arrange=dronerf_spectrum.stitch,
    quick_groups=4,
    quick_s=20e-3 * dronerf_spectrum.WINDOW_MS,
)
DRONERFA = PublishedDataset(
    corpus="dronerfa",
    title="DroneRFa",
    recordings=144,
    values_per_recording=200_000_000,
    classes=("background", "Matrice 200", "Matrice 100", "Air 2S", "Mini 3 Pro", "Inspire 2"),
    quick_groups=4,
    quick_s=0.05,
)


def _on_dronerf(model: str, **settings: Any) -> Setup:
    spectrum = {"bins": dronerf_spectrum.BINS, "segment_ms": dronerf_spectrum.WINDOW_MS}
    return Setup.of(DRONERF, model, single_dft=True, **spectrum, **settings)


def _on_dronerfa(model: str) -> Setup:
    return Setup.of(DRONERFA, model, single_dft=True, segment_ms=10)


MLP, MD_NET = _on_dronerf("mlp"), _on_dronerf("md-net")
Figures = Sequence[float | None]


def _scores(name: str, setup: Setup, figures: Figures, average: str = "weighted") -> Iterator[Line]:
    for measure, figure in zip(("accuracy", "f1", "recall", "precision"), figures, strict=True):
        row = "segments" if measure == "accuracy" else average
        yield job("scores", setup).line(f"{name}: {measure}", figure, "overall", row, measure)


def _costs(name: str, setup: Setup, figures: Figures) -> Iterator[Line]:
    measures = ("parameters, M", "FLOPs, M", "latency, ms", "memory, MB")
    for measure, figure in zip(measures, figures, strict=False):
        yield job("cost", setup).line(f"{name}: {measure}", figure, "cost", "model", measure)


_MLP_SCORES, _MD_NET_SCORES = (0.8031, 0.7956, 0.8043, 0.8402), (0.8558, 0.85, 0.8549, 0.8902)
_MLP_COSTS, _MD_NET_COSTS = (0.3, 0.59, 23.2, 2.14), (0.32, 4.35, 27.32, 3.33)
_BY_CLASS = {
    "background": (1.0, 1.0, 1.0),
    "Bebop": (0.84, 0.98, 0.73),
    "AR": (0.87, 0.78, 0.98),
    "Phantom": (0.52, 0.36, 0.97),
}
_UNKNOWN = (None, None, None)
_COMPARED: dict[str, tuple[Figures, str, Figures]] = {
    "mlp": (_MLP_SCORES, "weighted", _MLP_COSTS[:3]),
    "cnn-2d": ((0.618, 0.59, 0.6, 0.86), "macro", (2.03, 10.32, 26.3)),
    "lstm": ((0.629, 0.6, 0.62, 0.84), "macro", _UNKNOWN),
    "random-forest": ((0.8137, 0.738, 0.7238, 0.8905), "macro", _UNKNOWN),
    "transformer": ((0.8447, 0.7901, 0.7655, 0.9003), "macro", (0.07, 6.17, 25.78)),
    "dnn": ((0.8452, 0.7881, 0.7643, 0.9108), "macro", (0.16, 0.32, 24.7)),
    "cnn-1d": ((0.8545, 0.8468, None, None), "weighted", _UNKNOWN),
    "md-net": (_MD_NET_SCORES, "weighted", _MD_NET_COSTS[:3]),
}
_ABLATED = {
    "mlp": (MLP, _MLP_SCORES),
    "with masking": (_on_dronerf("mlp", masking=True), (0.8409, 0.83, 0.8386, 0.88)),
    "with the LSTM": (_on_dronerf("md-net", masking=False), (0.84, 0.8282, 0.8405, 0.8773)),
    "with both": (MD_NET, _MD_NET_SCORES),
}
_GENERALISED = {
    "DroneRF, mlp": (MLP, _MLP_SCORES),
    "DroneRF, md-net": (MD_NET, _MD_NET_SCORES),
    "DroneRFa, mlp": (_on_dronerfa("mlp"), (0.8092, 0.8088, 0.8092, 0.8132)),
    "DroneRFa, md-net": (_on_dronerfa("md-net"), (0.8315, 0.8306, 0.8315, 0.832)),
}
_UNDER_NOISE = {
    "none": 0.8548,
    "40 dB": 0.8558,
    "30 dB": 0.8495,
    "20 dB": 0.8569,
    "10 dB": 0.8552,
    "-40 dB": 0.8488,
}

PROTOCOL = Protocol(
    name="md-net",
    title="MD-Net",
    splits={
        "ours, shuffled (LEAKS)": SplitPlan(SHUFFLED, 10),
        "ours, grouped": SplitPlan(GROUPED, 10),
    },
    proposed=[MD_NET, _on_dronerfa("md-net")],
    tables=[
        Table(
            "table_2",
            "Table 2: each class",
            [
                job("scores", MD_NET).line(f"{name}: {measure}", figure, "classes", name, measure)
                for name, figures in _BY_CLASS.items()
                for measure, figure in zip(("f1", "recall", "precision"), figures, strict=True)
            ],
        ),
        Table(
            "table_3",
            "Table 3: efficiency",
            [*_costs("mlp", MLP, _MLP_COSTS), *_costs("md-net", MD_NET, _MD_NET_COSTS)],
            "Our latency is for one core of this machine, and our memory counts the weights only.",
        ),
        Table(
            "table_4",
            "Table 4: other models",
            [
                line
                for name, (scores, average, costs) in _COMPARED.items()
                for setup in [_on_dronerf(name)]
                for line in (*_scores(name, setup, scores, average), *_costs(name, setup, costs))
            ],
            "Classes are weighted by size for mlp, cnn-1d and md-net. For the others the published "
            "recall is below the accuracy, so it is a plain mean, and ours is too.",
        ),
        Table(
            "50_epochs",
            "Accuracy after 50 epochs with no early stop",
            [
                job("scores", _on_dronerf(name, epochs=50, patience=0)).line(
                    name, figure, "overall", "segments", "accuracy"
                )
                for name, figure in (("mlp", 0.8214), ("md-net", 0.8582))
            ],
        ),
        Table(
            "table_5",
            "Table 5: ablation",
            [line for name, row in _ABLATED.items() for line in _scores(name, *row)],
        ),
        Table(
            "table_6",
            "Table 6: another dataset",
            [line for name, row in _GENERALISED.items() for line in _scores(name, *row)],
        ),
        Table(
            "noise",
            "Accuracy under added noise",
            [
                job("noise", MD_NET).line(name, figure, "noise", name, "segment_accuracy")
                for name, figure in _UNDER_NOISE.items()
            ],
            "Our noise is added to the samples. At −40 dB no model can keep its score.",
        ),
    ],
    notes=[
        "DroneRF's input is its authors' stitched 2,048-bin spectrum; the paper says 5,000 bins.",
        "Spectra keep their level, as in the paper. The dataset's authors scale by each class's "
        "maximum, which gives the label away.",
        "The paper does not say how it cut DroneRFa. We take one DFT of 5,000 samples every 10 ms "
        "of both channels.",
        "The paper does not say when it stops early or lowers the rate. We stop after 8 epochs "
        "without a better validation loss, and halve the rate after every 3.",
        "A flight mode's files of DroneRF come from one sitting, so even the grouped split does "
        "not show that a model would work on another day.",
    ],
)
