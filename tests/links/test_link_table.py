import itertools
from pathlib import Path

import pytest

from rotorwave.core.errors import InputError
from rotorwave.links import aircraft_table, find_mode, link_table, load_links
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
    assert others == {
        "wifi",
        "bluetooth",
        "zigbee",
        "microwave-oven",
        "cellular",
        "lora",
        "dect",
        "game-pad",
        "dvb-t",
    }
    assert set(link_table()) - others == {
        *("dji-droneid", "ocusync-video", "ocusync-control", "lightbridge", "analog-fpv"),
        *("expresslrs", "frsky", "futaba", "graupner-hott", "flysky", "spektrum", "wifi-drone"),
        *("radiolink", "toy-drone", "crossfire", "mlrs", "sik"),
    }
    assert not set(aircraft_table()) & set(link_table())


@pytest.mark.parametrize("mode", MODES, ids=lambda mode: mode.full_name)
def test_a_modes_figures_agree_with_each_other(mode):
    for channels_hz in map(mode.channels_in, mode.bands):
        assert len(set(channels_hz)) == len(channels_hz) > 0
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


def test_a_mode_can_inherit_from_another_earlier_one():
    text = TOY + '[toy.modes.long]\nlike = "chirped"\nwaveform.spreading_factor = 9'
    assert parse_links(text)["toy"].modes[-1].waveform == Lora(spreading_factor=9)


def test_a_link_with_no_title_goes_by_its_description():
    assert parse_links(TOY)["toy"].title == "A toy"
    assert all(link.title != link.description for link in link_table().values())


@pytest.mark.parametrize(
    ("mhz", "name"),
    [(5658, "R1"), (5801.2, "F4"), (5436, "L3"), (5880, "R7/F8"), (5733, "B1"), (5670.5, None)],
)
def test_video_channels_have_their_usual_names(mhz, name):
    assert find_mode("analog-fpv").channel_name(mhz * 1e6) == name


def test_expresslrs_grids_end_where_the_firmwares_do():
    for name in ("expresslrs:915-250hz", "expresslrs:868-25hz"):
        ends_mhz = sorted(round(band.centers_hz[-1] / 1e6, 3) for band in find_mode(name).bands)
        assert ends_mhz == [434.42, 434.45, 438, 438, 866.95, 869.575, 924.7, 926.9, 926.9]


def test_mobile_bands_border_the_drone_bands_at_2400_and_5800_mhz_but_keep_out():
    for mode in link_table()["cellular"].modes:
        ranges_hz = [band.range_hz for band in mode.bands]
        assert {(2300e6, 2400e6), (2496e6, 2690e6)} <= set(ranges_hz)
        assert all(high <= 2400e6 or 2496e6 <= low < high <= 5000e6 for low, high in ranges_hz)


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
        ("100e3", "100e3\nmin_bandwidth_hz = 200e3", "min_bandwidth_hz above"),
        ("100e3", "100e3\nperiod_tolerance = 2", "period_tolerance is 2"),
        ("[1e-3] }", "[1e-3], shortest_s = 2e-3 }", "shortest_s above"),
        ("[49e6]", '[49e6], names = ["A"]', "1 names for 3 channels"),
        ("[49e6]", "[49e6], range_hz = [1e6, 2e6]", "both channels and range_hz"),
        ("[1, 2] }", "[1, 2], dwell = [5, 2] }", "dwell that runs backwards"),
        ("fast]", 'fast]\nlike = "chirped"', "like is 'chirped'; use one of slow"),
        ("slow]", 'slow]\nlike = "fast"', "is the first mode"),
    ],
)
def test_a_wrong_entry_is_named(old, new, message):
    with pytest.raises(InputError, match=message):
        parse_links(TOY.replace(old, new))


@pytest.mark.parametrize(("name", "offer"), [("frksy", "frsky"), ("frsky:d99", "d16")])
def test_an_unknown_name_lists_the_known_ones(name, offer):
    with pytest.raises(InputError, match=offer):
        find_mode(name)


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [("= false", "=\xa0false", "no-break space"), ('"A toy"', "“A toy”", "quotation mark")],
)
def test_a_pasted_character_is_named(tmp_path, old, new, advice):
    (tmp_path / "links.toml").write_text(TOY.replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=advice):
        load_links(tmp_path / "links.toml")


def test_the_manual_lists_every_link_mode_and_aircraft():
    manual = (Path(__file__).parents[2] / "docs" / "links.md").read_text(encoding="utf-8")
    names = itertools.chain(link_table(), aircraft_table(), (mode.name for mode in MODES))
    assert [name for name in names if f"`{name}`" not in manual] == []
