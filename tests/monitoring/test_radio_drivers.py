"""The ways of real SoapySDR drivers, as soapy_driver.cpp imitates them from their sources."""

import threading
from contextlib import closing

import numpy as np
import pytest

import rotorwave
from rotorwave import InputError, RotorwaveWarning
from rotorwave.core.errors import hold_warnings
from rotorwave.monitoring.delivery import DeliveryMeter
from rotorwave.monitoring.settings import Settings
from rotorwave.monitoring.sources import open_source
from rotorwave.monitoring.sources.source import Gap, Piece
from testbed.sensors import air, until, watched, watching

TUNING = {"rate": "2M", "freq": "868M", "gain": 30}


@pytest.fixture
def opened(mock_radio, tmp_path):
    """Opens a driver and reads a little. The source gains its ``calls`` and its ``warnings``."""

    def open_it(driver, **options):
        with hold_warnings() as notices:
            source = open_source(Settings.gather(source=mock_radio(driver), **TUNING | options))
        with closing(source.read(1000, threading.Event())) as reading:
            next(reading)
        source.calls, source.warnings = (tmp_path / "calls").read_text().splitlines(), notices
        return source

    return open_it


@pytest.mark.parametrize("freq", ["5800M", "2440M,5800M", "5800M,2440M"])
def test_a_pluto_that_stays_put_is_refused(opened, freq):
    with pytest.raises(InputError, match=r"stays at 2\.4+ GHz when it is tuned to 5\.8 GHz"):
        opened("plutosdr", freq=freq)


def test_a_band_beyond_a_pluto_is_left_out_and_reported(mock_radio):
    with pytest.warns(RotorwaveWarning, match=r"cannot tune to 5\d+–5\d+ MHz"):
        sensor = rotorwave.watch(mock_radio("plutosdr"), band="2.4,5.8", gain=30, duration=0.01)
    *_, status = sensor
    assert max(sensor.source.centers_hz) < 2.5e9
    assert (status.sample_rate_hz, "analog-fpv" in status.blind_spots) == (6e6, True)


@pytest.mark.parametrize(
    ("driver", "asked_hz", "true_hz"),
    [
        ("airspy", 3e6, 2.5e6),
        ("airspy", 10e6, 10e6),
        ("hackrf", 30e6, 20e6),
        ("hackrf", 15.36e6, 15.36e6),
        ("uhd", 20e6, 20e6),
    ],
)
def test_only_a_rate_that_the_radio_has_is_believed(opened, driver, asked_hz, true_hz):
    source = opened(driver, rate=asked_hz)
    assert source.sample_rate_hz == true_hz
    assert any("runs at" in text for text in source.warnings) == (asked_hz != true_hz)


@pytest.mark.parametrize(
    ("driver", "options", "width_hz"),
    [
        ("bladerf", {"rate": "40M"}, 36e6),
        ("bladerf", {"rate": "20M"}, 18e6),
        ("plutosdr", {"rate": "30M"}, 27e6),
        ("hackrf", {"rate": "20M"}, 15e6),
        ("hackrf", {"rate": "20M", "bandwidth": "19M"}, 15e6),
        ("airspy", {"rate": "10M"}, None),
    ],
)
def test_the_filter_suits_the_rate_and_its_true_width_is_known(opened, driver, options, width_hz):
    assert opened(driver, **options).bandwidth_hz == width_hz


@pytest.mark.parametrize(("bandwidth", "missed"), [(None, False), ("1.75M", True)])
def test_coverage_is_that_of_the_filter(mock_radio, bandwidth, missed):
    tuning = {"rate": "20M", "freq": "2444.5M", "gain": 30, "bandwidth": bandwidth}
    status = watched(mock_radio("hackrf"), duration=0.01, **tuning).status
    assert ("dji-droneid" in status["blind_spots"]) == missed


@pytest.mark.parametrize(("driver", "gain"), [("sdrplay", 24), ("hackrf", 30), ("bladerf", 30)])
def test_six_decibels_more_gain_are_six_decibels_more_signal(mock_radio, tmp_path, driver, gain):
    def level_dbfs(gain_db):
        options = TUNING | {"gain": gain_db, "label": "x", "out": tmp_path, "duration": 0.02}
        return rotorwave.record(mock_radio(driver, unity_db=gain), **options).level_dbfs

    assert level_dbfs(gain) == pytest.approx(-28, abs=1)
    assert level_dbfs(gain + 6) - level_dbfs(gain) == pytest.approx(6, abs=0.3)


def test_a_hackrf_gain_is_told_as_it_is_and_leaves_the_amplifier_off(opened):
    assert "its gain is LNA=24,VGA=20" in opened("hackrf", gain="LNA=30,VGA=20").warnings[0]
    assert {"LNA 32", "VGA 28", "AMP 0"} <= set(opened("hackrf", gain=60).calls)


@pytest.mark.parametrize(
    ("driver", "gain", "message"),
    [("hackrf", "LNA=48", "LNA goes from 0 to 40"), ("sdrplay", 45, "gain goes from 0 to 39")],
)
def test_a_gain_out_of_range_is_refused(opened, driver, gain, message):
    with pytest.raises(InputError, match=message):
        opened(driver, gain=gain)


@pytest.mark.parametrize(("driver", "text"), [("bladerf", "sets its own"), ("uhd", "(PGA=0)")])
def test_the_gain_that_a_driver_starts_at_is_told(opened, driver, text):
    assert text in opened(driver, gain=None).warnings[0]


@pytest.mark.parametrize(("driver", "rate_hz"), [("bladerf", 61.44e6), ("hackrf", 20e6)])
def test_a_driver_is_given_buffers_for_a_fifth_of_a_second(opened, driver, rate_hz):
    calls = [line.split() for line in opened(driver, rate=rate_hz).calls]
    given = {words[1]: int(words[2]) for words in calls if words[0] == "stream"}
    assert given["buffers"] * given.get("buflen", 131_072) >= 0.2 * rate_hz
    assert 4 * given.get("transfers", 0) * given.get("buflen", 0) < 16e6


def test_stream_arguments_reach_the_driver_and_overrule_ours(opened):
    assert {"stream WIRE sc8", "num_recv_frames 512"} <= set(
        opened("uhd", stream_args="WIRE=sc8").calls
    )
    assert "stream buffers 7" in opened("bladerf", stream_args="buffers=7").calls


def step(source, visits):
    """What arrives in so many visits to 868 and 915 MHz."""
    options = TUNING | {"freq": "868M,915M", "dwell_s": 0.02, "settle_s": 0.001}
    arrivals = []
    with closing(
        open_source(Settings.gather(source=source, **options)).read(10_000, threading.Event())
    ) as reading:
        while sum(isinstance(arrival, Gap) for arrival in arrivals) < visits:
            arrivals.append(next(reading))
    return arrivals


@pytest.mark.parametrize("driver", ["bladerf", "plutosdr"])
def test_a_driver_that_always_waits_is_not_drained_for_long(mock_radio, driver):
    gaps = [arrival for arrival in step(mock_radio(driver), 12) if isinstance(arrival, Gap)]
    # The shortest is one for which this process was not held up.
    assert min(gap.samples for gap in gaps) < 0.05 * 2e6
    assert all(gap.exact and not gap.lost for gap in gaps)


@pytest.mark.parametrize("driver", ["bladerf", "hackrf"])
def test_a_slow_read_does_not_let_the_old_centre_through(mock_radio, tmp_path, driver):
    np.full(2, 100, np.int8).tofile(tmp_path / "868000000.cs8")
    pieces = [a for a in step(mock_radio(driver, stall_s=0.06), 4) if isinstance(a, Piece)]
    assert {piece.center_hz for piece in pieces} == {868e6, 915e6}
    assert all(((piece.values == 100) == (piece.center_hz == 868e6)).all() for piece in pieces)


def test_a_radio_that_delivers_a_third_of_its_samples_is_found_out(mock_radio):
    source = mock_radio("plutosdr", delivers=0.3)
    with watching(source, **TUNING | {"rate": "1M", "status_s": 0.2}) as events:
        until(lambda: {"dropping", "blinded", "rate-mismatch"} <= events.problems.keys())
    status = events.status
    assert 1 < status["dropped_samples"] / status["samples"] < 3
    assert "by the clock, and not 1 MS/s" in events.problems["rate-mismatch"]


def test_such_a_recording_is_not_passed_off_as_unbroken(mock_radio, tmp_path):
    with hold_warnings() as notices:
        source = mock_radio("plutosdr", delivers=0.3)
        captured = rotorwave.record(source, label="x", out=tmp_path, duration=1, **TUNING)
    assert captured.problems == ["dropping"]
    assert "only roughly" in notices[0]


def test_a_live_pipe_at_another_rate_is_told_to_check_it(fifo):
    options = {"rate": "2M", "freq": "868M", "format": "ci8", "live": True, "status_s": 0.2}
    with watching(fifo, **options) as events, fifo.open("wb", buffering=0) as pipe:
        until(
            lambda: (
                pipe.write(air(0.5, drone=False)[:4000].data) and "rate-mismatch" in events.problems
            )
        )
        assert "Either --rate is wrong" in events.problems["rate-mismatch"]
    assert events.status["dropped_samples"] == 0


def delivered(times_s, samples=100):
    """The share found missing from a stream of 1,000 samples a second, and its measured rate."""
    meter = DeliveryMeter(1000)
    missing = sum(meter.add(samples, time_s) for time_s in times_s)
    return missing / (missing + samples * len(times_s)), meter.share


TICKS_S = 0.1 * np.arange(20_000)


@pytest.mark.parametrize(
    "times_s",
    [
        pytest.param(TICKS_S * (1 + 2e-4), id="a slow crystal"),
        pytest.param(TICKS_S * (1 - 2e-4), id="a fast crystal"),
        pytest.param(np.ceil(TICKS_S / 0.45) * 0.45, id="bunches"),
        pytest.param(
            np.where(TICKS_S % 7.3 < 0.9, TICKS_S // 7.3 * 7.3 + 0.9, TICKS_S), id="stalls"
        ),
    ],
)
def test_samples_that_are_only_late_are_not_lost(times_s):
    assert delivered(times_s) == (0, pytest.approx(1, abs=0.03))


@pytest.mark.parametrize("share", [0.3, 0.9, 0.99])
def test_a_steady_loss_is_measured(share):
    assert delivered(TICKS_S / share) == pytest.approx((1 - share, share), abs=1e-3)
