import numpy as np
import pytest

from fcdash.methods.states.span import add_gram, project_to_span
from fcdash.methods.states.subsets import StateRegression, enumerate_subsets
from fcdash.methods.states.windows import WindowSample


@pytest.fixture
def windows():
    rng = np.random.default_rng(0)
    values = (rng.normal(size=2000) + rng.normal(size=(60, 2000))).astype(np.float32)
    values[1] = values[0]  # a duplicate
    return values


def project_windows(windows):
    projected, project = project_to_span(add_gram(WindowSample(windows, np.arange(len(windows)))))
    return projected.windows, project


def test_distances_between_windows_are_kept_in_fewer_columns(windows):
    from scipy.spatial.distance import pdist

    projected = project_windows(windows)[0]
    assert projected.shape == (60, 59)
    np.testing.assert_allclose(pdist(projected[1:]), pdist(windows[1:]), rtol=1e-4)
    np.testing.assert_allclose(projected[0], projected[1], atol=1e-12)


def test_betas_on_centroids_are_those_of_least_squares_on_edges(windows):
    projected_windows, project = project_windows(windows)
    scans = windows.mean(axis=0) + np.random.default_rng(1).normal(size=(9, 2000))
    centroids, projected = (
        array.reshape(4, 15, -1).mean(axis=1) for array in (windows, projected_windows)
    )
    regression = StateRegression.from_centroids(project(scans), projected)
    betas = regression.compute_betas(enumerate_subsets(2, 2)[:1], regression.products).T[0]
    expected = np.linalg.lstsq(centroids.T.astype(float), scans.T)[0].T
    np.testing.assert_allclose(betas, expected, atol=1e-4)


def test_windows_with_few_edges_are_not_projected(windows):
    narrow = windows[:, :100]
    assert project_windows(narrow)[0] is narrow
