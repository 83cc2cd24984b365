"""A burst's modulation, from whichever estimators its envelope and width allow."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from rotorwave.detection.bursts.burst import Burst
from rotorwave.detection.measurements import Modulation
from rotorwave.detection.waveforms import chirps, keying, ofdm
from rotorwave.detection.waveforms.snippet import Estimate, Snippet
from rotorwave.dsp.types import Samples

Estimator = Callable[[Snippet], list[Estimate]]

# An estimate of this score, a chance of one in 3,000, has shown its modulation.
SHOWN = 8.0
# Enough of a burst for any estimator, as time times width: at 0 dB, and however strong it is.
_SNIPPET_SIZES = (12_000, 1_200)
_MIN_SNIPPET_S, _USUAL_SNIPPET_S = 20e-6, (0.6e-3, 12e-3)
_MAX_SNIPPET_SAMPLES = 1 << 18
_WIDE_HZ = 3.5e6
# Of a strong burst that is wider than this, the middle tells all.
_ENOUGH_HZ, _STRONG = 6e6, 4.0
# Of a burst's power. On a steady signal, any wide burst that was boxed counts.
_CROSSING_SHARE, _FAINT = 0.3, 0.1
# Noise has a kurtosis of 2, and an estimate from a few runs scatters by this much.
_KURTOSIS_SCATTER = 0.6


def _numerology(spacing_hz: float, *prefix_shares: float) -> Estimator:
    return partial(ofdm.find_prefix, spacing_hz=spacing_hz, prefix_shares=prefix_shares)


# Folding over a known symbol is 10 dB more sensitive than a blind search, so the numerologies of
# 3GPP and 802.11 are always tried.
_3GPP = (_numerology(15e3, 9 / 128), _numerology(30e3, 9 / 128))
_WIFI = (_numerology(312.5e3, 1 / 4, 1 / 8), _numerology(78.125e3, 1 / 4, 1 / 8, 1 / 16))
# These know nothing of what they seek, and take this many times the samples.
_BLIND, _BLIND_LENGTHS = (ofdm.find_any_prefix, chirps.find_swept_tone), 8


class Analysis(NamedTuple):
    """``clear`` if the burst was strong and long enough that any modulation would have shown.

    ``decided_by`` is the estimator that left no doubt, which is worth trying first on the next.
    """

    estimates: tuple[Estimate, ...]
    clear: bool
    decided_by: Estimator | None = None


def analyse(
    burst: Burst,
    read: Callable[[int, int], Samples],
    *,
    sample_rate_hz: float,
    earliest_s: float,
    others: Sequence[Burst],
    thorough: bool,
    likely: Estimator | None,
) -> Analysis:
    """``read`` reaches back to ``earliest_s``. ``thorough`` takes more samples and estimators.

    The part of the burst that the ``others`` cross is left out.
    """
    thorough = thorough or likely in _BLIND
    start_s, stop_s = _clear_part(burst, earliest_s, others)
    size = _SNIPPET_SIZES[1] + _SNIPPET_SIZES[0] / max(burst.snr, 1)
    least_s = _USUAL_SNIPPET_S[0] * (1 if burst.snr > 2 else 2)
    wanted_s = min(max(size / burst.width_hz, least_s), _USUAL_SNIPPET_S[1])
    if stop_s - start_s < max(_MIN_SNIPPET_S, 32 / sample_rate_hz):
        return Analysis((), clear=False)

    def cut(duration_s: float) -> Snippet:
        start, duration_s = round(start_s * sample_rate_hz), min(duration_s, stop_s - start_s)
        count = min(round(duration_s * sample_rate_hz), _MAX_SNIPPET_SAMPLES)
        return Snippet(
            read(start, start + count),
            sample_rate_hz=sample_rate_hz,
            center_hz=burst.center_hz,
            width_hz=burst.width_hz,
            snr=burst.snr,
            enough_hz=_ENOUGH_HZ if burst.snr > _STRONG and duration_s > 3e-4 else math.inf,
        )

    snippet = cut(wanted_s)
    clear = burst.snr > 5 and snippet.duration_s * burst.width_hz > 300
    estimates: list[Estimate] = []
    # Wi-Fi crosses every other wide burst and shows in it, so it is never the first to be tried.
    likely = None if likely in _WIFI else likely
    for estimator in sorted(_estimators(snippet, thorough), key=lambda one: one is not likely):
        longer = estimator in _BLIND and stop_s - start_s > 1.5 * wanted_s
        found = estimator(cut(_BLIND_LENGTHS * wanted_s) if longer else snippet)
        found = [estimate for estimate in found if estimate.score > 0]
        if found and found[0].score > 2 * SHOWN and estimator is not keying.find_symbol_clock:
            return Analysis(tuple(found), clear, estimator)
        estimates += found
    # Chirps and codes have a symbol clock too.
    if any(one.score > SHOWN and one.modulation.kind != "fsk" for one in estimates):
        estimates = [one for one in estimates if one.modulation.kind != "fsk"]
    return Analysis(tuple(estimates), clear)


def _clear_part(burst: Burst, earliest_s: float, others: Sequence[Burst]) -> tuple[float, float]:
    """The longest stretch with no other burst of like power in the band. Earlier is better."""
    free_s, best = max(burst.start_s, earliest_s), (0.0, 0.0)
    crossing = sorted(
        (other.start_s, other.stop_s)
        for other in others
        if other.start_s < burst.stop_s
        and other.stop_s > free_s
        and other is not burst
        and other.snr * (min(other.high_hz, burst.high_hz) - max(other.low_hz, burst.low_hz))
        > _CROSSING_SHARE * (_FAINT if burst.steady else max(burst.snr, 1)) * burst.width_hz
    )
    for start_s, stop_s in [*crossing, (burst.stop_s, burst.stop_s)]:
        if start_s - free_s > 1.5 * (best[1] - best[0]):
            best = free_s, start_s
        free_s = max(free_s, stop_s)
    return best


def _estimators(snippet: Snippet, thorough: bool) -> Sequence[Estimator]:
    """Noise raises a constant envelope's kurtosis from 1 toward 2, and OFDM's is 2 throughout."""
    kurtosis, wide = snippet.kurtosis, snippet.width_hz > _WIDE_HZ
    constant = kurtosis < 2 - snippet.signal_share**2 + _KURTOSIS_SCATTER
    noise_like = abs(kurtosis - 2) < _KURTOSIS_SCATTER
    estimators: list[Estimator] = []
    if noise_like:
        estimators += [*_3GPP, *_WIFI] if wide else [*_3GPP, _WIFI[1]]
    elif constant and kurtosis > (2.07 if thorough else 2.15) - snippet.signal_share**2:
        # A phone spreads its data over the subcarriers to steady the envelope, but not wholly.
        estimators += _3GPP
    if wide and (noise_like or constant):
        estimators += [keying.find_barker_code]
    if constant and not wide:
        estimators += [chirps.find_chirps, keying.find_zigbee_code]
    if constant and (thorough or not wide):
        estimators += [keying.find_symbol_clock]
    if thorough:
        # First, since it finds what fills the burst and not a packet that crosses it.
        estimators = [ofdm.find_any_prefix] * noise_like + estimators
        estimators += [chirps.find_swept_tone]
    return estimators


class Vote(NamedTuple):
    """``significance`` is the summed score of the ``bursts`` that showed the modulation.

    ``peak`` is the best one's.
    """

    modulation: Modulation | None = None
    significance: float = 0.0
    bursts: int = 0
    peak: float = 0.0


def vote(analyses: Sequence[Analysis]) -> Vote:
    """The modulation that the bursts of one transmitter show together, if the evidence is enough.

    A faint sign in most of them counts as much as a plain one in a single burst.
    """
    estimates = [estimate for analysis in analyses for estimate in analysis.estimates]
    best = Vote()
    for estimate in sorted(estimates, key=lambda one: -one.score)[:4]:
        agreeing = [one for one in estimates if one.modulation.agrees_with(estimate.modulation)]
        # The blind search is not run on every burst, and needs a long stretch with no collision.
        blind = any(
            analysis.decided_by is ofdm.find_any_prefix and estimate in analysis.estimates
            for analysis in analyses
        )
        against = sum(
            ((analysis.clear and not blind) or any(one.score > SHOWN for one in analysis.estimates))
            and not any(one in agreeing for one in analysis.estimates)
            for analysis in analyses
        )
        # Scores are about exponential with mean 1 where there is nothing, so each pays that.
        total = sum(min(one.score, 2 * SHOWN) for one in agreeing) - (len(analyses) - 1)
        total -= SHOWN * against
        if total > max(best.significance, SHOWN):
            modulation = Modulation.median([one.modulation for one in agreeing])
            best = Vote(modulation, total, len(agreeing), max(one.score for one in agreeing))
    return best
