"""Classifiers that weight classes equally. Labels are codes from 0, with every class present."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fcdash.methods.prediction.kernels import Kernel, centre_gram

N_NEIGHBOURS = 11
N_BAGGED_TREES = 30

# Maps a kernel, signs and weights to dual coefficients, with the shapes of `solve_svms`.
type DualSolver = Callable[[Kernel, np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class TrainingSet:
    rows: np.ndarray
    labels: np.ndarray  # per row
    costs: Sequence[float]  # in ascending order


@dataclass(frozen=True)
class LinearFit:
    """One model per cost and class. Its weights are ``coefficients @ features``."""

    coefficients: np.ndarray  # costs x classes x all scans
    scores: np.ndarray  # costs x all scans x classes


@dataclass(eq=False)
class SharedKernel:
    """A kernel whose factorisations serve every training set within `rows`."""

    kernel: Kernel  # of all scans
    rows: np.ndarray  # ascending
    n_features: int

    @cached_property
    def restricted(self) -> Kernel:
        return self.kernel.select_scans(self.rows)


def fit_linear_classifiers(
    shared: SharedKernel, sets: Sequence[TrainingSet], solve: DualSolver
) -> list[LinearFit]:
    """Fit each class against the rest, on features scaled to a total training variance of 1.

    Parameters
    ----------
    shared : SharedKernel
    sets : sequence of TrainingSet
        With equal numbers of costs.
    solve : DualSolver

    Returns
    -------
    list of LinearFit
    """
    rows = shared.rows
    class_lists = [[1] if s.labels.max() == 1 else range(s.labels.max() + 1) for s in sets]
    problems = [(s, code) for s, codes in zip(sets, class_lists, strict=True) for code in codes]
    membership = np.zeros((len(problems), 2, len(rows)))  # of the rest, and of the class
    for indicators, (training, code) in zip(membership, problems, strict=True):
        indicators[(training.labels == code) * 1, rows.searchsorted(training.rows)] = 1
    sizes = membership.sum(axis=2, keepdims=True)
    shares = (membership / sizes).mean(axis=1)[:, None]  # each class has half of the weight
    norms, similarities = _compute_similarities(shared.restricted, membership)
    variances = norms.sum(axis=1)[:, None, None] / sizes.sum(axis=1, keepdims=True)
    costs = np.array([training.costs for training, _ in problems])[..., None]
    weights = costs * shares * sizes.sum(axis=1, keepdims=True)
    weights /= np.where(variances > 0, variances, 1)
    duals = solve(shared.restricted, membership[:, 1] - membership[:, 0], weights)
    all_duals = np.zeros((*duals.shape[:2], shared.kernel.n_scans))
    all_duals[..., rows] = duals
    decisions = shared.kernel.multiply_by_gram(np.vstack(all_duals)).reshape(all_duals.shape)

    # With more features than scans, the kernel's diagonal dominates training decision values but
    # not test values, and a fitted intercept then predicts the majority class. The threshold is
    # therefore set with each diagonal entry replaced by the mean similarity to the scan's class.
    # With fewer features, a scan influences its own value only by its mean leverage.
    leverages = np.minimum(shared.n_features / sizes.sum(axis=1, keepdims=True), 1)
    corrected = decisions[..., rows] - leverages * duals * (norms - similarities)[:, None]
    thresholds = np.vecdot(shares, corrected)[..., None]
    scales = np.sqrt(np.vecdot(shares, (corrected - thresholds) ** 2))[..., None]
    scales[scales == 0] = 1  # dividing by the SD makes scores comparable across folds
    results = np.stack([all_duals, decisions - thresholds]) / scales
    fits = []
    for result in np.split(results, np.cumsum([*map(len, class_lists)])[:-1], axis=1):
        coefficients, scores = np.hstack([-result, result]) if result.shape[1] == 1 else result
        fits.append(LinearFit(coefficients.swapaxes(0, 1), scores.transpose(1, 2, 0)))
    return fits


def solve_least_squares(kernel: Kernel, signs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A `DualSolver` for weighted ridge regression of the signs, with an unpenalised intercept."""
    duals = np.zeros_like(weights)
    for index, problem_signs in enumerate(signs):
        rows = np.flatnonzero(problem_signs)
        training, values = (
            kernel.select_scans(rows),
            np.array([problem_signs[rows], np.ones(len(rows))]),
        )
        for dual, scan_weights in zip(duals[index], weights[index], strict=True):
            fitted, constant = training.solve_penalised(values, 1 / scan_weights[rows])
            dual[rows] = fitted - constant * fitted.sum() / constant.sum()
    return duals


def _compute_similarities(kernel: Kernel, membership: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each training scan's product with itself, and its mean one with the rest of its class.

    Both are of features centred on the training scans, with shape (n_problems, n_scans).
    """
    sizes, is_training = membership.sum(axis=2, keepdims=True), membership.sum(axis=1)
    uniform = is_training / sizes.sum(axis=1)
    sums = kernel.multiply_by_gram(np.vstack(membership)).reshape(membership.shape)
    means = sums.sum(axis=1) / sizes.sum(axis=1)
    norms = is_training * (kernel.diagonal - 2 * means + np.vecdot(means, uniform)[:, None])
    class_sums = sums - sizes * means[:, None]
    class_sums -= np.vecdot(class_sums, uniform[:, None])[..., None]
    similarities = membership * (class_sums - norms[:, None]) / np.maximum(sizes - 1, 1)
    return norms, similarities.sum(axis=1)


def vote_neighbours(kernel: Kernel, training: TrainingSet, test: np.ndarray) -> np.ndarray:
    """Return each class's share of the votes of the nearest training scans by cosine.

    Parameters
    ----------
    kernel : Kernel
    training : TrainingSet
    test : ndarray of shape (n_test,)

    Returns
    -------
    ndarray of shape (n_test, n_classes)
    """
    train, labels = training.rows, training.labels
    block = centre_gram(
        kernel.gram.take(np.r_[train, test], axis=0).take(train, axis=1), len(train)
    )
    # A test scan's own norm does not change the ranking of its neighbours.
    similarity = block[len(train) :] / np.sqrt(block.diagonal().clip(np.finfo(block.dtype).tiny))
    n_neighbours = min(N_NEIGHBOURS, len(labels) // 2)
    nearest = np.argsort(-similarity, axis=1, kind="stable")[:, :n_neighbours]
    votes = np.eye(labels.max() + 1)[labels[nearest]].sum(axis=1) / np.bincount(labels)
    return votes / votes.sum(axis=1, keepdims=True)


def fit_trees(features: np.ndarray, labels: np.ndarray, is_bagged: bool, seed: int) -> Any:
    """Fit one Gini tree, or `N_BAGGED_TREES` on bootstrap samples.

    Parameters
    ----------
    features : ndarray of shape (n_train, n_features)
    labels : ndarray of shape (n_train,)
    is_bagged : bool
    seed : int

    Returns
    -------
    DecisionTreeClassifier or RandomForestClassifier
    """
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.tree import DecisionTreeClassifier

    options = {"class_weight": "balanced", "max_features": None, "random_state": seed}
    if is_bagged:
        return RandomForestClassifier(N_BAGGED_TREES, **options).fit(features, labels)
    return DecisionTreeClassifier(**options).fit(features, labels)
