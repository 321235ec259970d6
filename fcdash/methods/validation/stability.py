"""What recurs when a clustering is repeated on subsamples of the independent units."""

import numpy as np

from fcdash.methods.clustering.base import Batch, Clusterer, split_batches
from fcdash.methods.clustering.scores import compute_contingency_table

SUBSAMPLE_FRACTION = 0.8
STABLE_JACCARD, UNSTABLE_JACCARD = 0.75, 0.6
NOT_SAMPLED = -2


def draw_subsamples(
    points: np.ndarray, units: np.ndarray, count: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Draw subsamples of `SUBSAMPLE_FRACTION` of the units, in batches of equal row counts.

    Parameters
    ----------
    points : ndarray of shape (scans, features)
    units : ndarray of shape (scans,)
        Codes of the independent units, which are sampled whole.
    count : int
    rng : Generator

    Returns
    -------
    list of ndarray of bool, each of shape (subsamples, scans)
    """
    unit_count = units.max() + 1
    ranks = np.array([child.permutation(unit_count)[units] for child in rng.spawn(count)])
    is_sampled = ranks < round(SUBSAMPLE_FRACTION * unit_count)
    sizes, batches = is_sampled.sum(axis=1), []
    for size in np.unique(sizes):
        masks = is_sampled[sizes == size]
        batches += [masks[part] for part in split_batches(len(masks), (size, points.shape[1]))]
    return batches


def cluster_subsample_batch(
    points: np.ndarray, clusterer: Clusterer, is_sampled: np.ndarray
) -> np.ndarray:
    """Cluster one batch of `draw_subsamples`.

    Parameters
    ----------
    points : ndarray of shape (scans, features)
    clusterer : Clusterer
    is_sampled : ndarray of bool, of shape (subsamples, scans)

    Returns
    -------
    ndarray of shape (subsamples, scans)
        Each scan's cluster, -1 for an outlier, or `NOT_SAMPLED`.
    """
    labels = np.full(is_sampled.shape, NOT_SAMPLED)
    if is_sampled[0].sum() >= 2:
        batch = Batch(np.array([points[mask] for mask in is_sampled]))
        clusterings = clusterer.scale_min_samples(is_sampled[0].mean()).cluster_batch(batch)
        labels[is_sampled] = np.concatenate([clustering.labels for clustering in clusterings])
    return labels


def compute_jaccard(labels: np.ndarray, subsamples: np.ndarray) -> np.ndarray:
    """Compute each cluster's stability.

    Parameters
    ----------
    labels : ndarray of shape (scans,)
    subsamples : ndarray of shape (subsamples, scans)
        From `cluster_subsample_batch`.

    Returns
    -------
    ndarray of shape (labels.max() + 1,)
        The Jaccard index with the closest cluster of a subsample, averaged over the subsamples that
        hold any of the cluster's scans; NaN if none does.
    """
    tables = _count_sampled_scans(labels, subsamples)
    sizes, intersections = tables[:, 1:].sum(axis=2), tables[:, 1:, :-1]
    unions = sizes[..., None] + tables[..., :-1].sum(axis=1, keepdims=True) - intersections
    best = (intersections / np.maximum(unions, 1)).max(axis=2, initial=0)
    with np.errstate(invalid="ignore"):
        return best.sum(axis=0) / (sizes > 0).sum(axis=0)


def compute_confidence(labels: np.ndarray, subsamples: np.ndarray) -> np.ndarray:
    """Compute how often each scan is clustered with the other members of its cluster.

    Parameters
    ----------
    labels : ndarray of shape (scans,)
    subsamples : ndarray of shape (subsamples, scans)

    Returns
    -------
    ndarray of shape (scans,)
        The fraction of such pairs, among those sampled together; NaN for an outlier.
    """
    tables, indices = _count_sampled_scans(labels, subsamples), np.arange(len(subsamples))[:, None]
    together = np.where(subsamples >= 0, tables[indices, labels + 1, subsamples.clip(0)] - 1, 0)
    sampled = np.where(subsamples == NOT_SAMPLED, 0, tables.sum(axis=2)[indices, labels + 1] - 1)
    return np.where(labels >= 0, together.sum(axis=0) / np.maximum(sampled.sum(axis=0), 1), np.nan)


def compute_consensus(subsamples: np.ndarray) -> np.ndarray:
    """Return scans x scans: how often two scans share a cluster, when both are sampled."""
    is_sampled = (subsamples != NOT_SAMPLED).astype(float)
    is_member = np.vstack([subsamples == label for label in range(subsamples.max(initial=0) + 1)])
    return is_member.T.astype(float) @ is_member / np.maximum(is_sampled.T @ is_sampled, 1)


def _count_sampled_scans(labels: np.ndarray, subsamples: np.ndarray) -> np.ndarray:
    """Return subsamples x (outliers, then `labels`) x (subsample's clusters, then outliers)."""
    groups = np.where(subsamples == NOT_SAMPLED, -1, labels + 1)
    tables = compute_contingency_table(groups, subsamples)
    return np.pad(tables, [(0, 0), (0, labels.max() + 2 - tables.shape[1]), (0, 0)])
