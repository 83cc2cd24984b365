"""LTE's primary synchronisation signal, which a cell sends every 5 ms however full it is."""

from functools import cache

import numpy as np
import scipy

from rotorwave.detection.waveforms.snippet import Snippet
from rotorwave.dsp.types import Samples
from rotorwave.links.codes import zadoff_chu

# Long enough to hold one whole.
SYNC_SNIPPET_S = 5.2e-3
_ROOTS, _LENGTH, _SPACING_HZ = (25, 29, 34), 63, 15e3
_SYMBOL_SAMPLES = 128
# A box's centre is known to about this many subcarriers, which are searched in halves.
_REACH = 8
# The share of a symbol's power that the sequence explains. Noise reaches it once in 10⁷ snippets.
_MIN_MATCH = 0.4
_BESIDE_HZ = 1.5e6


def has_sync_signal(snippet: Snippet, offset_hz: float) -> bool:
    """Whether it lies there in the snippet. A wide Zadoff-Chu symbol would match beside it too."""
    return _match(snippet, offset_hz) > _MIN_MATCH > 1.5 * _match(snippet, offset_hz + _BESIDE_HZ)


def _match(snippet: Snippet, offset_hz: float) -> float:
    count = scipy.fft.next_fast_len(round(_SYMBOL_SAMPLES * _SPACING_HZ * snippet.duration_s))
    size = count / snippet.duration_s / _SPACING_HZ
    bins = snippet.band((_LENGTH + 2 * _REACH) * _SPACING_HZ, offset_hz=offset_hz)
    if not len(bins) < count:
        return 0.0
    samples, symbols = snippet.in_time(bins, count), _symbols(round(size, 1))
    windows = np.lib.stride_tricks.sliding_window_view(samples, symbols.shape[1])
    fits = np.abs(symbols.conj() @ np.ascontiguousarray(windows).T)
    energy = np.convolve(np.abs(samples) ** 2, np.ones(symbols.shape[1]), "valid")
    # Silence matches anything.
    return float((fits.max(axis=0) ** 2 / np.maximum(energy, 0.1 * energy.mean() + 1e-30)).max())


@cache
def _symbols(size: float) -> Samples:
    """Each root at each offset, of unit energy, where a symbol lasts ``size`` samples."""
    carriers = np.arange(_LENGTH) - _LENGTH // 2
    phases = 2j * np.pi * np.arange(round(size)) / size
    codes = np.array([zadoff_chu(root, length=_LENGTH) for root in _ROOTS]) * (carriers != 0)
    symbols = codes @ np.exp(carriers[:, None] * phases)
    symbols /= np.linalg.norm(symbols, axis=1, keepdims=True)
    offsets = np.exp(np.arange(-_REACH, _REACH + 0.5, 0.5)[:, None, None] * phases)
    return (offsets * symbols).reshape(-1, len(phases)).astype(np.complex64)
