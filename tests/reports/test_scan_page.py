"""The scan report and the demo's, in a browser."""

import base64
import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from signals import noise, tone

import rotorwave
from rotorwave.detection import Detection
from rotorwave.detection.measurements import Measurements, Modulation
from rotorwave.detection.results import Candidate, Identity, Sightings
from rotorwave.links import link_table
from rotorwave.pipeline.aircraft import group_aircraft
from rotorwave.pipeline.problems import Problem
from rotorwave.pipeline.scan import ScanResult
from rotorwave.reports import scan_report
from rotorwave.reports.scan_report import write_scan_report
from rotorwave.reports.spectrograms import close_ups, overview

RATE_HZ, CENTER_HZ, DURATION_S = 1e6, 2440e6, 2.0
BURST_S, PERIOD_S, WIDTH_HZ = 1e-3, 4e-3, 40e3
LINKS = link_table()
DRONE_LINKS = [name for name, link in LINKS.items() if link.drone]
TIME_IN_VIEW = "x.viewBox.baseVal.x * 2e-6 + ' ' + x.viewBox.baseVal.width * 2e-6"


def bursts(number, link, *, count=500, offset_hz=200e3, suspect=False):
    measured = Measurements(
        WIDTH_HZ,
        burst_s=BURST_S,
        period_s=PERIOD_S,
        modulation=Modulation("lora", WIDTH_HZ / 64, spreading_factor=6),
    )
    candidates = (Candidate("runner-up", "fast", True, -2.5, (("clock: 4 ms against 5", -2.5),)),)
    identity = Identity(number, measured, None, candidates, f"the reason for {number}")
    low_hz, drone = CENTER_HZ + offset_hz - WIDTH_HZ / 2, link in DRONE_LINKS
    first = Detection(link, drone, 0.9, 0, 0, low_hz, low_hz + WIDTH_HZ, 20, "chirps")
    return [
        replace(first, start_s=at_s, stop_s=at_s + BURST_S, suspect=suspect, emitter=identity)
        for at_s in BURST_S + np.arange(count) * DURATION_S / count
    ]


@pytest.fixture(scope="module")
def recording():
    """A tone at +200 kHz, for the second millisecond of every four."""
    length = round(RATE_HZ * DURATION_S)
    on = np.arange(length) // round(BURST_S * RATE_HZ) % 4 == 1
    samples = (0.01 * noise(length) + 0.1 * on * tone(length, 0.2)).astype(np.complex64)
    return rotorwave.open(samples, sample_rate_hz=RATE_HZ, center_frequency_hz=CENTER_HZ)


def result_of(recording, detections=(), problems=()):
    sightings = Sightings()
    sightings.add(detections)
    emitters = sightings.emitters
    return ScanResult(
        recording,
        any(emitter.drone for emitter in emitters),
        sightings.detections,
        emitters,
        {},
        aircraft=group_aircraft(emitters, LINKS),
        problems=list(problems),
    )


def write(tmp_path, *results):
    write_scan_report(page := tmp_path / "scan.html", results, None)
    return page


def test_each_emitter_has_its_measurements_reason_and_close_up(reader, recording, tmp_path):
    detections = [*bursts(1, "expresslrs"), *bursts(2, "unknown", offset_hz=-1e5, suspect=True)]
    reader.read(write(tmp_path, result_of(recording, detections)))
    titles = reader.each(".verdict.drone .aircraft strong")
    assert (titles[0], "Possible drone" in titles[1]) == (LINKS["expresslrs"].title, True)
    assert reader.each(".emitter .badge") == ["drone", "possible drone"]
    assert len(set(reader.each(".emitter .badge", "getComputedStyle(x).color"))) == 2
    for number, card in enumerate(reader.each(".emitter", "x.textContent"), 1):
        facts = ("40 kHz", "LoRa, SF6", "1 ms", "4 ms", f"The reason for {number}", "against 5")
        assert all(fact in card for fact in facts)
    assert len(reader.each(".emitter img")) == 2
    named, suspect = reader.each(".emitter")
    assert ("What does not fit: clock." in named, "--emitter 2" in suspect) == (True, True)


def test_a_reader_can_zoom_until_bursts_stand_apart(reader, recording, tmp_path):
    detections = [*bursts(1, "expresslrs"), *bursts(2, "bluetooth", count=9, offset_hz=-3e5)]
    reader.open(write(tmp_path, result_of(recording, detections)))

    def view_s():
        return [float(x) for x in reader.each(".viewer svg", TIME_IN_VIEW)[0].split()]

    assert 16 * PERIOD_S < view_s()[1] < 50 * PERIOD_S
    reader.each("[data-action=all]", "x.click()")
    reader.each("[data-action=in]", "x.click()")
    assert view_s() == pytest.approx([0.6, 0.8])
    left, top, width = reader.each(
        ".viewer .plot", "(({x: a, y, width}) => [a, y, width])(x.getBoundingClientRect())"
    )[0]
    for kind, share in (("mousePressed", 0.75), ("mouseMoved", 0.25), ("mouseReleased", 0.25)):
        place = {"x": left + share * width, "y": top + 20}
        reader.browser.call("Input.dispatchMouseEvent", type=kind, button="left", **place)
    assert view_s() == pytest.approx([1.0, 0.8], abs=0.01)
    top = reader.each(".navigator", "x.getBoundingClientRect().y")[0]
    for kind in ("mousePressed", "mouseReleased"):
        place = {"x": left + width / 4, "y": top + 5}
        reader.browser.call("Input.dispatchMouseEvent", type=kind, button="left", **place)
    assert view_s() == pytest.approx([0.1, 0.8], abs=0.01)

    reader.each("button[data-emitter='1']", "x.click()")
    start_s, span_s = view_s()
    assert span_s == pytest.approx(16 * PERIOD_S, rel=0.05)
    ticks_s = [float(tick) for tick in reader.each(".viewer .x-ticks span")]
    assert start_s - 1e-6 <= ticks_s[0] < ticks_s[-1] <= start_s + span_s + 1e-6
    shown = reader.each(".viewer img", "[x.offsetLeft, x.offsetWidth]")[0]
    assert shown == pytest.approx([-start_s / span_s * width, 2 / span_s * width], rel=0.01, abs=1)
    assert sorted(reader.each(".viewer path", "x.style.display")) == ["", "none"]
    assert not reader.faults()

    reader.each("[data-action=all]", "x.click()")
    assert (view_s(), reader.each(".viewer path", "x.style.display")) == ([0, 2], ["", ""])


def test_boxes_and_close_ups_lie_on_the_signal(reader, recording, tmp_path):
    reader.open(write(tmp_path, result_of(recording, bursts(1, "expresslrs")[300:301])))
    box = "(({x: a, y, width, height}) => [a, y, width, height])(x.getBBox())"
    pictures = zip(
        reader.each(".picture img", "x.src"), reader.each(".picture path", box), strict=True
    )
    for url, (left, top, width, height) in pictures:
        gray = np.asarray(Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))).convert("L"))
        row = gray[int((top + height / 2) / 2000 * len(gray))]
        inside, before = (row[int((left + x * width) / 1e6 * len(row))] for x in (0.5, -0.25))
        assert inside > 175
        assert inside > before + 20


def test_a_retuned_recording_has_close_ups_at_their_own_centre(recording):
    retuned = replace(recording, captures=((0, 900e6), (1_000_000, CENTER_HZ)))
    (picture,) = close_ups(retuned, bursts(1, "expresslrs")[300:301])
    peak = (picture.level_db.max(axis=1).argmax() + 0.5) / len(picture.level_db)
    peak_hz = picture.low_hz + peak * (picture.high_hz - picture.low_hz)
    assert peak_hz == pytest.approx(CENTER_HZ + 200e3, abs=4e3)
    assert overview(retuned).frequency_axis().label == "Offset, MHz"


def test_scattered_bad_samples_do_not_blank_the_picture(recording):
    samples = recording[:100_000].copy()
    samples[::100] = np.nan
    assert np.isfinite(overview(rotorwave.open(samples, sample_rate_hz=RATE_HZ)).level_db).all()


def test_every_link_has_its_own_colour(reader, recording, tmp_path):
    detections = [d for n, link in enumerate(LINKS, 1) for d in bursts(n, link, count=2)]
    reader.read(write(tmp_path, result_of(recording, detections)))
    assert set(reader.each(".viewer .legend button")) == set(LINKS)
    assert len(set(reader.each(".viewer .legend .swatch", "x.style.cssText"))) == len(LINKS)


def test_only_an_untroubled_all_clear_is_green(reader, recording, tmp_path):
    short = recording.head(0.05)
    results = [
        result_of(short),
        result_of(short, problems=[Problem("check-rate", "Check --rate.")]),
        result_of(short, problems=[Problem("saturated", "Lower the <gain>.", deaf=True)]),
        result_of(short, bursts(1, "unknown", suspect=True)[:9]),
    ]
    reader.read(write(tmp_path, *results))
    suspect, deaf, _, troubled = reader.each(".verdict")
    assert suspect.startswith("POSSIBLE DRONE")
    assert (deaf.startswith("Cannot tell"), "Lower the <gain>." in deaf) == (True, True)
    assert "Check --rate." in troubled
    for selector in (".headline", "td .badge"):
        colors = reader.each(selector, "getComputedStyle(x).color.match(/\\d+/g).map(Number)")
        assert [green > 1.5 * max(red, blue) for red, green, blue in colors] == [0, 0, 1, 0]


@pytest.mark.parametrize("damage", ["zeros", "nan", "clipped"])
def test_a_recording_that_could_show_nothing_says_so(reader, run, tmp_path, damage):
    values = noise(200_000).astype(np.complex64).view(np.float32)
    values = {"zeros": 0 * values, "nan": 0.05 * values, "clipped": np.sign(values)}[damage]
    if damage == "nan":
        values[40_000:] = np.nan
    values.tofile(file := tmp_path / "a_20Msps_2440MHz.cf32")
    (result,) = run("scan", file, "--json", "--report", page := tmp_path / "a.html").objects
    assert ("Brown marks" in reader.read(page)) == (damage == "nan")
    assert result["problems"]
    assert all(x["message"] in reader.text(".verdict.caution") for x in result["problems"])


def test_the_page_has_a_bounded_size(reader, recording, tmp_path, monkeypatch):
    crowd = [d for n in range(2, 402) for d in bursts(n, "unknown", count=60)]
    result = result_of(
        recording, [*bursts(1, "wifi", count=19_000), *crowd, *bursts(500, "dji-droneid", count=3)]
    )
    text = reader.read(page := write(tmp_path, result))
    assert "Only 20,000 of the 43,003 bursts have a box" in text
    assert reader.each(".viewer path[data-emitter='500']", "x.dataset.count") == ["3"]
    assert "378 more emitters" in text
    assert page.stat().st_size < 2e6

    monkeypatch.setattr(scan_report, "MAX_DRAWN_RECORDINGS", 3)
    quiet, drone = (result_of(recording.head(0.05), x) for x in ([], bursts(1, "dji-droneid")[:2]))
    reader.read(write(tmp_path, *[quiet] * 9, drone))
    assert (len(reader.each("td .badge")), len(reader.each(".viewer"))) == (10, 3)
    assert reader.each("section[id]", "x.id")[0] == "recording-10"
