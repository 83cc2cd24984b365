"""rotorwave info."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

import rotorwave
from rotorwave.cli import options
from rotorwave.cli.deployment import show_model_info
from rotorwave.cli.output import say, say_facts, say_json, say_table
from rotorwave.core.units import format_count, format_duration, format_hz, format_rate

if TYPE_CHECKING:
    from rotorwave.datasets.description import DatasetInfo
    from rotorwave.models.description import ModelInfo
    from rotorwave.recordings.description import RecordingInfo

_VALUES_SHOWN = 8


@options.with_flags(options.READING)
def info(
    path: Annotated[Path, Argument(metavar="PATH", help="A recording, a dataset or a model.")],
    label: options.Label = None,
    where: options.Where = None,
    json: options.Json = False,
    **flags: Any,
) -> None:
    """Describe a recording, a dataset or a model."""
    show_info(rotorwave.info(path, label=label, where=where, **options.given(flags)), json=json)


def show_info(described: "RecordingInfo | DatasetInfo | ModelInfo", *, json: bool) -> None:
    from rotorwave.datasets.description import DatasetInfo
    from rotorwave.recordings.description import RecordingInfo

    if json:
        say_json(described.to_json())
    elif isinstance(described, DatasetInfo):
        _show_dataset(described)
    elif isinstance(described, RecordingInfo):
        _show_recording(described)
    else:
        show_model_info(described)


def _show_recording(recording: "RecordingInfo") -> None:
    from rotorwave.dsp.statistics import OVER_SCALE_POWER

    centers_hz = dict.fromkeys(span.center_frequency_hz for span in recording.spans)
    level, clipped = "every sample is zero", f"{recording.clip_ratio:.2%} of samples"
    if recording.peak_dbfs is not None:
        level = f"{recording.level_dbfs:.1f} dBFS, peak {recording.peak_dbfs:.1f} dBFS"
        if 10 ** (recording.peak_dbfs / 10) > OVER_SCALE_POWER:
            clipped = "unknown: values go far past full scale, so check --format"
    facts = {
        "Format": recording.format,
        "Sample rate": format_rate(recording.sample_rate_hz),
        "Centre": _listed(["unknown" if hz is None else format_hz(hz) for hz in centers_hz]),
        "Length": f"{format_duration(recording.duration_s)}, {recording.samples:,} samples",
        "Level": level,
        "DC offset": f"{recording.dc_offset:.2%} of full scale",
        "Clipped": clipped,
    }
    if recording.channels > 1:
        facts["Channels"] = str(recording.channels)
    if len(recording.spans) > 1:
        facts["Breaks"] = str(len(recording.spans) - 1)
    if recording.non_finite_samples:
        facts["NaN, infinite"] = format_count(recording.non_finite_samples, "sample")
    say(recording.file, "bold")
    say_facts([*facts.items(), *((name, str(value)) for name, value in recording.tags.items())])


def _show_dataset(dataset: "DatasetInfo") -> None:
    say(f"{dataset.dataset} ({dataset.origin} data)", "bold")
    facts = {
        "Recordings": f"{dataset.recordings:,} in {format_count(dataset.groups, 'group')}",
        "Length": format_duration(dataset.duration_s),
        "Sample rate": _listed([format_rate(hz) for hz in dataset.sample_rates_hz]),
        "Centre": _listed([format_hz(hz) for hz in dataset.center_frequencies_hz] or ["unknown"]),
    }
    if dataset.skipped:
        facts["Skipped"] = format_count(len(dataset.skipped), "file")
    columns = [(name, _listed(list(counts))) for name, counts in dataset.conditions.items()]
    say_facts([*facts.items(), *columns])
    say()
    say_table(["Class", "Recordings"], ([name, f"{n:,}"] for name, n in dataset.classes.items()))
    for note in dataset.notes:
        say(f"Note: {note}")


def _listed(values: list[str]) -> str:
    if len(values) <= _VALUES_SHOWN:
        return ", ".join(values)
    return f"{values[0]}, {values[1]}, ..., {values[-1]} ({len(values):,} values)"
