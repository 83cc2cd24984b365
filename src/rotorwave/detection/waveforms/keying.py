"""Single-carrier signals: the symbol clock of FSK, 802.11b's Barker code, and a bare tone."""

import math

import numpy as np
import scipy.fft

from rotorwave.core.units import format_rounded
from rotorwave.detection.waveforms.snippet import NOTHING, Finding, Snippet, line_spectrum
from rotorwave.dsp.types import Floats
from rotorwave.links.codes import BARKER, msk_tones, zigbee_codes

_MIN_SYMBOLS = 48
_SAMPLES_PER_SYMBOL = 4
# Radios make their symbol clock by division, and the table's rates are rounded.
_RATE_TOLERANCE = 0.004
_MAX_SYMBOLS = 1500
# A clean ZigBee symbol matches its code by 0.9, and random tones match one by 0.45.
_MIN_CODE_MATCH = 0.6
_CODE_SYMBOLS = 12
# Noise and OFDM have 2, and a constant envelope 1.
_MAX_KURTOSIS = 1.8
_TONE_FRAME_S = 16e-6
_TONE_SHARE = 0.75
_MIN_SWEEP_BINS = 3


def find_symbol_clock(snippet: Snippet, *, rate_hz: float) -> Finding:
    """FSK's frequency is furthest from the carrier in mid-symbol, which makes a spectral line."""
    if snippet.duration_s * rate_hz < _MIN_SYMBOLS:
        return NOTHING
    bins = snippet.band(1.3 * max(snippet.width_hz, rate_hz))
    wanted = max(len(bins), round(_SAMPLES_PER_SYMBOL * rate_hz * snippet.duration_s))
    count = scipy.fft.next_fast_len(wanted, real=True)
    sample_rate_hz = count / snippet.duration_s
    lag = max(1, round(0.5 * sample_rate_hz / rate_hz))
    kept = min(count - lag, round(_MAX_SYMBOLS * sample_rate_hz / rate_hz))
    kept = scipy.fft.prev_fast_len(kept, real=True)
    samples = snippet.in_time(bins, count)[: kept + lag]
    power = np.abs(samples) ** 2
    if not np.mean(power**2) < _MAX_KURTOSIS * np.mean(power) ** 2:
        return NOTHING
    turns = samples[lag:] * samples[:-lag].conj()
    angles = np.angle(turns * turns.mean().conj())
    swing = np.abs(angles)
    typical = float(np.median(swing))
    # Clicks of the discriminator would drown the line.
    lines = line_spectrum(np.minimum(swing, 2 * typical))
    score, found_hz = _line_near(lines, rate_hz, bin_hz=sample_rate_hz / (2 * kept))
    # Tones that turn by over a quarter cycle in the lag average to the opposite of the carrier.
    carrier = np.exp(1j * lag * np.angle(np.mean(samples[1:] * samples[:-1].conj())))
    if (turns.mean() * carrier.conjugate()).real < 0:
        typical = np.pi - typical
    deviation_hz = typical * sample_rate_hz / (2 * np.pi * lag)
    text = f"FSK, {format_rounded(found_hz, 'Bd')}, ±{format_rounded(deviation_hz, 'Hz', 2)}"
    return Finding(score, text, exclusive=False)


def find_zigbee_code(snippet: Snippet, *, rate_hz: float) -> Finding:
    """As tones, all of 802.15.4's symbols are rotations of one sequence or of its negative."""
    chips = zigbee_codes()[0]
    code = np.repeat(msk_tones(np.append(chips, chips[0])), 2)
    bins = snippet.band(1.1 * rate_hz)
    count = round(2 * rate_hz * snippet.duration_s)
    symbols = min(count // len(code) - 2, 5 * _CODE_SYMBOLS) // _CODE_SYMBOLS * _CODE_SYMBOLS
    if symbols <= 0 or count < len(bins):
        return NOTHING
    samples = snippet.in_time(bins, count)[: (symbols + 1) * len(code) + 2]
    tones = np.sin(np.angle(samples[2:] * samples[:-2].conj()))
    windows = np.lib.stride_tricks.sliding_window_view(tones - tones.mean(), len(code))[:-1:8]
    fits = scipy.fft.irfft(scipy.fft.rfft(windows) * scipy.fft.rfft(code).conj())
    norms = np.linalg.norm(windows, axis=1) * math.sqrt(len(code)) + 1e-20
    matches = (np.abs(fits).max(axis=1) / norms).reshape(
        symbols // _CODE_SYMBOLS, _CODE_SYMBOLS, -1
    )
    match = float(np.median(matches, axis=1).max())
    if match < _MIN_CODE_MATCH:
        return NOTHING
    return Finding(
        60 * match, f"O-QPSK, {format_rounded(rate_hz, 'chip/s')}, 802.15.4 chip sequences"
    )


def find_barker_code(snippet: Snippet, *, chip_rate_hz: float) -> Finding:
    """Every 802.11b packet opens with symbols that are the same code but for their phase."""
    symbol_rate_hz = chip_rate_hz / len(BARKER)
    if snippet.duration_s * symbol_rate_hz < _MIN_SYMBOLS:
        return NOTHING
    bins = snippet.flat_band
    count = scipy.fft.next_fast_len(len(bins), real=True)
    samples = snippet.in_time(bins, count)
    sample_rate_hz = count / snippet.duration_s
    # Comparing neighbours, unlike despreading, works wherever the carrier lies in the box.
    lag = round(sample_rate_hz / symbol_rate_hz)
    kept = scipy.fft.prev_fast_len(min(count - 2 * lag, 180 * lag), real=True)
    running = np.cumsum(samples[lag : kept + 2 * lag] * samples[: kept + lag].conj())
    alike = np.abs(running[lag:] - running[:-lag])
    score, _ = _line_near(line_spectrum(alike), symbol_rate_hz, bin_hz=sample_rate_hz / (2 * kept))
    return Finding(score, f"direct sequence, {format_rounded(symbol_rate_hz, 'Bd')}")


def find_swept_tone(snippet: Snippet) -> Finding:
    """A carrier that drifts but is not keyed: narrow at each instant, and near where it was."""
    bins = snippet.band(max(2 * snippet.width_hz, 2e6))
    count = scipy.fft.next_fast_len(len(bins), real=True)
    length = max(16, round(_TONE_FRAME_S * count / snippet.duration_s))
    frames = count // length
    if frames < 8:
        return NOTHING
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
        return NOTHING
    return Finding(float(min(frames, 40)), "swept tone")


def _line_near(lines: Floats, rate_hz: float, *, bin_hz: float) -> tuple[float, float]:
    """The score of the strongest line within the tolerance of ``rate_hz``, and its frequency."""
    reach = max(1, round(_RATE_TOLERANCE * rate_hz / bin_hz))
    first = round(rate_hz / bin_hz) - reach
    near = lines[first : first + 2 * reach + 1]
    if not len(near):
        return 0.0, rate_hz
    return float(near.max()) - math.log(1 + reach), (first + int(near.argmax())) * bin_hz
