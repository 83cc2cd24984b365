"""Everyday transmitters for `airwaves.Air`, none of them a drone, each with its own settings.

They are chosen to be awkward: Bluetooth keeps the same intervals and packet lengths as some
control links, and gadgets send FSK or LoRa on a steady clock.
"""

from functools import partial

import numpy as np
from scipy import ndimage

from airwaves.transmitter import device
from airwaves.waveforms import direct_sequence, fsk, lora, ofdm

ZIGBEE_CHIPS = [int(chip) for chip in "11011001110000110101001000101110"]


def _phase_keyed(length_s, rng):
    """Bluetooth's enhanced data rate: a GFSK header, then π/4-DQPSK."""
    head, rate_hz = fsk(126e-6, rng, baud=1e6, deviation_hz=160e3, bt=0.5, preamble=4)
    turns = rng.choice([1, 3, 5, 7], max(1, int(length_s * 1e6) - 126)).cumsum()
    body = ndimage.gaussian_filter1d(np.repeat(np.exp(0.25j * np.pi * turns), 6), 2.2)
    return np.r_[head, 1.15 * body], rate_hz


def _oqpsk(length_s, rng):
    symbols = np.r_[[0] * 8, rng.integers(16, size=int(length_s / 16e-6) - 8)]
    chips = [np.roll(ZIGBEE_CHIPS, 4 * n) ^ (n // 8 * (np.arange(32) % 2)) for n in symbols]
    pulses = np.outer(2.0 * np.ravel(chips) - 1, np.sin(np.pi * np.arange(8) / 8))
    return pulses[::2].ravel() + 1j * np.roll(pulses[1::2].ravel(), 4), 8e6


def ble_connection(air):
    rng, speed = air.rng, air.rng.choice([1, 1, 2])
    wave = partial(fsk, baud=speed * 1e6, deviation_hz=speed * 250e3, bt=0.5, preamble=8)
    central, peripheral = (device(air, wave, speed * 1e6) for _ in range(2))
    channels = [2404 + 2 * n for n in range(38) if n != 11]
    usable = rng.choice(channels, rng.integers(8, 38), replace=False)
    interval_s = 1.25e-3 * rng.choice([6, 8, 12, 16, 24, 36, 40, 44, rng.integers(6, 90)])
    lengths_s = 8e-6 / speed * (10 + rng.integers(252, size=rng.choice([1, 1, 3])))
    step, pairs = rng.integers(5, 17), rng.choice([1, 1, 2, 3])
    for event, anchor_s in enumerate(air.ticks(interval_s)):
        channel, time_s = channels[event * step % 37], anchor_s
        channel = channel if channel in usable else usable[event * step % 37 % len(usable)]
        for length_s in rng.choice(lengths_s, pairs):
            if time_s + length_s + 400e-6 < anchor_s + interval_s:
                central(time_s, length_s, channel)
                peripheral(time_s + length_s + 150e-6, 80e-6 / speed, channel)
                time_s += length_s + 300e-6 + 80e-6 / speed


def ble_advertiser(air):
    rng = air.rng
    send = device(air, partial(fsk, baud=1e6, deviation_hz=250e3, bt=0.5, preamble=8), 1e6)
    length_s = 8e-6 * rng.integers(16, 48)
    for time_s in air.ticks(rng.choice([0.02, 0.03, 0.1, 0.25])):
        time_s += rng.uniform(0, 0.01)
        for turn, channel in enumerate((2402, 2426, 2480)):
            send(time_s + turn * (length_s + 300e-6), length_s, channel)


def bluetooth_classic(air):
    rng = air.rng
    wave = partial(fsk, baud=1e6, deviation_hz=rng.uniform(140e3, 175e3), bt=0.5, preamble=4)
    central, peripheral = (
        device(air, rng.choice([wave, _phase_keyed]), 1e6),
        device(air, wave, 1e6),
    )
    slots, least_s, most_s = [(1, 2e-4, 366e-6), (3, 7e-4, 1622e-6), (5, 17e-4, 2870e-6)][
        rng.integers(3)
    ]
    length_s, fill = rng.choice([most_s, rng.uniform(least_s, most_s)]), rng.choice([1, 0.9, 0.5])
    channels = 2402 + rng.choice(79, rng.integers(20, 80), replace=False)
    for time_s in air.ticks(625e-6 * (slots + 1 + 2 * rng.choice([0, 0, 1, 2, 5, 6, 15]))):
        if rng.random() < fill:
            central(time_s, length_s, channel := rng.choice(channels))
            peripheral(time_s + slots * 625e-6, 126e-6, channel)


def wifi_network(air):
    rng = air.rng
    carriers, prefix = [(53, 1 / 4), (57, 1 / 4), (57, 1 / 8)][rng.integers(3)]
    wave = partial(ofdm, spacing_hz=312.5e3, carriers=carriers - 1, prefix=prefix)
    kind = rng.integers(6)
    if kind == 0:
        wave = direct_sequence
    elif kind == 1:  # 802.11ax
        wave = partial(ofdm, spacing_hz=78.125e3, carriers=242, prefix=1 / 16)
    stations = [device(air, wave, 17e6) for _ in range(2)]
    beacon = device(air, rng.choice([wave, direct_sequence]), 17e6)
    channel = air.channel_in_view(range(2412, 2473, 5))
    lengths_s = np.exp(rng.uniform(np.log(1e-4), np.log(5.4e-3), rng.choice([1, 3, 8])))
    pause_s, regular = lengths_s.mean() * rng.choice([0.3, 2, 10, 30]), rng.random() < 0.3
    time_s, beacon_s = 0.0, rng.uniform(0.3e-3, 2.5e-3)
    while time_s < air.duration_s:
        sender, length_s = int(rng.random() < 0.2), rng.choice(lengths_s)
        stations[sender](time_s, length_s, channel)
        stations[1 - sender](time_s + length_s + 16e-6, 44e-6, channel)
        time_s += length_s + 100e-6 + (pause_s if regular else rng.exponential(pause_s))
    for time_s in air.ticks(102.4e-3):
        beacon(time_s, beacon_s, channel)


def zigbee_node(air):
    rng = air.rng
    node, hub = device(air, _oqpsk, 2e6), device(air, _oqpsk, 2e6)
    length_s, channels = 32e-6 * rng.integers(18, 133), range(2405, 2481, 5)
    # Some industrial networks hop on a 10 ms clock.
    hops, channel = rng.random() < 0.3, air.channel_in_view(channels)
    for time_s in air.ticks(rng.choice([0.01, 0.02, 0.05, 0.1])):
        channel = rng.choice(channels) if hops else channel
        time_s += 0 if hops else 320e-6 * rng.integers(8)
        node(time_s, length_s, channel)
        hub(time_s + length_s + 192e-6, 352e-6, channel)


def gadget(air):
    """A mouse, a toy or a sensor, which keeps one channel and a steady clock."""
    rng = air.rng
    baud = rng.choice([100e3, 250e3, 500e3, 1e6, 2e6])
    wave, width_hz = partial(fsk, baud=baud, deviation_hz=0.25 * baud, bt=0.5), baud
    length_s = rng.integers(80, 400) / baud
    if rng.random() < 0.25:
        factor, width_hz = rng.integers(5, 9), 812.5e3
        wave, length_s = (
            partial(lora, factor=factor, width_hz=width_hz),
            rng.integers(25, 90) * 2**factor / width_hz,
        )
    send, channel = device(air, wave, width_hz), air.channel_in_view(range(2402, 2481))
    period_s = rng.choice([1e-3, 2e-3, 4e-3, 7e-3, 8e-3, 9e-3, 10e-3, 20e-3, 0.1])
    for time_s in air.ticks(period_s * np.ceil(1.3 * length_s / period_s)):
        send(time_s, length_s, channel)


def microwave_oven(air):
    rng = air.rng
    period_s, sweep_hz = rng.choice([1 / 50, 1 / 60]), rng.uniform(3e6, 15e6)

    def wave(length_s, rng):
        drive = np.sin(np.linspace(0, np.pi, int(length_s * 32e6)))
        return drive**0.5 * np.exp(2j * np.pi * np.cumsum(drive - 0.6) * sweep_hz / 32e6), 32e6

    send, channel = device(air, wave, sweep_hz), rng.uniform(2445, 2462)
    length_s = period_s * rng.uniform(0.3, 0.48)
    for time_s in air.ticks(period_s):
        send(time_s, length_s, channel)


DEVICES = {
    wifi_network: 1.5,
    ble_connection: 1.5,
    ble_advertiser: 1,
    bluetooth_classic: 1,
    zigbee_node: 0.7,
    gadget: 0.7,
    microwave_oven: 0.2,
}


def furnish(air):
    """Add a random number of each device, with the means above. Returns their names."""
    kinds = [kind for kind, mean in DEVICES.items() for _ in range(air.rng.poisson(mean))]
    for kind in kinds:
        kind(air)
    return [kind.__name__ for kind in kinds]
