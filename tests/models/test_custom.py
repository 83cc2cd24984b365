"""A user's own estimator, network and features."""

import math
import sys
import textwrap
from dataclasses import replace

import miniatures
import numpy as np
import pytest
import torch
from signals import RATE_HZ, emitter, modulated
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from torch import nn

import rotorwave
from rotorwave import Custom, InputError
from rotorwave.evaluation.cross_validation import Trial
from rotorwave.evaluation.folds import SplitPlan
from rotorwave.evaluation.protocols import dronedetect
from rotorwave.evaluation.protocols.runner import PROTOCOLS
from rotorwave.models.custom.definition import load_custom
from rotorwave.models.custom.estimator import FittedEstimator
from rotorwave.models.custom.fingerprint import code_fingerprint
from rotorwave.models.deep import checkpoints
from rotorwave.models.examples import Examples
from rotorwave.models.extraction import extract_features
from rotorwave.models.method import Run

SMALL = {"n_fft": 32}


def dense(shape, classes):
    return nn.Sequential(
        nn.Flatten(), nn.Linear(math.prod(shape), 12), nn.ReLU(), nn.Linear(12, classes)
    )


def band_powers(segment, sample_rate_hz):
    assert sample_rate_hz == RATE_HZ
    power = rotorwave.dsp.welch_psd(segment, 16)
    return np.log(power / power.sum())


@pytest.mark.parametrize("n_fft", [16, 1024])
def test_scikit_learns_lda_matches_psd_lda(n_fft):
    # Classes that overlap, so that the probabilities are not all 0 and 1.
    data = {
        kind: [modulated(kind, seed=seed, snr_db=-17) for seed in range(6)]
        for kind in ("fsk", "ofdm", "chirp")
    }
    models = ["psd-lda", LinearDiscriminantAnalysis()]
    ours, theirs = rotorwave.compare(
        data, models, settings={"n_fft": n_fft}, sample_rate_hz=RATE_HZ
    )
    assert theirs.model == "LinearDiscriminantAnalysis"
    assert ours.predictions == theirs.predictions
    assert np.mean(ours.by_segment.probabilities.max(axis=1) < 0.99) > 0.1
    np.testing.assert_allclose(
        ours.by_segment.probabilities, theirs.by_segment.probabilities, atol=1e-4
    )


@pytest.mark.parametrize(
    "model",
    [
        LinearDiscriminantAnalysis(),
        make_pipeline(StandardScaler(), LogisticRegression()),
        ExtraTreesClassifier(10),
        SVC(),
        dense,
    ],
    ids=["lda", "pipeline", "trees", "scores only", "torch"],
)
def test_a_saved_model_is_onnx_and_gives_the_same_answers(model, dataset, tmp_path, run):
    trained = rotorwave.train(dataset, Custom(model, settings=SMALL), out=tmp_path / "m.rwm")
    loaded = rotorwave.load_model(tmp_path / "m.rwm")
    assert (loaded.method.name, loaded.predictor.kind) == ("mine", "onnx")
    unseen = rotorwave.open(
        emitter("bravo", seed=99), sample_rate_hz=RATE_HZ, center_frequency_hz=433.92e6
    )
    assert loaded.classify(unseen) == trained.classify(unseen)
    assert loaded.classify(unseen).label == "bravo"
    assert run("info", tmp_path / "m.rwm").status == 0
    assert rotorwave.export(loaded, tmp_path / "m.onnx").exists()


@pytest.mark.parametrize("model", [SVC(), LinearDiscriminantAnalysis(), RidgeClassifier()])
def test_estimators_of_two_classes_convert(model):
    targets = np.arange(80) % 2
    rows = np.random.default_rng(0).normal(targets[:, None] / 2, size=(80, 12)).astype("f")
    fitted = FittedEstimator.fit("mine", model, Examples.of(rows, targets), 0)
    np.testing.assert_allclose(
        fitted.portable().probabilities(rows), fitted.probabilities(rows), atol=1e-4
    )


class Awkward(nn.Module):
    """Lazy, frozen, unused and shared layers, a view of a convolution's maps, and an FFT."""

    def __init__(self, shape, classes):
        super().__init__()
        self.conv, self.unused = nn.Conv2d(1, 4, (2, 1)), nn.Linear(2, 2)
        self.frozen = self.shared = nn.Linear(32, 32).requires_grad_(False)
        self.head = nn.LazyLinear(classes)

    def forward(self, iq):
        power = torch.fft.rfft(iq.view(-1, 2, 256, 64)).abs().mean(dim=2)[..., 1:]
        maps = self.conv(self.frozen(power)[:, None])
        return self.head(maps.view(maps.shape[0], -1))


def test_any_module_trains_resumes_and_converts(modulations, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "MIN_INTERVAL_S", 0)
    monkeypatch.setattr(checkpoints.FitState, "discard", lambda self: None)
    model = Custom(Awkward, "iq", settings={"learning_rate": 0.02, "unknowns": False, "epochs": 3})
    scores = rotorwave.evaluate(modulations, model, folds=2)
    assert scores.recording_accuracy > 0.8
    with pytest.warns(rotorwave.RotorwaveWarning, match="Resuming"):
        trained = [rotorwave.train(modulations, model) for _ in range(2)][-1]
    assert trained.predictor.kind == "onnx"
    assert trained.predictor.representation(np.ones((1, 1, 2, 16_384), "f")).shape == (1, 4 * 32)


@pytest.mark.parametrize("features", ["spectrogram", "signature", band_powers])
def test_each_kind_of_features_reaches_the_model_and_extract(features, modulations):
    model = ExtraTreesClassifier(20)
    assert (
        rotorwave.evaluate(modulations, Custom(model, features), folds=2).recording_accuracy > 0.6
    )
    values, labels, groups = rotorwave.extract(modulations, features)
    assert len(values) == len(labels) == len(set(groups)) == 15
    assert list(labels) == [entry.label for entry in modulations]


def test_extract_gives_the_features_of_each_segment_and_window():
    samples = emitter("alpha", seed=1)
    table = rotorwave.extract({"one class": samples}, band_powers, sample_rate_hz=RATE_HZ)
    np.testing.assert_allclose(table.features[1], band_powers(samples[12_500:25_000], RATE_HZ))
    assert table.start_s.tolist() == [0, 0.05, 0.1, 0.15]
    windows = rotorwave.extract({"a": samples}, "iq", segment_ms=200, sample_rate_hz=RATE_HZ)
    assert (windows.features.shape, len(windows.groups)) == ((3, 2, 16_384), 3)


def test_the_audit_finds_a_users_dependence_on_gain(dataset):
    def levels(segment):
        return np.log(rotorwave.dsp.welch_psd(segment, 4096).reshape(16, -1).mean(axis=1))

    audit = rotorwave.audit(
        dataset, Custom(SVC(), levels), only=["gain", "window", "probes"], folds=2
    )
    assert [finding.kind for finding in audit.findings] == ["gain-sensitivity"]
    (skipped,) = (x for x in audit.studies if x.skipped)
    assert "fewer than n_fft" in skipped.skipped


def test_a_file_gives_the_model_and_its_edits_reach_the_cache(run, dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    source = """
        import numpy as np, rotorwave
        from sklearn.linear_model import LogisticRegression
        WEIGHT = {}
        def weigh(x): return WEIGHT * x
        def features(segment): return weigh(np.log(rotorwave.dsp.welch_psd(segment, 16)))
        model = rotorwave.Custom(LogisticRegression(), features, name="bands")
    """
    path, accuracies = tmp_path / "my net.py", []
    for weight in (1, 0):
        path.write_text(textwrap.dedent(source.format(weight)))
        (scores,) = run("evaluate", dataset, "--model", f"{path}:model", "--json").objects
        accuracies.append(scores["recording_accuracy"])
    assert (scores["model"], accuracies) == ("bands", [1, pytest.approx(1 / 3)])
    assert repr(load_custom(f"{path}:model").method_type()) == repr(
        load_custom(f"{path}:model").method_type()
    )
    assert "one of: weigh, features, model" in run("evaluate", dataset, "--model", path).err
    assert (
        "holds no code"
        in run("train", dataset, "--model", f"{path}:model", "--out", tmp_path / "m.rwm").err
    )
    path.write_text("x = 1\n1 / 0")
    failed = run("evaluate", dataset, "--model", f"{path}:x")
    assert failed.status == 2
    assert f"ZeroDivisionError: division by zero (at {path}, line 2)" in failed.err


def test_remembered_fits_follow_the_estimators_parameters(dataset):
    def answers(constant):
        kind = Custom(DummyClassifier(strategy="constant", constant=constant)).method_type()
        data = extract_features(rotorwave.open_dataset(dataset), kind())
        return set(Trial(data, SplitPlan(), Run(), remember=True).predictions.by_segment.predicted)

    assert [answers(x) for x in (0, 2)] == [{0}, {2}]


@pytest.mark.parametrize(
    "source",
    [
        "def f(x, k=N): return k",
        "f = (lambda k: lambda: k)(N)",
        "import numpy as np\nW = np.arange(5000); W[2500] = N\ndef f(): return [W for _ in 'a']",
        "import torch\nclass B(torch.nn.Module):\n def forward(s): return N\nf = lambda: B()",
        "from torch import nn\nm = nn.PReLU(); m.weight.data.fill_(N)\nf = lambda: m",
        "import functools\n@functools.cache\ndef g(): return N\ndef f(): return g()",
        "import functools\nf = functools.partial(round, ndigits=N)",
        "import dataclasses\n@dataclasses.dataclass\nclass C:\n k: int = N\nf = C()",
        "import numpy as np\nf = [np.sin, np.cos][N - 1]",
    ],
)
def test_the_fingerprint_changes_with_the_code_and_only_then(source):
    def fingerprint(value, before=""):
        exec(before + source.replace("N", str(value)), names := {"__name__": "__main__"})
        return code_fingerprint(names["f"])

    assert fingerprint(1) == fingerprint(1, "# A comment.\nother = 3\n") != fingerprint(2)


@pytest.mark.parametrize(
    ("model", "features", "cause"),
    [
        (lambda shape, n: nn.Linear(7, n), "psd", r"shape \(1024,\).*cannot be multiplied"),
        (lambda shape, n: nn.Linear(*shape, 5), "psd", r"gave shape \(3, 5\)"),
        (lambda shape, n: dense(shape, n).append(nn.Softmax(1)), "psd", "Drop its softmax"),
        (lambda shape: None, "psd", "takes 1 positional argument"),
        (lambda shape, n: None, "psd", "returned a NoneType"),
        (SVC(C=-1), "psd", "failed in training.*'C' parameter"),
        (SVC(), np.fft.fft, "Return real numbers"),
        (SVC(), lambda x: x.nothing, r"AttributeError.*test_custom.py, line"),
        (SVC(), lambda x: np.flatnonzero(x.real > 0), "one shape"),
        (SVC(), "mfcc", "no features 'mfcc'"),
        (SVC, "psd", "lacks its brackets"),
        (LinearRegression(), "psd", "names no classes"),
        (nn.Linear(2, 2), "psd", "already built"),
    ],
)
def test_a_model_that_fails_gives_its_cause(dataset, model, features, cause):
    with pytest.raises(InputError, match=cause):
        rotorwave.evaluate(dataset, Custom(model, features))


def test_a_model_that_does_not_convert_works_but_is_not_saved(dataset, tmp_path):
    model = make_pipeline(FunctionTransformer(np.negative), LogisticRegression())
    trained = rotorwave.train(dataset, model, settings=SMALL)
    assert trained.classify(rotorwave.open_dataset(dataset).entries[0].recording).label == "alpha"
    with pytest.raises(InputError, match="does not convert to ONNX"):
        trained.save(tmp_path / "m.rwm")
    assert not list(tmp_path.iterdir())


def test_reproduce_sets_a_model_beside_the_papers(tmp_path, monkeypatch):
    tables = [x for x in dronedetect.PROTOCOL.tables if x.name == "transfer"]
    monkeypatch.setitem(PROTOCOLS, "dronedetect", replace(dronedetect.PROTOCOL, tables=tables))
    data = miniatures.dronedetect(tmp_path / "data", runs=3)
    with pytest.warns(rotorwave.RotorwaveWarning):
        (table,) = rotorwave.reproduce(
            "dronedetect", data, Custom(LinearDiscriminantAnalysis()), out=tmp_path
        ).grids
    assert table.get("clean to wifi", "mine, grouped") is not None
    assert all(row["mine, grouped"] == row["ours, grouped"] for row in table.cells.values())
    assert "mine, grouped" in (tmp_path / "tables/transfer.tex").read_text()
