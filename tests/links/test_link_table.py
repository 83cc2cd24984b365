import itertools
from pathlib import Path

import pytest

from rotorwave.core.errors import InputError
from rotorwave.links import aircraft_table, find_mode, link_table
from rotorwave.links.parser import parse_links
from rotorwave.links.schema import Frames, Fsk, Lora, Ofdm, WifiOfdm

MODES = [mode for link in link_table().values() for mode in link.modes]
TOY = """
[toy]
description = "A toy"
drone = false
[toy.modes.slow]
bandwidth_hz = 100e3
waveform = { kind = "Fsk", symbol_rate_hz = 50e3, deviation_hz = 25e3, gaussian_bt = 0.5 }
timing = { kind = "Frames", period_s = 1, slots = [{ durations_s = [1e-3] }] }
bands = [{ first_hz = 27e6, spacing_hz = 50e3, count = 2, listed_hz = [49e6] }]
hopping = { rule = "step", steps = [1, 2] }
[toy.modes.fast]
waveform.symbol_rate_hz = 80e3
[toy.modes.chirped]
waveform = { kind = "Lora", spreading_factor = 7, preamble_symbols = 8 }
"""


def test_the_table_names_every_link_and_says_which_are_drones():
    others = {name for name, link in link_table().items() if not link.drone}
    assert others == {"wifi", "bluetooth", "zigbee", "microwave-oven"}
    assert set(link_table()) - others == {
        *("dji-droneid", "ocusync-video", "ocusync-control", "lightbridge", "analog-fpv"),
        *("expresslrs", "frsky", "futaba", "graupner-hott", "flysky", "spektrum", "wifi-drone"),
    }
    assert not set(aircraft_table()) & set(link_table())


@pytest.mark.parametrize("mode", MODES, ids=lambda mode: mode.full_name)
def test_a_modes_figures_agree_with_each_other(mode):
    assert len(set(mode.channels_hz)) == len(mode.channels_hz) > 0
    if isinstance(mode.waveform, Ofdm | WifiOfdm):
        assert mode.waveform.subcarriers % 2 == 1
        width_hz = mode.waveform.subcarriers * mode.waveform.subcarrier_spacing_hz
        assert mode.bandwidth_hz == pytest.approx(width_hz)
    if isinstance(mode.timing, Frames):
        starts_s = [slot.start_s for slot in mode.timing.slots]
        for slot, next_s in zip(
            mode.timing.slots, [*starts_s[1:], starts_s[0] + mode.timing.period_s], strict=True
        ):
            assert slot.start_s + max(slot.durations_s) < next_s
            assert len(slot.weights) in (0, len(slot.durations_s))


@pytest.mark.parametrize(
    ("name", "cycle_ms"),
    [
        ("lightbridge:control", 630),
        ("futaba:fasst-t7c", 288),
        ("futaba:fasstest", 330),
        ("graupner-hott", 750),
        ("frsky", 423),
        ("flysky", 61.6),
    ],
)
def test_hop_cycles_match_the_published_ones(name, cycle_ms):
    mode = find_mode(name)
    channels = mode.hopping.used or mode.bands[0].count
    assert channels * mode.timing.period_s * 1e3 == pytest.approx(cycle_ms)


def test_a_mode_inherits_from_the_first_until_it_changes_kind():
    slow, fast, chirped = parse_links(TOY)["toy"].modes
    assert slow.channels_hz == [27e6, 27.05e6, 49e6]
    assert fast.waveform == Fsk(symbol_rate_hz=80e3, deviation_hz=25e3, gaussian_bt=0.5)
    assert chirped.waveform == Lora(spreading_factor=7, preamble_symbols=8)
    assert chirped.timing == slow.timing


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("bandwidth_hz = 100e3", "", r"toy.modes\[0\] has no bandwidth_hz"),
        ("100e3", '"wide"', "bandwidth_hz is 'wide'.*float"),
        ("gaussian_bt", "gauss", "'gauss'; use one of .*gaussian_bt"),
        ('"Fsk"', '"Ask"', "kind is 'Ask'; use one of Ofdm"),
        ('"step"', '"leap"', "rule is 'leap'"),
        ("[1, 2]", "[1]", "give a list of two"),
        ("[{ durations_s = [1e-3] }]", "[1e-3]", "give a table"),
    ],
)
def test_a_wrong_entry_is_named(old, new, message):
    with pytest.raises(InputError, match=message):
        parse_links(TOY.replace(old, new))


@pytest.mark.parametrize(("name", "offer"), [("frksy", "frsky"), ("frsky:d99", "d16")])
def test_an_unknown_name_lists_the_known_ones(name, offer):
    with pytest.raises(InputError, match=offer):
        find_mode(name)


def test_the_manual_lists_every_link_mode_and_aircraft():
    manual = (Path(__file__).parents[2] / "docs" / "links.md").read_text(encoding="utf-8")
    names = itertools.chain(link_table(), aircraft_table(), (mode.name for mode in MODES))
    assert [name for name in names if f"`{name}`" not in manual] == []
