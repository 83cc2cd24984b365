"""From one clip to an entry that names the link on another day."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest

import rotorwave
from airwaves import Air, Radio, fsk, radios
from rotorwave.links import load_links

KITE = Radio(partial(fsk, baud=187e3, deviation_hz=80e3), 0.33e6, 5.3, ((0, 2.4),), (2425, 1.3, 24))
BOAT = Radio(partial(fsk, baud=420e3, deviation_hz=150e3), 0.7e6, 3.1, ((0, 0.8),), (2426, 1.9, 14))
FRSKY = replace(radios(np.random.default_rng(0))["frsky"][0], channels=(2425, 1.5, 20))


@cache
def samples(*sent, rate_hz=8e6, center_hz=2435e6):
    air = Air.pooled(rate_hz, 0.6, np.random.default_rng(0), center_hz)
    for radio, snr_db in sent:
        air.transmit(radio, snr_db=snr_db)
    return air.samples


@pytest.fixture
def learn(run, tmp_path):
    def learn(*sent, flags=(), name="kite"):
        samples(*sent).tofile(clip := tmp_path / "clip.cf32")
        tuning = "--rate", "8M", "--freq", "2435M"
        return run("learn", clip, *tuning, "--name", name, "--out", tmp_path / "links.toml", *flags)

    return learn


def scan_elsewhere(links, radio):
    tuning = {"sample_rate_hz": 12.5e6, "center_frequency_hz": 2448e6}
    heard = samples((radio, 8), rate_hz=12.5e6, center_hz=2448e6)
    return rotorwave.scan(heard, links=links, **tuning)


def test_the_entry_names_the_link_on_another_receiver_and_can_be_played(learn, run, tmp_path):
    result, links = learn((KITE, 18)), tmp_path / "links.toml"
    assert (result.status, result.err) == (0, "")
    assert links.read_text() in result.out
    (mode,) = load_links(links)["kite"].modes
    assert mode.waveform.symbol_rate_hz == pytest.approx(187e3, rel=0.005)
    assert mode.bands[0].partial
    assert scan_elsewhere(links, KITE).headline == "DRONE (kite)"
    assert not scan_elsewhere(links, BOAT).drone
    assert run("simulate", "scene", tmp_path / "played", "--links", links).status == 0
    assert rotorwave.scan(tmp_path / "played.sigmf-meta", links=links).headline == "DRONE (kite)"


def test_a_second_link_is_added_and_the_first_and_its_comments_are_kept(learn, tmp_path):
    learn((KITE, 18))
    links = tmp_path / "links.toml"
    links.write_text(before := "# Seen by the north gate.\n" + links.read_text())
    assert learn((KITE, 25), (BOAT, 15), name="boat", flags=["--not-drone"]).status == 0
    assert links.read_text().startswith(before)
    result = scan_elsewhere(links, BOAT)
    assert (result.drone, result.suspect, result.verdict) == (False, False, "friendly")


def test_two_of_one_strength_are_listed_and_either_can_be_chosen(learn, tmp_path):
    result = learn((KITE, 15), (BOAT, 15))
    assert result.status == 2
    (line,) = [line for line in result.err.splitlines() if "every 3.1 ms" in line]
    assert not (tmp_path / "links.toml").exists()
    assert learn((KITE, 15), (BOAT, 15), flags=["--emitter", line.split(":")[0]]).status == 0
    (mode,) = load_links(tmp_path / "links.toml")["kite"].modes
    assert mode.timing.period_s == pytest.approx(3.1e-3, rel=0.001)


@pytest.mark.parametrize(
    ("sent", "flags", "name", "message"),
    [
        ((), (), "kite", "no signal was found"),
        (((FRSKY, 18),), (), "kite", "already named (frsky)"),
        (((FRSKY, 18),), ("--emitter", 1), "kite", "is frsky, which is already known"),
        (((KITE, 18),), ("--emitter", 99), "kite", "has no emitter 99"),
        (((KITE, 18),), (), "FrSky", "already a link named"),
        (((KITE, 18),), (), "a:b", "cannot name a link"),
    ],
)
def test_with_nothing_to_learn_it_says_why_and_writes_nothing(
    learn, tmp_path, sent, flags, name, message
):
    result = learn(*sent, flags=flags, name=name)
    assert result.status == 2
    assert message in result.err
    assert not (tmp_path / "links.toml").exists()
