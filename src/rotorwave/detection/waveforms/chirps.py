"""Signals that sweep: LoRa's chirps, and a magnetron's drifting tone."""

import math
from functools import cache

import numpy as np
import scipy.fft

from rotorwave.detection.measurements import Modulation
from rotorwave.detection.waveforms.snippet import Estimate, Snippet, peak_place
from rotorwave.dsp.types import Samples

# What LoRa chips can be set to. Other widths are measured, less exactly.
_USUAL_WIDTHS_HZ = (62.5e3, 125e3, 203.125e3, 250e3, 406.25e3, 500e3, 812.5e3, 1e6, 1.625e6)
_FACTORS = range(5, 13)
# The next factor in a width √2 greater has the same chirp rate, and scores nearly as well.
_USUAL_ODDS = 4
# A chirp's width over its box's, which the window and a strong signal's skirts widen.
_WIDTH_RATIOS = (0.45, 1.3)
_LAG_SAMPLES = 8
_MIN_TONE_SCORE = 12.0
_MIN_SYMBOLS = 3
# The share of a symbol's power that must gather in one bin. A wrong rate gathers far less.
_MIN_SHARE = 0.15

_TONE_FRAME_S = 16e-6
_TONE_SHARE = 0.75
_MIN_SWEEP_BINS = 3


def find_chirps(snippet: Snippet) -> list[Estimate]:
    """Measure the chirp rate, then try each spreading factor that gives about the box's width."""
    slope, error = _chirp_rate(snippet)
    least_hz, most_hz = (ratio * snippet.width_hz for ratio in _WIDTH_RATIOS)
    found = []
    for factor in _FACTORS:
        if least_hz < (width_hz := math.sqrt(slope * 2**factor)) < most_hz:
            usual_hz = min(_USUAL_WIDTHS_HZ, key=lambda hz: abs(hz - width_hz))
            width_hz = usual_hz if abs(usual_hz / width_hz - 1) < error else width_hz
            estimate = _dechirp(snippet, width_hz, factor)
            found.append((estimate.score * (_USUAL_ODDS if width_hz == usual_hz else 1), estimate))
    return [max(found, key=lambda one: one[0])[1]] if found else []


def _chirp_rate(snippet: Snippet) -> tuple[float, float]:
    """In hertz a second, or 0, and its relative error. A chirp and its echo beat at a tone."""
    samples = snippet.flat_samples
    if len(samples) < 8 * _LAG_SAMPLES:
        return 0.0, 0.0
    beats = samples[_LAG_SAMPLES:] * samples[:-_LAG_SAMPLES].conj()
    count = 2 * scipy.fft.next_fast_len(len(beats))
    power = np.abs(scipy.fft.fft(beats - beats.mean(), count)) ** 2
    at = int(power.argmax())
    if power[at] < _MIN_TONE_SCORE * power.mean():
        return 0.0, 0.0
    bins = abs((peak_place(power, at) + count / 2) % count - count / 2)
    rate_hz = len(samples) / snippet.duration_s
    # Each symbol's tone has its own phase, which moves the peak by up to a symbol rate.
    return bins / count * rate_hz**2 / _LAG_SAMPLES, 0.5 / _LAG_SAMPLES + 1 / max(bins, 1)


@cache
def _sweeps(chips: int) -> Samples:
    sweep = np.exp(1j * np.pi * np.arange(chips) ** 2 / chips).astype(np.complex64)
    return np.array([[sweep], [sweep.conj()]])


def _dechirp(snippet: Snippet, width_hz: float, factor: int) -> Estimate:
    """Undo the sweep, so that each symbol becomes a tone whatever it carries.

    Undoing the opposite sweep is the control: anything but a chirp fares alike under both.
    """
    chips = 2**factor
    modulation = Modulation("lora", symbol_rate_hz=width_hz / chips, spreading_factor=factor)
    bins = snippet.band(width_hz)
    symbols = len(bins) // chips
    if symbols < _MIN_SYMBOLS:
        return Estimate(modulation, 0.0)
    samples = snippet.in_time(bins, len(bins))[: symbols * chips].reshape(symbols, chips)
    power = np.abs(scipy.fft.fft(samples * _sweeps(chips), 2 * chips)) ** 2
    peaks = np.sort(power.max(axis=2) / (power.mean(axis=2) + 1e-30))
    weaker, stronger = sorted(peaks[:, symbols // 2].tolist())
    if stronger < max(_MIN_SHARE * chips, 1.3 * weaker):
        return Estimate(modulation, 0.0)
    # The median of the highest of many exponential variates scatters by about 1.5 / √symbols.
    sigmas = (stronger - weaker) * math.sqrt(symbols / 2) / max(1.5, 0.3 * weaker)
    return Estimate(modulation, min(sigmas**2 / 2, 1e3) * stronger / chips * 2)


def find_swept_tone(snippet: Snippet) -> list[Estimate]:
    """A carrier that drifts but is not keyed: narrow at each instant, and near where it was."""
    bins = snippet.band(max(2 * snippet.width_hz, 2e6))
    count = scipy.fft.next_fast_len(len(bins), real=True)
    length = max(16, round(_TONE_FRAME_S * count / snippet.duration_s))
    frames = count // length
    if frames < 8:
        return []
    samples = snippet.in_time(bins, count)[: frames * length].reshape(frames, length)
    power = np.abs(scipy.fft.fft(samples * np.hanning(length).astype(np.float32))) ** 2
    peaks = power.argmax(axis=1)
    near = np.take_along_axis(power, (peaks[:, None] + np.arange(-2, 3)) % length, axis=1)
    share = float(np.median(near.sum(axis=1) / (power.sum(axis=1) + 1e-30)))
    track = np.unwrap(peaks, period=length)
    # Slow FSK and chirps go to and fro many times in a burst; a magnetron turns back once at most.
    coarse = track[: frames // 8 * 8].reshape(8, -1).mean(axis=1)
    swept = np.ptp(coarse) >= max(_MIN_SWEEP_BINS, np.abs(np.diff(coarse)).sum() / 2)
    if share < _TONE_SHARE or not swept or np.mean(np.abs(np.diff(track)) > 3) > 0.03:
        return []
    return [Estimate(Modulation("swept-tone"), float(min(frames, 40)))]
