"""Modulators. Each takes a length and a generator, and returns samples with their rate."""

import numpy as np
from scipy import fft, ndimage

BARKER = [1, -1, 1, 1, -1, 1, 1, 1, -1, -1, -1]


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


def direct_sequence(length_s, rng):
    """802.11b at 2 Mb/s."""
    chips = np.outer(1j ** rng.integers(4, size=int(length_s * 1e6)), BARKER).ravel()
    return ndimage.gaussian_filter1d(np.repeat(chips, 3), 0.9), 33e6


def on_off(length_s, rng, *, baud, preamble=()):
    """Manchester-coded pulses, which is also pulse-position modulation. ``baud`` counts chips."""
    bits = rng.integers(2, size=int(length_s * baud / 2))
    chips = np.column_stack([bits, 1 - bits]).ravel().astype(float)
    chips[: len(preamble)] = preamble
    return ndimage.gaussian_filter1d(np.repeat(chips, 6), 0.7), 6 * baud


def qam(shape, rng, order=4):
    """Random symbols of unit mean power."""
    side = round(order**0.5)
    levels = (2 * np.arange(side) - side + 1) / (2 * (order - 1) / 3) ** 0.5
    points = (levels + 1j * levels[:, None]).ravel().astype(np.complex64)
    return points[rng.integers(order, size=shape, dtype=np.uint8)]


def zadoff_chu(root, length):
    n = np.arange(length)
    return np.exp(-1j * np.pi * root * n * (n + 1) / length)


def symbols(values, carriers, size, guards):
    """OFDM symbols end to end, one for each row of ``values``, with cyclic prefixes."""
    grid = np.zeros((len(values), size), np.complex64)
    grid[:, carriers] = values
    rows = fft.ifft(grid, norm="forward")
    if np.isscalar(guards):
        return np.hstack([rows[:, -guards:], rows]).ravel()
    return np.concatenate([x for s, g in zip(rows, guards, strict=True) for x in (s[-g:], s)])


def ofdm(length_s, rng, *, spacing_hz, carriers, prefix=9 / 128, pilots=0):
    size = 2 ** int(np.ceil(np.log2(1.15 * carriers)))
    guard = round(prefix * size)
    count = max(1, round(length_s * spacing_hz * size / (size + guard)))
    used = np.r_[-(carriers // 2) : 0, 1 : carriers // 2 + 1]
    grid = np.zeros((count, size), complex)
    grid[:, used] = 1j ** rng.integers(4, size=(count, len(used)))
    if pilots:
        grid[::2, used[::pilots]] = 1.3 * np.sign(np.sin(used[::pilots] ** 2.0))
    return symbols(grid[:, used], used, size, guard), size * spacing_hz


def droneid(length_s, rng, *, roots=((-6, 600), (-4, 147))):
    """``roots`` are the Zadoff-Chu symbols, as (places, root). A root of None is drawn anew."""
    count = round(length_s * 14e3)
    values = 1j ** rng.integers(4, size=(count, 601))
    for rows, root in roots:
        values[rows] = zadoff_chu(root or rng.integers(1, 601), 601)
    values[:, 300] = 0
    guards = 72 if count == 10 else [80, *[72] * (count - 2), 80]
    return symbols(values, np.arange(-300, 301), 1024, guards), 15.36e6


def lora(length_s, rng, *, factor, width_hz, preamble=10, downchirps=2):
    """Semtech's radios send 2.25 ``downchirps`` after the preamble and two sync symbols."""
    chips, first, whole = 2**factor, preamble + 2, int(np.ceil(downchirps))
    shifts = rng.integers(chips, size=int(length_s * width_hz / chips + whole - downchirps) + 1)
    shifts[:preamble] = 0
    if whole > downchirps:
        shifts[preamble : first + whole] = [8, 16, *[0] * whole]
    sweep = (np.arange(2 * chips) / 2 + shifts[:, None]) % chips / chips - 0.5
    sweep[first : first + whole] *= -1
    sweep = np.delete(
        sweep, np.s_[round(2 * chips * (first + downchirps)) : 2 * chips * (first + whole)]
    )
    return np.exp(1j * np.pi * np.cumsum(sweep))[: int(2 * length_s * width_hz)], 2 * width_hz


def video(length_s, rng, *, line_hz, swing_hz):
    """A picture of drifting bars. Whole lines only, with a pause in the picture each field."""
    lines, x = np.arange(int(length_s * line_hz) + 1)[:, None], np.arange(1024) / 1024
    bars = np.sin(rng.uniform(5, 30) * x + lines / rng.uniform(30, 300)).astype(np.float32)
    level = np.where((x > 0.16) & (x < 0.97) & (lines % 287 > 20), 0.62 + 0.3 * bars, 0.3)
    level[:, :76] = 0
    turns = np.cumsum(level - level.mean(), dtype=float) * (swing_hz / (1024 * line_hz))
    return np.exp(2j * np.pi * (turns % 1).astype(np.float32)), 1024 * line_hz
