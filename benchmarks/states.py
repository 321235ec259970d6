"""The subset search and the paper's whole protocol, against plain scikit-learn."""

import time

import numpy as np
from sklearn.cluster import KMeans
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import LinearSVC

import fcdash
from benchmarks.harness import Row, compare_speed, format_duration
from fcdash.datasets.demos import demo
from fcdash.datasets.simulations.switching import simulate_ground_truth
from fcdash.methods.prediction.folds import assign_stratified_folds
from fcdash.methods.states.subsets import StateRegression, enumerate_subsets
from fcdash.methods.states.svm import compute_svm_decisions
from fcdash.methods.states.windows import make_taper

ORDERS, FOLDS, REPEATS = (3, 4, 5), 5, 10


def compute_windows(series):
    upper, weights = np.triu_indices(series.shape[1], 1), make_taper(22)
    windows = []
    for start in range(len(series) - 21):
        covariance = np.cov(series[start : start + 22].T, aweights=weights)
        scale = np.sqrt(covariance.diagonal())
        windows.append(np.arctanh((covariance / np.outer(scale, scale))[upper]))
    return np.array(windows, np.float32)


def compute_baseline_decisions(means, centroids, subsets, labels, train, test):
    """Like fcdash, regress each scan's mean window rather than every window."""
    gram, products = centroids @ centroids.T, means @ centroids.T
    decisions = []
    for subset in subsets:
        betas = np.linalg.solve(gram[subset][:, subset], products[:, subset].T).T
        betas = (betas - betas[train].mean(axis=0)) / betas[train].std(axis=0)
        svm = LinearSVC(class_weight="balanced").fit(betas[train], labels[train])
        decisions.append(svm.decision_function(betas[test]))
    return np.array(decisions)


def run_baseline_fold(windows, means, labels, train, test, order):
    """Return the test accuracy of all states, and of nested and non-nested selection."""
    groups = [train[labels[train] == group] for group in (0, 1)]
    fits = [KMeans(order, random_state=0).fit(np.vstack(windows[scans])) for scans in groups]
    subsets = enumerate_subsets(2, order)

    def compute_accuracies(centroids, train, test):
        decisions = compute_baseline_decisions(
            means, centroids.astype(float), subsets, labels, train, test
        )
        return ((decisions > 0) == labels[test]).mean(axis=1)

    def compute_centroids(rows):
        for scans, fit in zip(groups, fits, strict=True):
            states = np.where(
                np.isin(scans, rows)[:, None], fit.labels_.reshape(len(scans), -1), -1
            )
            members = (states.ravel() == np.arange(order)[:, None]).astype(np.float32)
            yield members @ windows[scans].reshape(states.size, -1) / members.sum(1)[:, None]

    inner = sum(
        compute_accuracies(
            np.vstack(list(compute_centroids(train[inner_train]))),
            train[inner_train],
            train[inner_test],
        )
        for inner_train, inner_test in StratifiedKFold(3).split(train, labels[train])
    )
    outer = compute_accuracies(np.vstack([fit.cluster_centers_ for fit in fits]), train, test)
    return outer[0], outer[inner.argmax()], outer.max()


def measure_rows():
    ground_truth = simulate_ground_truth()
    labels, scans = (ground_truth.diagnosis == "Patient").astype(int), np.arange(314)
    start = time.perf_counter()
    windows = np.array([compute_windows(series) for series in ground_truth.series])
    means = windows.mean(axis=1, dtype=float)
    windowing = time.perf_counter() - start

    [assignment] = assign_stratified_folds(labels, scans, FOLDS, sites=None)
    train, test, subsets = scans[assignment > 0], scans[assignment == 0], enumerate_subsets(2, 5)
    fits = (KMeans(5, random_state=0).fit(np.vstack(windows[labels == g, ::5])) for g in (0, 1))
    centroids = np.vstack([fit.cluster_centers_ for fit in fits]).astype(float)
    yield compare_speed(
        "961 state subsets, against a `LinearSVC` loop",
        lambda: compute_svm_decisions(
            [
                StateRegression.from_centroids(means, centroids).build_problem(
                    subsets, train, labels[train], test
                )
            ]
        )[0][..., 1],
        lambda: compute_baseline_decisions(means, centroids, subsets, labels, train, test),
        goal=10,
        check=lambda actual, expected: np.testing.assert_allclose(actual, expected, atol=0.02),
    )

    study = demo("switching")
    start = time.perf_counter()
    result = fcdash.classify_states(study, orders=ORDERS, folds=FOLDS, repeats=REPEATS)
    seconds = time.perf_counter() - start

    start = time.perf_counter()
    folds = [(scans[assignment != fold], scans[assignment == fold]) for fold in range(FOLDS)]
    accuracies = [
        [run_baseline_fold(windows, means, labels, *fold, k) for fold in folds] for k in ORDERS
    ]
    baseline_seconds = windowing + REPEATS * (time.perf_counter() - start)
    # k-means starts differ, so the accuracies can agree only as closely as two repeats do.
    accuracy = result.tables["scores"].groupby("features")["accuracy"].mean()
    compared = accuracy[["all states", "best subset", "as published"]]
    np.testing.assert_allclose(compared, np.mean(accuracies, axis=(0, 1)), atol=0.03)
    yield Row(
        "The subset protocol: 314 scans, orders 3 to 5, 5 folds x 10 repeats "
        "(scikit-learn: one repeat x 10, without the static and permuted runs)",
        format_duration(seconds),
        format_duration(baseline_seconds),
        f"{baseline_seconds / seconds:.1f}x",
        "3x",
        baseline_seconds / seconds >= 3,
    )
