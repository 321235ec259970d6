import numpy as np
import pytest

from benchmarks.density import simulate_four_groups
from fcdash.methods.clustering.base import cluster_points
from fcdash.methods.clustering.registry import build_clusterer
from fcdash.methods.validation.outliers import drop_small_clusters, find_extreme_rows
from fcdash.methods.validation.stability import (
    NOT_SAMPLED,
    cluster_subsample_batch,
    compute_confidence,
    compute_consensus,
    compute_jaccard,
    draw_subsamples,
)


def cluster_subsamples(points, units, clusterer, count):
    batches = draw_subsamples(points, units, count, np.random.default_rng(0))
    return np.vstack([cluster_subsample_batch(points, clusterer, batch) for batch in batches])


LABELS = np.array([0, 0, 0, 1, 1, -1])
SUBSAMPLES = np.array([[1, 1, 1, 0, 0, 0], [0, 0, 1, 1, -2, -1], [0, -1, -2, -2, -2, 0]])


def test_jaccard_confidence_and_consensus_of_known_subsamples():
    expected = [(1 + 2 / 3 + 1 / 3) / 3, (2 / 3 + 1 / 2) / 2]
    np.testing.assert_allclose(compute_jaccard(LABELS, SUBSAMPLES), expected)
    np.testing.assert_allclose(
        compute_confidence(LABELS, SUBSAMPLES), [0.6, 0.6, 0.5, 1, 1, np.nan]
    )
    np.testing.assert_allclose(compute_consensus(SUBSAMPLES)[0], [1, 2 / 3, 1 / 2, 0, 0, 1 / 3])


def test_subsamples_take_whole_units():
    units = np.repeat(np.arange(5), 4)
    clusterer = build_clusterer("dbscan", epsilon=0.5, min_samples=4)
    (labels,) = cluster_subsamples(units[:, None] * 10.0, units, clusterer, 1)
    assert sorted(np.bincount(units, labels == NOT_SAMPLED)) == [0, 0, 0, 0, 4]
    np.testing.assert_equal(np.sort(compute_jaccard(units, labels[None])), [1, 1, 1, 1, np.nan])


def test_units_with_unequal_scan_counts_give_every_subsample():
    units = np.repeat(np.arange(10), np.arange(1, 11))
    subsamples = cluster_subsamples(units[:, None] * 1.0, units, build_clusterer("ward", k=2), 30)
    sampled_shares = [
        np.bincount(units, row != NOT_SAMPLED) / np.bincount(units) for row in subsamples
    ]
    assert np.sort(sampled_shares).tolist() == [[0] * 2 + [1] * 8] * 30


@pytest.mark.parametrize("method", ["optics", "dbscan", "ward"])
def test_real_clusters_are_stable_and_those_of_noise_are_not(method):
    def measure_stability(points):
        clusterer = build_clusterer(method, k=4)
        subsamples = cluster_subsamples(points, np.arange(132), clusterer, 30)
        return compute_jaccard(cluster_points(points, clusterer).labels, subsamples)

    rng = np.random.default_rng(3)
    assert measure_stability(simulate_four_groups(rng, separation=9)).min() > 0.9
    assert measure_stability(rng.normal(size=(132, 5))).min() < 0.6


@pytest.mark.parametrize("feature_count", [1, 5, 50])
def test_isolated_people_are_extreme_and_a_distant_cluster_is_not(feature_count):
    points, units = np.random.default_rng(0).normal(size=(200, feature_count)), np.arange(200)
    assert not find_extreme_rows(points, units).any()
    points[:8, 0] += 40
    points[199, 0] -= 20
    assert np.flatnonzero(find_extreme_rows(points, units)).tolist() == [199]
    assert np.flatnonzero(find_extreme_rows(points, units // 4)).tolist() == [*range(8), 199]


def test_small_clusters_are_counted_in_people():
    labels, units = np.repeat([0, 1, 2], 6), np.array([*range(6), *[6, 7] * 3, *range(8, 14)])
    assert drop_small_clusters(labels, units).tolist() == [0] * 6 + [-1] * 6 + [2] * 6
