import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from sklearn.metrics import adjusted_rand_score

from fcdash.methods.clustering.distances import compute_distances
from fcdash.methods.clustering.linkage import build_tree, compute_ari_curves

POINTS = np.random.default_rng(0).standard_normal((150, 20))


@pytest.mark.parametrize("linkage", ["ward", "average", "complete"])
def test_equals_scipy(linkage):
    tree, expected = (
        build_tree(compute_distances(POINTS), linkage),
        hierarchy.linkage(POINTS, linkage),
    )
    np.testing.assert_allclose(tree.merges, expected)
    np.testing.assert_array_equal(tree.order, hierarchy.leaves_list(expected))
    for k in (2, 7, 149):
        expected_labels = hierarchy.fcluster(expected, tree.get_cut_height(k), "distance")
        assert adjusted_rand_score(expected_labels, tree.cut(k)) == 1


def test_one_more_cluster_renames_only_the_smaller_part_of_a_split():
    tree = build_tree(compute_distances(POINTS))
    for k in range(2, 30):
        before, after = tree.cut(k - 1), tree.cut(k)
        is_relabelled = before != after
        (parent,) = set(before[is_relabelled])
        assert set(after[is_relabelled]) == {k - 1}
        assert is_relabelled.sum() <= (after == parent).sum()


@pytest.mark.parametrize("n_levels", [3, 120])  # contingency table; pair enumeration
def test_ari_equals_scikit_learn(n_levels):
    tree = build_tree(compute_distances(POINTS))
    labellings = np.random.default_rng(1).integers(n_levels, size=(3, 150))
    labellings[:, :5] = -1
    ks = np.array([2, 3, 20, 99, 100])
    expected = [[adjusted_rand_score(row[5:], tree.cut(k)[5:]) for k in ks] for row in labellings]
    np.testing.assert_allclose(
        compute_ari_curves(tree, labellings, 100)[:, ks - 2], expected, atol=1e-12
    )


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=2, max_size=8))
def test_ties_and_trivial_labellings(scans):
    positions, labels = np.array(scans).T
    tree, n = build_tree(compute_distances(positions[:, None])), len(scans)
    assert [len(set(tree.cut(k))) for k in range(1, n + 1)] == list(range(1, n + 1))
    expected = [adjusted_rand_score(labels, tree.cut(k)) for k in range(2, n + 1)]
    np.testing.assert_allclose(compute_ari_curves(tree, labels[None], n)[0], expected, atol=1e-12)
