"""The IQ and spectrogram fusion paper's tables 1 to 3, on Noisy Drone RF."""

from rotorwave.evaluation.folds import HOLDOUT, SplitPlan
from rotorwave.evaluation.protocols.protocol import Protocol, PublishedDataset, Setup, Table, job
from rotorwave.evaluation.results import snr_band

NOISY_DRONE_RF = PublishedDataset(
    corpus="noisy-drone-rf",
    title="Noisy Drone RF, version 1",
    recordings=98_705,
    values_per_recording=2 * 16_384,
    quick_columns=("snr_db",),
    quick_groups=3,
    quick_s=16_384 / 14e6,
)
FUSION = Setup.of(
    NOISY_DRONE_RF,
    "fusion-cnn",
    augment=False,
    unit_power=False,
    zero_init_residual=False,
    extra_blocks=False,
)
SCORES = job("scores", FUSION)

_PARAMETERS = {"iq": 1_250_432, "spectrogram": 2_546_176, "head": 49_063, "total": 3_845_671}
_BY_CLASS = {
    "DJI": (0.79, 0.87, 0.83),
    "FutabaT14": (0.86, 0.87, 0.87),
    "FutabaT7": (0.87, 0.87, 0.87),
    "Graupner": (0.86, 0.87, 0.87),
    "Taranis": (0.88, 0.87, 0.88),
    "Turnigy": (0.96, 0.87, 0.91),
    "Noise": (0.93, 0.87, 0.9),
}
_MEASURES = ("precision", "recall", "f1")
_BY_SNR = (0.6452, 0.698, 0.7515, 0.824, 0.8912, 0.9405, 0.972, 0.991, 1.0, 1.0)

PROTOCOL = Protocol(
    name="fusion",
    title="The IQ and spectrogram fusion CNN",
    splits={"ours, by vector (may leak)": SplitPlan(HOLDOUT), "ours, grouped": None},
    proposed=[FUSION],
    tables=[
        Table(
            "table_1",
            "Table 1: parameters",
            [
                job("branches", FUSION).line(part, count, "branches", part, "parameters")
                for part, count in _PARAMETERS.items()
            ],
        ),
        Table(
            "table_2",
            "Table 2: each class",
            [
                *(
                    SCORES.line(f"{name}: {measure}", figure, "classes", name, measure)
                    for name, figures in _BY_CLASS.items()
                    for measure, figure in zip(_MEASURES, figures, strict=True)
                ),
                *(
                    SCORES.line(f"weighted {measure}", figure, "overall", "weighted", measure)
                    for measure, figure in zip(_MEASURES, (0.88, 0.87, 0.88), strict=True)
                ),
                SCORES.line("accuracy", 0.8742, "overall", "segments", "accuracy"),
                SCORES.line("balanced accuracy", None, "overall", "macro", "recall"),
            ],
            "The paper numbers its drones; we assume the dataset's order. It also reports 500 test "
            "vectors a class, which a random tenth cannot give, so compare our balanced accuracy.",
        ),
        Table(
            "table_3",
            "Table 3: accuracy by SNR, dB",
            [
                SCORES.line(snr_band(low_db), x, "by_snr", snr_band(low_db), "segment_accuracy")
                for low_db, x in zip(range(-20, 30, 5), _BY_SNR, strict=True)
            ],
        ),
    ],
    notes=[
        "The dataset has no recording identifiers, so no grouped split is possible, and vectors "
        "cut from one capture fall on both sides of the split.",
        "The paper gives no layer widths, learning rate or weight decay. Ours meet its parameter "
        "counts, and AdamW has torch's defaults. Its IQ stem needs strides of 4 to give its shape.",
    ],
)
