"""The channel, the receiver, and how a scene is put together."""

import itertools
import math
import tracemalloc

import numpy as np
import pytest
from scenes import NOISE_DBFS, clean_scene, decibels, frequency_hz, likeness, spectrum, whole_burst
from scipy import signal, stats

from rotorwave.simulation import Emitter, Receiver, Scene, compose_scene
from rotorwave.simulation import scene as scene_module


def record(emitters=(), **flaws):
    receiver = Receiver(sample_rate_hz=20e6, center_frequency_hz=2440e6, **flaws)
    return Scene(emitters, receiver=receiver, duration_s=0.028, seed=3).samples()


def level_db(samples, low_mhz, high_mhz, rate_hz=20e6):
    frequencies_hz, psd = spectrum(samples, rate_hz)
    return decibels(
        rate_hz * psd[(low_mhz < frequencies_hz / 1e6) & (frequencies_hz / 1e6 < high_mhz)].mean()
    )


def test_noise_is_gaussian_at_its_level_and_follows_the_filter():
    samples = record(noise_dbfs=-30, passband=0.5, tilt_db=4)
    assert stats.normaltest(samples.real[::4]).pvalue > 0.01
    assert level_db(samples, -1, 1) == pytest.approx(-30, abs=0.1)
    assert level_db(samples, 3, 5) - level_db(samples, -5, -3) == pytest.approx(1.6, abs=0.1)
    assert level_db(samples, 7, 10) == pytest.approx(-50, abs=0.3)
    drooping = record(droop_db=8)
    assert level_db(drooping, -1, 1) - level_db(drooping, 4, 6) == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("snr_db", [-5, 10, 30])
def test_snr_measured_against_the_noise_beside_the_signal_holds_with_echoes(snr_db):
    samples = record([Emitter("lightbridge", snr_db=snr_db, offset_hz=-3.5e6, echo_db=-3)])
    total, noise = (10 ** (level_db(samples, *band) / 10) for band in ((-8.25, 1.25), (3, 8)))
    assert decibels((total / noise - 1) / (9.78 / 14)) == pytest.approx(snr_db, abs=0.3)


def test_echoes_ripple_the_spectrum():
    def ripple_db(echo_db):
        samples = record([Emitter("lightbridge", snr_db=20, echo_db=echo_db)])
        return np.ptp([level_db(samples, mhz, mhz + 0.5) for mhz in np.arange(-3.5, 3.5, 0.5)])

    assert ripple_db(-math.inf) < 0.5
    assert ripple_db(-3) > 3


def test_a_signal_over_the_edge_is_cut_and_never_aliased():
    scene = clean_scene("lightbridge", 20e6, 0.014, center_hz=2440e6, offset_hz=9.5e6, snr_db=50)
    samples = scene.samples()
    assert level_db(samples, 5, 9) > NOISE_DBFS + 47
    assert level_db(samples, -9, 3) == pytest.approx(NOISE_DBFS, abs=0.2)
    assert {burst.high_hz for burst in scene.bursts()} == {2450e6}


def test_receivers_of_any_rate_hear_the_same_signal():
    wide = clean_scene("lightbridge", 100e6, 0.014, center_hz=2406e6, snr_db=50).samples()
    narrow = clean_scene("lightbridge", 250e3, 0.014, center_hz=2406e6, snr_db=50).samples()
    low_pass = signal.firwin(101, 0.7)
    wide = signal.resample_poly(wide, 1, 400)
    assert likeness(*(signal.lfilter(low_pass, 1, x)[200:-50] for x in (wide, narrow))) > 0.999


def test_a_crystal_error_moves_the_carrier_in_the_samples():
    samples, burst = whole_burst("expresslrs:150hz", 2e6, clock_error_ppm=-22)
    assert burst.center_hz - 2400.4e6 == pytest.approx(-52.8e3, abs=50)
    assert frequency_hz(samples, 2e6)[315 : 315 * 11].mean() == pytest.approx(0, abs=500)


def test_iq_imbalance_and_dc_are_as_set():
    samples = record(noise_dbfs=-20, iq_gain_db=1, iq_phase_deg=5, dc_offset=0.02 - 0.01j)
    assert samples.mean() == pytest.approx(0.02 - 0.01j, abs=5e-4)
    assert decibels(samples.imag.var() / samples.real.var()) == pytest.approx(1, abs=0.05)
    skew = np.corrcoef(samples.real, samples.imag)[0, 1]
    assert math.degrees(math.asin(skew)) == pytest.approx(5, abs=0.3)


def test_the_converter_rounds_and_clips():
    values = record(noise_dbfs=0, bits=4).view(np.float32)
    assert np.array_equal(np.unique(values), np.arange(-8, 8) / 8)
    assert np.mean(values == -1) > 0.05


def test_samples_depend_on_the_seed_but_not_on_threads():
    def samples(seed, workers):
        scene = compose_scene(["dji-air-2s"], interference="both", duration_s=0.05, seed=seed)
        return np.concatenate(list(scene.blocks(workers=workers)))

    assert np.array_equal(samples(1, workers=1), samples(1, workers=2))
    assert likeness(samples(1, workers=2), samples(2, workers=2)) < 0.02


@pytest.mark.parametrize("name", ["lightbridge", "analog-fpv"])
def test_samples_do_not_depend_on_the_block_size(name, monkeypatch):
    usual = clean_scene(name, 12e6, 0.03).samples()
    monkeypatch.setattr(scene_module, "_BLOCK_SAMPLES", 3 * 4096)
    assert np.array_equal(clean_scene(name, 12e6, 0.03).samples(), usual)


def test_memory_does_not_grow_along_a_day_long_scene():
    scene = compose_scene(
        ["frsky"], sample_rate_hz=5e6, interference="bluetooth", duration_s=86_400
    )
    tracemalloc.start()
    try:
        count = sum(map(len, itertools.islice(scene.blocks(workers=1), 40)))
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 8 * count / 4


def test_all_energy_above_the_noise_lies_inside_the_bursts():
    scene = clean_scene("dji-mini-3", 40e6, 0.03, center_hz=2440e6, snr_db=30)
    quiet = scene.samples()
    for burst in scene.bursts():
        inside = slice(max(0, int(burst.start_s * 40e6) - 80), int(burst.stop_s * 40e6) + 80)
        quiet[inside] = 0
    assert decibels(np.abs(quiet).max() ** 2) < NOISE_DBFS + 13
