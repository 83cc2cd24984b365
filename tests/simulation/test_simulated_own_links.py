"""Playing the entries of a user's link file."""

import numpy as np
import pytest
from scenes import NOISE_DBFS, clean_scene, decibels, frequency_hz, spectrum

import rotorwave
from rotorwave.core.errors import InputError
from rotorwave.links.parser import parse_links
from rotorwave.simulation import compose_scene, write_dataset, write_scene

ENTRY = """
[kite]
description = "A kite"
drone = true
[kite.modes.usual]
bandwidth_hz = 300e3
waveform = { kind = "Unknown" }
timing = { kind = "Frames", period_s = 5e-3, slots = [{ durations_s = [2e-3] }] }
bands = [{ first_hz = 1280e6, spacing_hz = 1e6, count = 6 }]
hopping = { rule = "fixed" }
"""
UNKNOWN = '{ kind = "Unknown" }'
OFDM = '{ kind = "Ofdm", subcarrier_spacing_hz = 10e3, subcarriers = 30, prefix_s = 25e-6 }'
FSK = '{ kind = "Fsk", symbol_rate_hz = 250e3, deviation_hz = 62.5e3 }'
LORA = '{ kind = "Lora", spreading_factor = 10, preamble_symbols = 100 }'
FRAMES = '{ kind = "Frames", period_s = 5e-3, slots = [{ durations_s = [2e-3] }] }'
LONG_FRAMES = '{ kind = "Frames", period_s = 0.3, slots = [{ durations_s = [0.3] }] }'
ENDLESS = '{ kind = "Continuous" }'


def scene_of(waveform, timing, duration_s):
    links = parse_links(ENTRY.replace(UNKNOWN, waveform).replace(FRAMES, timing))
    return clean_scene("kite", 1e6, duration_s, center_hz=1280e6, links=links)


@pytest.mark.parametrize("timing", [ENDLESS, LONG_FRAMES])
@pytest.mark.parametrize("waveform", [UNKNOWN, OFDM, FSK, LORA])
def test_any_waveform_can_last_at_its_width_and_snr(waveform, timing):
    samples = scene_of(waveform, timing, 0.2).samples()
    levels_db = decibels((np.abs(samples.reshape(20, -1)) ** 2).mean(axis=1) / 0.3) - NOISE_DBFS
    assert levels_db == pytest.approx(45, abs=0.4)
    frequencies_hz, psd = spectrum(samples, 1e6)
    width_hz = np.ptp(np.interp([0.005, 0.995], np.cumsum(psd) / psd.sum(), frequencies_hz))
    assert width_hz == pytest.approx(300e3, rel=0.1)


def test_endless_ofdm_keeps_its_symbol_clock_and_never_repeats():
    samples = scene_of(OFDM.replace("25e-6", "23e-6"), ENDLESS, 0.123).samples()
    products = (samples[100:] * samples[:-100].conj())[: 123 * 999].reshape(-1, 123)
    assert np.abs(products.mean(axis=0)).max() > 0.9 * np.mean(np.abs(samples) ** 2)
    echoes = np.abs(np.fft.ifft(np.abs(np.fft.fft(samples)) ** 2))
    assert echoes[200:-200].max() < 0.05 * echoes[0]


def test_a_long_chirp_runs_on_across_the_pieces_that_it_is_made_of():
    scene = scene_of(LORA, LONG_FRAMES, 0.6)
    start = round(next(b.start_s for b in scene.bursts() if b.start_s > 0) * 1e6)
    preamble = scene.samples()[start + 500 : start + 299_500]
    expected_hz = 300e3 * ((np.arange(500.5, 299_499) * 0.3 / 1024) % 1 - 0.5)
    error_hz = (frequency_hz(preamble, 1e6) - expected_hz)[np.abs(expected_hz) < 140e3]
    assert np.abs(error_hz).max() < 10e3


def test_the_links_of_a_file_are_played_unless_others_are_named(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(ENTRY)
    options = {"links": path, "sample_rate_hz": 1e6, "duration_s": 0.02}
    recording = rotorwave.open(write_scene(tmp_path / "scene", **options))
    assert {annotation.label for annotation in recording.annotations} == {"kite"}
    paths = write_dataset(tmp_path / "set", runs=1, interference=["clean"], **options)
    assert [path.parent.name for path in paths] == ["background", "kite"]
    assert {burst.link for burst in compose_scene(["frsky"], **options).bursts()} == {"frsky"}


@pytest.mark.parametrize(
    ("old", "new", "demand"),
    [
        ("[2e-3] }", "[2e-3], chance = 0 }", "a chance"),
        ("[2e-3] }", "[2e-3], weights = [1, 2] }", "one weight for each"),
        ('"fixed"', '"step", steps = [2, 4]', "no factor with 6"),
        ('"fixed"', '"shuffle", used = 7', "no more used"),
        ('"fixed"', '"random", stay_chance = 1', "stay_chance"),
        (UNKNOWN, OFDM.replace("= 30", "= 300"), "fit into bandwidth_hz"),
    ],
)
def test_an_entry_that_no_transmitter_could_follow_is_refused(old, new, demand):
    with pytest.raises(InputError, match=f"kite:usual cannot be simulated.*{demand}"):
        compose_scene(["kite"], links=parse_links(ENTRY.replace(old, new)))
