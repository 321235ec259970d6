"""Static connectivity of one scan.

A series has shape (n_volumes, n_regions), and a censored volume is a row of NaN. An estimator
returns edges: the upper triangle of its matrix in row-major order.
"""

from functools import lru_cache
from math import isqrt

import numpy as np

MAX_ABS_CORRELATION = 1 - 1e-7  # keeps Fisher z finite, in float32 too
FISHER_Z_BLOCK_SIZE = 2**16  # values; keeps temporaries in the CPU cache


def compute_pearson(series: np.ndarray) -> np.ndarray:
    """Compute unshrunk Pearson correlations over the valid volumes, as `numpy.corrcoef` does.

    Parameters
    ----------
    series : ndarray of shape (n_volumes, n_regions)

    Returns
    -------
    ndarray of shape (n_edges,)
    """
    centred = _centre_valid_volumes(series)
    normalised = centred / np.sqrt(np.einsum("tr,tr->r", centred, centred))
    return to_edges(normalised.T @ normalised).clip(-1, 1)


def compute_partial_correlation(series: np.ndarray) -> np.ndarray:
    """Compute partial correlations from the inverse of the Ledoit-Wolf covariance.

    Parameters
    ----------
    series : ndarray of shape (n_volumes, n_regions)

    Returns
    -------
    ndarray of shape (n_edges,)
    """
    precision = np.linalg.inv(compute_shrunk_covariance(series))
    scale = np.sqrt(np.diag(precision))
    return -to_edges(precision / np.outer(scale, scale))


def compute_shrunk_covariance(series: np.ndarray) -> np.ndarray:
    """Compute the Ledoit-Wolf covariance, which is invertible even when n_volumes < n_regions.

    Equal to `sklearn.covariance.ledoit_wolf`, which takes over twice as long per scan.

    Parameters
    ----------
    series : ndarray of shape (n_volumes, n_regions)

    Returns
    -------
    ndarray of shape (n_regions, n_regions)
    """
    centred = _centre_valid_volumes(series)
    n_volumes, n_regions = centred.shape
    empirical = centred.T @ centred / n_volumes
    target = np.eye(n_regions) * np.trace(empirical) / n_regions
    distance = np.sum((empirical - target) ** 2)
    error = (np.mean(np.sum(centred**2, axis=1) ** 2) - np.sum(empirical**2)) / n_volumes
    shrinkage = error / distance if error < distance else 1.0
    return (1 - shrinkage) * empirical + shrinkage * target


def to_fisher_z(correlations: np.ndarray) -> np.ndarray:
    """Return arctanh of `correlations` in the same shape and dtype; ±1 gives a finite value."""
    z = np.asarray(np.clip(correlations, -MAX_ABS_CORRELATION, MAX_ABS_CORRELATION))
    # On most processors NumPy vectorises log but not arctanh, which takes ten times as long.
    flat = z.ravel("K")  # a view, since `z` is new
    for start in range(0, z.size, FISHER_Z_BLOCK_SIZE):
        block = flat[start : start + FISHER_Z_BLOCK_SIZE]
        np.log((1 + block) / (1 - block), out=block)
        block /= 2
    return z


def from_fisher_z(z: np.ndarray) -> np.ndarray:
    """Invert `to_fisher_z`, which restores ±1 and every r of up to 15 decimals."""
    r, limit = np.asarray(np.tanh(z)), MAX_ABS_CORRELATION - 1e-15
    r.round(15, out=r)
    return np.sign(r, out=r, where=(r >= limit) | (r <= -limit))


def to_edges(matrix: np.ndarray) -> np.ndarray:
    """Convert matrices of shape (..., n_regions, n_regions) to edges of shape (..., n_edges)."""
    return matrix.reshape(*matrix.shape[:-2], -1).take(_get_upper_indices(matrix.shape[-1]), -1)


def to_matrix(edges: np.ndarray, diagonal: float = 0.0) -> np.ndarray:
    """Convert edges of shape (..., n_edges) to symmetric matrices with a constant `diagonal`."""
    n_regions = count_regions(edges.shape[-1])
    first, second = get_edge_regions(n_regions)
    shape = (*edges.shape[:-1], n_regions, n_regions)
    matrix = np.full(shape, diagonal, np.result_type(edges, np.float32))
    matrix[..., first, second] = matrix[..., second, first] = edges
    return matrix


def count_regions(n_edges: int) -> int:
    """Return the size of the matrix whose upper triangle has `n_edges` entries."""
    return (1 + isqrt(1 + 8 * n_edges)) // 2


def get_edge_regions(n_regions: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the index of each edge's first and second region, each of shape (n_edges,)."""
    return np.divmod(_get_upper_indices(n_regions), n_regions)


def get_valid_mask(series: np.ndarray) -> np.ndarray:
    """Return a mask of shape (n_volumes,) that is False for censored volumes."""
    return ~np.isnan(series[:, 0])


def interpolate_censored(series: np.ndarray) -> np.ndarray:
    """Interpolate censored volumes linearly, for methods that require uniform sampling.

    Parameters
    ----------
    series : ndarray of shape (n_volumes, n_regions)

    Returns
    -------
    ndarray of shape (n_volumes, n_regions)
        Censored volumes at either end take the nearest valid value.
    """
    is_valid = get_valid_mask(series)
    if is_valid.all():
        return series
    valid, censored = np.flatnonzero(is_valid), np.flatnonzero(~is_valid)
    positions = np.interp(censored, valid, np.arange(len(valid)))
    before, after = (valid[bound(positions).astype(int)] for bound in (np.floor, np.ceil))
    interpolated = series.copy()
    fractions = (positions % 1)[:, None]
    interpolated[censored] = series[before] + fractions * (series[after] - series[before])
    return interpolated


def _centre_valid_volumes(series: np.ndarray) -> np.ndarray:
    valid = series[get_valid_mask(series)]
    return valid - valid.mean(axis=0)


@lru_cache(maxsize=8)
def _get_upper_indices(n_regions: int) -> np.ndarray:
    return np.flatnonzero(~np.tri(n_regions, dtype=bool))
