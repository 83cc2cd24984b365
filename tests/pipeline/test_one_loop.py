"""`scan` and `watch` are one pipeline: across gaps and retunings, both find the same emitters."""

from functools import cache

import pytest

import rotorwave
from rotorwave.detection import Sightings
from rotorwave.monitoring.events import Observer
from rotorwave.recordings.metadata import Span
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.recordings.sigmf_writer import write_sigmf
from rotorwave.simulation import Emitter, Receiver, Scene
from testbed.sensors import watched

RATE_HZ, CI8 = 10e6, SampleFormat.parse("ci8")


@cache
def heard_at(center_hz, *names):
    receiver = Receiver(sample_rate_hz=RATE_HZ, center_frequency_hz=center_hz, noise_dbfs=-28)
    emitters = [Emitter(name, snr_db=15) for name in names]
    return CI8.encode(Scene(emitters, receiver=receiver, duration_s=1.2, seed=1).samples())


def record(folder, names, *, span_s, gap_s, centers_hz=(2440e6,), timed=True):
    """What a receiver keeps that listens for ``span_s`` at each centre in turn."""
    length, gap, blocks, spans = round(span_s * RATE_HZ), round(gap_s * RATE_HZ), [], []
    for turn, start in enumerate(range(0, round(1.2 * RATE_HZ) - length + 1, length + gap)):
        center_hz = centers_hz[turn % len(centers_hz)]
        blocks.append(heard_at(center_hz, *names)[start : start + length])
        spans.append(Span(turn * length, (turn + 1) * length, center_hz, gap if timed else None))
    return write_sigmf(
        folder / "air", blocks, sample_format=CI8, sample_rate_hz=RATE_HZ, spans=spans
    )


class Collector(Observer):
    def __init__(self):
        self.sightings = Sightings()

    def on_detections(self, center_hz, detections):
        self.sightings.add(detections)


def figures(emitters):
    return [(e.id, e.link, e.count, e.low_hz, e.high_hz, e.measurements) for e in emitters]


@pytest.mark.parametrize(
    "layout",
    [
        {"span_s": 1.2, "gap_s": 0},
        {"span_s": 0.05, "gap_s": 0.0123},
        {"span_s": 0.59, "gap_s": 0.0123, "timed": False},
    ],
    ids=["unbroken", "gaps", "gaps of unknown length"],
)
def test_scan_and_watch_find_the_same_emitters(layout, tmp_path):
    path = record(tmp_path, ("frsky", "bluetooth"), **layout)
    events, result = watched(path, observers=[collector := Collector()]), rotorwave.scan(path)
    assert [emitter.link for emitter in result.emitters if emitter.drone] == ["frsky"]
    assert figures(collector.sightings.emitters) == figures(result.emitters)
    assert [alert["id"] for alert in events.of("alert")] == [result.emitters[0].id]


def test_short_spans_with_time_lost_between_them_add_up_to_a_link(tmp_path):
    path = record(tmp_path, ("ocusync-control",), span_s=0.05, gap_s=0.0123, timed=False)
    assert [e.link for e in rotorwave.scan(path).emitters if e.drone] == ["ocusync-control"]


def test_a_scans_times_are_those_of_the_file(tmp_path):
    result = rotorwave.scan(record(tmp_path, ("frsky", "bluetooth"), span_s=0.05, gap_s=0.0123))
    *_, last = (found for found in result.detections if found.drone)
    assert 0.7 < last.stop_s == result.emitters[0].stop_s <= result.recording.duration_s
    start, stop = (round(time_s * RATE_HZ) for time_s in (last.start_s, last.stop_s))
    assert result.recording[start:stop].var() > 1.3 * 10**-2.8


def test_a_stepping_receiver_hears_one_hopping_link_as_one(tmp_path):
    steps = {"span_s": 0.28, "gap_s": 0.02, "centers_hz": (2420e6, 2460e6)}
    path = record(tmp_path, ("expresslrs:500hz",), **steps)
    (aircraft,) = rotorwave.scan(path).aircraft
    (emitter,) = aircraft.emitters
    assert emitter.low_hz < 2425e6 < 2455e6 < emitter.high_hz
    assert len(watched(path).of("alert")) == 1


def test_an_aircraft_among_traffic_gives_one_alert_for_each_link_and_one_incident():
    events = watched("sim:dji-mini-3", duration=1, pace=False)
    links = sorted(alert["link"] for alert in events.of("alert"))
    assert links == ["dji-droneid", "ocusync-control", "ocusync-video"]
    assert len({alert["incident"] for alert in events.of("alert")}) == 1
