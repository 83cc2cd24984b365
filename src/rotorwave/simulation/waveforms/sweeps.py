"""Signals that sweep in frequency: LoRa's chirps and a microwave oven's tone."""

import math

import numpy as np

from rotorwave.dsp.types import Samples
from rotorwave.links.schema import Lora, SweptTone
from rotorwave.simulation.waveforms.sample_clock import Message, SampleClock, interpolate, phasor

# The private-network sync word 0x12, as the two chirps that carry it.
_SYNC_CHIPS = (8, 16)
_DOWN_CHIRPS = 2.25
_USUAL_PACKET_SYMBOLS = 50
_JITTER_RATE_HZ = 2e6


def modulate_lora(waveform: Lora, grid: SampleClock, message: Message) -> Samples:
    """A preamble of plain up-chirps, the sync word, 2¼ down-chirps, then shifted up-chirps."""
    chips = 2 ** (waveform.spreading_factor or _spreading_factor_for(message))
    symbol_s = chips / message.bandwidth_hz
    down_from = waveform.preamble_symbols + len(_SYNC_CHIPS)
    count = max(math.ceil(message.duration_s / symbol_s), down_from) + 3
    shifts = message.payload_rng.integers(chips, size=count)
    shifts[: down_from + 3] = [*[0] * waveform.preamble_symbols, *_SYNC_CHIPS, 0, 0, 0]

    position = (grid.times_s() / symbol_s).clip(min=0)
    down_start, down_stop = np.searchsorted(position, [down_from, down_from + _DOWN_CHIRPS])
    position[down_stop:] += 3 - _DOWN_CHIRPS
    symbol = position.astype(int)
    begin = shifts[symbol] / chips
    sweep = (position - symbol + begin) % 1
    cycles = chips / 2 * (sweep * (sweep - 1) - begin * (begin - 1))
    cycles[down_start:down_stop] *= -1
    return phasor(cycles)


def _spreading_factor_for(message: Message) -> int:
    """The one at which a packet of the usual size lasts about as long as the message."""
    chips = message.duration_s * message.bandwidth_hz / _USUAL_PACKET_SYMBOLS
    return min(max(5, round(math.log2(chips))), 12)


def modulate_swept_tone(waveform: SweptTone, grid: SampleClock, message: Message) -> Samples:
    """Frequency and amplitude follow the mains; the tone is ragged as it starts and stops."""
    steps = math.ceil(message.duration_s * _JITTER_RATE_HZ) + 1
    drive = np.sin(np.linspace(0, np.pi, steps))
    jitter = (0.004 + 0.12 * (1 - drive) ** 16) * message.payload_rng.standard_normal(steps)
    frequency_hz = waveform.sweep_hz * (drive - 0.5 + jitter)
    amplitude = 0.5 + 0.5 * drive
    amplitude /= math.sqrt(np.mean(amplitude**2))
    cycles = np.cumsum(frequency_hz) / _JITTER_RATE_HZ
    samples = phasor(interpolate(cycles, grid, rate_hz=_JITTER_RATE_HZ))
    samples *= interpolate(amplitude, grid, rate_hz=_JITTER_RATE_HZ).astype(np.float32)
    return samples
