"""DroneID and analogue video, which are searched for below the noise, and the DC offset."""

from functools import partial

import numpy as np
import pytest
from streams import bursts_in, found_in, search

import rotorwave
from airwaves import Air, droneid, fsk, gaussian, video, waveforms

TEN_SYMBOLS_S = 10 / 14e3
PAIRS = (([3, 4], None), ([5, 6], None))


def add_droneid(air, start_s, offset_hz, snr_db, length_s=643e-6, **symbols):
    wave = droneid(length_s, air.rng, **symbols)
    air.add(*wave, start_s=start_s, offset_hz=offset_hz, width_hz=9e6, snr_db=snr_db)


def offset(air, *, db=30, turns_hz=0.0):
    """It grows by a tenth and turns, besides."""
    times_s = np.arange(len(air.samples)) / air.rate_hz
    size = 10 ** (db / 20) * (1 + 0.1 * times_s / air.duration_s)
    return (size * np.exp(1j + 2j * np.pi * turns_hz * times_s)).astype(np.complex64)


@pytest.mark.parametrize(("name", "turns_hz"), [("cf32", 0), ("cf32", 8), ("ci16", 2), ("cu8", 2)])
def test_a_dc_offset_leaves_no_trace(name, turns_hz):
    air = Air(20e6, 0.11, np.random.default_rng(0))
    air.add(
        *fsk(4e-3, air.rng, baud=1e5, deviation_hz=5e4),
        start_s=0.05,
        offset_hz=0,
        width_hz=2e5,
        snr_db=3,
    )
    results = search((air.samples + offset(air, turns_hz=turns_hz)) / 50, 20e6, name=name)
    (burst,) = [burst for result in results for burst in result.bursts]
    assert (burst.start_s, burst.stop_s) == pytest.approx((0.05, 0.054), abs=3e-4)
    for result in results[:2]:
        assert result.floor.max() < 1.1 * result.floor.min()
        first = result.batch.stop - 50_000
        left = 50 * result.read(first, first + 100_000) - air.samples[first:][:100_000]
        assert abs(left.mean()) < 0.03


def test_a_jump_in_the_offset_is_no_burst():
    air = Air(10e6, 0.15, np.random.default_rng(0))
    air.samples += np.where(np.arange(len(air.samples)) < 700_000, 10, 13 + 2j)
    assert all(burst.duration_s < 2e-4 for burst in bursts_in(air.samples, 10e6))


def test_a_carrier_keyed_at_the_centre_is_no_offset():
    air = Air(1e6, 0.13, np.random.default_rng(0))
    air.samples[40_000:60_000] += 3
    (burst,) = bursts_in(air.samples, 1e6)
    assert (burst.start_s, burst.stop_s) == pytest.approx((0.04, 0.06), abs=2e-4)


def test_a_dc_offset_hides_no_weak_drone():
    air = Air(20e6, 0.03, np.random.default_rng(0))
    for n in range(3):
        add_droneid(air, 0.004 + 0.009 * n, n * 1e6, -10)
    assert len(found_in(air.samples + offset(air, turns_hz=3), 20e6)[1]) == 3
    air = Air(20e6, 0.03, air.rng)
    picture = video(0.03, air.rng, line_hz=15625, swing_hz=6e6)
    air.add(*picture, start_s=0, offset_hz=0, width_hz=9e6, snr_db=-10)
    (seen,) = found_in(air.samples + offset(air, turns_hz=3), 20e6)[1]
    assert seen.mode.full_name == "analog-fpv:pal"


def test_a_strong_videos_mirror_image_is_no_second_video():
    air = Air(20e6, 0.03, np.random.default_rng(0))
    picture = video(0.03, air.rng, line_hz=15734, swing_hz=4e6)
    air.add(*picture, start_s=0, offset_hz=6e6, width_hz=5e6, snr_db=30)
    (seen,) = found_in(air.samples + 0.02 * air.samples.conj(), 20e6)[1]
    assert seen.burst.center_hz > 0


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize(("rate_hz", "offset_hz"), [(20e6, 8e6), (20e6, 10.3e6), (10e6, 4.5e6)])
def test_droneid_is_boxed_at_the_edge_that_cuts_it(rate_hz, offset_hz, side):
    air = Air(rate_hz, 0.01, np.random.default_rng(0))
    add_droneid(air, 0.004, side * offset_hz, 15)
    bursts, (seen,) = found_in(air.samples, rate_hz)
    edges_hz = sorted([side * (offset_hz - 4.5e6), side * rate_hz / 2])
    assert [seen.burst.low_hz, seen.burst.high_hz] == pytest.approx(edges_hz, abs=1e5)
    assert not bursts


@pytest.mark.parametrize("snr_db", [-6, 0, 12, 40])
@pytest.mark.parametrize("rate_hz", [15.36e6, 50e6])
def test_no_piece_of_droneid_is_another_burst(rate_hz, snr_db):
    """With an echo, and across the end of a batch."""
    batch_s = search(np.zeros(10_000, "c8"), rate_hz)[0].cells.shape[1] * 4096 / rate_hz
    air = Air(rate_hz, batch_s + 5e-3, np.random.default_rng(0), noise=False)
    for start_s in (0.01, 0.02, batch_s - 1e-4):
        add_droneid(air, start_s, 1e6, snr_db)
    heard = air.samples + 0.6 * np.roll(air.samples, round(4e-7 * rate_hz))
    bursts, sightings = found_in(heard + gaussian(len(heard), air.rng), rate_hz)
    assert (len(bursts), len(sightings)) == (0, 3)


def test_a_hop_that_crosses_droneid_is_kept():
    air = Air(20e6, 0.01, np.random.default_rng(0))
    add_droneid(air, 0.004, 0, 10)
    hop = fsk(1e-3, air.rng, baud=5e5, deviation_hz=2e5)
    air.add(*hop, start_s=0.0037, offset_hz=2e6, width_hz=8e5, snr_db=20)
    assert [len(found) for found in found_in(air.samples, 20e6)] == [1, 1]


@pytest.mark.parametrize(
    ("rate_hz", "offset_hz", "snr_db"), [(12.5e6, 1e6, 30), (20e6, -7.7e6, 10), (60e6, 17.31e6, -2)]
)
def test_ten_symbol_droneid_is_found_whatever_its_roots(rate_hz, offset_hz, snr_db):
    air = Air(rate_hz, 0.015, np.random.default_rng(0))
    starts_s = 0.001 + 0.0033 * np.arange(4)
    for start_s in starts_s:
        add_droneid(air, start_s, offset_hz, snr_db, TEN_SYMBOLS_S, roots=PAIRS)
    bursts, sightings = found_in(air.samples, rate_hz)
    assert [seen.mode.full_name for seen in sightings] == ["dji-droneid:10-symbol"] * 4
    assert [seen.burst.start_s for seen in sightings] == pytest.approx(starts_s, abs=4e-5)
    assert not bursts


@pytest.mark.parametrize(
    ("rows", "length"),
    [
        pytest.param([], 601, id="data only"),
        pytest.param([0, 7], 601, id="OcuSync video"),
        pytest.param([1, 4, 8], 599, id="LTE uplink with sounding"),
        pytest.param([0, 3, 6, 9], 599, id="5G uplink"),
        pytest.param([0, 1, 7, 8], 599, id="5G uplink with double symbols"),
    ],
)
def test_other_bursts_of_its_shape_are_not_ten_symbol_droneid(rows, length):
    air = Air(20e6, 0.02, np.random.default_rng(0))
    for n in range(8):
        values = waveforms.qam((10, 601), air.rng)
        values[rows] = np.resize(waveforms.zadoff_chu(air.rng.integers(2, 599), length), 601)
        wave = waveforms.symbols(values, np.arange(-300, 301), 1024, 72)
        air.add(wave, 15.36e6, start_s=0.001 + 0.0022 * n, offset_hz=2e6, width_hz=9e6, snr_db=20)
    assert [len(found) for found in found_in(air.samples, 20e6)] == [8, 0]


def test_a_narrow_chirp_of_its_slope_is_not_droneid():
    """A phone's pilot may be one, with data around it that passes for the other symbol at times."""
    air, narrow = Air(20e6, 0.03, np.random.default_rng(0)), np.arange(130)
    for n in range(20):
        values = waveforms.qam((9, len(narrow)), air.rng)
        values[3] = waveforms.zadoff_chu(600, 601)[narrow]
        values[5, :60] = waveforms.zadoff_chu(147, 601)[:60]
        wave = waveforms.symbols(values, narrow - 300, 1024, 72)
        air.add(wave, 15.36e6, start_s=0.0014 * n, offset_hz=0, width_hz=2e6, snr_db=15)
    assert not found_in(air.samples, 20e6)[1]


def test_wifi_packets_of_its_shape_are_not_ten_symbol_droneid():
    """The Barker code's repeats turn the phase from one subcarrier to the next, as a root does."""
    air = Air(12.5e6, 0.03, np.random.default_rng(0))
    for n in range(24):
        wave = waveforms.direct_sequence(TEN_SYMBOLS_S, air.rng)
        air.add(*wave, start_s=0.0012 * n, offset_hz=3e6, width_hz=17e6, snr_db=15)
    assert not found_in(air.samples, 12.5e6)[1]


@pytest.mark.parametrize("looped_s", [0, 0.01])
@pytest.mark.parametrize("name", ["lte-tdd-2360", "lte-fdd-1815", "nr-tdd-3502"])
def test_a_real_cell_is_neither_video_nor_droneid(real_data, name, looped_s):
    recording = rotorwave.open(real_data / "other-signals" / f"{name}.sigmf-meta")
    count = partial(np.multiply, recording.sample_rate_hz)
    samples = (
        np.resize(recording[: round(count(looped_s))], round(count(0.1)))
        if looped_s
        else recording[:]
    )
    assert not found_in(samples, recording.sample_rate_hz)[1]
