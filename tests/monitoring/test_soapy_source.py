"""Radios, through the system's own SoapySDR library and a driver that plays simulated files."""

import numpy as np
import pytest

import rotorwave
from rotorwave import InputError, RotorwaveWarning
from testbed.sensors import BRISK, LINK, RATE_HZ, air, until, watched, watching

TUNING = {"rate": "2M", "freq": "868M", "gain": 30}


@pytest.fixture
def radio(soapy_drivers, tmp_path):
    """A drone at 868 MHz, and nothing at 915 MHz."""
    air(1, drone=True).tofile(tmp_path / "868000000.cs8")
    air(1, drone=False).tofile(tmp_path / "915000000.cs8")
    return f"soapy:driver=testradio,folder={tmp_path}"


def recorded(radio, folder, **options):
    return rotorwave.open(rotorwave.record(radio, label="x", out=folder, **TUNING | options).file)


def decoded(values):
    return (values.astype(np.float32) / 128).view(np.complex64).ravel()


def test_a_radio_is_set_up_heard_and_released(radio, tmp_path):
    options = {"gain": "LNA=24,VGA=20", "antenna": "RX2", "bandwidth": "1.5M", "duration": 0.6}
    events = watched(radio, **TUNING | options)
    assert events.changes == [("alert", LINK), ("clear", LINK)]
    assert (events.status["samples"], events.status["dropped_samples"]) == (0.6 * RATE_HZ, 0)
    assert (tmp_path / "calls").read_text().splitlines() == [
        *("antenna RX2", "bandwidth 1500000", "frequency 868000000", "LNA 24", "VGA 20"),
        *("setup CS8", "activate", "deactivate", "close", "unmake"),
    ]


@pytest.mark.parametrize("native", ["", ",native=CS16", ",native=CS12"])
def test_every_native_format_arrives_at_the_same_level(radio, tmp_path, native):
    samples = recorded(radio + native, tmp_path, duration=0.1)[:]
    np.testing.assert_array_equal(samples, decoded(air(1, drone=True)[:200_000]))


@pytest.mark.parametrize(
    ("arguments", "dropped", "overflows"),
    [("", 0, 1), (",stamps=1", 54_321, 0), (",stamps=1,step_s=1.7e9", 0, 1)],
)
def test_an_overflow_is_counted_as_exactly_as_the_driver_allows(
    radio, arguments, dropped, overflows
):
    events = watched(f"{radio},lose_at=100000,lose=54321{arguments}", duration=0.3, **TUNING)
    assert (events.status["dropped_samples"], events.status["overflows"]) == (dropped, overflows)
    assert events.status["samples"] == 0.3 * RATE_HZ - dropped
    assert "dropping" in events.problems


def test_a_recording_marks_the_overflow(radio, tmp_path):
    with pytest.warns(RotorwaveWarning, match="breaks are marked"):
        recording = recorded(f"{radio},lose_at=100000,lose=5000", tmp_path, duration=0.1)
    assert [(span.start, span.stop) for span in recording.spans] == [(0, 1e5), (1e5, 2e5)]
    expected = np.delete(air(1, drone=True)[:205_000], slice(100_000, 105_000), axis=0)
    np.testing.assert_array_equal(recording[:], decoded(expected))


def test_a_recording_keeps_the_length_of_a_stamped_gap(radio, tmp_path):
    with pytest.warns(RotorwaveWarning, match="breaks are marked"):
        recording = recorded(f"{radio},lose_at=100000,lose=5000,stamps=1", tmp_path, duration=0.1)
    assert recording.gaps == {100_000: 5000}


def test_no_sample_of_one_centre_passes_for_the_next(radio, tmp_path):
    np.full(2, 100, np.int8).tofile(tmp_path / "868000000.cs8")
    recording = recorded(radio, tmp_path, freq="868M,915M", dwell_s=0.05, duration=0.6)
    assert [span.center_frequency_hz for span in recording.spans][:4] == [868e6, 915e6] * 2
    for span in recording.spans:
        from_868 = recording[span.start : span.stop].real == 100 / 128
        assert (from_868 == (span.center_frequency_hz == 868e6)).all()


def test_an_alert_outlasts_the_time_spent_at_other_centres(radio):
    stepping = TUNING | BRISK | {"freq": "868M,915M", "dwell_s": 0.7, "duration": 2.4}
    events = watched(radio, **stepping)
    assert events.changes == [("alert", LINK), ("clear", LINK)]
    assert events.of("alert")[0]["center_frequency_hz"] == 868e6
    assert events.of("clear")[0]["reason"] == "end of stream"
    assert events.status["dropped_samples"] == 0


def test_each_centre_gets_its_own_calibration(radio):
    stepping = TUNING | {"freq": "868M,915M", "dwell_s": 0.6, "duration": 1.4}
    with pytest.warns(RotorwaveWarning):
        calibration = rotorwave.calibrate(radio, **stepping)
    standing = {s.center_frequency_hz: [e.link for e in s.standing] for s in calibration.sites}
    assert standing == {868e6: [LINK], 915e6: []}


def test_a_radio_is_unplugged_and_plugged_in_again(radio, tmp_path):
    with watching(radio, **TUNING | BRISK | {"freq": "915M"}) as events:
        until(lambda: events.status["samples"])
        (tmp_path / "unplugged").touch()
        until(lambda: "no radio is plugged in" in events.problems.get("no-samples", ""))
        air(1, drone=True).tofile(tmp_path / "915000000.cs8")
        before = events.status["samples"]
        (tmp_path / "unplugged").unlink()
        until(lambda: events.status["samples"] > before and "no-samples" not in events.problems)
    assert events.status["outages"] == 1
    assert (tmp_path / "calls").read_text().count("gain 30") == 2


def test_the_rate_that_the_radio_chose_is_used(radio):
    with pytest.warns(RotorwaveWarning, match="runs at 2 MS/s"):
        events = watched(radio, **TUNING | {"rate": "3M", "duration": 0.05})
    assert events.status["sample_rate_hz"] == RATE_HZ


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"freq": "868M,5.8G"}, "not to 5.8 GHz"),
        ({"gain": "IF=3"}, "no gain stage 'IF', only LNA, VGA"),
        ({"gain": "auto"}, "no automatic gain"),
        ({"antenna": "TX"}, "only RX1, RX2"),
        ({"channel": 1}, "no channel 1"),
        ({"rate": None}, "needs --rate and --freq"),
    ],
)
def test_what_a_radio_cannot_do_is_refused(radio, options, message):
    with pytest.raises(InputError, match=message):
        rotorwave.watch(radio, **TUNING | options)


def test_a_missing_driver_is_explained(soapy_drivers, run):
    result = run("watch", "soapy:driver=absent", "--rate", "2M", "--freq", "868M")
    assert result.status == 2
    assert "no driver 'absent' is installed" in result.err
