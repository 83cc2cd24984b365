"""Bursts with known Zadoff-Chu symbols, which is to say DroneID.

A Zadoff-Chu symbol of root ±1 is a linear chirp, and a chirp at any frequency turns into a tone
when the sweep is undone. So one FFT per frame searches every carrier offset at once. The tone
leaves time and frequency confounded along a line, and the other reference symbol says where on
that line the burst lies.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from rotorwave.detection.bursts.grid import Batch, read_batches
from rotorwave.dsp import shift_frequency
from rotorwave.dsp.lane_fft import WINDOW_STEP
from rotorwave.dsp.types import Doubles, Samples
from rotorwave.links.codes import zadoff_chu
from rotorwave.links.schema import Ofdm

_GROUP_BINS = 128
# Tones this far above their group of bins are followed up: in noise, one bin in 400,000. With its
# time and frequency refined a chirp gains about 2 dB, and noise passes one time in twenty.
_MIN_TONE, _MIN_REFINED_TONE = 13.0, 18.0
# The steps in which they are refined: parts of a symbol, and fractions of a subcarrier.
_PARTS = 16
_DETUNINGS = np.exp(-2j * np.pi * np.outer(np.arange(-3, 4) / 4, np.arange(3 * _PARTS) / _PARTS))
# The share of the burst's width that the receiver must cover.
MIN_VISIBLE_SHARE = 0.4
# Each score is exponential with mean 1 in any other signal, so their sum passes with a chance of
# 45 exp(-44). With 10¹⁰ pairs of time and frequency in a second, that is once in a year. The share
# turns away a chirp that comes alone.
_MIN_SCORE, NEEDED_SCORE, _MIN_SHARE = 14.0, 44.0, 0.2
# A phone's pilot may be a true chirp, and the other symbol then has some 10⁴ places to pass by
# chance. But noise moves the roots of a beacon's two scores apart by only 1, as a rule.
_MOST_APART, _ENOUGH_BESIDE_A_CHIRP = 2.3, 25.0
# And a beacon's chirp fills its band. One that is barely in view has 0.63 of it in one quarter.
_MOST_IN_A_QUARTER = 0.85


class Chirp(NamedTuple):
    """A tone at ``tone_hz`` in the dechirped frame that begins at ``sample``."""

    sample: int
    tone_hz: float
    mirrored: bool


class Match(NamedTuple):
    """``sample`` is where the first reference symbol's useful part begins."""

    sample: int
    center_hz: float
    scores: tuple[float, ...]
    snr: float


def has_chirp(waveform: Ofdm) -> bool:
    """Whether the first of two or more known reference symbols is a linear chirp."""
    roots, count = waveform.reference_roots, waveform.subcarriers
    return (
        len(roots) >= 2
        and len(waveform.reference_symbols) >= 2
        and min(waveform.reference_symbols) >= 0
        and roots[0] % count in (1, count - 1)
    )


class ReferenceSearch:
    """For one waveform at one sample rate. It keeps no state, so threads may share it."""

    def __init__(self, waveform: Ofdm, sample_rate_hz: float) -> None:
        self.waveform, self.sample_rate_hz = waveform, sample_rate_hz
        self.useful_s = 1 / waveform.subcarrier_spacing_hz
        self.width_hz = waveform.subcarriers * waveform.subcarrier_spacing_hz
        first, second = waveform.reference_symbols[:2]
        self._between_s = (second - first) * (self.useful_s + waveform.prefix_s)
        rising = waveform.reference_roots[0] % waveform.subcarriers == 1
        self._slope = (1 if rising else -1) * self.width_hz / self.useful_s
        length = round(self.useful_s * sample_rate_hz)
        self._size = 2 ** math.ceil(math.log2(0.85 * length))
        self._groups = 2 ** max(0, round(math.log2(length / _GROUP_BINS)))
        used = min(length, self._size) // WINDOW_STEP * WINDOW_STEP
        self._window = self._sweep(np.arange(used) / sample_rate_hz)
        # The second symbol's correlation peak is narrow, and needs two samples across it.
        self._factor = math.ceil(1.9 * self.width_hz / sample_rate_hz)

    def chirps(self, batch: Batch, *, most: int, mirrored: bool = False) -> list[Chirp]:
        """The strongest chirps. ``mirrored`` searches with I and Q swapped."""
        length = len(self._window)
        # Mirroring the window instead of the samples mirrors only where the tone falls.
        window = self._window.conj() if mirrored else self._window
        means, peaks = batch.group_power(window, size=self._size, groups=self._groups)
        # At the edge of a strong signal, a group's own mean is no measure of its level.
        around = np.concatenate([means[:, -1:], means, means[:, :1]], axis=1)
        levels = np.maximum(np.maximum(around[:, 2:], around[:, :-2]), means) + np.float32(1e-36)
        strengths = (peaks / levels).ravel()
        passed = np.flatnonzero(strengths > _MIN_TONE)
        chirps: list[Chirp] = []
        for place in passed[np.argsort(-strengths[passed])][: 4 * most].tolist():
            frame, group = divmod(place, self._groups)
            sample = batch.start + frame * (length // 2)
            if len(chirps) < most and all(abs(sample - c.sample) > length for c in chirps):
                tone, power = self._refine(batch, sample, group, mirrored)
                if power > _MIN_REFINED_TONE * float(levels[frame, group]):
                    chirps.append(Chirp(sample, tone * self.sample_rate_hz / self._size, mirrored))
        return chirps

    def _refine(self, batch: Batch, sample: int, group: int, mirrored: bool) -> tuple[int, float]:
        """The tone's bin, and its power at the best time and frequency near the frame's."""
        length, bins = len(self._window), self._size // self._groups
        samples = read_batches((batch,), sample - length, sample + 2 * length)
        dechirped = (samples.conj() if mirrored else samples) * self._long_sweep
        spectrum = np.abs(np.fft.fft(dechirped[length : 2 * length], self._size))
        inside = np.arange(group * bins, (group + 1) * bins) * (-1 if mirrored else 1) % self._size
        tone = int(inside[spectrum[inside].argmax()])
        dechirped *= self._roots[np.arange(3 * length) * tone & (self._size - 1)]
        parts = np.add.reduceat(dechirped, np.arange(3 * _PARTS) * length // _PARTS)
        running = (parts * _DETUNINGS).cumsum(axis=1)
        return tone, float(np.abs(running[:, _PARTS:] - running[:, :-_PARTS]).max()) ** 2

    def verify(self, batches: tuple[Batch, ...], chirp: Chirp) -> Match | None:
        """Locate both reference symbols from a chirp, and score each by its subcarriers."""
        rate_hz = self.sample_rate_hz * self._factor
        before = round(self.useful_s * self.sample_rate_hz)
        count = self._templates.shape[1] // self._factor
        samples = read_batches(batches, chirp.sample - before, chirp.sample - before + count)
        samples = _unit_peak(samples.conj() if chirp.mirrored else samples)
        if self._factor > 1:
            spectrum = scipy.fft.fft(samples)
            gap = np.zeros(count * (self._factor - 1), np.complex64)
            samples = scipy.fft.ifft(np.insert(spectrum, count // 2, gap))
        times_s, sweep = self._times_and_sweep
        dechirped = scipy.fft.fft(samples * sweep)
        bin_hz = rate_hz / len(samples)
        aliases = np.arange(self._factor)[:, None] * self.sample_rate_hz
        # The chirp's own starting frequency is part of the tone.
        shift = (chirp.tone_hz + aliases) / bin_hz - np.abs(self._templates[0]).argmax()
        shifts = np.rint(shift + np.arange(-2, 3)).astype(int).ravel()
        shifted = np.array([np.roll(dechirped, -shift) for shift in shifts])
        fits = np.abs(scipy.fft.ifft(shifted[:, None] * self._templates, overwrite_x=True))
        both = fits[..., : 2 * before * self._factor].prod(axis=1)
        row, at = np.unravel_index(both.argmax(), both.shape)
        center_hz = shifts[row] * bin_hz + self._slope * times_s[at]
        center_hz = (center_hz + rate_hz / 2) % rate_hz - rate_hz / 2
        scores, center_hz, concentration = self._scores(samples[at:], center_hz, rate_hz)
        alike = min(max(math.sqrt(max(scores)) - _MOST_APART, 0) ** 2, _ENOUGH_BESIDE_A_CHIRP)
        if min(scores) < max(_MIN_SCORE, _MIN_SHARE * max(scores), alike):
            return None
        if sum(scores) < NEEDED_SCORE or concentration > _MOST_IN_A_QUARTER:
            return None
        share = min(max(scores) / self.waveform.subcarriers, 0.999)
        center_hz *= -1 if chirp.mirrored else 1
        sample = chirp.sample - before + int(at) // self._factor
        return Match(sample, float(center_hz), scores, share / (1 - share))

    def _scores(
        self, samples: Samples, center_hz: float, rate_hz: float
    ) -> tuple[tuple[float, ...], float, float]:
        """Each symbol's squared correlation with its reference, times the subcarriers.

        Also the centre, which lies beyond the band's other edge if the subcarriers are found there,
        and the largest share of the chirp's correlation that a quarter of the band holds.
        """
        length = self._symbols.shape[1]
        centered = shift_frequency(samples, shift_hz=-center_hz, sample_rate_hz=rate_hz)
        offsets = (0, round(self._between_s * rate_hz))
        received = scipy.fft.fft([centered[at : at + length] for at in offsets])
        offsets_hz = scipy.fft.fftfreq(length, 1 / rate_hz)
        inside = abs(offsets_hz) < self.width_hz / 2
        received, sent = received[:, inside], scipy.fft.fft(self._symbols)[:, inside]
        # A narrow interferer then weighs no more than any other few subcarriers.
        magnitude = np.abs(received)
        limit = 2.5 * np.quantile(magnitude, 0.6, axis=1, keepdims=True) + 1e-20
        products = received * (limit / np.maximum(magnitude, limit)) * sent.conj()
        scores = np.abs(products.sum(axis=1)) ** 2 / ((np.abs(products) ** 2).sum(axis=1) + 1e-30)
        wrapped = abs(center_hz + offsets_hz[inside]) > rate_hz / 2
        near, far = (np.abs(products[:, side].sum(axis=1)).sum() for side in (~wrapped, wrapped))
        center_hz -= math.copysign(rate_hz, center_hz) * (far > near)
        running, quarter = np.fft.fftshift(products[0]).cumsum(), products.shape[1] // 4
        most = np.abs(running[quarter:] - running[:-quarter]).max()
        return tuple(scores.tolist()), center_hz, float(most / (abs(running[-1]) + 1e-30))

    def _sweep(self, times_s: Doubles) -> Samples:
        return np.exp(-1j * np.pi * self._slope * times_s**2).astype(np.complex64)

    @cached_property
    def _roots(self) -> Samples:
        return np.exp(-2j * np.pi / self._size * np.arange(self._size)).astype(np.complex64)

    @cached_property
    def _long_sweep(self) -> Samples:
        """The window, with as much again before and after it."""
        length = len(self._window)
        return self._sweep(np.arange(-length, 2 * length) / self.sample_rate_hz)

    @cached_property
    def _times_and_sweep(self) -> tuple[Doubles, Samples]:
        """For the samples that `verify` reads."""
        before = round(self.useful_s * self.sample_rate_hz)
        times_s = (
            np.arange(self._templates.shape[1]) / self._factor - before
        ) / self.sample_rate_hz
        return times_s, self._sweep(times_s)

    @cached_property
    def _symbols(self) -> Samples:
        """The useful parts of the two references, each from the sample nearest its start."""
        rate_hz, count = self.sample_rate_hz * self._factor, self.waveform.subcarriers
        step = self.waveform.subcarrier_spacing_hz / rate_hz
        times = np.arange(round(self.useful_s * rate_hz))
        lateness = round(self._between_s * rate_hz) - self._between_s * rate_hz
        symbols = []
        for root, late in zip(self.waveform.reference_roots, (0, lateness), strict=False):
            carriers = zadoff_chu(root, length=count)
            carriers[count // 2] = 0
            turn = np.exp(2j * np.pi * step * (times + late))
            symbols.append(np.polyval(carriers[::-1], turn) * turn ** -(count // 2))
        return np.array(symbols, np.complex64) / count

    @cached_property
    def _templates(self) -> Samples:
        """The references in their places, dechirped as the samples are, as matched filters."""
        rate_hz = self.sample_rate_hz * self._factor
        span = (3 * self.useful_s + self._between_s) * self.sample_rate_hz
        count = self._factor * 2 * scipy.fft.next_fast_len(math.ceil(span / 2) + 2, real=True)
        placed = np.zeros((2, count), np.complex64)
        for row, at in enumerate((0, round(self._between_s * rate_hz))):
            placed[row, at : at + self._symbols.shape[1]] = self._symbols[row]
        return scipy.fft.fft(placed * self._sweep(np.arange(count) / rate_hz)).conj()


def _unit_peak(samples: Samples) -> Samples:
    return samples / np.float32(np.abs(samples).max() + 1e-30)
