"""How well d, nonfractal and fractal connectivity are recovered from simulated long memory."""

from dataclasses import astuple
from itertools import product

import numpy as np
from scipy.signal import butter, sosfiltfilt

from benchmarks.harness import Row
from fcdash.methods.connectivity.band import Butterworth, fit_butterworth
from fcdash.methods.connectivity.fractal import (
    add_long_memory,
    compute_fractal,
    compute_fractal_factor,
    compute_nonfractal,
    estimate_memory,
)

PAIRS = [(0.0, 0.0), (0.3, 0.3), (0.1, 0.9), (0.4, 0.8), (0.6, 1.2), (1.2, 1.2)]  # true d
COUPLING, REPLICATES = 0.6, 200
FILTERS = {  # with cut-offs in cycles per volume, and the number of volumes
    "a fifth-order high-pass": (Butterworth(0.02, 0.5, 5), 200),
    "a fifth-order band-pass": (Butterworth(0.02, 0.2, 5), 200),
    "XCP-D's default filter at a TR of 2 s": (Butterworth(0.02, 0.16, 2), 200),
    "the same at a TR of 0.8 s": (Butterworth(0.008, 0.064, 2), 400),
}
MAX_FILTERED_BIAS = 0.07
LIMITS = {  # volumes: estimate: (|bias|, RMSE)
    140: {"d": (0.05, 0.12), "nonfractal": (0.03, 0.10), "fractal": (0.04, 0.12)},
    200: {"d": (0.04, 0.10), "nonfractal": (0.025, 0.09), "fractal": (0.03, 0.10)},
    1200: {"d": (0.015, 0.035), "nonfractal": (0.01, 0.04), "fractal": (0.015, 0.04)},
}


def compute_estimation_errors(n_volumes):
    """The worst |bias| and RMSE of each estimate over the pairs of d."""
    rng = np.random.default_rng(0)
    d = np.ravel(PAIRS)
    covariance = np.kron(np.eye(len(PAIRS)), [[1, COUPLING], [COUPLING, 1]])
    paired = covariance[np.triu_indices(len(d), 1)] > 0
    activity = rng.multivariate_normal(
        0 * d, covariance, (REPLICATES, 2 * n_volumes), method="cholesky"
    )
    scans = [add_long_memory(run, d)[n_volumes:] for run in activity]  # the first half is burn-in
    errors = {
        "d": np.array([estimate_memory(scan).d - d for scan in scans]),
        "nonfractal": np.array([compute_nonfractal(scan)[paired] - COUPLING for scan in scans]),
        "fractal": np.array(
            [(compute_fractal(s) - COUPLING * compute_fractal_factor(d))[paired] for s in scans]
        ),
    }
    return {
        estimate: (np.abs(error.mean(axis=0)).max(), np.sqrt(np.mean(error**2, axis=0)).max())
        for estimate, error in errors.items()
    }


def compute_filtered_bias(butterworth, n_volumes, is_declared):
    """Return the worst bias of d, with and without censoring, after a declared or fitted filter."""
    low, high, order = astuple(butterworth)
    design = (low, "high") if high == 0.5 else ((low, high), "band")
    sections = butter(order, *design, fs=1, output="sos")
    activity = np.random.default_rng(0).standard_normal((2 * n_volumes, 800))
    biases = []
    for d, is_censored in product((0.0, 0.3, 0.7), (False, True)):
        series = add_long_memory(activity, np.full(800, d))[n_volumes:]
        series = sosfiltfilt(sections, series, axis=0, padtype="constant", padlen=n_volumes - 1)
        if is_censored:
            series[np.arange(5, n_volumes - 5, 33)[:, None] + np.arange(5)] = np.nan
        model = butterworth if is_declared else fit_butterworth([series])
        biases.append(
            estimate_memory(series, (model.low, model.high), filters=[model]).d.mean() - d
        )
    return max(biases, key=abs)


def measure_rows():
    for name, (butterworth, n_volumes) in FILTERS.items():
        biases = [compute_filtered_bias(butterworth, n_volumes, flag) for flag in (True, False)]
        yield Row(
            f"Worst bias of d after {name}, declared / fitted",
            " / ".join(f"{bias:.2f}" for bias in biases),
            goal=str(MAX_FILTERED_BIAS),
            met=bool(max(map(abs, biases)) <= MAX_FILTERED_BIAS),
        )
    for n_volumes, limits in LIMITS.items():
        for estimate, (bias, rmse) in compute_estimation_errors(n_volumes).items():
            max_bias, max_rmse = limits[estimate]
            yield Row(
                f"Worst bias / RMSE of {estimate}, {n_volumes:,} volumes",
                f"{bias:.3f} / {rmse:.3f}",
                goal=f"{max_bias} / {max_rmse}",
                met=bool(bias <= max_bias and rmse <= max_rmse),
            )
