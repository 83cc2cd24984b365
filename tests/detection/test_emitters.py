"""Sorting and measuring with no table: invented links from the tests' own generator."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rotorwave
from airwaves import Air, Radio, fsk, lora, ofdm, radios
from airwaves.trials import drone_free
from rotorwave.detection.emitters.channels import find_channels, find_spacing
from rotorwave.detection.emitters.clocks import find_clock
from rotorwave.detection.emitters.deinterleaver import MIN_SIGNIFICANCE

RATE_HZ, CENTER_HZ, JITTER_S = 10e6, 2440e6, 15e-6
INVENTED = {
    "fsk": Radio(
        partial(fsk, baud=187e3, deviation_hz=80e3), 0.33e6, 5.3, ((0, 2.4),), (2431, 1.3, 15)
    ),
    "lora": Radio(
        partial(lora, factor=6, width_hz=406.25e3), 0.41e6, 12.5, ((0, 6.1),), (2432, 0.9, 19)
    ),
    "ofdm": Radio(
        partial(ofdm, spacing_hz=41e3, carriers=36, prefix=0.25),
        1.5e6,
        7.7,
        ((0, 1.83),),
        (2430, 2.1, 11),
    ),
}


def scan(*sent, snr_db=12, duration_s=0.5, seed=0):
    air = Air.pooled(RATE_HZ, duration_s, np.random.default_rng(seed), CENTER_HZ)
    for radio in sent:
        air.transmit(radio, snr_db=snr_db)
    return rotorwave.scan(air.samples, sample_rate_hz=RATE_HZ, center_frequency_hz=CENTER_HZ)


@given(
    period_s=st.floats(1e-3, 40e-3),
    seen=st.floats(0.15, 1),
    clutter=st.integers(0, 30),
    seed=st.integers(0, 1000),
)
def test_a_clock_is_found_through_missing_packets_and_clutter(period_s, seen, clutter, seed):
    rng = np.random.default_rng(seed)
    ticks = np.cumsum(rng.geometric(seen, 30))
    own_s = ticks * period_s + rng.normal(0, JITTER_S, len(ticks))
    times_s = np.sort(np.append(own_s, rng.uniform(0, own_s[-1], clutter)))
    clock, members = find_clock(times_s, jitter_s=JITTER_S, min_period_s=0)
    assert clock.period_s == pytest.approx(period_s, rel=1e-3)
    assert np.isin(own_s, times_s[members]).mean() > 0.9


def test_random_starts_keep_no_clock():
    rng = np.random.default_rng(0)
    found = [
        find_clock(np.sort(rng.uniform(0, 2, count)), jitter_s=JITTER_S, min_period_s=0)
        for count in rng.integers(4, 96, 500)
    ]
    assert sum(clock.significance > MIN_SIGNIFICANCE for clock, _ in filter(None, found)) <= 1


def test_a_grid_is_found_with_channels_missing():
    centers_hz = np.repeat([0, 2, 3, 7, 9, 10, 14], 3) * 1.7e6
    centers_hz += np.random.default_rng(0).normal(0, 20e3, len(centers_hz))
    spacing_hz = find_spacing(find_channels(centers_hz, apart_hz=0.3e6))
    assert spacing_hz == pytest.approx(1.7e6, rel=0.005)


@pytest.mark.parametrize("kind", INVENTED)
def test_an_unlisted_link_is_measured_and_is_a_suspect(kind):
    radio = INVENTED[kind]
    found = scan(radio).to_json()
    emitter = found["emitters"][0]
    assert (found["drone"], found["suspect"]) == (False, True)
    assert (emitter["link"], emitter["suspect"], emitter["modulation"]) == ("unknown", True, kind)
    assert emitter["period_s"] == pytest.approx(radio.period_ms / 1e3, rel=0.001)
    assert emitter["burst_s"] == pytest.approx(radio.slots[0][1] / 1e3, rel=0.03)
    assert emitter["bandwidth_hz"] == pytest.approx(radio.width_hz, rel=0.3)
    assert emitter["channel_spacing_hz"] == pytest.approx(radio.channels[1] * 1e6, rel=0.02)


def test_five_emitters_are_told_apart_and_two_handsets_of_one_make_are_two():
    frsky = replace(radios(np.random.default_rng(0))["frsky"][0], channels=(2425, 1.5, 20))
    result = scan(frsky, frsky, *INVENTED.values(), snr_db=10, duration_s=1)
    periods_ms = [
        (e.link, 1e3 * e.measurements.period_s) for e in result.emitters if e.drone or e.suspect
    ]
    assert [link for link, _ in periods_ms] == ["frsky"] * 2 + ["unknown"] * 3
    assert sorted(ms for _, ms in periods_ms) == pytest.approx([5.3, 7.7, 9, 9, 12.5], rel=0.005)


def test_a_reply_belongs_to_its_link():
    radio = replace(INVENTED["fsk"], slots=((0, 2.4), (3.1, 0.9)), dwell=2)
    (suspect,) = [emitter for emitter in scan(radio).emitters if emitter.suspect]
    assert suspect.measurements.period_s == pytest.approx(5.3e-3, rel=0.001)
    assert suspect.measurements.burst_s == pytest.approx(2.4e-3, rel=0.03)


def test_a_listed_link_on_another_clock_is_a_suspect_and_not_that_link():
    listed = radios(np.random.default_rng(0))["expresslrs"][2]
    result = scan(replace(listed, period_ms=12.5, channels=(2432.4, 1, 16)), duration_s=1)
    assert (result.drone, result.suspect) == (False, True)


def test_a_steady_clock_on_one_channel_is_no_suspect():
    result = scan(replace(INVENTED["fsk"], channels=(0, 0, 1)))
    assert result.emitters[0].measurements.period_s == pytest.approx(5.3e-3, rel=0.001)
    assert not result.suspect


def test_a_move_by_less_than_twice_the_width_is_no_hopping():
    result = scan(replace(INVENTED["fsk"], channels=(2440.2, 0.4, 2)))
    assert result.emitters[0].measurements.period_s == pytest.approx(5.3e-3, rel=0.001)
    assert not result.suspect


@pytest.mark.parametrize(
    ("kind", "number"),
    [("wifi-50", 3), ("dect", 7), ("household", 9), ("mouse", 10), ("5g-tdd", 17)],
    ids=["skirts", "two calls", "collisions", "one move", "grants of a full cell"],
)
def test_pieces_of_harmless_signals_raise_no_alarm(real_data, kind, number):
    result = drone_free(kind, number, seed=2, real=True).scan()
    assert (result.drone, result.suspect) == (False, False)


@pytest.mark.parametrize("length_ms", [4, 6])
def test_wide_video_of_an_unlisted_kind_is_a_suspect(length_ms):
    wave = partial(ofdm, spacing_hz=50e3, carriers=120, prefix=0.125)
    symbols_ms = 0.0225 * round(length_ms / 0.0225)
    result = scan(Radio(wave, 6e6, symbols_ms if length_ms == 6 else 6, ((0, symbols_ms),)))
    (suspect,) = [emitter for emitter in result.emitters if emitter.suspect]
    spacing_hz = suspect.measurements.modulation.subcarrier_spacing_hz
    assert (spacing_hz, result.drone) == (pytest.approx(50e3, rel=0.01), False)


def test_the_comparison_is_the_sum_of_its_terms():
    frsky = replace(radios(np.random.default_rng(0))["frsky"][0], channels=(2425, 1.5, 20))
    best, runner_up, *_ = scan(frsky).emitters[0].identity.candidates
    assert (best.link, best.mode[:3]) == ("frsky", "d16")
    assert best.score == pytest.approx(sum(value for _, value in best.terms), abs=0.5)
    assert {text.partition(":")[0] for text, _ in best.terms} >= {"modulation", "clock", "grid"}
    assert runner_up.link != "frsky"
    assert runner_up.score < best.score - 10
