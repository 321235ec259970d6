from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from fcdash.datasets.simulations.switching import simulate_ground_truth
from fcdash.methods.connectivity import strips
from fcdash.methods.connectivity.static import to_edges, to_fisher_z
from fcdash.methods.states import solutions
from fcdash.methods.states.assignment import WindowAssigner
from fcdash.methods.states.kmeans import compute_distances
from fcdash.methods.states.solutions import (
    align_across_k,
    find_exemplars,
    fit_states,
    match_centroids,
)
from fcdash.methods.states.span import fit_kernel_means
from fcdash.methods.states.windows import WindowSample, compute_window_edges, make_taper

STARTS = np.arange(0, 137, 3)


@pytest.fixture(scope="module")
def ground_truth():
    return simulate_ground_truth({"Control": 40, "Patient": 40}, n_regions=21)


@pytest.fixture(scope="module")
def sample(ground_truth):
    windows = np.vstack(
        [compute_window_edges(series, STARTS, 22) for series in ground_truth.series]
    )
    return WindowSample(windows, np.arange(80).repeat(len(STARTS)))


@pytest.mark.parametrize(
    ("distance", "scipy_metric"), [("euclidean", "sqeuclidean"), ("cityblock",) * 2]
)
def test_distances_equal_scipy(sample, distance, scipy_metric):
    windows, centroids = sample.windows[5:], sample.windows[:3] / 2
    expected = cdist(centroids, windows, scipy_metric)
    np.testing.assert_allclose(compute_distances(windows, centroids, distance), expected, rtol=1e-5)


@pytest.mark.parametrize("max_batch_values", [2**13, 2**20], ids=["two_boundaries", "one_boundary"])
def test_means_are_a_fixed_point_as_good_as_ten_starts_of_scikit_learn(
    sample, max_batch_values, monkeypatch
):
    monkeypatch.setattr("fcdash.methods.states.kmeans.MAX_BATCH_VALUES", max_batch_values)
    ks = [1, 2, 5, 8]
    for k, centroids in zip(ks, fit_states(sample, ks, "euclidean", 0), strict=True):
        continued = KMeans(k, init=centroids, tol=0).fit(sample.windows)
        np.testing.assert_allclose(centroids, continued.cluster_centers_, atol=1e-5)
        best = KMeans(k, n_init=10, random_state=0).fit(sample.windows)
        assert continued.inertia_ < 1.005 * best.inertia_


def test_kernel_means_are_a_fixed_point_as_good_as_ten_starts_of_scikit_learn(sample):
    windows, ks = sample.windows[::2], [1, 2, 5, 8]
    partitions = fit_kernel_means(windows @ windows.T, ks, np.random.default_rng(0))
    for k, states in zip(ks, partitions, strict=True):
        centroids = np.array([windows[states == state].mean(axis=0) for state in range(k)])
        continued = KMeans(k, init=centroids, tol=0).fit(windows)
        np.testing.assert_array_equal(states, continued.labels_)
        assert (
            continued.inertia_ < 1.005 * KMeans(k, n_init=10, random_state=0).fit(windows).inertia_
        )


@pytest.mark.parametrize("window_count", [1, 3, 40])
def test_kernel_means_keep_identical_windows_together(sample, window_count):
    windows = sample.windows[:1].repeat(window_count, axis=0)
    [states] = fit_kernel_means(windows @ windows.T, [5], np.random.default_rng(0))
    assert len(set(states)) == 1


def test_means_in_the_span_are_as_good_as_ten_starts_of_scikit_learn(sample, monkeypatch):
    monkeypatch.setattr(solutions, "MAX_EXACT_VALUES", 0)
    ks = [1, 2, 5, 8]
    for k, centroids in zip(ks, fit_states(sample, ks, "euclidean", 0), strict=True):
        cost = cdist(sample.windows, centroids, "sqeuclidean").min(axis=1).sum()
        assert cost < 1.005 * KMeans(k, n_init=10, random_state=0).fit(sample.windows).inertia_


def test_city_block_centroids_are_the_medians_of_their_windows(sample):
    subset = WindowSample(sample.windows[:900], sample.scan[:900])
    [centroids] = fit_states(subset, [4], "cityblock", 0)
    states = cdist(subset.windows, centroids, "cityblock").argmin(axis=1)
    expected = [np.median(subset.windows[states == state], axis=0) for state in range(4)]
    np.testing.assert_allclose(centroids, expected, atol=1e-6)


@pytest.mark.parametrize("distance", ["euclidean", "cityblock"])
def test_planted_states_and_their_timing_are_recovered(ground_truth, sample, distance):
    truth = to_fisher_z(to_edges(ground_truth.correlations))
    [centroids] = fit_states(sample, [5], distance, 0)
    centroids = centroids[match_centroids(truth, centroids)]
    assert np.corrcoef(truth, centroids).diagonal(5).min() > 0.9
    states = [
        WindowAssigner([centroids], distance)(x, STARTS, 22).states[0] for x in ground_truth.series
    ]
    assert np.mean(states == ground_truth.states[:, STARTS + 11]) > 0.8


def test_states_keep_their_number_as_k_grows(sample):
    sets = align_across_k(fit_states(sample, range(1, 8), "euclidean", 0))
    for previous, current in pairwise(sets[4:]):
        assert np.corrcoef(previous, current[:-1]).diagonal(len(previous)).min() > 0.9


def test_exemplars_are_peaks_of_variance_within_each_scan():
    amplitudes = np.array([1, 3, 2, 4, 9, 5, 6, 1], float)
    scan = np.array([0, 0, 0, 0, 1, 1, 1, 1])
    assert find_exemplars(np.outer(amplitudes, [-1, 1]) + 7, scan).tolist() == [1, 3, 4, 6]


@pytest.mark.parametrize("distance", ["euclidean", "cityblock"])
def test_more_states_than_distinct_windows_stay_finite(distance):
    windows = np.eye(2, 3, dtype=np.float32).repeat(10, axis=0)
    [centroids] = fit_states(WindowSample(windows, np.zeros(20, int)), [4], distance, 0)
    assert compute_distances(windows, centroids, distance).min(axis=0).max() < 1e-6


def compute_reference_windows(series, starts, length):
    upper, windows = np.triu_indices(series.shape[1], 1), []
    for start in starts:
        covariance = np.cov(series[start : start + length].T, aweights=make_taper(length))
        scales = np.sqrt(covariance.diagonal())
        windows.append(np.arctanh((covariance / np.outer(scales, scales))[upper]))
    return np.array(windows)


@pytest.mark.parametrize(("n_regions", "cost_step"), [(3, 1), (25, 1), (50, 3)])
@pytest.mark.parametrize(("distance", "metric"), [("euclidean", "sqeuclidean"), ("cityblock",) * 2])
def test_assignments_and_costs_equal_scipy(n_regions, cost_step, distance, metric, monkeypatch):
    monkeypatch.setattr(strips, "MAX_STRIP_VALUES", 2**14)  # several blocks of windows
    rng = np.random.default_rng(0)
    series = rng.standard_normal((158, n_regions))
    windows = compute_reference_windows(series, STARTS, 22)
    sets = [rng.normal(0, 0.1, (k, windows.shape[1])).astype(np.float32) for k in (2, 5, 3)]
    assignment = WindowAssigner(sets[:2], distance, sets[2:], cost_step)(series, STARTS, 22)
    distances = [cdist(centroids, windows, metric) for centroids in sets]
    np.testing.assert_array_equal(assignment.states, [d.argmin(axis=0) for d in distances[:2]])
    expected_costs = [d[:, ::cost_step].min(axis=0).sum() for d in distances]
    assert assignment.cost == pytest.approx(expected_costs, rel=1e-5)


@pytest.mark.parametrize("length", [8, 22, 300])
@pytest.mark.parametrize("global_signal", [0, 1, 10])
def test_screening_gives_the_states_of_the_full_computation(length, global_signal):
    rng = np.random.default_rng(length)
    series = rng.standard_normal((length + 400, 40))
    series += global_signal * rng.standard_normal((len(series), 1))
    series[5:7] = np.nan
    starts = np.arange(7, 400)
    windows = compute_reference_windows(series, starts, length)
    # Centroids that split one cloud, also along its mean connectivity, give many close calls.
    sets = [KMeans(k, random_state=0).fit(windows).cluster_centers_ for k in (1, 4)]
    sets.append(windows.mean(axis=0) + np.array([[-0.01], [0.01]]))
    for pair in pairwise(sets):
        full, screened = (
            WindowAssigner(pair, "euclidean", cost_step=step)(series, starts, length).states
            for step in (1, 8)
        )
        np.testing.assert_array_equal(screened, full)
        expected = [cdist(windows, centroids).argmin(axis=1) for centroids in pair]
        np.testing.assert_array_equal(screened, expected)
        assert full.max() > 0


def test_screening_agrees_with_the_full_computation_if_a_scan_repeats_a_region():
    rng = np.random.default_rng(0)
    series, starts = rng.standard_normal((300, 12)), np.arange(279)
    windows = compute_reference_windows(series, starts, 22)
    sets = [KMeans(4, random_state=0).fit(windows).cluster_centers_]
    series[:, 1] = series[:, 0]
    full, screened = (
        WindowAssigner(sets, "euclidean", cost_step=step)(series, starts, 22).states
        for step in (1, 8)
    )
    np.testing.assert_array_equal(screened, full)
