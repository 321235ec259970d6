"""Permutation tests of one outcome against clusters or components, and their comparison.

An outcome is an array of shape (n_scans,) without missing values: floats, which are analysed as
they are (pass ranks), or integer codes from 0, which are analysed as indicator columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fcdash.methods.statistics.linear_model import compute_basis, normalise_columns


@dataclass(frozen=True)
class ModelComparison:
    r2: tuple[float, float]  # leave-one-out, of the first and second model
    p: float  # two-sided, of the difference


def compute_centred_basis(predictors: np.ndarray) -> np.ndarray:
    """Return an orthonormal basis, of shape (n_scans, rank), of the centred `predictors`."""
    varying = predictors[:, np.ptp(predictors, axis=0) > 0]
    return compute_basis(normalise_columns(varying - varying.mean(axis=0)))


def compute_pillai_traces(outcomes: np.ndarray, bases: Sequence[np.ndarray]) -> np.ndarray:
    """Compute Pillai's trace of many outcome vectors on each of several linear models.

    It is R squared for floats, and chi squared over n for codes against cluster indicators.

    Parameters
    ----------
    outcomes : ndarray of shape (n_vectors, n_scans)
        Typically the permutations of one outcome.
    bases : sequence of ndarray of shape (n_scans, rank)
        From `compute_centred_basis`; each rank is at least 1.

    Returns
    -------
    ndarray of shape (n_vectors, n_bases)
    """
    columns = np.hstack(bases)
    if outcomes.dtype.kind == "f":
        total_squares = outcomes.var(axis=1, keepdims=True) * outcomes.shape[1]
        explained = (outcomes @ columns) ** 2 / np.where(total_squares > 0, total_squares, 1)
    else:
        explained = np.zeros((len(outcomes), columns.shape[1]))
        for level in range(outcomes.max() + 1):
            indicators = (outcomes == level).astype(float)
            explained += (indicators @ columns) ** 2 / indicators.sum(axis=1)[:, None].clip(1)
    starts = np.cumsum([0, *(basis.shape[1] for basis in bases[:-1])])
    return np.add.reduceat(explained, starts, axis=1)


def compare_models(
    outcome: np.ndarray, bases: tuple[np.ndarray, np.ndarray], units: np.ndarray
) -> ModelComparison:
    """Compare the leave-one-out errors of two linear models of `outcome`.

    Parameters
    ----------
    outcome : ndarray of shape (n_scans,)
    bases : pair of ndarray of shape (n_scans, rank)
        From `compute_centred_basis`.
    units : ndarray of shape (n_scans,)
        Codes from 0 of the independent units, over which the paired t test runs.

    Returns
    -------
    ModelComparison
    """
    from scipy.special import stdtr

    targets = outcome[:, None] if outcome.dtype.kind == "f" else np.eye(outcome.max() + 1)[outcome]
    targets = targets - targets.mean(axis=0)
    errors = []
    for basis in bases:
        leverage = 1 / len(basis) + np.square(basis).sum(axis=1)
        residual_squares = np.square(targets - basis @ (basis.T @ targets)).sum(axis=1)
        # A scan with leverage 1 is alone in its cluster, and is predicted by the overall mean.
        fallback = np.square(targets).sum(axis=1)
        errors.append(
            np.divide(
                residual_squares, (1 - leverage) ** 2, out=fallback, where=leverage < 1 - 1e-9
            )
        )
    first, second = (float(1 - error.sum() / np.square(targets).sum()) for error in errors)
    differences = np.bincount(units, errors[0] - errors[1])
    if not differences.std() > 1e-12 * errors[0].mean():
        return ModelComparison((first, second), 1.0)
    t = differences.mean() / differences.std(ddof=1) * np.sqrt(len(differences))
    return ModelComparison((first, second), float(2 * stdtr(len(differences) - 1, -abs(t))))
