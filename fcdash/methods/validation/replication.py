"""Replication of clusters: held-out rows are assigned to them, and clustered afresh.

Agreement alone proves nothing, since one elongated Gaussian is cut alike in every sample. The test
therefore multiplies it by the separation of the assigned clusters, and compares the product with
that of unimodal data with the held-out rows' mean, covariance and skewness.
"""

from dataclasses import dataclass

import numpy as np

from fcdash.methods.clustering.base import Batch, Clusterer
from fcdash.methods.clustering.distances import assign_to_centroids, compute_principal_components
from fcdash.methods.clustering.indices import compute_silhouettes
from fcdash.methods.clustering.scores import compute_ari, compute_contingency_table
from fcdash.methods.statistics.permutations import compute_permutation_p
from fcdash.methods.validation.outliers import MIN_CLUSTER_UNITS
from fcdash.methods.validation.unimodal_null import fit_unimodal_null

MIN_SHRINKAGE_FACTOR = 0.1


@dataclass(frozen=True)
class Scores:
    """The scores of several data sets, of which the first is the observed one."""

    ari: np.ndarray  # (n_sets,), between the assigned and the fresh clusters
    silhouette: np.ndarray  # (n_sets,), of the assigned clusters
    jaccard: np.ndarray  # (n_sets, n_clusters), with each cluster's best fresh match

    @property
    def statistic(self) -> np.ndarray:
        return self.ari.clip(0) * self.silhouette.clip(0)

    @property
    def p(self) -> float:
        return compute_permutation_p(self.statistic[0], self.statistic[1:])


def project_on_components(
    training: np.ndarray, held_out: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fit principal components on `training`, and project `held_out` on them.

    Parameters
    ----------
    training, held_out : ndarray of shape (n_rows, n_features)
    count : int

    Returns
    -------
    training_scores, held_out_scores : ndarray of shape (n_rows, n_components)
    shrinkage : ndarray of shape (n_components,)
        The expected scale of a new row's score relative to a training row's. With many features,
        a component fits its training rows' noise, which new rows lack.
    """
    scores, mean = compute_principal_components(training, count), training.mean(axis=0)
    scores = scores[:, scores.any(axis=0)]
    eigenvalues = (scores**2).sum(axis=0)
    axes = training.T @ scores / eigenvalues  # the scores are centred
    residual_squares = len(training) * training.var(axis=0).sum() - eigenvalues.sum()
    noise = max(0, residual_squares) / max(1, len(training) - 1 - len(eigenvalues))
    return scores, (held_out - mean) @ axes, (1 - noise / eigenvalues).clip(MIN_SHRINKAGE_FACTOR)


def draw_null_sets(
    points: np.ndarray, count: int, rng: np.random.Generator, strata: np.ndarray | None = None
) -> np.ndarray:
    """Draw unimodal data sets in the coordinates of `points`.

    Parameters
    ----------
    points : ndarray of shape (n_rows, n_features)
    count : int
    rng : numpy.random.Generator
    strata : ndarray of shape (n_rows,), optional
        As in `fit_unimodal_null`.

    Returns
    -------
    ndarray of shape (count, n_rows, n_features)
    """
    null, mean = fit_unimodal_null(points, strata), points.mean(axis=0)
    scores = compute_principal_components(points, len(points))
    axes = np.linalg.lstsq(scores[:, scores.any(axis=0)], points - mean)[0]
    return np.array([null.draw(rng) for _ in range(count)]) @ axes + mean


def score_replication(sets: np.ndarray, centroids: np.ndarray, clusterer: Clusterer) -> np.ndarray:
    """Compare assignment to `centroids` with a fresh clustering, in each data set.

    Parameters
    ----------
    sets : ndarray of shape (n_sets, n_rows, n_features)
    centroids : ndarray of shape (n_clusters, n_features)
    clusterer : Clusterer

    Returns
    -------
    ndarray of shape (n_sets, 2 + n_clusters)
        The ARI, the silhouette and each cluster's Jaccard index; see `Scores`.
    """
    batch, rows = Batch(sets), []
    clusterings = clusterer.cluster_batch(batch)
    for index, (points, clustering) in enumerate(zip(sets, clusterings, strict=True)):
        assigned, jaccard = assign_to_centroids(points, centroids), np.zeros(len(centroids))
        counts = compute_contingency_table(assigned, clustering.labels)
        unions = counts.sum(axis=1, keepdims=True) + counts.sum(axis=0) - counts
        jaccard[: len(counts)] = (counts / unions.clip(1))[:, :-1].max(axis=1, initial=0)
        is_split = len(np.unique(assigned)) > 1
        ari = compute_ari(assigned, clustering.labels) if is_split else 0
        (silhouette,) = compute_silhouettes(batch, index, [assigned], MIN_CLUSTER_UNITS)
        rows.append([ari, silhouette, *jaccard])
    return np.array(rows)


def combine_statistics(splits: list[Scores], weights: np.ndarray) -> np.ndarray:
    """Average the statistic over splits, the observed value first.

    Splits share scans, so their null values are added in rank order, as if fully dependent.

    Parameters
    ----------
    splits : list of Scores
    weights : ndarray of shape (n_splits,)

    Returns
    -------
    ndarray of shape (n_sets,)
    """
    statistics = np.array([scores.statistic for scores in splits])
    statistics[:, 1:].sort(axis=1)
    return np.average(statistics, axis=0, weights=weights)
