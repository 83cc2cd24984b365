"""One incident for each aircraft's visit to a sensor."""

import json
import socket
import time
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

import rotorwave
from rotorwave import RotorwaveWarning
from rotorwave.monitoring.events import format_time
from rotorwave.monitoring.incidents.friends import Friends
from rotorwave.monitoring.incidents.tracker import IncidentTracker
from rotorwave.monitoring.settings import Settings
from rotorwave.monitoring.situation import Contact, Heard, Situation
from rotorwave.pipeline.problems import Problem
from testbed.sensors import BRISK, LINK, RADIO, Events, air, save, watched
from testbed.site import DJI, FIXED, TITLES

BLINDED = Problem("blinded", "Noise.", deaf=True)
ONE_INCIDENT = [("open", "drone"), ("close", "drone")]


class Sky:
    """Plays a tracker the contacts that a script gives it, twice a second."""

    def __init__(self, **options):
        self.now_s, self.events, self._starts_s = 0.0, Events(), {}
        self._origin_s = datetime(2027, 1, 4, 9, 59).timestamp()
        friends = Friends(Settings.gather(**options).friendly)
        self.tracker = IncidentTracker(self._stamp, close_s=60, friends=friends)

    def _stamp(self):
        return {
            "time_s": self.now_s,
            "time": format_time(self._origin_s + self.now_s),
            "sensor": "s",
        }

    def play(self, seconds, *aircraft, problems=()):
        """An aircraft is a list of emitters, or one."""
        for _ in range(round(2 * seconds)):
            self.now_s += 0.5
            contacts = [self._contact(one if isinstance(one, list) else [one]) for one in aircraft]
            events = self.tracker.step(Situation(self.now_s, tuple(contacts), problems))
            self.events += [event.to_json() for event in events]
        return self

    def _contact(self, emitters):
        heard = []
        for one in emitters:
            start_s = self._starts_s.setdefault(one.id, self.now_s - 0.5)
            snr_db = one.snr_db(self.now_s) if callable(one.snr_db) else one.snr_db
            heard.append(
                replace(one, start_s=start_s, stop_s=self.now_s - one.stop_s, snr_db=snr_db)
            )
        first = heard[0]
        level = "friendly" if first.friendly else "suspect" if first.suspect else "drone"
        return Contact(first.id, TITLES[first.link], level, first.label, tuple(heard))

    @property
    def latest(self):
        return list({event["incident"]: event for event in self.events}.values())


def emitter(number, link, snr_db=15.0, *, mhz=2440, center=2440, period_s=None, **more):
    """Its ``stop_s`` is how long before each step its last burst ends."""
    fields = dict.fromkeys(("confidence", "votes", "peak_votes", "start_s", "stop_s"), 0.0)
    return Heard(
        **fields | {"label": None, "suspect": link == "unknown", "hops": link not in FIXED} | more,
        id=number,
        link=link,
        drone=link != "unknown",
        alerted=True,
        standing=False,
        center_frequency_hz=center * 1e6,
        low_hz=(mhz - 5) * 1e6,
        high_hz=(mhz + 5) * 1e6,
        snr_db=snr_db,
        evidence="",
        by_model=False,
        measurements={"period_s": period_s},
    )


def test_droneid_that_keeps_returning_is_one_incident_which_closes_after_a_minute():
    sky = Sky()
    for number in range(4):
        sky.play(5, emitter(number, "dji-droneid", mhz=2414 + 15 * number)).play(45)
    assert sky.events.turns == [("open", "drone")]
    sky.play(20)
    assert sky.events.turns == ONE_INCIDENT
    assert (sky.events[-1]["time_s"], sky.events[-1]["duration_s"]) == (155 + 60, 155)


def test_links_that_join_and_change_channel_stay_one_incident():
    sky = Sky().play(2, emitter(1, "dji-droneid", 20)).play(10)
    sky.play(3, emitter(2, "ocusync-video", 12), emitter(3, "ocusync-control", 9))
    sky.play(3, emitter(4, "ocusync-video", 11, mhz=5776), emitter(3, "ocusync-control", 9))
    (incident,) = sky.latest
    assert incident["links"] == ["dji-droneid", "ocusync-video", "ocusync-control"]
    assert (incident["title"], incident["snr_db"], incident["peak_snr_db"]) == (DJI, 11, 20)


@pytest.mark.parametrize(
    ("other", "count"),
    [
        (emitter(2, "expresslrs", center=2460, mhz=2460, period_s=0.004), 1),
        (emitter(2, "expresslrs", center=2460, mhz=2460, period_s=0.00667), 2),
        (emitter(2, "expresslrs", period_s=0.004), 2),
        (emitter(2, "expresslrs", period_s=0.004, stop_s=0.009), 2),
        (emitter(2, "expresslrs", period_s=0.012, stop_s=0.008), 1),
        (emitter(2, "frsky"), 2),
    ],
)
def test_two_aircraft_are_two_but_one_that_is_heard_in_parts_is_one(other, count):
    assert len(Sky().play(5, emitter(1, "expresslrs", period_s=0.004), other).latest) == count


@pytest.mark.parametrize(("mhz", "count"), [(5790, 1), (5780, 2)])
def test_a_steady_signals_fringe_is_no_second_aircraft(mhz, count):
    video, other = emitter(1, "analog-fpv", mhz=5800), emitter(2, "analog-fpv", -10, mhz=mhz)
    assert len(Sky().play(2, video, other).latest) == count


def test_of_two_alike_the_one_that_faded_gets_its_own_incident_back():
    stays, fades = emitter(1, "analog-fpv", 30, mhz=5658), emitter(2, "analog-fpv", 8, mhz=5880)
    sky = Sky().play(3, stays, fades).play(20, stays).play(3, stays, replace(fades, id=3))
    assert [(one["on_air"], one["peak_snr_db"]) for one in sky.latest] == [(True, 30), (True, 8)]


def test_the_trend_follows_the_level_and_not_its_noise():
    noise = np.random.default_rng(0).normal(0, 0.7, 200)
    sky = Sky().play(60, emitter(1, "frsky", lambda s: noise[int(2 * s)] + min(20, s, 60 - s)))
    trends = [event["trend"] for event in sky.events]
    changes = [now for before, now in zip([None, *trends], trends, strict=False) if now != before]
    assert changes == ["steady", "stronger", "steady", "weaker"]


def test_a_deaf_sensor_keeps_its_incident_open():
    sky = Sky().play(2, emitter(1, "frsky")).play(300, problems=(BLINDED,)).play(55)
    assert sky.events.turns == [("open", "drone")]
    assert sky.play(10).events.turns == ONE_INCIDENT


def test_a_suspect_that_gets_a_name_stays_its_incident_or_joins_its_aircraft():
    sky = Sky().play(2, emitter(1, "unknown")).play(2, emitter(1, "frsky"))
    assert [(one["level"], one["links"]) for one in sky.latest] == [("drone", ["frsky"])]
    video = emitter(1, "ocusync-video")
    sky = (
        Sky().play(2, video, emitter(2, "unknown")).play(2, [video, emitter(2, "ocusync-control")])
    )
    drone, suspect = sky.latest
    assert (suspect["reason"], suspect["merged_into"]) == ("merged", drone["incident"])


def test_a_friendly_aircraft_mutes_no_other_of_its_kind():
    sky = Sky().play(2, emitter(1, "ocusync-video", friendly=True, label="ours"))
    sky.play(2, emitter(2, "ocusync-video"))
    assert [one["level"] for one in sky.latest] == ["friendly", "drone"]


def test_a_window_covers_one_aircraft_of_its_kind_while_it_lasts():
    sky = Sky(friendly=[{"aircraft": "Analog-FPV", "from": "22:00", "until": "10:00"}])
    own, other = emitter(2, "analog-fpv", mhz=5658), emitter(3, "analog-fpv", mhz=5880)
    sky.play(30, emitter(1, "frsky"), own, other)
    assert [one["level"] for one in sky.latest] == ["drone", "friendly", "drone"]
    assert sky.play(31, own).latest[1]["level"] == "drone"


def test_a_sensor_ties_each_return_to_one_incident_whose_id_no_other_run_has(tmp_path):
    there, away = air(0.5, drone=True), air(1.5, drone=False)
    path = save(np.concatenate([there, away, there, away, away]), tmp_path)
    events = watched(path, close_s=2, position="48.1,11.5", **BRISK)
    assert events.changes == 2 * [("alert", LINK), ("clear", LINK)]
    assert events.turns == ONE_INCIDENT
    last = events.of("incident")[-1]
    assert {e["incident"] for e in events if e["event"] != "status"} == {last["incident"]}
    assert (last["reason"], last["links"]) == ("gone", [LINK])
    assert last["peak_snr_db"] == pytest.approx(20, abs=2)
    assert all(json.dumps(event["position"]) == "[48.1, 11.5]" for event in events)
    assert watched(path, duration=0.5).of("incident")[0]["incident"] != last["incident"]


def test_a_friendly_window_logs_with_no_alert_and_no_notification(visit_file, service):
    times = [datetime.fromtimestamp(time.time() + s, UTC).isoformat() for s in (-60, 600)]
    window = dict(zip(("from", "until"), times, strict=True))
    events = watched(visit_file, friendly=[window], notify=service.url)
    assert events.turns == [("open", "friendly"), ("close", "friendly")]
    assert (events.changes, events.status["alerts"], service.messages) == ([], 0, [])


def test_two_sensors_on_one_host_do_not_share_a_name(fifo):
    with rotorwave.watch(fifo, **RADIO) as first:
        with pytest.warns(RotorwaveWarning, match="Give each its --name"):
            second = rotorwave.watch(fifo, **RADIO)
        with second:
            names = first.settings.name, second.settings.name
    assert names == (socket.gethostname(), f"{socket.gethostname()}-2")
    with rotorwave.watch(fifo, **RADIO) as again:
        assert again.settings.name == names[0]
