from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from fcdash.methods.prediction.folds import Fold
from fcdash.methods.states.nested import search_fold
from fcdash.methods.states.subsets import (
    StateRegression,
    enumerate_subsets,
    search_exhaustively,
    search_greedily,
    search_subsets,
)
from fcdash.methods.states.svm import SvmProblem, compute_svm_decisions
from fcdash.methods.states.windows import WindowSample


def make_linear_svc():
    return LinearSVC(class_weight="balanced", dual=False, tol=1e-12, max_iter=10_000)


def make_problem(train, labels, test, maps):
    """Model m is an ordinary SVM on `features @ maps[m]`."""
    penalties = np.eye(len(maps)).repeat(maps.shape[1], axis=0)
    return SvmProblem(train, labels, test, np.vstack(np.linalg.inv(maps)), penalties)


@given(st.integers(0, 999), st.integers(6, 80), st.sampled_from([0, 1, 20]), st.integers(2, 3))
def test_the_batched_svm_equals_linear_svc(seed, n_scans, separation, n_classes):
    rng = np.random.default_rng(seed)
    labels = np.r_[np.arange(n_classes), rng.integers(n_classes, size=n_scans - n_classes)]
    train = rng.normal(size=(n_scans, 4)) + separation * np.eye(4)[labels]
    test, maps = rng.normal(size=(9, 4)), rng.normal(size=(3, 4, 4))
    problems = [make_problem(train[:count], labels[:count], test, maps) for count in (n_scans, 4)]
    for problem, decisions in zip(problems, compute_svm_decisions(problems), strict=True):
        for actual, feature_map in zip(decisions, maps, strict=True):
            expected = OneVsRestClassifier(make_linear_svc())
            expected.fit(problem.train @ feature_map, problem.labels)
            np.testing.assert_allclose(
                actual[:, 1] if n_classes == 2 else actual,
                expected.decision_function(test @ feature_map),
                atol=1e-4,
            )


@given(st.integers(0, 999), st.sampled_from([0, 1, 20]))
def test_a_warm_start_from_another_problem_changes_nothing(seed, separation):
    rng, labels, warm_start = np.random.default_rng(seed), np.arange(40) % 2, {}
    test, maps = rng.normal(size=(9, 4)), rng.normal(size=(3, 4, 4))
    for sign in 1, 1, -1:
        train = rng.normal(size=(40, 4)) + sign * separation * np.eye(4)[labels]
        [decisions] = compute_svm_decisions([make_problem(train, labels, test, maps)], warm_start)
        expected = [
            make_linear_svc().fit(train @ m, labels).decision_function(test @ m) for m in maps
        ]
        np.testing.assert_allclose(decisions[..., 1], expected, atol=1e-4)


def test_mean_betas_and_decisions_equal_window_by_window_least_squares():
    rng = np.random.default_rng(0)
    labels, train, test = np.arange(40) % 2, np.arange(30), np.arange(30, 40)
    centroids = rng.normal(size=50) + 0.05 * rng.normal(size=(6, 50))  # alike, as real states are
    windows = rng.normal(size=(40, 12, 50)) + centroids[3 * labels, None]
    regression, subsets = (
        StateRegression.from_centroids(windows.mean(axis=1), centroids),
        enumerate_subsets(2, 3),
    )
    [decisions] = compute_svm_decisions(
        [regression.build_problem(subsets, train, labels[train], test)]
    )
    all_betas = regression.compute_betas(subsets, regression.products).T
    for subset, actual_betas, actual in zip(subsets, all_betas, decisions, strict=True):
        betas = [np.linalg.lstsq(centroids[subset].T, scan.T)[0].mean(axis=1) for scan in windows]
        np.testing.assert_allclose(actual_betas[:, subset], betas, atol=1e-7)
        expected = make_pipeline(StandardScaler(), make_linear_svc()).fit(betas[:30], labels[train])
        np.testing.assert_allclose(actual[:, 1], expected.decision_function(betas[30:]), atol=1e-5)


def test_coinciding_and_empty_states_do_no_harm():
    rng = np.random.default_rng(0)
    labels, scans = np.arange(20) % 2, np.arange(20)
    centroids = np.array([[1, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 0]])
    regression = StateRegression.from_centroids(
        np.eye(3)[labels] + rng.normal(0, 0.05, (20, 3)), centroids
    )
    problem = regression.build_problem(enumerate_subsets(2, 2), scans, labels, scans)
    [decisions] = compute_svm_decisions([problem])
    assert (decisions.argmax(axis=-1) == labels).all()


@given(st.integers(0, 999), st.integers(6, 30), st.sampled_from([1e-3, 1, 1e3]))
def test_a_repeated_state_shares_its_beta_with_its_copy(seed, n_scans, scale):
    rng, labels, scans = np.random.default_rng(seed), np.arange(n_scans) % 2, np.arange(n_scans)
    centroids = scale * (rng.normal(size=40) + 0.3 * rng.normal(size=(7, 40)))[[0, *range(7)]]
    means = centroids[4 * labels] + scale * rng.normal(size=(n_scans, 40))
    regression = StateRegression.from_centroids(means, centroids)
    problem = regression.build_problem(np.ones((1, 8), bool), scans, labels, scans)
    betas = StandardScaler().fit_transform(np.linalg.lstsq(centroids.T, means.T)[0].T)
    expected = make_linear_svc().fit(betas, labels).decision_function(betas)
    np.testing.assert_allclose(compute_svm_decisions([problem])[0][0, :, 1], expected, atol=1e-3)


def test_every_subset_keeps_a_state_of_each_group():
    subsets = enumerate_subsets(2, 5)
    assert len(np.unique(subsets, axis=0)) == len(subsets) == 961
    assert subsets.reshape(-1, 2, 5).any(axis=2).all()


def test_greedy_equals_exhaustive_when_states_add_up():
    values = np.array([3, -1, 2, -4, -2, -3, -0.5, -5])
    greedy, exhaustive = (
        search(lambda subsets: subsets @ values, 2, 4)
        for search in (search_greedily, search_exhaustively)
    )
    np.testing.assert_array_equal(greedy.subsets, exhaustive.subsets)
    assert np.flatnonzero(greedy.subsets[greedy.merits.argmax()]).tolist() == [0, 2, 6]


@pytest.mark.parametrize(("order", "max_batch_size"), [(6, 3969), (7, 14), (10, 20)])
def test_high_orders_are_searched_greedily(order, max_batch_size):
    batches = []
    search_subsets(lambda subsets: batches.append(len(subsets)) or subsets.sum(axis=1), 2, order)
    assert max(batches) == max_batch_size


def search_noise_fold(rng, is_perturbed=False, has_gram=False):
    windows = rng.normal(size=(60, 10, 400)).astype(np.float32) + rng.normal(size=(60, 1, 400))
    labels, fold = np.arange(60) % 2, Fold(0, 0, np.arange(48), np.arange(48, 60))
    if is_perturbed:
        labels[48:], windows[49:] = 1 - labels[48:], 5
    sample = WindowSample(windows.reshape(600, -1).astype(np.float32), np.arange(60).repeat(10))
    if has_gram:
        sample = replace(sample, gram=sample.windows @ sample.windows.T)
    return search_fold(sample, windows.mean(axis=1), labels, np.arange(60), fold, [3], 0)[0]


@pytest.mark.parametrize("has_gram", [False, True])
def test_nothing_about_the_test_scans_reaches_the_selection(has_gram):
    original, perturbed = (
        search_noise_fold(np.random.default_rng(0), is_perturbed, has_gram)
        for is_perturbed in (False, True)
    )
    np.testing.assert_array_equal(original.centroids, perturbed.centroids)
    np.testing.assert_array_equal(original.subsets, perturbed.subsets)
    np.testing.assert_allclose(original.scores[:, 0], perturbed.scores[:, 0])


def test_the_inner_loop_does_not_score_scans_that_formed_its_centroids():
    """If it did, all the states would score 100% on this noise."""
    merits = [search_noise_fold(np.random.default_rng(seed)).merits[-1] for seed in range(8)]
    assert np.mean(merits) == pytest.approx(0.5, abs=0.08)
