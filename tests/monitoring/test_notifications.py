"""Notifications, against a service that each test starts."""

import time

import numpy as np
import pytest

import rotorwave
from rotorwave.monitoring.outputs.notifications import Notifier
from rotorwave.pipeline.problems import Problem
from testbed.sensors import BRISK, RADIO, air, passing, save, until, watched, watching
from testbed.site import later, report, status

BLINDED = Problem("blinded", "Noise covers the band.", deaf=True)


@pytest.fixture
def tell(open_logbook, service, monkeypatch):
    """Gives events to a site, after moving the clock on."""
    logbook = open_logbook(notify=service.url)
    notifier, clock, skipped = Notifier([service.url], logbook), time.monotonic, []
    monkeypatch.setattr(time, "monotonic", lambda: clock() + sum(skipped))

    def tell(*events, after_s=0):
        skipped.append(after_s)
        for event in events:
            logbook.on_event(event)
            notifier.on_event(event)

    def titles():
        notifier.close()
        return [message["title"] for message in service.messages]

    tell.titles = titles
    return tell


def test_a_flood_is_gathered_and_suspects_cannot_delay_a_drone(tell, service):
    tell(*(report("a", f"s{number}", "unknown") for number in range(30)), report("a", "d"))
    until(lambda: len(service.messages) == 4)
    tell(status("a"), after_s=61)
    assert [title.partition(":")[0] for title in tell.titles()] == [
        *3 * ["Possible drone"],
        *("Drone", "27 possible drones"),
    ]


def test_an_incident_is_told_once_and_again_if_it_turns_out_to_be_a_drone(tell):
    suspect = report("a", "1", "unknown")
    tell(suspect, stronger := later(suspect, 30), report("a", "2", level="friendly"))
    tell(drone := later(stronger, level="drone", title="Toy drone"), later(drone, 35))
    assert tell.titles() == [f"Possible drone: {suspect.title}", "Drone: Toy drone"]


def test_a_deaf_sensor_is_told_of_once_however_it_flickers(tell, service):
    now_s = time.time()
    for second, deaf in enumerate([1, 0, 0, *8 * [1], *10 * [0, 1], *12 * [0]]):
        tell(status("roof", *[BLINDED] * deaf, at_s=now_s + second), after_s=1)
    assert tell.titles() == ["Cannot hear: roof", "Hearing again: roof"]
    assert BLINDED.message in service.messages[0]["message"]


def test_a_jammer_holds_the_incident_open_and_is_notified_and_stored(service, tmp_path):
    jammer = np.random.default_rng(0).normal(0, 35, (14_000_000, 2)).clip(-127, 127).astype(np.int8)
    faint = passing(1.0, closest_s=0.5) // 2
    options = {"close_s": 1, "notify": service.url, "store": tmp_path / "sensor.db", "name": "roof"}
    events = watched(save(np.concatenate([faint, jammer]), tmp_path), **options)
    assert [event["reason"] for event in events.of("incident") if event["reason"]] == [
        "end of stream"
    ]
    assert [message["title"].partition(":")[0] for message in service.messages] == [
        *("Drone", "Cannot hear")
    ]
    assert "blinded" in [spell.code for spell in rotorwave.history(options["store"]).spells]


def test_a_refused_notification_waits_and_its_url_is_never_shown(fifo, service, tmp_path):
    service.answer, store = 500, tmp_path / "sensor.db"
    options = {"notify": service.url, "store": store, **RADIO, **BRISK}
    with watching(fifo, **options) as events, fifo.open("wb") as pipe:
        pipe.write(air(1, drone=True).data)
        until(lambda: "notifications waiting: 1" in events.problems.get("notify", ""))
        service.answer = 200
        until(lambda: service.messages)
    assert "ExpressLRS" in service.messages[0]["title"]
    assert "hunter2" not in f"{events}{events.sensor}{store.read_bytes()}"


def test_a_test_can_be_sent(run, service, monkeypatch):
    assert "nowhere to send" in run("notify").err
    monkeypatch.setenv("ROTORWAVE_NOTIFY", service.url)
    assert (run("notify").status, len(service.messages)) == (0, 1)
    service.answer = 403
    refused = run("notify", service.url)
    assert (refused.status, "refuses" in refused.err, "hunter2" in refused.err) == (2, True, False)
