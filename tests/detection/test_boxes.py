"""One box a burst, with true ends, however long, strong or crowded the burst is."""

from functools import partial

import numpy as np
import pytest
from streams import bursts_in, search

from airwaves import Air, fsk, gaussian, lora, ofdm, overlap
from rotorwave import InputError
from rotorwave.detection.bursts import finder
from rotorwave.detection.bursts.stream import BurstStream
from rotorwave.recordings.sample_format import SampleFormat

WIFI = partial(ofdm, spacing_hz=312.5e3, carriers=52, prefix=0.25)
BLUETOOTH = partial(fsk, baud=1e6, deviation_hz=250e3, bt=0.5)


def two_tones(length_s, rng, *, baud, deviation_hz):
    bits = rng.choice([-1, 1], round(length_s * baud))
    per_bit = round(8 * deviation_hz / baud)
    turns = np.repeat(bits, per_bit).cumsum() * deviation_hz / (per_bit * baud)
    return np.exp(2j * np.pi * turns), per_bit * baud


def oven(length_s, rng, *, sweep_hz):
    drive = np.sin(np.linspace(0, np.pi, int(length_s * 32e6)))
    return drive**0.5 * np.exp(2j * np.pi * np.cumsum(drive - 0.5) * sweep_hz / 32e6), 32e6


def chirps(factor, width_hz):
    return partial(lora, factor=factor, width_hz=width_hz), width_hz


def send(air, wave, width_hz, start_s, length_s, offset_hz, snr_db):
    """Returns the box."""
    place = {"start_s": start_s, "offset_hz": offset_hz, "width_hz": width_hz}
    air.add(*wave(length_s, air.rng), snr_db=snr_db, **place)
    return start_s, start_s + length_s, offset_hz - width_hz / 2, offset_hz + width_hz / 2


# (rate, waveform, width, length)
SIGNALS = {
    "SF12 in half the band": (250e3, *chirps(12, 125e3), 1.0),
    "SF12 for a second": (1e6, *chirps(12, 125e3), 1.0),
    "SF12 at 500 kHz": (2.4e6, *chirps(12, 500e3), 0.25),
    "ExpressLRS at 25 Hz": (2.4e6, *chirps(9, 500e3), 0.03),
    "ExpressLRS across two batches": (60e6, *chirps(9, 500e3), 0.03),
    "SF12 at 1.6 MHz": (10e6, *chirps(12, 1625e3), 0.06),
    "slow tones": (1e6, partial(two_tones, baud=2400, deviation_hz=100e3), 202e3, 0.1),
    "quick tones": (250e3, partial(two_tones, baud=10e3, deviation_hz=50e3), 110e3, 0.03),
    "SiK": (10e6, partial(fsk, baud=64e3, deviation_hz=80e3), 224e3, 0.131),
    "narrow oven": (20e6, partial(oven, sweep_hz=3e6), 3e6, 8e-3),
    "wide oven": (20e6, partial(oven, sweep_hz=14e6), 14e6, 8e-3),
    "Bluetooth": (20e6, BLUETOOTH, 1e6, 1e-3),
    "Wi-Fi": (60e6, WIFI, 17e6, 1e-3),
}


@pytest.mark.parametrize("snr_db", [5, 20, 45])
@pytest.mark.parametrize("name", SIGNALS)
def test_a_burst_is_one_box_of_its_true_length(name, snr_db):
    rate_hz, wave, width_hz, length_s = SIGNALS[name]
    start_s = max(0.3 * length_s, 2e-3)
    air = Air(rate_hz, length_s + 2 * start_s, np.random.default_rng(snr_db))
    send(air, wave, width_hz, start_s, length_s, 0.09 * rate_hz, snr_db)
    (burst,) = bursts_in(air.samples, rate_hz)
    assert burst.whole
    assert (burst.start_s, burst.duration_s) == pytest.approx(
        (start_s, length_s), abs=length_s / 16
    )
    assert burst.center_hz == pytest.approx(0.09 * rate_hz, abs=width_hz / 4)
    assert 0.7 < burst.width_hz / width_hz < 1.8


def test_a_long_burst_does_not_sink_into_the_floor_but_a_steady_signal_does(monkeypatch):
    air = Air(2.4e6, 1.6, np.random.default_rng(0))
    send(air, partial(fsk, baud=64e3, deviation_hz=32e3), 128e3, 0.1, 1.4, 3e5, 12)
    assert [round(burst.duration_s, 2) for burst in bursts_in(air.samples, 2.4e6)] == [1.4]
    monkeypatch.setattr(finder, "LONGEST_BURST_S", 0.3)
    results = search(air.samples, 2.4e6)
    assert not any(burst.whole for result in results for burst in result.bursts)
    assert results[-4].floor.max() > 5 * results[0].floor.max()


@pytest.mark.parametrize(("snr_db", "wifi_db", "least_clear"), [(10, 20, 0.4), (20, 10, 0.9)])
@pytest.mark.parametrize(("wave", "width_hz"), [(BLUETOOTH, 1e6), chirps(8, 812.5e3)])
def test_hops_among_wifi_have_true_ends_or_say_so(wave, width_hz, snr_db, wifi_db, least_clear):
    air, time_s = Air(20e6, 0.12, np.random.default_rng(0)), 0.0
    while time_s < air.duration_s:
        length_s = air.rng.choice([44e-6, 0.2e-3, 0.5e-3, 1.5e-3])
        send(air, WIFI, 17e6, time_s, length_s, 0, wifi_db)
        time_s += length_s + 30e-6 + air.rng.exponential(0.8e-3)
    hops = [
        send(air, wave, width_hz, 1e-3 + n * 4e-3, 3e-3, (5 * n % 11 - 5) * 1.4e6, snr_db)
        for n in range(29)
    ]
    narrow = [burst for burst in bursts_in(air.samples, 20e6) if burst.width_hz < 3e6]
    assert len(narrow) == len(hops)
    for burst, (start_s, stop_s, low_hz, high_hz) in zip(narrow, hops, strict=True):
        assert burst.center_hz == pytest.approx((low_hz + high_hz) / 2, abs=100e3)
        assert burst.start_hidden or burst.start_s == pytest.approx(start_s, abs=40e-6)
        assert burst.stop_hidden or burst.stop_s == pytest.approx(stop_s, abs=40e-6)
    assert np.mean([not burst.start_hidden for burst in narrow]) >= least_clear


@pytest.mark.parametrize(
    ("start_s", "length_s", "offset_hz", "snr_db"),
    [
        pytest.param(3e-3, 1e-3, 0, 8, id="weaker, at once"),
        pytest.param(3e-3, 1e-3, 6e6, 18, id="at once, on an overlapping channel"),
        pytest.param(1.5e-3, 2e-3, 17e6, 18, id="beside it, and longer"),
        pytest.param(2.5e-3, 1e-3, 17e6, 15, id="beside it, and later"),
    ],
)
def test_adjacent_wide_bursts_are_told_apart(start_s, length_s, offset_hz, snr_db):
    air = Air(60e6, 8e-3, np.random.default_rng(0))
    boxes = [
        send(air, WIFI, 17e6, 2e-3, 1e-3, 0, 18),
        send(air, WIFI, 17e6, start_s, length_s, offset_hz, snr_db),
    ]
    found = bursts_in(air.samples, 60e6)
    assert len(found) == 2
    assert all(max(overlap(burst, *box) for burst in found) > 0.8 for box in boxes)


def test_a_strong_bursts_mirror_image_is_no_burst():
    air = Air(2.4e6, 0.3, np.random.default_rng(0))
    send(air, *chirps(11, 250e3), 0.05, 0.2, 6e5, 35)
    assert len(bursts_in(air.samples + 0.02 * air.samples.conj(), 2.4e6)) == 1


@pytest.mark.parametrize(
    "given",
    [
        np.zeros((9, 1), "c8"),
        np.zeros((9, 2), "c8"),
        np.zeros((9, 3), "f4"),
        np.zeros((9, 2), "i2"),
    ],
)
def test_numbers_of_another_shape_or_type_are_refused(given):
    with pytest.raises(InputError, match=r"complex samples of shape \(n,\)"):
        search(given, 1e6)


def test_the_caller_may_reuse_its_buffer():
    air = Air(10e6, 0.1, np.random.default_rng(0))
    air.add(gaussian(1000, air.rng), 1e6, start_s=0.01, offset_hz=2e6, width_hz=1e6, snr_db=15)
    stream, buffer = BurstStream(10e6, SampleFormat.parse("cf32"), []), np.empty(10_000, "c8")
    for piece in air.samples.reshape(-1, len(buffer)):
        buffer[:] = piece
        assert not stream.feed(buffer)
    assert sum(len(result.bursts) for result in stream.pause()) == 1
    stream.close()
