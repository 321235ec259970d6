"""Per-scan connectivity against nilearn, statsmodels and NumPy loops."""

from functools import partial

import numpy as np
from nilearn.connectome import ConnectivityMeasure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.covariance import EmpiricalCovariance, ledoit_wolf
from sklearn.model_selection import KFold
from statsmodels.tsa.stattools import adfuller
from threadpoolctl import threadpool_limits

from benchmarks.harness import compare_speed
from fcdash.datasets.simulations import simulate_demo
from fcdash.methods.connectivity import dynamic, tangent
from fcdash.methods.connectivity import static as connectivity
from fcdash.runtime.parallel import map_parallel


def compute_adfuller_lengths(series, min_length=10, max_length=40):
    series = series - series.mean(axis=0)

    def find_length(end):
        for length in range(min_length, max_length):
            regions = series[end - length : end].T
            if all(adfuller(x, 1, "n", None, result_object=False)[0] < -1.95 for x in regions):
                return length
        return max_length

    return [find_length(end) for end in range(max_length, len(series) + 1)]


def compute_corrcoef_variance(series, windows):
    upper = np.triu_indices(series.shape[1], 1)
    is_valid = ~np.isnan(series[:, 0])
    spans = map(slice, windows.ends - windows.lengths, windows.ends, strict=True)
    return np.var([np.corrcoef(series[s][is_valid[s]].T)[upper] for s in spans], axis=0, ddof=1)


def compute_nilearn_edges(scans, kind, estimator=None):
    return connectivity.to_edges(ConnectivityMeasure(estimator, kind).fit_transform(scans))


def compute_tangent_per_fold(scans, folds):
    rows = np.array([tangent.compute_packed_covariance(scan) for scan in scans])
    return list(
        map_parallel(
            lambda fold: tangent.project_to_tangent(rows, tangent.fit_whitening(rows[fold[0]])),
            folds,
            "Folds",
        )
    )


def compute_nilearn_per_fold(scans, folds):
    fits = (ConnectivityMeasure(kind="tangent").fit(list(scans[train])) for train, _ in folds)
    with threadpool_limits(1):  # on matrices this small, BLAS's threads only slow nilearn down
        return [connectivity.to_edges(fit.transform(list(scans))) for fit in fits]


def measure_rows():
    scans = list(simulate_demo("impairment").series.values())
    scan, windows = scans[0], dynamic.find_windows(scans[0])
    yield compare_speed(
        "Pearson, 132 scans x 200 regions, against nilearn",
        lambda: np.array([connectivity.compute_pearson(series) for series in scans]),
        lambda: compute_nilearn_edges(
            scans, "correlation", EmpiricalCovariance(store_precision=False)
        ),
        goal=3,
        check=partial(assert_allclose, atol=1e-10),
    )
    yield compare_speed(
        "ADF window search, 135 volumes x 200 regions, against an `adfuller` loop",
        lambda: dynamic.compute_adaptive_lengths(scan),
        lambda: compute_adfuller_lengths(scan),
        goal=500,
        check=assert_array_equal,
    )
    yield compare_speed(
        "Windowed variance, 96 windows x 200 regions, against a `corrcoef` loop",
        lambda: dynamic.compute_windowed_variance(scan, windows),
        lambda: compute_corrcoef_variance(scan, windows),
        goal=4,
        check=partial(assert_allclose, atol=5e-6),
    )
    yield compare_speed(
        "Ledoit-Wolf covariance, 132 scans x 200 regions, against scikit-learn",
        lambda: [connectivity.compute_shrunk_covariance(series) for series in scans],
        lambda: [ledoit_wolf(series)[0] for series in scans],
        goal=1.5,
        check=partial(assert_allclose, atol=1e-10),
    )
    cohort = np.array(scans[:60])
    folds = list(KFold(5).split(cohort))
    yield compare_speed(
        "Tangent space in 5 folds, 60 scans x 200 regions, against nilearn refitted per fold",
        lambda: compute_tangent_per_fold(cohort, folds),
        lambda: compute_nilearn_per_fold(cohort, folds),
        goal=3,
        check=partial(assert_allclose, atol=1e-3),
    )
