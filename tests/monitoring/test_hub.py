"""Several sensors as one site: the merging, and the hub behind a real broker."""

import itertools
import json
import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rotorwave
from rotorwave.monitoring.hub_messages import read_message
from rotorwave.monitoring.incidents.cases import Case
from rotorwave.monitoring.outputs import mqtt
from rotorwave.pipeline.problems import Problem
from testbed.sensors import BRISK, RADIO, air, command, passing, save, until, watched, watching
from testbed.site import closed, later, publisher, report, status

HUB = {"verb": rotorwave.hub, "serve": False, "status_s": 0.1}
ONE_INCIDENT = [("open", "drone"), ("close", "drone")]


def told(logbook, *events):
    for event in events:
        logbook.on_event(event)
    return logbook.news()


@pytest.mark.parametrize(
    ("second", "count"),
    [
        (report("b", "2", mhz=2446), 1),
        (report("b", "2", "dji-droneid"), 1),
        (report("b", "2", "ocusync-control", position=(48.01, 11.01)), 1),
        (report("b", "2", mhz=5776), 2),
        (report("b", "2", "expresslrs"), 2),
        (report("b", "2", label="theirs"), 2),
        (report("b", "2", position=(49.0, 11.0)), 2),
        (report("b", "2", simulated=True), 2),
        (report("a", "2"), 2),
    ],
)
def test_reports_are_merged_only_if_they_can_be_of_one_aircraft(open_logbook, second, count):
    told(logbook := open_logbook(), report("a", "1", label="mini", position=(48.0, 11.0)), second)
    assert len(logbook.incidents) == count


def test_two_handsets_that_both_sensors_hear_are_told_apart_by_their_clocks(open_logbook):
    heard = [("a", 0.004), ("a", 0.002), ("b", 0.002), ("b", 0.004)]
    reports = [report(name, f"{name}{s}", "expresslrs", period_s=s) for name, s in heard]
    told(logbook := open_logbook(), *reports)
    assert logbook.find("a0.004").reports.keys() == {"a0.004", "b0.004"}
    assert logbook.find("a0.002").reports.keys() == {"a0.002", "b0.002"}


def test_a_report_that_was_measured_wrongly_at_first_joins_its_aircraft(open_logbook):
    right, wrong = (report(n, n, "frsky", period_s=s) for n, s in (("a", 0.009), ("b", 0.0071)))
    news = told(logbook := open_logbook(), right, wrong, later(wrong, signals=right.signals))
    assert [(e.incident, e.merged_into) for e in news if e.state == "close"] == [("b", "a")]
    logbook.store.settle(60)
    assert [one.sensors for one in rotorwave.history(logbook.store.path)] == [["a", "b"]]


def test_a_report_that_was_held_up_joins_its_visit_and_a_later_visit_is_another(open_logbook):
    then_s = time.time() - 600
    first, late = report("a", "1", at_s=then_s), report("b", "2", at_s=then_s + 5)
    news = told(logbook := open_logbook(), first, closed(first, at_s=then_s + 20))
    news += told(logbook, closed(late, at_s=then_s + 30), report("b", "3"))
    assert [(event.incident, event.state) for event in news] == [
        *(("1", "open"), ("1", "close"), ("3", "open"))
    ]
    assert logbook.incidents[0].sensors == ["a", "b"]


def test_repeats_and_stragglers_change_nothing_even_after_a_restart(open_logbook):
    then_s = time.time() - 7200
    events = [first := report("a", "1", at_s=then_s), second := later(first, 25, at_s=then_s + 1)]
    told(logbook := open_logbook(), first, second, last := closed(second, at_s=then_s + 2))
    for book in (logbook, open_logbook()):
        assert not any(map(book.take_report, [*events, last]))
        book.review()
        assert not book.news()


def test_a_sensor_that_starts_again_goes_on_with_its_incident(open_logbook):
    again = report("a", "2", run="second")
    news = told(open_logbook(), report("a", "1"), again, closed(again))
    assert [(event.incident, event.state) for event in news] == [("1", "open"), ("1", "close")]


def test_a_sensor_that_falls_silent_is_missed_and_its_incident_ends(open_logbook, monkeypatch):
    told(logbook := open_logbook(), status("a", incidents=[report("a", "1")]))
    now_s = time.monotonic()
    for ahead_s, reason in ((15, None), (65, "sensor lost")):
        monkeypatch.setattr(time, "monotonic", lambda ahead_s=ahead_s: now_s + ahead_s)
        logbook.review()
        assert (logbook.stations["a"].state, logbook.incidents[0].reason) == ("silent", reason)
        assert not logbook.incidents[0].on_air


def test_two_hosts_of_one_name_are_reported(open_logbook):
    now_s, logbook = time.time(), open_logbook()
    told(logbook, *(status("pi", run=run, at_s=now_s + s) for s, run in enumerate("ab")))
    assert not list(logbook.problems())
    told(logbook, status("pi", run="a", at_s=now_s + 2))
    assert [problem.code for problem in logbook.problems()] == ["same-name"]


SOUND = report("a", "1").to_json()
ODD = st.sampled_from([None, True, "", "x" * 300, "\ud800", "0001-01-01T00:00Z", "2027-01-04"])
ODD |= st.floats() | st.integers() | st.lists(st.floats() | st.text(max_size=1), max_size=2)


@given(st.dictionaries(st.sampled_from(list(SOUND)), ODD, min_size=1, max_size=2))
def test_a_message_with_odd_values_is_refused_or_can_be_merged_and_stored(changes):
    try:
        event = read_message(json.dumps(SOUND | changes).encode())
    except ValueError:
        return
    event = replace(event, opened=event.opened or event.time, last_heard=event.time)
    json.dumps(
        Case("1", {"1": event}).merge().to_json(), allow_nan=False, ensure_ascii=False
    ).encode()


def test_bad_and_repeated_messages_are_counted_and_change_nothing(broker, tmp_path):
    bad = [b"", b"\xff", b"[]", b"{}", b"[" * 50_000, b'{"event": "incident"}']
    bad += [json.dumps(SOUND | odd).encode() for odd in ({"snr_db": np.nan}, {"level": "ufo"})]
    with watching(broker.url, store=tmp_path / "hub.db", **HUB) as events, publisher(broker) as say:
        until(lambda: "no-sensors" in events.problems)
        for event in 2 * [status("a"), report("a", "1")]:
            say(event)
        for payload in bad:
            say(payload, "a/events")
        say(b'{"event": "alert", "sensor": "old"}', "old/events")
        until(lambda: "old-sensor" in events.problems and events.status["messages"] == 5 + len(bad))
    assert (events.status["bad_messages"], events.status["repeated_messages"]) == (len(bad), 2)
    assert (len(events.of("incident")), events.status["sensors"]) == (1, {"a": "listening"})


def test_a_fly_by_past_three_sensors_is_one_incident_and_one_notification(
    broker, service, tmp_path
):
    names, heard = ["west", "roof", "east"], []
    for place, name in enumerate(names):
        path = save(passing(6, closest_s=1 + 2 * place), tmp_path)
        events = rotorwave.watch(path, name=name, position=f"48,11.00{len(name)}")
        heard += [event for event in events if event.event == "incident"]
    options = {"store": (store := tmp_path / "hub.db"), "notify": service.url, **HUB}
    with watching(broker.url, **options) as events, publisher(broker) as say:
        until(lambda: events)
        # The sensors ran one after the other, so their events are put on one clock.
        for event in sorted(heard, key=lambda event: event.time_s):
            say(replace(event, time=heard[0].time))
        until(lambda: len(events.turns) == 2)
    assert events.turns == ONE_INCIDENT
    best = [event["best_sensor"] for event in events.of("incident") if event["on_air"]]
    assert [name for name, _ in itertools.groupby(best)][-3:] == names
    (incident,) = rotorwave.history(store)
    assert (set(incident.sensors), incident.position) == (set(names), None)
    assert ["ExpressLRS" in message["title"] for message in service.messages] == [True]


def test_the_hub_shows_a_sensor_that_is_deaf_then_cut_off_then_back(broker, tmp_path):
    with watching(broker.url, store=tmp_path / "hub.db", **HUB) as events, publisher(broker) as say:
        for state, message in (
            ("deaf", lambda: say(status("a", Problem("blinded", "Noise.", deaf=True)))),
            ("silent", lambda: say(b"offline", "a/state")),
            ("listening", lambda: say(status("a"))),
            ("stopped", lambda: say(status("a", last=True))),
        ):
            until(lambda: events)
            message()
            until(lambda state=state: events.status["sensors"] == {"a": state})
            assert ("sensors" in events.problems) == (state != "listening")


def test_a_killed_hub_loses_and_doubles_nothing(broker, service, tmp_path):
    flags = broker.url, "--store", (store := tmp_path / "hub.db"), "--notify", service.url
    first, missed = report("a", "1"), report("a", "2", "frsky")
    with publisher(broker) as say:
        with command(*flags, "--no-serve", verb="hub") as hub:
            until(lambda: hub.events)
            say(first)
            until(lambda: service.messages and (seen := len(hub.events)) and seen > 3)
        for event in (missed, closed(missed), report("b", "3")):
            say(event).wait_for_publish()
        with watching(broker.url, store=store, notify=service.url, **HUB) as events:
            until(lambda: len(events.turns) == 2 and len(service.messages) == 2)
    past = rotorwave.history(store)
    assert [(one.state, one.sensors) for one in past] == [("open", ["a", "b"]), ("close", ["a"])]
    assert ["FrSky" in message["title"] for message in service.messages] == [False, True]


def test_a_visit_that_a_restarted_broker_forgot_is_sent_again(broker, fifo, tmp_path, monkeypatch):
    monkeypatch.setattr(mqtt, "_REPEAT_AFTER_S", 3)
    options = {"mqtt": broker.url, "close_s": 0.5, **RADIO, **BRISK}
    with watching(fifo, **options) as events, fifo.open("wb") as pipe:
        pipe.write(np.concatenate([air(0.5, drone=True), air(1.5, drone=False)]).data)
        until(lambda: broker.events.turns == ONE_INCIDENT)
        broker.kill()
        until(lambda: "mqtt" in events.problems)
        broker.start()
        with watching(broker.url, store=tmp_path / "hub.db", **HUB) as merged:
            until(lambda: merged.turns == ONE_INCIDENT)


def test_a_stopped_sensor_is_known_to_a_hub_that_starts_later(broker, visit_file, tmp_path):
    watched(visit_file, mqtt=broker.url, name="roof")
    with watching(broker.url, store=tmp_path / "hub.db", **HUB) as events:
        until(lambda: events.status.get("sensors") == {"roof": "stopped"})
    assert events.status["repeated_messages"] == events.status["bad_messages"] == 0
