"""LoRa, by its chirp rate."""

import math

import numpy as np
import scipy.fft

from rotorwave.core.units import format_rounded
from rotorwave.detection.waveforms.snippet import NOTHING, Finding, Snippet

_MIN_SYMBOLS = 3
# The share of a symbol's power that must gather in one bin. A wrong rate gathers far less.
_MIN_SHARE = 0.15


def find_chirps(snippet: Snippet, *, bandwidth_hz: float, spreading_factor: int) -> Finding:
    """Undo the sweep, so that each symbol becomes a tone whatever it carries.

    Undoing the opposite sweep is the control: anything but a chirp fares alike under both.
    """
    chips = 2**spreading_factor
    bins = snippet.band(bandwidth_hz)
    symbols = len(bins) // chips
    if symbols < _MIN_SYMBOLS:
        return NOTHING
    samples = snippet.in_time(bins, len(bins))[: symbols * chips].reshape(symbols, chips)
    sweep = np.exp(1j * np.pi * np.arange(chips) ** 2 / chips).astype(np.complex64)
    power = np.abs(scipy.fft.fft(samples * np.array([[sweep], [sweep.conj()]]), 2 * chips)) ** 2
    peaks = power.max(axis=2) / (power.mean(axis=2) + 1e-30)
    weaker, stronger = np.sort(np.median(peaks, axis=1))
    if stronger < max(_MIN_SHARE * chips, 1.3 * weaker):
        return NOTHING
    # The median of the highest of many exponential variates scatters by about 1.5 / √symbols.
    sigmas = (stronger - weaker) * math.sqrt(symbols / 2) / max(1.5, 0.3 * weaker)
    rate_hz_per_ms = bandwidth_hz**2 / chips / 1e3
    return Finding(
        float(sigmas**2 / 2),
        f"LoRa chirps, SF{spreading_factor}, {format_rounded(rate_hz_per_ms, 'Hz/ms')}",
    )
