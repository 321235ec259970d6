import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import PCA

from fcdash.methods.clustering.distances import compute_distances, compute_principal_components


@pytest.mark.parametrize("shape", [(30, 3), (30, 2000), (500, 40)])
def test_distances_equal_scipy_with_copies_near_copies_and_an_offset(shape):
    values = np.random.default_rng(0).normal(1e4, 1, shape)
    values[-1], values[-2] = values[0], values[1] + 1e-7
    distances = compute_distances(values)
    np.testing.assert_allclose(distances, squareform(pdist(values)), rtol=1e-10)
    np.testing.assert_array_equal(distances, distances.T)


@pytest.mark.parametrize("shape", [(40, 8), (40, 900)])
def test_components_equal_scikit_learn_with_the_largest_score_positive(shape):
    values = np.random.default_rng(0).normal(3, 1, shape)
    values[7] = values[0]
    actual, expected = (
        compute_principal_components(values, 5),
        PCA(5, svd_solver="full").fit_transform(values),
    )
    np.testing.assert_allclose(
        actual, expected * np.sign((actual * expected).sum(axis=0)), atol=1e-9
    )
    np.testing.assert_array_equal(actual.max(axis=0), np.abs(actual).max(axis=0))
    np.testing.assert_array_equal(actual[7], actual[0])


def test_all_components_keep_the_distances_and_those_beyond_the_rank_are_zero():
    values = np.random.default_rng(0).normal(size=(6, 50))
    scores = compute_principal_components(values, 99)
    assert scores.shape == (6, 6)
    assert not scores[:, -1].any()
    np.testing.assert_allclose(pdist(scores), pdist(values))
    assert not compute_principal_components(np.ones((4, 9)), 2).any()
