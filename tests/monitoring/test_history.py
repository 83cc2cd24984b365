"""The store, and what `history` makes of it."""

import csv
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import pytest

import rotorwave
from rotorwave.monitoring.incidents.history import parse_since
from rotorwave.monitoring.incidents.store import Store, default_path
from rotorwave.pipeline.problems import Problem
from testbed.sensors import AWKWARD, BRISK, FLAGS, RADIO, air, command, until, watched, watching
from testbed.site import closed, report, status

STORED = Path(__file__).parents[1] / "stored" / "store-v1.db"
BLINDED = Problem("blinded", "Noise.", deaf=True)


def visit(logbook, at_s, sensor="roof", **more):
    first = report(sensor, f"{sensor}{at_s}", at_s=at_s, **more)
    for event in (first, closed(first, at_s=at_s + 30)):
        logbook.on_event(event)


def test_each_run_adds_to_the_history_with_its_levels_and_clip(run, visit_file, tmp_path):
    options = {"store": (store := tmp_path / "new" / "roof.db"), "clips": tmp_path, "name": "roof"}
    last = [watched(visit_file, **options).of("incident")[-1] for _ in range(2)]
    listed = run("history", "--store", store, "--json").objects
    keys = "incident", "state", "level", "title", "links", "snr_db", "peak_snr_db", "trend"
    assert [[one[key] for key in keys] for one in listed] == [
        [e[key] for key in keys] for e in last
    ]
    assert listed[0]["sensors"] == ["roof"]
    with closing(Store(store, writing=False)) as opened:
        case = opened.case_of(listed[0]["incident"])
        assert opened.levels(case)["roof"][0][1] == pytest.approx(20, abs=2)
        assert rotorwave.scan(*opened.clips(case)).drone
    assert "2 drones" in run("history", "--store", store).out


def test_only_a_radio_has_a_store_by_default(visit_file, fifo, tmp_path, monkeypatch):
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path))
    watched(visit_file, duration=0.1, live=True)
    assert not default_path("sensor").exists()
    with watching(fifo, live=True, **RADIO, **BRISK) as events:
        until(lambda: "no-samples" in events.problems)
    assert [spell.code for spell in rotorwave.history().spells] == ["no-samples", "stopped"]
    monkeypatch.setenv("STATE_DIRECTORY", "/dev/null/state")
    with pytest.warns(rotorwave.RotorwaveWarning, match="No history is kept"):
        sensor = rotorwave.watch(fifo, live=True, **RADIO)
    with sensor:
        assert sensor.store is None


def test_a_killed_sensor_keeps_its_incident_and_goes_on_with_it(visit_file, service, tmp_path):
    store = tmp_path / "roof.db"
    with command("-", *FLAGS, "--store", store, "--name", "roof") as process:
        process.stdin.write(air(1, drone=True).data)
        process.stdin.flush()
        until(lambda: process.events.turns)
    assert [one.state for one in rotorwave.history(store)] == ["open"]
    watched(visit_file, store=store, name="roof", notify=service.url)
    (incident,) = past = rotorwave.history(store)
    assert (incident.incident, incident.state) == (
        process.events.of("incident")[0]["incident"],
        "close",
    )
    assert not service.messages
    assert "silent" in [spell.code for spell in past.spells]


def test_what_a_full_disk_refuses_is_stored_once_it_has_room(open_logbook, tmp_path):
    logbook, now_s = open_logbook(), time.time()
    logbook.store.read("PRAGMA max_page_count = 1")
    for number in range(40):
        visit(logbook, now_s - 100 * number)
    assert "disk is full" in until(lambda: list(logbook.problems()))[0].message
    assert len(rotorwave.history(tmp_path / "site.db")) < 40 == len(logbook.incidents)
    logbook.store.read("PRAGMA max_page_count = 100000")
    until(lambda: not list(logbook.problems()))
    assert len(rotorwave.history(tmp_path / "site.db")) == 40


def test_what_is_older_than_the_limit_goes(open_logbook, tmp_path):
    logbook, now_s = open_logbook(), time.time()
    for days in (40, 20):
        visit(logbook, now_s - days * 86_400)
    (shorter := open_logbook(keep_days=30)).review()
    shorter.store.settle(60)
    assert len(rotorwave.history(tmp_path / "site.db")) == 1
    assert shorter.store.read("SELECT count(*) FROM reports JOIN levels") == [(1,)]


def test_a_quiet_night_is_not_called_clear_for_the_time_that_nobody_heard(open_logbook, tmp_path):
    logbook, now_s = open_logbook(), time.time()
    for hours, problems in ((4, []), (3, [BLINDED]), (2, []), (1, [])):
        logbook.on_event(status("roof", *problems, at_s=now_s - 3600 * hours, status_s=3600))
    logbook.on_event(status("roof", at_s=now_s - 3599))
    logbook.close()
    logbook.store.settle(60)
    past = rotorwave.history(tmp_path / "site.db")
    assert [(s.code, round(past.length_s(s), -2)) for s in past.spells] == [
        *(("blinded", 3600), ("silent", 3600))
    ]
    assert past.hearing_share("roof") == pytest.approx(0.5, abs=0.01)
    assert past.headline.startswith("No drone was heard. roof could hear for")
    assert rotorwave.history(tmp_path / "site.db", since="30min").headline.startswith("Cannot tell")


def test_names_stay_text_in_the_table_and_the_report(run, open_logbook, tmp_path):
    logbook, now_s = open_logbook(), time.time()
    visit(logbook, now_s - 7200, "early")
    visit(logbook, now_s - 600, "=1+1", title=AWKWARD, snr_db=-3.0)
    table, page = tmp_path / "night.csv", tmp_path / "night.html"
    flags = "--store", tmp_path / "site.db", "--since", "1h", "--csv", table, "--report", page
    assert run("history", *flags).status == 0
    (row,) = csv.DictReader(table.read_text("utf-8-sig").splitlines())
    assert (row["sensors"], row["title"], row["snr_db"]) == ("'=1+1", AWKWARD, "-3.0")
    assert "&lt;img src=x" in page.read_text()
    assert "<img src=x" not in page.read_text()


def test_since_is_read_as_people_write_it():
    now = datetime.now()
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    soon = (now + timedelta(minutes=5)).replace(second=0, microsecond=0)
    for text, expected_s in {
        "12h": time.time() - 43_200,
        "2 Days ago": time.time() - 172_800,
        "today": midnight.timestamp(),
        "yesterday 6:30": (midnight - timedelta(hours=17.5)).timestamp(),
        f"{soon:%H:%M}": (soon - timedelta(1)).timestamp(),
        "2027-01-04 18:00": datetime(2027, 1, 4, 18).timestamp(),
        "1970-01-02T00:00:00Z": 86_400,
    }.items():
        assert parse_since(text) == pytest.approx(expected_s, abs=30), text
    for text in ("01/02/2027", "12", "25:00", "3 months", ""):
        with pytest.raises(rotorwave.InputError, match="Give a span"):
            parse_since(text)


def test_a_file_that_is_no_store_is_named_and_left_alone(run, visit_file, tmp_path):
    with closing(sqlite3.connect(foreign := tmp_path / "theirs.db")) as connection:
        connection.execute("CREATE TABLE theirs (x)")
    with closing(sqlite3.connect(newer := shutil.copy(STORED, tmp_path))) as connection:
        connection.execute("PRAGMA user_version = 2")
    for path, message in (
        (visit_file, "not a rotorwave store"),
        (foreign, "not a rotorwave store"),
        (Path(newer), "format version 2"),
    ):
        before = path.read_bytes()
        for words in (["history"], ["watch", visit_file]):
            assert message in " ".join(run(*words, "--store", path).err.split())
        assert path.read_bytes() == before
    assert "no such store" in " ".join(run("history", "--store", tmp_path / "x.db").err.split())
    assert not (tmp_path / "x.db").exists()


def test_a_version_1_store_opens_whole_and_can_be_added_to(open_logbook, tmp_path):
    past = rotorwave.history(store := shutil.copy(STORED, tmp_path / "site.db"))
    assert [
        (i.level, i.mark, i.sensors, i.best_sensor, i.peak_snr_db, i.duration_s) for i in past
    ] == [
        ("drone", None, ["gate", "roof"], "roof", 27.0, 50.0),
        ("suspect", "false", ["gate"], "gate", 9.0, 20.0),
        ("friendly", "ours", ["roof"], "roof", 21.0, 60.0),
    ]
    assert past.incidents[0].opened == "2027-01-03T22:10:00.000Z"
    assert [(s.sensor, s.code) for s in past.spells] == [
        *(("gate", "blinded"), ("gate", "stopped"), ("roof", "stopped"))
    ]
    logbook = open_logbook(keep_days=36_500)
    assert logbook.stations["roof"].position == (48.137, 11.575)
    levels = logbook.store.levels(logbook.find(past.incidents[0].incident))
    assert [snr_db for _, snr_db in levels["roof"]] == [12, 27, 18]
    visit(logbook, time.time())
    assert len(rotorwave.history(store)) == 4
