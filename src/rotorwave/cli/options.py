"""Flags that several commands share."""

from collections.abc import Callable, Mapping
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

from rotorwave.core.errors import InputError

Command = TypeVar("Command", bound=Callable[..., None])

MODEL_HELP = (
    "signature (the default), psd-lda, psd-xgboost, spectrogram-cnn, md-net, fusion-cnn, or a "
    "baseline: mlp, dnn, cnn-1d, cnn-2d, lstm, transformer, random-forest, vgg11. "
    "Or your own: FILE.py:NAME. Settings may follow: psd-lda,n_fft=256."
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
Folds = Annotated[int | None, Option(metavar="K", help="Folds of a grouped or shuffled split (5).")]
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
    str | None,
    Option(
        "--device",
        metavar="DEVICE",
        help="Where networks train: auto (the default), cpu, cuda, cuda:N, mps.",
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
NotDroneLabels = Annotated[
    list[str] | None,
    Option("--not-drone", metavar="LABEL", help="An annotation's label that is no drone's."),
]
Tables = Annotated[Path | None, Option(metavar="DIR", help="Save the tables as CSV and LaTeX.")]

# Groups of flags for `with_flags`, each under the name of its Python argument.
READING = {
    "sample_rate_hz": Rate,
    "center_frequency_hz": Freq,
    "sample_format": Format,
    "channel": Channel,
}
SELECTING = {"label": Label, "where": Where, "cluster": Cluster, **READING}
SPLITTING = {"split": Split, "folds": Folds, "group": Group}
TRAINING = {"segment_ms": SegmentMs, "epochs": Epochs, "settings": Set, "device": Device}


def with_flags(*groups: Mapping[str, Any]) -> Callable[[Command], Command]:
    """Give a command these flags, which reach it as ``**settings``: None unless given."""

    def decorate(command: Command) -> Command:
        *own, _ = signature(command).parameters.values()
        shared = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=flag)
            for group in groups
            for name, flag in group.items()
        ]
        command.__signature__ = Signature([*own, *shared])  # type: ignore[attr-defined]
        return command

    return decorate


def given(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Those that the user gave, as Python arguments, so that each default stands once."""
    arguments = {name: value for name, value in flags.items() if value is not None}
    if "settings" in arguments:
        arguments["settings"] = _parse_settings(arguments["settings"])
    return arguments


def _parse_settings(assignments: list[str]) -> dict[str, str]:
    for text in (text for text in assignments if "=" not in text):
        raise InputError(f"--set {text} has no value. Write it as --set {text}=VALUE.")
    return dict(text.split("=", 1) for text in assignments)
