"""The demo, and its page in a browser."""

import re
import shutil

import pytest

import rotorwave
from rotorwave.api import demonstration


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return rotorwave.demo(tmp_path_factory.mktemp("demo"))


def test_the_demo_finds_its_drone_and_can_run_again(run, demo):
    assert demo.scan.classification.label == "dji-mini-3"
    assert "ocusync-video" in {found.link for found in demo.scan.detections}
    assert demo.evaluation.recording_accuracy > 0.8
    assert rotorwave.load_model(demo.model_file).provenance.origin == "simulated"
    again = run("demo", "--out", demo.report.parent)
    assert (again.status, again.err) == (0, "")
    assert again.out.startswith("All data here is simulated")


def test_the_json_names_the_files(run, demo, monkeypatch):
    monkeypatch.setattr(demonstration, "demo", lambda out: demo)
    (printed,) = run("demo", "--json").objects
    assert (printed["origin"], printed["report"]) == ("simulated", str(demo.report))
    assert printed["scan"]["classification"]["label"] == "dji-mini-3"


def test_the_page_tells_the_truth_the_score_and_the_result(reader, demo):
    text = reader.read(demo.report)
    assert "All data here is simulated" in reader.text(".notice")
    assert "it holds a dji-mini-3. The model said dji-mini-3, which is right" in text
    assert f"{demo.evaluation.recording_accuracy:.0%} rightly" in text
    assert "How to read the picture" in text
    sent = sum(box.label == "ocusync-video" for box in demo.scan.recording.annotations)
    assert re.search(rf"ocusync-video\s+{sent}\s", reader.text("#scene table"))


def test_the_demo_leaves_other_recordings_alone(run, dataset, tmp_path):
    shutil.copytree(dataset, tmp_path / "simulated/dataset")
    done = run("demo", "--out", tmp_path)
    assert (done.status, "--out" in done.err) == (2, True)
    assert rotorwave.info(tmp_path / "simulated/dataset").recordings == 15
