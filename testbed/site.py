"""A site with no radios: made-up reports, sensors that publish them, and a notification service."""

import json
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

from paho.mqtt.client import CallbackAPIVersion, Client

from rotorwave.core.files import escape_name
from rotorwave.monitoring.events import Heartbeat, Incident, Signal, format_time
from rotorwave.monitoring.outputs.json_lines import encode_event
from testbed.sensors import until

DJI, HANDSET = "DJI drone (OcuSync)", "Drone or model handset (ExpressLRS)"
TITLES = {
    "ocusync-video": DJI,
    "ocusync-control": DJI,
    "dji-droneid": "DJI drone (DroneID)",
    "expresslrs": HANDSET,
    "frsky": "Drone or model handset (FrSky)",
    "analog-fpv": "FPV drone (analogue video)",
    "unknown": "Possible drone (unlisted control link)",
}
FIXED = ("ocusync-video", "analog-fpv")


def report(sensor, incident, link="ocusync-video", snr_db=15.0, *, mhz=2440, at_s=None, **more):
    """A sensor's first event of an incident, at the Unix time ``at_s``."""
    now, period_s = format_time(at_s or time.time()), more.pop("period_s", None)
    signal = Signal(
        link=link,
        low_hz=(mhz - 5) * 1e6,
        high_hz=(mhz + 5) * 1e6,
        hops=link not in FIXED,
        bandwidth_hz=10e6,
        period_s=period_s,
        snr_db=snr_db,
        evidence="made up for a trial",
    )
    first = Incident(
        time=now,
        sensor=sensor,
        run="first",
        incident=incident,
        state="open",
        level="suspect" if link == "unknown" else "drone",
        title=TITLES[link],
        links=[link],
        snr_db=snr_db,
        peak_snr_db=snr_db,
        trend="steady",
        opened=now,
        last_heard=now,
        signals=[signal],
    )
    return replace(first, **more)


def later(event, snr_db=None, *, at_s=None, **more):
    now, snr_db = format_time(at_s or time.time()), snr_db or event.snr_db
    update = replace(event, state="update", time=now, last_heard=now, revision=event.revision + 1)
    return replace(update, snr_db=snr_db, peak_snr_db=max(snr_db, event.peak_snr_db), **more)


def closed(event, *, at_s=None):
    return later(event, at_s=at_s, state="close", on_air=False, reason="gone")


def status(sensor, *problems, at_s=None, **more):
    at_s = at_s or time.time()
    fields = {"time": format_time(at_s), "time_s": at_s, "run": "first"} | more
    return Heartbeat(sensor=sensor, problems=list(problems), **fields)


@contextmanager
def publisher(broker):
    """Yields a function that publishes an event as its sensor would, or bytes under a topic."""
    client = Client(CallbackAPIVersion.VERSION2)
    client.max_inflight_messages_set(0)
    client.connect("127.0.0.1", broker.port)
    client.loop_start()
    until(client.is_connected)

    def publish(event, topic=None):
        if not topic:
            topic = (
                f"{escape_name(event.sensor)}/{'status' if event.event == 'status' else 'events'}"
            )
            event = encode_event(event)
        return client.publish(f"rotorwave/{topic}", event, 1, retain=topic.endswith("status"))

    try:
        yield publish
    finally:
        client.disconnect()
        client.loop_stop()


@contextmanager
def webhook():
    """A service on loopback, with its Apprise ``url`` and the ``messages`` that it took."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if server.answer == 200:
                server.messages.append(message | {"read_at_s": time.monotonic()})
            self.send_response(server.answer)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.messages, server.answer = [], 200
        server.url = f"json://127.0.0.1:{server.server_port}/hunter2"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
