"""Agreement between known groups and clusters, both given as integer codes from 0.

A group of -1 marks an unlabelled scan, which is not scored. A cluster of -1 marks an outlier.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Purity:
    overall: float  # NaN when no scan has a label
    per_group: np.ndarray  # the fraction of each group in its matched cluster; NaN if it is empty
    matching: np.ndarray  # each group's cluster, or -1 if it has none
    table: np.ndarray  # counts, groups x (clusters + 1); the last column holds the outliers


def compute_contingency_table(groups: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Count the scans of each group in each cluster.

    Parameters
    ----------
    groups, clusters : ndarray of shape (..., scans)
        Broadcast against each other.

    Returns
    -------
    ndarray of shape (..., groups, clusters + 1)
        The last column counts the outliers.
    """
    groups, clusters = np.asarray(groups, int), np.asarray(clusters, int)
    stack_shape = np.broadcast_shapes(groups.shape, clusters.shape)[:-1]
    height, width = groups.max(initial=-1) + 2, clusters.max(initial=-1) + 2
    table_count = int(np.prod(stack_shape))
    cells = groups * width + (width + clusters % width)
    cells += np.arange(table_count).reshape(*stack_shape, 1) * height * width
    counts = np.bincount(cells.ravel(), minlength=table_count * height * width)
    return counts.reshape(*stack_shape, height, width)[..., 1:, :]


def compute_ari(groups: np.ndarray, clusters: np.ndarray) -> float:
    """Return the adjusted Rand index; outliers count as one more cluster, as in scikit-learn."""
    return float(compute_ari_from_tables(compute_contingency_table(groups, clusters)))


def compute_ari_from_tables(tables: np.ndarray) -> np.ndarray:
    """Return the adjusted Rand index of each (..., groups, clusters) table; NaN if it is empty."""
    group_sizes, cluster_sizes = np.einsum("...gc->...g", tables), np.einsum("...gc->...c", tables)
    totals = cluster_sizes.sum(axis=-1)
    squares = [
        np.einsum("...gc,...gc->...", tables, tables),
        np.vecdot(group_sizes, group_sizes),
        np.vecdot(cluster_sizes, cluster_sizes),
        totals**2,
    ]
    ari = compute_ari_from_pairs(*((each - totals) / 2 for each in squares))
    return np.where(totals == 0, np.nan, ari)


def compute_ari_from_pairs(
    same_both: np.ndarray, same_group: np.ndarray, same_cluster: np.ndarray, all_pairs: np.ndarray
) -> np.ndarray:
    """Compute the adjusted Rand index from counts of pairs of scans.

    Parameters
    ----------
    same_both, same_group, same_cluster, all_pairs : ndarray
        The pairs that share group and cluster, a group, and a cluster, and all pairs.

    Returns
    -------
    ndarray
        Of the arguments' broadcast shape.
    """
    expected = same_group * (same_cluster / np.maximum(all_pairs, 1))
    is_identical = (same_both == same_group) & (same_both == same_cluster)
    denominator = np.where(is_identical, 1, (same_group + same_cluster) / 2 - expected)
    return np.where(is_identical, 1.0, (same_both - expected) / denominator)


def compute_purity(groups: np.ndarray, clusters: np.ndarray) -> Purity:
    """Match clusters to groups one to one for the most agreement. Outliers count as errors.

    Parameters
    ----------
    groups, clusters : ndarray of shape (scans,)

    Returns
    -------
    Purity
    """
    from scipy.optimize import linear_sum_assignment

    table = compute_contingency_table(groups, clusters)
    rows, columns = linear_sum_assignment(table[:, :-1], maximize=True)
    matched_counts, matching = np.zeros(len(table)), np.full(len(table), -1)
    matched_counts[rows] = table[rows, columns]
    matching[rows] = np.where(matched_counts[rows] > 0, columns, -1)
    with np.errstate(invalid="ignore"):
        overall = float(matched_counts.sum() / table.sum())
        return Purity(overall, matched_counts / table.sum(axis=1), matching, table)


def compute_purities(groups: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Return the overall purity of each row; the arguments broadcast to (rows, scans)."""
    from scipy.optimize import linear_sum_assignment

    tables = compute_contingency_table(groups, clusters)
    matched_counts = [
        table[linear_sum_assignment(table, maximize=True)].sum() for table in tables[..., :-1]
    ]
    with np.errstate(invalid="ignore"):
        return np.array(matched_counts) / tables.sum(axis=(1, 2))


def align_labels(reference: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Renumber clusters to match a reference partition.

    Parameters
    ----------
    reference, labels : ndarray of shape (scans,)

    Returns
    -------
    ndarray of shape (scans,)
        `labels` with the number of the matching reference cluster, or else a new number.
    """
    matching = compute_purity(reference, labels).matching
    numbers = np.full(labels.max() + 1, -1)
    numbers[matching[matching >= 0]] = np.flatnonzero(matching >= 0)
    numbers[numbers < 0] = len(matching) + np.arange((numbers < 0).sum())
    return np.append(numbers, -1)[labels]
