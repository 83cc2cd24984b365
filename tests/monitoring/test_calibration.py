"""Learning a site, and the file that keeps what was learned."""

import json
import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import rotorwave
from rotorwave import Calibration, Detection, InputError, RotorwaveWarning
from rotorwave.monitoring.sensor import Sensor
from rotorwave.monitoring.settings import Settings
from rotorwave.monitoring.site_survey import choose_thresholds, most_per_hour
from rotorwave.monitoring.sources import open_source
from rotorwave.simulation import write_scene
from testbed.sensors import LINK, air, save, watched

STORED = Path(__file__).parents[1] / "stored" / "calibration-v1.json"
pytestmark = pytest.mark.filterwarnings("ignore::rotorwave.RotorwaveWarning")


def test_a_quiet_background_supports_three_alarms_in_its_length(run, tmp_path):
    background, out = save(air(1.5, drone=False), tmp_path), tmp_path / "site.json"
    short = run("calibrate", background, background, "--out", out, "--json")
    assert "too short to support 1 false alarms an hour" in " ".join(short.err.split())
    assert "needs 179.7 min" in " ".join(short.err.split())
    (site,) = short.objects[0]["sites"]
    assert site["supported_per_hour"] == pytest.approx(-math.log(0.05) * 3600 / 1.5, rel=1e-3)
    assert not Calibration.load(out).supported

    enough = run("calibrate", background, "--out", out, "--false-alarms", 8000)
    assert "too short" not in enough.err
    assert Calibration.load(out).supported


def test_a_standing_emitter_is_silenced_and_a_stronger_one_is_not(tmp_path):
    out = tmp_path / "site.json"
    with pytest.warns(RotorwaveWarning, match="is on the air all through the background"):
        rotorwave.calibrate(save(air(1, drone=True, snr_db=12), tmp_path, "site"), out=out)
    again = save(air(1, drone=True, snr_db=12, seed=1), tmp_path, "again")
    assert watched(again).changes
    assert not watched(again, calibration=out).changes
    assert not rotorwave.scan(again, calibration=out).drone
    assert watched(save(air(1, drone=True, snr_db=24), tmp_path), calibration=out).changes


def test_a_passing_false_alarm_raises_its_threshold(tmp_path):
    quiet, out = air(1.5, drone=False), tmp_path / "site.json"
    blip = save(np.concatenate([quiet, air(1, drone=True)[:500_000], quiet]), tmp_path, "blip")
    (site,) = rotorwave.calibrate(blip, out=out).sites
    assert (site.standing, site.alarms, list(site.raise_votes)) == ((), 0, [LINK])
    assert watched(blip).changes
    assert not watched(blip, calibration=out).changes
    assert watched(save(air(1, drone=True), tmp_path), calibration=out).changes


def test_thresholds_hold_their_rate_on_fresh_alarms():
    """Alarms come 30 times an hour with exponential peaks, so each threshold's rate is known."""
    rng, kept = np.random.default_rng(0), []
    for _ in range(100):
        peaks = [(0.5 + excess, "link") for excess in rng.exponential(0.5, rng.poisson(150))]
        chosen = choose_thresholds(peaks, 5 * 3600, per_hour=2, highest=10)
        assert chosen.supported_per_hour <= 2
        kept.append(30 * math.exp(-(chosen.raise_votes["link"] - 0.5) / 0.5))
    assert np.quantile(kept, 0.95) <= 2
    assert np.median(kept) > 0.3
    assert most_per_hour(1, 3600) == pytest.approx(4.744, abs=1e-3)


def test_no_threshold_is_raised_so_far_that_a_drone_would_pass():
    chosen = choose_thresholds([(19.0, "link")], 3600, per_hour=1, highest=10)
    assert (chosen.raise_votes, chosen.alarms) == ({}, 1)


def test_a_background_with_a_drone_in_it_is_refused(tmp_path):
    path = write_scene(
        tmp_path / "a", emitters=["dji-droneid"], sample_rate_hz=12e6, duration_s=0.03
    )
    with pytest.raises(InputError, match="not drone-free"):
        rotorwave.calibrate(path)


def test_only_a_calibration_is_replaced(run, visit_file):
    before = visit_file.read_bytes()
    result = run("calibrate", visit_file, "--out", visit_file)
    assert (result.status, visit_file.read_bytes() == before) == (2, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"freq": "915M"}, "Calibrate at this tuning"), ({"window_s": 8}, "window_s = 4")],
)
def test_a_calibration_holds_only_where_it_was_made(visit_file, options, message):
    with pytest.raises(InputError, match=message):
        rotorwave.watch(visit_file, calibration=STORED, **options)


def test_a_changed_gain_is_noticed(tmp_path):
    louder = save(air(0.5, drone=False) * np.int8(5), tmp_path)
    assert "+14 dB" in watched(louder, calibration=STORED).problems["floor-changed"]


def test_the_stored_calibration_keeps_its_meaning():
    """It was made from simulated scenes. Never make it again: users have files like it."""
    calibration = Calibration.load(STORED)
    assert [(s.tuning, s.noise_floor_dbfs, s.supported_per_hour) for s in calibration.sites] == [
        ("868 MHz, 2 MS/s", -27.9, 5254.7422),
        ("5.8 GHz, 10 MS/s", -36.9, 21569.2724),
    ]
    assert (calibration.origin, calibration.supported) == ("simulated", False)

    camera = Detection("analog-fpv", True, 1.0, 0, 1, 5796e6, 5802e6, 15, "")
    others = replace(camera, snr_db=25), replace(camera, low_hz=5777e6, high_hz=5783e6)
    screen = calibration.site(5800e6, 10e6).screen
    assert [screen(found).drone for found in (camera, *others)] == [False, True, True]

    chosen = Settings.gather(source="sim:expresslrs:868-100hz", rate="2M", freq="868M")
    sensor = Sensor(open_source(chosen), chosen, {}, calibration=calibration)
    assert [sensor._raise_votes(link, 868e6) for link in (LINK, "frsky")] == [2.21, 0.5]


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("dnn", "9ed15b9811fa93e30580300c25c10c5b"),
        ("psd-lda", "8faccefb5ae0f0c6684bf52e90a3394b"),
        ("psd-xgboost", "2dec2fba5129b94d8af36476917b94ca"),
        ("signature", "f74213927ea4daf153f6eea8a9aa8938"),
    ],
)
def test_a_version_1_calibration_still_knows_its_model(load, model_file, name, digest):
    """The digests are those that version 1 wrote for the stored models."""
    calibration = load(changed(["model"], digest))
    assert calibration.was_made_with(rotorwave.load_model(STORED.with_name(f"{name}-v1.rwm")))
    assert not calibration.was_made_with(rotorwave.load_model(model_file))


def test_a_model_with_other_weights_is_another_model(model_file):
    model = rotorwave.load_model(model_file)
    retrained = replace(model, rejector=replace(model.rejector, limit=2 * model.rejector.limit))
    calibration = replace(Calibration.load(STORED), model=model.fingerprint)
    assert retrained.to_json() == model.to_json()
    assert [calibration.was_made_with(one) for one in (model, retrained)] == [True, False]


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def changed(path, new, stored=STORED):
    content = holder = json.loads(stored.read_text())
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = new
    return json.dumps(content)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("calibration") / "site.json"
    return lambda text: (path.write_text(text), Calibration.load(path))[1]


ODD = st.sampled_from([None, True, 0, -1, 1e308, math.nan, 10**400, "", "x", [], [{}], {}])
PLACES = [
    (stored, path)
    for stored in sorted(STORED.parent.glob("calibration-v*.json"))
    for path in list(places(json.loads(stored.read_text())))[1:]
]


@settings(max_examples=200)
@given(st.sampled_from(PLACES), ODD)
@example((STORED, ("sites", 0, "sample_rate_hz")), 0)
def test_a_changed_file_works_or_is_refused(load, place, new):
    stored, path = place
    with suppress(InputError):
        calibration = load(changed(path, new, stored))
        json.dumps(calibration.to_json(), allow_nan=False)
        for site in calibration.sites:
            assert calibration.site(site.center_frequency_hz, site.sample_rate_hz)
            site.screen(Detection("analog-fpv", True, 1.0, 0, 1, 5797e6, 5803e6, 15, ""))
        calibration.check_covers("radio", [1e6], 1e6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lambda: STORED.read_text()[:-20], "not a whole calibration"),
        (lambda: "[" * 100_000, "not a whole calibration"),
        (lambda: changed(["format_version"], 3), "Update rotorwave"),
        (lambda: changed(["sites"], []), "damaged"),
        (lambda: changed(["model"], math.nan), "damaged"),
        (lambda: changed(["sites", 1, "standing", 0, "hops"], "false"), "damaged"),
    ],
)
def test_a_damaged_file_is_refused(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text())
