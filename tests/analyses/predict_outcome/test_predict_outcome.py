import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV
from sklearn.metrics import mean_absolute_error, r2_score, roc_auc_score

import fcdash
from benchmarks.calibration.designs import simulate_study
from fcdash.methods.prediction.space import FeatureSpace
from tests.analyses.classify.studies import QUICK, build_table_study, simulate_noise

SITES = np.repeat(list("abc"), 30)


def simulate_scores(effect=1.0):
    """Return features and columns in which the first five features, site and age give `score`."""
    values, (noise, age) = simulate_noise(0, 90, 40), simulate_noise(1, 2, 90)
    offsets = np.repeat([0, 3, -2], 30)
    score = 100 + effect * values[:, :5].sum(axis=1) + offsets + age + noise
    values[:, 20:] += offsets[:, None] + age[:, None]
    return values, {"score": score, "site": SITES, "age": 40 + 10 * age}


def build_score_study(effect=1.0):
    values, columns = simulate_scores(effect)
    return build_table_study(values, **columns)


def test_unadjusted_ridge_equals_ridge_cv_on_the_same_folds():
    values, columns = simulate_scores()
    result = fcdash.predict_outcome(build_score_study(), label="score", covariates="none", **QUICK)
    table, score, expected = result.table("predictions"), columns["score"], np.empty(90)
    for fold in range(1, 6):
        is_test = (table["fold_1"] == fold).to_numpy()
        ridge = RidgeCV(10 ** np.arange(-1, 5.1, 0.5)).fit(values[~is_test], score[~is_test])
        expected[is_test] = ridge.predict(values[is_test])
    np.testing.assert_allclose(table["predicted"], expected, atol=1e-6)
    np.testing.assert_allclose(table["true"], score)
    assert result.summary["r"] == pytest.approx(np.corrcoef(score, expected)[0, 1])
    assert result.summary["r2"] == pytest.approx(r2_score(score, expected))
    assert result.summary["mae"] == pytest.approx(mean_absolute_error(score, expected))


@pytest.mark.parametrize("is_missing", [False, True])
def test_covariates_leave_features_and_outcome_inside_each_fold(is_missing):
    values, columns = simulate_scores()
    if is_missing:
        columns["age"][::20] = np.nan
    result = fcdash.predict_outcome(build_table_study(values, **columns), label="score", **QUICK)
    table, score, baseline = result.table("predictions"), columns["score"], np.empty(90)
    for fold, penalty in enumerate(result.table("folds")["penalty"], 1):
        is_train = (table["fold_1"] != fold).to_numpy()
        age = np.nan_to_num(columns["age"], nan=np.nanmean(columns["age"][is_train]))
        covariates, data = np.c_[pd.get_dummies(SITES), age], np.c_[values, score]
        fitted = LinearRegression().fit(covariates[is_train], data[is_train]).predict(covariates)
        residuals, mean = data - fitted, score[is_train].mean()
        ridge = Ridge(penalty).fit(residuals[is_train, :-1], residuals[is_train, -1])
        expected = np.c_[residuals[:, -1], ridge.predict(residuals[:, :-1])] + mean
        actual = table[["true", "predicted"]][~is_train]
        np.testing.assert_allclose(actual, expected[~is_train], atol=1e-6)
        baseline[~is_train] = fitted[~is_train, -1]
    tolerance = 0.01 if is_missing else 1e-9  # the baseline imputes the median
    assert result.summary["baseline_r2"] == pytest.approx(r2_score(score, baseline), abs=tolerance)


@pytest.mark.parametrize("model", ["ridge", "cpm"])
@pytest.mark.parametrize("effect", [0, 1])
def test_only_an_effect_beyond_site_and_age_is_a_finding(model, effect):
    study = build_score_study(effect)
    result = fcdash.predict_outcome(study, label="score", model=model, permutations=39, **QUICK)
    assert result.summary["unadjusted_r"] > 0.6
    assert result.summary["above_chance"] == bool(effect)
    assert (result.summary["permutation_p"] <= 0.05) == bool(effect)


def test_patterns_are_the_covariance_times_the_weights():
    signal, distractor, noise = simulate_noise(0, 3, 200)
    values = np.column_stack([signal + distractor, distractor, noise])
    study = build_table_study(values, score=signal)
    patterns = fcdash.predict_outcome(study, label="score", **QUICK).table("patterns")
    # The weights are 1, -1 and 0, but only the first feature carries the signal.
    expected = np.cov(values.T, bias=True) @ [1, -1, 0] / signal.std()
    np.testing.assert_allclose(patterns["pattern"][["f0", "f1", "f2"]], expected, atol=0.01)
    assert (patterns["z"].abs() > 3).to_dict() == {"f0": True, "f1": False, "f2": False}


def test_patterns_are_those_of_the_adjusted_features():
    signal, age, noise = simulate_noise(1, 3, 200)
    values = np.column_stack([signal + 3 * age, 5 * age, noise])
    study = build_table_study(values, score=signal + age, age=40 + age)
    result = fcdash.predict_outcome(study, label="score", covariates=["age"], **QUICK)
    residual = signal - np.polyval(np.polyfit(age, signal, 1), age)
    patterns = result.table("patterns")["pattern"]
    assert patterns["f0"] == pytest.approx(residual.std(), abs=0.01)
    assert patterns["f1"] == pytest.approx(0, abs=1e-9)


def test_every_view_is_built_and_the_learning_curve_rises():
    study = simulate_study("confounded_sites", 0, effect=True)
    result = fcdash.predict_outcome(study, label="score", checks=True, permutations=9, **QUICK)
    assert set(result.figures) >= {"predictions", "sites", "null", "network_patterns"}
    curve, networks = result.tables["learning_curve"], result.tables["network_patterns"]
    assert curve["n_train"].tolist() == [14, 29, 43, 58, 72]
    assert curve["r"].iloc[0] < curve["r"].iloc[-1] == result.summary["r"]
    assert networks["n_edges"].sum() == len(result.tables["patterns"]) == 435
    mean = np.average(networks["pattern"], weights=networks["n_edges"])
    assert mean == pytest.approx(result.tables["patterns"]["pattern"].mean())


def test_the_comparison_has_the_scores_of_single_runs():
    study = build_score_study()
    summary = fcdash.compare_regressors(study, label="score", **QUICK).summary
    for model, r in summary["r"]["table"].items():
        assert r == fcdash.predict_outcome(study, label="score", model=model, **QUICK).summary["r"]
    by_site = fcdash.predict_outcome(study, label="score", folds="site").summary
    assert summary["r_site_left_out"]["table"] == by_site["r"] > 0.7


@pytest.mark.parametrize("design", ["two_runs", "twins", "confounded_sites", "confounded_motion"])
def test_related_and_confounded_cohorts_are_calibrated(design):
    for effect in False, True:
        study = simulate_study(design, 0, effect)
        outcome = fcdash.predict_outcome(study, label="score", **QUICK)
        assert outcome.summary["above_chance"] == effect
        assert fcdash.classify(study, **QUICK).summary["above_chance"] == effect


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"label": "site"}, "it is categorical"),
        ({"label": "months"}, "determined by site and age"),
        ({"holdout": {"site": "d"}}, "holdout cannot be 'd'"),
        ({"holdout": {"site": ["a", "b", "c"]}}, "90 participants to test and 0 to train on"),
        ({"holdout": "site=a", "folds": "site"}, "cannot be combined"),
        ({"model": "lasso"}, "the choices are ridge, cpm"),
    ],
)
def test_mistakes_get_a_clear_message(parameters, message):
    values, columns = simulate_scores()
    study = build_table_study(values, months=12 * columns["age"], **columns)
    with pytest.raises(fcdash.InputError, match=message):
        fcdash.predict_outcome(study, **{"label": "score"} | parameters)


@pytest.mark.parametrize(
    ("label", "expected"), [("AGE_AT_SCAN", (0.71, 0.69)), ("FIQ", (0.28, 0.19))]
)
def test_abide(abide, label, expected):
    summary = fcdash.predict_outcome(abide, label=label, covariates="SITE_ID").summary
    assert (summary["unadjusted_r"], summary["r"]) == pytest.approx(expected, abs=0.05)


def test_many_scans_of_few_features_are_predicted_without_a_gram_matrix(monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1600, 8))).add_prefix("f").rename(index="s{}".format)
    score = table["f0"] + rng.normal(size=1600)
    participants = pd.DataFrame({"score": score, "group": np.where(score > 0, "high", "low")})
    study = fcdash.load(tables=table, participants=participants.assign(age=50 + table["f1"]))
    monkeypatch.delattr(FeatureSpace, "gram")
    settings = {"folds": 3, "repeats": 1, "covariates": ["age"]}
    r = fcdash.predict_outcome(study, label="score", **settings).summary["r"]
    auc = fcdash.classify(study, label="group", **settings).summary["auc"]
    assert r == pytest.approx(score.corr(table["f0"]), abs=0.01)
    assert auc == pytest.approx(roc_auc_score(score > 0, table["f0"]), abs=0.01)
