"""Connectivity through the matrix logarithm, which needs no reference fitted across scans."""

from collections.abc import Sequence

import numpy as np

from fcdash.methods.connectivity.static import compute_pearson, to_edges, to_matrix
from fcdash.methods.connectivity.tangent import map_eigenvalues, pack_covariance, unpack_covariance


def compute_log_euclidean(series: np.ndarray) -> np.ndarray:
    """Return the upper triangle of log((R + I) / 2), with R the Pearson correlation matrix.

    Parameters
    ----------
    series : ndarray of shape (n_volumes, n_regions)
        A censored volume is NaN.

    Returns
    -------
    ndarray of shape (n_edges,)
    """
    return to_edges(map_eigenvalues(np.log, to_matrix(compute_pearson(series) / 2, diagonal=1)))


def average_covariances(covariances: Sequence[np.ndarray]) -> np.ndarray:
    """Return the log-Euclidean mean, which keeps the bias of each covariance's logarithm.

    Parameters
    ----------
    covariances : sequence of ndarray of shape (n_edges + n_regions,)
        Packed covariances.

    Returns
    -------
    ndarray of shape (n_edges + n_regions,)
    """
    if len(covariances) == 1:
        return covariances[0]
    logs = [map_eigenvalues(np.log, unpack_covariance(packed)) for packed in covariances]
    return pack_covariance(map_eigenvalues(np.exp, np.mean(logs, axis=0)))
