"""`doctor`, with only the drivers of soapy_driver.cpp and a made-up USB bus."""

import shlex

import numpy as np
import pytest

import rotorwave
from rotorwave.monitoring.doctor import inventory
from rotorwave.monitoring.sources import soapy_library
from testbed.sensors import LINK, air, free_port, save

TUNING = {"rate": "1M", "freq": "868M", "duration": 0.3}


@pytest.fixture(autouse=True)
def plug_in(tmp_path, monkeypatch):
    monkeypatch.setattr(inventory, "USB_DEVICES", tmp_path / "usb")
    monkeypatch.setenv("TEST_RADIO_FOLDER", str(tmp_path))

    def plug(usb_id):
        (folder := tmp_path / "usb" / usb_id).mkdir(parents=True)
        for name, text in zip(("idVendor", "idProduct"), usb_id.split(":"), strict=True):
            (folder / name).write_text(f"{text}\n")

    return plug


def codes(diagnosis):
    return [problem.code for problem in diagnosis.problems]


def test_radios_and_missing_drivers_are_listed(soapy_drivers, run, tmp_path, plug_in):
    (tmp_path / "hackrf").touch()
    plug_in("1d50:6089"), plug_in("0bda:2838"), plug_in("0456:b673"), plug_in("046d:c077")
    (found,) = run("doctor", "--json").objects
    assert [radio["source"] for radio in found["radios"]] == ["soapy:driver=hackrf"]
    assert {"hackrf", "uhd"} <= set(found["drivers"])
    assert set(found["missing_drivers"]) == {"lime", "rtlsdr"}
    problems = {problem["code"]: problem["message"] for problem in found["problems"]}
    assert problems.keys() == {"missing-driver", "radio-unusable"}
    assert "apt install soapysdr-module-rtlsdr" in problems["missing-driver"]
    assert "Pluto" in problems["radio-unusable"]
    assert "rotorwave doctor soapy:driver=hackrf" in run("doctor").out


def test_no_library_is_told_with_its_cure(run, monkeypatch, tmp_path):
    monkeypatch.setenv(soapy_library.LIBRARY_VARIABLE, str(tmp_path / "absent.so"))
    monkeypatch.setattr(soapy_library, "_library", soapy_library._library.__wrapped__)
    for source, status in (((), 0), (("soapy:driver=hackrf",), 2)):
        result = run("doctor", *source)
        assert (result.status, "apt install soapysdr-tools" in result.out) == (status, True)


def test_a_radio_that_does_not_open_is_told_beside_those_that_are_there(mock_radio, run):
    result = run("doctor", mock_radio("plutosdr"), "--rate", "2M", "--freq", "5800M")
    assert result.status == 2
    assert "stays at 2.4 GHz" in result.out
    assert "Drivers" in result.out


@pytest.mark.parametrize("driver", ["hackrf", "sdrplay"])
@pytest.mark.parametrize("unity_db", [24, 36])
def test_the_suggested_gain_lifts_the_noise_clear_of_the_converter(mock_radio, driver, unity_db):
    trial = rotorwave.doctor(mock_radio(driver, unity_db=unity_db), **TUNING).trial
    assert (trial.problems, trial.gain) == ((), trial.suggested_gain)
    # Rounding to 8 bits makes noise at -50 dBFS.
    assert -41 < trial.noise_floor_dbfs < -32


def test_a_wrong_gain_is_named_and_the_suggested_command_runs(mock_radio, run):
    flags = "--rate", "1M", "--freq", "868M", "--duration", 0.3
    out = run("doctor", mock_radio("uhd", unity_db=30), *flags, "--gain", 70).out
    assert "saturated" in out
    _, *words = shlex.split(out.split("To watch, run: ")[1])
    assert run(*words, "--duration", 0.3, "--json").objects[-1]["problems"] == []


@pytest.mark.parametrize(("strong", "code"), [(True, "strong-signal"), (False, "no-antenna-noise")])
def test_what_no_gain_can_mend_is_told(mock_radio, tmp_path, strong, code):
    values = np.rint(air(0.5, drone=False) / 4).astype(np.int8)
    values[np.arange(len(values)) % 1000 < 50] = 100 * strong
    values.tofile(tmp_path / "air.cs8")
    source = mock_radio("uhd", unity_db=20 if strong else 76)
    assert code in codes(rotorwave.doctor(source, **TUNING))


def test_a_radio_needs_no_flags(mock_radio):
    trial = rotorwave.doctor(mock_radio("sdrplay", unity_db=12), rate="2M", duration=0.05).trial
    assert "--band 900" in trial.command
    assert trial.round_s == pytest.approx(0.75 * len(trial.centers_hz))


@pytest.mark.parametrize(
    ("scale", "found", "sign"), [(1, [], 0), (40, ["saturated"], -1), (0.05, ["gain-too-low"], 1)]
)
def test_a_stream_is_told_which_way_to_turn_its_gain(tmp_path, scale, found, sign):
    values = np.rint(float(scale) * air(0.5, drone=False)).clip(-128, 127).astype(np.int8)
    diagnosis = rotorwave.doctor(save(values, tmp_path))
    assert (codes(diagnosis), np.sign(diagnosis.trial.gain_change_db or 0)) == (found, sign)


def test_what_was_heard_and_what_could_be_missed_are_shown(run, visit_file):
    out = run("doctor", visit_file).out
    assert f"Heard          {LINK}" in out
    assert "analog-fpv" in out.split("Could miss")[1]
    assert "Nothing is wrong." in out


def test_a_silent_flowgraph_is_a_problem(monkeypatch):
    monkeypatch.setattr("rotorwave.monitoring.intake._LEAST_PATIENCE_S", 0.1)
    diagnosis = rotorwave.doctor(f"tcp://127.0.0.1:{free_port()}", format="ci8", **TUNING)
    assert codes(diagnosis) == ["no-samples"]
    assert "Check that the flowgraph runs" in diagnosis.problems[0].message
