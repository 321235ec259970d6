"""Solvers for the dual of a linear SVM.

Each minimises ``a @ gram @ a / 2 - signs @ a`` subject to ``sum(a) == 0``, with each ``a`` between
0 and ``signs * bounds``. A scan whose bound is 0 is not trained on, so many folds can share one
kernel. The alternating direction method of multipliers (ADMM; Boyd et al., 2011) then advances all
of them with one matrix product per iteration.
"""

from contextlib import suppress

import numpy as np

from fcdash.methods.prediction.interior_point import (
    ConvergenceError,
    prefers_interior_point,
    solve_svm_dual,
)
from fcdash.methods.prediction.kernels import FeatureKernel, Kernel, centre_gram

# The size of an ADMM step at convergence, relative to the solution. Tuning allows more beyond 1,000
# scans, where the errors of single scans average out of the weights.
TUNING_TOLERANCE, FINAL_TOLERANCE = 1e-3, 5e-5
MAX_ITERATIONS = 2000
CHECK_INTERVAL = 5
RELAXATION = 1.8
# Shifts, in units of the features' variance, under which low, middle and high costs converge fast.
SHIFTS, SHIFT_COST_LIMITS = np.array([8, 1.5, 0.35]), (0.3, 3)
MIN_PROBLEMS_PER_INVERSE = 4  # fewer do not repay an inverse for each shift
ADAPTATION_ITERATIONS = 10, 20, 40, 80, 160, 320, 640
MAX_DIRECT_SCANS, MAX_DIRECT_FEATURES = 200, 50  # within either, `solve_directly` is as fast


def solve_svms(
    kernel: Kernel, signs: np.ndarray, bounds: np.ndarray, is_final: bool = True
) -> np.ndarray:
    """Solve a path of SVMs for each row of `signs`.

    Parameters
    ----------
    kernel : Kernel
    signs : ndarray of shape (n_problems, n_scans)
        The classes as -1 and 1, and 0 for a scan that is not trained on.
    bounds : ndarray of shape (n_problems, n_costs, n_scans)
        The cost times each scan's weight, by ascending cost.
    is_final : bool
        False where the solutions only rank hyperparameters, which needs less precision.

    Returns
    -------
    ndarray of shape (n_problems, n_costs, n_scans)
    """
    n_problems, n_costs, n_scans = bounds.shape
    limits = (signs[:, None] * bounds).reshape(-1, n_scans)
    duals = np.full(limits.shape, np.nan)
    is_narrow = isinstance(kernel, FeatureKernel) and len(kernel.transposed) <= MAX_DIRECT_FEATURES
    if not (is_final and (is_narrow or n_scans <= MAX_DIRECT_SCANS)):
        levels = np.ones(len(limits), int)
        if n_problems >= MIN_PROBLEMS_PER_INVERSE and not isinstance(kernel, FeatureKernel):
            costs = abs(limits).sum(axis=1) / np.count_nonzero(limits, axis=1) * kernel.variance
            levels = np.searchsorted(SHIFT_COST_LIMITS, costs)
        tolerance = (
            FINAL_TOLERANCE if is_final else TUNING_TOLERANCE * max(1, n_scans / 1000) ** 0.5
        )
        for level in np.unique(levels):
            group = levels == level
            duals[group] = solve_by_admm(kernel, limits[group], SHIFTS[level], tolerance)
    for index in np.flatnonzero(np.isnan(duals[:, 0])):
        duals[index] = solve_directly(kernel, limits[index])
    duals = duals.reshape(bounds.shape)
    for index in range(n_costs - 1):  # with no active bound, a higher cost has the same solution
        is_unbounded = ((abs(duals[:, index]) < 0.99 * bounds[:, index]) | (signs == 0)).all(axis=1)
        duals[is_unbounded, index + 1] = duals[is_unbounded, index]
    return duals


def solve_by_admm(kernel: Kernel, limits: np.ndarray, shift: float, tolerance: float) -> np.ndarray:
    """Solve many SVMs at once.

    Parameters
    ----------
    kernel : Kernel
    limits : ndarray of shape (n_problems, n_scans)
        ``signs * bounds``.
    shift : float
        ADMM's penalty parameter. A `FeatureKernel` adapts it to each problem.
    tolerance : float

    Returns
    -------
    ndarray of shape (n_problems, n_scans)
        NaN for a problem that has not converged after `MAX_ITERATIONS`.
    """
    limits = limits.astype(kernel.diagonal.dtype)
    duals, active = np.full_like(limits, np.nan), np.arange(len(limits))
    shifts = np.full((len(limits), 1), shift * kernel.variance, limits.dtype)
    state = np.zeros_like(limits)
    for iteration in range(CHECK_INTERVAL, MAX_ITERATIONS + 1, CHECK_INTERVAL):
        lower, upper = np.minimum(limits, 0), np.maximum(limits, 0)
        targets = np.sign(limits) / shifts
        for _ in range(CHECK_INTERVAL):
            feasible = np.minimum(np.maximum(state, lower), upper)
            solution = kernel.apply_resolvent(2 * feasible - state + targets, shifts)
            step = solution - feasible
            state += RELAXATION * step
        is_open = np.vecdot(step, step) >= tolerance**2 * np.vecdot(feasible, feasible)
        if isinstance(kernel, FeatureKernel) and iteration in ADAPTATION_ITERATIONS:
            state, shifts = _adapt_shifts(state, state.clip(lower, upper), limits != 0, shifts)
        if not is_open.all():
            duals[active[~is_open]] = solution[~is_open]
            active, limits, state, shifts = (x[is_open] for x in (active, limits, state, shifts))
            if not len(active):
                break
    return duals


def solve_directly(kernel: Kernel, limits: np.ndarray) -> np.ndarray:
    """Solve one SVM with libsvm or, for many scans of few features, by an interior-point method.

    Parameters
    ----------
    kernel : Kernel
    limits : ndarray of shape (n_scans,)
        ``signs * bounds``.

    Returns
    -------
    ndarray of shape (n_scans,)
    """
    dual, rows = np.zeros(len(limits)), np.flatnonzero(limits)
    kernel = kernel.select_scans(rows)
    signs, bounds = np.sign(limits[rows]), abs(limits[rows]) * kernel.variance
    if isinstance(kernel, FeatureKernel) and prefers_interior_point(*kernel.transposed.T.shape):
        with suppress(ConvergenceError):  # libsvm is slower here, but has no iteration limit
            dual[rows] = solve_svm_dual(kernel.centred.T / np.sqrt(kernel.variance), signs, bounds)
            return dual / kernel.variance
    from sklearn import config_context
    from sklearn.svm import SVC

    gram = centre_gram(kernel.gram, len(rows)) / kernel.variance
    with config_context(assume_finite=True, skip_parameter_validation=True):
        model = SVC(kernel="precomputed").fit(gram, signs, sample_weight=bounds)
    dual[rows[model.support_]] = model.dual_coef_[0]
    return dual / kernel.variance


def _adapt_shifts(
    state: np.ndarray, feasible: np.ndarray, is_training: np.ndarray, shifts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Balance the multipliers' size against the solution's (Lorenz and Tran-Dinh, 2019)."""
    multipliers = state - feasible
    sizes = [
        np.linalg.norm(x, axis=1, keepdims=True) for x in (multipliers * is_training, feasible)
    ]
    factors = (sizes[0] / np.where(sizes[1] > 0, sizes[1], np.inf)).clip(0.2, 5)
    return feasible + multipliers / factors, shifts * factors
