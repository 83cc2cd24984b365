"""Capturing into a dataset, and from there to a model that `watch` runs."""

import shutil
import signal
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import sigmf
from signals import CLASS_OFFSETS_HZ, emitter

import rotorwave
from testbed.sensors import AWKWARD, FLAGS, air, save, until, visit, watched


def test_a_recording_is_valid_sigmf_with_its_labels(run, visit_file, tmp_path):
    flags = "--label", "elrs", "--session", "monday", "--out", tmp_path, "--json"
    conditions = "--condition", "distance_m=50", "--condition", "hovering"
    result = run("record", visit_file, *flags, *conditions, "--duration", 1)
    (captured,) = result.objects
    meta = Path(captured["file"])
    assert (meta.parent, captured["problems"]) == (tmp_path / "elrs" / "monday", [])
    sigmf.fromfile(str(meta)).validate()
    assert meta.with_suffix(".sigmf-data").read_bytes() == visit()[:2_000_000].tobytes()
    recording = rotorwave.open(meta)
    assert (recording.sample_rate_hz, recording.center_frequency_hz) == (2e6, 868e6)
    assert {"distance_m": 50, "condition": "hovering"}.items() <= recording.tags.items()


def test_a_recording_has_its_time_and_its_gaps_and_a_copy_keeps_them(tmp_path):
    stepping = {"rate": "1M", "freq": "868M,915M", "dwell_s": 0.1, "duration": 0.4}
    before = datetime.now(UTC)
    first = rotorwave.record("sim:background", label="x", out=tmp_path, **stepping).file
    sigmf.fromfile(first).validate()
    recording = rotorwave.open(first)
    assert before <= recording.start_time <= datetime.now(UTC)
    assert [span.gap_samples for span in recording.spans][:2] == [0, 50_000]
    copy = rotorwave.open(rotorwave.record(first, label="y", out=tmp_path).file)
    assert (copy.start_time, copy.spans) == (recording.start_time, recording.spans)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGHUP, 0), (signal.SIGKILL, -9)])
def test_a_hangup_or_a_kill_leaves_a_labelled_recording(tmp_path, number, status):
    words = [sys.executable, "-m", "rotorwave", "record", "-", *FLAGS, "--label", "x"]
    sent = air(1, drone=True)

    def written():
        return sum(path.stat().st_size for path in tmp_path.rglob("*.sigmf-data"))

    with subprocess.Popen(
        [*words, "--out", tmp_path],
        stdin=subprocess.PIPE,
        # The suite itself may run under nohup.
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        process.stdin.write(sent.data)
        process.stdin.flush()
        until(lambda: written() == sent.nbytes)
        process.send_signal(number)
        assert process.wait(60) == status
    (entry,) = rotorwave.open_dataset(tmp_path)
    assert (entry.label, entry.recording.center_frequency_hz) == ("x", 868e6)
    np.testing.assert_array_equal(np.concatenate(list(entry.recording.value_blocks())), sent)


@pytest.mark.parametrize("label", [AWKWARD, "..", "/etc", "🚁" * 20])
def test_names_stay_inside_the_dataset_and_come_back_as_typed(visit_file, tmp_path, label):
    out = tmp_path / "data"
    for name in (label, "background"):
        meta = Path(
            rotorwave.record(visit_file, label=name, session=label, out=out, duration=0.01).file
        )
        assert meta.resolve().parents[2] == out
    assert set(rotorwave.info(out).to_json()["classes"]) == {label, "background"}


@pytest.mark.parametrize(
    ("gain", "code"), [(0, "gain-too-low"), (0.05, "gain-too-low"), (12, "saturated")]
)
def test_clipping_and_silence_are_warned_of(run, tmp_path, gain, code):
    values = np.rint(float(gain) * air(0.5, drone=False)).clip(-128, 127).astype(np.int8)
    result = run("record", save(values, tmp_path), "--label", "x", "--out", tmp_path, "--json")
    assert result.objects[0]["problems"] == [code]
    assert "gain" in result.err


def test_a_disk_that_fills_ends_the_recording_and_keeps_it(run, visit_file, tmp_path, monkeypatch):
    free_bytes = iter([1e12, 1e12, 0])
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=next(free_bytes)))
    (captured,) = run("record", visit_file, "--label", "x", "--out", tmp_path, "--json").objects
    assert captured["problems"] == ["disk-full"]
    assert 0 < len(rotorwave.open(captured["file"])) == captured["samples"] < len(visit())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--label", ""), "not empty"),
        (("--label", "🚁" * 64), "too long"),
        (("--label", "x", "--condition", "label=y"), "cannot be named"),
    ],
)
def test_bad_input_leaves_nothing_behind(run, visit_file, tmp_path, flags, message):
    result = run("record", visit_file, "--out", tmp_path, *flags)
    assert (result.status, list(tmp_path.iterdir())) == (2, [])
    assert message in result.err


def test_a_recording_that_cannot_fit_is_refused_at_once(run, tmp_path):
    result = run("record", "sim", "--label", "x", "--out", tmp_path, "--duration", "100000h")
    assert (result.status, "GB is free" in " ".join(result.err.split())) == (2, True)


@pytest.fixture(scope="module")
def own_model(tmp_path_factory):
    """The way of docs/sensor.md, with a made-up transmitter that no link of the table matches."""
    folder = tmp_path_factory.mktemp("own")
    for seed, label in enumerate(3 * ["background", next(iter(CLASS_OFFSETS_HZ))]):
        source = keyed(folder, label, seed=seed)
        rotorwave.record(source, label=label, session=f"day{seed // 2}", out=folder / "data")
    return folder / "data", rotorwave.train(folder / "data", "psd-lda")


def keyed(folder, label, *, seed, duration_s=1.0):
    """On for 4 ms in every 5."""
    on, off = (emitter(name, seed=seed, duration_s=duration_s) for name in (label, "background"))
    np.where(np.arange(len(on)) % 1250 < 1000, on, off).tofile(
        path := folder / "air_433.92M_250k.cf32"
    )
    return path


def test_a_session_is_a_group(own_model):
    groups = [entry.group for entry in rotorwave.open_dataset(own_model[0])]
    assert sorted(groups) == sorted(2 * ["day0", "day1", "day2"])


def test_a_model_raises_its_own_alert(own_model, tmp_path):
    events = watched(keyed(tmp_path, "alpha", seed=9, duration_s=2), own_model[1])
    assert events.changes == [("alert", "unknown"), ("clear", "unknown")]
    assert [(alert["label"], alert["by_model"]) for alert in events.of("alert")] == [
        ("alpha", True)
    ]


@pytest.mark.parametrize("always", [False, True])
def test_a_model_sleeps_while_nothing_is_on_the_air(own_model, tmp_path, always):
    events = watched(keyed(tmp_path, "background", seed=9), own_model[1], model_always=always)
    assert (events.changes, events.status["classification"]["looks"] > 0) == ([], always)
