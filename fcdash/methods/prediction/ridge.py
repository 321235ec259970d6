"""Ridge regression with unpenalised covariates, for many folds and targets at once.

With P the projection that removes the covariates, the dual coefficients are ``M @ y`` for
``M = P @ inv(P @ gram @ P + penalty * I) @ P``. Dropping scans turns M into a Schur complement,
and a unit's leave-one-out residuals are ``inv(M[unit, unit]) @ (M @ y)[unit]``. One
eigendecomposition therefore gives every outer fold and its inner loop exactly.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fcdash.methods.prediction.kernels import MIN_SHARED_FRACTION
from fcdash.methods.statistics.linear_model import compute_nuisance_basis

# Penalties are 10 ** (exponent / 2) times the training features' total variance, with that
# variance rounded to a power of ten so that folds share their grids.
PENALTY_EXPONENTS = np.arange(-6, 7)
JITTER = 1e-11  # relative; a block of M is singular if its scans alone have some covariate level


@dataclass(frozen=True)
class RidgeFit:
    coefficients: np.ndarray  # training scans x targets; the weights are features.T @ coefficients
    penalties: np.ndarray  # per target


def fit_ridge(
    gram: np.ndarray,
    covariates: np.ndarray,
    targets: np.ndarray,
    units: np.ndarray,
    training_sets: Sequence[np.ndarray],
    map_tasks: Callable = map,
) -> list[RidgeFit]:
    """Fit ridge regression on each training set, choosing the penalty by leave-one-unit-out error.

    Parameters
    ----------
    gram : ndarray of shape (n_scans, n_scans)
        The features' inner products.
    covariates : ndarray of shape (n_scans, n_covariates)
        Fitted without a penalty, like the intercept, which equals removing them from the features
        and the targets.
    targets : ndarray of shape (n_scans, n_targets)
    units : ndarray of shape (n_scans,)
    training_sets : sequence of ndarray of int
        Ascending row indices of whole units. A fit depends on no other row.
    map_tasks : callable
        Like `map`; it may run in parallel.

    Returns
    -------
    list of RidgeFit
    """
    rows = np.unique(np.concatenate(training_sets))
    if min(map(len, training_sets)) < MIN_SHARED_FRACTION * len(rows):
        fit_sets = partial(fit_ridge, gram, covariates, targets, units)
        return [fit for (fit,) in map_tasks(fit_sets, [[train] for train in training_sets])]
    gram, targets = gram[np.ix_(rows, rows)], targets[rows]
    eigenvalues, eigenvectors = _decompose_residual_gram(gram, covariates[rows])
    masks = [np.isin(rows, train) for train in training_sets]
    unit_rows = _group_units_by_size(units[rows])
    grids = [_get_penalty_exponents(_compute_total_variance(gram, mask)) for mask in masks]

    def fit_penalty(exponent: int) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        factor = eigenvectors / np.sqrt(eigenvalues + 10 ** (exponent / 2))
        operator = factor @ factor.T if len(masks) > 1 else factor[:0]  # one fold drops no row
        blocks = [(unit, (members := factor[unit]) @ members.mT) for unit in unit_rows]
        coefficients = factor @ (factor.T @ targets)
        return {
            index: _restrict_fit(operator, blocks, coefficients, mask)
            for index, mask in enumerate(masks)
            if exponent in grids[index]
        }

    exponents, n_targets = np.unique(grids), targets.shape[1]
    errors = np.full((len(masks), n_targets), np.inf)
    fits = [RidgeFit(np.zeros((mask.sum(), n_targets)), np.zeros(n_targets)) for mask in masks]
    for exponent, results in zip(exponents, map_tasks(fit_penalty, exponents), strict=True):
        for index, (coefficients, error) in results.items():
            is_better = error < errors[index]
            errors[index, is_better] = error[is_better]
            fits[index].coefficients[:, is_better] = coefficients[np.ix_(masks[index], is_better)]
            fits[index].penalties[is_better] = 10 ** (exponent / 2)
    return fits


def fit_primal_ridge(
    features: np.ndarray, covariates: np.ndarray, targets: np.ndarray, units: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit the model of `fit_ridge` on all rows, in time and memory linear in their number.

    Parameters
    ----------
    features : ndarray of shape (n_scans, n_features)
    covariates, targets, units
        As in `fit_ridge`.

    Returns
    -------
    weights : ndarray of shape (n_features, n_targets)
    penalties : ndarray of shape (n_targets,)
    """
    basis = compute_nuisance_basis(len(covariates), covariates)
    projections = basis.T @ features
    residuals, targets = features - basis @ projections, targets - basis @ (basis.T @ targets)
    eigenvalues, eigenvectors = np.linalg.eigh(residuals.T @ residuals)
    explained = (
        np.square(projections).sum() / len(features) - np.square(features.mean(axis=0)).sum()
    )
    penalties = 10 ** (_get_penalty_exponents(eigenvalues.sum() / len(features) + explained) / 2)
    shrinkages = 1 / (eigenvalues.clip(0)[:, None] + penalties)  # components x penalties
    components = residuals @ eigenvectors
    inverses = []  # of each unit's block of the identity minus the hat matrix, by penalty
    for rows in _group_units_by_size(units):
        members, size = components[rows], rows.shape[1]
        products = [
            (members * members[:, [member]]).reshape(rows.size, -1) @ shrinkages
            for member in range(size)
        ]
        hat = np.stack(products, axis=-1).swapaxes(0, 1).reshape(-1, *rows.shape, size)
        block = (1 + JITTER) * np.eye(size) - basis[rows] @ basis[rows].mT - hat
        inverses.append((rows, np.linalg.inv(block)))
    loadings, errors = components.T @ targets, []
    for index, shrinkage in enumerate(shrinkages.T):
        misfit = targets - components @ (shrinkage[:, None] * loadings)
        errors.append(
            sum(((x[index] @ misfit[rows]) ** 2).sum(axis=(0, 1)) for rows, x in inverses)
        )
    best = np.argmin(errors, axis=0)
    return eigenvectors @ (shrinkages[:, best] * loadings), penalties[best]


def _decompose_residual_gram(
    gram: np.ndarray, covariates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    basis = compute_nuisance_basis(len(covariates), covariates)
    residual = gram - basis @ (basis.T @ gram)
    residual -= (residual @ basis) @ basis.T
    eigenvalues, eigenvectors = np.linalg.eigh(residual)
    return eigenvalues.clip(0), eigenvectors - basis @ (basis.T @ eigenvectors)


def _compute_total_variance(gram: np.ndarray, is_training: np.ndarray) -> float:
    weights = is_training / is_training.sum()
    return weights @ gram.diagonal() - weights @ gram @ weights


def _get_penalty_exponents(total_variance: float) -> np.ndarray:
    return PENALTY_EXPONENTS + 2 * round(np.log10(total_variance) if total_variance > 0 else 0)


def _group_units_by_size(units: np.ndarray) -> list[np.ndarray]:
    """Return the rows as arrays of shape (n_units, size), one for each unit size."""
    rows = units.argsort(kind="stable")
    sizes = np.bincount(units)[units[rows]]
    return [rows[sizes == size].reshape(-1, size) for size in np.unique(sizes)]


def _restrict_fit(
    operator: np.ndarray,
    blocks: list[tuple[np.ndarray, np.ndarray]],
    coefficients: np.ndarray,
    is_training: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients from the training rows alone, and their leave-one-unit-out error.

    `blocks` pairs the rows of equally sized units with their diagonal blocks of `operator`.
    """
    jitter = JITTER * max(block.max() for _, block in blocks) or 1
    dropped = np.flatnonzero(~is_training)
    dropped_rows = operator[dropped]
    cholesky = np.linalg.cholesky(dropped_rows[:, dropped] + jitter * np.eye(len(dropped)))
    whitening = np.linalg.inv(cholesky)
    update = dropped_rows.T @ whitening.T
    coefficients = coefficients - update @ (whitening @ coefficients[dropped])
    error = np.zeros(coefficients.shape[1])
    for unit_rows, unit_blocks in blocks:
        is_kept = is_training[unit_rows[:, 0]]
        rows = unit_rows[is_kept]
        block = unit_blocks[is_kept] - (members := update[rows]) @ members.mT
        block += jitter * np.eye(rows.shape[1])
        inverse = 1 / block if rows.shape[1] == 1 else np.linalg.inv(block)
        error += (np.einsum("uij,ujt->uit", inverse, coefficients[rows]) ** 2).sum(axis=(0, 1))
    return coefficients, error
