"""One fold of the subset search: states, subset and SVM all come from the training scans."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, batched, pairwise

import numpy as np

from fcdash.methods.prediction.folds import Fold, build_inner_folds
from fcdash.methods.states.kmeans import (
    CentroidInitializer,
    encode_membership,
    fit_means,
    sum_weighted_rows,
)
from fcdash.methods.states.solutions import match_centroids
from fcdash.methods.states.span import fit_kernel_means
from fcdash.methods.states.subsets import BestSubsets, StateRegression, search_subsets
from fcdash.methods.states.svm import WarmStart, compute_svm_decisions
from fcdash.methods.states.windows import WindowSample

HINGE_WEIGHT = 1e-6  # breaks ties in balanced accuracy, and cannot outweigh one correct scan


@dataclass(frozen=True)
class FoldSearchResult:
    """The search at one model order. Sizes run from one state per group up to all states."""

    centroids: np.ndarray  # states x edges, in group order
    subsets: np.ndarray  # sizes x states: the inner loop's best subset of each size
    merits: np.ndarray  # their balanced accuracy in the inner loop
    scores: np.ndarray  # sizes x test scans x classes
    non_nested_merits: np.ndarray  # per size, the best test accuracy of any subset
    non_nested_scores: np.ndarray  # those subsets' scores


def fit_group_states(
    sample: WindowSample, labels: np.ndarray, orders: Sequence[int], seed: int
) -> list[np.ndarray]:
    """Run k-means within each group of all scans, and number states after the first group's.

    Parameters
    ----------
    sample : WindowSample
    labels : ndarray of shape (n_scans,)
    orders : sequence of int
        The numbers of states per group.
    seed : int

    Returns
    -------
    list of ndarray of shape (n_groups * order, n_edges)
    """
    pooled_centroids = []
    for (centroids,) in _fit_centroids(sample, labels, [np.arange(len(labels))], orders, seed):
        groups = np.split(centroids, labels.max() + 1)
        pooled_centroids.append(np.vstack([g[match_centroids(groups[0], g)] for g in groups]))
    return pooled_centroids


def search_fold(
    sample: WindowSample,
    mean_windows: np.ndarray,
    labels: np.ndarray,
    units: np.ndarray,
    fold: Fold,
    orders: Sequence[int],
    seed: int,
    is_nested: bool = True,
    adjust: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> list[FoldSearchResult]:
    """Fit states, search their subsets in an inner loop, and score `fold.test`.

    Parameters
    ----------
    sample : WindowSample
    mean_windows : ndarray of shape (n_scans, n_edges)
    labels, units : ndarray of shape (n_scans,)
        The labels of `fold.test` affect the non-nested results alone.
    fold : Fold
    orders : sequence of int
    seed : int
    is_nested : bool
        If False, the inner loop is skipped, and its results have no sizes.
    adjust : callable
        A linear map across the scans of `mean_windows`, such as covariate removal. It is applied
        to their products with the centroids, which are far fewer than the edges.

    Returns
    -------
    list of FoldSearchResult
        One for each order.
    """
    train_labels, n_groups = labels[fold.train], labels.max() + 1
    inner_folds = build_inner_folds(train_labels, units[fold.train], seed) if is_nested else []
    inner_splits = [(fold.train[inner.train], fold.train[inner.test]) for inner in inner_folds]
    scan_sets = [fold.train, *(train for train, _ in inner_splits)]

    centroids = _fit_centroids(sample, labels, scan_sets, orders, seed)
    centroid_sets = [centroid_set for by_rows in centroids for centroid_set in by_rows]
    pooled = StateRegression.from_centroids(mean_windows, np.vstack(centroid_sets))
    pooled = replace(pooled, products=adjust(pooled.products))
    bounds = pairwise(accumulate(map(len, centroid_sets), initial=0))
    regressions = batched(
        (pooled.select_states(slice(*pair)) for pair in bounds), len(scan_sets), strict=True
    )

    def search_order(
        order: int, centroid_sets: np.ndarray, regressions: Sequence[StateRegression]
    ) -> FoldSearchResult:
        warm_starts: dict[bytes, WarmStart] = defaultdict(dict)  # by subsets
        test_scores: dict[bytes, np.ndarray] = {}  # by subset

        def compute_inner_merits(subsets: np.ndarray) -> np.ndarray:
            problems = [
                regression.build_problem(subsets, train, labels[train], test)
                for regression, (train, test) in zip(regressions[1:], inner_splits, strict=True)
            ]
            decisions = compute_svm_decisions(problems, warm_starts[subsets.tobytes()])
            pairs = zip(decisions, inner_splits, strict=True)
            return np.mean([_compute_merits(x, labels[test]) for x, (_, test) in pairs], axis=0)

        def compute_test_accuracies(subsets: np.ndarray) -> np.ndarray:
            problem = regressions[0].build_problem(subsets, fold.train, train_labels, fold.test)
            (scores,) = compute_svm_decisions([problem], warm_starts[subsets.tobytes()])
            test_scores.update(zip(map(bytes, subsets), scores, strict=True))
            return _compare_scores(scores, labels[fold.test])[1].mean(axis=1)

        non_nested = search_subsets(compute_test_accuracies, n_groups, order)
        best = BestSubsets(non_nested.subsets[:0], non_nested.merits[:0])
        if is_nested:
            best = search_subsets(compute_inner_merits, n_groups, order)
        if not all(bytes(subset) in test_scores for subset in best.subsets):  # if greedy
            compute_test_accuracies(best.subsets)
        scores = np.array([test_scores[bytes(s)] for s in (*best.subsets, *non_nested.subsets)])
        return FoldSearchResult(
            centroids=centroid_sets[0],
            subsets=best.subsets,
            merits=best.merits,
            scores=scores[: len(best.subsets)],
            non_nested_merits=non_nested.merits,
            non_nested_scores=scores[len(best.subsets) :],
        )

    return [*map(search_order, orders, centroids, regressions, strict=True)]


def _fit_centroids(
    sample: WindowSample,
    labels: np.ndarray,
    scan_sets: Sequence[np.ndarray],
    orders: Sequence[int],
    seed: int,
) -> list[np.ndarray]:
    """Cluster the first set of scans; return, per order, sets x states x edges of state means.

    A scan resembles centroids that include its windows, so an inner loop that scored such scans
    would favour the subsets that overfit most. Averaging each state again over the inner training
    scans prevents that, and keeps the states aligned across inner folds.
    """
    group_means, is_in_set = [], np.array([np.isin(sample.scan, scans) for scans in scan_sets])
    for group in range(labels.max() + 1):
        members = np.flatnonzero(is_in_set[0] & (labels[sample.scan] == group))
        rng = np.random.default_rng([seed, group])
        if sample.gram is None:
            windows = sample.windows[members]
            partitions = fit_means(
                windows, CentroidInitializer(windows, rng).make_centroids(orders)
            )
            states = [partition.states for partition in partitions]
        else:
            states = fit_kernel_means(sample.gram[members].take(members, axis=1), orders, rng)
        is_in_state = np.vstack([*map(encode_membership, states, orders, strict=True)])
        weights = is_in_set[:, None, members] * is_in_state
        weights /= weights.sum(axis=-1, keepdims=True).clip(1)
        means = sum_weighted_rows(np.vstack(weights), members, sample.windows)
        group_means.append(
            np.split(means.reshape(*weights.shape[:2], -1), np.cumsum(orders)[:-1], axis=1)
        )
    return [np.concatenate(means, axis=1) for means in zip(*group_means, strict=True)]


def _compute_merits(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return each subset's balanced accuracy, less a small multiple of its hinge loss."""
    weights = 1 / np.bincount(labels)[labels]
    true_scores, is_correct = _compare_scores(scores, labels)
    hinge_loss = (1 - true_scores).clip(0, 2)
    return (is_correct @ weights - HINGE_WEIGHT * (hinge_loss @ weights)) / weights.sum()


def _compare_scores(scores: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each subset's scores for the true classes, and whether they beat all others."""
    true_scores = scores.T[labels, np.arange(len(labels))]
    return true_scores.T, (true_scores <= scores.T).sum(axis=0, dtype=np.int8).T == 1
