import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from benchmarks.classify import UnitNorm, assert_same_model, fit_grid_search
from fcdash.methods.prediction import nested
from fcdash.methods.prediction.folds import Fold, assign_stratified_folds, build_folds, pool_scores
from fcdash.methods.prediction.metrics import estimate_metrics
from fcdash.methods.prediction.nested import (
    Classifier,
    classify_folds,
    fit_classifier,
    predict_fold,
)
from fcdash.methods.prediction.space import FeatureSpace, ResidualSpace, select_dtype

CLASSIFIERS = ("svm", "knn", "tree", "bagged", "ridge")


def simulate_cohort(sizes, n_features=300, effect=0.6, seed=0):
    """Each class stands out in its own tenth of the features."""
    labels = np.repeat(np.arange(len(sizes)), sizes)
    features = np.random.default_rng(seed).normal(size=(len(labels), n_features))
    features += effect * (np.arange(n_features) % 10 == labels[:, None])
    return features, labels, np.arange(len(labels))


def cross_validate(features, labels, units, model, n_folds=5, dtype="float64"):
    folds = build_folds(assign_stratified_folds(labels, units, n_folds), units)
    space, train_labels = FeatureSpace(features, dtype), [labels[fold.train] for fold in folds]
    return folds, classify_folds(space, folds, train_labels, units, labels.max() + 1, model)


def compute_metrics(features, labels, units, classifier):
    folds, predictions = cross_validate(features, labels, units, classifier)
    scores = pool_scores(folds, (prediction.scores for prediction in predictions))
    metrics = estimate_metrics(labels, scores, units, n_draws=1)
    return {name: metric.value for name, metric in metrics.items()}


@given(st.integers(2, 4), st.integers(0, 999), st.sampled_from([0, 1e6]))
def test_anova_equals_scikit_learn(n_classes, seed, offset):
    features, labels, scans = simulate_cohort([9] * n_classes, 40, seed=seed)
    rows = scans[scans % 3 > 0]
    (anova,) = FeatureSpace(features + offset).compute_anovas([(rows, labels[rows])])
    f, p = f_classif(features[rows], labels[rows])
    np.testing.assert_allclose(anova.f, f, rtol=1e-6, atol=1e-8)
    assert (anova.select_significant() == (p <= max(0.05, p.min()))).all()
    assert set(np.flatnonzero(anova.select_strongest(5))) == set(f.argsort()[-5:])


@pytest.mark.parametrize("sparse", [False, True])
def test_the_nested_svm_is_scikit_learns_grid_search(sparse):
    features, labels, units = simulate_cohort([34, 26], effect=0 if sparse else 0.5)
    features[:, :3] += 1.5 * sparse * labels[:, None]
    folds, predictions = cross_validate(features, labels, units, Classifier(), n_folds=3)
    assert any(prediction.is_used.all() != sparse for prediction in predictions)
    for fold, prediction in zip(folds, predictions, strict=True):
        pipeline = fit_grid_search(features[fold.train], labels[fold.train], units[fold.train])
        assert prediction.hyperparameter == pipeline["svm"].C
        assert_same_model(prediction, pipeline, features[fold.test])


@pytest.mark.parametrize("n_features", [80, 400])
def test_a_large_single_precision_fold_is_scikit_learns_grid_search(n_features):
    features, labels, units = simulate_cohort([190, 110], n_features, effect=0.3)
    features = 1000 + features + np.random.default_rng(1).normal(size=(300, 1))
    (fold, *_), (prediction, *_) = cross_validate(
        features, labels, units, Classifier(), 5, "float32"
    )
    pipeline = fit_grid_search(features[fold.train], labels[fold.train], units[fold.train])
    assert prediction.hyperparameter == pipeline["svm"].C
    assert_same_model(prediction, pipeline, features[fold.test])


def test_scores_have_the_documented_threshold_and_scale():
    features, labels, units = simulate_cohort([30, 15])
    (fold, *_), (prediction, *_) = cross_validate(
        features, labels, units, Classifier(selection="all")
    )
    values, codes = UnitNorm().fit(features[fold.train]).transform(features), labels[fold.train]
    train = values[fold.train]
    model = SVC(kernel="linear", C=prediction.hyperparameter, class_weight="balanced").fit(
        train, codes
    )
    kernel = train @ train.T
    for row, code in enumerate(codes):
        kernel[row, row] = kernel[row, (codes == code) & (np.arange(len(codes)) != row)].mean()
    decisions, weights = model.dual_coef_[0] @ kernel[model.support_], 1 / np.bincount(codes)[codes]
    threshold = np.average(decisions, weights=weights)
    scale = np.sqrt(np.average((decisions - threshold) ** 2, weights=weights))
    expected = (values[fold.test] @ model.coef_[0] - threshold) / scale
    np.testing.assert_allclose(prediction.scores[:, 1], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("scale", "expected"), [(1, "float32"), (1e-20, "float64"), (1e20, "float64")]
)
def test_single_precision_is_only_for_values_whose_products_it_can_hold(scale, expected):
    assert select_dtype(scale * np.eye(1000)) == expected


@pytest.mark.parametrize(
    ("model", "steps"),
    [
        (Classifier("knn", "all"), [UnitNorm(), KNeighborsClassifier(11, metric="cosine")]),
        (
            Classifier("tree", n_strongest=20),
            [SelectKBest(k=20), DecisionTreeClassifier(class_weight="balanced", random_state=0)],
        ),
    ],
)
def test_neighbours_and_trees_are_scikit_learns(model, steps):
    features, labels, units = simulate_cohort([25, 25])
    for fold, prediction in zip(*cross_validate(features, labels, units, model), strict=True):
        pipeline = make_pipeline(*steps).fit(features[fold.train], labels[fold.train])
        np.testing.assert_allclose(prediction.scores, pipeline.predict_proba(features[fold.test]))


@pytest.mark.parametrize("sizes", [(87, 13), (41, 20), (31, 31)])
def test_the_threshold_serves_a_small_class_as_well_as_a_large_one(sizes):
    results = compute_metrics(*simulate_cohort(sizes, 2000, effect=0.5), Classifier())
    assert min(results["sensitivity"], results["specificity"], results["auc"]) > 0.9


def test_few_features_score_as_well_as_the_best_threshold_at_any_cost(monkeypatch):
    features, labels, units = simulate_cohort((280, 120), 10, effect=1)
    best = (features[:, 1] > features[:, 0]) == labels
    expected = np.mean([best[labels == code].mean() for code in (0, 1)])
    monkeypatch.setattr(nested, "COSTS", (100.0,))
    results = compute_metrics(features, labels, units, Classifier(selection="all"))
    assert results["balanced_accuracy"] == pytest.approx(expected, abs=0.03)


def test_the_fitted_intercept_misses_a_small_class():
    features, labels, units = simulate_cohort((87, 13), 2000, effect=0.5)
    pipeline = make_pipeline(UnitNorm(), SVC(kernel="linear", class_weight="balanced"))
    folds = PredefinedSplit(assign_stratified_folds(labels, units, 5)[0])
    assert cross_val_predict(pipeline, features, labels, cv=folds).sum() <= 1  # of 13


@pytest.mark.parametrize("n_features", [10, 300])
def test_the_ridge_classifier_ranks_scans_as_scikit_learns(n_features):
    features, labels, units = simulate_cohort([34, 16], n_features)
    classifier = Classifier("ridge", "all")
    for fold, prediction in zip(*cross_validate(features, labels, units, classifier), strict=True):
        ridge = RidgeClassifier(1 / prediction.hyperparameter, class_weight="balanced")
        pipeline = make_pipeline(UnitNorm(), ridge).fit(features[fold.train], labels[fold.train])
        expected = pipeline.decision_function(features[fold.test])
        assert np.corrcoef(prediction.scores[:, 1], expected)[0, 1] == pytest.approx(1, abs=1e-10)


@pytest.mark.parametrize("name", ["svm", "ridge", "tree", "bagged"])
@pytest.mark.parametrize("sizes", [(20, 15), (12, 12, 12)])
def test_a_fitted_estimator_gives_the_scores_of_its_fold(name, sizes):
    features, labels, units = simulate_cohort(sizes, 60)
    fold = Fold(0, 0, units[units % 5 > 0], units[::5])
    train_labels, classifier = labels[fold.train], Classifier(name, n_strongest=20)
    expected = predict_fold(
        FeatureSpace(features), fold, train_labels, units, len(sizes), classifier
    )
    estimator = fit_classifier(
        FeatureSpace(features[fold.train]), train_labels, units[fold.train], classifier
    )
    np.testing.assert_allclose(
        estimator.compute_scores(features[fold.test]), expected.scores, atol=1e-6
    )


def test_a_residual_space_equals_the_space_of_the_residuals():
    features, labels, rows = simulate_cohort([15, 15], 40)
    covariates = np.column_stack([np.ones(30), np.random.default_rng(1).normal(size=(30, 3))])
    removal = covariates @ np.linalg.pinv(covariates * (rows < 24)[:, None])
    residuals, mask = features - removal @ features, np.arange(40) % 3 == 0
    space = ResidualSpace(FeatureSpace(features), removal, 4)
    np.testing.assert_allclose(space.gram, residuals @ residuals.T, atol=1e-9)
    np.testing.assert_allclose(space.select_features(mask), residuals[:, mask], atol=1e-9)
    (anova,) = space.compute_anovas([(rows[4:22], labels[4:22])])
    np.testing.assert_allclose(anova.f, f_classif(residuals[4:22], labels[4:22])[0], atol=1e-8)


def test_noise_averages_to_chance_with_unequal_classes():
    results = [
        compute_metrics(*simulate_cohort((40, 20), effect=0, seed=seed), Classifier())
        for seed in range(50)
    ]
    for name in ("auc", "balanced_accuracy"):
        assert np.mean([metrics[name] for metrics in results]) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_three_classes(classifier):
    assert (
        compute_metrics(*simulate_cohort([20, 12, 15], 30, effect=4), Classifier(classifier))[
            "accuracy"
        ]
        > 0.9
    )


@pytest.mark.parametrize("classifier", CLASSIFIERS[:3])
def test_constant_features_are_at_chance(classifier):
    _, labels, units = simulate_cohort([10, 10])
    assert compute_metrics(np.ones((20, 4)), labels, units, Classifier(classifier))["auc"] == 0.5


@pytest.mark.parametrize("trained", [[0, 2], [2]])
def test_a_class_missing_from_training_is_never_predicted(trained):
    features, labels, units = simulate_cohort([8, 8, 8])
    train = np.flatnonzero(np.isin(labels, trained) & (units % 8 > 0))
    fold = Fold(0, 0, train, np.setdiff1d(units, train))
    scores = predict_fold(
        FeatureSpace(features), fold, labels[train], units, 3, Classifier()
    ).scores
    assert set(scores.argmax(axis=1)) <= set(trained)
