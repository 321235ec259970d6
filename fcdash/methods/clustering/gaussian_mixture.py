"""Gaussian mixtures by expectation-maximisation, on every data set in a batch at once."""

from dataclasses import dataclass

import numpy as np

from fcdash.methods.clustering.base import Batch, Clustering, PartitionClusterer, number_by_size
from fcdash.methods.clustering.kmeans import fit_kmeans, normalise_points

MAX_FULL_COVARIANCE_FEATURES = 10  # beyond this, a cohort cannot estimate full covariances
REGULARISATION = 1e-6  # added to each variance, relative to the mean variance of the features
TOLERANCE = 1e-3  # on the change in mean log-likelihood
MAX_ITERATIONS = 100


@dataclass(frozen=True)
class MixtureClustering(Clustering):
    covariance_type: str


@dataclass(frozen=True)
class GaussianMixtureClusterer(PartitionClusterer):
    """Each row joins its most probable component. The fit starts from k-means."""

    title = "Gaussian mixture"

    seed: int = 0

    def cluster_batch(self, batch: Batch) -> list[MixtureClustering]:
        initial_labels = fit_kmeans(batch.points, min(self.k, batch.row_count), self.seed)
        is_full = batch.points.shape[2] <= MAX_FULL_COVARIANCE_FEATURES
        labels = fit_mixtures(batch.points, initial_labels, is_full)
        covariance_type = "full" if is_full else "diagonal"
        return [MixtureClustering(number_by_size(row), covariance_type) for row in labels]

    def describe_method(self, clustering: Clustering) -> str:
        assert isinstance(clustering, MixtureClustering)
        return (
            f"with a mixture of {self.k} Gaussians with {clustering.covariance_type} covariances, "
            "fitted by expectation-maximisation from a k-means partition."
        )


def fit_mixtures(points: np.ndarray, initial_labels: np.ndarray, is_full: bool) -> np.ndarray:
    """Fit a Gaussian mixture to each data set.

    Parameters
    ----------
    points : ndarray of shape (data sets, rows, features)
    initial_labels : ndarray of shape (data sets, rows)
    is_full : bool
        Whether each component's covariance is full, or diagonal.

    Returns
    -------
    ndarray of shape (data sets, rows)
        Each row's most probable component.
    """
    points = normalise_points(points)
    set_count, row_count, feature_count = points.shape
    products = points[..., None] * points[..., None, :] if is_full else points**2
    # The sufficient statistics 1, x and xx': each step of EM is one product with them.
    statistics = np.concatenate(
        [np.ones((set_count, row_count, 1)), points, products.reshape(set_count, row_count, -1)], 2
    )
    components = np.arange(initial_labels.max() + 1)[:, None]
    responsibilities = (initial_labels[:, None] == components).astype(float)
    labels, active = initial_labels.copy(), np.arange(set_count)
    previous, is_last = np.full(set_count, -np.inf), np.zeros(set_count, bool)
    for _ in range(MAX_ITERATIONS + 1):
        coefficients = _fit_log_densities(responsibilities @ statistics, feature_count, is_full)
        log_densities = coefficients @ statistics.mT
        labels[active[is_last]] = log_densities[is_last].argmax(axis=1)
        if is_last.any():
            is_active = ~is_last
            active, previous = active[is_active], previous[is_active]
            statistics, log_densities = statistics[is_active], log_densities[is_active]
        if not len(active):
            break
        maxima = log_densities.max(axis=1, keepdims=True)
        responsibilities = np.exp(log_densities - maxima)
        totals = responsibilities.sum(axis=1, keepdims=True)
        responsibilities /= totals
        log_likelihoods = (np.log(totals) + maxima).mean(axis=(1, 2))
        previous, is_last = log_likelihoods, np.abs(log_likelihoods - previous) < TOLERANCE
    labels[active] = log_densities.argmax(axis=1)
    return labels


def _fit_log_densities(sums: np.ndarray, feature_count: int, is_full: bool) -> np.ndarray:
    """Return each component's weighted log density as coefficients of the sufficient statistics."""
    sizes = sums[..., :1] + np.finfo(float).tiny
    means, moments = np.split(sums[..., 1:] / sizes, [feature_count], axis=-1)
    if is_full:
        covariances = moments.reshape(*means.shape, -1) - means[..., None] * means[..., None, :]
        covariances += REGULARISATION * np.eye(feature_count)
        precisions = np.linalg.inv(covariances)
        linear, log_determinants = np.matvec(precisions, means), np.linalg.slogdet(covariances)[1]
    else:
        precisions = 1 / (moments - means**2 + REGULARISATION)
        linear, log_determinants = precisions * means, -np.log(precisions).sum(axis=-1)
    constants = np.log(sizes) - (log_determinants + np.vecdot(linear, means))[..., None] / 2
    return np.concatenate([constants, linear, precisions.reshape(moments.shape) / -2], axis=-1)
