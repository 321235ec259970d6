import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

import fcdash
from fcdash.errors import InputError
from fcdash.features.parameters import FeatureParameters
from fcdash.features.pipeline import apply_pipeline, build_pipeline, fit_pipeline
from fcdash.features.preparation import prepare_features, select_features
from fcdash.features.sample import add_covariates, add_label

COVARIATES = ["site", "age", "sex"]
FORMULA = "y ~ C(site) + age + C(sex)"
CONTROLS = {"diagnosis": ("Control",)}


def make_cohort(feature_count=6, scan_count=120):
    rng = np.random.default_rng(0)
    sites = np.arange(scan_count) % 3
    scans = pd.DataFrame(
        {
            "site": np.array(["A", "B", "C"])[sites],
            "age": rng.uniform(20, 60, scan_count) + 5 * sites,
            "sex": rng.choice(["F", "M"], scan_count),
            "diagnosis": np.where(np.arange(scan_count) < scan_count / 4, "Control", "Patient"),
        },
        [f"scan{index}" for index in range(scan_count)],
    )
    values = rng.normal(size=(scan_count, feature_count))
    values += 2 * rng.normal(size=(3, feature_count))[sites] + 0.1 * scans[["age"]].to_numpy()
    return scans, values


def load_cohort(scans, values):
    table = pd.DataFrame(values, scans.index).add_prefix("f")
    return fcdash.load(tables={"table": table}, participants=scans)


def test_removal_equals_statsmodels_residuals_plus_the_mean():
    scans, values = make_cohort()
    features = prepare_features(
        load_cohort(scans, values), FeatureParameters(covariates=COVARIATES)
    )
    fit = smf.ols(FORMULA, scans.assign(y=values[:, 0])).fit()
    assert_allclose(features.values[:, 0], fit.resid + values[:, 0].mean())


def test_deviation_scores_equal_a_model_of_the_reference_group():
    scans, values = make_cohort()
    parameters = FeatureParameters(covariates=COVARIATES)
    scores = prepare_features(load_cohort(scans, values), parameters, CONTROLS).values[:, 0]
    controls, patients = np.split(np.arange(120), [30])
    table = scans.assign(y=values[:, 0])
    fit = smf.ols(FORMULA, table.iloc[controls]).fit()
    assert_allclose(scores[controls], fit.get_influence().resid_press / np.sqrt(fit.scale))
    deviations = ((table["y"] - fit.predict(table)) / np.sqrt(fit.scale)).iloc[patients]
    residuals = smf.ols(FORMULA, table.iloc[patients].assign(y=deviations)).fit().resid
    assert_allclose(scores[patients], residuals + deviations.mean())


@pytest.mark.parametrize(("rows", "side"), [(slice(30), "in"), (slice(30, None), "outside")])
def test_a_covariate_that_one_side_of_the_reference_lacks_is_named(rows, side):
    scans, values = make_cohort()
    scans["score"] = np.linspace(0, 1, len(scans))
    scans.loc[scans.index[rows], "score"] = np.nan
    with pytest.raises(InputError, match=f"score is missing for every scan {side} the reference"):
        prepare_features(
            load_cohort(scans, values), FeatureParameters(covariates=["score"]), CONTROLS
        )


@pytest.mark.parametrize("lacks_controls", [False, True])
def test_patients_do_not_cluster_by_site_after_a_small_reference(lacks_controls):
    scans, values = make_cohort(feature_count=2000)
    if lacks_controls:
        scans.loc[scans["site"] == "C", "diagnosis"] = "Patient"
    parameters = FeatureParameters(covariates=COVARIATES)
    features = prepare_features(load_cohort(scans, values), parameters, CONTROLS)
    is_patient = scans["diagnosis"].eq("Patient").to_numpy()

    def compute_site_ari(features):
        scores = PCA(5, random_state=0).fit_transform(features[is_patient])
        clusters = KMeans(3, n_init=5, random_state=0).fit_predict(scores)
        return adjusted_rand_score(scans["site"][is_patient], clusters)

    design = pd.get_dummies(scans[COVARIATES]).to_numpy(float)
    plain_residuals = values - design @ np.linalg.lstsq(design[~is_patient], values[~is_patient])[0]
    assert compute_site_ari(plain_residuals) > 0.5
    assert compute_site_ari(features.values) < 0.05
    assert any("at C" in note for note in features.notes) == lacks_controls


def test_the_only_other_site_without_controls_is_named():
    scans, values = make_cohort()
    scans["site"] = np.where(np.arange(120) < 70, "A", "B")
    parameters = FeatureParameters(covariates=COVARIATES)
    (note,) = prepare_features(load_cohort(scans, values), parameters, CONTROLS).notes
    assert "at B" in note


def test_harmonisation_preserves_age():
    scans, values = make_cohort(feature_count=200)
    features = prepare_features(load_cohort(scans, values), FeatureParameters(harmonise="regress"))
    slopes = np.polyfit(scans["age"], features.values, 1)[0]
    assert slopes.mean() == pytest.approx(0.1, abs=0.002)


def fit_on_rows(study, rows, label=None, covariates=(), **keywords):
    parameters = FeatureParameters(**keywords)
    features = select_features(study, parameters)
    sample = add_label(study, features.sample, label, allow_continuous=True)
    features = features.take(add_covariates(study, sample, covariates))
    values, pipeline = build_pipeline(study, parameters, features)
    fit_pipeline(pipeline, values[rows], features.sample.take(rows))
    return apply_pipeline(pipeline, values[~rows], features.sample.take(~rows))


@pytest.mark.parametrize("keywords", [{"harmonise": "combat"}, {"covariates": COVARIATES}])
def test_an_unseen_site_is_centred_without_labels(keywords):
    scans, values = make_cohort()
    is_training = scans["site"].ne("C").to_numpy()
    adjusted = fit_on_rows(load_cohort(scans, values), is_training, **keywords)
    values[~is_training] += np.arange(6)
    assert_allclose(fit_on_rows(load_cohort(scans, values), is_training, **keywords), adjusted)


def test_a_held_out_label_never_reaches_its_features():
    scans, values = make_cohort()
    is_training = np.arange(120) < 90
    keywords = {"label": "age", "covariates": COVARIATES, "harmonise": "combat"}
    adjusted = fit_on_rows(load_cohort(scans, values), is_training, **keywords)
    scans.loc[~is_training, "age"] += 30
    assert_allclose(fit_on_rows(load_cohort(scans, values), is_training, **keywords), adjusted)
