"""The log, Cursor-on-Target and clips, and the queue that stands before each output."""

import json
import os
import resource
import shutil
import socket
import ssl
import subprocess
import threading
import xml.etree.ElementTree as ET
from datetime import datetime

import numpy as np
import pytest

import rotorwave
from rotorwave import RotorwaveWarning
from rotorwave.monitoring.outputs import outlet
from rotorwave.monitoring.outputs.json_lines import LogFile
from testbed.sensors import (
    AWKWARD,
    BRISK,
    FLAGS,
    LINK,
    RADIO,
    RATE_HZ,
    Events,
    air,
    free_port,
    save,
    until,
    visit,
    watched,
    watching,
)

ONE_VISIT = [("alert", LINK), ("clear", LINK)]


@pytest.fixture(scope="module")
def alert(visit_file):
    return next(event for event in list(rotorwave.watch(visit_file)) if event.event == "alert")


def logged(path):
    return Events(map(json.loads, path.read_text().splitlines()))


class Flaky(outlet.Sink):
    code = name = "flaky"

    def __init__(self):
        self.sent, self.error, self.free = [], None, threading.Event()

    def send(self, item):
        self.free.wait()
        if self.error:
            raise self.error
        self.sent.append(item)


def test_a_hung_output_delays_nothing_and_catches_up(visit_file):
    hung = outlet.Outlet(sink := Flaky())
    events = watched(visit_file, observers=[hung], **BRISK)
    assert (events.changes, sink.sent) == (ONE_VISIT, [])
    sink.free.set()
    hung.close()
    assert Events(event.to_json() for event in sink.sent).changes == ONE_VISIT
    assert sink.sent[-1].last


@pytest.mark.parametrize("error", [OSError("it is down"), ValueError("it is down")])
def test_beyond_the_limit_the_oldest_are_given_up_and_counted(error):
    courier = outlet.Courier(sink := Flaky(), most_waiting=3, noun="numbers")
    sink.error = error
    sink.free.set()
    for number in range(5):
        courier.put(number)
    (problem,) = until(lambda: list(courier.problems()))
    assert problem.message == "flaky: it is down. Trying again; numbers waiting: 3, 2 given up."
    sink.error = None
    until(lambda: sink.sent == [2, 3, 4])
    with pytest.warns(RotorwaveWarning, match="Undelivered numbers: 2"):
        courier.close()


def test_the_log_is_appended_to(visit_file, tmp_path):
    for _ in range(2):
        events = watched(visit_file, log=(log := tmp_path / "logs" / "events.jsonl"))
    assert logged(log).changes == 2 * ONE_VISIT
    assert logged(log)[-1] == events[-1]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_alerts_reach_the_log_once_the_disk_has_room(fifo, tmp_path):
    (log := tmp_path / "events.jsonl").symlink_to("/dev/full")
    with watching(fifo, log=log, **RADIO | BRISK) as events, fifo.open("wb") as pipe:
        pipe.write(visit().data)
        until(lambda: "waiting: 3" in events.problems.get("log", ""))
        assert "No space left" in events.problems["log"]
        log.unlink()
        until(lambda: "log" not in events.problems)
    assert logged(log).changes == events.changes == ONE_VISIT


def test_half_a_line_is_taken_back(alert, tmp_path):
    (sink := LogFile(log := tmp_path / "events.jsonl")).send(alert)
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (log.stat().st_size + 10, usual[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            sink.send(alert)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert logged(log) == [alert.to_json()]


def markers(data):
    return [ET.fromstring(b"<?xml" + text) for text in data.split(b"<?xml")[1:]]


def drone_markers(events):
    return [event for event in events if event.get("type") == "a-u-A-M-H-Q"]


def test_cot_lies_at_the_sensor_says_so_and_keeps_names_as_text(visit_file):
    with socket.socket(type=socket.SOCK_DGRAM) as tak:
        tak.bind(("127.0.0.1", 0))
        url = f"udp://127.0.0.1:{tak.getsockname()[1]}"
        watched(visit_file, cot=url, position="48.137,-11.575", name=AWKWARD, **BRISK)
        tak.settimeout(60)
        events = []
        while not (events and "Stopped" in events[-1].findtext("detail/remarks")):
            events += markers(tak.recv(1 << 16))
    for event in events:
        assert event.get("version") == "2.0"
        assert event.find("point").attrib == {"lat": "48.137", "lon": "-11.575"} | dict.fromkeys(
            ("hae", "ce", "le"), "9999999.0"
        )
        assert [child.tag for child in event.find("detail")] == ["remarks", "contact"]
        assert AWKWARD in event.find("detail/contact").get("callsign")
    first, *_, last = drone_markers(events)
    assert first.get("uid") == last.get("uid") != events[-1].get("uid")
    assert "sensor's position, not the drone's" in first.findtext("detail/remarks")
    assert "(sensor position)" in first.find("detail/contact").get("callsign")
    lives_s = [
        (datetime.fromisoformat(e.get("stale")) - datetime.fromisoformat(e.get("start"))).seconds
        for e in (first, last)
    ]
    assert lives_s == [60, 5]


def test_cot_waits_for_a_server_that_is_down(fifo):
    port = free_port()
    options = {"cot": f"tcp://127.0.0.1:{port}", "position": [0, 0], **RADIO, **BRISK}
    with socket.socket() as server:
        with watching(fifo, **options) as events, fifo.open("wb") as pipe:
            pipe.write(visit().data)
            until(lambda: "waiting: 3" in events.problems.get("cot", ""))
            server.bind(("127.0.0.1", port))
            server.listen()
            until(lambda: "cot" not in events.problems)
        with server.accept()[0] as connection, connection.makefile("rb") as stream:
            heard = drone_markers(markers(stream.read()))
    assert heard[0].findtext("detail/remarks").startswith("On the air")
    assert heard[-1].findtext("detail/remarks").startswith("Cleared (end of stream)")


def test_cot_over_tls_shows_the_sensors_certificate(fifo, certificate):
    cert, key = certificate
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=cert)
    context.load_cert_chain(cert, key)
    context.verify_mode = ssl.CERT_REQUIRED
    options = {
        "cot_ca": cert,
        "cot_cert": cert,
        "cot_key": key,
        "position": "0,0",
        **RADIO,
        **BRISK,
    }
    with context.wrap_socket(socket.create_server(("127.0.0.1", 0)), server_side=True) as server:
        server.settimeout(60)
        with watching(fifo, cot=f"tls://127.0.0.1:{server.getsockname()[1]}", **options):
            connection = server.accept()[0]
        with connection, connection.makefile("rb") as stream:
            assert "Stopped" in markers(stream.read())[-1].findtext("detail/remarks")


@pytest.fixture
def tak_files(tmp_path):
    """As TAK Server's scripts make them: one name, and .p12 files with the old ciphers."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    new = "req -nodes -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE"
    export = "pkcs12 -export -legacy -passout pass:atakatak"
    for line in (
        f"{new} -subj /CN=ca -out ca.pem -keyout ca.key",
        f"{new} {signed} -subj /CN=takserver -addext subjectAltName=DNS:takserver -out s -keyout s",
        f"{new} {signed} -subj /CN=roof -out roof.pem -keyout roof.key",
        f"{export} -in roof.pem -inkey roof.key -certfile ca.pem -out roof.p12",
        f"{export} -in ca.pem -nokeys -out truststore.p12",
    ):
        subprocess.run(["openssl", *line.split()], cwd=tmp_path, check=True, capture_output=True)
    return tmp_path


@pytest.mark.filterwarnings("ignore:CoT at")
@pytest.mark.parametrize("name", ["takserver", None, "another"])
def test_cot_takes_tak_servers_own_files_and_checks_the_name(fifo, tak_files, name):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tak_files / "ca.pem")
    context.load_cert_chain(tak_files / "s")
    context.verify_mode = ssl.CERT_REQUIRED
    options = {"cot_ca": tak_files / "truststore.p12", "cot_cert": tak_files / "roof.p12"}
    options |= {"cot_server_name": name, "position": "0,0", **RADIO, **BRISK}
    with context.wrap_socket(socket.create_server(("127.0.0.1", 0)), server_side=True) as server:
        server.settimeout(60)
        options["cot"] = f"tls://127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(rotorwave.InputError, match="password is wrong"):
            rotorwave.watch(fifo, cot_key_password="other", **options)
        with watching(fifo, cot_key_password="atakatak", **options) as events:
            if name == "takserver":
                with server.accept()[0] as connection:
                    assert b"rotorwave drone sensor" in connection.recv(1 << 16)
            else:
                with pytest.raises(ssl.SSLError):
                    server.accept()
                until(lambda: "Set cot_server_name" in events.problems.get("cot", ""))
                server.close()


def test_a_clip_holds_the_samples_around_its_alert(visit_file, tmp_path):
    events = watched(visit_file, clips=tmp_path, clip_s=0.8, name=AWKWARD)
    (meta,) = tmp_path.glob("*.sigmf-meta")
    middle = round(events.of("alert")[0]["time_s"] * RATE_HZ)
    kept = np.fromfile(meta.with_suffix(".sigmf-data"), np.int8).reshape(-1, 2)
    np.testing.assert_array_equal(kept, visit()[middle - 800_000 : middle + 800_000])
    assert {box["core:label"] for box in json.loads(meta.read_text())["annotations"]} == {LINK}
    assert rotorwave.scan(meta).drone
    before = (
        datetime.fromisoformat(events.of("incident")[0]["time"]) - rotorwave.open(meta).start_time
    )
    assert before.total_seconds() == pytest.approx(0.4, abs=1e-3)


def test_the_oldest_clips_make_way_and_other_files_stay(tmp_path):
    clips, source = tmp_path / "clips", save(air(0.5, drone=True), tmp_path)
    mine = save(air(0.5, drone=False), clips, "alert_20200101T000000.000Z_mine")
    made = []
    for _ in range(4):
        watched(source, clips=clips, clip_s=0.2, clips_quota_mb=2)
        made += set(clips.glob("*.sigmf-meta")) - set(made)
    assert [path.exists() for path in made] == [False, False, True, True]
    assert sum(path.stat().st_size for path in clips.glob("*.sigmf-*")) < 2e6
    assert mine.exists()


def test_a_clip_waits_for_a_folder_that_cannot_be_written(fifo, tmp_path):
    clips = tmp_path / "clips"
    with watching(fifo, clips=clips, **RADIO | BRISK) as events, fifo.open("wb") as pipe:
        clips.rmdir()
        clips.touch()
        pipe.write(visit().data)
        until(lambda: "clips waiting: 1" in events.problems.get("clips", ""))
        clips.unlink()
        until(lambda: "clips" not in events.problems)
    assert len(list(clips.glob("*.sigmf-meta"))) == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--cot", "udp://127.0.0.1:9"), "needs --position"),
        (("--cot", "udp://127.0.0.1", "--position", "0,0"), "udp://HOST:PORT"),
        (("--cot", "udp://127.0.0.1:9", "--position", "91,0"), "latitude"),
        (("--mqtt", "localhost"), "mqtt://HOST"),
        (("--mqtt", "mqtt://127.0.0.1:1/site/+"), "cannot hold +"),
        (("--mqtt", "mqtt://me:hunter2@127.0.0.1:1"), "Put credentials in the environment"),
        (("--notify", "nothing://me:hunter2@127.0.0.1:1"), "URL 1 is not one that Apprise knows"),
        (("--clips", "/dev/null/clips"), "cannot be written"),
    ],
)
def test_a_bad_output_is_refused_before_listening(run, visit_file, flags, message):
    result = run("watch", visit_file, *FLAGS, *flags)
    assert (result.status, result.out) == (2, "")
    assert message in " ".join(result.err.split())
    assert "hunter2" not in result.err
