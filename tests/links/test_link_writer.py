from dataclasses import replace

import numpy as np
import pytest

from rotorwave.core.errors import InputError
from rotorwave.links import format_link, link_table, load_links, save_link
from rotorwave.links.parser import parse_links


def renamed(source, name, **changes):
    link = link_table()[source]
    return replace(link, name=name, modes=(replace(link.modes[0], link=name),), **changes)


KITE, BOAT = renamed("graupner-hott", "kite"), renamed("microwave-oven", "boat")
FILE = f"# Our club\n{format_link(KITE)}\n# Seen on Sundays\n{format_link(BOAT)}# The end\n"


@pytest.mark.parametrize("link", link_table().values(), ids=list(link_table()))
def test_every_built_in_link_reads_back_as_it_was(link):
    assert parse_links(format_link(link)) == {link.name: link}


def test_odd_names_and_text_stay_text():
    link = renamed("frsky", 'Jo\'s "2.4" wing', title="A\n[b]\x1b", friendly=True)
    assert parse_links(format_link(link, comment="one\n[two]\x00")) == {link.name: link}


def test_numpy_figures_are_written_as_plain_ones():
    mode = replace(KITE.modes[0], bandwidth_hz=np.float32(250e3), length_tolerance=np.float64(0.1))
    text = format_link(replace(KITE, modes=(mode,)))
    assert "bandwidth_hz = 250e3\n" in text
    assert "length_tolerance = 0.1\n" in text


def test_a_mode_of_one_width_does_not_inherit_the_first_ones_range():
    first, second = link_table()["lora"].modes
    link = replace(link_table()["lora"], modes=(first, replace(second, min_bandwidth_hz=None)))
    assert parse_links(format_link(link))["lora"].modes[1].min_bandwidth_hz == second.bandwidth_hz


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_new_entry_leaves_the_file_as_it_was(tmp_path, newline):
    path, wing = tmp_path / "links.toml", renamed("frsky", "wing")
    path.write_text(FILE, newline=newline)
    before = path.read_bytes()
    save_link(wing, path, comment="From one clip")
    assert path.read_bytes().startswith(before)
    assert f"[wing]{newline}# From one clip{newline}".encode() in path.read_bytes()
    assert [load_links(path)[name] for name in ("kite", "boat", "wing")] == [KITE, BOAT, wing]


def test_an_entry_is_replaced_only_when_asked_and_the_comments_around_it_stay(tmp_path):
    path, kite = tmp_path / "links.toml", renamed("flysky", "kite")
    path.write_text(FILE)
    with pytest.raises(InputError, match="already has a link named 'kite'"):
        save_link(kite, path)
    save_link(kite, path, replace=True)
    assert path.read_text() == FILE.replace(format_link(KITE), format_link(kite))


def test_nothing_is_written_over_another_kind_of_file_or_for_an_impossible_link(tmp_path):
    path = tmp_path / "sensor.toml"
    path.write_text('source = "sim"\n')
    with pytest.raises(InputError, match="source is not a link"):
        save_link(KITE, path)
    with pytest.raises(InputError, match="bandwidth_hz is 3"):
        save_link(replace(KITE, modes=(replace(KITE.modes[0], bandwidth_hz=3),)), tmp_path / "new")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == 'source = "sim"\n'
