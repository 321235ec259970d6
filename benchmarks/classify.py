"""The nested linear SVM against scikit-learn's grid search over the equivalent pipeline."""

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import SelectFpr
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from benchmarks.harness import compare_speed
from fcdash.methods.prediction.folds import assign_stratified_folds, build_folds, build_inner_folds
from fcdash.methods.prediction.nested import COSTS, Classifier, classify_folds
from fcdash.methods.prediction.space import FeatureSpace, select_dtype


class UnitNorm(TransformerMixin, BaseEstimator):
    """Centres, and scales by one factor to a mean squared norm of 1."""

    def fit(self, X, y=None):
        self.mean_, self.scale_ = X.mean(axis=0), np.sqrt(X.var(axis=0).sum())
        return self

    def transform(self, X):
        return (X - self.mean_) / self.scale_


def fit_grid_search(features, labels, units):
    """The search that a user would write, on the same inner folds."""
    steps = [("select", "passthrough"), ("scale", UnitNorm())]
    pipeline = Pipeline([*steps, ("svm", SVC(kernel="linear", class_weight="balanced"))])
    grid = [{"select": [select], "svm__C": COSTS} for select in ("passthrough", SelectFpr())]
    inner = [(fold.train, fold.test) for fold in build_inner_folds(labels, units, seed=0)]

    def select_first_best(results):
        return results["mean_test_score"].round(9).argmax()

    search = GridSearchCV(pipeline, grid, scoring="roc_auc", cv=inner, refit=select_first_best)
    return search.fit(features, labels).best_estimator_


def assert_same_model(prediction, pipeline, test_features):
    """The same edges and the same decision values, but for the threshold and unit."""
    all_features = np.ones(test_features.shape[1], bool)
    select = pipeline["select"]
    assert (
        prediction.is_used == (all_features if select == "passthrough" else select.get_support())
    ).all()
    actual, expected = prediction.scores[:, 1], pipeline.decision_function(test_features)
    np.testing.assert_allclose(*((d - d.mean()) / d.std() for d in (actual, expected)), atol=0.01)


def benchmark_nested_svm(n_scans, n_regions, n_folds):
    rng = np.random.default_rng(0)
    units = np.arange(n_scans)
    labels = (units < 0.43 * n_scans).astype(int)
    features = rng.normal(size=(n_scans, n_regions * (n_regions - 1) // 2))
    features[:, :300] += 0.4 * labels[:, None]
    folds = build_folds(assign_stratified_folds(labels, units), units)[:n_folds]

    def run_fcdash():
        space, train_labels = (
            FeatureSpace(features, select_dtype(features)),
            [labels[fold.train] for fold in folds],
        )
        return classify_folds(space, folds, train_labels, units, 2, Classifier())

    def run_baseline():
        return [fit_grid_search(features[f.train], labels[f.train], units[f.train]) for f in folds]

    def check_models(predictions, pipelines):
        for fold, prediction, pipeline in zip(folds, predictions, pipelines, strict=True):
            assert_same_model(prediction, pipeline, features[fold.test])

    work = f"Nested linear SVM, {n_scans} scans x {n_regions} regions, {n_folds} outer folds"
    return compare_speed(work, run_fcdash, run_baseline, goal=10, check=check_models)


def measure_rows():
    yield benchmark_nested_svm(62, 116, 10)
    yield benchmark_nested_svm(173, 200, 4)
    yield benchmark_nested_svm(600, 116, 2)
