from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.fft import dct, idct
from scipy.signal import butter, sosfiltfilt
from scipy.special import binom

from benchmarks.long_memory import LIMITS, compute_estimation_errors
from fcdash.errors import InputError
from fcdash.methods.connectivity.band import Butterworth, detect_pass_band, fit_butterworth
from fcdash.methods.connectivity.fractal import (
    add_long_memory,
    compute_fractal,
    compute_fractal_factor,
    compute_nonfractal,
    estimate_memory,
)
from fcdash.methods.connectivity.static import compute_pearson


def simulate_noise(seed, n_volumes, n_regions):
    return np.random.default_rng(seed).standard_normal((n_volumes, n_regions))


def test_a_fixed_example():
    t = np.arange(64)
    a = np.sin(t**2 / 7)
    series = np.column_stack([a + 0.2 * a.cumsum(), np.cos(t**2 / 3) - 0.5 * a.cumsum()])
    assert_allclose(estimate_memory(series).d, [-0.15851, 0.16737], atol=1e-4)
    assert_allclose(compute_nonfractal(series), [-0.69888], atol=1e-4)
    assert_allclose(compute_fractal(series), [-0.60803], atol=1e-4)


@pytest.mark.parametrize("n_volumes", LIMITS)
def test_bias_and_error_are_within_the_documented_limits(n_volumes):
    for estimate, errors in compute_estimation_errors(n_volumes).items():
        assert (np.array(errors) <= LIMITS[n_volumes][estimate]).all(), (estimate, errors)


def test_unequal_memory_hides_coupling_from_pearson_alone():
    mixing = np.linalg.cholesky([[1, 0.6], [0.6, 1]]).T
    scans = [
        add_long_memory(simulate_noise(seed, 1200, 2) @ mixing, np.array([0.1, 0.9]))
        for seed in range(30)
    ]
    assert np.mean([compute_pearson(scan) for scan in scans]) < 0.2
    assert np.mean([compute_nonfractal(scan) for scan in scans]) == pytest.approx(0.6, abs=0.02)


def test_simulated_memory_has_the_binomial_impulse_response():
    d, lags = np.array([0, 0.4, 1]), np.arange(20)[:, None]
    impulse = np.repeat(lags == 0, 3, axis=1).astype(float)
    assert_allclose(add_long_memory(impulse, d)[:, 1:], binom(lags + d[1:] - 1, lags), atol=1e-12)


def test_without_the_band_d_measures_the_filter():
    spectrum = dct(add_long_memory(simulate_noise(0, 200, 100), np.full(100, 0.3)), axis=0)
    spectrum[:8] = spectrum[60:] = 0
    series = idct(spectrum, axis=0)
    assert estimate_memory(series).d.mean() > 1
    assert estimate_memory(series, detect_pass_band(series)).d.mean() == pytest.approx(
        0.3, abs=0.05
    )


@given(st.integers(0, 999), st.sampled_from(["haar", "db2", "sym4", "coif1"]))
def test_units_do_not_matter_and_a_flip_changes_only_the_sign(seed, wavelet):
    series = add_long_memory(simulate_noise(seed, 90, 2), np.array([0.2, 0.8]))
    rescaled = series * [1e-6, -1e6] + [0.01, 5]
    for measure in (compute_fractal, compute_nonfractal):
        expected = -measure(series, wavelet=wavelet)
        assert_allclose(measure(rescaled, wavelet=wavelet), expected, atol=1e-6)


def test_the_fractal_factor_is_smooth_where_its_formula_divides_by_zero():
    assert_allclose(compute_fractal_factor(np.array([0.5, 0.5])), 1)
    near = compute_fractal_factor(np.array([0.3, 0.7 + 1e-9]))
    assert_allclose(compute_fractal_factor(np.array([0.3, 0.7])), near, atol=1e-8)


def test_d_stops_at_its_bounds():
    white = simulate_noise(0, 300, 1)
    series = np.hstack([np.diff(white, 2, axis=0), white.cumsum(0).cumsum(0).cumsum(0)[2:]])
    assert estimate_memory(series).d.tolist() == [-0.5, 1.5]


def test_a_few_censored_volumes_barely_move_the_edges():
    series = add_long_memory(simulate_noise(0, 400, 4), np.full(4, 0.5))
    censored = series.copy()
    censored[[0, 100, 101, 399]] = np.nan
    assert_allclose(compute_nonfractal(censored), compute_nonfractal(series), atol=0.03)


@pytest.mark.parametrize(("n_volumes", "band"), [(15, (0, 0.5)), (200, (0.1, 0.102))])
def test_too_few_scales_are_refused(n_volumes, band):
    with pytest.raises(InputError, match="fewer than two wavelet scales"):
        estimate_memory(simulate_noise(0, n_volumes, 2), band)


XCPD_PADDING = {"padtype": "constant", "padlen": 199}


def simulate_memory(seed, d, n_volumes=200, n_regions=200):
    activity = simulate_noise(seed, 2 * n_volumes, n_regions)
    return add_long_memory(activity, np.full(n_regions, d))[n_volumes:]


@pytest.mark.parametrize("d", [0.0, 0.3, 0.8])
def test_censoring_in_bursts_does_not_bias_d(d):
    series = simulate_memory(0, d, n_volumes=300)
    censored = series.copy()
    censored[np.arange(5, 300, 33)[:, None] + np.arange(5)] = np.nan
    expected = estimate_memory(series).d.mean()
    assert estimate_memory(censored).d.mean() == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize("d", [0.0, 0.3, 0.7])
@pytest.mark.parametrize("is_censored", [False, True])
@pytest.mark.parametrize(("order", "padding"), [(2, XCPD_PADDING), (5, {"padtype": "odd"})])
def test_a_butterworth_filter_is_not_taken_for_memory(order, padding, is_censored, d):
    sections = butter(order, (0.02, 0.16), "band", fs=1, output="sos")
    scans = [sosfiltfilt(sections, simulate_memory(seed, d), 0, **padding) for seed in range(2)]
    for offset, scan in enumerate(scans if is_censored else []):
        scan[np.arange(5 + 9 * offset, 200, 33)[:, None] + np.arange(5)] = np.nan
    fitted = fit_butterworth(scans)
    assert astuple(fitted) == pytest.approx((0.02, 0.16, order), abs=0.004)
    for model in Butterworth(0.02, 0.16, order), fitted:
        estimates = [estimate_memory(x, (model.low, model.high), filters=[model]).d for x in scans]
        assert np.mean(estimates) == pytest.approx(d, abs=0.05)
