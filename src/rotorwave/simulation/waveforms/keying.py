"""Single-carrier keying: FSK, GFSK and MSK, with or without spreading, and 802.11b."""

import math
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rotorwave.dsp.types import Floats, Samples
from rotorwave.links.codes import BARKER, msk_tones, zigbee_codes
from rotorwave.links.schema import Fsk, WifiDsss
from rotorwave.simulation.waveforms.sample_clock import (
    Message,
    SampleClock,
    interpolate,
    phasor,
    random_signs,
)

_STEPS_PER_SYMBOL = 8
_STEPS_PER_CHIP = 4
_CHIP_REACH = 2


def modulate_fsk(waveform: Fsk, grid: SampleClock, message: Message) -> Samples:
    count = math.ceil(message.duration_s * waveform.symbol_rate_hz) + 4
    tones = np.repeat(_tones(waveform, count, message), _STEPS_PER_SYMBOL)
    if waveform.gaussian_bt is not None:
        tones = np.convolve(tones, _gaussian_pulse(waveform.gaussian_bt), "same")
    rate_hz = _STEPS_PER_SYMBOL * waveform.symbol_rate_hz
    cycles = np.cumsum(np.append(0.0, tones)) * (waveform.deviation_hz / rate_hz)
    return phasor(interpolate(cycles, grid, rate_hz=rate_hz))


def modulate_wifi_dsss(waveform: WifiDsss, grid: SampleClock, message: Message) -> Samples:
    count = math.ceil(message.duration_s * waveform.chip_rate_hz) + 1
    chips = _spread(BARKER, count, message.payload_rng)
    neighbours = sliding_window_view(np.pad(chips, _CHIP_REACH), 2 * _CHIP_REACH + 1)
    levels = (neighbours.copy() @ _chip_pulse()).ravel()
    samples = interpolate(levels, grid, rate_hz=_STEPS_PER_CHIP * waveform.chip_rate_hz)
    return (samples / math.sqrt(np.mean(samples**2))).astype(np.complex64)


def _tones(waveform: Fsk, count: int, message: Message) -> Floats:
    """+1 for the upper tone and -1 for the lower, for each of ``count`` symbols."""
    rng = message.payload_rng
    match waveform.spreading:
        case "barker-11":
            return _spread(BARKER, count, rng)
        case "pn-64":
            return _spread(random_signs(64, np.random.default_rng(message.device_seed)), count, rng)
        case "802.15.4":
            return _zigbee_tones(count, waveform.preamble_symbols, rng)
        case None:
            tones = random_signs(count, rng)
            tones[: waveform.preamble_symbols : 2] = 1
            tones[1 : waveform.preamble_symbols : 2] = -1
            return tones


def _spread(code: Floats, count: int, rng: np.random.Generator) -> Floats:
    return np.outer(random_signs(count // len(code) + 1, rng), code).ravel()[:count]


def _zigbee_tones(count: int, preamble_chips: int, rng: np.random.Generator) -> Floats:
    """The MSK tones that equal half-sine O-QPSK of the standard's chip sequences."""
    nibbles = rng.integers(16, size=count // 32 + 1)
    nibbles[: preamble_chips // 32] = 0
    return msk_tones(zigbee_codes()[nibbles].ravel()[: count + 1])


@cache
def _chip_pulse() -> Floats:
    """A chip without its side lobes, as the weight of each neighbour at each step of a chip."""
    steps = (np.arange(_STEPS_PER_CHIP) / _STEPS_PER_CHIP) - 0.5
    chips = steps - np.arange(-_CHIP_REACH, _CHIP_REACH + 1)[:, None]
    return (np.sinc(1.3 * chips) * np.exp(-0.5 * chips**2)).astype(np.float32)


@cache
def _gaussian_pulse(bandwidth_time: float) -> Floats:
    symbols = np.arange(-2 * _STEPS_PER_SYMBOL, 2 * _STEPS_PER_SYMBOL + 1) / _STEPS_PER_SYMBOL
    pulse = np.exp(-2 * (np.pi * bandwidth_time * symbols) ** 2 / math.log(2))
    return (pulse / pulse.sum()).astype(np.float32)
