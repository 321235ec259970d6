"""Thousands of small linear SVMs, solved as one batch.

The models of a problem share its features and differ in their penalties. They are the last axis of
most arrays, so that each step is one vectorised operation.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from fcdash.methods.prediction.interior_point import ConvergenceError

MAX_ITERATIONS = 200
MAX_BACKTRACKS, BACKTRACK_FACTOR = 30, 0.3
MAX_BATCH_SLACKS = 600_000  # scans x models x problems; a batch iterates until all have converged
LOSS_ROUNDING = 1e-5  # relative; the sums over scans are in single precision
JITTER = 1e-13  # relative to the diagonal; keeps the Hessian of identical features definite

type WarmStart = dict[int, np.ndarray]  # class -> the weights of each model


@dataclass(frozen=True)
class SvmProblem:
    """For model m, ``penalties[:, m] @ (directions @ w)**2`` replaces the usual ``w @ w``."""

    train: np.ndarray  # scans x features
    labels: np.ndarray  # codes from 0, with every class present
    test: np.ndarray  # scans x features
    directions: np.ndarray  # directions x features
    penalties: np.ndarray  # directions x models


def compute_svm_decisions(
    problems: Sequence[SvmProblem], warm_start: WarmStart | None = None
) -> list[np.ndarray]:
    """Fit ``LinearSVC(class_weight="balanced")`` for each model of each problem.

    Parameters
    ----------
    problems : sequence of SvmProblem
        They may differ in their numbers of scans, but in no other dimension.
    warm_start : dict, optional
        Holds the weights from one call to the next, which halves the iterations if the problems
        are similar. The optimum is unique, so it does not change the result.

    Returns
    -------
    list of ndarray of shape (n_models, n_test, n_classes)
        Decision values, each class against the rest.
    """
    # As in liblinear, the intercept is the weight of an extra constant feature.
    directions = _extend_diagonal(np.array([problem.directions for problem in problems]))
    penalties = np.array([np.insert(p.penalties, len(p.penalties), 1, axis=0) for p in problems])
    cold_start = np.zeros((directions.shape[2], 1))  # all models share their first active set
    warm_start, n_classes = {} if warm_start is None else warm_start, problems[0].labels.max() + 1
    class_weights = []
    for label in [1] if n_classes == 2 else range(n_classes):
        rows = np.zeros((len(problems), max(len(p.labels) for p in problems), len(cold_start) + 1))
        for padded, problem in zip(rows, problems, strict=True):
            padded[: len(problem.labels)] = _build_slack_rows(problem, label)
        initial = warm_start.get(label, cold_start)[None].repeat(len(rows), axis=0)
        size = max(1, MAX_BATCH_SLACKS // (rows.shape[1] * penalties.shape[2]))
        batches = [slice(start, start + size) for start in range(0, len(rows), size)]
        solutions = [
            _minimise_squared_hinge(
                rows[batch], directions[batch], penalties[batch], initial[batch]
            )
            for batch in batches
        ]
        class_weights.append(np.concatenate(solutions))
        warm_start[label] = class_weights[-1][0]
    if n_classes == 2:
        class_weights.insert(0, -class_weights[0])
    return [
        # With the models innermost in memory, operations across scans and classes are fast.
        (np.column_stack([problem.test, np.ones(len(problem.test))]) @ weights).T
        for problem, weights in zip(problems, np.stack(class_weights, axis=1), strict=True)
    ]


def solve_positive_definite(systems: np.ndarray) -> np.ndarray:
    """Solve many small systems by Cholesky factorisation, overwriting them.

    Parameters
    ----------
    systems : ndarray of shape (size, size + n_columns, ...)
        Each matrix, of which only the upper triangle is read, and then its right-hand sides.

    Returns
    -------
    ndarray of shape (size, n_columns, ...)
    """
    size = len(systems)
    for index in range(size):
        row, above = systems[index, index:], systems[:index, index:]
        row -= np.einsum("ij...,i...->j...", above, above[:, 0])
        row /= np.sqrt(row[0])
    solutions = systems[:, size:].copy()
    for index in reversed(range(size)):
        solutions[index] /= systems[index, index]
        solutions[:index] -= systems[:index, index, None] * solutions[index]
    return solutions


def _build_slack_rows(problem: SvmProblem, label: int) -> np.ndarray:
    """Return the rows whose product with (weights, intercept, 1) is each scan's weighted slack."""
    is_member = (problem.labels == label).astype(int)
    costs = (len(is_member) / (2 * np.bincount(is_member)))[is_member]
    signs = 1 - 2 * is_member
    rows = np.column_stack([problem.train * signs[:, None], signs, np.ones(len(signs))])
    return rows * np.sqrt(costs)[:, None]


def _minimise_squared_hinge(
    rows: np.ndarray, directions: np.ndarray, penalties: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Minimise ``penalty / 2 + |max(0, rows @ (w, 1))|^2`` from problems x size x models `weights`.

    The loss is quadratic for a fixed active set (the scans inside the margin), so a Newton step
    that leaves the set unchanged is exact. One product gives the Hessians of all models.
    `weights` may have one column for all models.
    """
    # Sums over scans are accurate in single precision only in an orthonormal basis.
    size, (basis, loadings) = weights.shape[1], np.linalg.qr(rows[..., :-1])
    rows = np.dstack([basis, rows[..., -1]]).astype(np.float32)
    first, second = _list_upper_cells(rows.shape[2], rows.shape[2])
    terms = rows[..., first] * rows[..., second]
    cells, to_cells = _list_upper_cells(size, size + 1), _build_system_map(loadings, directions)

    def compute_losses(penalties: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the loss of each model, and the active sets as problems x models x scans."""
        vectors = np.ones((len(rows), rows.shape[2], weights.shape[2]), np.float32)
        vectors[:, :-1] = loadings @ weights
        slacks = vectors.mT @ rows.mT
        is_active = slacks > 0
        slacks.clip(0, np.inf, out=slacks)  # `maximum` is slower
        penalty = (penalties * (directions @ weights) ** 2).sum(axis=1)
        return penalty / 2 + np.vecdot(slacks, slacks), is_active

    pending = np.arange(penalties.shape[2])
    solutions = np.empty((len(rows), size, len(pending)))
    loss, is_active = compute_losses(penalties, weights)
    for _ in range(MAX_ITERATIONS):
        scans = np.flatnonzero(is_active.any(axis=(0, 1)))
        if 2 * len(scans) < rows.shape[1]:  # as when the classes are separable
            sums = is_active.take(scans, axis=2).astype(np.float32) @ terms[:, scans]
        else:
            sums = is_active.astype(np.float32) @ terms
        sums = np.broadcast_to(sums, (*loss.shape, sums.shape[2]))
        systems = np.empty((size, size + 1, len(rows), len(pending)))
        systems[cells] = (to_cells @ np.hstack([sums.mT, penalties])).swapaxes(0, 1)
        new_weights = solve_positive_definite(systems)[:, 0].swapaxes(0, 1)
        solutions[..., pending] = new_weights
        new_loss, is_now_active = compute_losses(penalties, new_weights)
        has_changed = (is_now_active != is_active).any(axis=2)
        for _ in range(MAX_BACKTRACKS):  # without backtracking, Newton's method may cycle
            if not (is_worse := has_changed & (new_loss > loss * (1 + LOSS_ROUNDING))).any():
                break
            new_weights += is_worse[:, None] * (1 - BACKTRACK_FACTOR) * (weights - new_weights)
            models = is_worse.any(axis=0)
            new_loss[:, models], is_now_active[:, models] = compute_losses(
                penalties[..., models], new_weights[..., models]
            )
        # At the optimum, rounding alone can change the set.
        if not (models := (has_changed & (new_loss < loss)).any(axis=0)).any():
            return solutions
        pending, loss, is_active = pending[models], new_loss[:, models], is_now_active[:, models]
        penalties, weights = (x.compress(models, axis=2) for x in (penalties, new_weights))
    raise ConvergenceError(f"{len(pending)} SVMs did not converge in {MAX_ITERATIONS} iterations.")


def _build_system_map(loadings: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Return each problem's linear map from a model's moments and penalties to its Newton system.

    A system is the Hessian beside its right-hand side; the map gives its upper cells.
    """
    size, columns = loadings.shape[2], _extend_diagonal(loadings).mT
    i, j = _list_upper_cells(size, size + 1)
    first, second = _list_upper_cells(columns.shape[2], columns.shape[2])
    left, right = columns[:, i], columns[:, j]
    moments = left[..., first] * right[..., second] + left[..., second] * right[..., first]
    moments *= (2 - (first == second)) * np.where(j == size, -1, 1)[:, None]
    padded = np.pad(directions, [(0, 0), (0, 0), (0, 1)]).mT
    maps = np.concatenate([moments, padded[:, i] * padded[:, j]], axis=-1)
    maps[:, i == j] *= 1 + JITTER
    return maps


def _extend_diagonal(matrices: np.ndarray) -> np.ndarray:
    """Append a row and a column of the identity to each matrix."""
    extended = np.pad(matrices, [(0, 0), (0, 1), (0, 1)])
    extended[:, -1, -1] = 1
    return extended


@cache
def _list_upper_cells(row_count: int, column_count: int) -> tuple[np.ndarray, np.ndarray]:
    return np.triu_indices(row_count, m=column_count)
