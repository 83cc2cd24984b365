"""OFDM, by its cyclic prefix."""

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from rotorwave.detection.waveforms.snippet import NOTHING, Finding, Snippet
from rotorwave.dsp import shift_frequency
from rotorwave.dsp.types import Samples

_MIN_SYMBOLS = 3
_STEPS_PER_PREFIX = 5
# OFDM's power varies as noise's does, which has 2. FSK and LoRa are steadier, and what leaks in
# from a mobile network is spiky.
_KURTOSES = (1.45, 2.45)
_KURTOSIS_SAMPLES = 64


def find_prefix(snippet: Snippet, *, spacing_hz: float, prefixes_s: tuple[float, ...]) -> Finding:
    """Correlate each sample with the one a useful symbol later, and fold over the symbol period.

    Only a prefix makes that correlation rise for a short part of every period. Tones and repeating
    payloads raise it throughout, and so are taken off as the baseline.
    """
    useful_s, bins = 1 / spacing_hz, snippet.flat_band
    if snippet.duration_s < _MIN_SYMBOLS * (useful_s + max(prefixes_s)):
        return NOTHING
    count = scipy.fft.next_fast_len(len(bins), real=True)
    rate_hz = count / snippet.duration_s
    # A phase ramp across the bins is a delay by any fraction of a sample.
    ahead = shift_frequency(bins, shift_hz=useful_s, sample_rate_hz=snippet.duration_s)
    kept = count - round(useful_s * rate_hz)
    early, late = snippet.in_time(bins, count)[:kept], snippet.in_time(ahead, count)[:kept]
    if not _is_like_noise(early):
        return NOTHING
    products = late * early.conj()
    # Limiting keeps a stronger packet that overlaps the burst from outvoting it.
    magnitude = np.abs(products)
    limit = np.float32(1.2 * magnitude.mean() + 1e-20)
    products *= limit / np.maximum(magnitude, limit)
    running = np.zeros(kept + 1, np.complex128)
    np.cumsum(products, out=running[1:])
    energy = float(np.vdot(products, products).real) / kept * count / len(bins)

    best = NOTHING
    for prefix_s in prefixes_s:
        period = (useful_s + prefix_s) * rate_hz
        steps = round(_STEPS_PER_PREFIX * (useful_s + prefix_s) / prefix_s)
        starts = np.arange(int(kept / period + 1) * steps) * (period / steps)
        first, last = (
            np.rint(starts + n).astype(int).clip(max=kept) for n in (0, prefix_s * rate_hz)
        )
        by_symbol = (running[last] - running[first]).reshape(-1, steps)
        counts = (last - first).reshape(-1, steps).sum(axis=0).clip(1)
        means = by_symbol.sum(axis=0) / counts
        peak = int(np.abs(means).argmax())
        away = abs((np.arange(steps) - peak + steps // 2) % steps - steps // 2) > _STEPS_PER_PREFIX
        baseline = means[away].mean()
        scatter = float(np.mean(np.abs(means[away] - baseline) ** 2))
        rise = min(abs(means[peak] - baseline), abs(means[peak]) - abs(baseline))
        score = max(rise, 0) ** 2 / max(energy / counts[peak], 0.7 * scatter, 1e-30)
        score = min(score, _most_credible_score(by_symbol[:, peak]))
        if score > best.score:
            symbol_us = 1e6 * (useful_s + prefix_s)
            text = f"OFDM, {spacing_hz / 1e3:.1f} kHz subcarriers, {symbol_us:.1f} µs symbols"
            best = Finding(float(score), text, share=float(rise / np.abs(products).mean()))
    return best


def _most_credible_score(by_symbol: NDArray[np.complex128]) -> float:
    """A limit from how well the symbols agree. Two like pulses correlate in one symbol only."""
    mean = by_symbol.mean()
    scatter = by_symbol.var()
    return float(2 * (len(by_symbol) - 1) * abs(mean) ** 2 / (scatter + 1e-30))


def _is_like_noise(samples: Samples) -> bool:
    """Judged in short runs, so that a packet which overlaps part of the burst does not count."""
    runs = min(len(samples) // _KURTOSIS_SAMPLES, 64)
    if runs < 4:
        return True
    power = np.abs(samples[: runs * _KURTOSIS_SAMPLES].reshape(runs, -1)) ** 2
    kurtosis = (power * power).mean(axis=1) / (power.mean(axis=1) ** 2 + 1e-30)
    return bool(_KURTOSES[0] < np.sort(kurtosis)[runs // 2] < _KURTOSES[1])
