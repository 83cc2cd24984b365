"""From detections to alerts, with detections that are made by hand."""

from dataclasses import replace

import pytest

from rotorwave import Detection
from rotorwave.links import link_table
from rotorwave.monitoring.alerts import SLOT_S, Tally


def burst(at_s, *, link="ocusync-video", confidence=0.9, low_hz=2430e6, drone=True):
    return Detection(link, drone, confidence, at_s, at_s + 1e-3, low_hz, low_hz + 10e6, 15, "")


def changes(heard_at, *, slots=300, listening_to=lambda slot: 2440e6):
    """When each alert (True) and clear (False) comes, in slots."""
    tally = Tally(link_table(), window_s=4, raise_votes=lambda *_: 0.5, clear_votes=0.2)
    found = []
    for slot in range(slots):
        tally.listened(listening_to(slot), SLOT_S)
        tally.add(2440e6, heard_at(slot, (slot + 0.5) * SLOT_S))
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


@pytest.mark.parametrize(
    ("other", "alerts"),
    [({"low_hz": 2431e6}, 1), ({"low_hz": 2460e6}, 2), ({"link": "wifi", "drone": False}, 1)],
)
def test_an_emitter_is_a_drone_link_on_a_channel(other, alerts):
    assert len(changes(lambda _, at_s: [burst(at_s), burst(at_s, **other)])[0]) == alerts


@pytest.mark.parametrize(("low_hz", "alerts"), [(2440e6, 1), (2450e6, 2)])
def test_a_sliver_at_the_edge_of_a_signal_is_no_second_emitter(low_hz, alerts):
    def heard_at(_, at_s):
        return [burst(at_s), replace(burst(at_s), low_hz=low_hz, high_hz=low_hz + 2e6, snr_db=3)]

    assert len(changes(heard_at)[0]) == alerts
