"""Seeded signals and small datasets that many tests share."""

import numpy as np

RATE_HZ = 250e3
CENTER_HZ = 433.92e6
# Each class is noise confined to this offset from the centre.
CLASS_OFFSETS_HZ = {"alpha": -45e3, "bravo": 15e3, "charlie": 50e3}


def noise(length, seed=0):
    """Complex white noise of unit power."""
    pairs = np.random.default_rng(seed).standard_normal(2 * length, dtype=np.float32)
    return pairs.view(np.complex64) * np.float32(0.5**0.5)


def tone(length, cycles_per_sample):
    return np.exp(2j * np.pi * cycles_per_sample * np.arange(length)).astype(np.complex64)


def emitter(label, *, seed, duration_s=0.2, rate_hz=RATE_HZ, center_hz=CENTER_HZ):
    """One class as a receiver with the given tuning would record it."""
    length = round(duration_s * rate_hz)
    frequencies_hz = np.fft.fftfreq(length, 1 / rate_hz) + center_hz - CENTER_HZ
    occupied = abs(frequencies_hz - CLASS_OFFSETS_HZ.get(label, np.inf)) < 6e3
    spectrum = np.fft.fft(noise(length, seed)) * np.where(occupied, 10, 1)
    return (0.01 * np.fft.ifft(spectrum)).astype(np.complex64)


def write_dataset(folder, *, labels=tuple(CLASS_OFFSETS_HZ), recordings=5, duration_s=0.2):
    for class_index, label in enumerate(labels):
        (folder / label).mkdir(parents=True)
        for index in range(recordings):
            samples = emitter(label, seed=100 * class_index + index, duration_s=duration_s)
            samples.tofile(folder / label / f"g{index}_433.92M_250k.cf32")
    return folder
