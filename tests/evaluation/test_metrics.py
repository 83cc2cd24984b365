import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from rotorwave.evaluation.metrics import MICRO, Scores, mcnemar_p


def scores_of(truth, probabilities, groups=None):
    groups = np.arange(len(truth)) if groups is None else groups
    return Scores(truth, probabilities, groups, groups % 5)


def guesses(count, classes, seed, skill=1.0):
    rng = np.random.default_rng(seed)
    truth = rng.choice(classes, count, p=np.arange(1, classes + 1) / sum(range(classes + 1)))
    weights = np.exp(rng.normal(size=(count, classes)) + skill * np.eye(classes)[truth])
    return truth, weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("classes", [2, 5])
def test_every_metric_agrees_with_scikit_learn(classes):
    truth, probabilities = guesses(400, classes, seed=classes)
    scores, is_class = scores_of(truth, probabilities), np.eye(classes)[truth]
    for average in ("macro", "weighted"):
        theirs = metrics.precision_recall_fscore_support(truth, scores.predicted, average=average)
        ours = [scores.average(x, weighted=average != "macro") for x in scores.by_class.values()]
        np.testing.assert_allclose(ours, theirs[:3])
    aucs = [scores.auc(target) for target in range(classes)]
    np.testing.assert_allclose(aucs, metrics.roc_auc_score(is_class, probabilities, average=None))
    micro = metrics.roc_auc_score(is_class, probabilities, average="micro")
    assert scores.auc(MICRO) == pytest.approx(micro)
    assert scores.brier_score == pytest.approx(np.square(probabilities - is_class).sum(1).mean())


def test_the_published_dronerf_predictions(real_data):
    table = pd.read_parquet(real_data / "tables/dronerf-dnn-predictions.parquet")
    scores = scores_of(table["label"].to_numpy(int), table.filter(regex=r"\d$").to_numpy(float))
    macro = [scores.average(x, weighted=False) for x in scores.by_class.values()]
    assert np.round([scores.accuracy, *macro], 4).tolist() == [0.8439, 0.9112, 0.7657, 0.7904]


def test_the_interval_counts_groups_and_not_their_segments():
    truth, probabilities = guesses(100, 3, seed=0)
    repeated = np.repeat(np.arange(100), 50)
    few = scores_of(truth, probabilities)
    many = scores_of(truth[repeated], probabilities[repeated], repeated)
    exact = stats.binomtest(int(few.right.sum()), 100).proportion_ci(method="wilson")
    np.testing.assert_allclose(many.interval("accuracy"), exact, atol=0.02)


def test_a_perfect_score_on_few_groups_keeps_its_doubt():
    truth = np.arange(10) % 2
    exact = stats.binomtest(10, 10).proportion_ci()
    assert scores_of(truth, np.eye(2)[truth]).interval("accuracy") == pytest.approx(exact)


def test_calibration_error_tells_honest_confidence_from_boasting():
    truth, probabilities = guesses(20_000, 2, seed=1)
    honest = probabilities * [1, 2] / (probabilities @ [1, 2])[:, None]
    assert scores_of(truth, honest).calibration_error < 0.015
    boasting = scores_of(truth, honest.round())
    assert boasting.calibration_error == pytest.approx(1 - boasting.accuracy)


def test_guessing_is_about_one_sigma_from_chance():
    sigmas = [scores_of(*guesses(60, 4, seed, skill=0)).sigmas_above_chance for seed in range(300)]
    assert abs(np.mean(sigmas)) < 0.2
    assert 0.85 < np.std(sigmas) < 1.15


def test_mcnemar_is_the_exact_binomial_test():
    first = np.array([True] * 9 + [False] * 2 + [True] * 30)
    second = np.array([False] * 9 + [True] * 2 + [True] * 30)
    assert mcnemar_p(first, second) == pytest.approx(stats.binomtest(2, 11).pvalue)
    assert mcnemar_p(first, first) == 1
