"""Nested ridge regression against scikit-learn's RidgeCV on the same folds and penalties."""

import numpy as np
from sklearn.linear_model import RidgeCV

from benchmarks.harness import compare_speed
from fcdash.methods.prediction.folds import assign_stratified_folds, build_folds
from fcdash.methods.prediction.regression import Regressor, regress_folds
from fcdash.methods.prediction.ridge import PENALTY_EXPONENTS
from fcdash.methods.prediction.space import FeatureSpace


def simulate_problem(n_scans, n_regions, n_repeats):
    rng, units = np.random.default_rng(0), np.arange(n_scans)
    features = rng.normal(size=(n_scans, n_regions * (n_regions - 1) // 2))
    outcome = rng.normal(size=n_scans)
    features[:, :300] += 0.2 * outcome[:, None]
    assignment = assign_stratified_folds(np.zeros(n_scans, int), units, 10, n_repeats)
    return features, outcome, build_folds(assignment, units)


def predict_with_fcdash(features, outcome, folds):
    fits = regress_folds(
        FeatureSpace(features),
        [fold.train for fold in folds],
        outcome[:, None],
        np.empty((len(outcome), 0)),
        np.arange(len(outcome)),
        Regressor("ridge"),
    )
    return [
        fit.projections[fold.test, 0] + (outcome - fit.projections[:, 0])[fold.train].mean()
        for fold, fit in zip(folds, fits, strict=True)
    ]


def predict_with_scikit_learn(features, outcome, folds):
    penalties = 10 ** (PENALTY_EXPONENTS / 2 + np.round(np.log10(features.var(axis=0).sum())))
    return [
        RidgeCV(penalties).fit(features[f.train], outcome[f.train]).predict(features[f.test])
        for f in folds
    ]


def measure_rows():
    problem = simulate_problem(1000, 200, n_repeats=5)
    yield compare_speed(
        "Nested ridge, 1,000 scans x 200 regions, 10 folds x 5 repeats",
        lambda: predict_with_fcdash(*problem),
        lambda: predict_with_scikit_learn(*problem),
        goal=10,
        check=lambda actual, expected: np.testing.assert_allclose(actual, expected, atol=1e-6),
    )
