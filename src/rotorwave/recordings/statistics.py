"""A recording's level and distribution statistics, from one pass over its samples."""

import math
from dataclasses import dataclass, field

import numpy as np

from rotorwave.core.parallel import ordered_map
from rotorwave.core.units import power_to_db
from rotorwave.dsp.quantiles import Distribution
from rotorwave.dsp.statistics import Moments
from rotorwave.dsp.types import Samples
from rotorwave.recordings.description import require_finite_samples
from rotorwave.recordings.recording import Recording

# The names are those of the published DroneDetect summary, so that its queries carry over.
STATISTICS = (
    *("avg_power_db", "floor_power_db", "avg_power", "peak_power", "rms_amplitude", "papr"),
    *("dc_offset_mag", "iq_correlation", "iq_imbalance_db", "clip_ratio", "zero_ratio"),
    *(
        f"{name}_{part}"
        for name in ("mean", "std", "min", "p25", "median", "p75", "max", "iqr")
        for part in "IQ"
    ),
    *("nan_count", "inf_count", "sample_count", "duration_sec"),
)
_BLOCK_SAMPLES = 1 << 19
# The floor is the power, without DC, that all but this share of short frames exceed.
_FLOOR_SHARE = 0.05
_FLOOR_FRAME_SAMPLES = 256


@dataclass
class _Tally:
    moments: Moments = field(default_factory=Moments)
    # Of I, of Q, and of the frames' power.
    distributions: list[Distribution] = field(
        default_factory=lambda: [Distribution() for _ in "iqp"]
    )

    @classmethod
    def of(cls, samples: Samples) -> "_Tally":
        moments = Moments.of(samples)
        if moments.count < len(samples):
            samples = samples[np.isfinite(samples)]
        planes = np.stack([samples.real, samples.imag])
        length = max(1, min(len(samples), _FLOOR_FRAME_SAMPLES))
        frames = planes[:, : len(samples) // length * length].reshape(2, -1, length)
        squares = np.einsum("cfn,cfn->f", frames, frames) / length
        power = squares - np.square(np.einsum("cfn->cf", frames) / length).sum(axis=0)
        return cls(moments, [*map(Distribution.of, [*planes, power[power > 0]])])

    def merge(self, other: "_Tally") -> None:
        self.moments.merge(other.moments)
        for own, more in zip(self.distributions, other.distributions, strict=True):
            own.merge(more)


def measure_statistics(recording: Recording) -> dict[str, float | None]:
    """Over the finite samples. A statistic that has no value, as the PAPR of zeros, is None."""
    tally, decode = _Tally(), recording.sample_format.decode

    def count(values: np.ndarray) -> _Tally:
        with np.errstate(all="ignore"):
            return _Tally.of(decode(values))

    for part in ordered_map(count, recording.value_blocks(_BLOCK_SAMPLES)):
        tally.merge(part)
    moments, (*components, frames) = tally.moments, tally.distributions
    require_finite_samples(recording, moments)
    power, spread = moments.mean_power, np.sqrt(np.diag(moments.covariance).clip(0))
    with np.errstate(all="ignore"):
        row = {
            "avg_power_db": power_to_db(power),
            "floor_power_db": power_to_db(
                frames.quantiles([_FLOOR_SHARE])[0] if frames.size else 0
            ),
            "avg_power": power,
            "peak_power": moments.peak_power,
            "rms_amplitude": math.sqrt(power),
            "papr": np.divide(moments.peak_power, power),
            "dc_offset_mag": moments.dc_offset,
            "iq_correlation": moments.covariance[0, 1] / spread.prod(),
            "iq_imbalance_db": 20 * np.log10(spread[0] / spread[1]),
            "clip_ratio": moments.clipped_count / moments.count,
            "zero_ratio": moments.zero_count / moments.count,
            "nan_count": moments.nan_count,
            "inf_count": moments.inf_count,
            "sample_count": len(recording),
            "duration_sec": recording.duration_s,
        }
    for index, (name, distribution) in enumerate(zip("IQ", components, strict=True)):
        low, middle, high = distribution.quantiles([0.25, 0.5, 0.75])
        own = {"mean": moments.mean[index], "std": spread[index], "iqr": high - low}
        own |= {"min": moments.minimum[index], "max": moments.maximum[index]}
        own |= {"p25": low, "median": middle, "p75": high}
        row |= {f"{statistic}_{name}": value for statistic, value in own.items()}
    return {
        name: np.array(row[name]).item() if math.isfinite(row[name]) else None
        for name in STATISTICS
    }
