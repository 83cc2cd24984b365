"""Whether the receiver's gain suits the signal, measured on a thin sample of the stream."""

import numpy as np

from rotorwave.core.units import power_to_db
from rotorwave.dsp.statistics import OVER_SCALE_POWER, Moments
from rotorwave.pipeline.problems import Problem
from rotorwave.recordings.sample_format import SampleFormat, Values

# Samples taken from each block. They measure a clipped share of 0.1% within a second.
_SAMPLES_PER_BLOCK = 4096
# A neighbour's strongest packets may clip without harm.
MOST_CLIPPED = 0.01
# Past this share of samples that clip or are no number, little can be heard.
_DEAF_SHARE = 0.5
# Noise that leaves three values this often is under half a step of the converter.
_FEW_VALUES, _FEW_VALUES_SHARE = 3, 0.995
_FAINTEST_DBFS = -90.0
# Floats may be on the scale of any integer type, but not beyond.
_ABSURD_POWER = 2.0**66
# A converter's rail collects this many times the samples of the value next to it.
_PILE_UP = 4


class LevelMeter:
    def __init__(self, sample_format: SampleFormat) -> None:
        self._format = sample_format
        self._moments = Moments()
        self._coarse_samples = self._clipped_samples = 0

    @property
    def level_dbfs(self) -> float | None:
        moments = self._moments
        return round(power_to_db(moments.mean_power), 1) if moments.peak_power else None

    @property
    def clip_ratio(self) -> float | None:
        count = self._moments.count
        return round(self._clipped_samples / count, 5) if count else None

    def add(self, values: Values) -> None:
        # An odd step does not keep time with a signal whose period is a power of two.
        with np.errstate(all="ignore"):
            samples = self._format.decode(values[:: len(values) // _SAMPLES_PER_BLOCK | 1])
            moments = Moments.of(samples)
        counts = np.unique(samples.real[np.isfinite(samples)], return_counts=True)[1]
        self._coarse_samples += int(np.sort(counts)[-_FEW_VALUES:].sum())
        # Full scale is not the rail of 12 bits stored in 16, nor of floats on another scale.
        at_full_scale = moments.clipped_count * (moments.peak_power <= OVER_SCALE_POWER)
        piled_up = (
            len(counts) > 2 * _FEW_VALUES and min(counts[[0, -1]] / counts[[1, -2]]) > _PILE_UP
        )
        # Q clips as often as I does.
        at_rail = (
            moments.count * (1 - (1 - counts[[0, -1]].sum() / moments.count) ** 2)
            if piled_up
            else 0
        )
        self._clipped_samples += at_full_scale or round(at_rail)
        with np.errstate(all="ignore"):
            self._moments.merge(moments)

    def merge(self, other: "LevelMeter") -> None:
        with np.errstate(all="ignore"):
            self._moments.merge(other._moments)
        self._coarse_samples += other._coarse_samples
        self._clipped_samples += other._clipped_samples

    def problem(self, *, most_clipped: float = MOST_CLIPPED) -> Problem | None:
        moments = self._moments
        if damaged := moments.nan_count + moments.inf_count:
            share = damaged / (damaged + moments.count)
            message = f"{share:.1%} of samples are no number (NaN or infinite). Check --format."
            return Problem("bad-samples", message, share > _DEAF_SHARE)
        if not moments.count:
            return None
        if moments.peak_power > _ABSURD_POWER:
            return Problem("bad-samples", "Samples go far past full scale. Check --format.", True)
        if (moments.minimum == moments.maximum).all():
            message = "Silence: every sample is the same. Check the antenna, the gain and --format."
            return Problem("gain-too-low", message, deaf=True)
        if (clipped := self._clipped_samples / moments.count) > most_clipped:
            message = f"The receiver is saturated: {clipped:.1%} of samples clip. Lower the gain."
            return Problem("saturated", message, clipped > _DEAF_SHARE)
        level_dbfs = power_to_db(moments.mean_power)
        faint = level_dbfs < _FAINTEST_DBFS and self._format.dtype.kind != "f"
        if faint or self._coarse_samples > _FEW_VALUES_SHARE * moments.count:
            return Problem(
                "gain-too-low",
                f"The gain is too low: at {level_dbfs:.0f} dBFS there is near silence, and weak "
                "signals are lost. Raise the gain, and check the antenna.",
            )
        return None
