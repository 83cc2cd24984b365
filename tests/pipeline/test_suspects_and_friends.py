"""Unlisted links and a site's own aircraft, from the independent generator to the verdict."""

import json
from pathlib import Path

import numpy as np
import pytest

import rotorwave
from airwaves import Air, on_grid, radios
from airwaves.newer_links import keying
from rotorwave.recordings.sample_format import SampleFormat
from testbed.sensors import watched

pytestmark = pytest.mark.filterwarnings("ignore::rotorwave.RotorwaveWarning")
STORED = Path(__file__).parents[1] / "stored" / "calibration-v2.json"
RATE_HZ, CENTER_HZ = 4e6, 2440e6


def unlisted(period_ms, length_ms, baud=190e3):
    grid = 2438.5, 0.5, 7
    return on_grid(np.random.default_rng(0), *keying(baud, baud / 2), period_ms, length_ms, grid)


BABY_MONITOR, STRANGER = unlisted(6.37, 1.7), unlisted(8.11, 1.1, 260e3)


def recorded(folder, name, *sent, seed=0, snr_db=16, duration_s=1.0, rate_hz=RATE_HZ):
    air = Air.pooled(rate_hz, duration_s, np.random.default_rng(seed), CENTER_HZ)
    for radio in sent:
        air.transmit(radio, snr_db=snr_db)
    (path := folder / f"{name}_2440M_{rate_hz / 1e3:.0f}k.cs16").parent.mkdir(
        parents=True, exist_ok=True
    )
    SampleFormat.parse("ci16").encode(4 * air.digitize()).tofile(path)
    return path


def levels(events):
    return [event["level"] for event in events.of("incident") if event["state"] == "open"]


def test_scan_reports_a_suspect_with_its_measurements(run, tmp_path):
    path = recorded(tmp_path, "a", STRANGER)
    (result,) = run("scan", path, "--json", "--explain").objects
    assert (result["verdict"], result["suspect"], result["drone"]) == ("suspect", True, False)
    (aircraft,), emitter = result["aircraft"], result["emitters"][0]
    assert (aircraft["emitters"], aircraft["friendly"]) == ([emitter["id"]], False)
    assert (emitter["link"], emitter["suspect"], emitter["modulation"]) == ("unknown", True, "fsk")
    assert emitter["period_s"] == pytest.approx(8.11e-3, rel=1e-3)
    assert emitter["channel_spacing_hz"] == pytest.approx(0.5e6, rel=0.02)
    best = emitter["candidates"][0]
    assert sum(term["score"] for term in best["terms"]) == pytest.approx(best["score"], abs=0.5)
    out = run("scan", path, "--explain").out
    assert "POSSIBLE DRONE" in out
    assert emitter["reason"][1:] in out


def test_watch_makes_it_an_incident_with_a_clip_and_no_alert(tmp_path):
    events = watched(recorded(tmp_path, "a", STRANGER), clips=tmp_path / "clips")
    assert (levels(events), events.of("alert")) == (["suspect"], [])
    assert list((tmp_path / "clips").rglob("*.sigmf-meta"))


def suspect_periods_ms(path, calibration):
    result = rotorwave.scan(path, calibration=calibration)
    return [round(1e3 * e.measurements.period_s, 2) for e in result.emitters if e.suspect]


def test_a_calibration_mutes_the_sites_own_suspect_and_no_other(tmp_path):
    site = tmp_path / "site.json"
    with pytest.warns(rotorwave.RotorwaveWarning, match="holds 1 suspect"):
        rotorwave.calibrate(recorded(tmp_path, "site", BABY_MONITOR), out=site)
    nearer = recorded(tmp_path, "nearer", BABY_MONITOR, seed=1, snr_db=25)
    assert rotorwave.scan(nearer, calibration=site).verdict == "no drone"
    assert levels(watched(nearer, calibration=site)) == []
    slower = unlisted(6.6, 1.7)
    both = recorded(tmp_path, "both", BABY_MONITOR, slower, seed=2)
    assert suspect_periods_ms(both, site) == [6.6]
    assert levels(watched(both, calibration=site)) == ["suspect"]


def test_the_stored_calibration_keeps_its_suspect(tmp_path):
    """It was made from a simulated scene. Never make it again: users have files like it."""
    assert json.loads(STORED.read_text())["format_version"] == 2
    both = recorded(tmp_path, "both", BABY_MONITOR, STRANGER, seed=3)
    assert suspect_periods_ms(both, STORED) == [8.11]


@pytest.fixture(scope="module")
def handsets():
    makes = radios(np.random.default_rng(0))

    def on_three_channels(link, first_mhz):
        radio = makes[link][0]
        figures = radio.wave, radio.width_hz, radio.period_ms, radio.slots
        grid = first_mhz, radio.channels[1], 3
        return on_grid(np.random.default_rng(0), *figures, grid, radio.dwell)

    return {
        "ours": on_three_channels("expresslrs", 2436.9),
        "theirs": on_three_channels("graupner-hott", 2440.5),
    }


def test_a_friendly_aircraft_is_logged_with_no_alarm_and_mutes_no_other(handsets, tmp_path):
    for label, radio in handsets.items():
        for seed in range(3):
            recorded(
                tmp_path / "data" / label, str(seed), radio, seed=seed, duration_s=0.4, rate_hz=8e6
            )
    model = rotorwave.train(tmp_path / "data", not_drones=["ours"])
    alone = recorded(tmp_path, "alone", handsets["ours"], seed=7, duration_s=1.5, rate_hz=8e6)
    both = recorded(tmp_path, "both", *handsets.values(), seed=8, duration_s=1.5, rate_hz=8e6)
    assert watched(alone).of("alert")
    events = watched(alone, model)
    assert (levels(events), events.of("alert")) == (["friendly"], [])
    assert [alert["label"] for alert in watched(both, model).of("alert")] == ["theirs"]
    found = [(one.label, one.friendly) for one in rotorwave.scan(both, model).aircraft]
    assert found == [("theirs", False), ("ours", True)]


@pytest.mark.parametrize("factor", [0.5, 1, 2])
def test_a_link_at_half_or_twice_its_rate_says_to_check_it(factor, tmp_path):
    link = radios(np.random.default_rng(0))["ocusync-control"][0]
    figures = link.wave, link.width_hz, link.period_ms, link.slots, (2439, 1, 3)
    path = recorded(tmp_path, "a", on_grid(np.random.default_rng(0), *figures))
    result = rotorwave.scan(path, sample_rate_hz=factor * RATE_HZ)
    assert [p.code for p in result.problems] == ["check-rate"] * (factor != 1)
    assert factor == 1 or "at 4 MS/s. Check --rate." in result.problems[0].message
    assert ("check-rate" in watched(path, rate=factor * RATE_HZ).problems) == (factor != 1)
