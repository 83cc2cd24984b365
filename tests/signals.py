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


MODULATIONS = ("fsk", "ofdm", "chirp")


def modulated(kind, *, seed, length=40_000, duty=1.0, snr_db=15):
    """One of three plainly different modulations, or noise, with its own payload and carrier.

    Below a ``duty`` of 1 it comes as one burst.
    """
    rng = np.random.default_rng([seed, *kind.encode()])
    steps = np.arange(length) + rng.integers(10_000)
    signal = np.zeros(length)
    if kind == "fsk":
        frequency = 0.05 * rng.choice([-1, 1], length)[steps // 200 % length]
        signal = np.exp(2j * np.pi * np.cumsum(frequency))
    elif kind == "chirp":
        signal = np.exp(2j * np.pi * np.cumsum(0.25 * (steps / 3000 % 1 - 0.5)))
    elif kind == "ofdm":
        carriers = 1j ** rng.integers(4, size=(length // 80 + 1, 64))
        carriers[:, 20:44] = 0
        symbols = np.fft.ifft(carriers) * 10
        signal = np.hstack([symbols[:, -16:], symbols]).ravel()[:length]
    burst = round(duty * length)
    keyed = np.roll(np.arange(length) < burst, rng.integers(length - burst + 1))
    carrier = tone(length, rng.uniform(-0.005, 0.005)) * np.exp(2j * np.pi * rng.random())
    mixture = signal * keyed * carrier + noise(length, rng.integers(2**32)) * 10 ** (-snr_db / 20)
    return (0.1 * mixture).astype(np.complex64)
