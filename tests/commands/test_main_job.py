"""The command as scripts rely on it: JSON keys, exit statuses and messages."""

import base64
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from signals import emitter, write_dataset

NAME = "x_433.92M_250k.cf32"


@pytest.fixture
def capture(tmp_path):
    emitter("bravo", seed=999).tofile(tmp_path / NAME)
    return tmp_path / NAME


def test_info_of_a_recording(run, tmp_path):
    np.array([0.5, 0.5, 0.5, 0.5 + 1j], np.complex64).tofile(tmp_path / "a.bin")
    flags = ["--rate", "2k", "--freq", "2.4375GHz", "--format", "cf32"]
    (described,) = run("info", tmp_path / "a.bin", *flags, "--json").objects
    expected = {"sample_rate_hz": 2e3, "center_frequency_hz": 2.4375e9, "samples": 4}
    expected |= {"duration_s": 0.002, "level_dbfs": -3.0103, "dc_offset": 0.559, "clip_ratio": 0.25}
    assert {key: described[key] for key in expected} == pytest.approx(expected, rel=1e-4)
    assert "-3.0 dBFS" in run("info", tmp_path / "a.bin", *flags).out


def test_info_of_a_dataset(run, dataset):
    (described,) = run("info", dataset, "--json").objects
    assert described["recordings"] == 15
    assert described["classes"] == {"alpha": 5, "bravo": 5, "charlie": 5}
    assert re.search(r"charlie +5", run("info", dataset).out)


def test_train_then_scan(run, dataset, capture, tmp_path):
    model = tmp_path / "new/m.rwm"
    flags = ["--model", "psd-lda", "--set", "n_fft=256", "--segment-ms", 20, "--not-drone", "alpha"]
    trained = run("train", dataset, "--out", model, *flags)
    assert (trained.status, trained.err) == (0, "")
    (result,) = run("scan", capture, "--model", model, "--json").objects
    assert (result["file"], result["drone"]) == (str(capture), True)
    assert not any(detection["drone"] for detection in result["detections"])
    assert (result["classification"]["label"], result["classification"]["segments"]) == (
        "bravo",
        10,
    )
    run("train", dataset, "--out", model, "--not-drone", "Bravo")
    assert "bravo (no drone)" in run("scan", capture, "--model", model).out


def test_evaluate(run, dataset):
    flags = ["--model", "psd-lda", "--model", "psd-xgboost", "--set", "trees=20"]
    lda, trees = run("evaluate", dataset, *flags, "--json").objects
    assert (lda["model"], lda["split"], trees["model"]) == ("psd-lda", "grouped", "psd-xgboost")
    assert lda["segment_accuracy"] == lda["recording_accuracy"] == lda["balanced_accuracy"] == 1
    assert re.search(r"2 bravo +\. +5 +\.", run("evaluate", dataset).out)


def test_the_report_stands_alone_and_keeps_names_as_text(run, tmp_path):
    hostile = "<img src=x onerror=alert(1)>$\\frac$[bold]"
    folder = write_dataset(tmp_path / "set", labels=["alpha", "bravo"])
    (folder / "bravo").rename(folder / hostile)
    run("train", folder, "--out", tmp_path / "m.rwm", "--not-drone", "alpha")
    files = [next((folder / label).iterdir()) for label in ("alpha", hostile)]
    scanned = run("scan", *files, "--model", tmp_path / "m.rwm", "--report", tmp_path / "r.html")
    assert f"{hostile} (drone)" in scanned.out
    page = (tmp_path / "r.html").read_text()
    assert "&lt;img src=x" in page
    assert "<img src=x" not in page
    pictures = re.findall(r'src="data:image/png;base64,([^"]+)"', page)
    assert {base64.b64decode(picture)[1:4] for picture in pictures} == {b"PNG"}
    assert not re.search(r'(src|href)="(?!data:|#)', page)


@pytest.mark.parametrize("command", ["info", "scan"])
@pytest.mark.parametrize(
    ("name", "content", "cure"),
    [
        (NAME, b"", "Record or copy it again"),
        (NAME, None, "Check the path"),
        (NAME, np.full(60_000, np.nan, np.float32).tobytes(), "record it again"),
        ("x.sigmf-meta", b'{"global": ', "Correct the file"),
        ("x.sigmf-data", bytes(800), "--format"),
        ("x.cf32", bytes(800), "--rate"),
    ],
    ids=["empty", "missing", "nan", "metadata", "no-metadata", "no-rate"],
)
def test_a_bad_recording_is_named_with_its_cure(
    run, model_file, tmp_path, command, name, content, cure
):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    finished = run(
        command, tmp_path / name, "--json", *["--model", model_file] * (command == "scan")
    )
    assert (finished.status, finished.out) == (2, "")
    assert f"{tmp_path / name}: " in finished.err
    assert cure in finished.err


def test_a_damaged_model_is_named(run, model_file, capture, tmp_path):
    (damaged := tmp_path / "m.rwm").write_bytes(model_file.read_bytes()[:-9])
    finished = run("scan", capture, "--model", damaged)
    assert finished.status == 2
    assert f"{damaged}: is damaged" in finished.err


def test_one_class_is_not_enough(run, tmp_path):
    folder = write_dataset(tmp_path / "set", labels=["alpha"])
    for finished in (run("evaluate", folder), run("train", folder, "--out", tmp_path / "m.rwm")):
        assert finished.status == 2
        assert f"{folder}: has only one class, alpha" in finished.err


def test_one_bad_file_loses_no_other_result(run, dataset, model_file, capture, tmp_path):
    cut = tmp_path / f"cut_{NAME}"
    cut.write_bytes(capture.read_bytes()[:-3])
    report = tmp_path / "r.html"
    finished = run(
        "scan", capture, "gone.cu8", cut, "--model", model_file, "--json", "--report", report
    )
    assert finished.status == 2
    assert [result["file"] for result in finished.objects] == [str(capture), str(cut)]
    assert re.search(r"Error: gone\.cu8.*\nWarning: .*cut off", finished.err)
    assert "Not scanned: gone.cu8" in report.read_text()

    folder = shutil.copytree(dataset, tmp_path / "set")
    np.full(60_000, np.nan, np.float32).tofile(folder / "alpha" / NAME)
    finished = run("evaluate", folder, "--json")
    assert (finished.status, finished.objects[0]["recordings"]) == (0, 15)
    assert NAME in finished.objects[0]["skipped"][0]
    assert NAME in finished.err


def test_no_output_replaces_a_recording(run, dataset, model_file, capture):
    before = capture.read_bytes()
    assert run("train", dataset, "--out", capture).status == 2
    assert run("scan", capture, "--model", model_file, "--report", capture).status == 2
    assert capture.read_bytes() == before


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "rotorwave", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return set(re.findall(r"\| +(\w+)", log))


def test_heavy_libraries_wait_until_needed(model_file, capture):
    assert not imported_by("--help") & {"numpy", "scipy", "matplotlib"}
    scanning = imported_by("scan", capture, "--model", model_file)
    assert "scipy" in scanning
    assert not scanning & {"sklearn", "matplotlib", "xgboost", "torch", "pyarrow"}


def test_a_terminal_gets_a_progress_bar_on_standard_error(dataset):
    command = [sys.executable, "-m", "rotorwave", "evaluate", dataset, "--json"]
    terminal = os.environ | {"TTY_COMPATIBLE": "1", "FORCE_COLOR": "1", "TERM": "xterm"}
    finished = subprocess.run(command, capture_output=True, text=True, env=terminal, check=True)
    assert "Computing features" in finished.stderr
    assert finished.stdout.startswith('{"model"')
