"""Real recordings as another sitting might have given them. Training uses none of this code."""

import numpy as np
import scipy.signal
from scipy.ndimage import binary_closing, uniform_filter1d

MOST_SHIFT_HZ = 50e3
MOST_CLOCK_ERROR = 0.04
LEAST_SNR_DB = 7.0
PACKET_GAP_S = 8e-3


def other_sitting(samples: np.ndarray, rate_hz: float, rng: np.random.Generator) -> np.ndarray:
    """Another packet count, clock, carrier and level, through an 8-bit receiver of its own."""
    samples = samples - samples.mean()
    samples = _with_other_packet_count(samples, rate_hz, rng)
    up = round(200 * (1 + rng.uniform(-1, 1) * MOST_CLOCK_ERROR))
    samples = scipy.signal.resample_poly(samples, up, 200)
    turns = rng.uniform(-1, 1) * MOST_SHIFT_HZ / rate_hz * np.arange(len(samples))
    return _received(samples * np.exp(2j * np.pi * turns), rng)


def _levels(samples: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The power over time, and that of the noise and of the packets."""
    power = uniform_filter1d(abs(samples) ** 2, 32)
    return power, *np.quantile(power[power > 0], [0.15, 0.995])


def _with_other_packet_count(
    samples: np.ndarray, rate_hz: float, rng: np.random.Generator
) -> np.ndarray:
    """From one packet to twice as many, each with the pause before it, after a new lead-in."""
    power, noise, peak = _levels(samples)
    gap = round(PACKET_GAP_S * rate_hz)
    on = binary_closing(power[::16] > np.sqrt(noise * peak), np.ones(gap // 16))
    ends = 16 * np.flatnonzero(on[:-1] & ~on[1:]) + gap // 2
    pieces = np.split(samples, ends)
    if len(pieces) > 2:
        first, count = rng.integers(len(ends)), rng.integers(1, 2 * len(ends) + 1)
        pieces = [*(pieces[(first + n) % len(ends)] for n in range(count)), pieces[-1]]
    lead_in = pieces[-1][::-1][: rng.integers(round(0.05 * rate_hz))]
    joined = np.concatenate([lead_in, *pieces])
    # Some packets are only a pulse long, and a capture would hold more than that.
    return joined if np.count_nonzero(_levels(joined)[0] > peak / 2) > 0.01 * rate_hz else samples


def _received(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    power, noise, peak = _levels(samples)
    if rng.random() < 0.25:
        # Nearer: the old noise is turned down between the pulses.
        samples = samples * np.clip(1 - 2 * noise / np.maximum(power, 1e-12), 0.03, 1)
        added = noise * 10 ** (-rng.uniform(3, 12) / 10)
    else:
        spare_db = max(0, 10 * np.log10(peak / noise) - LEAST_SNR_DB)
        added = noise * 10 ** (rng.uniform(0, spare_db) / 10) - 0.9 * noise
    hiss = rng.normal(0, np.sqrt(added / 2), 2 * len(samples)).view(complex)
    samples = scipy.signal.lfilter([1, rng.uniform(0, 0.3)], 1, samples + hiss)
    # From 15 dB under full scale to 6 dB over it.
    samples *= 10 ** (rng.uniform(-15, 6) / 20) / np.sqrt(peak)
    samples += rng.normal(0, 0.005, 2).view(complex)
    steps = np.clip(np.round(127.5 * samples.view(float) + 127.5), 0, 255)
    return ((steps - 127.5) / 127.5).astype(np.float32).view(np.complex64)
