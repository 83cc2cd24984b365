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
import scipy.fft
from scipy import ndimage

from rotorwave.detection.bursts.fourier import group_power
from rotorwave.detection.bursts.grid import Batch, read_batches
from rotorwave.dsp import shift_frequency
from rotorwave.dsp.types import Doubles, Samples
from rotorwave.links.codes import zadoff_chu
from rotorwave.links.schema import Ofdm

_GROUP_BINS = 128
# A tone this far above its group of bins is followed up: some ten a second in 20 MHz of noise.
_MIN_TONE = 13.0
# The share of the burst's width that the receiver must cover.
MIN_VISIBLE_SHARE = 0.4
# Each score is exponential with mean 1 in any other signal. The sum allows for the 10¹⁰ or so
# pairs of time and frequency in a second; the share turns away a chirp that comes alone.
_MIN_SCORE, NEEDED_SCORE, _MIN_SHARE = 14.0, 44.0, 0.2


class Lead(NamedTuple):
    """A tone at ``tone_hz`` in the dechirped frame that begins at ``sample``."""

    sample: int
    tone_hz: float
    strength: float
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
        self._window = self._sweep(np.arange(min(length, self._size)) / sample_rate_hz)
        # The second symbol's correlation peak is narrow, and needs two samples across it.
        self._factor = math.ceil(1.9 * self.width_hz / sample_rate_hz)

    def leads(self, block: Batch, *, most: int, mirrored: bool = False) -> list[Lead]:
        """The strongest chirps. ``mirrored`` looks with I and Q swapped."""
        length, start = len(self._window), block.start
        # Mirroring the window instead of the samples mirrors only where the tone falls.
        window = self._window.conj() if mirrored else self._window
        levels, peaks = group_power(
            block.values,
            block.sample_format,
            window,
            size=self._size,
            groups=self._groups,
        )
        # At the edge of a strong signal, a group's own mean is no measure of its level.
        strengths = peaks / (ndimage.maximum_filter1d(levels, 3, mode="wrap") + np.float32(1e-36))
        best = strengths.max(axis=1)
        leads: list[Lead] = []
        for frame in sorted(np.flatnonzero(best > _MIN_TONE).tolist(), key=lambda n: -best[n]):
            sample = start + frame * (length // 2)
            if all(abs(sample - other.sample) > length for other in leads):
                spectrum = scipy.fft.fft(block.read(sample, sample + length) * window, self._size)
                group = int(strengths[frame].argmax())
                inside = np.abs(spectrum).reshape(self._groups, -1)[group]
                tone = (group * len(inside) + int(inside.argmax())) * (-1 if mirrored else 1)
                tone_hz = tone % self._size * self.sample_rate_hz / self._size
                leads.append(Lead(sample, tone_hz, float(best[frame]), mirrored))
                if len(leads) == most:
                    break
        return leads

    def verify(self, blocks: tuple[Batch, ...], lead: Lead) -> Match | None:
        """Locate both reference symbols from a lead, and score each by its subcarriers."""
        rate_hz = self.sample_rate_hz * self._factor
        before = round(self.useful_s * self.sample_rate_hz)
        count = self._templates.shape[1] // self._factor
        samples = read_batches(blocks, lead.sample - before, lead.sample - before + count)
        samples = _unit_peak(samples.conj() if lead.mirrored else samples)
        if self._factor > 1:
            spectrum = scipy.fft.fft(samples)
            gap = np.zeros(count * (self._factor - 1), np.complex64)
            samples = scipy.fft.ifft(np.insert(spectrum, count // 2, gap))
        times_s = np.arange(len(samples)) / rate_hz - before / self.sample_rate_hz
        dechirped = scipy.fft.fft(samples * self._sweep(times_s))
        bin_hz = rate_hz / len(samples)
        aliases = np.arange(self._factor)[:, None] * self.sample_rate_hz
        # The chirp's own starting frequency is part of the tone.
        shift = (lead.tone_hz + aliases) / bin_hz - np.abs(self._templates[0]).argmax()
        shifts = np.rint(shift + np.arange(-2, 3)).astype(int).ravel()
        shifted = np.array([np.roll(dechirped, -shift) for shift in shifts])
        fits = np.abs(scipy.fft.ifft(shifted[:, None] * self._templates, overwrite_x=True))
        both = fits[..., : 2 * before * self._factor].prod(axis=1)
        row, at = np.unravel_index(both.argmax(), both.shape)
        center_hz = shifts[row] * bin_hz + self._slope * times_s[at]
        scores = self._scores(samples[at:], center_hz, rate_hz)
        if min(scores) < max(_MIN_SCORE, _MIN_SHARE * max(scores)):
            return None
        if sum(scores) < NEEDED_SCORE:
            return None
        share = min(max(scores) / self.waveform.subcarriers, 0.999)
        center_hz *= -1 if lead.mirrored else 1
        center_hz = (center_hz + rate_hz / 2) % rate_hz - rate_hz / 2
        sample = lead.sample - before + int(at) // self._factor
        return Match(sample, float(center_hz), scores, share / (1 - share))

    def _scores(self, samples: Samples, center_hz: float, rate_hz: float) -> tuple[float, ...]:
        """Each symbol's squared correlation with its reference, times the subcarriers."""
        length = self._symbols.shape[1]
        centered = shift_frequency(samples, shift_hz=-center_hz, sample_rate_hz=rate_hz)
        offsets = (0, round(self._between_s * rate_hz))
        received = scipy.fft.fft([centered[at : at + length] for at in offsets])
        inside = abs(scipy.fft.fftfreq(length, 1 / rate_hz)) < self.width_hz / 2
        received, sent = received[:, inside], scipy.fft.fft(self._symbols)[:, inside]
        # A narrow interferer then weighs no more than any other few subcarriers.
        magnitude = np.abs(received)
        limit = 2.5 * np.quantile(magnitude, 0.6, axis=1, keepdims=True) + 1e-20
        products = received * (limit / np.maximum(magnitude, limit)) * sent.conj()
        scores = np.abs(products.sum(axis=1)) ** 2 / ((np.abs(products) ** 2).sum(axis=1) + 1e-30)
        return tuple(scores.tolist())

    def _sweep(self, times_s: Doubles) -> Samples:
        return np.exp(-1j * np.pi * self._slope * times_s**2).astype(np.complex64)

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
