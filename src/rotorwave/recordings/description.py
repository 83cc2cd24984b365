"""What `info` says about a recording, from one pass over its samples."""

from dataclasses import asdict, dataclass
from typing import Any

from rotorwave.core.errors import InputError
from rotorwave.core.parallel import ordered_map
from rotorwave.core.progress import progress
from rotorwave.core.units import power_to_db
from rotorwave.dsp.statistics import Moments
from rotorwave.recordings.metadata import Span, Tags
from rotorwave.recordings.recording import Recording


@dataclass(frozen=True)
class RecordingInfo:
    """Levels are None where every sample is zero. ``dc_offset`` is a share of full scale."""

    file: str
    format: str
    sample_rate_hz: float
    center_frequency_hz: float | None
    samples: int
    duration_s: float
    channels: int
    spans: list[Span]
    level_dbfs: float | None
    peak_dbfs: float | None
    dc_offset: float
    clip_ratio: float
    non_finite_samples: int
    tags: Tags

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def describe_recording(recording: Recording) -> RecordingInfo:
    moments = Moments()
    decode = recording.sample_format.decode
    with progress(f"Measuring {recording.name}", len(recording)) as advance:
        for part in ordered_map(
            lambda values: Moments.of(decode(values)), recording.value_blocks()
        ):
            moments.merge(part)
            advance(part.count)
    require_finite_samples(recording, moments)
    return RecordingInfo(
        file=recording.name,
        format=recording.sample_format.datatype,
        sample_rate_hz=recording.sample_rate_hz,
        center_frequency_hz=recording.center_frequency_hz,
        samples=len(recording),
        duration_s=recording.duration_s,
        channels=recording.channels_in_file,
        spans=recording.spans,
        level_dbfs=power_to_db(moments.mean_power) if moments.peak_power else None,
        peak_dbfs=power_to_db(moments.peak_power) if moments.peak_power else None,
        dc_offset=moments.dc_offset,
        clip_ratio=moments.clipped_count / moments.count,
        non_finite_samples=moments.nan_count + moments.inf_count,
        tags=dict(recording.tags),
    )


def require_finite_samples(recording: Recording, moments: Moments) -> None:
    if not moments.count:
        raise InputError(
            f"{recording.name}: every sample is NaN or infinite. "
            "Check --format, or record it again."
        )
