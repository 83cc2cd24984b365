"""The live page, in headless Chromium, and who may read it."""

import http.client
import json
import re
import signal
import time
from urllib.parse import quote, urlsplit

import pytest

import rotorwave
from rotorwave import InputError
from rotorwave.links import load_links
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.reports.live import desk
from rotorwave.simulation import Emitter, Receiver, Scene
from testbed.browser import CHROMIUM, chromium
from testbed.sensors import (
    AWKWARD,
    BRISK,
    FLAGS,
    LINK,
    RADIO,
    air,
    command,
    save,
    until,
    watched,
    watching,
)
from testbed.site import DJI, closed, later, publisher, report, status

SERVED = {"serve": True, "port": 0, **RADIO, **BRISK}
TOKEN = "a token; with =&? in it"
# The colours of the waterfall's pixels, and how many have the red of a drone's box.
COUNT_COLOURS = """(() => {
  const { width, height } = waterfall;
  const data = waterfall.getContext("2d").getImageData(0, 0, width, height).data;
  const pixels = new Uint32Array(data.buffer);
  return [new Set(pixels).size, pixels.filter((pixel) => pixel === 0xff575cff).length];
})()"""
UNLISTED = """
[secret]
description = "A link that the table does not list"
drone = true
[secret.modes.usual]
bandwidth_hz = 250e3
waveform = { kind = "Fsk", symbol_rate_hz = 120e3, deviation_hz = 60e3, preamble_symbols = 32 }
timing = { kind = "Frames", period_s = 8.3e-3, slots = [{ durations_s = [1.7e-3] }] }
bands = [{ first_hz = 867.3e6, spacing_hz = 350e3, count = 5 }]
hopping = { rule = "shuffle" }
"""
CLICK = """(() => {
  const target = document.querySelector(%s);
  target?.scrollIntoView({ block: "center" });
  const box = target?.getBoundingClientRect();
  const top = box && document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
  return Boolean(top && target.contains(top) && !target.click());
})()"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("needs chromium")
    with chromium(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


def fetch(page, path, body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", urlsplit(page).port, timeout=60)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request("POST" if body else "GET", path, body, headers)
    with connection.getresponse() as response:
        return response.status, response.read()


def click(browser, selector):
    """Waits until it is neither hidden nor covered."""
    order = {"expression": CLICK % json.dumps(selector), "userGesture": True}
    until(lambda: browser.call("Runtime.evaluate", **order)["result"].get("value"))


def count(browser, selector):
    return browser.evaluate(f"document.querySelectorAll({selector!r}).length")


def fits(browser):
    return browser.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("width", [390, 1280])
def test_the_page_follows_a_visit_and_keeps_names_as_text(browser, tmp_path, fifo, width):
    source, asked = fifo.rename(tmp_path / "<b>radio"), len(browser.requests)
    options = {"name": AWKWARD, "close_s": 1, **SERVED}
    with watching(source, **options) as events, source.open("wb") as pipe:
        browser.open(page := events.sensor.page, width=width, height=800)
        until(lambda: "No samples" in browser.text("#problems"))
        browser.errors.clear()
        assert browser.text("#verdict") == "CHECK SENSOR"
        assert "<b>radio" in browser.text("#problems")
        assert browser.text("#sensor") == AWKWARD

        pipe.write(air(1, drone=True).data)
        until(lambda: browser.text("#verdict") == "DRONE" and "dBFS" in browser.text("#health"))
        assert "ExpressLRS" in browser.text("#summary")
        until(lambda: LINK in browser.text("#emitters"))
        colours, red = browser.evaluate(COUNT_COLOURS)
        assert colours > 100
        assert red > 100
        assert fits(browser)
        click(browser, "#sound")
        until(lambda: browser.text("#sound") == "Sound on")
        click(browser, "#incidents [data-action=acknowledge]")
        until(lambda: "SEEN" in browser.text("#incidents") and not count(browser, ".new"))
        until(lambda: "FROZEN AT" in browser.text("#frozen"))

        def cleared():
            pipe.write(air(0.1, drone=False).data)
            return browser.text("#verdict") == "NO DRONE"

        until(cleared)
        click(browser, "#history .incident summary")
        until(lambda: "MHz" in browser.text("#history .signals"))
        browser.evaluate("getSelection().selectAllChildren(document.querySelector('.signals'))")
        assert "could not hear (no-samples)" in browser.text("#history")
        assert count(browser, "img, b") == 0
        assert not browser.errors
    until(lambda: browser.text("#verdict") == "STOPPED")
    until(lambda: browser.errors or browser.evaluate("0"))
    assert "Stopped at" in browser.text("#summary")
    assert LINK in browser.evaluate("getSelection().toString()")
    assert all(
        url.startswith("http://127.0.0.1:")
        for url in browser.requests[asked:]
        if url[:5] != "data:"
    )
    assert any(url.startswith(page) for url in browser.requests)


def test_a_killed_sensor_is_no_contact_since_a_time(browser):
    with command("-", *FLAGS, "--serve", "--port", 0) as process:
        (line,) = until(lambda: [line for line in process.notices if "Live page" in line])
        browser.open(line.split()[-1], width=390, height=800)
        until(lambda: browser.text("#source").startswith("standard input"))
    until(lambda: browser.text("#verdict") == "NO CONTACT")
    assert re.search(r"since \d\d:\d\d:\d\d", browser.text("#summary"))


@pytest.mark.parametrize("width", [390, 1280])
def test_a_hubs_page_has_the_whole_history_and_takes_marks(
    browser, broker, open_logbook, tmp_path, width
):
    earlier = open_logbook()
    for number in range(1, 121):
        first = report("gate", str(number), at_s=time.time() - 600 * number)
        earlier.on_event(closed(first, at_s=time.time() - 600 * number + 5))
    options = {"store": tmp_path / "site.db", "port": 0, "status_s": 0.1}
    with watching(broker.url, rotorwave.hub, **options) as events, publisher(broker) as say:
        browser.open(events.sensor.page, width=width, height=800)
        for rows in (50, 99):
            until(lambda rows=rows: count(browser, "#history .incident") >= rows)
            click(browser, "#older")
        until(lambda: count(browser, "#history .incident") == 120 and events)

        far, near = report("gate", "a", snr_db=9.0), report(AWKWARD, "b", snr_db=22.0)
        for event in (status("gate"), status(AWKWARD), far, near, report("gate", "c", "unknown")):
            say(event)
        until(lambda: f"best at {AWKWARD}" in browser.text("#incidents"))
        assert (browser.text("#verdict"), browser.text("#summary")) == ("DRONE", DJI)
        assert fits(browser)
        click(browser, "#incidents .drone [data-hours]")
        until(lambda: browser.text("#verdict") == "POSSIBLE DRONE")
        click(browser, "#incidents .suspect [data-action=false]")
        until(lambda: browser.text("#verdict") == "FRIENDLY")
        # The window is taken, so another of the kind is not ours.
        say(other := report("gate", "d", mhz=5776))
        until(lambda: browser.text("#verdict") == "DRONE")
        say(closed(later(other)))
        say(b"offline", "gate/state")
        until(lambda: "silent since" in browser.text("#sensors"))
        until(lambda: browser.text("#verdict") == "CHECK SENSOR")
        click(browser, "#sensors button")
        until(lambda: browser.text("#verdict") == "FRIENDLY")
        assert count(browser, "img") == 0
        browser.open("about:blank")
    marks = {one.incident: one.mark for one in rotorwave.history(options["store"], since="5min")}
    assert marks == {"a": "ours", "c": "false", "d": None}


def test_a_suspect_is_learned_from_its_clip(browser, fifo, tmp_path):
    (table := tmp_path / "secret.toml").write_text(UNLISTED)
    receiver = Receiver(sample_rate_hz=2e6, center_frequency_hz=868e6, noise_dbfs=-28)
    link = Emitter("secret", snr_db=20, links=load_links(table))
    values = SampleFormat.parse("ci8").encode(
        Scene([link], receiver=receiver, duration_s=3).samples()
    )
    with (
        watching(fifo, clips=tmp_path, name="learner", **SERVED) as events,
        fifo.open("wb") as pipe,
    ):
        browser.open(events.sensor.page, width=390, height=800)
        pipe.write(values.data)
        until(lambda: browser.text("#verdict") == "POSSIBLE DRONE")
        details = f"/incident?id={until(lambda: events.of('incident'))[0]['incident']}"
        until(lambda: json.loads(fetch(events.sensor.page, details)[1])["clips"])
        for name, answer in (("wifi", "already a link"), ("our kite", "Learned our kite")):
            browser.evaluate(f"document.querySelector('.learn').link.value = {name!r}")
            click(browser, ".learn [name=ours]")
            until(lambda answer=answer: answer in browser.text("output"))
        until(lambda: "OURS" in browser.text("#incidents"))
    assert (events.turns[0], events.changes) == (("open", "suspect"), [])
    again = watched(save(values, tmp_path), links=tmp_path / "learned.toml")
    assert again.turns == [("open", "friendly"), ("close", "friendly")]


def test_only_the_page_itself_or_a_script_can_act(fifo):
    with watching(fifo, **SERVED) as events, fifo.open("wb") as pipe:
        pipe.write(air(1, drone=True).data)
        page, incident = events.sensor.page, until(lambda: events.of("incident"))[0]["incident"]
        order, typed = json.dumps({"action": "ours", "id": incident}), "application/json"
        for headers in (
            {"Content_Type": "text/plain"},
            {"Content_Type": typed, "Origin": "http://127.0.0.1:1"},
            {"Content_Type": typed, "Origin": "null"},
            {"Content_Type": typed, "Sec_Fetch_Site": "same-site"},
        ):
            assert fetch(page, "/act", order, **headers)[0] == 403
        for body in (
            "[]",
            order.replace("ours", "erase"),
            order.replace(incident, "x"),
            9 * "{" * 999,
        ):
            assert fetch(page, "/act", body, Content_Type=typed)[0] == 400
        assert json.loads(fetch(page, "/news")[1])["verdict"] == "Drone"
        assert fetch(page, "/act", order, Content_Type=typed, Origin=page[:-1])[0] == 200
        until(lambda: events.of("incident")[-1]["level"] == "friendly")


def test_a_stalled_browser_is_reported_and_then_catches_up(browser, fifo, monkeypatch):
    monkeypatch.setattr(desk, "_STALLED_S", 0.5)
    with watching(fifo, name="stall", **SERVED) as events, fifo.open("wb") as pipe:
        browser.open(events.sensor.page, width=1000, height=600)
        until(lambda: browser.text("#sensor") == "stall")
        browser.send_signal(signal.SIGSTOP)
        try:
            pipe.write(air(1, drone=True).data)
            until(lambda: events.changes and "page-stalled" in events.problems)
        finally:
            browser.send_signal(signal.SIGCONT)
        until(lambda: browser.text("#verdict") == "DRONE")


def test_a_token_is_asked_for_once_and_leaves_the_address(browser, fifo):
    with watching(fifo, name="guarded", token=TOKEN, **SERVED) as events:
        browser.open(f"{events.sensor.page}?token=nearly+right", width=390, height=600)
        until(lambda: "token is wrong" in browser.text("form"))
        assert browser.evaluate("location.href") == events.sensor.page
        browser.evaluate(f"document.forms[0].token.value = {TOKEN!r}; document.forms[0].submit()")
        until(lambda: browser.text("#sensor") == "guarded")
        assert browser.evaluate("location.href") == events.sensor.page


def test_with_a_token_nothing_is_served_without_it(fifo):
    with rotorwave.watch(fifo, token=TOKEN, **SERVED) as sensor:
        for path in (
            "/",
            "/news",
            "/history",
            "/act",
            "/page.js",
            "/news?token=wrong",
            "/news?token=%C3%A9",
        ):
            assert fetch(sensor.page, path)[0] == 401
        assert fetch(sensor.page, f"/news?token={quote(TOKEN)}")[0] == 200
        assert fetch(sensor.page, "/news", Authorization=f"Bearer {TOKEN}")[0] == 200


def test_without_a_token_it_is_served_on_loopback_only(fifo):
    with rotorwave.watch(fifo, **SERVED) as sensor:
        assert sensor.page.startswith("http://127.0.0.1:")
        assert json.loads(fetch(sensor.page, "/news?since=junk")[1])["sample_rate_hz"] == 2e6
        assert fetch(sensor.page, "/news", Host="elsewhere.example")[0] == 403
        assert fetch(sensor.page, "/../server.py")[0] == 404
        with pytest.raises(InputError, match="cannot be served"):
            rotorwave.watch(fifo, **SERVED | {"port": urlsplit(sensor.page).port, "name": "b"})
    with pytest.raises(InputError, match="needs a token"):
        rotorwave.watch(fifo, host="0.0.0.0", **SERVED)
    with pytest.raises(InputError, match="too short"):
        rotorwave.watch(fifo, token="short", **SERVED)
