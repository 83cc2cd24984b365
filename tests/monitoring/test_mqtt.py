"""MQTT, against a mosquitto that each test starts."""

import json
import re
import socket
import subprocess
from urllib.parse import unquote

import jinja2
import pytest

from rotorwave import RotorwaveWarning
from rotorwave.monitoring.outputs import mqtt
from rotorwave.monitoring.settings import Settings
from testbed.sensors import (
    AWKWARD,
    BRISK,
    LINK,
    MOSQUITTO,
    RADIO,
    Broker,
    free_port,
    until,
    visit,
    watched,
    watching,
)

pytestmark = pytest.mark.skipif(not MOSQUITTO, reason="needs mosquitto")
ONE_VISIT = [("alert", LINK), ("clear", LINK)]


@pytest.fixture
def refusal(fifo):
    def refusal(url, reason):
        """All that a sensor says until it has given this reason, and has stopped."""
        with pytest.MonkeyPatch.context() as patch, pytest.warns(RotorwaveWarning) as said:  # noqa: PT031
            patch.setattr(mqtt, "_ANSWER_S", 0.1)
            patch.setattr(mqtt.MqttSink, "closing_s", 0.1)
            with watching(fifo, mqtt=url, **RADIO | BRISK) as events:
                until(lambda: reason in events.problems.get("mqtt", ""))
        return str([events, *(str(warning.message) for warning in said)])

    return refusal


def test_sensors_share_a_broker_and_a_name_is_one_level_of_a_topic(broker, visit_file):
    for name in ("roof", AWKWARD):
        events = watched(
            visit_file, mqtt=f"{broker.url}/site/north", name=name, home_assistant=False
        )
    until(lambda: broker.payloads("state") == 2 * [b"online", b"offline"])
    topics = {tuple(map(unquote, topic.split("/"))) for topic, _ in broker.messages}
    leaves = "state", "status", "events"
    assert topics == {("site", "north", n, leaf) for n in ("roof", AWKWARD) for leaf in leaves}
    assert broker.events.changes == 2 * ONE_VISIT
    assert json.loads(broker.payloads("status")[-1]) == events[-1]


def test_home_assistant_finds_the_sensor_and_reads_its_status(broker, visit_file):
    events = watched(visit_file, mqtt=broker.url, name=AWKWARD, **BRISK)
    until(lambda: b"offline" in broker.payloads("state"))
    found = {t: json.loads(p) for t, p in broker.messages if t.startswith("homeassistant/")}
    assert all(re.fullmatch(r"homeassistant(/\w+){3}/config", topic) for topic in found)
    published = {topic for topic, _ in broker.messages}
    for config in found.values():
        assert {config["state_topic"], config["availability_topic"]} <= published

    def states(status):
        templates = {c["name"]: jinja2.Template(c["value_template"]) for c in found.values()}
        return {name: template.render(value_json=status) for name, template in templates.items()}

    quiet = {"Drone": "OFF", "Possible drone": "OFF", "Cannot hear": "OFF", "Aircraft": "none"}
    assert states(events[-1]) == quiet
    busy = next(status for status in events.of("status") if status["incidents"])
    assert states(busy) == quiet | {"Drone": "ON", "Aircraft": busy["incidents"][0]["title"]}
    assert states(events[-1] | {"problems": [{"deaf": True}]}) == quiet | {"Cannot hear": "ON"}


def test_a_sensor_that_vanishes_is_announced_as_offline(broker):
    sink = mqtt.MqttSink(broker.url, Settings.gather(name="roof"))
    until(lambda: broker.payloads("state"))
    sink._client.socket().shutdown(socket.SHUT_RDWR)
    until(lambda: broker.payloads("state")[:3] == [b"online", b"offline", b"online"])
    sink.close()


def test_alerts_raised_while_the_broker_is_dead_arrive_after_its_restart(broker, fifo):
    with watching(fifo, mqtt=broker.url, **RADIO | BRISK) as events, fifo.open("wb") as pipe:
        until(lambda: broker.payloads("state"))
        broker.kill()
        pipe.write(visit().data)
        until(lambda: "waiting: 3" in events.problems.get("mqtt", ""))
        assert events.changes == ONE_VISIT
        broker.start()
        until(lambda: broker.events.changes == ONE_VISIT and "mqtt" not in events.problems)


def test_credentials_come_from_the_environment_and_are_never_shown(
    run, visit_file, tmp_path, monkeypatch, refusal
):
    passwords = tmp_path / "passwords"
    subprocess.run(["mosquitto_passwd", "-c", "-b", passwords, "roof", "hunter2"], check=True)
    monkeypatch.setenv("ROTORWAVE_MQTT_USERNAME", "roof")
    with Broker(tmp_path, f"password_file {passwords}") as broker:
        monkeypatch.setenv("ROTORWAVE_MQTT_PASSWORD", "hunter2")
        result = run("watch", visit_file, "--mqtt", broker.url, "--json")
        assert "Undelivered" not in result.err
        monkeypatch.setenv("ROTORWAVE_MQTT_PASSWORD", "hunter22")
        assert "hunter" not in result.out + result.err + refusal(
            broker.url, "refuses the connection"
        )


def test_tls_trusts_only_the_stated_authority(tmp_path, visit_file, refusal, certificate):
    (cert, key), port = certificate, free_port()
    secure = f"allow_anonymous true\nlistener {port} 127.0.0.1\ncertfile {cert}\nkeyfile {key}"
    with Broker(tmp_path, secure) as broker:
        broker.subscribe()
        url = f"mqtts://127.0.0.1:{port}"
        refusal(url, "certificate is not trusted")
        assert not broker.messages
        watched(visit_file, mqtt=url, mqtt_ca=cert)
        until(lambda: broker.events.changes == ONE_VISIT)
