import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter1d

from benchmarks.connectivity import compute_adfuller_lengths, compute_corrcoef_variance
from fcdash.errors import InputError
from fcdash.methods.connectivity.dynamic import (
    compute_adaptive_lengths,
    compute_edge_course,
    compute_windowed_variance,
    find_windows,
)
from fcdash.methods.connectivity.static import interpolate_censored


def simulate_smooth_series(seed, n_volumes=70, n_regions=4):
    noise = np.random.default_rng(seed).standard_normal((n_volumes, n_regions))
    return 500 + gaussian_filter1d(noise, 1.2, axis=0)


def test_a_real_scan(abide_series):
    series = abide_series("NYU_0050952")
    windows = find_windows(series)
    assert len(windows) == 137
    assert windows.lengths[:8].tolist() == [22, 18, 19, 20, 18, 19, 21, 22]
    assert np.median(windows.lengths) == 25
    variance = compute_windowed_variance(series, windows)
    assert variance[0] == pytest.approx(0.075945, abs=1e-6)
    assert variance.mean() == pytest.approx(0.097403, abs=1e-6)


@pytest.mark.parametrize(("n_regions", "min_length", "max_length"), [(2, 6, 20), (15, 10, 40)])
def test_lengths_are_those_of_adfuller(n_regions, min_length, max_length):
    series = simulate_smooth_series(0, max_length + 15, n_regions)
    expected = compute_adfuller_lengths(series, min_length, max_length)
    assert len(set(expected)) > 3
    assert_array_equal(compute_adaptive_lengths(series, min_length, max_length), expected)


def test_drifting_regions_keep_every_window_at_the_maximum():
    walks = np.random.default_rng(0).standard_normal((80, 30)).cumsum(axis=0)
    assert (compute_adaptive_lengths(walks) == 40).all()


@given(st.integers(0, 999), st.none() | st.integers(5, 50), st.sets(st.integers(0, 69), max_size=4))
def test_variance_is_that_of_corrcoef_on_uncensored_volumes(seed, length, censored):
    series = simulate_smooth_series(seed)
    series[list(censored)] = np.nan
    windows = find_windows(series, length)
    variance = compute_windowed_variance(series, windows)
    assert_allclose(variance, compute_corrcoef_variance(series, windows), atol=5e-6)
    assert compute_edge_course(series, windows, 0, 2).var(ddof=1) == pytest.approx(
        variance[1], abs=5e-6
    )


def test_small_variance_of_a_strong_edge_is_precise():
    series = simulate_smooth_series(0, 2000, 2) @ [[1, 1], [0, 0.05]]
    windows = find_windows(series, 60)
    assert_allclose(
        compute_windowed_variance(series, windows), compute_corrcoef_variance(series, windows), 1e-3
    )


def test_windows_keep_volume_indices_and_require_80_percent_valid():
    series = simulate_smooth_series(0, 30)
    series[12:15] = np.nan
    assert find_windows(series, 10).ends.tolist() == [*range(10, 15), *range(23, 31)]


def test_stationarity_test_interpolates_censored_volumes():
    series = simulate_smooth_series(0)
    series[30] = np.nan
    assert_array_equal(
        compute_adaptive_lengths(series), compute_adaptive_lengths(interpolate_censored(series))
    )


def test_a_window_with_a_flat_region_is_skipped():
    series = simulate_smooth_series(0, 30)
    series[10:21, 1] = 0
    windows = find_windows(series, 10)
    assert set(range(10, 31)) - set(windows.ends) == {20, 21}
    assert np.isfinite(compute_windowed_variance(series, windows)).all()


@pytest.mark.parametrize("length", [None, 35])
def test_a_scan_shorter_than_its_window_has_none(length):
    series = simulate_smooth_series(0, 30)
    with pytest.raises(InputError, match="at least two windows"):
        compute_windowed_variance(series, find_windows(series, length))
