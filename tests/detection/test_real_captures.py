"""Real recordings, as published and as another receiver might have made them."""

import numpy as np
import pytest

import rotorwave
from airwaves import Air, detect, overlap, published_boxes, real_drone_signals
from rotorwave.dsp import resample, shift_frequency

DRONES = {"mavic-air-2": {"dji-droneid", "ocusync-control"}, "analog-fpv": {"analog-fpv"}}
EVERYDAY = {
    "wifi-11a-cable-6mbps": {"wifi"},
    "wifi-11n-air-26mbps": {"wifi"},
    "wifi-11n-air-65mbps": {"wifi"},
    "ble": {"bluetooth"},
    "ble-two-channels": set(),
    "ble-zigbee-collision": {"zigbee"},
    "zigbee": {"zigbee"},
    "toy-car-remote": set(),
}
# (rate over the original, shift over the new rate, gain)
VARIANTS = {
    "as recorded": (1, 0, 1),
    "shifted": (1, 0.031, 1),
    "faint": (1, 0, 1e-4),
    "loud": (1, 0, 3e4),
    "slower": (0.8, 0, 1),
    "faster": (1.536, 0, 1),
    "all at once": (2, -0.17, 0.01),
}


def open_capture(folder, name):
    return rotorwave.open(folder / "captures" / f"{name}.sigmf-meta")


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", [*DRONES, *EVERYDAY])
def test_each_capture_gets_its_answer(real_data, name, variant):
    recording, (ratio, shift, gain) = open_capture(real_data, name), VARIANTS[variant]
    rate_hz = ratio * recording.sample_rate_hz
    samples = resample(recording[:], from_hz=recording.sample_rate_hz, to_hz=rate_hz)
    samples = gain * shift_frequency(samples, shift_hz=shift * rate_hz, sample_rate_hz=rate_hz)
    found = detect(samples, rate_hz)
    assert {d.link for d in found if d.drone} == DRONES.get(name, set())
    assert {d.link for d in found} >= EVERYDAY.get(name, set())


@pytest.mark.parametrize("name", [*DRONES, *EVERYDAY])
def test_a_looped_capture_gets_its_answer(real_data, name):
    """A loop has a comb of lines, one of which may fall on video's line rate.

    It also gives the control bursts a clock and two fixed channels, which OcuSync does not keep.
    """
    recording = open_capture(real_data, name)
    samples = np.resize(recording[:], round(0.05 * recording.sample_rate_hz))
    found = detect(samples, recording.sample_rate_hz)
    assert {d.link for d in found if d.drone} == DRONES.get(name, set()) - {"ocusync-control"}


def test_droneid_boxes_match_the_published_ones(real_data):
    recording = open_capture(real_data, "mavic-air-2")
    found = [d for d in rotorwave.scan(recording).detections if d.link == "dji-droneid"]
    rate_hz = recording.sample_rate_hz
    for detection, (start, stop, *band) in zip(found, published_boxes(real_data), strict=True):
        assert overlap(detection, start / rate_hz, stop / rate_hz, *band) > 0.95
        assert "Zadoff-Chu" in detection.evidence


def test_droneid_bursts_spliced_end_to_end_are_all_found(real_data):
    recording = open_capture(real_data, "mavic-air-2")
    start, stop, *_ = published_boxes(real_data)[0]
    samples = np.concatenate([recording[:start], *[recording[start - 500 : stop]] * 10])
    found = [d.link for d in detect(samples, recording.sample_rate_hz) if d.drone]
    assert sorted(found) == ["dji-droneid"] * 10 + ["ocusync-control"] * 2


def test_droneid_is_found_with_i_and_q_swapped(real_data):
    recording = open_capture(real_data, "mavic-air-2")
    found = detect(recording[:].conj(), recording.sample_rate_hz)
    assert ["swapped" in d.evidence for d in found if d.link == "dji-droneid"] == [True, True]


@pytest.mark.filterwarnings("ignore::rotorwave.RotorwaveWarning")
@pytest.mark.parametrize(("folder", "count"), [("ism-transmitters", 91), ("dronerf-excerpt", 8)])
def test_other_real_recordings_raise_no_alarm(real_data, folder, count):
    results = list(rotorwave.scan_files([real_data / folder]))
    assert len(results) == count
    assert [result.file for result in results if result.drone] == []


@pytest.mark.parametrize("link", ["dji-droneid", "analog-fpv"])
def test_real_signals_are_found_under_the_noise(real_data, link):
    packet, rng = real_drone_signals(real_data)[link], np.random.default_rng(1)
    for rate_hz in (12.5e6, 20e6, 30.72e6):
        air = Air(rate_hz, 25e-3, rng)
        air.add_anywhere(packet, snr_db=-8)
        assert {d.link for d in detect(air.samples, rate_hz) if d.drone} == {link}
