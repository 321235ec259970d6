"""Effect sizes of clusters and of component scores on every feature."""

import numpy as np

from fcdash.methods.clustering.distances import compute_group_means


def compute_cohens_d(
    values: np.ndarray, labels: np.ndarray, is_reference: np.ndarray | None = None
) -> np.ndarray:
    """Compute each cluster's difference from its comparison group, in pooled SDs.

    Parameters
    ----------
    values : ndarray of shape (n_scans, n_features)
    labels : ndarray of shape (n_scans,)
        Clusters from 0, none of them empty; -1 is in no cluster.
    is_reference : ndarray of shape (n_scans,), optional
        The comparison group of every cluster. By default each is compared with all the others.

    Returns
    -------
    ndarray of shape (n_clusters, n_features)
        NaN where the pooled SD is zero or undefined.
    """
    centred = values - values[0]  # makes a constant feature exactly zero
    means, sizes = compute_group_means(centred, labels)
    sizes = sizes[:, None]
    reference = None if is_reference is None else centred[is_reference]
    sums = means * sizes
    squares = compute_group_means(np.square(centred, out=centred), labels)[0] * sizes
    if reference is None:
        other_sizes = sizes.sum() - sizes
        other_sums, other_squares = sums.sum(axis=0) - sums, squares.sum(axis=0) - squares
    else:
        other_sizes = np.full_like(sizes, len(reference))
        other_sums, other_squares = reference.sum(axis=0), np.square(reference).sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        other_means = other_sums / other_sizes
        within = squares - sums * means + other_squares - other_sums * other_means
        d = (means - other_means) / np.sqrt(within / (sizes + other_sizes - 2))
    return np.where(np.isfinite(d) & (within > 1e-12 * (squares + other_squares)), d, np.nan)


def correlate_columns(scores: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Compute the Pearson correlation of each column of `scores` with each column of `values`.

    Parameters
    ----------
    scores : ndarray of shape (n_scans, n_components)
    values : ndarray of shape (n_scans, n_features)

    Returns
    -------
    ndarray of shape (n_components, n_features)
        NaN for a constant column.
    """
    scores, centred = scores - scores.mean(axis=0), values - values.mean(axis=0)
    norms = np.where(np.ptp(values, axis=0) > 0, np.linalg.norm(centred, axis=0), np.nan)
    return scores.T @ centred / np.outer(np.linalg.norm(scores, axis=0), norms)
