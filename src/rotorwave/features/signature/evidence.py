"""One segment's measurements, and whether they show any signal."""

from functools import cached_property

import numpy as np
import scipy.fft
from scipy.ndimage import uniform_filter1d

from rotorwave.dsp.types import Floats, Samples
from rotorwave.features.signature.scales import TINY
from rotorwave.features.signature.snr_map import MapLayout, SnrMap, frame_power

_SKETCH_SAMPLES = 16_384
_MAX_LAG = 8192
_FILTER_LAGS = 24
# A signal that never stops shows its repeats in this many samples.
_STEADY_SAMPLES = 1 << 18

# About twice what Gaussian noise reaches, since real receivers hum and have combs of spurs.
_BURST_SIGMAS = 9.0
_LINE_OVER_MEDIAN = 20.0
_REPEAT_OVER_MEDIAN = 11.0
# With fewer samples, a rhythm is hardly fainter than a visible burst, and mostly it is hum.
_RHYTHM_SAMPLES = 1 << 16
# The fourth moment over the squared power is 2 for noise, and 1 for a constant envelope.
_STEADY_ENVELOPE = 1.6
# A receiver passes more than this share of its band, and both halves alike to within 10 dB.
_PASSBAND_SHARE = 0.65
_LOPSIDED = 10.0


class Evidence:
    """``power`` is NaN or 0 for a segment that is damaged, and then nothing else may be read."""

    def __init__(self, samples: Samples, layout: MapLayout) -> None:
        self.layout = layout
        sketch = samples[:: len(samples) // _SKETCH_SAMPLES | 1]
        self.power = float(np.vdot(samples, samples).real) / len(samples)
        offset = sketch.mean()
        self._sketch = sketch - offset
        self.constant = False
        # Removing a DC offset costs as much as the transform, and a small one is just a spur.
        if abs(offset) ** 2 > 0.02 * self.power:
            samples = samples - offset
            rest = float(np.vdot(samples, samples).real) / len(samples)
            self.constant = rest < 1e-10 * self.power
            self.power = self.power if self.constant else rest
        self.samples = np.ascontiguousarray(samples)

    @property
    def readable(self) -> bool:
        return 0 < self.power < np.inf

    @cached_property
    def snr_map(self) -> SnrMap:
        return SnrMap(self.samples, self.layout, scale=self.power**-0.5)

    @cached_property
    def kurtosis(self) -> float:
        power = np.square(abs(self._sketch), dtype=np.float64) / self.power + TINY
        return float(np.square(power).mean() / power.mean() ** 2)

    @cached_property
    def steady_floor(self) -> float | None:
        """The noise beside a band that is always occupied, if there is such a band."""
        floor = self.snr_map.floor
        noise = float(np.quantile(floor, 1 - _PASSBAND_SHARE))
        # A spur is weaker than all the noise together.
        if np.maximum(floor - 3 * noise, 0).mean() > noise:
            return noise
        raw = np.median(self.snr_map.coarse, axis=0)[1:]
        if np.mean(raw > _LOPSIDED * raw[::-1]) > 0.1:
            return float(np.quantile(raw, 0.1))
        return None

    def repeats(self, most_samples: int | None = None) -> Floats:
        """The autocorrelation's size over its median, by lag. A cyclic prefix is a peak in it."""
        lags = min(_MAX_LAG, max(128, 1 << (self.layout.segment_samples // 64).bit_length()))
        samples = self.samples[:most_samples]
        if len(samples) < 2 * lags:
            samples = np.pad(samples, (0, 2 * lags - len(samples)))
        window = np.full(2 * lags, self.power**-0.5, np.complex64)
        # The transform works on eight rows at once.
        spectrum = frame_power(samples, window, max(1, len(samples) // (16 * lags))).mean(axis=0)
        # Dividing by the outline leaves the ripple, and clipping takes the spurs out of it.
        outline = uniform_filter1d(spectrum, max(5, lags // 32), mode="wrap")
        ripple = np.minimum(spectrum / (abs(outline) + 1e-6 * spectrum.mean() + TINY), 2)
        sizes = abs(scipy.fft.rfft(ripple))[:lags]
        return sizes / (np.median(sizes) + np.float32(1e-3))

    @cached_property
    def holds_signal(self) -> bool:
        """Whether anything comes and goes, fills part of the band, or is other than noise."""
        if self.constant or not self.readable:
            return False
        return bool(self._has_bursts() or self.steady or self._has_rhythm())

    @cached_property
    def steady(self) -> bool:
        """Whether there is a signal that never stops, and so is part of the map's floor."""
        return (
            self.steady_floor is not None
            or self.kurtosis < _STEADY_ENVELOPE
            or (not self._has_bursts() and self._has_repeat())
        )

    def _has_bursts(self) -> bool:
        return bool(self.snr_map.everything.peaks.max() > _BURST_SIGMAS)

    def _has_rhythm(self) -> bool:
        """A line in the spectrum of the wider bands' level, too faint to see as bursts."""
        if len(self.samples) < _RHYTHM_SAMPLES:
            return False
        spectra = self.snr_map.everything.rhythms[-2:, 6:]
        # Each stretch has its own median, since a receiver's gain wanders slowly.
        stretches = spectra[:, : spectra.shape[1] // 64 * 64].reshape(len(spectra), -1, 64)
        usual = np.maximum(np.median(stretches, axis=2), np.median(spectra, axis=1)[:, None])
        return bool((stretches.max(axis=2) > _LINE_OVER_MEDIAN * usual).any())

    def _has_repeat(self) -> bool:
        repeats = self.repeats(_STEADY_SAMPLES)
        # The receiver's filter has the shortest lags.
        return bool(repeats[_FILTER_LAGS:].max() > _REPEAT_OVER_MEDIAN)
