"""Bursts whose Zadoff-Chu symbols have roots that vary, such as the 10-symbol DroneID burst.

In such a symbol the phase step from one subcarrier to the next grows evenly, by the root. So the
steps form a tone, whatever the delay and carrier offset, and one FFT tries every root. Any echo
or prefix makes such a tone too, so the root is then checked against its whole sequence.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy

from rotorwave.detection.bursts.burst import Burst
from rotorwave.detection.bursts.grid import Batch, read_batches
from rotorwave.dsp.types import Samples
from rotorwave.links.codes import zadoff_chu
from rotorwave.links.schema import Ofdm

# That a symbol of data passes, at any root and delay. A burst needs several.
FALSE_SYMBOL_CHANCE = 1e-6
# The share of a strong symbol's power that must match. Echoes and the band's edge take the rest.
_LEAST_SHARE = 0.1
_LEAST_SYMBOLS = 4


class Roots(NamedTuple):
    """``start_s`` is the burst's. ``support`` is the weakest symbol's score over what is needed."""

    start_s: float
    roots: tuple[int, ...]
    support: float


def has_varying_roots(waveform: Ofdm) -> bool:
    """Whether reference symbols of unknown roots come side by side, as no mobile network's do."""
    symbols = set(waveform.reference_symbols)
    return (
        not waveform.reference_roots
        and len(symbols) >= _LEAST_SYMBOLS
        and all(n >= 0 and {n - 1, n + 1} & symbols for n in symbols)
    )


def find_roots(
    burst: Burst, batches: tuple[Batch, ...], waveform: Ofdm, sample_rate_hz: float
) -> Roots | None:
    count, spacing_hz = waveform.subcarriers, waveform.subcarrier_spacing_hz
    size = 2 ** math.ceil(math.log2(1.1 * count))
    prefix, rate_hz = round(waveform.prefix_s * size * spacing_hz), size * spacing_hz
    period = size + prefix
    symbols = math.ceil(burst.duration_s * rate_hz / period) + 1
    start = round((burst.start_s - period / 2 / rate_hz) * sample_rate_hz)
    length = scipy.fft.next_fast_len(math.ceil((symbols + 2) * period * sample_rate_hz / rate_hz))
    samples = _baseband(
        read_batches(batches, start, start + length), burst, sample_rate_hz, rate_hz
    )

    # The prefixes give the symbols' timing, and the carrier's offset from the subcarriers' grid.
    echoes = samples[: symbols * period].conj() * samples[size:][: symbols * period]
    folded = echoes.reshape(symbols, period).sum(axis=0)
    running = np.concatenate([[0], folded, folded[:prefix]]).cumsum()
    sums = running[prefix:-1] - running[:period]
    first = int(np.abs(sums).argmax())
    useful = samples[first:][: symbols * period].reshape(symbols, period)[:, prefix // 2 :][
        :, :size
    ]
    turned = useful * np.exp(-1j * np.angle(sums[first]) / size * np.arange(size)).astype("c8")
    carriers = scipy.fft.fft(turned)[:, np.arange(count) - count // 2]
    # An interferer then weighs no more than any other few subcarriers.
    carriers /= np.maximum(np.abs(carriers), 2 * np.abs(carriers).mean(axis=1)[:, None] + 1e-30)
    steps = carriers[:, 1:] * carriers[:, :-1].conj()
    roots = 1 + np.abs(scipy.fft.ifft(steps, count))[:, 1:].argmax(axis=1)
    matched = carriers * np.conj([zadoff_chu(root, length=count) for root in roots.tolist()])
    scores = np.square(np.abs(scipy.fft.fft(matched, 2 * size)).max(axis=1))
    scores /= np.square(np.abs(carriers)).sum(axis=1) + 1e-30

    needed = math.log(count * 2 * size / FALSE_SYMBOL_CHANCE)
    least = max(needed, _LEAST_SHARE * count * burst.snr / (1 + burst.snr))
    shown = set(np.flatnonzero(scores > least).tolist())
    paired = sorted(n for n in shown if {n - 1, n + 1} & shown)
    # 5G may send two pairs, but all of one root.
    if len(paired) < len(waveform.reference_symbols) or len(set(roots[paired])) < 2:
        return None
    lead_in = first + (paired[0] - min(waveform.reference_symbols)) * period
    return Roots(
        start / sample_rate_hz + lead_in / rate_hz,
        tuple(roots[paired].tolist()),
        float(scores[paired].min() / needed),
    )


def _baseband(samples: Samples, burst: Burst, from_hz: float, to_hz: float) -> Samples:
    """The burst's band alone, centred, at another rate and of about unit power."""
    spectrum, bin_hz = scipy.fft.fft(samples), from_hz / len(samples)
    moved = np.zeros(round(to_hz / bin_hz), np.complex64)
    half = min(round(burst.width_hz / 2 / bin_hz), (len(moved) - 1) // 2)
    offsets = np.arange(-half, half)
    moved[offsets] = spectrum.take(offsets + round(burst.center_hz / bin_hz), mode="wrap")
    return scipy.fft.ifft(moved / (np.abs(moved).mean() + 1e-30), norm="ortho")
