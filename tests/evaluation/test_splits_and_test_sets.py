import shutil

import numpy as np
import pandas as pd
import pytest
from signals import RATE_HZ, emitter, noise, tone, write_dataset

import rotorwave
from rotorwave import InputError, RotorwaveWarning
from rotorwave.models.examples import Examples

LDA = ("--model", "psd-lda")


def label_table(folder, columns, rows_of, recordings=6):
    write_dataset(folder, recordings=recordings, duration_s=0.1)
    files = enumerate(sorted(folder.glob("*/*")))
    rows = [f"{x},{x.parent.name},{rows_of(i % recordings, x.parent.name)}" for i, x in files]
    (folder / "t.csv").write_text("\n".join([f"path,label,{columns}", *rows]))
    return folder / "t.csv"


def test_only_the_shuffled_split_rewards_recognising_a_recording():
    recordings = [noise(62_500, seed) + tone(62_500, seed / 64 - 0.47) for seed in range(60)]
    order = np.random.default_rng(0).permutation(60)
    data = {label: [recordings[x] for x in order[index::3]] for index, label in enumerate("abc")}
    grouped, shuffled = (
        rotorwave.evaluate(
            data, "psd-lda", split=split, settings={"shrinkage": 0.1}, sample_rate_hz=RATE_HZ
        )
        for split in (None, "shuffled")
    )
    low, high = grouped.by_recording.interval("accuracy")
    assert low < 1 / 3 < high
    assert shuffled.segment_accuracy > 0.9
    assert (grouped.leaks, shuffled.leaks) == (False, True)


def test_a_leak_is_named_wherever_its_score_appears(run, dataset, tmp_path):
    page = tmp_path / "r.html"
    flags = ("evaluate", dataset, *LDA, "--split", "shuffled")
    assert "LEAKS" in run(*flags, "--report", page, "--out", tmp_path).out
    assert "LEAKS" in page.read_text()
    assert run(*flags, "--json").objects[0]["leaks"] is True
    assert pd.read_parquet(tmp_path / "predictions.parquet").leaks.all()


@pytest.mark.parametrize("spelling", ["run", "leave-one-run-out", "Leave-One-Out:run", "loro"])
def test_each_run_is_left_out_once(run, tmp_path, spelling):
    table = label_table(tmp_path, "run", lambda index, _: index % 3)
    (scores,) = run(
        "evaluate", table, *LDA, "--split", spelling, "--out", tmp_path, "--json"
    ).objects
    assert (scores["split"], scores["folds"]) == ("leave-one-run-out", 3)
    splits = pd.read_parquet(tmp_path / "splits.parquet")
    own_run = splits.path.str.extract(r"g(\d)_")[0].astype(int) % 3
    assert ((own_run.astype(str) == splits.fold) == (splits.part == "test")).all()
    predictions = pd.read_parquet(tmp_path / "predictions.parquet")
    assert (predictions.label == predictions.predicted).mean() == scores["segment_accuracy"]
    np.testing.assert_allclose(predictions.filter(regex="^p_").sum(axis=1), 1)


def test_a_group_that_reaches_into_the_held_out_session_is_not_trained_on(tmp_path):
    table = label_table(tmp_path, "session,group", lambda i, x: f"{i // 2},{x}{(i + 1) // 2}")
    rotorwave.evaluate(table, "psd-lda", split="session", out=tmp_path)
    splits = pd.read_parquet(tmp_path / "splits.parquet")
    assert (splits.groupby(["fold", "group"]).part.nunique() == 1).all()


def test_the_holdout_has_its_shares_and_every_class(tmp_path):
    write_dataset(tmp_path / "data", recordings=20, duration_s=0.05)
    rotorwave.evaluate(tmp_path / "data", "psd-lda", split="holdout", out=tmp_path)
    counts = pd.read_parquet(tmp_path / "splits.parquet").groupby(["label", "part"]).size()
    assert counts.unstack().to_numpy().tolist() == [[2, 15, 3]] * 3


def test_a_network_validates_on_the_holdouts_own_part(dataset, monkeypatch):
    sizes, split = [], Examples.split
    monkeypatch.setattr(Examples, "split", lambda *x: sizes.append(split(*x)) or sizes[-1])
    scores = rotorwave.evaluate(dataset, "mlp", split="holdout", epochs=1, settings={"bins": 64})
    (fold,) = scores.division.folds
    assert sorted(sizes[0][1].groups) == sorted(scores.segment_recordings[fold.validation])
    assert len(scores.histories) == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--split", "day"), "no recording of charlie is left"),
        (("--split", "site"), "has 1 value"),
        (("--split", "weather"), "columns: day, site"),
        (("--split", "holdout", "--group", "day"), "too few groups"),
        (("--group", "site"), "are in one group"),
        (("--folds", "1"), "at least 2"),
    ],
)
def test_a_split_that_cannot_be_made_says_why(run, tmp_path, flags, cause):
    table = label_table(tmp_path, "day,site", lambda i, x: f"{i % 2 * (x != 'charlie')},roof")
    done = run("evaluate", table, *LDA, *flags)
    assert (done.status, done.out) == (2, "")
    assert cause in done.err


def test_a_class_missing_from_a_test_fold_is_noted(tmp_path):
    table = label_table(tmp_path, "day", lambda i, label: i % (2 if label == "alpha" else 3))
    scores = rotorwave.evaluate(table, "psd-lda", split="day")
    assert "no alpha to test" in scores.notes[0]
    assert scores.by_recording.by_fold("balanced_accuracy") == [1, 1, 1]


def test_slices_follow_the_columns(run, tmp_path):
    table = label_table(tmp_path, "snr_db,site", lambda i, _: f"{2 * i - 6},{'ab'[i % 2]}")
    tables = run("evaluate", table, *LDA, "--json").objects[0]["tables"]
    counts = {band: row["recordings"] for band, row in tables["by_snr"].items()}
    assert counts == {"[-10, -5)": 3, "[-5, 0)": 6, "[0, 5)": 9}
    assert list(tables["by_site"]) == ["a", "b"]


def test_models_are_compared_on_the_same_folds(run, dataset, tmp_path):
    models = (*LDA, "--model", "random-forest", "--set", "trees=5", "--set", "bins=64")
    done = run("evaluate", dataset, *models, "--out", tmp_path, "--report", tmp_path / "r.html")
    assert "latency ms" in done.out
    folds = pd.read_parquet(tmp_path / "predictions.parquet").groupby("path")
    assert (folds.fold.nunique() == 1).all()
    assert (folds.model.nunique() == 2).all()


def test_another_receivers_recordings_are_scored(tmp_path, dataset, model_file):
    other = {
        name: [rotorwave.open(emitter(truth, seed=900, rate_hz=500e3), sample_rate_hz=500e3)]
        for name, truth in [("Alpha", "alpha"), ("bravo", "charlie"), ("delta", "alpha")]
    }
    for arguments in ({"data": other, "model": model_file}, {"data": dataset, "test": other}):
        with pytest.warns(RotorwaveWarning):
            scores = rotorwave.evaluate(**arguments)
        assert scores.confusion.tolist() == [[1, 0, 0], [0, 0, 1], [0, 0, 0]]
        assert scores.balanced_accuracy == 0.5
        assert "does not know delta" in scores.notes[0]
    with pytest.raises(InputError, match="the model knows alpha"):
        rotorwave.evaluate({"delta": other["delta"]}, model_file)


def test_a_model_is_not_credited_for_its_training_data(tmp_path, dataset, model_file):
    assert rotorwave.evaluate(dataset, model_file).leaks
    shutil.copytree(dataset, tmp_path / "more")
    emitter("alpha", seed=901).tofile(tmp_path / "more/alpha/new_433.92M_250k.cf32")
    scores = rotorwave.evaluate(tmp_path / "more", model_file)
    assert (scores.leaks, scores.recordings) == (False, 1)
