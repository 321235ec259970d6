"""Tangent-space connectivity: each covariance as a deviation from a group's geometric mean.

The mean is fitted, so cross-validation must call `fit_whitening` on the training scans alone.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from fcdash.methods.connectivity.static import compute_shrunk_covariance, to_edges, to_matrix

TOLERANCE = 1e-4  # root mean square of the mean tangent vector, before the last step
MAX_ITERATIONS = 50

type ArrayFunction = Callable[[np.ndarray], np.ndarray]
type MapFunction = Callable[[ArrayFunction, Sequence[np.ndarray]], Iterable[np.ndarray]]


def compute_packed_covariance(series: np.ndarray) -> np.ndarray:
    """Compute one scan's Ledoit-Wolf covariance as a vector: its edges, then its diagonal.

    Parameters
    ----------
    series : ndarray of shape (n_volumes, n_regions)

    Returns
    -------
    float32 ndarray of shape (n_edges + n_regions,)
        Scaled to a mean variance of 1, which changes only the diagonal of a tangent matrix.
    """
    return pack_covariance(compute_shrunk_covariance(series))


def pack_covariance(matrix: np.ndarray) -> np.ndarray:
    """Convert a covariance matrix to the vector that `compute_packed_covariance` describes."""
    variances = np.diag(matrix)
    return (np.concatenate([to_edges(matrix), variances]) / variances.mean()).astype(np.float32)


def fit_whitening(covariances: np.ndarray, map_function: MapFunction = map) -> np.ndarray:
    """Fit the inverse square root of the covariances' geometric mean.

    Gradient descent with Barzilai-Borwein steps converges in about five passes over the scans.

    Parameters
    ----------
    covariances : ndarray of shape (n_scans, n_edges + n_regions)
        From `compute_packed_covariance`.
    map_function : callable
        A replacement for `map` that can distribute a pass over workers.

    Returns
    -------
    float32 ndarray of shape (n_regions, n_regions)
    """
    arithmetic_mean = unpack_covariance(covariances.mean(0, dtype=float))
    whitening = map_eigenvalues(lambda values: values**-0.5, arithmetic_mean)
    identity = np.eye(len(whitening))
    step_size, previous_gradient = 0.8, None
    for _ in range(MAX_ITERATIONS):
        compute_log = partial(_compute_whitened_log, whitening.astype(np.float32))
        logs = map_function(compute_log, list(covariances))
        gradient = sum(logs, np.zeros_like(identity)) / len(covariances)
        gradient -= identity * np.trace(gradient) / len(identity)  # the overall scale is irrelevant
        if previous_gradient is not None:
            change = previous_gradient - gradient
            ratio = abs(np.vdot(previous_gradient, change)) / np.vdot(change, change)
            step_size = min(1.0, step_size * ratio)
        whitening = map_eigenvalues(np.exp, -step_size / 2 * gradient) @ whitening
        if np.sqrt(np.mean(gradient**2)) < TOLERANCE:
            break
        previous_gradient = gradient
    return map_eigenvalues(np.sqrt, whitening.T @ whitening).astype(np.float32)


def project_to_tangent(
    covariances: np.ndarray, whitening: np.ndarray, map_function: MapFunction = map
) -> np.ndarray:
    """Project covariances to the tangent space, as nilearn does.

    Parameters
    ----------
    covariances, map_function
        As in `fit_whitening`.
    whitening : ndarray of shape (n_regions, n_regions)
        From `fit_whitening`.

    Returns
    -------
    ndarray of shape (n_scans, n_edges)
    """
    logs = map_function(partial(_compute_whitened_log, whitening), list(covariances))
    return np.array([to_edges(log) for log in logs])


def _compute_whitened_log(whitening: np.ndarray, packed: np.ndarray) -> np.ndarray:
    def compute_log(values: np.ndarray) -> np.ndarray:  # rounding can make an eigenvalue negative
        return np.log(values.clip(values[-1] * np.finfo(values.dtype).eps))

    return map_eigenvalues(compute_log, whitening @ unpack_covariance(packed) @ whitening.T)


def unpack_covariance(packed: np.ndarray) -> np.ndarray:
    """Convert a packed covariance to a matrix of shape (n_regions, n_regions)."""
    n_regions = int(np.sqrt(2 * len(packed)))
    return to_matrix(packed[:-n_regions]) + np.diag(packed[-n_regions:])


def map_eigenvalues(function: ArrayFunction, matrix: np.ndarray) -> np.ndarray:
    """Apply `function` to a symmetric matrix through its eigenvalues."""
    from scipy.linalg import eigh  # NumPy's computes float32 input in float64, at twice the cost

    values, vectors = eigh(matrix, driver="evd", check_finite=False)
    return (vectors * function(values)) @ vectors.T
