"""Simulated streams, running sensors and a broker, for the tests and benchmarks of `watch`."""

import getpass
import json
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from functools import cache

import numpy as np

import rotorwave
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.simulation import Emitter, Receiver, Scene

# A link that a slow stream can show keeps the tests quick.
RATE_HZ, CENTER_HZ, LINK = 2e6, 868e6, "expresslrs"
RADIO = {"rate": "2M", "freq": "868M", "format": "ci8"}
FLAGS = [word for key, value in RADIO.items() for word in (f"--{key}", value)]
# With this window an alert clears half a second after its link, and not four.
BRISK = {"window_s": 0.7, "status_s": 0.1}
# Markup, quotes, path separators and MQTT's wildcards.
AWKWARD = "../<img src=x onerror=f()>\"'&+/#\\"
MOSQUITTO = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")


@cache
def air(duration_s, *, drone, snr_db=20, seed=0):
    """Stored numbers of shape (samples, 2), as ci8."""
    scene = Scene(
        [Emitter(f"{LINK}:868-100hz", snr_db=snr_db)] * drone,
        receiver=Receiver(sample_rate_hz=RATE_HZ, center_frequency_hz=CENTER_HZ, noise_dbfs=-28),
        duration_s=duration_s,
        seed=seed,
    )
    return SampleFormat.parse("ci8").encode(scene.samples())


def passing(duration_s, closest_s, links=(f"{LINK}:868-100hz",)):
    """As `air`, with the SNR at 26 dB at ``closest_s``, and at 8 dB two thirds of the time away."""
    signal, rng = _strong(duration_s, links), np.random.default_rng(round(1000 * closest_s))
    away = 12 * (np.arange(len(signal), dtype=np.float32) / RATE_HZ - closest_s) / duration_s
    noise = rng.standard_normal(2 * len(signal), np.float32).view(np.complex64)
    samples = signal / np.sqrt(1 + away * away) + noise * np.float32(10 ** (-34 / 20) / 2**0.5)
    return SampleFormat.parse("ci8").encode(samples)


@cache
def _strong(duration_s, links):
    receiver = Receiver(sample_rate_hz=RATE_HZ, center_frequency_hz=CENTER_HZ, noise_dbfs=-58)
    emitters = [Emitter(link, snr_db=50) for link in links]
    return Scene(emitters, receiver=receiver, duration_s=duration_s, seed=1).samples()


def visit():
    """A drone comes at 0.5 s, goes at 1.5 s, and the stream ends at 3 s."""
    return np.concatenate([air(0.5, drone=False), air(1, drone=True), air(1.5, drone=False)])


def save(values, folder, stem="air"):
    folder.mkdir(parents=True, exist_ok=True)
    values.tofile(path := folder / f"{stem}_868M_2000k.cs8")
    return path


def until(condition, patience_s=60):
    """The patience is for a loaded machine: it is only used up when a test fails."""
    deadline_s = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "waited in vain"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


class Events(list):
    """Events as the JSON objects that a user sees."""

    def of(self, kind):
        return [event for event in self if event["event"] == kind]

    @property
    def changes(self):
        return [(event["event"], event["link"]) for event in self if "link" in event]

    @property
    def turns(self):
        """The openings and closings of incidents."""
        return [(e["state"], e["level"]) for e in self.of("incident") if e["state"] != "update"]

    @property
    def status(self):
        return next((e for e in reversed(self) if e["event"] == "status"), {"samples": 0})

    @property
    def problems(self):
        """Those of the newest status, by code."""
        return {item["code"]: item["message"] for item in self.status.get("problems", ())}


def watched(source, *model, **options):
    return Events(event.to_json() for event in rotorwave.watch(source, *model, **options))


@contextmanager
def watching(source, verb=rotorwave.watch, **options):
    """A sensor or hub in a thread. Yields its events, which grow, with itself as ``sensor``."""
    events, errors = Events(), []
    events.sensor = verb(source, **options)

    def listen():
        try:
            for event in events.sensor:
                events.append(event.to_json())
        except Exception as error:
            errors.append(error)

    (thread := threading.Thread(target=listen, daemon=True)).start()
    try:
        yield events
    finally:
        events.sensor.stop()
        thread.join(60)
    assert not thread.is_alive()
    assert not errors


@contextmanager
def command(*arguments, verb="watch", before=(), events=None, **options):
    """`rotorwave watch --json` in a process. Its ``events`` each get the time they were read."""
    words = [*before, sys.executable, "-m", "rotorwave", verb, *map(str, arguments), "--json"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(words, **pipes | options) as process:
        process.events, process.notices = Events() if events is None else events, []

        def read_events():
            for line in process.stdout:
                process.events.append(json.loads(line) | {"read_at_s": time.monotonic()})

        def read_notices():
            for line in process.stderr:
                process.notices.append(line.decode().strip())

        readers = [threading.Thread(target=read) for read in (read_events, read_notices)]
        for reader in readers:
            reader.start()
        try:
            yield process
        finally:
            process.kill()
            for reader in readers:
                reader.join()
            with suppress(BrokenPipeError):
                process.stdin.close()


class Broker:
    """Mosquitto on loopback. Its one subscriber's session outlives a restart, so nothing that
    the broker accepts is missing from ``messages``."""

    def __init__(self, folder, settings="allow_anonymous true"):
        self.port, self.messages, self._folder = free_port(), [], folder
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._client = self._process = None
        (folder / "mosquitto.conf").write_text(
            f"listener {self.port} 127.0.0.1\n{settings}\nuser {getpass.getuser()}\n"
            f"persistence true\npersistence_location {folder}/\n"
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        if self._client:
            self._client.disconnect()
        self.kill()

    def start(self):
        words = [MOSQUITTO, "-c", self._folder / "mosquitto.conf"]
        self._process = subprocess.Popen(words, stderr=subprocess.DEVNULL)
        until(self._answers)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def subscribe(self):
        from paho.mqtt.client import CallbackAPIVersion, Client

        subscribed = threading.Event()
        self._client = client = Client(CallbackAPIVersion.VERSION2, "reader", clean_session=False)
        client.on_message = lambda _, __, got: self.messages.append((got.topic, got.payload))
        client.on_subscribe = lambda *_: subscribed.set()
        client.reconnect_delay_set(1, 1)
        client.connect("127.0.0.1", self.port)
        client.subscribe("#", qos=1)
        client.loop_start()
        until(subscribed.is_set)
        self._process.send_signal(signal.SIGUSR1)
        until((self._folder / "mosquitto.db").exists)
        return self

    def payloads(self, leaf):
        return [payload for topic, payload in self.messages if topic.endswith(f"/{leaf}")]

    @property
    def events(self):
        """Delivery is at least once, so repeats are left out."""
        return Events(map(json.loads, dict.fromkeys(self.payloads("events"))))

    def _answers(self):
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", self.port))
