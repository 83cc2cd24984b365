"""Links that no table lists, with figures drawn at random."""

from functools import partial

import numpy as np

from airwaves.newer_links import chirps, keying
from airwaves.radio import Reply, on_grid
from airwaves.waveforms import ofdm

BANDS_MHZ = {
    "433": (420, 450),
    "868": (863, 870),
    "915": (902, 928),
    "2.4": (2401, 2482),
    "5.8": (5725, 5850),
}
MODULATIONS = ("fsk", "lora", "ofdm")
_LORA_WIDTHS_HZ = (125e3, 250e3, 500e3, 406.25e3, 812.5e3, 1625e3)


def log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def _multicarrier(rng, spacing_hz, width_hz):
    """The wave, its width and the length of its symbols."""
    carriers, prefix = 2 * int(width_hz / spacing_hz / 2), rng.choice([1 / 4, 1 / 8, 1 / 16])
    settings = {"spacing_hz": spacing_hz, "carriers": carriers, "prefix": prefix}
    wave = partial(ofdm, **settings, pilots=rng.choice([0, 4, 6, 12]))
    return wave, (carriers + 1) * spacing_hz, (1 + prefix) / spacing_hz


def _control_wave(rng, modulation):
    """The wave, its width, the length of its symbols and the fewest that make a packet."""
    if modulation == "fsk":
        baud = round(log_uniform(rng, 20e3, 2e6), -2)
        index = rng.uniform(0.5, 2 if baud < 300e3 else 1)
        shaping = {"bt": rng.choice([0, 0.5, 1]), "preamble": rng.choice([8, 16, 32])}
        return *keying(baud, index * baud / 2, **shaping), 1 / baud, 96
    if modulation == "lora":
        factor, width_hz = int(rng.integers(5, 10)), rng.choice(_LORA_WIDTHS_HZ)
        preamble = int(rng.integers(6, 13))
        return *chirps(factor, width_hz, preamble), 2**factor / width_hz, preamble + 13
    spacing_hz = round(log_uniform(rng, 10e3, 80e3), -1)
    width_hz = log_uniform(rng, max(0.4e6, 16 * spacing_hz), 5e6)
    return *_multicarrier(rng, spacing_hz, width_hz), 4


def random_control_link(rng, *, modulation=None, band=None, reply=None):
    """A hopping link of 25 to 1,000 packets a second. One in three has a telemetry reply."""
    modulation = modulation or rng.choice(MODULATIONS)
    low_mhz, high_mhz = BANDS_MHZ[band or rng.choice(list(BANDS_MHZ))]
    reply = rng.random() < 1 / 3 if reply is None else reply
    period_ms = round(log_uniform(rng, 1, 40), 3)
    # Draw until a packet fits the period and four channels fit the band.
    while True:
        wave, width_hz, symbol_s, fewest = _control_wave(rng, modulation)
        count = int(period_ms / 1e3 * rng.uniform(0.08, 0.6 if reply else 0.8) / symbol_s)
        spacing_mhz = round(width_hz / 1e6 * rng.uniform(1, 2.5), 3)
        most = min(80, int(min(80, high_mhz - low_mhz) / spacing_mhz))
        if count >= fewest and most >= 4:
            break
        # No LoRa packet is short enough for the quickest clocks.
        if modulation == "lora" and rng.random() < 0.01:
            period_ms = round(log_uniform(rng, 1, 40), 3)
    length_ms, channels = 1e3 * count * symbol_s, int(rng.integers(max(4, most // 4), most + 1))
    first_mhz = rng.uniform(low_mhz, high_mhz - channels * spacing_mhz) + spacing_mhz / 2
    answer, free_ms = None, period_ms - length_ms
    if reply:
        answer_ms = max(1e3 * fewest * symbol_s, min(length_ms, free_ms) * rng.uniform(0.3, 0.7))
        start_ms = length_ms + (free_ms - answer_ms) * rng.uniform(0.2, 0.6)
        if answer_ms < 0.8 * free_ms:
            answer = Reply(start_ms, answer_ms, rng.uniform(-10, 3), int(rng.choice([1, 1, 2, 8])))
    grid, dwell = (round(first_mhz, 3), spacing_mhz, channels), int(rng.choice([1, 1, 2, 4]))
    return on_grid(rng, wave, width_hz, period_ms, length_ms, grid, dwell, reply=answer)


def random_video_link(rng, *, band=None, framed=None):
    """OFDM of 5 to 27 MHz on one channel, whose subcarriers are neither Wi-Fi's nor a cell's."""
    low_mhz, high_mhz = BANDS_MHZ[band or rng.choice(["2.4", "5.8"])]
    framed = rng.random() < 0.6 if framed is None else framed
    spacing_hz = rng.choice([8e3, 11e3, 20e3, 24e3, 40e3, 50e3, 100e3, 200e3])
    spacing_hz = round(spacing_hz * rng.uniform(0.93, 1.07), -1)
    wave, width_hz, symbol_s = _multicarrier(rng, spacing_hz, rng.uniform(5e6, 27e6))
    length_ms = 2e3 * symbol_s * round(rng.uniform(1e-3, 10e-3) / symbol_s / 2)
    period_ms = length_ms / rng.uniform(0.4, 0.95) if framed else length_ms
    channel = round(rng.uniform(low_mhz + 10, high_mhz - 10)), 0, 1
    return on_grid(rng, wave, width_hz, period_ms, length_ms, channel, payloads=12)
