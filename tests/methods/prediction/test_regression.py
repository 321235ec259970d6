import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV
from sklearn.metrics import mean_absolute_error, r2_score

from fcdash.methods.prediction.cpm import fit_cpm
from fcdash.methods.prediction.estimators import LinearEstimator
from fcdash.methods.prediction.metrics import estimate_regression_metrics
from fcdash.methods.prediction.ridge import fit_primal_ridge, fit_ridge


def simulate_outcome(seed, n_scans, n_features):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(n_scans, n_features))
    features += rng.normal(size=(n_scans, 1))
    return features, features[:, :5].sum(axis=1) + 3 * rng.normal(size=n_scans)


def list_penalties(features):
    return 10 ** np.arange(-3, 3.1, 0.5) * 10 ** np.round(np.log10(features.var(axis=0).sum()))


@given(st.integers(0, 999), st.sampled_from([8, 200]), st.sampled_from([2, 5]))
def test_ridge_equals_ridge_cv_in_every_fold(seed, n_features, n_folds):
    features, outcome = simulate_outcome(seed, 40, n_features)
    rows = np.arange(40)
    training_sets = [rows[rows % n_folds != fold] for fold in range(n_folds)]
    fits = fit_ridge(
        features @ features.T, np.empty((40, 0)), outcome[:, None], rows, training_sets
    )
    for train, fit in zip(training_sets, fits, strict=True):
        expected = RidgeCV(list_penalties(features[train])).fit(features[train], outcome[train])
        assert fit.penalties[0] == pytest.approx(expected.alpha_)
        weights = features[train].T @ fit.coefficients[:, 0]
        np.testing.assert_allclose(weights, expected.coef_, atol=1e-6)


def fit_adjusted_ridge(features, outcome, covariates, train, penalty):
    """Return the weights and all residuals of scikit-learn's ridge after covariate removal."""
    columns = np.column_stack([features, outcome])
    columns -= LinearRegression().fit(covariates[train], columns[train]).predict(covariates)
    ridge = Ridge(penalty).fit(columns[train, :-1], columns[train, -1])
    return ridge.coef_, columns[:, -1] - ridge.predict(columns[:, :-1])


def test_ridge_with_covariates_and_repeated_scans_equals_an_explicit_nested_loop():
    features, outcome = simulate_outcome(0, 30, 50)
    units = np.repeat(np.arange(15), [1, 2, 3] * 5)
    covariates = np.column_stack([np.eye(3)[units % 3], features[:, 0] ** 2, units < 3])
    training_sets = [np.flatnonzero(units // 3 != fold) for fold in range(5)]  # 0 drops a level
    fits = fit_ridge(features @ features.T, covariates, outcome[:, None], units, training_sets)
    for train, fit in list(zip(training_sets, fits, strict=True))[:2]:
        errors = {}
        for penalty in list_penalties(features[train]):
            errors[penalty] = 0
            for unit in np.unique(units[train]):
                inner = train[units[train] != unit]
                _, residuals = fit_adjusted_ridge(features, outcome, covariates, inner, penalty)
                errors[penalty] += (residuals[units == unit] ** 2).sum()
        penalty = min(errors, key=errors.get)
        assert fit.penalties[0] == pytest.approx(penalty)
        expected, _ = fit_adjusted_ridge(features, outcome, covariates, train, penalty)
        np.testing.assert_allclose(features[train].T @ fit.coefficients[:, 0], expected, atol=1e-6)


@given(st.integers(0, 999))
def test_primal_ridge_equals_ridge_cv_and_with_covariates_the_kernel_form(seed):
    features, outcome = simulate_outcome(seed, 30, 12)
    rows, units = np.arange(30), np.repeat(np.arange(15), [1, 2, 3] * 5)
    weights, penalties = fit_primal_ridge(features, np.empty((30, 0)), outcome[:, None], rows)
    expected = RidgeCV(list_penalties(features)).fit(features, outcome)
    assert penalties[0] == pytest.approx(expected.alpha_)
    np.testing.assert_allclose(weights[:, 0], expected.coef_, atol=1e-6)
    covariates = np.column_stack([np.eye(3)[units % 3], features[:, 0] ** 2, units == 1])
    targets = np.column_stack([outcome, outcome[::-1]])
    weights, penalties = fit_primal_ridge(features, covariates, targets, units)
    (fit,) = fit_ridge(features @ features.T, covariates, targets, units, [rows])
    np.testing.assert_allclose(penalties, fit.penalties)
    np.testing.assert_allclose(weights, features.T @ fit.coefficients, atol=1e-6)


def test_cpm_equals_the_published_steps():
    features, outcome = simulate_outcome(0, 80, 60)
    features[:, 30:] *= -1
    targets = np.column_stack([outcome, np.random.default_rng(1).normal(size=80)])
    for target, weights in zip(targets.T, fit_cpm(features, targets).T, strict=True):
        r, p = pearsonr(features, target[:, None], axis=0)
        networks = np.column_stack([(p < 0.01) & (r > 0), (p < 0.01) & (r < 0)])
        expected = networks @ LinearRegression().fit(features @ networks, target).coef_
        np.testing.assert_allclose(weights, expected, atol=1e-9)


@given(st.integers(0, 999))
def test_regression_metrics_equal_scikit_learn(seed):
    features, true = simulate_outcome(seed, 30, 5)
    predicted = features.sum(axis=1) + 1
    metrics = estimate_regression_metrics(true[None], predicted[None], np.arange(30), n_draws=20)
    assert metrics["r"].value == pytest.approx(pearsonr(true, predicted).statistic)
    assert metrics["r2"].value == pytest.approx(r2_score(true, predicted))
    assert metrics["mae"].value == pytest.approx(mean_absolute_error(true, predicted))


def test_the_interval_of_r_is_fishers_and_ignores_repeated_scans():
    features, true = simulate_outcome(0, 400, 5)
    predicted, units = features[:, 0], np.arange(400).repeat(3)
    repeated = true.repeat(3)[None], predicted.repeat(3)[None]
    interval = estimate_regression_metrics(*repeated, units, inflation=1)["r"].interval
    assert interval == pytest.approx(pearsonr(true, predicted).confidence_interval(), abs=0.015)


def test_the_centroid_estimator_picks_the_nearest_centroid():
    rng = np.random.default_rng(0)
    features, mean = rng.normal(size=(50, 9)), rng.normal(size=9)
    components, centroids = rng.normal(size=(3, 9)), rng.normal(size=(4, 3))
    distances = np.linalg.norm(((features - mean) @ components.T)[:, None] - centroids, axis=2)
    scores = LinearEstimator.from_centroids(mean, components, centroids).compute_scores(features)
    np.testing.assert_array_equal(scores.argmax(axis=1), distances.argmin(axis=1))
