import numpy as np
import pytest
from scipy.signal import butter, freqz_sos, sosfiltfilt

from fcdash.methods.connectivity.band import (
    FULL_BAND,
    Butterworth,
    detect_pass_band,
    fit_butterworth,
)
from fcdash.methods.connectivity.fractal import add_long_memory


def simulate_noise(n_volumes, d=0.0):
    white = np.random.default_rng(n_volumes).standard_normal((n_volumes, 40))
    return add_long_memory(white, np.full(40, d))


def apply_band_pass(series):
    return sosfiltfilt(butter(8, (0.02, 0.2), "band", fs=1, output="sos"), series, axis=0)


@pytest.mark.parametrize("d", [-0.3, 0, 0.5, 1.2])
@pytest.mark.parametrize("n_volumes", [40, 140, 1200])
def test_unfiltered_scans_keep_the_full_band(n_volumes, d):
    assert detect_pass_band(simulate_noise(n_volumes, d)) == FULL_BAND


@pytest.mark.parametrize(
    ("scan", "tr"), [("NYU_0050952", 2), ("Pitt_0050003", 1.5), ("UCLA_1_0051220", 3)]
)
def test_abide_was_filtered_to_about_001_to_01_hertz(abide_series, scan, tr):
    low, high = np.array(detect_pass_band(abide_series(scan))) / tr
    assert low == pytest.approx(0.01, abs=0.002)
    assert 0.08 < high <= 0.1


def test_filter_is_detected_despite_missing_values():
    series = apply_band_pass(simulate_noise(300, d=0.3))
    series[:, 0], series[:, 1], series[[0, 50]] = np.nan, 7, np.nan
    low, high = detect_pass_band(series)
    assert low == pytest.approx(0.02, abs=0.005)
    assert 0.16 < high <= 0.2


@pytest.mark.parametrize("series", [np.eye(2), np.ones((50, 3)), np.full((50, 3), np.nan)])
def test_scans_with_no_spectrum_keep_the_full_band(series):
    assert detect_pass_band(series) == FULL_BAND


@pytest.mark.parametrize(
    ("low", "high", "design"),
    [(0.02, 0.2, ((0.02, 0.2), "band")), (0, 0.1, (0.1, "low")), (0.05, 0.5, (0.05, "high"))],
)
def test_gain_equals_scipy_applied_twice(low, high, design):
    frequencies = np.linspace(0.005, 0.45, 50)
    response = freqz_sos(butter(3, *design, fs=1, output="sos"), frequencies, fs=1)[1]
    gain = Butterworth(low, high, 3).compute_gain(frequencies)
    assert gain == pytest.approx(np.abs(response) ** 4, rel=1e-6)


@pytest.mark.parametrize("d", [-0.3, 0, 0.5, 1.2])
def test_no_filter_is_fitted_to_unfiltered_scans(d):
    assert fit_butterworth([simulate_noise(n_volumes, d) for n_volumes in (150, 200, 900)]) is None


def test_no_filter_is_fitted_to_abides_ideal_one(abide_series):
    assert fit_butterworth([abide_series("NYU_0050952")]) is None


def test_a_filter_is_detected_despite_heavy_censoring():
    series = apply_band_pass(simulate_noise(300))
    series[np.arange(5, 300, 20)[:, None] + np.arange(3)] = np.nan
    assert 0.14 < detect_pass_band(series)[1] <= 0.2
