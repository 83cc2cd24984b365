"""Files and pipes through `watch`: what it finds, what it drops and how it ends."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from io import FileIO
from pathlib import Path

import numpy as np
import pytest

import rotorwave
from rotorwave.detection import Sightings
from rotorwave.monitoring import health
from rotorwave.monitoring.early_input import keep_input_moving
from rotorwave.monitoring.events import Observer
from rotorwave.simulation import write_scene
from testbed.sensors import (
    BRISK,
    FLAGS,
    LINK,
    RADIO,
    RATE_HZ,
    air,
    command,
    save,
    until,
    visit,
    watched,
    watching,
)

ONE_VISIT = [("alert", LINK), ("clear", LINK)]
XTERM = {"TERM": "xterm"}


class Notes(Observer):
    def __init__(self):
        self.sightings, self.blocks = Sightings(), []

    def on_block(self, block):
        self.blocks.append(block)

    def on_detections(self, center_hz, detections):
        self.sightings.add(detections)


def write_in_thread(path, values, piece_bytes=1 << 20):
    def write():
        data = values.tobytes()
        with path.open("wb", buffering=0) as pipe:
            for start in range(0, len(data), piece_bytes):
                pipe.write(data[start : start + piece_bytes])

    (writer := threading.Thread(target=write, daemon=True)).start()
    return writer


def test_a_visit_gives_one_alert_and_one_clear(visit_file):
    events = watched(visit_file, **BRISK)
    assert events.changes == ONE_VISIT
    (alert,), (clear,) = events.of("alert"), events.of("clear")
    assert 0.5 < alert["time_s"] < 1.0
    assert 1.5 < clear["time_s"] < 3.0
    assert (clear["id"], clear["reason"]) == (alert["id"], "gone")
    assert [event["time_s"] for event in events] == sorted(event["time_s"] for event in events)
    assert (events[-1]["samples"], events[-1]["dropped_samples"]) == (3 * RATE_HZ, 0)
    assert events[-1]["noise_floor_dbfs"] == pytest.approx(-28, abs=1.5)


def test_a_replay_finds_what_scan_finds(tmp_path):
    path = write_scene(tmp_path / "busy", interference="both", duration_s=0.15)
    watched(path, observers=[notes := Notes()])
    assert {"wifi", "ocusync-video"} <= {found.link for found in notes.sightings.detections}
    assert notes.sightings.detections == rotorwave.scan(path).detections


def test_so_does_a_pipe_that_splits_its_samples(visit_file, fifo):
    write_in_thread(fifo, visit(), piece_bytes=4097)
    events = watched(fifo, observers=[notes := Notes()], **RADIO)
    assert notes.sightings.detections == rotorwave.scan(visit_file).detections
    assert events.status["samples"] == len(visit())


def test_a_paced_file_never_runs_ahead_of_the_clock(visit_file):
    watched(visit_file, duration=0.01)
    started_s = time.monotonic()
    events = watched(visit_file, pace=True, duration="400ms")
    assert time.monotonic() - started_s >= events.status["time_s"] == 0.4


def test_a_looped_file_runs_for_its_duration(tmp_path):
    events = watched(save(air(1, drone=True), tmp_path), loop=True, duration=2.5)
    assert events.changes == ONE_VISIT
    assert events.status["samples"] == 2.5 * RATE_HZ


def test_a_slow_reader_of_a_file_loses_nothing_and_is_told(visit_file, monkeypatch):
    class Slow(Observer):
        def on_block(self, block):
            time.sleep(0.12)

    monkeypatch.setattr(health, "_BEHIND_S", 0.1)
    events = watched(visit_file, observers=[Slow()], duration=0.2, buffer_mb=1)
    assert (events.status["samples"], events.status["dropped_samples"]) == (0.2 * RATE_HZ, 0)
    assert "behind real time" in events.problems["behind"]


def test_a_radio_is_never_blocked_and_its_drops_are_exact(fifo):
    sent = np.tile(air(1, drone=True), (4, 1))
    held, notes = threading.Event(), Notes()

    class Stuck(Observer):
        def on_block(self, block):
            held.wait(60)

    options = {"observers": [Stuck(), notes], "live": True, "buffer_mb": 1, **BRISK, **RADIO}
    with watching(fifo, **options) as events, fifo.open("wb", buffering=0) as pipe:
        # The write ends although nothing is being processed.
        pipe.write(sent.data)
        held.set()
        until(lambda: events.status.get("backlog_s") == 0 and events.status["dropped_samples"])
        pipe.write(sent[:1_000_000].data)
    status = events.status
    assert status["samples"] + status["dropped_samples"] == len(sent) + 1_000_000
    assert status["samples"] == sum(len(block.values) for block in notes.blocks)
    assert status["dropped_samples"] > 0.7 * len(sent)
    assert f"{status['dropped_samples']:,} samples" in events.problems["dropping"]
    assert not all(block.follows_on for block in notes.blocks[1:])


def test_a_named_pipe_may_lose_its_writer_and_get_another(fifo):
    with watching(fifo, live=True, **BRISK, **RADIO) as events:
        write_in_thread(fifo, air(0.5, drone=False)).join()
        until(lambda: "its writer has closed it" in events.problems.get("no-samples", ""))
        with fifo.open("wb") as pipe:
            pipe.write(air(1, drone=True).data)
            until(lambda: events.changes)
    assert events.changes == ONE_VISIT
    assert events.status["samples"] == 1.5 * RATE_HZ
    assert events.status["outages"] >= 1


def test_a_writer_can_go_on_while_the_program_starts_and_nothing_is_lost(monkeypatch):
    sent, (reading, writing) = air(1, drone=True), os.pipe()
    monkeypatch.setattr(sys, "stdin", pipe := FileIO(reading))
    with pipe, keep_input_moving("-"):
        # More than a pipe holds, and it ends within a sample.
        os.write(writing, sent.tobytes()[:200_001])
        write_in_thread(Path(f"/dev/fd/{writing}"), sent.ravel()[200_001:])
        watched("-", observers=[notes := Notes()], duration=1, **RADIO)
    os.close(writing)
    np.testing.assert_array_equal(np.concatenate([block.values for block in notes.blocks]), sent)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_flushes_and_ends_cleanly(number, tmp_path):
    with command("-", *FLAGS, "--log", log := tmp_path / "events.jsonl") as process:
        process.stdin.write(air(1, drone=True).data)
        process.stdin.flush()
        until(lambda: process.events.changes)
        process.send_signal(number)
        assert process.wait(60) == 0
        until(lambda: process.events.status.get("last"))
    assert process.events.changes == ONE_VISIT
    assert process.events[-1]["samples"] == RATE_HZ
    assert '"last": true' in log.read_text().splitlines()[-1]
    assert not any("Traceback" in line for line in process.notices)


def test_the_terminal_shows_alerts_and_a_total(run, visit_file):
    result = run("watch", visit_file)
    alert, clear, total = result.out.splitlines()
    assert re.search(rf"ALERT  .*ExpressLRS.*, \d+ dB: {LINK}$", alert)
    assert re.search(r"clear  .*ExpressLRS.*, peak \d+ dB, for 1 s \(end of stream\)$", clear)
    assert total == "Listened to 3 s: 1 alert, 0 samples dropped."


def test_a_terminal_keeps_its_lines_clear_of_the_panel(tmp_path):
    path = save(np.concatenate([air(1.5, drone=False), air(1, drone=True)]), tmp_path)
    screen, terminal = os.openpty()
    words, shown = [sys.executable, "-m", "rotorwave", "watch", path], b""
    with subprocess.Popen(words, stdout=terminal, stderr=terminal, env=os.environ | XTERM):
        os.close(terminal)
        with suppress(OSError), open(screen, "rb", buffering=0) as output:  # noqa: PTH123
            while data := output.read(1 << 16):
                shown += data
    assert b"dBFS" in shown
    # A line begins on a new or an erased row.
    starts = re.findall(rb"(\n|\[2K)(?:\x1b\[[\d;]+m)?[\d:]{8} [ .\d]+ s  (ALERT|clear)", shown)
    assert [kind for _, kind in starts] == [b"ALERT", b"clear"]


def test_the_simulator_is_marked_as_such(run):
    flags = "--rate", "4M", "--duration", "0.5", "--flat-out", "--json"
    events = run("watch", "sim:expresslrs:915-200hz", *flags).objects
    assert [event["link"] for event in events if event["event"] == "alert"] == [LINK]
    assert all(event["simulated"] for event in events)


def quiet():
    return air(0.5, drone=False)


@pytest.mark.parametrize(
    ("values", "options", "code"),
    [
        (lambda: 0 * quiet(), {}, "gain-too-low"),
        (lambda: np.rint(quiet() / 20).astype(np.int8), {}, "gain-too-low"),
        (lambda: (40.0 * quiet()).clip(-128, 127).astype(np.int8), {}, "saturated"),
        (quiet, {"freq": "100M"}, "out-of-band"),
        (quiet, {"format": "cf32"}, "bad-samples"),
        (quiet, {}, None),
    ],
)
def test_a_status_says_why_nothing_is_seen(run, tmp_path, values, options, code):
    values().tofile(path := tmp_path / "stream.bin")
    flags = [word for key, value in (RADIO | options).items() for word in (f"--{key}", value)]
    result = run("watch", path, *flags, "--json")
    problems = {item["code"]: item["message"] for item in result.objects[-1]["problems"]}
    assert problems.keys() - {"behind"} == {code} - {None}
    assert not code or problems[code][:20] in result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "There is no source"),
        (("missing.cs8",), "missing.cs8"),
        (("http://127.0.0.1:1",), "is no kind of source"),
        (("tcp://127.0.0.1:99999", *FLAGS), "is no address"),
        (("tcp://127.0.0.1:1",), "Give --rate"),
        (("sim:zeppelin",), "zeppelin"),
        (("/dev/null", *FLAGS, "--freq", "2414M,2444M"), "cannot be retuned"),
        (("sim", "--duration", "soon"), "Give a time"),
        (("sim", "--log", "capture.cs8"), "End its name in .jsonl"),
        (("/dev/null", "--rate", "2M"), "Give --rate and --format"),
        (("/dev/null", *FLAGS), "gave no samples"),
    ],
)
def test_bad_input_is_refused(run, arguments, message):
    result = run("watch", *arguments)
    assert result.status == 2
    assert message in " ".join(result.err.split())
