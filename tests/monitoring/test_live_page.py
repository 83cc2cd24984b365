"""The live page, in headless Chromium, and who may read it."""

import http.client
import json
import signal
from urllib.parse import quote, urlsplit

import pytest

import rotorwave
from rotorwave import InputError
from rotorwave.reports.live import board
from testbed.browser import CHROMIUM, chromium
from testbed.sensors import AWKWARD, BRISK, LINK, RADIO, air, until, watching

SERVED = {"serve": True, "port": 0, **RADIO, **BRISK}
TOKEN = "a token; with =&? in it"
# The colours of the waterfall's pixels, and how many have the red of a drone's box.
COUNT_COLOURS = """(() => {
  const { width, height } = waterfall;
  const data = waterfall.getContext("2d").getImageData(0, 0, width, height).data;
  const pixels = new Uint32Array(data.buffer);
  return [new Set(pixels).size, pixels.filter((pixel) => pixel === 0xff575cff).length];
})()"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("needs chromium")
    with chromium(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


def fetch(page, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", urlsplit(page).port, timeout=60)
    connection.request("GET", path, headers=headers)
    with connection.getresponse() as response:
        return response.status, response.read()


def test_the_page_follows_a_visit_and_keeps_names_as_text(browser, tmp_path, fifo):
    source = fifo.rename(tmp_path / "<b>radio")
    with watching(source, name=AWKWARD, **SERVED) as events, source.open("wb") as pipe:
        browser.open(page := events.sensor.page, width=1000, height=600)
        until(lambda: "No samples" in browser.text("#problems"))
        assert browser.text("#verdict") == "CHECK SENSOR"
        assert "<b>radio" in browser.text("#problems")
        assert browser.text("#sensor") == AWKWARD
        assert browser.evaluate("document.querySelectorAll('img, b').length") == 0

        pipe.write(air(1, drone=True).data)
        until(lambda: browser.text("#verdict") == "DRONE" and "dBFS" in browser.text("#health"))
        assert LINK in browser.text("#summary")
        assert "LoRa chirps" in browser.text("#emitters")
        colours, red = browser.evaluate(COUNT_COLOURS)
        assert colours > 100
        assert red > 300

        def cleared():
            pipe.write(air(0.1, drone=False).data)
            return browser.text("#verdict") == "NO DRONE"

        until(cleared)
        assert LINK in browser.text("#history")
        assert not browser.errors
    until(lambda: browser.text("#verdict") == "NO CONTACT")
    assert all(url.startswith((page, "data:")) for url in browser.requests)


def test_a_stalled_browser_is_reported_and_then_catches_up(browser, fifo, monkeypatch):
    monkeypatch.setattr(board, "_STALLED_S", 0.5)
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
        browser.open(events.sensor.page, width=1000, height=600)
        until(lambda: "needs its token" in browser.text("form"))
        browser.evaluate(f"document.forms[0].token.value = {TOKEN!r}; document.forms[0].submit()")
        until(lambda: browser.text("#sensor") == "guarded")
        assert browser.evaluate("location.href") == events.sensor.page


def test_with_a_token_nothing_is_served_without_it(fifo):
    with rotorwave.watch(fifo, token=TOKEN, **SERVED) as sensor:
        for path in ("/", "/news", "/page.js", "/news?token=wrong", "/news?token=%C3%A9"):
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
            rotorwave.watch(fifo, **SERVED | {"port": urlsplit(sensor.page).port})
    with pytest.raises(InputError, match="needs a token"):
        rotorwave.watch(fifo, host="0.0.0.0", **SERVED)
    with pytest.raises(InputError, match="too short"):
        rotorwave.watch(fifo, token="short", **SERVED)
