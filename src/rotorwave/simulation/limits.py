"""The ranges that the simulator's settings must lie in."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from rotorwave.core.errors import InputError
from rotorwave.core.units import format_hz, format_rate


class Range(NamedTuple):
    name: str
    least: float
    most: float
    show: Callable[[float], str] = str

    def check(self, value: float) -> None:
        if not self.least <= value <= self.most:
            raise InputError(
                f"The {self.name} is {self.show(value)}. "
                f"Give one from {self.show(self.least)} to {self.show(self.most)}."
            )


SAMPLE_RATE_HZ = Range("sample rate", 250e3, 125e6, format_rate)
CENTER_FREQUENCY_HZ = Range("centre frequency", 1e6, 100e9, format_hz)
DURATION_S = Range("duration", 1e-4, 86_400, "{:g} s".format)
# Above this, the noise would sink below the last bit of the converter.
SNR_DB = Range("SNR", -60, 50, "{:g} dB".format)
CLOCK_ERROR_PPM = Range("clock error", -200, 200, "{:g} ppm".format)
PASSBAND = Range("passband", 0.1, 0.95)
BITS = Range("number of bits", 2, 24)
RUNS = Range("number of runs", 1, 10_000)
SEED = Range("seed", 0, 2**63)


def check_choice(value: str, choices: Collection[str], *, name: str) -> None:
    if value not in choices:
        raise InputError(f"{value!r} is not a known {name}. Use one of {', '.join(choices)}.")
