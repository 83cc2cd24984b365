"""Modulators. Each takes a length and a generator, and returns samples with their rate."""

import numpy as np
from scipy import fft, ndimage


def gaussian(count, rng):
    return (rng.standard_normal(2 * count, np.float32) * np.float32(0.5**0.5)).view(np.complex64)


def fsk(length_s, rng, *, baud, deviation_hz, bt=None, preamble=24, code=None):
    count = int(length_s * baud)
    bits = rng.choice([-1.0, 1.0], count)
    if code is None:
        bits[:preamble] = np.resize([1, -1], min(preamble, count))
    else:
        bits = np.outer(bits[: count // len(code) + 1], code).ravel()[:count]
    tones = np.repeat(bits, 6)
    if bt:
        tones = ndimage.gaussian_filter1d(tones, 6 * 0.1325 / bt)
    return np.exp(2j * np.pi * np.cumsum(tones) * deviation_hz / (6 * baud)), 6 * baud


def ofdm(length_s, rng, *, spacing_hz, carriers, prefix=9 / 128, pilots=0):
    size = 2 ** int(np.ceil(np.log2(1.15 * carriers)))
    guard = round(prefix * size)
    count = max(1, round(length_s * spacing_hz * size / (size + guard)))
    used = np.r_[-(carriers // 2) : 0, 1 : carriers // 2 + 1]
    grid = np.zeros((count, size), complex)
    grid[:, used] = 1j ** rng.integers(4, size=(count, len(used)))
    if pilots:
        grid[::2, used[::pilots]] = 1.3 * np.sign(np.sin(used[::pilots] ** 2.0))
    symbols = fft.ifft(grid)
    return np.hstack([symbols[:, -guard:], symbols]).ravel(), size * spacing_hz


def droneid(length_s, rng):
    count, n = 9 if length_s > 600e-6 else 8, np.arange(601)
    grid = np.zeros((count, 1024), complex)
    grid[:, n - 300] = 1j ** rng.integers(4, size=(count, 601))
    for row, root in ((-6, 600), (-4, 147)):
        grid[row, n - 300] = np.exp(-1j * np.pi * root * n * (n + 1) / 601)
    grid[:, 0] = 0
    guards = [80, *[72] * (count - 2), 80]
    parts = [np.r_[s[-g:], s] for s, g in zip(fft.ifft(grid), guards, strict=True)]
    return np.concatenate(parts), 15.36e6


def lora(length_s, rng, *, factor, width_hz):
    chips = 2**factor
    shifts = rng.integers(chips, size=int(length_s * width_hz / chips) + 1)
    shifts[:10] = 0
    sweep = (np.arange(2 * chips) / 2 + shifts[:, None]) % chips / chips - 0.5
    sweep[12:14] *= -1
    return np.exp(1j * np.pi * np.cumsum(sweep))[: int(2 * length_s * width_hz)], 2 * width_hz


def video(length_s, rng, *, line_hz, swing_hz):
    """A picture of drifting bars. Whole lines only, with a pause in the picture each field."""
    lines, x = np.arange(int(length_s * line_hz) + 1)[:, None], np.arange(1024) / 1024
    bars = np.sin(rng.uniform(5, 30) * x + lines / rng.uniform(30, 300)).astype(np.float32)
    level = np.where((x > 0.16) & (x < 0.97) & (lines % 287 > 20), 0.62 + 0.3 * bars, 0.3)
    level[:, :76] = 0
    turns = np.cumsum(level - level.mean(), dtype=float) * (swing_hz / (1024 * line_hz))
    return np.exp(2j * np.pi * (turns % 1).astype(np.float32)), 1024 * line_hz
