"""Wi-Fi at a chosen duty, with the preambles and resource units of IEEE 802.11."""

from functools import partial

import numpy as np

from airwaves.random_links import log_uniform
from airwaves.transmitter import device
from airwaves.waveforms import direct_sequence, qam, symbols

CHANNELS_MHZ = range(2412, 2473, 5)
_LEGACY = np.r_[-26:0, 1:27]
_SHORT_TRAINING = "+-+--+--++++"
_LONG_TRAINING = "++--++-+-++++++--++-+-+++++--++-+-+-----++--+-+-++++"
# The data symbols' transform size, prefix and subcarriers, at 20 MS/s.
_DATA = {
    "g": (64, 16, _LEGACY),
    "n": (64, 16, np.r_[-28:0, 1:29]),
    "ax": (256, 16, np.r_[-122:-1, 2:123]),
}
# The first subcarrier of each resource unit, by its number of tones.
_UNITS = {26: (-121, -95, -68, -42, 17, 43, 70, 96), 52: (-121, -68, 17, 70), 106: (-122, 17)}


def _signs(text):
    return np.array([[1 if sign == "+" else -1 for sign in text]])


def frame(length_s, rng, *, standard, tones=None):
    """The preamble fills the channel, also where the data keep to some ``tones``."""
    short = symbols(_signs(_SHORT_TRAINING) * (1 + 1j), np.r_[-24:0:4, 4:25:4], 64, 32) / 24**0.5
    long = symbols(_signs(_LONG_TRAINING), _LEGACY, 64, 32) / 52**0.5
    fields = rng.choice([-1, 1], ({"g": 1, "n": 5, "ax": 6}[standard], 52))
    head = np.r_[short, short[-64:], long, long[-64:], symbols(fields, _LEGACY, 64, 16) / 52**0.5]
    size, guard, carriers = _DATA[standard]
    if tones is not None:
        guard, carriers = 32, tones
    count = max(1, round((length_s * 20e6 - len(head)) / (size + guard)))
    values = qam((count, len(carriers)), rng, rng.choice([4, 16, 64])) / len(carriers) ** 0.5
    return np.concatenate([head, symbols(values, carriers, size, guard)], dtype=np.complex64), 20e6


def _station(air, snr_db, standard="g", tones=None):
    width_hz = 17e6 if tones is None else 78.125e3 * len(tones)
    return device(air, partial(frame, standard=standard, tones=tones), width_hz, snr_db)


def network(air, *, duty, snr_db=(8, 28), channel_mhz=None):
    """An access point and a client, on the air for ``duty`` of the time. At least half is seen."""
    rng = air.rng
    channel, standard = channel_mhz or air.channel_in_view(CHANNELS_MHZ, 0), rng.choice([*_DATA])
    levels_db = [(level, level) for level in rng.uniform(*snr_db, 2)]
    data = [_station(air, level, standard) for level in levels_db]
    legacy = [_station(air, level) for level in levels_db]
    beacon, beacon_s = legacy[0], rng.uniform(0.3e-3, 0.5e-3)
    if rng.random() < 0.5:
        beacon, beacon_s = device(air, direct_sequence, 17e6, levels_db[0]), 5 * beacon_s
    lengths_s = log_uniform(rng, 1e-4, 2e-3 if standard == "g" else 5.4e-3, 6)
    time_s, next_beacon_s, airtime_s = 0.0, rng.uniform(0, 0.1024), 0.0
    while time_s < air.duration_s:
        # A few frames contend for the channel, and then it rests until the duty is met.
        for _ in range(rng.geometric(0.4)):
            if time_s >= next_beacon_s:
                beacon(time_s, beacon_s, channel)
                time_s, airtime_s = time_s + beacon_s + 50e-6, airtime_s + beacon_s
                next_beacon_s += 0.1024
            sender, length_s = int(rng.random() < 0.25), lengths_s[rng.integers(6)]
            data[sender](time_s, length_s, channel)
            legacy[1 - sender](time_s + length_s + 16e-6, 32e-6, channel)
            time_s += length_s + 82e-6 + 9e-6 * rng.integers(16)
            airtime_s += length_s + 32e-6
        time_s += rng.uniform(0, 2) * max(0, airtime_s / duty - time_s)
        # The beacon does not wait for the next data.
        while next_beacon_s < time_s - beacon_s:
            beacon(next_beacon_s, beacon_s, channel)
            next_beacon_s, airtime_s = next_beacon_s + 0.1024, airtime_s + beacon_s
    return f"802.11{standard} on {channel} MHz"


def resource_units(air):
    """Wi-Fi 6 clients that answer a trigger frame at once, each in a slice of the channel."""
    rng = air.rng
    channel, size = air.channel_in_view(CHANNELS_MHZ, 0), rng.choice([26, 26, 52, 106])
    access_point, moves = _station(air, (-5, 25)), rng.random() < 0.6
    clients = [
        [_station(air, (level, level), "ax", first + np.arange(size)) for first in _UNITS[size]]
        for level in rng.uniform(8, 30, rng.integers(1, min(4, len(_UNITS[size])) + 1))
    ]
    lengths_s, units = log_uniform(rng, 3e-4, 3e-3, rng.choice([1, 3])), range(len(_UNITS[size]))
    period_s = rng.choice([4e-3, 5e-3, 8e-3, 10e-3, 20e-3])
    # A scheduled wake time is steady but for the contention; other triggers follow the traffic.
    steady = rng.random() < 0.5
    for time_s in air.ticks(period_s) if steady else air.arrivals(0.5 / period_s):
        time_s, length_s = time_s + 9e-6 * rng.integers(16), rng.choice(lengths_s)
        access_point(time_s, 72e-6, channel)
        for client, unit in zip(clients, rng.permutation(units) if moves else units, strict=False):
            client[unit](time_s + 88e-6, length_s, channel)
        access_point(time_s + length_s + 104e-6, 60e-6, channel)
    return f"{len(clients)} clients on {size} tones, {'steady' if steady else 'irregular'}"
