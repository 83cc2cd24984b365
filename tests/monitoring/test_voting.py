"""From detections to alerts, with detections that are made by hand."""

from dataclasses import replace
from functools import partial

import pytest

from rotorwave import Detection
from rotorwave.detection.measurements import Measurements
from rotorwave.detection.results import Identity
from rotorwave.links import link_table
from rotorwave.monitoring.alerts import SLOT_S, Tally
from rotorwave.pipeline.aircraft import group_aircraft
from rotorwave.pipeline.emitters import EmitterRegister


class Tuned:
    searched_s = 0.0


def burst(at_s, *, link="ocusync-video", confidence=0.9, drone=True, number=101):
    found = Detection(link, drone, confidence, at_s, at_s + 1e-3, 2430e6, 2440e6, 15, "")
    return replace(found, emitter=Identity(number, Measurements(10e6)))


def changes(heard_at, *, slots=300, listening_to=lambda slot: 2440e6, deaf=(), links=None):
    """When each alert (True) and clear (False) comes, in slots."""
    links, tuned, found = links or link_table(), Tuned(), []
    register, group = EmitterRegister(0), partial(group_aircraft, links=links)
    tally = Tally(links, register, group, window_s=4, raise_votes=lambda *_: 0.5, clear_votes=0.2)
    for slot in range(slots):
        tally.listened(listening_to(slot), SLOT_S, hearing=slot not in deaf)
        tally.add(2440e6, register.add(tuned, heard_at(slot, (slot + 0.5) * SLOT_S)))
        found += [(slot, heard.alerted) for heard in tally.decide()]
    return found, tally


def test_a_flood_of_bursts_is_one_alert_and_leaves_nothing_behind():
    found, tally = changes(lambda slot, at_s: [burst(at_s)] * 50 * (10 <= slot < 100))
    assert [alerted for _, alerted in found] == [True, False]
    assert found[0][0] == 10
    assert 130 < found[1][0] <= 140
    assert tally.emitters == []


def test_doubtful_bursts_need_several_slots():
    assert changes(lambda slot, at_s: [burst(at_s, confidence=0.3)] * 50 * (slot == 5))[0] == []
    assert changes(lambda _, at_s: [burst(at_s, confidence=0.3)])[0] == [(1, True)]


def test_votes_between_the_thresholds_change_nothing():
    # Before each burst the last has faded to 0.34, under the threshold to raise.
    assert changes(lambda slot, at_s: [burst(at_s)] * (slot % 26 == 0))[0] == [(0, True)]


def test_a_slow_link_gets_a_longer_window():
    found, _ = changes(lambda slot, at_s: [burst(at_s, link="dji-droneid")] * (slot % 60 == 0))
    assert found == [(0, True)]


def test_time_at_another_centre_is_not_silence():
    found, _ = changes(
        lambda slot, at_s: [burst(at_s)] * (slot == 0),
        listening_to=lambda slot: 5800e6 if 0 < slot <= 200 else 2440e6,
    )
    assert found == [(0, True), (232, False)]


def test_nor_is_time_in_which_the_receiver_is_deaf():
    found, _ = changes(lambda slot, at_s: [burst(at_s)] * (slot == 0), deaf=range(1, 201))
    assert found == [(0, True), (232, False)]


@pytest.mark.parametrize(
    ("other", "alerts"),
    [({}, 1), ({"number": 102}, 2), ({"number": 102, "link": "wifi", "drone": False}, 1)],
)
def test_each_emitter_of_a_drone_has_its_alert(other, alerts):
    assert len(changes(lambda _, at_s: [burst(at_s), burst(at_s, **other)])[0]) == alerts


def test_a_suspect_is_a_contact_and_raises_no_alert():
    def heard_at(_, at_s):
        return [replace(burst(at_s, link="unknown", drone=False, confidence=0), suspect=True)]

    found, tally = changes(heard_at, slots=5)
    assert (found, [contact.level for contact in tally.contacts]) == ([], ["suspect"])


def test_a_friendly_link_raises_no_alert_and_mutes_no_other():
    ours = replace(link_table()["frsky"], name="ours", friendly=True)
    found, tally = changes(
        lambda slot, at_s: [
            burst(at_s, link="ours"),
            *[burst(at_s, link="frsky", number=102)] * (slot > 3),
        ],
        links={**link_table(), "ours": ours},
        slots=9,
    )
    assert found == [(4, True)]
    assert [(c.level, c.links) for c in tally.contacts] == [
        ("drone", ["frsky"]),
        ("friendly", ["ours"]),
    ]
