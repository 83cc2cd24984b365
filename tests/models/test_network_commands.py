"""train, info, export and scan with a network, as a user types them."""

import json
import subprocess
import sys

import pytest
from signals import modulated

# Runs the command as in an install without the deep extra.
CORE_ONLY = """
import sys
from importlib.machinery import PathFinder

class CoreOnly(PathFinder):
    @classmethod
    def find_spec(cls, name, *rest):
        return None if name in ("torch", "onnx", "xgboost") else super().find_spec(name, *rest)

sys.meta_path[sys.meta_path.index(PathFinder)] = CoreOnly
from rotorwave.cli.main import main
main(sys.argv[1:])
"""


def run_core_only(*arguments):
    command = [sys.executable, "-c", CORE_ONLY, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture
def capture(tmp_path):
    modulated("chirp", seed=70).tofile(path := tmp_path / "new_250k.cf32")
    return path


@pytest.fixture
def saved(trained, tmp_path):
    def saved(name):
        trained(name).save(path := tmp_path / f"{name}.rwm")
        return path

    return saved


def test_train_takes_epochs_words_and_switches_and_draws_its_curves(run, dataset, tmp_path):
    finished = run(
        *("train", dataset, "--model", "md-net", "--epochs", 2, "--device", "cpu", "--json"),
        *("--set", "lstm=off", "--set", "labelling=Plain", "--set", "bins=512"),
        *("--out", tmp_path / "a.rwm", "--report", tmp_path / "a.html"),
    )
    (model,) = finished.objects
    assert {"lstm": False, "labelling": "plain", "bins": 512}.items() <= model["settings"].items()
    assert [epoch["epoch"] for epoch in model["history"]] == [1, 2]
    assert "Loss against the epoch" in (tmp_path / "a.html").read_text()
    assert run("info", tmp_path / "a.rwm", "--json").objects[0]["history"] == model["history"]
    assert "kept epoch" in run("info", tmp_path / "a.rwm").out


def test_a_network_scans_and_exports_without_torch(saved, capture, dataset, tmp_path):
    model, page = saved("fusion-cnn"), tmp_path / "scan.html"
    scanned = run_core_only("scan", capture, "--model", model, "--json", "--report", page)
    assert json.loads(scanned.stdout)["classification"]["label"] == "chirp"
    assert "To see where the network looked" in page.read_text()
    described = json.loads(run_core_only("info", model, "--json").stdout)
    assert described["parameters"] > 3e6
    assert min(described[key] for key in ("flops", "latency_ms", "peak_memory_bytes")) > 0
    assert run_core_only("export", model, "--out", tmp_path / "a.onnx").returncode == 0
    refused = run_core_only("train", dataset, "--model", "md-net", "--out", tmp_path / "b.rwm")
    assert refused.returncode == 2
    assert 'pip install ".[deep]"' in refused.stderr


@pytest.mark.parametrize(
    ("name", "drawn"), [("spectrogram-cnn", True), ("fusion-cnn", True), ("md-net", False)]
)
def test_the_scan_report_shows_grad_cam(run, saved, capture, tmp_path, name, drawn):
    run("scan", capture, "--model", saved(name), "--report", page := tmp_path / "scan.html")
    assert ('alt="Grad-CAM' in page.read_text()) == drawn


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--model", "mlp", "--device", "cuda:99"], "no such device"),
        (["--model", "mlp", "--epochs", "0"], "epochs is 0"),
        (["--model", "md-net", "--set", "lstm=maybe"], "one of: on, off"),
        (["--model", "fusion-cnn", "--set", "branches=none"], "one of: both, iq, spectrogram"),
        (["--model", "spectrogram-cnn", "--set", "bins=300"], "one of: 256, 512, 1024"),
        (["--from", "psd-lda"], "fine-tunes a network"),
        (["--from", "mlp", "--model", "dnn"], "Drop one"),
        (["--from", "mlp", "--set", "bins=100"], "does not fit these settings"),
    ],
)
def test_mistakes_are_named(run, saved, dataset, tmp_path, arguments, cause):
    if arguments[0] == "--from":
        arguments = ["--from", saved(arguments[1]), *arguments[2:]]
    finished = run("train", dataset, "--out", tmp_path / "new.rwm", *arguments)
    assert (finished.status, cause in finished.err) == (2, True)
    assert not (tmp_path / "new.rwm").exists()


def test_epochs_for_a_model_without_any_is_only_a_warning(run, dataset, tmp_path):
    finished = run(
        "train", dataset, "--model", "psd-lda", "--epochs", 3, "--out", tmp_path / "a.rwm"
    )
    assert (finished.status, "no effect" in finished.err) == (0, True)
