"""Mobile networks have OcuSync's numerology, and must not pass for it."""

from functools import partial

import numpy as np
import pytest

import rotorwave
from airwaves import Air, Radio, cellular, detect, ofdm, radios
from airwaves.trials import drone_free
from rotorwave.detection.waveforms.lte_sync import SYNC_SNIPPET_S, has_sync_signal
from rotorwave.detection.waveforms.snippet import Snippet
from rotorwave.dsp import resample, shift_frequency
from rotorwave.links import load_links

CELLS = ["lte-tdd-2360.sigmf-meta", "lte-fdd-1815.sigmf-meta", "lte-tdd-narrow_1890M_1920k.cu8"]
RATE_HZ = 20e6


def other_signal(folder, name):
    return rotorwave.open(folder / "other-signals" / name)


def alarms(found):
    return {d.link for d in found if d.drone or d.suspect}


@pytest.mark.parametrize("center_hz", ["own", 2440e6, None])
@pytest.mark.parametrize("name", CELLS)
def test_a_real_cell_is_cellular_wherever_it_is_said_to_be(real_data, name, center_hz):
    recording = other_signal(real_data, name)
    center_hz = recording.center_frequency_hz if center_hz == "own" else center_hz
    found = detect(recording[:], recording.sample_rate_hz, center_frequency_hz=center_hz)
    assert alarms(found) == set()
    assert sum(d.link == "cellular" for d in found) > 0.9 * len(found)


@pytest.mark.parametrize(
    ("name", "allowed"),
    [
        ("nr-tdd-3502.sigmf-meta", {"cellular"}),
        ("ads-b_1090M_2000k.cu8", set()),
        ("lora-sf11.sigmf-meta", {"lora"}),
    ],
)
@pytest.mark.parametrize("loops", [1, 10])
def test_other_real_signals_get_their_own_name_or_none(real_data, name, allowed, loops):
    recording = other_signal(real_data, name)
    samples = np.tile(recording[:], loops if recording.duration_s < 0.1 else 1)
    center_hz = recording.center_frequency_hz
    found = detect(samples, recording.sample_rate_hz, center_frequency_hz=center_hz)
    assert alarms(found) == set()
    assert {d.link for d in found} - {"unknown"} <= allowed


@pytest.mark.parametrize(
    ("link", "mode"), [("ocusync-video", 2), ("ocusync-control", 1), ("flysky", 1)]
)
def test_a_drone_beside_a_real_cell_is_found(real_data, link, mode):
    cell, rate_hz = other_signal(real_data, CELLS[0]), 48e6
    samples = resample(cell[:] - cell[:].mean(), from_hz=cell.sample_rate_hz, to_hz=rate_hz)
    samples = shift_frequency(samples, shift_hz=-12e6, sample_rate_hz=rate_hz)
    air = Air(rate_hz, len(samples) / rate_hz, np.random.default_rng(0), 2402e6)
    air.samples += 5 * samples / samples.std()
    air.transmit(radios(air.rng)[link][mode], snr_db=12, offset_hz=12e6)
    found = detect(air.samples, rate_hz, center_frequency_hz=air.center_hz)
    assert alarms(found) == {link}
    assert "cellular" in {d.link for d in found}


@pytest.mark.parametrize("name", CELLS[:2])
def test_a_real_cell_shows_its_synchronisation_signal_at_its_centre_only(real_data, name):
    cell = other_signal(real_data, name)
    samples = cell[: round(SYNC_SNIPPET_S * cell.sample_rate_hz)]
    snippet = Snippet(samples, sample_rate_hz=cell.sample_rate_hz, center_hz=0, width_hz=9e6)
    shown = [has_sync_signal(snippet, offset_hz) for offset_hz in (0, 70e3, 3e6)]
    assert shown == [True, True, False]


@pytest.mark.parametrize("seed", range(3))
def test_a_full_cell_with_a_video_links_rhythm_is_cellular(seed):
    air = Air.pooled(RATE_HZ, 0.2, np.random.default_rng(seed), 2440e6)
    cellular.cell(air, tdd=True, load=1, snr_db=16, blocks=50)
    found = detect(air.samples, RATE_HZ, center_frequency_hz=air.center_hz)
    assert alarms(found) == set()
    assert "cellular" in {d.link for d in found}


def test_an_idle_cells_reference_symbols_are_no_video(real_data):
    """Alone, a symbol with every sixth subcarrier is like OFDM of six times the spacing."""
    result = drone_free("lte-fdd", 6, seed=4, real=True).scan()
    assert (result.drone, result.suspect) == (False, False)


@pytest.mark.parametrize("nr", [False, True])
@pytest.mark.parametrize("activity", ["voice", "upload", "download"])
def test_phones_are_no_drones(nr, activity):
    air = Air.pooled(RATE_HZ, 0.4, np.random.default_rng(0), 2380e6)
    cellular.phones(air, nr=nr, tdd=True, count=1, activity=activity, snr_db=20, blocks=50)
    found = detect(air.samples, RATE_HZ, center_frequency_hz=air.center_hz)
    assert found
    assert alarms(found) == set()


@pytest.mark.parametrize(("center_hz", "link"), [(3500e6, "cellular"), (2440e6, "ocusync-video")])
def test_the_centre_decides_where_the_physics_is_the_same(center_hz, link):
    """One 5G slot in every five, at a fixed width, is what O4 sends."""
    air = Air.pooled(RATE_HZ, 0.1, np.random.default_rng(0), center_hz)
    wave = partial(ofdm, spacing_hz=30e3, carriers=300)
    air.transmit(Radio(wave, 9e6, 2.5, ((0, 0.5),)), snr_db=15)
    found = detect(air.samples, RATE_HZ, center_frequency_hz=center_hz)
    assert {d.link for d in found} == {link}


def test_a_users_harmless_entry_does_not_turn_ocusync_off(tmp_path):
    (tmp_path / "links.toml").write_text(
        """
        [campus]
        description = "A private network"
        drone = false
        [campus.modes.only]
        bandwidth_hz = 9e6
        waveform = {kind = "Ofdm", subcarrier_spacing_hz=15e3, subcarriers=601, prefix_s=4.7e-6}
        timing = { kind = "Frames", period_s = 10e-3, slots = [{ durations_s = [6e-3] }] }
        bands = [{ listed_hz = [2440e6] }]
        """
    )
    air = Air.pooled(RATE_HZ, 0.1, np.random.default_rng(0), 2440e6)
    air.transmit(radios(air.rng)["ocusync-video"][2], snr_db=10)
    found = detect(air.samples, RATE_HZ, links=load_links(tmp_path / "links.toml"))
    assert alarms(found) == {"ocusync-video"}
