"""The independent generator is a yardstick, so it is checked against known answers."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

import airwaves
from airwaves import Air, trials
from airwaves.resampling import upconvert


def silence(duration_s, center_hz=2440e6, rate_hz=20e6, seed=0):
    return Air(rate_hz, duration_s, np.random.default_rng(seed), center_hz, noise=False)


def power(air, step=200):
    return (np.abs(air.samples[: len(air.samples) // step * step]) ** 2).reshape(-1, step).mean(1)


def test_it_uses_neither_the_simulator_nor_the_table():
    sources = [path.read_text() for path in Path(airwaves.__file__).parent.glob("*.py")]
    assert len(sources) > 10
    assert not re.findall(
        r"rotorwave(?:\.| import .*)(?:simulat|links|link_table)", "".join(sources)
    )


def test_pooled_noise_has_unit_power_and_never_repeats():
    noise = Air.pooled(20e6, 0.1, np.random.default_rng(0)).samples
    assert noise.var() == pytest.approx(1, abs=0.01)
    echoes = np.abs(signal.correlate(noise, noise[:16384], "valid")) / 16384
    assert echoes[1:].max() < 0.05


@pytest.mark.parametrize("wave_rate_hz", [5e5, 8e6])
def test_a_tone_is_moved_whole_and_leaves_no_image(wave_rate_hz):
    n = np.arange(4000)
    wave = (np.hanning(len(n)) * np.exp(0.4j * np.pi * n)).astype(np.complex64)
    moved, offset_hz = upconvert(wave, wave_rate_hz, 20e6, 3.21e6)
    assert offset_hz == pytest.approx(3.21e6, abs=1e3)
    assert np.abs(moved).max() == pytest.approx(1, abs=0.01)
    hz, psd = signal.periodogram(moved, 20e6, return_onesided=False)
    elsewhere = np.abs(hz - offset_hz - 0.2 * wave_rate_hz) > wave_rate_hz / 200
    assert psd[elsewhere].sum() < 1e-5 * psd.sum()


@pytest.mark.parametrize("modulation", ["fsk", "lora", "ofdm"])
@pytest.mark.parametrize("seed", range(4))
def test_a_random_link_has_the_figures_that_it_states(modulation, seed):
    rng = np.random.default_rng(seed)
    radio = airwaves.random_control_link(rng, modulation=modulation, band="868", reply=False)
    air = silence(6 * radio.period_s, radio.tuning_hz(10e6, rng), 10e6)
    assert air.transmit(radio, snr_db=20, frame_s=radio.period_s / 10) == 6
    level, stated = power(air, 50), 100 * radio.width_hz / 10e6
    on = signal.medfilt(level, 5) > stated / 8
    starts, stops = (np.flatnonzero(np.diff(on.astype(int)) == edge) * 5e-6 for edge in (1, -1))
    assert np.diff(starts) == pytest.approx([radio.period_s] * 5, abs=2e-5)
    assert stops - starts == pytest.approx([radio.burst_s] * 6, rel=0.01, abs=2e-5)
    assert 10 * np.log10(level[on].mean() / stated) == pytest.approx(0, abs=0.7)


def test_every_newer_mode_is_heard_where_it_says_to_tune():
    rng = np.random.default_rng(0)
    for modes in airwaves.newer_radios(rng).values():
        for radio in modes:
            air = silence(0.004, radio.tuning_hz(20e6, rng))
            air.transmit(radio, snr_db=10, frame_s=0)
            hz, psd = signal.welch(air.samples, 20e6, return_onesided=False, detrend=False)
            inside = np.abs(air.center_hz + hz - 1e6 * radio.hops_mhz[0]) < radio.width_hz
            assert psd[inside].sum() > 0.15 * psd.sum(), radio


@pytest.mark.parametrize("duty", [0.1, 0.5])
def test_wifi_keeps_its_duty(duty):
    air = silence(1, 2437e6)
    airwaves.wifi.network(air, duty=duty, snr_db=(10, 10), channel_mhz=2437)
    assert np.mean(power(air) > 0.5) == pytest.approx(duty, rel=0.1)


def test_an_idle_lte_cell_repeats_every_frame():
    air = silence(0.04)
    airwaves.cellular.cell(air, load=0, snr_db=10, blocks=25, offset_hz=1e6)
    first, later = air.samples[:200_000], air.samples[100_000:500_000]
    match = np.abs(signal.correlate(later, first, "valid")) / np.vdot(first, first).real
    assert abs(match.argmax() - 100_000) <= 5
    assert match.max() > 0.7


@pytest.mark.parametrize("model", airwaves.DJI_MODELS)
def test_an_aircraft_s_links_take_turns(model):
    aircraft = airwaves.dji_aircraft(np.random.default_rng(0), model)
    bursts = sorted(
        (frame + start, frame + start + length)
        for radio in aircraft.radios.values()
        for frame in np.arange(0, 1300, radio.period_ms)
        for start, length in radio.slots
    )
    starts, stops = np.transpose(bursts)
    assert (starts[1:] > stops[:-1]).all()


@pytest.mark.parametrize("kind", airwaves.LOOK_ALIKES)
def test_a_scene_is_rebuilt_exactly_and_is_not_empty(kind):
    scene, again = (trials.drone_free(kind, 1, duration_s=0.1) for _ in range(2))
    assert np.array_equal(scene.samples, again.samples)
    assert 2400e6 < scene.center_hz < 2484e6
    send, bands_mhz = airwaves.LOOK_ALIKES[kind]
    air = silence(0.25, 1e6 * np.mean(bands_mhz[0]))
    send(air)
    assert air.samples.any()
