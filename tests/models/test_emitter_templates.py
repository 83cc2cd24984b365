"""Whose emitters are whose, and which class each aircraft is, from measurements alone."""

from dataclasses import replace

import numpy as np
import pytest

from rotorwave.detection import Detection, Emitter
from rotorwave.detection.measurements import Measurements, Modulation
from rotorwave.detection.results import Identity
from rotorwave.features.emitters import EmitterTable
from rotorwave.models.emitters.fit import fit_templates
from rotorwave.models.safeguards import Safeguards


def link(name, width_hz, burst_s, period_s, modulation, *, drone=False, hops=False):
    timing = {"period_s": period_s, "frame_s": period_s, "slots_s": (0.0,)} if period_s else {}
    measured = Measurements(width_hz, burst_s=burst_s, hops=hops, modulation=modulation, **timing)
    return name, drone, measured


def changed(original, **figures):
    name, drone, measured = original
    if "period_s" in figures:
        figures["frame_s"] = figures["period_s"]
    return name, drone, replace(measured, **figures)


LTE = Modulation("ofdm", 14e3, subcarrier_spacing_hz=15e3)
VIDEO = link("ocusync-video", 18e6, 1e-3, 4e-3, LTE, drone=True)
CONTROL = link("ocusync-control", 1.2e6, 5e-4, 5e-3, LTE, drone=True, hops=True)
KEYED = link("unknown", 4e5, 1.5e-3, 7e-3, Modulation("fsk", 140e3, 15e4), hops=True)
MOUSE = link("unknown", 2e6, 1e-4, 8e-3, Modulation("fsk", 2e6, 3e5))
HEADSET = link("bluetooth", 1e6, 3.7e-4, 3.75e-3, Modulation("fsk", 1e6, 16e4), hops=True)
WIFI = link("wifi", 17e6, 3e-4, None, Modulation("ofdm", 250e3, subcarrier_spacing_hz=312.5e3))
MAKES = {
    "wide": [VIDEO, CONTROL],
    "narrow": [changed(VIDEO, bandwidth_hz=9e6), CONTROL],
    "keyed": [KEYED],
    "keyed-slower": [changed(KEYED, period_s=7.15e-3)],
}


def heard(*links, seed=0):
    rng, emitters = np.random.default_rng(seed), []
    for number, (name, drone, true) in enumerate(links):
        width_hz, burst_s = np.array([true.bandwidth_hz, true.burst_s]) * rng.normal(1, 0.005, 2)
        identity = Identity(number, replace(true, bandwidth_hz=width_hz, burst_s=burst_s))
        burst = Detection(name, drone, 0.9, 0, burst_s, 0, width_hz, 15, "", emitter=identity)
        emitters.append(Emitter.of(burst))
    return EmitterTable.of(emitters)


class Fitted:
    def __init__(self, makes, count=5):
        """Each make is its links, or a function from a recording's number to them."""
        self.classes = list(makes)
        tables = [
            heard(*(links(n) if callable(links) else links), seed=n)
            for links in makes.values()
            for n in range(count)
        ]
        self.templates = fit_templates(tables, np.repeat(range(len(makes)), count), self.classes)

    def verdict(self, *links):
        return self.templates.assess(heard(*links, seed=99))

    def labels(self, *links):
        return [(self.classes[x.target], x.rows.tolist()) for x in self.verdict(*links).named]


@pytest.fixture(scope="module")
def fitted():
    return Fitted({"background": [], **MAKES})


@pytest.mark.parametrize("name", MAKES)
def test_neighbours_do_not_matter(fitted, name):
    own = list(range(3, 3 + len(MAKES[name])))
    assert fitted.labels(WIFI, HEADSET, MOUSE, *MAKES[name]) == [(name, own)]


def test_each_of_several_aircraft_gets_its_own_label(fitted):
    labels = fitted.labels(*MAKES["narrow"], KEYED, WIFI, *MAKES["keyed-slower"], KEYED)
    assert sorted(labels) == [
        ("keyed", [2]),
        ("keyed", [5]),
        ("keyed-slower", [4]),
        ("narrow", [0, 1]),
    ]


def test_a_fragment_is_no_second_aircraft(fitted):
    fragment = changed(VIDEO, period_s=None)
    assert fitted.labels(fragment, VIDEO, CONTROL) == [("wide", [1, 2])]


def test_collided_bursts_on_an_aircrafts_clock_are_no_second_one(fitted):
    table = heard(MAKES["narrow"][0], VIDEO)
    table.figures.airtime_s[:], table.figures.fill[:] = (0.1, 0.015), (0.85, 0.12)
    assert [fitted.classes[x.target] for x in fitted.templates.assess(table).named] == ["narrow"]


def test_two_videos_are_two_aircraft_unless_one_follows_the_other(fitted):
    table = heard(VIDEO, VIDEO, CONTROL)
    assert sorted(len(x.rows) for x in fitted.templates.assess(table).named) == [1, 2]
    table = heard(VIDEO, VIDEO)
    table.figures.start_s[1], table.figures.stop_s[1] = 1, 2
    assert [len(x.rows) for x in fitted.templates.assess(table).named] == [2]


def test_a_hopper_is_known_by_its_reply_unless_that_length_is_another_class(fitted):
    reply = changed(KEYED, burst_s=6e-4)
    assert fitted.labels(reply) == [("keyed", [0])]
    assert Fitted({"keyed": [KEYED], "brief": [reply]}).labels(reply) == [("brief", [0])]


def test_a_link_that_two_classes_share_leaves_just_those_to_the_band(fitted):
    verdict = fitted.verdict(CONTROL)
    assert not verdict.named
    assert np.compress(verdict.open, fitted.classes).tolist() == ["wide", "narrow"]
    assert verdict.weigh(np.array([0.1, 0.1, 0.2, 0.6, 0])).argmax() == 2


@pytest.mark.parametrize(
    "links",
    [[changed(KEYED, period_s=7.5e-3)], [changed(VIDEO, burst_s=2e-3), CONTROL], [MOUSE]],
    ids=["other clock", "known handset with another video", "gadget"],
)
def test_a_stranger_is_unknown_and_the_band_is_not_asked(fitted, links):
    verdict = fitted.verdict(*links)
    assert (verdict.named, verdict.needs_band, verdict.strangeness > 1) == ((), False, True)


def test_traffic_is_background_and_an_empty_band_may_hide_a_faint_drone(fitted):
    verdict = fitted.verdict(WIFI, HEADSET)
    assert (verdict.probabilities.argmax(), verdict.needs_band) == (0, False)
    assert fitted.verdict().open.all()


@pytest.mark.parametrize(
    "makes",
    [
        {"background": [MOUSE], "wide": [VIDEO], "keyed": [KEYED, MOUSE, HEADSET]},
        {"wide": [VIDEO, MOUSE], "keyed": [KEYED, MOUSE, HEADSET]},
        {"wide": [VIDEO], "keyed": lambda n: [KEYED, HEADSET, *[MOUSE] * (n < 2)]},
    ],
    ids=["in the background", "in every class", "passing by"],
)
def test_the_rooms_emitters_are_not_learned(makes):
    assert Fitted(makes).labels(MOUSE, HEADSET, KEYED) == [("keyed", [2])]


def test_a_gadget_from_one_classs_sitting_does_not_name_it_alone():
    assert Fitted({"wide": [VIDEO, MOUSE], "keyed": [KEYED]}).labels(MOUSE) == []


def test_a_class_may_be_made_of_a_harmless_link_or_of_several_makes():
    fitted = Fitted({"headset": [HEADSET], "drone": lambda n: [[VIDEO], [KEYED]][n % 2]}, 4)
    assert sorted(fitted.labels(HEADSET, KEYED)) == [("drone", [1]), ("headset", [0])]


def test_without_clocks_there_is_nothing_to_learn():
    assert Fitted({"parrot": [WIFI], "background": []}).templates is None


def test_traffic_explains_a_class_away_unless_it_is_made_of_it():
    safeguards = Safeguards(traffic={"parrot": ["wifi"], "mavic": []})
    assert safeguards.explained_away("mavic", heard(WIFI, HEADSET)) == ["bluetooth", "wifi"]
    assert not safeguards.explained_away("mavic", heard(WIFI, KEYED))
    assert not safeguards.explained_away("parrot", heard(WIFI, HEADSET))
    assert safeguards.explained_away("parrot", heard(HEADSET))
