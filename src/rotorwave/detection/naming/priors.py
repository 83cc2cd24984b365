"""What a transmitter that no table lists is like. A match counts for as much as it is rare here.

Designers choose round figures, so a period of 10 ms or a rate of 1 MBd says less than one of
6.8 ms or 77 kBd. The shares are stated beliefs about the air; none is fitted to recordings.
"""

import math

from rotorwave.detection.measurements import Modulation

# Widths, lengths, periods and symbol rates each spread over about this many e-folds.
SPREAD = 6.0
# The share of transmitters whose period, rate or channel spacing is a round figure.
_ROUND_SHARE = 0.5
_ROUND_RATES_HZ = (9.6e3, 19.2e3, 38.4e3, 50e3, 100e3, 125e3, 200e3, 250e3, 500e3, 1e6, 2e6)
_KIND_SHARES = {
    "fsk": 0.5,
    "lora": 0.2,
    "ofdm": 0.2,
    "o-qpsk": 1e-3,
    "dsss": 1e-3,
    "fm-video": 1e-3,
    "swept-tone": 3e-3,
}
# The widths and spreading factors that LoRa chips are commonly set to.
_LORA_SETTINGS = 12
USUAL_GRID_HZ, _OTHER_GRID_SHARE = 1e6, 0.05
# Any one link's bands hold about this share of the transmitters.
IN_BAND_SHARE = 0.1
# How often a stated centre frequency is wrong, or a transmitter is outside its known bands.
OUT_OF_BAND_CHANCE = 0.01


def period_chance(period_s: float, tolerance: float) -> float:
    """That a period lies within the share ``tolerance`` of this one."""
    halves = period_s / 0.5e-3
    rate_hz = 1 / period_s
    is_round = abs(halves - round(halves)) < tolerance * halves or (
        abs(rate_hz / 50 - round(rate_hz / 50)) < tolerance * rate_hz / 50
    )
    # Round periods too are spread evenly over the octaves, so each is rarer the longer it is.
    step_s = 1e-3 if round(halves) % 2 == 0 else 0.3e-3
    as_round = min(step_s / period_s, 1) / SPREAD if is_round else 0.0
    return _ROUND_SHARE * as_round + (1 - _ROUND_SHARE) * 2 * tolerance / SPREAD


def modulation_chance(modulation: Modulation, tolerance: float) -> float:
    """That a transmitter has this modulation, with a rate within the share ``tolerance``."""
    share, near = _KIND_SHARES[modulation.kind], 2 * tolerance / SPREAD
    match modulation.kind:
        case "fsk":
            is_round = any(abs(modulation.rate_hz / hz - 1) < tolerance for hz in _ROUND_RATES_HZ)
            as_round = is_round / len(_ROUND_RATES_HZ)
            return share * (_ROUND_SHARE * as_round + (1 - _ROUND_SHARE) * near)
        case "ofdm":
            return share * near
        case "lora" if modulation.spreading_factor:
            return share / _LORA_SETTINGS
    return share


def grid_chance(spacing_hz: float) -> float:
    """That a hopper's channels lie whole steps of this grid apart."""
    steps = USUAL_GRID_HZ / spacing_hz
    if abs(steps - round(steps)) < 0.005 * steps:
        return _ROUND_SHARE
    if abs(1 / steps - round(1 / steps)) < 0.005:
        return max(_ROUND_SHARE * steps, _OTHER_GRID_SHARE)
    return _OTHER_GRID_SHARE


def gain(chance: float) -> float:
    return -math.log(min(chance, 1.0))
