import numpy as np
import pytest
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from benchmarks.density import simulate_four_groups
from fcdash.methods.clustering.base import Batch, cluster_points
from fcdash.methods.clustering.gaussian_mixture import fit_mixtures
from fcdash.methods.clustering.registry import CLUSTERERS, build_clusterer


def simulate_points(seed, separation=3):
    return simulate_four_groups(np.random.default_rng(seed), 120, separation)


def compute_inertia(points, labels):
    return sum(points[labels == k].var(axis=0).sum() * (labels == k).sum() for k in set(labels))


@pytest.mark.parametrize("k", [2, 4, 8])
def test_kmeans_reaches_a_fixed_point_as_good_as_scikit_learns(k):
    ratios = []
    for seed in range(6):
        points = simulate_points(seed)
        labels = cluster_points(points, build_clusterer("kmeans", k=k)).labels
        centres = np.array([points[labels == cluster].mean(axis=0) for cluster in range(k)])
        assert (KMeans(k, init=centres, n_init=1).fit_predict(points) == labels).all()
        expected = KMeans(k, n_init=10, random_state=0).fit(points).inertia_
        ratios.append(compute_inertia(points, labels) / expected)
    assert np.mean(ratios) < 1.01


@pytest.mark.parametrize("covariance_type", ["full", "diag"])
@pytest.mark.parametrize("seed", range(3))
def test_mixtures_equal_scikit_learn_from_the_same_start(covariance_type, seed):
    points = simulate_points(seed)
    start = KMeans(3, random_state=0).fit_predict(points)
    groups = [points[start == cluster] for cluster in range(3)]
    precisions = [np.linalg.inv(np.cov(group.T, bias=True)) for group in groups]
    if covariance_type == "diag":
        precisions = [1 / group.var(axis=0) for group in groups]
    expected = GaussianMixture(
        3,
        covariance_type=covariance_type,
        weights_init=np.bincount(start) / len(start),
        means_init=[group.mean(axis=0) for group in groups],
        precisions_init=precisions,
    ).fit_predict(points)
    actual = fit_mixtures(points[None], start[None], covariance_type == "full")[0]
    assert actual.tolist() == expected.tolist()


@pytest.mark.parametrize("seed", range(4))
def test_hdbscan_equals_scikit_learn_where_no_distances_tie(seed):
    points = simulate_points(seed, 5)
    labels = cluster_points(points, build_clusterer("hdbscan", min_samples=2)).labels
    expected = HDBSCAN(2, copy=True).fit_predict(points)
    assert ((labels < 0) == (expected < 0)).all()
    assert adjusted_rand_score(expected, labels) == 1


@pytest.mark.parametrize("seed", range(4))
def test_hdbscan_differs_from_scikit_learn_only_in_scans_on_a_tie(seed):
    points = simulate_points(seed, 7)
    labels = cluster_points(points, build_clusterer("hdbscan", min_samples=7)).labels
    expected = HDBSCAN(7, copy=True).fit_predict(points)
    in_both = (labels >= 0) & (expected >= 0)
    assert labels.max() == expected.max()
    assert ((labels < 0) != (expected < 0)).sum() <= expected.max()  # one scan per split
    assert adjusted_rand_score(expected[in_both], labels[in_both]) > 0.97


@pytest.mark.parametrize("method", CLUSTERERS)
def test_a_result_depends_on_neither_its_batch_nor_its_units(method):
    points, clusterer = np.array([*map(simulate_points, range(3))]), build_clusterer(method, k=3)
    batched = clusterer.cluster_batch(Batch(points))[1].labels
    assert batched.tolist() == cluster_points(points[1] * 2.0**-40, clusterer).labels.tolist()


@pytest.mark.parametrize("method", ["kmeans", "gmm", "hdbscan"])
def test_duplicate_scans_give_no_empty_cluster(method):
    clusterer = build_clusterer(method, k=4, min_samples=3)
    assert cluster_points(np.ones((12, 3)), clusterer).labels.tolist() == [0] * 12
    labels = cluster_points(np.repeat(np.eye(2), [7, 5], axis=0), clusterer).labels
    assert labels.tolist() == [0] * 7 + [1] * 5
