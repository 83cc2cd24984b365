"""Sequences that standards fix, which the simulator sends and the detector looks for."""

from functools import cache

import numpy as np

from rotorwave.dsp.types import Floats, Samples

# IEEE 802.15.4's chips for the nibble 0, from which the other fifteen follow.
_ZIGBEE_CHIPS = "11011001110000110101001000101110"
BARKER = np.array([1, -1, 1, 1, -1, 1, 1, 1, -1, -1, -1], np.float32)


@cache
def zigbee_codes() -> Floats:
    """The 32 chips, ±1, of each of the 16 nibbles."""
    first = np.array([2 * int(chip) - 1 for chip in _ZIGBEE_CHIPS], np.float32)
    rotations = np.array([np.roll(first, 4 * nibble) for nibble in range(8)])
    return np.vstack([rotations, rotations * np.tile(np.array([1, -1], np.float32), 16)])


def msk_tones(chips: Floats) -> Floats:
    """The tones, ±1, of the MSK signal that equals half-sine O-QPSK of these chips; one fewer."""
    tones = chips[:-1] * chips[1:]
    tones[1::2] *= -1
    return tones


def zadoff_chu(root: int, *, length: int) -> Samples:
    """The Zadoff-Chu sequence of odd ``length``."""
    n = np.arange(length)
    return np.exp(-1j * np.pi * root * n * (n + 1) / length).astype(np.complex64)
