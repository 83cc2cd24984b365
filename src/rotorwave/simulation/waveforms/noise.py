"""Band-limited noise, which stands in for a modulation that is not known."""

import math

import numpy as np
from scipy import fft

from rotorwave.dsp.types import Samples
from rotorwave.links.schema import Unknown
from rotorwave.simulation.waveforms.sample_clock import Message, SampleClock


def modulate_noise(_: Unknown, grid: SampleClock, message: Message) -> Samples:
    size = fft.next_fast_len(grid.count)
    inside = np.abs(fft.fftfreq(size, 1 / grid.rate_hz)) <= message.bandwidth_hz / 2
    count = int(inside.sum())
    spectrum = np.zeros(size, np.complex64)
    values = message.payload_rng.standard_normal(2 * count, np.float32).view(np.complex64)
    spectrum[inside] = values / math.sqrt(2 * count)
    return fft.ifft(spectrum, norm="forward", overwrite_x=True)[: grid.count]
