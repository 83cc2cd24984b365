"""The receiver: its filter and noise, then gain, IQ imbalance, DC and the converter."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

from rotorwave.dsp.types import Doubles, Floats, Samples
from rotorwave.simulation import limits
from rotorwave.simulation.waveforms.sample_clock import phasor, smooth_step

NOISE_FRAME_SAMPLES = 4096
# The filter's transition, as a fraction of the rate, where the band's edge leaves room for it.
_WIDEST_TRANSITION = 0.08
# How far into the transition the filter is 20 dB down.
_VISIBLE_TRANSITION = 0.8
# Noise added after the filter, as an amplitude. It also hides the seams between noise frames.
_STOPBAND_NOISE = 0.1


@dataclass(frozen=True, kw_only=True)
class Receiver:
    """A direct-conversion receiver. The defaults have no flaw but the filter and the converter.

    Parameters
    ----------
    noise_dbfs : the gain, as the power that the passband's noise would have across the whole band
    passband : the width at which the filter starts to roll off, as a fraction of the sample rate
    tilt_db : how much stronger the upper edge of the band is than the lower
    droop_db : how much weaker both edges of the band are than its centre, before the roll-off
    clock_error_ppm : the error of the one crystal that drives both tuner and converter
    dc_offset : added to every sample, at full scale 1
    iq_gain_db, iq_phase_deg : how the Q branch differs from a true quadrature of I
    bits : the converter's resolution; it clips at full scale
    """

    sample_rate_hz: float
    center_frequency_hz: float
    noise_dbfs: float = -40.0
    passband: float = 0.9
    tilt_db: float = 0.0
    droop_db: float = 0.0
    clock_error_ppm: float = 0.0
    dc_offset: complex = 0j
    iq_gain_db: float = 0.0
    iq_phase_deg: float = 0.0
    bits: int = 12

    def __post_init__(self) -> None:
        limits.SAMPLE_RATE_HZ.check(self.sample_rate_hz)
        limits.CENTER_FREQUENCY_HZ.check(self.center_frequency_hz)
        limits.PASSBAND.check(self.passband)
        limits.BITS.check(self.bits)

    @property
    def _transition(self) -> float:
        return min(_WIDEST_TRANSITION, (1 - self.passband) / 2)

    def sees(self, center_hz: float, *, bandwidth_hz: float) -> bool:
        """Whether any of a signal gets through the filter with less than 20 dB of loss."""
        reach_hz = (
            self.passband / 2 + _VISIBLE_TRANSITION * self._transition
        ) * self.sample_rate_hz
        return abs(center_hz - self.center_frequency_hz) < reach_hz + bandwidth_hz / 2

    def response(self, offsets_hz: Doubles) -> Floats:
        """The filter's amplitude gain. It reaches zero by the band's edge, so nothing aliases."""
        position = offsets_hz / self.sample_rate_hz
        roll_off = smooth_step(1 - (np.abs(position) - self.passband / 2) / self._transition)
        shape_db = self.tilt_db * position - self.droop_db * (2 * position) ** 2
        return (roll_off * 10 ** (shape_db / 20)).astype(np.float32)

    @cached_property
    def _noise_shape(self) -> Floats:
        offsets_hz = fft.fftfreq(NOISE_FRAME_SAMPLES, 1 / self.sample_rate_hz)
        return np.maximum(self.response(offsets_hz), _STOPBAND_NOISE)

    def noise(self, frames: int, rng: np.random.Generator) -> Samples:
        """Filtered Gaussian noise, with the passband density of white noise of unit power."""
        # Box-Muller vectorises, which makes it faster than NumPy's own normal variates.
        powers, phases = rng.random((frames, 2, NOISE_FRAME_SAMPLES), np.float32).swapaxes(0, 1)
        spectra = phasor(phases)
        spectra *= np.sqrt(-np.log(1 - powers)) * self._noise_shape
        return fft.ifft(spectra, norm="ortho", overwrite_x=True).ravel()

    def digitize(self, samples: Samples) -> Samples:
        """Turn filtered samples, scaled as :meth:`noise` is, into the converter's, in place."""
        steps = 2 ** (self.bits - 1)
        gain = steps * 10 ** (self.noise_dbfs / 20)
        q_gain, skew = 10 ** (self.iq_gain_db / 20), math.radians(self.iq_phase_deg)
        # I + jQ' is a share of the signal plus a share of its mirror image.
        image = samples.conj()
        image *= gain * (1 - q_gain * complex(math.cos(skew), -math.sin(skew))) / 2
        samples *= gain * (1 + q_gain * complex(math.cos(skew), math.sin(skew))) / 2
        samples += image
        samples += steps * self.dc_offset
        values = samples.view(np.float32)
        np.clip(np.rint(values, out=values), -steps, steps - 1, out=values)
        values /= steps
        return samples
