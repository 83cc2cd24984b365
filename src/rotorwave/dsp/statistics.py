"""Sample statistics that are measured block by block and merged."""

from dataclasses import dataclass, field

import numpy as np

from rotorwave.dsp.types import Doubles, Floats, Samples

# A sample is clipped when I or Q reaches this share of full scale.
CLIP_LEVEL = 0.99
# The DroneDetect analysis calls samples saturated when more than this share of them is clipped.
SATURATED_CLIP_RATIO = 0.05
# No converter goes this far past its own full scale, so a higher peak is on another scale.
OVER_SCALE_POWER = 4.0
# Sums are taken in float32 over this many samples, in cache, and merged in float64.
_CHUNK_SAMPLES = 1 << 16


def clip_ratio(samples: Samples) -> float:
    """The share of samples, shape (n,), that are clipped."""
    starts = range(0, len(samples), _CHUNK_SAMPLES)
    clipped = sum(_count_clipped(samples[start : start + _CHUNK_SAMPLES]) for start in starts)
    return clipped / max(1, len(samples))


def _count_clipped(samples: Samples) -> int:
    values = samples.view(np.float32)
    # Most chunks are far from full scale, which two quick passes show.
    if values.max() < CLIP_LEVEL and values.min() > -CLIP_LEVEL:
        return 0
    at_limit = (values >= CLIP_LEVEL) | (values <= -CLIP_LEVEL)
    return int(np.count_nonzero(at_limit.view(np.uint16)))


@dataclass
class Moments:
    """Level statistics of the finite samples; arrays hold I, then Q."""

    count: int = 0
    mean: Doubles = field(default_factory=lambda: np.zeros(2))
    scatter: Doubles = field(default_factory=lambda: np.zeros((2, 2)))
    minimum: Doubles = field(default_factory=lambda: np.full(2, np.inf))
    maximum: Doubles = field(default_factory=lambda: np.full(2, -np.inf))
    peak_power: float = 0.0
    zero_count: int = 0
    clipped_count: int = 0
    nan_count: int = 0
    inf_count: int = 0

    @classmethod
    def of(cls, samples: Samples) -> "Moments":
        total = cls()
        for start in range(0, len(samples), _CHUNK_SAMPLES):
            total.merge(cls._of_chunk(samples[start : start + _CHUNK_SAMPLES]))
        return total

    @property
    def covariance(self) -> Doubles:
        return self.scatter / self.count

    @property
    def mean_power(self) -> float:
        return float(np.trace(self.covariance) + self.mean @ self.mean)

    @property
    def dc_offset(self) -> float:
        return float(np.hypot(*self.mean))

    def merge(self, other: "Moments") -> "Moments":
        """Add another block's moments, by Chan's rule, which a large DC offset does not upset."""
        count = self.count + other.count
        if other.count:
            step = other.mean - self.mean
            self.scatter += other.scatter + np.outer(step, step) * (
                self.count * other.count / count
            )
            self.mean += step * (other.count / count)
        self.count = count
        self.minimum = np.minimum(self.minimum, other.minimum)
        self.maximum = np.maximum(self.maximum, other.maximum)
        self.peak_power = max(self.peak_power, other.peak_power)
        self.zero_count += other.zero_count
        self.clipped_count += other.clipped_count
        self.nan_count += other.nan_count
        self.inf_count += other.inf_count
        return self

    @classmethod
    def _of_chunk(cls, samples: Samples) -> "Moments":
        planes: Floats = np.stack([samples.real, samples.imag])
        minimum, maximum = planes.min(axis=1), planes.max(axis=1)
        peak = max(-minimum.min(), maximum.max())
        if not np.isfinite(minimum.min()) or not np.isfinite(peak):
            finite, nan_count = np.isfinite(samples), int(np.isnan(samples).sum())
            moments = cls.of(samples[finite])
            moments.nan_count, moments.inf_count = nan_count, int((~finite).sum()) - nan_count
            return moments
        # Squares of values this far from full scale do not fit a float32.
        work = planes if 1e-12 < peak < 1e12 else planes.astype(np.float64)
        power = np.einsum("cn,cn->n", work, work)
        pivot = work.mean(axis=1)
        work -= pivot[:, None]
        residue = work.mean(axis=1).astype(np.float64)
        i, q = work
        products = np.array([[i @ i, cross := i @ q], [cross, q @ q]], np.float64)
        return cls(
            count=len(samples),
            mean=pivot + residue,
            scatter=products - len(samples) * np.outer(residue, residue),
            minimum=minimum.astype(np.float64),
            maximum=maximum.astype(np.float64),
            peak_power=float(power.max()),
            zero_count=int(np.count_nonzero(power == 0)),
            clipped_count=_count_clipped(samples) if peak >= CLIP_LEVEL else 0,
        )
