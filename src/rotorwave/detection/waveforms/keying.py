"""Single-carrier signals: the symbol clock of FSK, and the codes of 802.15.4 and 802.11b."""

import math

import numpy as np
import scipy.fft

from rotorwave.detection.measurements import Modulation
from rotorwave.detection.waveforms.snippet import Estimate, Snippet, line_spectrum, peak_place
from rotorwave.dsp.types import Floats, Samples
from rotorwave.links.codes import BARKER, msk_tones, zigbee_codes

_MIN_SYMBOLS = 40
# Of the symbol rate. A tone or a pulse train has lines too, but does not swing.
_MIN_DEVIATION = 0.1
# Two places in a spectrum with no lines sum to this about once in a thousand times.
_HARMONICS_SCORE, _MAX_HARMONIC = 12.0, 6
_MAX_SAMPLES = 6000
# Samples to a hertz of width. The fastest keying is about 1.7 times its width, with 2.4 samples.
_OVERSAMPLING = 4
# Half a symbol is the best lag, so each of these (in samples) serves two octaves of rates.
_LAGS = (2, 8)
_MAX_WIDENING = 2.5
_ZIGBEE_CHIP_RATE_HZ, _WIFI_CHIP_RATE_HZ = 2e6, 11e6
# A clean ZigBee symbol matches its code by 0.9, and random tones match one by 0.45.
_MIN_CODE_MATCH = 0.6
_CODE_SYMBOLS = 12


def find_symbol_clock(snippet: Snippet) -> list[Estimate]:
    """FSK's frequency is furthest from the carrier in mid-symbol, which makes a spectral line."""
    # A box holds only the top of a gently keyed signal, whose skirts are of use if it is strong.
    width_hz = snippet.width_hz * min(max(snippet.snr / 4, 1) ** 0.5, _MAX_WIDENING)
    bins = snippet.band(1.3 * width_hz)
    count = scipy.fft.next_fast_len(
        round(_OVERSAMPLING * width_hz * snippet.duration_s) + 2, real=True
    )
    rate_hz = count / snippet.duration_s
    if count < 3 * _MIN_SYMBOLS:
        return []
    kept = scipy.fft.prev_fast_len(min(count - max(_LAGS), _MAX_SAMPLES), real=True)
    samples = snippet.in_time(bins, count)[: kept + max(_LAGS)]
    samples *= np.exp(-1j * np.angle(np.vdot(samples[:-1], samples[1:])) * np.arange(len(samples)))
    lines = np.zeros(kept + 1, np.float32)
    for lag in _LAGS:
        swing = _swing(samples, lag)[:kept]
        # Clicks of the discriminator would drown the line.
        swing = np.minimum(swing, 2 * np.median(swing[::4]))
        served = slice(
            max(2 * _MIN_SYMBOLS, kept // (4 * lag) * (lag < max(_LAGS))),
            min(2 * kept // lag, kept - 1),
        )
        lines[served] = np.maximum(lines[served], line_spectrum(swing)[served])
    if not lines.any():
        return []
    symbol_rate_hz = _fundamental(lines) * rate_hz / (2 * kept)
    lag = min(max(round(0.4 * rate_hz / symbol_rate_hz), 1), 3)
    deviation_hz = float(np.quantile(_swing(samples, lag), 0.65)) * rate_hz / (2 * np.pi * lag)
    if deviation_hz < _MIN_DEVIATION * max(symbol_rate_hz, snippet.width_hz / 2):
        return []
    modulation = Modulation("fsk", symbol_rate_hz=symbol_rate_hz, deviation_hz=deviation_hz)
    return [Estimate(modulation, float(lines.max()) - math.log(kept / 2))]


def _swing(samples: Samples, lag: int) -> Floats:
    turns = samples[lag:] * samples[:-lag].conj()
    return np.abs(np.angle(turns * turns.mean().conj()))


def _fundamental(lines: Floats) -> float:
    """The strongest line, or the one of which it is a harmonic, as sharp keying makes several."""
    at = int(lines.argmax())
    for harmonic in range(_MAX_HARMONIC, 1, -1):
        # A preamble makes a line at half the rate too, but none at one and a half times.
        places = (round(at * n / harmonic) for n in (1, 3 if harmonic == 2 else harmonic - 1))
        first, other = (float(lines[max(n - 1, 0) : n + 2].max(initial=0)) for n in places)
        both = min(first, other) > max(0.1 * first, harmonic + 1)
        if both and first + other > max(0.3 * lines[at], _HARMONICS_SCORE):
            return peak_place(lines, at) / harmonic
    return peak_place(lines, at)


def find_zigbee_code(snippet: Snippet) -> list[Estimate]:
    """As tones, all of 802.15.4's symbols are rotations of one sequence or of its negative."""
    chips = zigbee_codes()[0]
    code = np.repeat(msk_tones(np.append(chips, chips[0])), 2)
    bins = snippet.band(1.1 * _ZIGBEE_CHIP_RATE_HZ)
    count = round(2 * _ZIGBEE_CHIP_RATE_HZ * snippet.duration_s)
    symbols = min(count // len(code) - 2, 5 * _CODE_SYMBOLS) // _CODE_SYMBOLS * _CODE_SYMBOLS
    if symbols <= 0 or count < len(bins) or snippet.width_hz < _ZIGBEE_CHIP_RATE_HZ / 2:
        return []
    samples = snippet.in_time(bins, count)[: (symbols + 1) * len(code) + 2]
    tones = np.sin(np.angle(samples[2:] * samples[:-2].conj()))
    windows = np.lib.stride_tricks.sliding_window_view(tones - tones.mean(), len(code))[:-1:8]
    fits = scipy.fft.irfft(scipy.fft.rfft(windows) * scipy.fft.rfft(code).conj())
    norms = np.linalg.norm(windows, axis=1) * math.sqrt(len(code)) + 1e-20
    matches = np.abs(fits).max(axis=1) / norms
    by_phase = np.sort(matches.reshape(symbols // _CODE_SYMBOLS, _CODE_SYMBOLS, -1), axis=1)
    match = float(by_phase[:, _CODE_SYMBOLS // 2].max())
    if match < _MIN_CODE_MATCH:
        return []
    return [Estimate(Modulation("o-qpsk", symbol_rate_hz=_ZIGBEE_CHIP_RATE_HZ), 60 * match)]


def find_barker_code(snippet: Snippet) -> list[Estimate]:
    """Every 802.11b packet opens with symbols that are the same code but for their phase."""
    symbol_rate_hz = _WIFI_CHIP_RATE_HZ / len(BARKER)
    if snippet.duration_s * symbol_rate_hz < _MIN_SYMBOLS:
        return []
    samples = snippet.flat_samples
    rate_hz = len(samples) / snippet.duration_s
    # Comparing neighbours, unlike despreading, works wherever the carrier lies in the box.
    lag = round(rate_hz / symbol_rate_hz)
    kept = scipy.fft.prev_fast_len(min(len(samples) - 2 * lag, 180 * lag), real=True)
    running = np.cumsum(samples[lag : kept + 2 * lag] * samples[: kept + lag].conj())
    lines = line_spectrum(np.abs(running[lag:] - running[:-lag]))
    at = round(symbol_rate_hz * 2 * kept / rate_hz)
    score = float(lines[at - 1 : at + 2].max(initial=0)) - 1
    return [Estimate(Modulation("dsss", symbol_rate_hz=_WIFI_CHIP_RATE_HZ), score)]
