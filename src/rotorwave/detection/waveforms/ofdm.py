"""OFDM, by its cyclic prefix."""

import math

import numpy as np
import scipy.fft

from rotorwave.detection.measurements import Modulation
from rotorwave.detection.waveforms.snippet import Estimate, Snippet, peak_place
from rotorwave.dsp import shift_frequency

_MIN_SYMBOLS = 3
_MIN_SUBCARRIERS = 8
_STEPS_PER_PREFIX = 5
# The prefix's share of the useful part. Standards use one of these.
PREFIX_SHARES = (1 / 4, 1 / 8, 9 / 128, 1 / 16, 1 / 32)
# The prefix of a clean burst correlates by about 0.9 of the signal's share of the power. Much less
# is a chance likeness in a payload, or a narrow burst that lies within another's box.
_MIN_CORRELATION = 0.5
# Echoes spoil about this much of a prefix.
_ECHO_S = 0.25e-6
_STRONGEST_LAGS, _MIN_LAG_SCORE = 3, 5.0
_COMB_LAGS, _COMB_SCORE = 12, 20.0


def find_prefix(
    snippet: Snippet, *, spacing_hz: float, prefix_shares: tuple[float, ...]
) -> list[Estimate]:
    """Correlate each sample with the one a useful symbol later, and fold over the symbol period.

    Only a prefix makes that correlation rise for a short part of every period. Tones and repeating
    payloads raise it throughout, and so are taken off as the baseline.
    """
    useful_s, bins, early = 1 / spacing_hz, snippet.flat_band, snippet.flat_samples
    if (
        snippet.duration_s < _MIN_SYMBOLS * useful_s * (1 + max(prefix_shares))
        or snippet.width_hz < _MIN_SUBCARRIERS * spacing_hz
    ):
        return []
    count = len(early)
    rate_hz = count / snippet.duration_s
    # A phase ramp across the bins is a delay by any fraction of a sample.
    ahead = shift_frequency(bins, shift_hz=useful_s, sample_rate_hz=snippet.duration_s)
    kept = count - round(useful_s * rate_hz)
    products = snippet.in_time(ahead, count)[:kept] * early[:kept].conj()
    # Limiting keeps a stronger packet that overlaps the burst from outvoting it.
    magnitude = np.abs(products)
    limit = np.float32(1.2 * magnitude.mean() + 1e-20)
    products *= limit / np.maximum(magnitude, limit)
    running = np.zeros(kept + 1, np.complex128)
    np.cumsum(products, out=running[1:])
    energy = float(np.vdot(products, products).real) / kept * count / len(bins)
    full_rise = snippet.signal_share * float(np.minimum(magnitude, limit).mean())

    found = []
    for share in prefix_shares:
        period = (1 + share) * useful_s * rate_hz
        steps = round(_STEPS_PER_PREFIX * (1 + share) / share)
        starts = np.arange(int(kept / period + 1) * steps) * (period / steps)
        first, last = (
            np.minimum(np.rint(starts + n).astype(int), kept)
            for n in (0, share * useful_s * rate_hz)
        )
        by_symbol = (running[last] - running[first]).reshape(-1, steps)
        counts = np.maximum((last - first).reshape(-1, steps).sum(axis=0), 1)
        means = by_symbol.sum(axis=0) / counts
        peak = int(np.abs(means).argmax())
        away = abs((np.arange(steps) - peak + steps // 2) % steps - steps // 2) > _STEPS_PER_PREFIX
        baseline = means[away].mean()
        scatter = float(np.mean(np.abs(means[away] - baseline) ** 2))
        rise = min(abs(means[peak] - baseline), abs(means[peak]) - abs(baseline))
        if rise < _MIN_CORRELATION * (1 - _ECHO_S / (share * useful_s)) * full_rise:
            continue
        score = rise**2 / max(energy / counts[peak], 0.7 * scatter, 1e-30)
        # Two like pulses correlate in one symbol only, so the symbols must agree.
        at_peak = by_symbol[:, peak]
        agreed = 2 * (len(at_peak) - 1) * abs(at_peak.mean()) ** 2 / (at_peak.var() + 1e-30)
        modulation = Modulation(
            "ofdm", symbol_rate_hz=spacing_hz / (1 + share), subcarrier_spacing_hz=spacing_hz
        )
        trials = len(prefix_shares) * steps / 2
        found.append(Estimate(modulation, float(min(score, agreed)) - math.log(trials)))
    return sorted(found, key=lambda estimate: -estimate.score)[:1]


def find_any_prefix(snippet: Snippet) -> list[Estimate]:
    """For any subcarrier spacing: the lags at which the burst is most like itself are tried."""
    power = np.abs(snippet.flat_band) ** 2
    # Two lags to a sample, and no line is lost between them.
    count = 2 * scipy.fft.next_fast_len(len(power), real=True)
    likeness = np.abs(scipy.fft.rfft(power - power.mean(), count)) ** 2
    first, stop = 2 * _MIN_SUBCARRIERS, count // (_MIN_SYMBOLS + 1)
    if stop < first + 2 * _STRONGEST_LAGS:
        return []
    scores = likeness[first:stop] * (math.log(2) / (np.median(likeness[first:stop]) + 1e-30))
    peaks = np.flatnonzero((scores[1:-1] >= scores[:-2]) & (scores[1:-1] > scores[2:])) + 1
    peaks = peaks[scores[peaks] > _MIN_LAG_SCORE]
    strongest = peaks[np.argsort(-scores[peaks])[:_STRONGEST_LAGS]].tolist()
    # Fixed pilots make a comb of lags that are as strong, among the first of which is the symbol's.
    comb = peaks[scores[peaks] > max(0.05 * scores.max(), _COMB_SCORE)][:_COMB_LAGS].tolist()
    sizes = np.sqrt(likeness)
    for at in dict.fromkeys(strongest + comb):
        useful_s = peak_place(sizes, first + at) / count * snippet.duration_s
        for estimate in find_prefix(snippet, spacing_hz=1 / useful_s, prefix_shares=PREFIX_SHARES):
            if (score := estimate.score - math.log(len(scores))) > 0:
                return [Estimate(estimate.modulation, score)]
    return []
