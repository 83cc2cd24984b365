"""OFDM bursts: DJI's, with Zadoff-Chu references, and 802.11's, with training fields."""

import math
from functools import cache

import numpy as np
from scipy import fft

from rotorwave.dsp.types import Doubles, Samples
from rotorwave.links.codes import zadoff_chu
from rotorwave.links.schema import Ofdm, WifiOfdm
from rotorwave.simulation.waveforms.sample_clock import Message, SampleClock, phasor, random_signs

# IEEE 802.11's training sequences on subcarriers -26 to 26, and its pilots.
_SHORT_TRAINING = "00+000-000+000-000-000+0000000-000-000+000+000+000+00"
_LONG_TRAINING = "++--++-+-++++++--++-+-++++0+--++-+-+-----++--+-+-++++"
_PILOT_SUBCARRIERS = np.array([-21, -7, 7, 21])
_PILOT_SIGNS = np.array([1, 1, 1, -1])
_WIFI_HEADER_SYMBOLS = 5


def modulate_ofdm(waveform: Ofdm, grid: SampleClock, message: Message) -> Samples:
    useful_s = 1 / waveform.subcarrier_spacing_hz
    # The slack stops the long prefixes from counting as one more symbol.
    count = max(1, math.ceil(message.duration_s / (useful_s + waveform.prefix_s) - 0.1))
    prefixes_s = np.full(count, waveform.prefix_s)
    long_symbols = [at for at in waveform.long_prefix_symbols if -count <= at < count]
    prefixes_s[long_symbols] = waveform.long_prefix_s
    ends_s = np.cumsum(prefixes_s + useful_s)

    symbols = _random_qam((count, waveform.subcarriers), waveform.qam_orders, message.payload_rng)
    roots = waveform.reference_roots or (_product_root(waveform.subcarriers, message.device_seed),)
    references = [zadoff_chu(root, length=waveform.subcarriers) for root in roots]
    for index, at in enumerate(waveform.reference_symbols):
        if -count <= at < count:
            symbols[at] = references[index % len(references)]
    return _sum_subcarriers(
        symbols,
        grid,
        spacing_hz=waveform.subcarrier_spacing_hz,
        starts_s=ends_s - useful_s - prefixes_s,
        origins_s=ends_s - useful_s,
    )


def modulate_wifi_ofdm(waveform: WifiOfdm, grid: SampleClock, message: Message) -> Samples:
    rng, middle = message.payload_rng, waveform.subcarriers // 2
    symbol_s = 1 / waveform.subcarrier_spacing_hz + waveform.prefix_s
    count = max(_WIFI_HEADER_SYMBOLS + 1, math.ceil(message.duration_s / symbol_s))
    symbols = _random_qam((count, waveform.subcarriers), waveform.qam_orders, rng)

    # Every generation opens with 802.11a's header, on 52 subcarriers of each 20 MHz.
    header = symbols[:_WIFI_HEADER_SYMBOLS]
    header[:] = 0
    legacy = np.zeros((_WIFI_HEADER_SYMBOLS, 53), np.complex64)
    legacy[0:2] = _signs(_SHORT_TRAINING) * (1 + 1j) * math.sqrt(13 / 6)
    legacy[2:4] = _signs(_LONG_TRAINING)
    legacy[4] = random_signs(53, rng)
    copies = (waveform.subcarriers + 11) // 64
    for center in middle + 32 * np.arange(1 - copies, copies, 2):
        header[:, center - 26 : center + 27] = legacy
    symbols[4:, middle + _PILOT_SUBCARRIERS] = np.outer(random_signs(count - 4, rng), _PILOT_SIGNS)

    # Each training field runs through two symbol times without a break.
    starts_s = symbol_s * np.arange(count, dtype=np.float64)
    origins_s = starts_s + waveform.prefix_s
    origins_s[0:2] = 0
    origins_s[2:4] = starts_s[2] + 2 * waveform.prefix_s
    return _sum_subcarriers(
        symbols,
        grid,
        spacing_hz=waveform.subcarrier_spacing_hz,
        starts_s=starts_s,
        origins_s=origins_s,
    )


@cache
def _signs(pattern: str) -> Doubles:
    return np.array(["-0+".index(sign) - 1.0 for sign in pattern])


def _product_root(length: int, device_seed: int) -> int:
    root = length // 8 + device_seed % (length // 4)
    while math.gcd(root, length) != 1:
        root += 1
    return root


def _random_qam(
    shape: tuple[int, int], orders: tuple[int, ...], rng: np.random.Generator
) -> Samples:
    """Points of unit mean power from one of the square constellations."""
    order = orders[rng.integers(len(orders))]
    side = math.isqrt(order)
    levels = rng.integers(side, size=(*shape, 2), dtype=np.uint8).astype(np.float32)
    levels -= (side - 1) / 2
    levels *= math.sqrt(6 / (order - 1))
    return levels.view(np.complex64)[..., 0]


def _sum_subcarriers(
    symbols: Samples, grid: SampleClock, *, spacing_hz: float, starts_s: Doubles, origins_s: Doubles
) -> Samples:
    """Evaluate symbols of shape (symbols, subcarriers) exactly at the grid's instants.

    Each symbol sounds from its start to the next one's, with phases that refer to its origin;
    starting before the origin is what makes the cyclic prefix. The grid's rate is no multiple of
    the spacing, so a chirp-z transform stands in for the inverse FFT.
    """
    width, middle = symbols.shape[1], symbols.shape[1] // 2
    firsts = np.ceil((starts_s - grid.first_s) * grid.rate_hz).astype(int).clip(0, grid.count)
    firsts[0] = 0
    lengths = np.diff(firsts, append=grid.count)
    longest = int(lengths.max())
    size = fft.next_fast_len(longest + width - 1)

    chirp = phasor(0.5 * spacing_hz / grid.rate_hz * np.arange(-middle, longest + middle) ** 2)
    lags = spacing_hz * (grid.first_s + firsts / grid.rate_hz - origins_s)
    weights = phasor(np.outer(lags.astype(np.float32), np.arange(-middle, middle + 1, dtype="f4")))
    weights *= symbols
    weights *= chirp[:width] / math.sqrt(width - 1)
    weights[:, middle] = 0

    spectra = fft.fft(weights, size)
    spectra *= fft.fft(chirp.conj(), size)
    rows = fft.ifft(spectra, overwrite_x=True)[:, width - 1 : width - 1 + longest]
    rows *= chirp[middle : middle + longest]
    return rows[np.arange(longest) < lengths[:, None]]
