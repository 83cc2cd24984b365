"""Narrow transmitters that are no drones, on their own channels, with typical figures."""

from functools import partial

import numpy as np

from airwaves.newer_links import chirps, keying
from airwaves.transmitter import device
from airwaves.waveforms import on_off

_NEAR_DB = 8, 32


def lorawan(air):
    """A busy gateway's nodes: on Europe's channels under 900 MHz, and on America's above."""
    rng, europe = air.rng, bool(air.center_hz < 900e6)
    channels = 867.1 + 0.2 * np.arange(8) if europe else 902.3 + 0.2 * np.arange(64)
    for time_s in air.arrivals(rng.choice([1, 3, 8])):
        factor = int(rng.choice([7, 7, 7, 8, 8, 9, 10, *[11, 12] * europe]))
        width_hz, channel = 125e3, air.channel_in_view(channels, 0)
        if not europe and rng.random() < 0.3:
            width_hz, channel = 500e3, 923.3 + 0.6 * rng.integers(8)
        count = 20.25 + 5 * np.ceil((8 * rng.integers(13, 52) + 44 - 4 * factor) / (4 * factor))
        device(air, *chirps(factor, width_hz, 8))(time_s, count * 2**factor / width_hz, channel)


def wireless_mbus(air):
    """A block of flats' meters, in modes T, C and S of EN 13757-4."""
    rng = air.rng
    modes = (100e3, 50e3, 12, 868.95), (100e3, 45e3, 8, 868.95), (32768, 50e3, 16, 868.3)
    for time_s in air.arrivals(rng.choice([2, 8, 25])):
        baud, deviation_hz, chips, channel = modes[rng.choice(3, p=[0.5, 0.4, 0.1])]
        send = device(air, *keying(baud, deviation_hz, bt=0, preamble=38))
        send(time_s, (48 + chips * rng.integers(25, 100)) / baud, channel)


def hopping_meters(air):
    """America's meters: on-off keyed reports, and a mesh that hops on a common slot clock."""
    rng = air.rng
    for time_s in air.arrivals(rng.choice([1, 8])):
        send = device(air, partial(on_off, baud=32768), 65e3)
        send(time_s, rng.choice([96, 96, 736]) / 16384, rng.uniform(910, 920))
    baud, spacing_mhz = [(50e3, 0.2), (100e3, 0.3), (150e3, 0.4)][rng.integers(3)]
    nodes = [device(air, *keying(baud, baud / 2, preamble=64)) for _ in range(rng.integers(2, 8))]
    channels, slot_s = np.arange(902.4, 927.7, spacing_mhz), rng.choice([0.02, 0.05, 0.1, 0.25])
    lengths_s, busy = np.minimum(8 * rng.integers(30, 250, 4) / baud, 0.6 * slot_s), rng.random()
    for time_s in air.ticks(slot_s):
        if rng.random() < 0.1 + 0.4 * busy:
            sender, receiver = rng.choice(len(nodes), 2, replace=False)
            time_s, length_s = time_s + rng.uniform(0, 0.2 * slot_s), rng.choice(lengths_s)
            nodes[sender](time_s, length_s, channel := rng.choice(channels))
            nodes[receiver](time_s + length_s + 1e-3, 160 / baud, channel)


def dect(air):
    """Cordless phones: a base's beacon or calls in 10 ms frames, answered half a frame later."""
    rng, wave = air.rng, keying(1.152e6, 288e3, preamble=16)
    channels = 1881.792 + 1.728 * np.arange(10)
    for _ in range(rng.integers(1, 4)):
        base, frames_s = device(air, *wave, _NEAR_DB), air.ticks(0.01)
        calls, length_s = rng.integers(3), rng.choice([424, 424, 744]) / 1.152e6
        for slot in 2 * rng.choice(6, max(1, calls), replace=False):
            handset, channel = device(air, *wave), air.channel_in_view(channels, 0)
            for time_s in frames_s + slot * 0.01 / 24:
                if calls and rng.random() < 0.003:
                    channel = rng.choice(channels)
                base(time_s, length_s if calls else 96 / 1.152e6, channel)
                if calls:
                    handset(time_s + 5e-3, length_s, channel)


def _dongle(air, period_s, size, active):
    """An nRF24 and its receiver, which acknowledges and changes channel only after a loss."""
    rng, channels = air.rng, range(2405, 2475, 3)
    baud = rng.choice([1e6, 2e6, 2e6])
    sender, receiver = (device(air, *keying(baud, 0.16 * baud, preamble=8), _NEAR_DB) for _ in "ab")
    channel, length_s = air.channel_in_view(channels, 0), (73 + 8 * size) / baud
    for time_s in air.ticks(period_s):
        if active(time_s):
            if rng.random() < 0.5 * period_s:
                channel = rng.choice(channels)
            sender(time_s, length_s, channel)
            receiver(time_s + length_s + 130e-6, 73 / baud, channel)


def mouse(air):
    """It reports 125 to 1,000 times a second, but only while it moves."""
    rng = air.rng
    changes_s = air.arrivals(rng.choice([0.3, 2]))
    period_s, size = rng.choice([1e-3, 2e-3, 4e-3, 8e-3, 8e-3]), rng.integers(5, 23)
    _dongle(air, period_s, size, lambda time_s: changes_s.searchsorted(time_s) % 2 == 0)


def game_pad(air):
    """With a dongle of its own, or on Bluetooth, where the console polls it."""
    rng = air.rng
    if rng.random() < 0.4:
        _dongle(air, rng.choice([2e-3, 4e-3, 8e-3]), rng.integers(10, 33), lambda _: True)
        return "dongle"
    console, pad = (device(air, *keying(1e6, 160e3, preamble=4), _NEAR_DB) for _ in range(2))
    channels = 2402 + rng.choice(79, rng.integers(20, 80), replace=False)
    slots = rng.choice([2, 4, 6, 8, 12, 18, 24])
    length_s = rng.uniform(200e-6, 366e-6 if slots == 2 else 800e-6)
    for time_s in air.ticks(625e-6 * slots):
        console(time_s, 126e-6, channel := rng.choice(channels))
        pad(time_s + 625e-6, length_s, channel)
    return "Bluetooth"


def hopping_game_pad(air):
    """A console's own radio, which hops every 8 ms. It is a control link in all but its purpose."""
    rng, wave = air.rng, keying(1.333e6, 333e3, preamble=16)
    console, channels = device(air, *wave, _NEAR_DB), 2402 + 2 * rng.permutation(41)
    pads = [device(air, *wave, _NEAR_DB) for _ in range(rng.integers(1, 3))]
    poll_s, report_s = rng.uniform(150e-6, 400e-6, 2)
    for frame, time_s in enumerate(air.ticks(8e-3)):
        console(time_s, poll_s, channel := channels[frame % 41])
        for number, pad in enumerate(pads):
            pad(time_s + 1e-3 + 0.6e-3 * number, report_s, channel)


def ads_b(air):
    """Transponders near an airport: squitters of 120 µs and replies of 64 µs."""
    rng = air.rng
    wave = partial(on_off, baud=2e6, preamble=[int(chip) for chip in "1010000101000000"])
    for _ in range(rng.integers(3, 30)):
        send, channel = device(air, wave, 2e6), 1090 + rng.normal(0, 0.15)
        for time_s in air.arrivals(rng.uniform(6, 40)):
            send(time_s, 120e-6 if rng.random() < 0.5 else 64e-6, channel)
