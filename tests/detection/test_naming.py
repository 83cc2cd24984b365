"""Links from the tests' own generator, which shares nothing with the detector's table."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from airwaves import Air, Radio, detect, fsk, household, ofdm, radios
from rotorwave.links import link_table, load_links
from rotorwave.simulation import Emitter, Receiver, Scene

RATE_HZ = 20e6
DRONE_LINKS = list(radios(np.random.default_rng(0)))


@pytest.fixture(scope="module")
def noise():
    return Air(RATE_HZ, 0.5, np.random.default_rng(0))


@pytest.fixture
def air(noise):
    return noise.excerpt(0.45, np.random.default_rng(1))


@pytest.fixture
def brief(noise):
    return noise.excerpt(0.1, np.random.default_rng(1))


def drones_in(samples, **options):
    return {d.link for d in detect(samples, RATE_HZ, **options) if d.drone}


@pytest.mark.parametrize("link", DRONE_LINKS)
def test_each_link_is_named_as_a_hackrf_sees_it(air, brief, link):
    air = brief if link in ("analog-fpv", "ocusync-video", "lightbridge") else air
    air.transmit(radios(air.rng)[link][0], snr_db=10)
    found = [d for d in detect(air.as_hackrf(), RATE_HZ) if d.drone]
    assert {d.link for d in found} == {link}
    assert sum(d.confidence >= 0.75 for d in found) > 0.8 * len(found)
    assert all(any(map(str.isdigit, d.evidence)) for d in found)


def test_a_hopper_is_named_by_its_timing_when_no_burst_can_be_analysed(air, monkeypatch):
    monkeypatch.setattr("rotorwave.detection.emitters.sampler._FOR_TRAINS", (0, 0))
    monkeypatch.setattr("rotorwave.detection.emitters.sampler._FOR_LOOSE", (0, 0))
    air.transmit(radios(air.rng)["flysky"][0], snr_db=10)
    found = [d for d in detect(air.samples, RATE_HZ) if d.drone]
    assert {(d.link, d.emitter.measurements.modulation) for d in found} == {("flysky", None)}


def test_every_other_burst_of_one_link_is_not_taken_for_another(air):
    """FASST's bursts come every 7 ms and are nearly as long as Lightbridge's, every 14 ms."""
    fasst = radios(air.rng)["futaba"][0]
    air.transmit(replace(fasst, slots=((0, 1.95),), channels=(2430, 1.7, 12)), snr_db=10)
    assert "lightbridge" not in drones_in(air.samples)


def test_a_video_link_half_outside_the_band_is_named(brief):
    brief.transmit(radios(brief.rng)["ocusync-video"][0], snr_db=10, offset_hz=RATE_HZ / 2)
    assert drones_in(brief.as_hackrf()) == {"ocusync-video"}


@pytest.mark.parametrize("center_hz", [None, 2440e6, 433e6, 2440.0])
def test_a_wrong_frequency_vetoes_nothing(brief, center_hz):
    brief.transmit(radios(brief.rng)["ocusync-control"][3], snr_db=10)
    assert drones_in(brief.samples, center_frequency_hz=center_hz) == {"ocusync-control"}


@pytest.mark.parametrize("link", sorted(set(DRONE_LINKS) - {"analog-fpv"}))
def test_one_burst_is_enough_only_for_droneid(noise, link):
    air = noise.excerpt(0.03, np.random.default_rng(2))
    radio = radios(air.rng)[link][0]
    wave = radio.wave(radio.slots[0][1] / 1e3, air.rng)
    air.add(*wave, start_s=0.01, offset_hz=3e5, width_hz=radio.width_hz, snr_db=30)
    found = detect(air.samples, RATE_HZ)
    assert found
    assert {d.link for d in found if d.drone} == {link} & {"dji-droneid"}


@pytest.mark.parametrize(
    ("device", "link"),
    [
        (household.wifi_network, "wifi"),
        (household.ble_connection, "bluetooth"),
        (household.bluetooth_classic, "bluetooth"),
        (household.zigbee_node, "zigbee"),
        (household.microwave_oven, "microwave-oven"),
    ],
)
def test_everyday_signals_are_recognised(air, device, link):
    near = Air(RATE_HZ, air.duration_s, air.rng, 2452e6, noise=False)
    device(near)
    found = detect(air.samples + 3 * near.samples, RATE_HZ)
    assert not any(d.drone for d in found)
    assert 2 * sum(d.link == link for d in found) > len(found)


@pytest.mark.parametrize("seed", range(3))
def test_a_busy_household_raises_no_alarm(noise, seed):
    air = noise.excerpt(0.45, np.random.default_rng(seed))
    household.furnish(air)
    assert drones_in(air.samples) == set()


@pytest.mark.parametrize("link", ["frsky", "flysky", "expresslrs"])
def test_a_hoppers_waveform_on_one_channel_is_no_drone(air, link):
    air.transmit(replace(radios(air.rng)[link][0], channels=(0, 0, 1)), snr_db=20)
    assert drones_in(air.samples) == set()


def test_a_row_of_bluetooth_packets_is_no_hop(air):
    """One packet in each row happens to keep Lightbridge's clock, length and channels."""
    wave = partial(fsk, baud=1e6, deviation_hz=250e3, bt=0.5)
    row = Radio(wave, 1e6, 14, ((0, 2.1), (2.48, 2.1)), (2432, 1.7, 10), dwell=2)
    air.transmit(row, snr_db=20)
    assert drones_in(air.samples) == set()


def test_a_symbol_rate_that_aliases_onto_the_line_rate_is_no_video(brief):
    """802.11ax's seventh harmonic folds onto NTSC's seventh at this sample rate."""
    wave = ofdm(0.05, brief.rng, spacing_hz=78.125e3, carriers=242, prefix=1 / 16)
    brief.add(*wave, start_s=0, offset_hz=12e6, width_hz=19e6, snr_db=35)
    assert drones_in(brief.samples) == set()


@pytest.mark.parametrize("length_ms", [2, 5])
def test_a_mobile_network_is_no_drone(brief, length_ms):
    """LTE has OcuSync's numerology, and its time-division bands border on 2.4 GHz."""
    wave = partial(ofdm, spacing_hz=15e3, carriers=600, pilots=6)
    brief.transmit(Radio(wave, 9e6, 10, ((0, length_ms),)), snr_db=20)
    assert drones_in(brief.samples) == set()


@pytest.mark.parametrize("mode", link_table()["wifi-drone"].modes, ids=lambda mode: mode.name)
def test_a_wifi_drone_looks_like_wifi(mode):
    receiver = Receiver(sample_rate_hz=RATE_HZ, center_frequency_hz=2437e6)
    emitter = Emitter(mode.full_name, snr_db=20, offset_hz=0)
    found = detect(Scene([emitter], receiver=receiver, duration_s=0.1, seed=0).samples(), RATE_HZ)
    assert {d.link for d in found} - {"unknown"} == {"wifi"}


def test_a_link_from_a_users_file_is_named(air, tmp_path):
    (tmp_path / "links.toml").write_text(
        """
        [kite]
        description = "A link that is not built in"
        drone = true
        [kite.modes.only]
        bandwidth_hz = 500e3
        waveform = { kind = "Fsk", symbol_rate_hz = 333e3, deviation_hz = 110e3 }
        timing = { kind = "Frames", period_s = 5.3e-3, slots = [{ durations_s = [2.4e-3] }] }
        bands = [{ first_hz = 2410e6, spacing_hz = 2.5e6, count = 24 }]
        hopping.rule = "shuffle"
        """
    )
    wave = partial(fsk, baud=333e3, deviation_hz=110e3)
    air.transmit(Radio(wave, 500e3, 5.3, ((0, 2.4),), (2410, 2.5, 24)), snr_db=12)
    assert drones_in(air.samples) == set()
    assert drones_in(air.samples, links=load_links(tmp_path / "links.toml")) == {"kite"}


def test_a_link_does_not_claim_its_neighbours_bursts_after_it_has_gone():
    receiver = Receiver(sample_rate_hz=RATE_HZ, center_frequency_hz=2440e6, noise_dbfs=-35)
    wifi, drone = Emitter("wifi", snr_db=15), Emitter("dji-mini-3", snr_db=15)
    quiet, visit = (
        np.concatenate(list(Scene(emitters, receiver=receiver, duration_s=0.3, seed=0).blocks()))
        for emitters in ([wifi], [wifi, drone])
    )
    found = detect(np.concatenate([visit, *[quiet] * 4]), RATE_HZ)
    starts_s = [detection.start_s for detection in found if detection.drone]
    assert len(starts_s) > 30
    assert max(starts_s) < 0.85
