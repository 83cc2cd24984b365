import runpy
from pathlib import Path

import numpy as np
import pytest
from scenes import (
    NOISE_DBFS,
    clean_scene,
    decibels,
    frequency_hz,
    likeness,
    spectrum,
    strongest_line_hz,
    whole_burst,
)
from scipy.ndimage import uniform_filter1d

from rotorwave.links import link_table
from rotorwave.links.schema import Frames

MODES = [mode for link in link_table().values() for mode in link.modes]
# Its reference symbols sound through every grant, so no burst of it can be measured alone.
MODES = [mode for mode in MODES if mode.full_name != "cellular:lte-downlink"]


@pytest.mark.parametrize("mode", MODES, ids=lambda mode: mode.full_name)
def test_every_mode_has_its_stated_width_and_snr(mode):
    rate_hz = np.clip(2.5 * mode.bandwidth_hz, 250e3, 125e6)
    # A narrow grant must outweigh the noise of its whole carrier.
    longest_s, snr_db = 2e-3, 50 if mode.min_bandwidth_hz else 35
    if isinstance(mode.timing, Frames):
        longest_s = min(0.06, max(max(slot.durations_s) for slot in mode.timing.slots))
    samples, burst = whole_burst(
        mode.full_name,
        rate_hz,
        duration_s=1.5 * longest_s,
        at_least_s=0.2 * longest_s,
        snr_db=snr_db,
    )
    stated_hz = burst.high_hz - burst.low_hz
    assert stated_hz / (mode.min_bandwidth_hz or mode.bandwidth_hz) > 0.999
    assert stated_hz / mode.bandwidth_hz < 1.001
    noise_power = 10 ** (NOISE_DBFS / 10) * stated_hz / rate_hz
    measured_db = decibels(np.mean(np.abs(samples) ** 2) / noise_power)
    assert measured_db == pytest.approx(burst.snr_db, abs=0.3)
    frequencies_hz, psd = spectrum(samples, rate_hz, 256 * round(mode.bandwidth_hz / stated_hz))
    width_hz = np.ptp(np.interp([0.005, 0.995], np.cumsum(psd) / psd.sum(), frequencies_hz))
    assert width_hz == pytest.approx(stated_hz, rel=0.2)


@pytest.mark.parametrize(
    ("name", "rate_hz", "length_us"),
    [
        ("dji-droneid", 20e6, 643.2),
        ("dji-droneid:8-symbol", 100e6, 571.9),
        ("ocusync-video:20mhz-mini", 23.04e6, 1072),
        ("lightbridge:control", 2.048e6, 2170),
        ("expresslrs:250hz", 1e6, 3300),
        ("frsky:x20", 250e3, 2845),
    ],
)
def test_a_burst_sounds_exactly_where_the_truth_says(name, rate_hz, length_us):
    scene = clean_scene(name, rate_hz, 1.5e-6 * length_us, seed=1)
    burst = next(burst for burst in scene.bursts() if burst.start_s > 0)
    power = uniform_filter1d(np.abs(scene.samples()) ** 2, 4)
    on_us = np.flatnonzero(power > 0.2 * power.mean()) / rate_hz * 1e6
    on_us = on_us[(on_us > burst.start_s * 1e6 - 200) & (on_us < burst.stop_s * 1e6 + 200)]
    slack_us = 1 + 4e6 / rate_hz
    assert on_us[0] == pytest.approx(burst.start_s * 1e6, abs=slack_us)
    assert on_us[-1] - on_us[0] == pytest.approx(length_us, abs=2 * slack_us)


@pytest.mark.parametrize(
    ("name", "rate_hz", "first", "prefix", "useful"),
    [
        ("dji-droneid", 15.36e6, 0, 80, 1024),
        ("ocusync-video", 30.72e6, 2208, 144, 2048),
        ("ocusync-video:o4", 30.72e6, 1096, 72, 1024),
        ("ocusync-control:2mhz", 15.36e6, 1104, 72, 1024),
        ("wifi", 40e6, 800, 32, 128),
        ("wifi-drone:dji-5mhz", 10e6, 800, 32, 128),
    ],
)
def test_the_cyclic_prefix_repeats_the_symbols_end(name, rate_hz, first, prefix, useful):
    samples, _ = whole_burst(name, rate_hz, duration_s=3e-3)
    head = slice(first + prefix // 6, first + prefix - prefix // 6)
    assert likeness(samples[head], samples[useful:][head]) > 0.99
    assert likeness(samples[first:][:useful], samples[first + useful + prefix :][:useful]) < 0.4


def test_droneid_demodulates_to_its_zadoff_chu_symbols_and_qpsk():
    samples, burst = whole_burst("dji-droneid", 15.36e6, duration_s=1e-3)
    n = np.delete(np.arange(601), 300)
    late = -burst.start_s * 15.36e6 % 1

    def subcarriers(symbol):
        window = samples[80 + 1096 * symbol - 36 :][:1024]
        return np.fft.fft(window)[n - 300] * np.exp(2j * np.pi * (n - 300) * (36 - late) / 1024)

    for symbol, root in ((3, 600), (5, 147)):
        assert likeness(subcarriers(symbol), np.exp(-1j * np.pi * root * n * (n + 1) / 601)) > 0.999
    assert likeness(subcarriers(4) ** 4, np.ones(600)) > 0.99


def test_wifi_opens_with_ten_short_and_two_long_training_symbols():
    samples, _ = whole_burst("wifi:11g", 40e6, duration_s=1e-3)
    assert likeness(samples[8:280], samples[40:312]) > 0.995
    assert likeness(samples[330:500], samples[458:628]) > 0.995
    assert likeness(samples[330:500], samples[362:532]) < 0.3


def test_wifi_11b_is_spread_by_the_barker_code():
    samples, _ = whole_burst("wifi:11b", 44e6, duration_s=2e-3)
    barker = np.repeat([1, -1, 1, 1, -1, 1, 1, 1, -1, -1, -1], 4)
    assert min(likeness(bit, barker) for bit in samples[44 : 44 * 100].reshape(-1, 44)) > 0.8


@pytest.mark.parametrize(
    ("name", "rate_hz", "symbol_rate_hz", "deviation_hz"),
    [
        ("frsky", 2e6, 70e3, 57.1e3),
        ("futaba:s-fhss", 2e6, 128.1e3, 38.1e3),
        ("graupner-hott", 2e6, 249.9e3, 62.5e3),
        ("flysky", 5e6, 500e3, 190e3),
        ("spektrum", 8e6, 1e6, 250e3),
        ("futaba", 10e6, 1.5e6, 500e3),
        ("bluetooth", 8e6, 1e6, 160e3),
        ("zigbee", 16e6, 2e6, 500e3),
    ],
)
def test_keying_has_its_rate_and_deviation(name, rate_hz, symbol_rate_hz, deviation_hz):
    samples, _ = whole_burst(name, rate_hz, duration_s=6e-3, at_least_s=1e-3, snr_db=50)
    swing_hz = frequency_hz(samples[50:-50], rate_hz)
    line_hz = strongest_line_hz(swing_hz**2, rate_hz, 0.6 * symbol_rate_hz, 1.4 * symbol_rate_hz)
    assert line_hz == pytest.approx(symbol_rate_hz, rel=2e-3)
    assert np.percentile(np.abs(swing_hz), 75) == pytest.approx(deviation_hz, rel=0.1)


@pytest.mark.parametrize(("mode", "chips", "preamble"), [("250hz", 64, 14), ("50hz", 256, 12)])
def test_lora_chirps_up_through_its_preamble_then_down(mode, chips, preamble):
    samples, _ = whole_burst(f"expresslrs:{mode}", 4 * 812.5e3)
    swing_hz = frequency_hz(samples, 4 * 812.5e3)
    middle = np.arange(chips, 3 * chips)
    slopes = [
        np.polyfit(middle / (4 * 812.5e3), swing_hz[4 * chips * symbol + middle], 1)[0]
        for symbol in range(preamble + 4)
    ]
    expected = [812.5e3**2 / chips] * (preamble + 2) + [-(812.5e3**2) / chips] * 2
    assert slopes == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(
    ("mode", "line_hz", "field_hz"), [("ntsc", 15734.3, 59.94), ("pal", 15625, 50)]
)
def test_video_has_its_line_and_field_rates_and_no_seams(mode, line_hz, field_hz):
    samples = clean_scene(f"analog-fpv:{mode}", 30e6, 0.045, snr_db=50).samples()
    envelope = np.abs(samples) / np.abs(samples).mean()
    assert np.abs(envelope - 1).max() < 0.06
    swing_hz = frequency_hz(samples, 30e6)[: 1349 * 1000].reshape(-1, 20).mean(axis=1)
    assert strongest_line_hz(swing_hz, 1.5e6, 10e3, 20e3) == pytest.approx(line_hz, abs=5)
    in_sync = swing_hz < 0.85 * np.percentile(swing_hz, 3)
    edges = np.flatnonzero(np.diff(in_sync, prepend=False, append=False))
    pulses_us = (edges[1::2] - edges[::2])[1:-1] / 1.5
    assert np.median(pulses_us) == pytest.approx(4.7, abs=0.8)
    assert pulses_us[pulses_us > 6] == pytest.approx(27.2, abs=1.4)
    smoothed = uniform_filter1d(swing_hz, 280)
    half = round(1.5e6 / field_hz)
    field_starts = [smoothed[:half].argmin(), half + smoothed[half : 2 * half].argmin()]
    assert 1.5e6 / np.diff(field_starts)[0] == pytest.approx(field_hz, rel=0.005)


def test_a_crystal_error_stretches_the_waveform_itself():
    def line_hz(error_ppm):
        center_hz = 5865e6 * (1 + error_ppm / 1e6)
        scene = clean_scene("analog-fpv", 8e6, 0.1, center_hz=center_hz, clock_error_ppm=error_ppm)
        swing_hz = frequency_hz(scene.samples(), 8e6)[31:].reshape(-1, 32).mean(axis=1)
        return strongest_line_hz(swing_hz, 250e3, 60e3, 66e3)

    assert line_hz(200) / line_hz(-200) - 1 == pytest.approx(400e-6, abs=30e-6)


def test_an_oven_sweeps_up_and_back_within_a_half_cycle_of_the_mains():
    samples, _ = whole_burst("microwave-oven", 20e6)
    swing_mhz = uniform_filter1d(frequency_hz(samples, 20e6), 1000) / 1e6
    sixths = np.array([1, 3, 5]) * len(swing_mhz) // 6
    assert swing_mhz[sixths] == pytest.approx([0, 5, 0], abs=0.1)


def test_simulated_signals_measure_as_real_ones_do(real_data):
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/simulator_realism.py"))
    for row in benchmark["compare"](real_data / "captures"):
        if row.quantity.startswith("match"):
            assert row.real > 0.7, row
        else:
            exact = row.quantity.startswith(("length", "prefix lag", "line rate", "symbol rate"))
            assert row.simulated == pytest.approx(row.real, rel=0.01 if exact else 0.15), row
