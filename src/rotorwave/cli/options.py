"""Flags that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from rotorwave.core.errors import InputError

if TYPE_CHECKING:
    from rotorwave.api.inputs import DataOptions, ReadOptions

MODEL_HELP = (
    "signature (the default), psd-lda, psd-xgboost, spectrogram-cnn, md-net, fusion-cnn, or a "
    "baseline: mlp, dnn, cnn-1d, cnn-2d, lstm, transformer, random-forest, vgg11."
)

Data = Annotated[
    Path,
    Argument(metavar="DATA", help="A folder per class, a CSV label table or a public dataset."),
]
Rate = Annotated[
    str | None, Option("--rate", metavar="RATE", help="Sample rate, such as 60M or 6e7.")
]
Freq = Annotated[
    str | None, Option("--freq", metavar="FREQ", help="Centre frequency, such as 2.4375GHz.")
]
Format = Annotated[
    str | None,
    Option("--format", metavar="FORMAT", help="Sample format: cf32, ci16, sc16q11, ci8, cu8, ..."),
]
Channel = Annotated[
    int | None, Option(metavar="N", help="The channel to read where a file has several, from 0.")
]
Label = Annotated[str | None, Option(metavar="COLUMN", help="Take the classes from this column.")]
Group = Annotated[
    str | None, Option(metavar="COLUMN", help="Keep rows that share this column in one fold.")
]
Split = Annotated[
    str | None,
    Option(
        "--split",
        metavar="SPLIT",
        help="grouped (the default), holdout (75/15/10), shuffled (which leaks), or a column "
        "such as run or session, to leave each of its values out in turn.",
    ),
]
Folds = Annotated[int, Option(metavar="K", help="Folds of a grouped or shuffled split.")]
Where = Annotated[
    list[str] | None,
    Option(metavar="FILTER", help="Keep matching rows: 'snr_db>=0', 'mode=ON,HO'. Repeatable."),
]
Cluster = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Read the recordings on this Dask scheduler's workers."),
]
SegmentMs = Annotated[
    float | None, Option(metavar="MS", help="Length of the pieces that are classified (50).")
]
Epochs = Annotated[
    int | None, Option(metavar="N", help="Passes over the data, for a network (as in its paper).")
]
Device = Annotated[
    str,
    Option(
        "--device", metavar="DEVICE", help="Where networks train: auto, cpu, cuda, cuda:N, mps."
    ),
]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Another setting of the model. Repeatable."),
]
Seed = Annotated[int, Option(metavar="N", min=0, max=2**31 - 1, help="Seeds every random choice.")]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Also write a self-contained page.")
]
Links = Annotated[Path | None, Option(metavar="FILE.toml", help="More radio links to look for.")]
Calibration = Annotated[
    Path | None, Option(metavar="FILE.json", help="What calibrate has learned about the site.")
]
Json = Annotated[bool, Option("--json", help="Print JSON Lines and nothing else.")]


def read_options(
    rate: str | None, freq: str | None, sample_format: str | None, channel: int | None
) -> "ReadOptions":
    return {
        "sample_rate_hz": rate,
        "center_frequency_hz": freq,
        "sample_format": sample_format,
        "channel": channel,
    }


def data_options(
    reading: "ReadOptions",
    label: str | None,
    where: list[str] | None,
    group: str | None = None,
    cluster: str | None = None,
) -> "DataOptions":
    return {**reading, "label": label, "where": where, "group": group, "cluster": cluster}


def parse_settings(assignments: list[str] | None) -> dict[str, str]:
    for text in (text for text in assignments or () if "=" not in text):
        raise InputError(f"--set {text} has no value. Write it as --set {text}=VALUE.")
    return dict(text.split("=", 1) for text in assignments or ())
