import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as reference

from fcdash.methods.prediction.metrics import (
    compute_auc,
    compute_confusion_matrix,
    compute_roc_curve,
    estimate_metrics,
)


def simulate_predictions(n_classes, seed, n=45, repeats=1):
    """Labels and rounded scores, so that there are ties."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(n) % (n_classes + 1) % n_classes)
    scores = (np.eye(n_classes)[labels] + rng.normal(size=(repeats, n, n_classes))).round(1)
    if n_classes == 2:
        scores[..., 0] = -scores[..., 1]
    return labels, scores


@given(st.integers(2, 4), st.integers(0, 1), st.integers(0, 999))
def test_metrics_equal_scikit_learn(n_classes, positive, seed):
    labels, scores = simulate_predictions(n_classes, seed)
    predicted = scores[0].argmax(axis=1)
    scored = [positive] if n_classes == 2 else range(n_classes)
    specificity = np.mean([reference.recall_score(labels != c, predicted != c) for c in scored])
    expected = {
        "accuracy": reference.accuracy_score(labels, predicted),
        "balanced_accuracy": reference.balanced_accuracy_score(labels, predicted),
        "auc": np.mean([reference.roc_auc_score(labels == c, scores[0, :, c]) for c in scored]),
        "sensitivity": np.mean(
            [reference.recall_score(labels == c, predicted == c) for c in scored]
        ),
        "precision": np.mean(
            [reference.precision_score(labels == c, predicted == c) for c in scored]
        ),
        "specificity": specificity,
        "fpr": 1 - specificity,
    }
    metrics = estimate_metrics(labels, scores, np.arange(len(labels)), positive, n_draws=5)
    assert {name: metric.value for name, metric in metrics.items()} == pytest.approx(expected)
    assert compute_auc(labels, scores[0]) == pytest.approx(expected["auc"])
    assert (
        compute_confusion_matrix(labels, scores) == reference.confusion_matrix(labels, predicted)
    ).all()


def test_the_interval_has_twice_the_binomial_variance():
    labels = np.arange(400) % 2
    predicted = np.where(np.arange(400) < 300, labels, 1 - labels)
    accuracy = estimate_metrics(labels, np.eye(2)[predicted][np.newaxis], np.arange(400))[
        "accuracy"
    ]
    half = 1.96 * np.sqrt(2 * 0.75 * 0.25 / 400)
    assert accuracy.interval == pytest.approx((0.75 - half, 0.75 + half), abs=0.006)


def test_a_perfect_score_has_the_exact_binomial_interval():
    labels = np.repeat([0, 1], [7, 3])
    metrics = estimate_metrics(labels, np.eye(2)[labels][np.newaxis], np.arange(10))
    assert metrics["accuracy"].interval == pytest.approx(binomtest(10, 10).proportion_ci())
    assert metrics["sensitivity"].interval == pytest.approx(binomtest(3, 3).proportion_ci())
    assert metrics["fpr"].interval == pytest.approx(binomtest(0, 7).proportion_ci())


def test_more_scans_of_the_same_people_and_more_repeats_do_not_narrow_the_interval():
    labels, scores = simulate_predictions(2, 0)
    people = np.arange(len(labels))
    once = estimate_metrics(labels, scores, people)["auc"]
    copied = estimate_metrics(np.tile(labels, 4), np.tile(scores, (5, 4, 1)), np.tile(people, 4))[
        "auc"
    ]
    assert copied.interval == pytest.approx(once.interval)
    assert (copied - once).interval == pytest.approx((0, 0))


def test_the_area_under_the_drawn_curve_is_the_auc():
    labels, scores = simulate_predictions(2, 1, n=120, repeats=3)
    fpr, tpr = compute_roc_curve(labels, scores, 1)
    expected = estimate_metrics(labels, scores, np.arange(120))["auc"].value
    assert np.trapezoid(tpr, fpr) == pytest.approx(expected, abs=0.003)
