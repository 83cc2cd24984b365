"""Measure real captures and the simulator's versions of them in the same way.

    ROTORWAVE_TEST_DATA=FOLDER python benchmarks/simulator_realism.py

A "match" is the best normalised correlation with the simulator's own noise-free waveform, over
time and carrier offset: 1 is identical, and 0 unrelated.
"""

import math
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sigmf
from scipy import signal
from scipy.ndimage import uniform_filter1d

from rotorwave.dsp import bin_frequencies_hz, resample, shift_frequency, welch_psd
from rotorwave.dsp.types import Doubles, Samples
from rotorwave.links import find_mode
from rotorwave.simulation import Emitter, Receiver, Scene

MARGIN_S = 30e-6


class Clip(NamedTuple):
    samples: Samples
    rate_hz: float


Measures = dict[str, Callable[[Clip], float]]


class Row(NamedTuple):
    link: str
    quantity: str
    real: float
    simulated: float


def frequency_hz(clip: Clip) -> Doubles:
    return np.angle(clip.samples[1:] * clip.samples[:-1].conj()) * clip.rate_hz / (2 * np.pi)


def trim(clip: Clip) -> Clip:
    """From where the power first passes half its level in the burst to where it last does."""
    power = uniform_filter1d(np.abs(clip.samples) ** 2, 32)
    on = np.flatnonzero(power > np.median(power[power > power.mean() / 2]) / 2)
    return Clip(clip.samples[on[0] : on[-1]], clip.rate_hz)


def strongest_line_hz(values: Doubles, rate_hz: float, low_hz: float, high_hz: float) -> float:
    frequencies_hz, power = signal.periodogram(values, rate_hz, "hann", 16 * len(values))
    return frequencies_hz[np.argmax(power * (low_hz < frequencies_hz) * (frequencies_hz < high_hz))]


def width_mhz(clip: Clip) -> float:
    """The band that holds 99% of the power above the noise floor."""
    psd = welch_psd(clip.samples, 256)
    share = np.cumsum((psd - np.percentile(psd, 5)).clip(min=0))
    offsets_hz = bin_frequencies_hz(256, sample_rate_hz=clip.rate_hz)
    return np.ptp(np.interp([0.005, 0.995], share / share[-1], offsets_hz)) / 1e6


def length_us(clip: Clip) -> float:
    return len(trim(clip).samples) / clip.rate_hz * 1e6


def prefix_lag_us(clip: Clip) -> float:
    """The lag at which 802.11 symbols repeat their prefix: one over the subcarrier spacing."""
    correlation = np.abs(signal.correlate(clip.samples, clip.samples))
    lags_us = signal.correlation_lags(len(clip.samples), len(clip.samples)) / clip.rate_hz * 1e6
    return lags_us[np.argmax(correlation * (lags_us > 2.6) * (lags_us < 3.8))]


def prefix_correlation(clip: Clip) -> float:
    """How well the 4.69 µs prefix of 15 kHz OFDM repeats, folded over the symbol period.

    Without the folding, the repetition in real payloads outweighs the prefix.
    """
    samples = trim(clip).samples
    useful, prefix = round(clip.rate_hz / 15e3), round(clip.rate_hz * 4.6875e-6)
    early, late = samples[:-useful], samples[useful:]

    def fold(values: np.ndarray) -> np.ndarray:
        rows = values[: len(values) - len(values) % (useful + prefix)].reshape(-1, useful + prefix)
        return uniform_filter1d(rows.sum(axis=0), prefix, mode="wrap")

    return np.max(2 * abs(fold(early * late.conj())) / fold(abs(early) ** 2 + abs(late) ** 2))


def symbol_rate_mhz(clip: Clip) -> float:
    swing = frequency_hz(trim(clip))
    return strongest_line_hz((swing - swing.mean()) ** 2, clip.rate_hz, 0.6e6, 2.6e6) / 1e6


def rms_deviation_khz(clip: Clip) -> float:
    return uniform_filter1d(frequency_hz(trim(clip))[200:-200], 3).std() / 1e3


def line_rate_khz(clip: Clip) -> float:
    return strongest_line_hz(frequency_hz(clip), clip.rate_hz, 10e3, 20e3) / 1e3


def sync_to_white_mhz(clip: Clip) -> float:
    return np.ptp(np.percentile(uniform_filter1d(frequency_hz(clip), 14), [3, 99.8])) / 1e6


def low_pulses_us(clip: Clip) -> Doubles:
    swing = uniform_filter1d(frequency_hz(clip), 5)
    sync_hz, white_hz = np.percentile(swing, [3, 99.8])
    low = swing < sync_hz + (white_hz - sync_hz) / 7
    edges = np.flatnonzero(np.diff(low, prepend=False, append=False))
    return (edges[1::2] - edges[::2]) / clip.rate_hz * 1e6


def match(clip: Clip, *, link: str, start_s: float, stop_s: float) -> float:
    ideal = simulate(link, clip.rate_hz, snr_db=45, echo_db=-math.inf).samples
    template = ideal[round((MARGIN_S + start_s) * clip.rate_hz) :][
        : round((stop_s - start_s) * clip.rate_hz)
    ]
    # Twice the rate, so that the result hardly depends on where the samples happen to fall.
    samples, template = (signal.resample(one, 2 * len(one)) for one in (clip.samples, template))
    energy = signal.convolve(np.abs(samples) ** 2, np.ones(len(template)), "valid")
    scale = np.sqrt(energy.clip(min=energy.max() / 100)) * np.linalg.norm(template)
    shifted = (
        shift_frequency(template, shift_hz=offset_hz, sample_rate_hz=2 * clip.rate_hz)
        for offset_hz in np.arange(-150e3, 150e3, 0.2 / (stop_s - start_s))
    )
    return max((abs(signal.correlate(samples, one, "valid")) / scale).max() for one in shifted)


def simulate(link: str, rate_hz: float, *, snr_db: float = 30, echo_db: float = -13) -> Clip:
    """The link's longest whole burst on a channel at the centre, or 25 ms if it never stops."""
    center_hz = find_mode(link).channels_hz[0]
    receiver = Receiver(
        sample_rate_hz=rate_hz,
        center_frequency_hz=center_hz,
        passband=0.95,
        noise_dbfs=-60,
        bits=16,
    )
    for seed in range(1000):
        emitter = Emitter(link, snr_db=snr_db, echo_db=echo_db)
        scene = Scene([emitter], receiver=receiver, duration_s=0.025, seed=seed)
        bursts = [burst for burst in scene.bursts() if burst.center_hz == center_hz]
        if link == "analog-fpv":
            return Clip(scene.samples(), rate_hz)
        whole = [b for b in bursts if b.start_s > MARGIN_S and b.stop_s < 0.025 - MARGIN_S]
        burst = max(whole, key=lambda burst: burst.stop_s - burst.start_s, default=None)
        if burst and burst.stop_s - burst.start_s > 450e-6:
            first, stop = (burst.start_s - MARGIN_S) * rate_hz, (burst.stop_s + MARGIN_S) * rate_hz
            return Clip(scene.samples()[round(first) : round(stop)], rate_hz)
    raise RuntimeError(f"{link} never sent a long burst on its first channel")


def read_capture(folder: Path, name: str) -> Clip:
    recording = sigmf.fromfile(str(folder / f"{name}.sigmf-meta"))
    return Clip(recording.read_samples(), recording.get_global_field("core:sample_rate"))


def cut_out(clip: Clip, *, first: int, count: int, offset_hz: float, rate_hz: float) -> Clip:
    margin = round(MARGIN_S * clip.rate_hz)
    part = clip.samples[first - margin : first + count + margin]
    centred = shift_frequency(part, shift_hz=-offset_hz, sample_rate_hz=clip.rate_hz)
    return Clip(resample(centred, from_hz=clip.rate_hz, to_hz=rate_hz), rate_hz)


def compare(folder: Path) -> Iterator[Row]:
    width: Measures = {"99% width, MHz": width_mhz}
    dji: Measures = width | {
        "length, µs": length_us,
        "prefix correlation": prefix_correlation,
    }
    droneid = dji | {
        f"match of symbol {number}": partial(
            match, link="dji-droneid", start_s=start_s, stop_s=start_s + 71e-6
        )
        for number, start_s in ((4, 214.6e-6), (6, 357.3e-6))
    }
    video = width | {
        "line rate, kHz": line_rate_khz,
        "sync to white, MHz": sync_to_white_mhz,
        "line sync, µs": lambda clip: np.median(low_pulses_us(clip)),
        "field sync pulse, µs": lambda clip: low_pulses_us(clip).max(),
    }
    wifi: Measures = width | {
        "prefix lag, µs": prefix_lag_us,
        "match of training fields": partial(match, link="wifi", start_s=0, stop_s=16e-6),
    }
    fsk = width | {"symbol rate, MHz": symbol_rate_mhz, "RMS deviation, kHz": rms_deviation_khz}
    zigbee = fsk | {"match of preamble": partial(match, link="zigbee", start_s=0, stop_s=128e-6)}

    read = partial(read_capture, folder)
    from_mavic = partial(cut_out, read("mavic-air-2"))
    cases: list[tuple[str, Clip, Measures]] = [
        (
            "dji-droneid",
            from_mavic(first=93010, count=32180, offset_hz=2e6, rate_hz=15.36e6),
            droneid,
        ),
        (
            "ocusync-control",
            from_mavic(first=3400, count=25100, offset_hz=2.55e6, rate_hz=3.84e6),
            dji,
        ),
        ("analog-fpv", read("analog-fpv"), video),
        ("wifi:11g", read("wifi-11a-cable-6mbps"), wifi),
        ("wifi:11n", read("wifi-11n-air-65mbps"), wifi),
        ("bluetooth:ble", read("ble"), fsk),
        ("zigbee", read("zigbee"), zigbee),
    ]
    for link, real, measures in cases:
        simulated = simulate(link, real.rate_hz)
        for quantity, measure in measures.items():
            yield Row(link, quantity, float(measure(real)), float(measure(simulated)))


def main() -> None:
    folder = os.environ.get("ROTORWAVE_TEST_DATA")
    if not folder:
        sys.exit("Set ROTORWAVE_TEST_DATA to the folder that holds captures/.")
    print("| Link | Quantity | Real | Simulated |\n|---|---|---|---|")
    for row in compare(Path(folder) / "captures"):
        print(f"| `{row.link}` | {row.quantity} | {row.real:#.4g} | {row.simulated:#.4g} |")


if __name__ == "__main__":
    main()
