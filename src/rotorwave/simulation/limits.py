"""The ranges that the simulator's settings must lie in."""

from collections.abc import Collection

from rotorwave.core.errors import InputError

SAMPLE_RATE_HZ = (250e3, 125e6)
CENTER_FREQUENCY_HZ = (1e6, 100e9)
DURATION_S = (1e-5, 86_400.0)
# Above this, the noise would sink below the last bit of the converter.
SNR_DB = (-60.0, 50.0)
RUNS = (1, 10_000)
SEED = (0, 2**63)


def check_range(value: float, limits: tuple[float, float], *, name: str, unit: str = "") -> None:
    least, most = limits
    if not least <= value <= most:
        raise InputError(
            f"The {name} is {value:g}{unit}. Give one from {least:g} to {most:g}{unit}."
        )


def check_choice(value: str, choices: Collection[str], *, name: str) -> None:
    if value not in choices:
        raise InputError(f"{value!r} is not a known {name}. Use one of {', '.join(choices)}.")
