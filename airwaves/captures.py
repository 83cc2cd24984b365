"""Real packets, cut from recordings so that they can be put on the simulated air."""

import json
import os
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy import fft

import rotorwave


@dataclass(frozen=True)
class Packet:
    samples: np.ndarray
    rate_hz: float
    width_hz: float
    channels_mhz: tuple


def real_recordings():
    """The folder of real recordings, for a benchmark that cannot do without it."""
    folder = os.environ.get("ROTORWAVE_TEST_DATA")
    if not folder:
        sys.exit("This benchmark needs real recordings: set ROTORWAVE_TEST_DATA.")
    return Path(folder)


@cache
def real_packets(folder, kinds=("wifi", "ble")):
    """The real captures whose names begin with one of ``kinds``, without their silent ends."""
    facts = {
        "wifi": (17e6, (2412, 2437, 2462)),
        "ble": (1e6, tuple(range(2402, 2481, 2))),
        "zigbee": (2e6, tuple(range(2405, 2481, 5))),
    }
    packets = []
    for kind in kinds:
        for path in sorted(Path(folder, "captures").glob(f"{kind}*.sigmf-meta")):
            recording = rotorwave.open(path)
            samples = recording[:]
            loud = np.flatnonzero(np.abs(samples) > 0.2 * np.abs(samples).max())
            packets.append(
                Packet(samples[loud[0] : loud[-1]], recording.sample_rate_hz, *facts[kind])
            )
    return packets


def published_boxes(folder):
    """The DroneID bursts of the Mavic capture, as (start sample, stop sample, low Hz, high Hz)."""
    metadata = json.loads(Path(folder, "captures", "mavic-air-2.sigmf-meta").read_text())
    return [
        (start := box["core:sample_start"], start + box["core:sample_count"], *edges_hz)
        for box in metadata["annotations"]
        if box["core:label"] == "dji-droneid"
        for edges_hz in [(box["core:freq_lower_edge"], box["core:freq_upper_edge"])]
    ]


@cache
def real_drone_signals(folder):
    """One DroneID burst and the FPV video, by link. Each is 25 dB or more above its own noise."""
    mavic, fpv = (
        rotorwave.open(Path(folder, "captures", f"{name}.sigmf-meta"))
        for name in ("mavic-air-2", "analog-fpv")
    )
    start, stop, low_hz, high_hz = published_boxes(folder)[0]
    burst, center_hz = mavic[start:stop], (low_hz + high_hz) / 2 - mavic.center_frequency_hz
    spectrum = np.roll(fft.fft(burst), -round(center_hz / mavic.sample_rate_hz * len(burst)))
    spectrum[abs(fft.fftfreq(len(burst), 1 / mavic.sample_rate_hz)) > 5e6] = 0
    shares = rotorwave.dsp.welch_psd(fpv[:]).cumsum()
    low, high = shares.searchsorted(np.array([0.005, 0.995]) * shares[-1]) / len(shares)
    return {
        "dji-droneid": Packet(fft.ifft(spectrum), mavic.sample_rate_hz, 9e6, ()),
        "analog-fpv": Packet(fpv[:], fpv.sample_rate_hz, (high - low) * fpv.sample_rate_hz, ()),
    }
