"""Flawless scenes, and plain measurements to hold against known answers."""

import math

import numpy as np
from scipy import signal

from rotorwave.links import find_mode
from rotorwave.simulation import Emitter, Receiver, Scene

NOISE_DBFS = -60


def clean_scene(name, rate_hz, duration_s, *, center_hz=None, seed=0, **emitter):
    """One emitter with no echoes, by default strong and with its first channel at the centre."""
    receiver = Receiver(
        sample_rate_hz=rate_hz,
        center_frequency_hz=center_hz or find_mode(name).channels_hz[0],
        noise_dbfs=NOISE_DBFS,
        bits=20,
    )
    emitter = Emitter(name, **{"snr_db": 45, "echo_db": -math.inf} | emitter)
    return Scene([emitter], receiver=receiver, duration_s=duration_s, seed=seed)


def whole_burst(name, rate_hz, *, duration_s=0.012, at_least_s=0, **options):
    """The first burst that lies wholly in view, moved to zero frequency, and its truth."""
    for seed in range(300):
        scene = clean_scene(name, rate_hz, duration_s, seed=seed, **options)
        for burst in scene.bursts():
            offset_hz = burst.center_hz - scene.receiver.center_frequency_hz
            uncut = 0 < burst.start_s < burst.stop_s - at_least_s and burst.stop_s < duration_s
            if abs(offset_hz) < 0.1 * rate_hz and (uncut or name.startswith(("analog", "dvb-t"))):
                samples = scene.samples()[
                    math.ceil(burst.start_s * rate_hz) : math.ceil(burst.stop_s * rate_hz)
                ]
                cycles = offset_hz / rate_hz * np.arange(len(samples))
                return samples * np.exp(-2j * np.pi * cycles), burst
    raise AssertionError(f"{name} sent no whole burst")


def spectrum(samples, rate_hz, n_fft=256):
    frequencies_hz, psd = signal.welch(
        samples, rate_hz, nperseg=min(n_fft, len(samples)), detrend=False, return_onesided=False
    )
    return np.fft.fftshift(frequencies_hz), np.fft.fftshift(psd)


def frequency_hz(samples, rate_hz):
    return np.angle(samples[1:] * samples[:-1].conj()) * rate_hz / (2 * np.pi)


def strongest_line_hz(values, rate_hz, low_hz, high_hz):
    frequencies_hz, power = signal.periodogram(values, rate_hz, "hann", 8 * len(values))
    return frequencies_hz[np.argmax(power * (low_hz < frequencies_hz) * (frequencies_hz < high_hz))]


def likeness(first, second):
    return abs(np.vdot(first, second)) / (np.linalg.norm(first) * np.linalg.norm(second))


def decibels(power):
    return 10 * np.log10(power)
