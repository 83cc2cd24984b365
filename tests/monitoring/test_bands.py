"""Planning centres from the link table, and the simulator stepping through them."""

import threading
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from rotorwave import InputError
from rotorwave.detection.coverage import coverage_of
from rotorwave.links import link_table, save_link
from rotorwave.links.schema import Band
from rotorwave.monitoring.settings import Settings
from rotorwave.monitoring.sources import open_source
from rotorwave.monitoring.sources.band_plan import centers_of, plan_centers
from rotorwave.monitoring.sources.source import Gap, Piece
from testbed.sensors import LINK, watched


@pytest.mark.parametrize("width_hz", [15e6, 18e6, 27e6, 54e6])
def test_a_plan_for_all_bands_leaves_no_channel_unheard(width_hz):
    centers_hz = plan_centers(["all"], width_hz, link_table())
    coverage = coverage_of(link_table(), sample_rate_hz=width_hz, centers_hz=centers_hz)
    assert (coverage.blind_spots, coverage.partial) == ({}, {})
    assert centers_hz == plan_centers(["5.8", "433", "900", "2.4", "5.3"], width_hz, link_table())
    for hz in link_table()["dji-droneid"].modes[0].channels_hz:
        assert min(abs(hz - center_hz) for center_hz in centers_hz) <= (width_hz - 9e6) / 2


def test_a_wider_radio_takes_fewer_steps():
    counts = [len(plan_centers(["2.4"], width_hz, link_table())) for width_hz in (9e6, 18e6, 90e6)]
    assert counts[0] > counts[1] > counts[2] == 1


def test_a_narrow_radio_needs_only_a_part_of_each_hopper():
    centers_hz = plan_centers(["900"], 2.16e6, link_table())
    coverage = coverage_of(link_table(), sample_rate_hz=2.4e6, centers_hz=centers_hz)
    assert len(centers_hz) < 8
    assert {"expresslrs", "crossfire", "mlrs", "sik"}.isdisjoint(coverage.blind_spots)


def test_a_plan_follows_the_users_links(tmp_path):
    video = link_table()["analog-fpv"]
    mode = replace(video.modes[0], link="far-video", bands=(Band(listed_hz=(1280e6,)),))
    save_link(replace(video, name="far-video", modes=(mode,)), path := tmp_path / "links.toml")
    assert 1280e6 in centers_of(Settings.gather(band="all", links=path), 20e6)


@pytest.mark.parametrize("given", ["900,2.4", "900 MHz, 2.4GHz", [900, 2.4], "900M,2400,2.4G"])
def test_bands_are_read_as_people_write_them(given):
    assert Settings.gather(band=given).band == ("900", "2.4")


def test_a_flag_for_the_tuning_replaces_that_of_the_config(tmp_path):
    (config := tmp_path / "sensor.toml").write_text('source = "sim"\nband = [2.4, 5.8]')
    settings = Settings.gather(config, freq="2445M")
    assert (settings.freq, settings.band) == ((2445e6,), ())


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("sim", {"band": "2,4"}, "a point in each decimal"),
        ("sim", {"band": "2.4", "freq": "2440M"}, "--band chooses the centres"),
        ("sim", {"band": "all", "rate": "2M"}, "at most 64"),
        ("sim", {"band": "5.3", "rate": "1M"}, "no drone link of --band 5.3 fits"),
        ("sim:analog-fpv", {"band": "2.4"}, "has no channel in the band"),
        ("capture.cs8", {"band": "2.4"}, "cannot be retuned"),
    ],
)
def test_what_cannot_be_planned_is_refused(source, options, message):
    with pytest.raises(InputError, match=message):
        open_source(Settings.gather(source=source, **options))


def test_the_simulator_steps_and_its_drone_is_one_emitter_at_one_centre():
    stepping = {"rate": "2M", "freq": "868M,915M", "dwell_s": 0.5, "duration": 2.8, "pace": False}
    events = watched("sim:expresslrs:868-100hz", status_s=0.2, **stepping)
    assert {status["center_frequency_hz"] for status in events.of("status")} == {868e6, 915e6}
    assert events.changes == [("alert", LINK), ("clear", LINK)]
    assert events.of("alert")[0]["center_frequency_hz"] == 868e6
    assert events.status["partial_coverage"][LINK].startswith("unheard on")


def test_the_show_steps_too():
    settings = Settings.gather(source="sim", rate="2M", band="915", dwell_s=0.6, settle_s=0.6)
    source, peaks = open_source(settings), {}
    with closing(source.read(120_000, threading.Event())) as reading:
        position = 0
        while position < 46 * 0.6 * 2e6:
            arrival = next(reading)
            position += arrival.samples if isinstance(arrival, Gap) else len(arrival.values)
            if isinstance(arrival, Piece):
                power = np.square(arrival.values[::16], dtype=float).mean()
                peaks[arrival.center_hz] = max(power, peaks.get(arrival.center_hz, 0))
    assert tuple(peaks) == source.centers_hz
    assert sum(power > 1.2 * min(peaks.values()) for power in peaks.values()) == 1
