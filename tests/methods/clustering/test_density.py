import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, OPTICS, cluster_optics_dbscan
from sklearn.metrics import adjusted_rand_score, calinski_harabasz_score, silhouette_score

from fcdash.errors import InputError
from fcdash.methods.clustering.base import Batch, cluster_points
from fcdash.methods.clustering.density import (
    DbscanClusterer,
    OpticsClusterer,
    compute_epsilon_plot,
    compute_ordering,
    get_default_min_samples,
)
from fcdash.methods.clustering.density.dbscan import find_knee
from fcdash.methods.clustering.density.optics import cut_reachability
from fcdash.methods.clustering.density.ordering import compute_orderings
from fcdash.methods.clustering.density.separation import compute_separation
from fcdash.methods.clustering.distances import compute_distances
from fcdash.methods.clustering.indices import compute_calinski_harabasz, compute_silhouettes
from fcdash.methods.clustering.pairwise import (
    StoredDistances,
    TreeDistances,
)
from fcdash.methods.clustering.registry import build_clusterer


@st.composite
def draw_point_clouds(draw):
    """Points and a min_samples. Points on a coarse grid are full of ties and duplicates."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    row_count = draw(st.integers(6, 45))
    points = rng.normal(size=(row_count, draw(st.integers(1, 3)))) + 4 * rng.integers(
        3, size=(row_count, 1)
    )
    return points.round() if draw(st.booleans()) else points, draw(st.integers(2, 6))


def simulate_four_groups(seed=0, separation=9):
    groups = np.repeat(range(4), [35, 34, 34, 29])
    noise = np.random.default_rng(seed).normal(size=(132, 5))
    return noise + np.eye(5)[groups] * separation / 2**0.5, groups


def order_matrix(distances, min_samples):
    return compute_ordering(StoredDistances(distances[None]), min_samples)


def cluster_with(points, min_samples, method="optics", **keywords):
    return cluster_points(points, build_clusterer(method, min_samples=min_samples, **keywords))


@given(draw_point_clouds())
def test_a_tree_gives_exactly_the_ordering_of_the_matrix(cloud):
    points, min_samples = cloud
    expected = order_matrix(cdist(points, points), min_samples)
    np.testing.assert_equal(
        vars(compute_ordering(TreeDistances(points), min_samples)), vars(expected)
    )


def test_thousands_of_scans_are_ordered_and_scored_without_a_matrix():
    points = np.random.default_rng(0).normal(size=(3000, 5))
    batch, labels = Batch(points[None]), (points[:, 0] > 0).astype(int)
    assert isinstance(batch.distances, TreeDistances)
    expected = order_matrix(cdist(points, points), 50)
    np.testing.assert_equal(vars(compute_ordering(batch.distances, 50)), vars(expected))
    (silhouette,) = compute_silhouettes(batch, 0, [labels], 1)
    assert silhouette == pytest.approx(silhouette_score(points, labels))


def test_a_large_batch_beyond_single_precision_is_ordered_without_a_matrix(monkeypatch):
    sets = np.random.default_rng(0).normal(size=(2, 3000, 2))
    sets[:, ::2] += 1e5
    expected = order_matrix(cdist(sets[1], sets[1]), 20)
    monkeypatch.delattr("fcdash.methods.clustering.pairwise.compute_distances")
    _, actual = compute_orderings(Batch(sets).distances, 20)
    np.testing.assert_equal(vars(actual), vars(expected))


def test_default_min_samples():
    assert [get_default_min_samples(row_count) for row_count in (5, 50, 51, 132, 10_000)] == [
        3,
        3,
        4,
        7,
        20,
    ]


@pytest.mark.filterwarnings("ignore:divide by zero")
@given(draw_point_clouds())
def test_ordering_and_xi_equal_scikit_learn(cloud):
    points, min_samples = cloud
    distances = compute_distances(points)
    actual = order_matrix(distances, min_samples)
    expected = OPTICS(min_samples=min_samples, metric="precomputed", xi=0.1).fit(distances)
    np.testing.assert_array_equal(actual.order, expected.ordering_)
    np.testing.assert_array_equal(actual.predecessor, expected.predecessor_)
    np.testing.assert_allclose(actual.reachability, expected.reachability_, rtol=1e-15, atol=1e-15)
    np.testing.assert_allclose(actual.core, expected.core_distances_, rtol=1e-15, atol=1e-15)
    np.testing.assert_array_equal(
        OpticsClusterer(xi=0.1).extract_clusters(points, actual).labels, expected.labels_
    )


def test_a_stack_is_ordered_as_its_matrices_are():
    stack = np.array([compute_distances(simulate_four_groups(seed)[0]) for seed in range(9)])
    for batched, distances in zip(compute_orderings(StoredDistances(stack), 5), stack, strict=True):
        np.testing.assert_equal(vars(batched), vars(order_matrix(distances, 5)))


@pytest.mark.parametrize("separation", [3, 9, 1e5])  # the last is beyond single precision
@pytest.mark.parametrize("scale", [1e-12, 1])
def test_a_batch_without_stored_distances_equals_scikit_learn(separation, scale):
    sets = np.array([simulate_four_groups(seed, separation)[0] for seed in range(3)]) + 1000
    clusterings = DbscanClusterer(7, epsilon=1.7 * scale).cluster_batch(Batch(sets * scale))
    for points, actual in zip(sets, clusterings, strict=True):
        distances = cdist(points, points)
        expected = DBSCAN(1.7, min_samples=7, metric="precomputed").fit_predict(distances)
        np.testing.assert_array_equal(actual.labels, expected)
        core = np.sort(distances)[:, 6]
        tree = minimum_spanning_tree(np.maximum(distances, np.maximum.outer(core, core))).data
        np.testing.assert_allclose(actual.ordering.core, core * scale, rtol=1e-4)
        merge_distances = np.sort(actual.ordering.merge_distances)[:-1]
        np.testing.assert_allclose(merge_distances, np.sort(tree) * scale, rtol=1e-4)


@pytest.mark.parametrize("method", ["optics", "hdbscan"])
def test_a_batch_is_clustered_as_each_data_set_is(method):
    sets = np.array([simulate_four_groups(seed, separation=5)[0] for seed in range(8)])
    clusterer = build_clusterer(method)
    for points, actual in zip(sets, clusterer.cluster_batch(Batch(sets)), strict=True):
        assert adjusted_rand_score(actual.labels, cluster_points(points, clusterer).labels) == 1


def test_single_precision_keeps_the_ties_of_the_ordering():
    sets = np.array([simulate_four_groups(seed, separation=3)[0] for seed in range(150)])
    for points, actual in zip(sets, OpticsClusterer().cluster_batch(Batch(sets)), strict=True):
        expected = cluster_points(points, OpticsClusterer())
        np.testing.assert_array_equal(actual.labels, expected.labels)
        is_tied = expected.ordering.reachability == expected.ordering.core
        assert (actual.ordering.reachability == actual.ordering.core)[is_tied].all()


@given(draw_point_clouds())
def test_dbscan_labels_and_counts_equal_scikit_learn_even_on_a_tie(cloud):
    points, min_samples = cloud
    distances = compute_distances(points)
    ordering = order_matrix(distances, min_samples)
    ties = np.quantile(ordering.core, [0, 0.3, 0.6, 0.9], method="nearest")
    for epsilon in {*ties[ties > 0], 1e-9, 0.7, 1.0, 100.0}:
        expected = DBSCAN(epsilon, min_samples=min_samples, metric="precomputed").fit(distances)
        actual = DbscanClusterer(epsilon=epsilon).extract_clusters(points, ordering)
        np.testing.assert_array_equal(actual.labels, expected.labels_)
        assert DbscanClusterer().count_clusters(ordering, epsilon) == expected.labels_.max() + 1


def test_the_epsilon_plot_follows_the_spanning_tree_of_mutual_reachability():
    distances = compute_distances(simulate_four_groups(separation=5)[0])
    core = np.sort(distances)[:, 6]
    tree = minimum_spanning_tree(np.maximum(distances, np.maximum.outer(core, core))).data
    plot = compute_epsilon_plot(order_matrix(distances, 7))
    for epsilons in plot.edges[:-1], np.nextafter(plot.edges[1:], 0):
        expected = [(core <= epsilon).sum() - (tree <= epsilon).sum() for epsilon in epsilons]
        assert plot.counts.tolist() == expected
    assert np.diff(plot.counts).all()
    assert (plot.edges[0], plot.edges[-1]) == (0, 2 * np.sort(core)[plot.knee])
    assert np.diff(plot.edges)[plot.widest_step] == np.diff(plot.edges)[plot.counts >= 2].max()


def test_the_knee_is_farthest_from_the_chord():
    assert find_knee(np.array([1, 1.1, 1.2, 1.3, 1.4, 5, 9])) == 4


@given(draw_point_clouds(), st.floats(0.1, 3))
def test_a_cut_equals_scikit_learn_less_its_fragments(cloud, epsilon):
    points, min_samples = cloud
    ordering = order_matrix(compute_distances(points), min_samples)
    expected = cluster_optics_dbscan(
        reachability=ordering.reachability,
        core_distances=ordering.core,
        ordering=ordering.order,
        eps=epsilon,
    )
    expected[np.bincount(expected + 1)[expected + 1] < min_samples] = -1
    actual = cut_reachability(ordering, epsilon)
    np.testing.assert_array_equal(actual < 0, expected < 0)
    assert adjusted_rand_score(actual, expected) == 1


@given(draw_point_clouds())
def test_the_automatic_cut_is_found_if_one_exists_and_cannot_be_raised(cloud):
    points, min_samples = cloud
    ordering = order_matrix(compute_distances(points), min_samples)
    clustering, heights = (
        OpticsClusterer().extract_clusters(points, ordering),
        ordering.heights[1:],
    )
    assert (clustering.n_clusters >= 2) == any(
        cut_reachability(ordering, h).max() >= 1 for h in heights
    )
    if clustering.n_clusters >= 2:
        raised = cut_reachability(ordering, heights[heights > clustering.epsilon].min())
        assert len(set(raised[clustering.labels >= 0])) < clustering.n_clusters


@given(draw_point_clouds(), st.sampled_from(["optics", "dbscan"]))
def test_the_reported_epsilon_gives_the_same_clusters_again(cloud, method):
    clustering = cluster_with(*cloud, method=method)
    repeated = cluster_with(*cloud, method=method, epsilon=clustering.epsilon)
    np.testing.assert_array_equal(clustering.labels, repeated.labels)


@pytest.mark.parametrize("method", ["optics", "dbscan"])
@pytest.mark.parametrize("scale", [1e-18, 1, 1e9])
def test_clean_groups_are_found_whole_in_any_unit(method, scale):
    points, groups = simulate_four_groups()
    clustering = cluster_with(points * scale, 7, method=method)
    assert clustering.n_clusters == 4
    assert adjusted_rand_score(groups, clustering.labels) > 0.97
    assert (clustering.separation_index is None) == (method == "dbscan")


@pytest.mark.parametrize("method", ["optics", "dbscan"])
def test_even_spacing_and_duplicates_of_one_scan_are_one_group(method):
    for points in np.arange(20.0)[:, None], np.ones((20, 3)), np.eye(3):
        clustering = cluster_with(points, 3, method=method)
        assert (clustering.n_clusters, clustering.n_outliers, clustering.separation_index) == (
            1,
            0,
            None,
        )


@pytest.mark.parametrize("method", ["optics", "dbscan"])
def test_duplicates_of_two_scans_are_two_clusters_with_no_separation_index(method):
    clustering = cluster_with(np.repeat(np.eye(2), 5, axis=0), 3, method=method)
    assert clustering.labels.tolist() == [0] * 5 + [1] * 5
    assert clustering.separation_index is None


def test_outliers_join_the_nearest_cluster_only_on_request():
    points = np.array([0, 0.1, 0.2, 10, 10.1, 10.2, 4, 30])[:, None]
    assert cluster_with(points, 3, epsilon=1).labels.tolist() == [0, 0, 0, 1, 1, 1, -1, -1]
    assigned = cluster_with(points, 3, epsilon=1, assign_outliers=True)
    assert assigned.labels.tolist() == [0, 0, 0, 1, 1, 1, 0, 1]
    assert cluster_with(points, 3, epsilon=0.01, assign_outliers=True).n_outliers == 8


def test_calinski_harabasz_equals_scikit_learn():
    points, groups = simulate_four_groups()
    actual = compute_calinski_harabasz(points - points.mean(axis=0), groups)
    assert actual == pytest.approx(calinski_harabasz_score(points, groups))


def test_separation_indices_of_a_known_plot():
    heights = np.array([np.inf, 1, 1, 4, 2, 2, 6, 1, 1, 1])
    clustering = compute_separation(heights, np.repeat([0, 1, 2], [3, 3, 4]))
    assert clustering.indices.tolist() == [4, 2.5, 6]
    assert clustering.mean == pytest.approx(4.1667, abs=1e-4)
    assert (clustering.starts.tolist(), clustering.stops.tolist()) == ([0, 3, 6], [3, 6, 10])


def test_a_peak_may_be_an_outlier_and_the_last_scan_is_left_out():
    heights = np.array([np.inf, 1, 1, 8, 3, 2, 2, 2.9])
    assert compute_separation(heights, np.array([0, 0, 0, -1, 1, 1, 1, 1])).indices.tolist() == [
        8,
        4,
    ]


def test_min_samples_beyond_the_scans_is_refused():
    with pytest.raises(InputError, match=r"min_samples cannot be 5.*only 3 scans"):
        order_matrix(compute_distances(np.eye(3)), 5)
