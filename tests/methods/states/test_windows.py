import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d

from fcdash.methods.connectivity.dynamic import find_windows
from fcdash.methods.states.windows import (
    choose_window_step,
    compute_mean_window,
    compute_window_edges,
    make_surrogate,
    make_taper,
)


def compute_weighted_correlation(volumes, weights):
    is_valid = ~np.isnan(volumes[:, 0])
    covariance = np.cov(volumes[is_valid].T, aweights=weights[is_valid])
    scale = np.sqrt(covariance.diagonal())
    return (covariance / np.outer(scale, scale))[np.triu_indices(volumes.shape[1], 1)]


def test_the_taper_is_a_rectangle_convolved_with_a_gaussian():
    expected = gaussian_filter1d(np.ones(22), 3, mode="constant", truncate=10)
    np.testing.assert_allclose(make_taper(22), expected / expected.sum())


@given(st.integers(0, 999), st.integers(10, 40), st.sampled_from([2, 9, 130]), st.integers(0, 8))
def test_each_window_is_the_weighted_correlation_of_its_slice(seed, length, n_regions, censored):
    rng = np.random.default_rng(seed)
    series = 9000 + rng.normal(size=(60, n_regions)).cumsum(axis=0)
    series[rng.choice(60, censored, replace=False)] = np.nan
    starts = find_windows(series, length).ends - length
    expected = [
        compute_weighted_correlation(series[s : s + length], make_taper(length)) for s in starts
    ]
    np.testing.assert_allclose(
        np.tanh(compute_window_edges(series, starts, length)), expected, atol=2e-6
    )


@pytest.mark.parametrize("n_windows", [1, 2, 7, 131])
def test_the_mean_window_is_the_mean_fisher_z(n_windows):
    series, taper = np.random.default_rng(0).normal(size=(160, 30)), make_taper(22)
    correlations = [compute_weighted_correlation(series[s:][:22], taper) for s in range(n_windows)]
    actual = compute_mean_window(series, np.arange(n_windows), 22)
    np.testing.assert_allclose(actual, np.arctanh(correlations).mean(axis=0), atol=1e-5)


@pytest.mark.parametrize("length", [8, 22, 300])
def test_identical_and_opposite_regions_stay_finite(length):
    series, starts = np.random.default_rng(0).normal(size=(900, 1)) * [1, 1, -3], np.arange(600)
    assert np.isfinite(compute_window_edges(series, starts, length)).all()
    assert np.isfinite(compute_mean_window(series, starts, length)).all()


def test_the_window_step_is_the_smallest_that_fits():
    counts = np.array([100, 41])
    assert choose_window_step(counts, 10, 141 * 40) == 1
    assert choose_window_step(counts, 10, 141 * 40 - 1) == 2
    assert choose_window_step(counts, 10, 48 * 40) == 3
    assert choose_window_step(counts, 10, 0) == 100


@pytest.mark.parametrize("n_volumes", [80, 81])
def test_a_surrogate_keeps_spectra_correlations_and_censoring(n_volumes):
    rng = np.random.default_rng(0)
    series = rng.normal(size=(n_volumes, 4)).cumsum(axis=0) @ rng.normal(size=(4, 4))
    surrogate = make_surrogate(series, rng)
    assert np.abs(surrogate - series).mean() > 1
    np.testing.assert_allclose(*(abs(np.fft.rfft(x, axis=0)) for x in (series, surrogate)))

    series[[5, 40]] = np.nan
    surrogate, is_valid = make_surrogate(series, rng), ~np.isnan(series[:, 0])
    assert np.isnan(surrogate[~is_valid]).all()
    np.testing.assert_allclose(np.cov(surrogate[is_valid].T), np.cov(series[is_valid].T))
