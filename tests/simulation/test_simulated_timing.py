"""Periods, hop rules and traffic, from the ground truth of a receiver that sees the whole band."""

import itertools

import numpy as np
import pytest
from scenes import clean_scene

from rotorwave.links import aircraft_table


def bursts_of(name, duration_s=2, center_hz=2440e6, **options):
    """Start and length in ms and centre in MHz of each burst that is not cut by the recording."""
    bursts = list(clean_scene(name, 100e6, duration_s, center_hz=center_hz, **options).bursts())[
        1:-1
    ]
    rows = [(b.start_s * 1e3, (b.stop_s - b.start_s) * 1e3, b.center_hz / 1e6) for b in bursts]
    return np.array(rows).T


@pytest.mark.parametrize(
    ("name", "intervals_ms", "channels", "grid_mhz"),
    [
        ("lightbridge:control", {14}, 45, 1.7),
        ("futaba", {7}, 36, 2.048),
        ("futaba:s-fhss", {1.625, 5.175}, 30, 1.4996),
        ("graupner-hott", {5}, 75, 1.0149),
        ("frsky:x20", {7}, 47, 1.5),
        ("frsky:d8", {9}, 47, 1.5),
        ("flysky", {3.85}, 16, 0.5),
        ("spektrum", {4.01, 6.99}, 23, 2),
        ("expresslrs", {2}, 80, 1),
        ("bluetooth:ble", {0.23, 7.27}, 37, 2),
        ("toy-drone", {2}, 4, 1),
        ("spektrum:dsm2-22ms", {4.01, 17.99}, 2, 1),
        ("mlrs", {10}, 24, 1),
        ("expresslrs:k1000", {1}, 80, 1),
    ],
)
def test_a_hopper_keeps_its_period_and_grid(name, intervals_ms, channels, grid_mhz):
    starts_ms, _, centers_mhz = bursts_of(name)
    assert set(np.diff(starts_ms).round(3)) == intervals_ms
    steps = np.diff(np.unique(centers_mhz)) / grid_mhz
    assert len(steps) + 1 == channels
    assert steps == pytest.approx(steps.round())


def test_a_stepping_hopper_adds_a_constant_and_skips_what_is_no_channel():
    numbers = ((bursts_of("futaba")[2] - 2405.376) / 2.048).round()
    steps, counts = np.unique(np.diff(numbers) % 37, return_counts=True)
    assert steps[counts.argmin()] == 2 * steps[counts.argmax()] % 37
    assert len(steps) == 2


def test_expresslrs_dwells_four_packets_and_returns_to_its_sync_channel():
    dwells = [(mhz, len(list(run))) for mhz, run in itertools.groupby(bursts_of("expresslrs")[2])]
    assert {count for _, count in dwells[1:-1]} == {4}
    syncs = [index for index, (mhz, _) in enumerate(dwells) if mhz == pytest.approx(2440.4)]
    assert set(np.diff(syncs)) == {80}


def test_ocusync_control_alternates_4_and_6_ms_and_sometimes_stays():
    starts_ms, _, centers_mhz = bursts_of("ocusync-control", 10)
    intervals_ms = np.diff(starts_ms).round(3)
    assert 0.8 < np.isin(intervals_ms, [4, 6]).mean() < 0.95
    assert 0.06 < np.mean(intervals_ms == 10) < 0.15
    assert 0.15 < np.mean(np.diff(centers_mhz) == 0) < 0.25


@pytest.mark.parametrize(
    ("name", "duty"),
    [
        ("ocusync-video", 0.41),
        ("ocusync-video:20mhz-mini", 0.22),
        ("ocusync-video:o4", 0.2),
        ("ocusync-video:fpv", 0.7),
        ("lightbridge", 0.7),
    ],
)
def test_video_has_its_duty_on_one_channel(name, duty):
    _, lengths_ms, centers_mhz = bursts_of(name, 4, offset_hz=7.3e6)
    assert lengths_ms.sum() / 4000 == pytest.approx(duty, abs=0.04)
    assert set(centers_mhz) == {2447.5}


def test_wifi_acknowledges_data_and_sends_beacons():
    starts_ms, lengths_ms, _ = bursts_of("wifi", 3)
    gaps_us = (starts_ms[1:] - starts_ms[:-1] - lengths_ms[:-1]) * 1e3
    is_ack, is_beacon = np.isclose(lengths_ms, 0.028), np.isclose(lengths_ms, 0.36)
    assert gaps_us[is_ack[1:]] == pytest.approx(10)
    assert gaps_us[~is_ack[1:]].min() > 27.9
    assert np.array_equal(is_ack[1:], ~(is_ack | is_beacon)[:-1])
    assert np.median(np.diff(starts_ms[is_beacon])) == pytest.approx(102.4)


@pytest.mark.parametrize("name", [name for name in aircraft_table() if name.startswith("dji")])
def test_an_aircrafts_links_take_turns(name):
    center_hz = 5790e6 if name == "dji-mavic-3" else 2440e6
    bursts = list(clean_scene(name, 100e6, 2, center_hz=center_hz).bursts())
    assert {burst.link for burst in bursts} == {mode.link for mode in aircraft_table()[name].modes}
    assert all(first.stop_s <= second.start_s for first, second in itertools.pairwise(bursts))


def test_a_narrow_receiver_sees_only_the_hops_that_land_in_its_band():
    bursts = list(clean_scene("frsky:x20", 14e6, 47 * 7e-3 * 4, center_hz=2440e6).bursts())
    assert {round(burst.center_hz / 1e5) for burst in bursts} == set(range(24340, 24461, 15))
    assert len(bursts) in (36, 37)


def test_a_fast_crystal_raises_the_carrier_and_shortens_the_period():
    starts_ms, _, centers_mhz = bursts_of("lightbridge", clock_error_ppm=20, offset_hz=0.5e6)
    assert np.diff(starts_ms) == pytest.approx(14 / 1.00002, rel=1e-9)
    assert centers_mhz == pytest.approx(2440.5 * 1.00002, rel=1e-9)


def test_droneid_stays_6_to_20_bursts_on_a_channel_and_starts_on_the_nearest():
    starts_ms, _, centers_mhz = bursts_of("dji-droneid:9-symbol-640ms", 2000)
    dwells = [len(list(run)) for _, run in itertools.groupby(centers_mhz)]
    assert set(dwells[1:-1]) == set(range(6, 21))
    assert centers_mhz[0] == 2444.5
    assert np.diff(starts_ms) == pytest.approx(640)


def test_crossfire_replies_fifty_channels_higher():
    _, lengths_ms, centers_mhz = bursts_of("crossfire", center_hz=860e6 - 20e6)
    replies = np.flatnonzero(lengths_ms[1:] < 2.5) + 1
    assert centers_mhz[replies] - centers_mhz[replies - 1] == pytest.approx(50 * 0.26001)
    assert len(set(centers_mhz)) == 100


def test_a_transmitter_keeps_to_one_of_the_grids_that_overlap():
    centers_mhz = np.unique(bursts_of("expresslrs:915-250hz", center_hz=890e6)[2])
    assert centers_mhz == pytest.approx(903.5 + 0.6 * np.arange(40))


def test_lengths_that_vary_fill_their_range():
    lengths_ms = bursts_of("sik", 60, center_hz=920e6)[1]
    assert 1.5 <= lengths_ms.min() < 1.6
    assert 32 < lengths_ms.max() <= 34


def test_a_phone_sends_whole_slots_of_whole_resource_blocks_within_its_band():
    scene = clean_scene("cellular:lte-uplink", 100e6, 5, center_hz=2400e6)
    bursts = list(scene.bursts())[1:-1]
    slots = np.array([[b.start_s - bursts[0].start_s, b.stop_s - b.start_s] for b in bursts]) / 1e-3
    blocks = np.array([b.high_hz - b.low_hz for b in bursts]) / 180e3
    assert slots == pytest.approx(slots.round(), abs=1e-6)
    assert blocks == pytest.approx(blocks.round())
    assert blocks.round().min() == 1
    assert blocks.max() > 90
    assert 2399e6 < max(b.high_hz for b in bursts) <= 2400e6
    assert len(bursts) / 5000 == pytest.approx(0.3, abs=0.04)


def test_a_cell_sends_reference_symbols_and_a_sync_block_whatever_its_load():
    starts_ms, lengths_ms, _ = bursts_of("cellular", 0.2, center_hz=1840e6)
    gaps_symbols = np.diff(starts_ms[np.isclose(lengths_ms, 1 / 14)]) * 14
    assert set(gaps_symbols.round(3)) == {3, 4}
    assert np.diff(starts_ms[np.isclose(lengths_ms, 0.1427)]) == pytest.approx([5] * 39)


def test_a_lora_device_keeps_one_width_and_wifi_6_changes_it_by_the_packet():
    def widths_khz(name, duration_s, seed=0):
        bursts = clean_scene(name, 40e6, duration_s, seed=seed).bursts()
        return frozenset(round((b.high_hz - b.low_hz) / 1e3) for b in bursts)

    devices = {widths_khz("lora", 30, seed) for seed in range(12)}
    assert devices == {frozenset([khz]) for khz in (125, 250, 500)}
    assert sorted(widths_khz("wifi:11ax", 1)) == [2031, 4290, 9062, 19141]
