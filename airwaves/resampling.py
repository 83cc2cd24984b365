"""Bringing a wave to a receiver's rate and to its place in the band."""

import numpy as np
from scipy import fft

# The share of the sample rate, either side of the centre, that the receiver's filter passes.
PASSBAND = 0.48


def _size(wave, wave_rate_hz, rate_hz):
    return fft.next_fast_len(int(len(wave) * rate_hz / wave_rate_hz) + 64)


def resample(wave, wave_rate_hz, rate_hz, offset_hz):
    """The offset is rounded to a bin of the transform. What falls outside the passband is lost."""
    size = _size(wave, wave_rate_hz, rate_hz)
    own = max(len(wave), round(size * wave_rate_hz / rate_hz))
    shift, edge = round(offset_hz * size / rate_hz), int(np.ceil(PASSBAND * size)) - 1
    bins = np.arange(max(-(own // 2), -edge - shift), min((own + 1) // 2, edge - shift + 1))
    spectrum = np.zeros(size, np.complex64)
    spectrum[bins + shift] = fft.fft(wave, own, norm="forward")[bins]
    return fft.ifft(spectrum, norm="forward", overwrite_x=True)


def upconvert(wave, wave_rate_hz, rate_hz, offset_hz):
    """As `resample`, but quicker for narrow waves. Also returns the offset as it was rounded."""
    factor = int(rate_hz / (2 * wave_rate_hz))
    if factor < 4 or abs(offset_hz) + wave_rate_hz / 2 > PASSBAND * rate_hz:
        bin_hz = rate_hz / _size(wave, wave_rate_hz, rate_hz)
        return resample(wave, wave_rate_hz, rate_hz, offset_hz), round(offset_hz / bin_hz) * bin_hz
    # One matrix product does both the cubic interpolation and the mixing.
    coarse = resample(wave, wave_rate_hz, rate_hz / factor, 0)
    turn, between = 2j * np.pi * offset_hz / rate_hz, np.arange(factor)
    taps = np.vander(between / factor, 4) @ np.linalg.inv(np.vander([-1, 0, 1, 2]))
    taps = (taps.T * np.exp(turn * between)).astype(np.complex64)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(coarse, (1, 2)), 4)
    tone = np.exp(turn * factor * np.arange(len(coarse))).astype(np.complex64)
    return ((windows * tone[:, None]) @ taps).ravel(), offset_hz
