"""Whether the receiver's gain suits the signal, judged from a thin sample of the stream."""

import numpy as np

from rotorwave.core.units import power_to_db
from rotorwave.dsp.statistics import OVER_SCALE_POWER, Moments
from rotorwave.pipeline.problems import Problem
from rotorwave.recordings.sample_format import SampleFormat, Values

# Samples taken from each block. They measure a clipped share of 0.1% within a second.
_SAMPLES_PER_BLOCK = 4096
# Noise that leaves three values this often is under half a step of the converter.
_FEW_VALUES, _FEW_VALUES_SHARE = 3, 0.995
_FAINTEST_DBFS = -90.0


class LevelMeter:
    def __init__(self, sample_format: SampleFormat) -> None:
        self._format = sample_format
        self._moments = Moments()
        self._coarse_samples = 0

    @property
    def level_dbfs(self) -> float | None:
        moments = self._moments
        return round(power_to_db(moments.mean_power), 1) if moments.peak_power else None

    @property
    def clip_ratio(self) -> float | None:
        moments = self._moments
        return round(moments.clipped_count / moments.count, 5) if moments.count else None

    def add(self, values: Values) -> None:
        # An odd step does not keep time with a signal whose period is a power of two.
        with np.errstate(all="ignore"):
            samples = self._format.decode(values[:: len(values) // _SAMPLES_PER_BLOCK | 1])
            self._moments.merge(Moments.of(samples))
        counts = np.unique(samples.real[np.isfinite(samples)], return_counts=True)[1]
        self._coarse_samples += int(np.sort(counts)[-_FEW_VALUES:].sum())

    def problem(self, *, most_clipped: float) -> Problem | None:
        moments = self._moments
        if damaged := moments.nan_count + moments.inf_count:
            share = damaged / (damaged + moments.count)
            return Problem("bad-samples", f"{share:.1%} of samples are no number. Check --format.")
        if not moments.count:
            return None
        if moments.peak_power > OVER_SCALE_POWER:
            return Problem("bad-samples", "Samples go far past full scale. Check --format.")
        if (clipped := moments.clipped_count / moments.count) > most_clipped:
            message = f"The receiver is saturated: {clipped:.1%} of samples clip. Lower the gain."
            return Problem("saturated", message)
        if (moments.minimum == moments.maximum).all():
            message = "Silence: every sample is the same. Check the antenna, the gain and --format."
            return Problem("gain-too-low", message)
        level_dbfs = power_to_db(moments.mean_power)
        if self._coarse_samples > _FEW_VALUES_SHARE * moments.count or level_dbfs < _FAINTEST_DBFS:
            return Problem(
                "gain-too-low",
                f"The gain is too low: at {level_dbfs:.0f} dBFS there is near silence, and weak "
                "signals are lost. Raise the gain, and check the antenna.",
            )
        return None
