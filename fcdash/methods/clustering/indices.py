"""Indices of how well a partition separates its rows."""

from collections.abc import Sequence

import numpy as np

from fcdash.methods.clustering.base import Batch
from fcdash.methods.clustering.distances import compute_group_means, split_row_blocks


def compute_calinski_harabasz(centred: np.ndarray, labels: np.ndarray, min_size: int = 1) -> float:
    """Compute the ratio of the variance between clusters to that within them.

    Parameters
    ----------
    centred : ndarray of shape (rows, features)
        With a mean of 0.
    labels : ndarray of shape (rows,)
        Each row's cluster from 0, without outliers or empty clusters.
    min_size : int
        A cluster of fewer rows explains no variance.

    Returns
    -------
    float
        0 with fewer than two clusters of `min_size`.
    """
    means, sizes = compute_group_means(centred, labels)
    if (is_large := sizes >= min_size).sum() < 2:
        return 0.0
    between = (sizes * is_large) @ (means**2).sum(axis=1)
    within = max(np.vdot(centred, centred) - between, np.finfo(float).eps * between)
    return between / within * (len(labels) - len(sizes)) / (len(sizes) - 1)


def compute_silhouettes(
    batch: Batch, index: int, labellings: Sequence[np.ndarray], min_size: int
) -> list[float]:
    """Compute the mean silhouette of the clustered rows, times the fraction that is clustered.

    Parameters
    ----------
    batch : Batch
    index : int
        The data set that was clustered.
    labellings : sequence of ndarray of shape (rows,)
    min_size : int
        A cluster of fewer rows counts as outliers.

    Returns
    -------
    list of float
        One score per labelling; 0 with fewer than two clusters.
    """
    masks = []
    for labels in labellings:
        clusters = np.flatnonzero(np.bincount(labels + 1)[1:] >= min_size)
        masks.append(labels == clusters[:, None])
    if max(map(len, masks)) < 2:
        return [0.0] * len(masks)
    distances, is_member, sums = batch.distances, np.vstack(masks), []
    clustered = np.flatnonzero(is_member.any(axis=0))
    for rows in split_row_blocks(len(clustered), batch.row_count):
        keys = distances.get_keys(slice(index, index + 1), clustered[rows])[0]
        block = distances.convert_keys(keys, index)
        is_member = is_member.astype(block.dtype, copy=False)
        sums.append(is_member @ block.T)
    sums_by_mask = np.split(np.hstack(sums), np.cumsum([len(mask) for mask in masks])[:-1])
    return [
        _sum_silhouettes(mask[:, clustered], distance_sums) / batch.row_count
        for mask, distance_sums in zip(masks, sums_by_mask, strict=True)
    ]


def _sum_silhouettes(is_member: np.ndarray, distance_sums: np.ndarray) -> float:
    """Both arguments are clusters x rows."""
    if len(is_member) < 2:
        return 0.0
    sizes = is_member.sum(axis=1, keepdims=True)
    within = np.where(is_member, distance_sums / (sizes - 1), 0).sum(axis=0)
    between = np.where(is_member, np.inf, distance_sums / sizes).min(axis=0)
    larger = np.maximum(within, between)
    return float((between - within) / np.where(larger > 0, larger, 1) @ is_member.any(axis=0))
