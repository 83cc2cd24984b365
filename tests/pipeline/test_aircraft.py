"""Which emitters are one aircraft, with emitters that are made by hand."""

from dataclasses import replace

import numpy as np
import pytest

from rotorwave.detection import Detection, Emitter
from rotorwave.detection.measurements import Measurements
from rotorwave.detection.results import Identity
from rotorwave.links import link_table
from rotorwave.models.classification import Match
from rotorwave.pipeline.aircraft import group_aircraft


def emitter(number, link, *, span_s=(0, 2), hops=False, clock=None, burst_s=1e-3, suspect=False):
    """``clock`` is the frame's length and start."""
    frame_s, frame_start_s = clock or (None, None)
    measured = Measurements(
        1e6 if hops else 9e6, burst_s=burst_s, period_s=frame_s, frame_s=frame_s, hops=hops
    )
    drone = link in link_table() and link_table()[link].drone
    identity = Identity(number, measured)
    found = Detection(link, drone, 0.9, *span_s, 2430e6, 2439e6, 15, "", hops)
    made = Emitter.of(replace(found, suspect=suspect, emitter=identity))
    if clock:
        starts_s = np.arange(frame_start_s, span_s[1], frame_s)
        made.recent_s.extend((start_s, start_s + burst_s) for start_s in starts_s[-256:])
    return made


def video(number, start_s=0.0, frame_s=4e-3, **options):
    return emitter(number, "ocusync-video", clock=(frame_s, start_s), **options)


def control(number, start_s=2e-3, frame_s=4e-3, **options):
    return emitter(number, "ocusync-control", hops=True, clock=(frame_s, start_s), **options)


def droneid(number, **options):
    return emitter(number, "dji-droneid", hops=True, **options)


def suspect(number, frame_s=7e-3, **options):
    return emitter(number, "unknown", hops=True, clock=(frame_s, 0.0), suspect=True, **options)


def grouped(*emitters, matches=()):
    aircraft = group_aircraft(emitters, link_table(), matches)
    return [(one.level, [emitter.id for emitter in one.emitters]) for one in aircraft]


def test_video_control_and_droneid_are_one_aircraft_with_a_plain_title():
    (one,) = group_aircraft([droneid(1), control(2), video(3), emitter(4, "wifi")], link_table())
    assert one.to_json() == {
        "title": "DJI drone (OcuSync)",
        "level": "drone",
        "label": None,
        "emitters": [1, 2, 3],
        "links": ["dji-droneid", "ocusync-control", "ocusync-video"],
        "friendly": False,
    }


@pytest.mark.parametrize(
    ("other", "pairs"),
    [
        ({"start_s": 2e-3}, [[1, 4], [2, 3]]),
        ({"start_s": 0, "frame_s": 4.00008e-3}, [[1, 4], [2, 3]]),
        ({"span_s": (1, 2)}, [[1, 4], [2, 3]]),
    ],
    ids=["whose turn it is", "the clock's rate", "who came together"],
)
def test_two_aircraft_of_one_make_are_told_apart_by(other, pairs):
    handset = other | {"start_s": other.get("start_s", 0) + 2e-3}
    found = grouped(video(1), video(2, **other), control(3, **handset), control(4))
    assert found == [("drone", pair) for pair in pairs]


def test_links_of_different_makes_and_two_handsets_stay_apart():
    handsets = [emitter(number, "expresslrs", hops=True) for number in (2, 3)]
    assert [ids for _, ids in grouped(video(1), *handsets)] == [[1], [2], [3]]


def test_a_video_link_that_changes_channel_is_still_one_aircraft():
    moved = video(1, span_s=(0, 1)), video(2, span_s=(1.1, 2))
    assert grouped(*moved, control(3)) == [("drone", [1, 2, 3])]


def test_pieces_of_one_train_are_one_aircraft_and_a_second_train_is_another():
    even, odd = control(1, frame_s=8e-3), control(2, 6e-3, frame_s=8e-3)
    even.latest = replace(even.latest, emitter=control(1).identity)
    assert grouped(even, odd) == [("drone", [1, 2])]
    assert len(grouped(even, control(2, 6.7e-3, frame_s=8e-3))) == 2
    assert len(grouped(control(1), control(2))) == 2


def test_each_suspect_is_an_aircraft_of_its_own():
    found = grouped(suspect(1), suspect(2), suspect(3, 9.1e-3), video(4))
    assert found == [("drone", [4]), ("suspect", [1]), ("suspect", [2]), ("suspect", [3])]


@pytest.mark.parametrize(("frame_s", "ids"), [(14e-3, [[1, 2]]), (14.1e-3, [[1], [2]])])
def test_an_unlisted_video_link_belongs_to_the_handset_on_its_clock(frame_s, ids):
    picture = emitter(2, "unknown", clock=(frame_s, 3e-3), suspect=True)
    assert [found for _, found in grouped(suspect(1), picture)] == ids


def test_a_friendly_aircraft_takes_its_own_droneid_and_mutes_no_other():
    ours = Match("ours", 0.99, False, True, (1, 2))
    assert grouped(video(1), control(2), droneid(3), matches=[ours]) == [("friendly", [1, 2, 3])]
    found = grouped(video(1), control(2), video(4, 1e-3), matches=[ours])
    assert found == [("drone", [4]), ("friendly", [1, 2])]
    goggles = replace(ours, emitters=(1,))
    camera = emitter(1, "analog-fpv")
    camera.latest = replace(camera.latest, continuous=True)
    found = grouped(camera, emitter(2, "expresslrs", hops=True), matches=[goggles])
    assert found == [("drone", [2]), ("friendly", [1])]


@pytest.mark.parametrize(
    ("drone", "harmless", "found"),
    [(True, False, [("drone", [1])]), (False, False, [("suspect", [1])]), (False, True, [])],
)
def test_a_model_alone_makes_a_drone_only_where_it_may(drone, harmless, found):
    match = Match("kite", 0.9, drone, harmless, (1,))
    assert grouped(emitter(1, "unknown"), matches=[match]) == found


def test_a_link_that_fades_keeps_its_name():
    fading = video(1)
    for _ in range(5):
        fading.add(replace(fading.latest, link="unknown", drone=False))
    assert (fading.link, fading.drone, fading.count) == ("ocusync-video", True, 6)
