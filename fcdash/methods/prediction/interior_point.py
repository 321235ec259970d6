"""A linear SVM solver for many scans of few features, where libsvm converges slowly."""

import numpy as np

MAX_ITERATIONS = 200
RELATIVE_GAP = 1e-9  # the duality gap at convergence, relative to the mean upper bound


class ConvergenceError(ArithmeticError):
    """An iterative solver reached its iteration limit."""


def prefers_interior_point(n_scans: int, n_features: int) -> bool:
    """Return whether `solve_svm_dual` is faster than libsvm on a problem of this size."""
    return n_scans >= max(200, 3 * n_features)


def solve_svm_dual(features: np.ndarray, signs: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Solve the dual of a linear SVM by a primal-dual interior-point method.

    It minimises ``|features.T @ (signs * a)|^2 / 2 - sum(a)`` subject to ``0 <= a <= bounds`` and
    ``signs @ a == 0``. Each Newton step solves a system of size ``n_features + 1``.

    Parameters
    ----------
    features : ndarray of shape (n_scans, n_features)
    signs : ndarray of shape (n_scans,)
        The classes, as -1 and 1.
    bounds : ndarray of shape (n_scans,)
        The cost times each scan's weight.

    Returns
    -------
    ndarray of shape (n_scans,)
        ``signs * a``, which `SVC.dual_coef_` holds for the support vectors.

    Raises
    ------
    ConvergenceError
        If the duality gap is still open after `MAX_ITERATIONS`.
    """
    signed = np.column_stack([features, np.ones(len(signs))]) * signs[:, None]
    penalty = np.diag(np.r_[np.ones(features.shape[1]), 0])  # the intercept is not penalised
    weights = np.zeros(signed.shape[1])
    slacks = np.array([bounds, bounds]) / 2  # a, and bounds - a
    multipliers, directions = np.ones_like(slacks), np.array([[1], [-1]])
    for _ in range(MAX_ITERATIONS):
        if (gap := (slacks * multipliers).mean()) < RELATIVE_GAP * bounds.mean():
            return signs * slacks[0]
        barrier = 0.1 * gap / slacks
        scaling = 1 / (multipliers / slacks).sum(axis=0)
        residual = 1 - signed @ weights + barrier[0] - barrier[1]
        scaled = signed * np.sqrt(scaling)[:, None]
        weight_step = np.linalg.solve(
            penalty + scaled.T @ scaled,
            signed.T @ (scaling * residual + slacks[0]) - penalty @ weights,
        )
        slack_step = directions * scaling * (residual - signed @ weight_step)
        multiplier_step = barrier - multipliers - multipliers / slacks * slack_step
        step_size = 0.99 / max(
            0.99, (-slack_step / slacks).max(), (-multiplier_step / multipliers).max()
        )
        weights += step_size * weight_step
        slacks += step_size * slack_step
        multipliers += step_size * multiplier_step
    raise ConvergenceError(f"The SVM's duality gap is {gap:.2g} after {MAX_ITERATIONS} iterations.")
