"""What a modulator is asked for, and the arithmetic that modulators share."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rotorwave.dsp import shift_frequency
from rotorwave.dsp.types import Doubles, Floats, Samples


@dataclass(frozen=True, kw_only=True)
class SampleClock:
    """Evenly spaced instants, counted by the transmitter's clock from the start of its burst."""

    first_s: float
    rate_hz: float
    count: int

    def times_s(self) -> Doubles:
        return self.first_s + np.arange(self.count, dtype=np.float64) / self.rate_hz

    def mix(self, samples: Samples, *, frequency_hz: float) -> Samples:
        """Multiply by a tone whose phase is zero at the start of the burst."""
        mixed = shift_frequency(samples, shift_hz=frequency_hz, sample_rate_hz=self.rate_hz)
        mixed *= phasor([frequency_hz * self.first_s])
        return mixed


@dataclass(frozen=True, kw_only=True)
class Message:
    """One burst to modulate. ``device_seed`` fixes what a transmitter's bursts have in common."""

    duration_s: float
    bandwidth_hz: float
    device_seed: int
    payload_rng: np.random.Generator


def phasor(cycles: ArrayLike) -> Samples:
    """exp(2πj·cycles). Whole turns are dropped first, so that float32 keeps the fraction."""
    turns = np.asarray(cycles)
    radians = (turns - np.rint(turns)).astype(np.float32, copy=False)
    radians *= 2 * np.pi
    result = np.empty(radians.shape, np.complex64)
    result.real = np.cos(radians)
    result.imag = np.sin(radians)
    return result


def smooth_step(position: ArrayLike) -> Floats:
    """A raised cosine from 0 to 1 as ``position`` goes from 0 to 1, and flat outside."""
    return 0.5 - 0.5 * np.cos(np.pi * np.asarray(position, np.float32).clip(0, 1))


def interpolate(values: Doubles | Floats, grid: SampleClock, *, rate_hz: float) -> Doubles:
    """Read a signal, tabulated at ``rate_hz`` from time zero, at the grid's instants."""
    return np.interp(grid.times_s(), np.arange(len(values), dtype=np.float64) / rate_hz, values)


def random_signs(count: int, rng: np.random.Generator) -> Floats:
    return np.sign(rng.random(count, np.float32) - np.float32(0.5 - 2**-25))
