import csv
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest
import scipy.stats
from signals import RATE_HZ, emitter, noise

import rotorwave
from rotorwave import InputError, RotorwaveWarning
from rotorwave.evaluation.metrics import holm_adjusted, mcnemar_p, sign_flip_test
from rotorwave.evaluation.result_tables import ResultTable


@pytest.fixture(scope="module")
def close_tones():
    """Two classes that 1,024 bins tell apart and 8 bins do not."""
    tones = {
        x: np.exp(2j * np.pi * f * np.arange(25_000)) for x, f in (("a", -0.004), ("b", 0.004))
    }
    data = {
        label: [
            (0.01 * noise(25_000, 50 * ord(label) + s) + 0.001 * tone).astype(np.complex64)
            for s in range(20)
        ]
        for label, tone in tones.items()
    }
    return rotorwave.open_dataset(data, sample_rate_hz=RATE_HZ)


def test_two_settings_of_one_model_give_a_paired_difference(close_tones):
    models = ["psd-lda,n_fft=8", "psd-lda, shrinkage=0.5"]
    coarse, fine = both = rotorwave.compare(close_tones, models)
    assert (coarse.invocation.settings["n_fft"], fine.invocation.settings["shrinkage"]) == (8, 0.5)
    (pair,) = both.differences
    assert both.winner == pair.first == "psd-lda,shrinkage=0.5"
    assert pair.difference == pytest.approx(fine.balanced_accuracy - coarse.balanced_accuracy)
    assert 0 < pair.low < pair.difference < pair.high
    exact_p = mcnemar_p(fine.by_recording.right, coarse.by_recording.right)
    assert pair.p == pytest.approx(exact_p, abs=0.001)
    assert "wins" in repr(both)


def test_recordings_of_one_group_count_once(close_tones):
    entries = [replace(x, group=f"day {row % 4}") for row, x in enumerate(close_tones)]
    models = ["psd-lda,n_fft=8", "psd-lda,shrinkage=0.5"]
    both = rotorwave.compare(replace(close_tones, entries=entries), models, folds=4)
    assert both.differences[0].p > 0.12
    assert both.winner is None
    assert both.verdict.startswith("No clear winner")


def test_the_tests_agree_with_scipy():
    differences = np.random.default_rng(0).normal(0.1, 0.2, 12)
    exact = scipy.stats.permutation_test([differences], np.sum, permutation_type="samples")
    weights = np.full(12, 1 / 12)
    p, *ends = sign_flip_test(differences * weights, weights)
    assert p == pytest.approx(exact.pvalue, abs=0.005)
    for end in ends:
        shifted = scipy.stats.permutation_test(
            [differences - end], np.sum, permutation_type="samples"
        )
        assert shifted.pvalue == pytest.approx(0.05, abs=0.004)
    assert sign_flip_test(np.zeros(5), np.full(5, 0.2)) == (1, -1, 1)
    np.testing.assert_allclose(holm_adjusted(np.array([0.04, 0.01, 0.03])), [0.06, 0.03, 0.06])


def test_each_repeat_is_the_evaluation_from_its_seed(close_tones, tmp_path):
    (scores,) = one = rotorwave.compare(
        close_tones, ["psd-lda,n_fft=8"], seeds=3, seed=4, out=tmp_path
    )
    alone = [rotorwave.evaluate(close_tones, "psd-lda,n_fft=8", seed=s) for s in (4, 5, 6)]
    assert [run.predictions for run in scores.runs] == [run.predictions for run in alone]
    accuracies = [run.balanced_accuracy for run in alone]
    (row,) = csv.DictReader((tmp_path / "tables/comparison.csv").read_text().splitlines())
    assert float(row["balanced_accuracy"]) == pytest.approx(np.mean(accuracies))
    assert float(row["SD_over_seeds"]) == pytest.approx(np.std(accuracies, ddof=1))
    assert "mean of 3 seeds" in one.table.title
    assert set(pq.read_table(tmp_path / "predictions.parquet")["seed"].to_pylist()) == {4, 5, 6}


def test_the_command_repeats_on_a_test_set_and_names_no_winner_of_a_tie(run, dataset, tmp_path):
    for index, label in enumerate(("alpha", "bravo", "charlie")):
        (tmp_path / label).mkdir()
        emitter(label, seed=900 + index).tofile(tmp_path / label / "x_433.92M_250k.cf32")
    flags = ["--model", "psd-lda,n_fft=32", "--model", "psd-lda,n_fft=16", "--seeds", 2]
    first, _ = run("evaluate", dataset, "--test", tmp_path, *flags, "--json").objects
    assert list(first["tables"]["by_seed"]) == ["0", "1"]
    assert (first["winner"], first["differences"][0]["p"]) == (None, 1)
    assert "No winner" in run("evaluate", dataset, *flags).out


def test_a_result_says_how_it_was_asked_for(dataset):
    with pytest.warns(RotorwaveWarning):
        scores = rotorwave.evaluate(
            dataset, "psd-lda", where="label!=charlie", settings={"masking": 1}, folds=11, seed=3
        )
    asked = {("--where", "label!=charlie"), ("--set", "masking=on"), ("--seed", "3")}
    assert asked < set(scores.invocation.flags)
    assert "only 10 groups" in scores.to_json()["warnings"][0]
    assert f"{scores.balanced_accuracy:.3f}" in repr(scores)


def test_the_most_confused_pairs_are_the_matrix_off_its_diagonal(close_tones):
    scores = rotorwave.evaluate(close_tones, "psd-lda,n_fft=8")
    counts = {row: cells["recordings"] for row, cells in scores.confused_pairs().cells.items()}
    assert counts == {
        "a named as b": scores.confusion[0, 1],
        "b named as a": scores.confusion[1, 0],
    }
    assert list(counts.values()) == sorted(counts.values(), reverse=True)


@pytest.mark.parametrize(("only", "verdict"), [("cka", "No study ran"), ("leak", "only measure")])
def test_an_audit_that_looked_for_no_fault_gives_no_clean_bill(run, dataset, only, verdict):
    said = run("audit", dataset, "--model", "psd-lda,n_fft=16", "--only", only).out
    assert verdict in said
    assert "found a fault" not in said


def test_names_stay_text_in_csv_and_latex():
    cells = {"=cmd()": {"a_b": -0.25}, r"[50% \input{x}, R&D": {"a_b": None}}
    table = ResultTable("t", "#1", "Class", cells)
    assert list(csv.reader(table.to_csv().splitlines()))[1:] == [
        ["'=cmd()", "-0.25"],
        [r"[50% \input{x}, R&D", ""],
    ]
    assert r"{[}50\% \textbackslash{}input\{x\}, R\&D & -- \\" in table.to_latex().splitlines()
    assert r"\caption{\#1}" in table.to_latex()


def test_a_setting_of_another_model_or_repeats_of_a_saved_one_are_refused(dataset, model_file):
    with pytest.raises(InputError, match="no setting 'trees'"):
        rotorwave.compare(dataset, ["psd-lda,trees=3", "psd-xgboost"])
    with pytest.raises(InputError, match="--seeds is 2"):
        rotorwave.evaluate(dataset, model_file, seeds=2)
