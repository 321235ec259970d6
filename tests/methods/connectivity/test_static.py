import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nilearn.connectome import ConnectivityMeasure
from numpy.testing import assert_allclose, assert_array_equal

from fcdash.methods.connectivity import static as connectivity
from fcdash.methods.connectivity import tangent
from fcdash.methods.connectivity.static import (
    compute_partial_correlation,
    compute_pearson,
    to_edges,
    to_matrix,
)


def simulate_coupled_series(seed, n_volumes=60, n_regions=8):
    rng = np.random.default_rng(seed)
    mixing = np.eye(n_regions) + 0.3 * rng.standard_normal((n_regions, n_regions))
    return rng.standard_normal((n_volumes, n_regions)) @ mixing


@given(st.integers(0, 999), st.integers(3, 80), st.integers(2, 30))
def test_pearson_is_corrcoef_whatever_the_offset(seed, n_volumes, n_regions):
    series = 10_000 + simulate_coupled_series(seed, n_volumes, n_regions)
    expected = np.corrcoef(series.T)[np.triu_indices(n_regions, 1)]
    assert_allclose(compute_pearson(series), expected, atol=1e-12)


def test_pearson_of_a_real_scan(abide_series):
    assert compute_pearson(abide_series("NYU_0050952"))[0] == pytest.approx(-0.296049, abs=1e-6)


@pytest.mark.parametrize("shape", [(60, 8), (20, 40), (500, 2)])
def test_partial_correlation_equals_nilearn(shape):
    series = simulate_coupled_series(0, *shape)
    expected = ConnectivityMeasure(kind="partial correlation").fit_transform([series])[0]
    assert_allclose(compute_partial_correlation(series), to_edges(expected), atol=1e-10)


@pytest.mark.parametrize(
    "measure", [compute_pearson, compute_partial_correlation, tangent.compute_packed_covariance]
)
def test_censored_volumes_enter_no_correlation(measure):
    series = simulate_coupled_series(1)
    censored = series.copy()
    censored[[0, 7, 8]] = np.nan
    assert_allclose(measure(censored), measure(np.delete(series, [0, 7, 8], axis=0)))


def test_interpolation_is_linear_and_constant_at_the_ends():
    series = np.array([np.nan, 1, np.nan, np.nan, 4, np.nan])[:, None]
    assert connectivity.interpolate_censored(series).ravel().tolist() == [1, 1, 2, 3, 4, 4]


def test_edges_are_row_major_and_round_trip():
    matrix = np.array([[9.0, 1, 2, 3], [1, 9, 4, 5], [2, 4, 9, 6], [3, 5, 6, 9]])
    assert to_edges(matrix).tolist() == [1, 2, 3, 4, 5, 6]
    assert_array_equal(to_matrix(to_edges(np.stack([matrix, matrix])), 9), [matrix, matrix])


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_fisher_z_stays_finite(precision):
    z = connectivity.to_fisher_z(np.array([-1, 0.5, 1], precision))
    assert np.isfinite(z).all()
    assert z[1] == pytest.approx(0.549306)


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_fisher_z_is_arctanh_to_the_last_digits(precision):
    r = np.linspace(-0.9999, 0.9999, 2001, dtype=precision)
    z, tolerance = connectivity.to_fisher_z(r), 2 * np.finfo(precision).eps
    assert z.dtype == precision
    assert_allclose(z, np.arctanh(r.astype(float)), rtol=tolerance, atol=tolerance)


def test_the_inverse_of_fisher_z_restores_rounded_and_perfect_correlations():
    r = np.linspace(-1, 1, 20_001).round(4)
    np.testing.assert_array_equal(connectivity.from_fisher_z(connectivity.to_fisher_z(r)), r)
    assert np.isnan(connectivity.from_fisher_z(np.array([np.nan]))).all()


def compute_tangent_edges(train, test):
    whitening = tangent.fit_whitening(
        np.array([tangent.compute_packed_covariance(scan) for scan in train])
    )
    return tangent.project_to_tangent(
        np.array([tangent.compute_packed_covariance(scan) for scan in test]), whitening
    )


@pytest.mark.parametrize("shape", [(60, 8), (25, 40)])
def test_tangent_of_unseen_scans_equals_nilearn_at_any_scale(shape):
    scans = [simulate_coupled_series(seed, *shape) * 10.0 ** (seed % 3 - 1) for seed in range(16)]
    expected = ConnectivityMeasure(kind="tangent").fit(scans[:12]).transform(scans[12:])
    assert_allclose(compute_tangent_edges(scans[:12], scans[12:]), to_edges(expected), atol=2e-4)


def test_tangent_vectors_of_real_scans_average_to_zero(abide_series):
    scans = [abide_series(name) for name in ("NYU_0050952", "Pitt_0050003", "UCLA_1_0051220")]
    edges = compute_tangent_edges(scans, scans)
    assert edges.std() > 0.05
    assert np.abs(edges.mean(axis=0)).max() < 5e-4
