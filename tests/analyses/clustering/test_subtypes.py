from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.metrics import adjusted_rand_score, r2_score

import fcdash
from benchmarks.calibration.clusters import CHECKS
from benchmarks.calibration.designs import simulate_study
from fcdash.analyses.clustering import evidence
from fcdash.methods.clustering.registry import CLUSTERERS
from tests.analyses.designs import make_table_study

CONTROLS = {"diagnosis": "Control"}
GROUP = np.arange(90) % 3

use_few_draws = patch.multiple(evidence, NULL_SET_COUNT=19, SUBSAMPLE_COUNT=2)


def simulate_groups(separation, seed=0):
    noise = np.random.default_rng(seed).normal(size=(90, 8))
    return noise + np.eye(8)[GROUP] * separation / np.sqrt(2)


def make_study(values, **columns):
    return make_table_study(values, **columns or {"visit": ["a"] * len(values)})


@pytest.fixture(scope="module")
def demo():
    return fcdash.demo("subtypes")


def score_recovery(study, result):
    labels = result.table("clusters")["cluster"]
    labels = labels[study.scans.loc[labels.index, "diagnosis"] == "Patient"]
    return adjusted_rand_score(study.scans.loc[labels.index, "true_subtype"], labels)


def test_the_demos_subtypes_are_recovered_only_after_covariate_removal(demo):
    result = fcdash.find_clusters(demo, reference=CONTROLS)
    assert (result.summary["n_scans"], result.summary["n_clusters"]) == (160, 3)
    assert score_recovery(demo, result) > 0.8
    assert result.table("clusters")["confidence"].min() > 0.8
    assert result.table("outcomes").loc["symptom_score", "q"] < 0.05
    assert result.table("agreement").loc["k-means", ["Ward", "HDBSCAN"]].min() > 0.8
    assert score_recovery(demo, fcdash.find_clusters(demo, method="ward")) > 0.8
    unadjusted = fcdash.find_clusters(demo, method="ward", covariates=["none"])
    assert score_recovery(demo, unadjusted) < 0.2
    assert unadjusted.summary["strongest_confound"] == "site"


def test_the_whole_path_equals_a_scikit_learn_script():
    rng = np.random.default_rng(1)
    age, site = rng.uniform(20, 60, 90).round(1), rng.integers(2, size=90)
    values = simulate_groups(6) + np.outer(age / 3 + 8 * site, rng.normal(size=8))
    result = fcdash.find_clusters(make_study(values, age=age, site=site))
    design = np.column_stack([age, site])
    residuals = values - LinearRegression().fit(design, values).predict(design)
    expected = KMeans(3, n_init=10, random_state=0).fit_predict(PCA(5).fit_transform(residuals))
    assert adjusted_rand_score(expected, result.table("clusters")["cluster"]) == 1
    fitted = LinearRegression().fit(age[:, None], values).predict(age[:, None])
    before = r2_score(values, fitted, multioutput="variance_weighted")
    effects = result.table("covariates").loc["age", ["before", "after", "chance"]]
    assert effects.tolist() == pytest.approx([before, 0, 1 / 89], abs=1e-5)


@pytest.mark.parametrize("method", CLUSTERERS)
def test_every_method_finds_three_groups_and_one_gaussian(method):
    result = fcdash.find_clusters(make_study(simulate_groups(10)), method=method)
    assert (result.summary["n_clusters"], result.summary["structure_p"]) == (3, 1 / 200)
    assert adjusted_rand_score(GROUP, result.table("clusters")["cluster"]) > 0.9
    null = fcdash.find_clusters(make_study(simulate_groups(0)), method=method)
    assert null.summary["n_clusters"] == 1
    assert set(null.table("clusters")["cluster"]) == {0}
    assert "dimensions" in null.figure_factories
    assert "treated as one cluster" in " ".join(null.methods)
    assert "Jaccard" not in " ".join(null.methods)


def test_a_requested_k_is_tested_against_the_search_and_keeps_cluster_numbers():
    study = make_study(simulate_groups(10))
    three, four = (fcdash.find_clusters(study, k=k).table("clusters")["cluster"] for k in (3, 4))
    assert (three == four)[four != 3].all()
    null = fcdash.find_clusters(make_study(simulate_groups(0)), k=3)
    assert null.summary["n_clusters"] == 3
    assert null.summary["structure_p"] == null.table("search").loc[3, "p"] > 0.05
    assert null.headline.startswith("No evidence")


def test_an_extreme_scan_is_an_outlier_that_shapes_nothing():
    values, sex = simulate_groups(6), np.array([*"FM"] * 45)
    values[0, 7] += 500
    result = fcdash.find_clusters(make_study(values, sex=sex), method="ward")
    absent = fcdash.find_clusters(make_study(values[1:], sex=sex[1:]), method="ward")
    labels = result.table("clusters")["cluster"]
    assert labels.tolist() == [-1, *absent.table("clusters")["cluster"]]
    assert (result.summary["n_clusters"], list(result.sample.exclusions)) == (3, ["scan0"])


@pytest.mark.parametrize(
    "values", [simulate_groups(9)[:3], simulate_groups(9)[:9], np.eye(4)[GROUP]]
)
@pytest.mark.parametrize("method", ["kmeans", "gmm", "hdbscan"])
def test_few_or_repeated_scans_give_an_answer_and_every_output(values, method):
    result = fcdash.find_clusters(make_study(values), method=method)
    assert result.summary["n_clusters"] == 1  # duplicate scans count as one person
    assert "map" in result.figures
    assert len(result.tables["clusters"]) == len(values)


def test_a_site_without_reference_scans_is_noted_and_clustered():
    site = np.array([*"ABCB" * 22, *"AC" * 21])
    values = np.vstack([simulate_groups(10), np.random.default_rng(5).normal(size=(40, 8))])
    diagnosis = ["Patient"] * 90 + ["Control"] * 40
    study = make_study(values + 6 * (site == "B")[:, None], site=site, diagnosis=diagnosis)
    result = fcdash.find_clusters(study, reference=CONTROLS, method="ward")
    assert adjusted_rand_score(GROUP, result.table("clusters")["cluster"]) == 1
    assert any("reference scans at B" in note for note in result.notes)


@pytest.mark.parametrize(
    ("keywords", "parameter"),
    [({"k": 91}, "k"), ({"method": "spectral"}, "method"), ({"features": "label"}, "features")],
)
def test_mistakes_name_their_parameter(keywords, parameter):
    with pytest.raises(fcdash.InputError) as raised:
        fcdash.find_clusters(make_study(simulate_groups(0)), **keywords)
    assert raised.value.parameter == parameter


@pytest.mark.parametrize("design", ["two_runs", "twins", "unequal_acquisition"])
def test_related_scans_and_a_noisier_site_are_not_subtypes(design):
    check = next(check for check in CHECKS if "kmeans" in check.name)
    assert not any(check.run(simulate_study(design, seed)) for seed in range(2))


def test_planted_subtypes_are_found_beside_extreme_scans():
    check = next(check for check in CHECKS if "kmeans" in check.name)
    assert check.run(simulate_study("extreme_scans", 0, "subtypes"))


def assert_reported_as_continuum(result):
    assert result.summary["is_continuum"]
    assert result.summary["statistic"] > result.summary["null_statistic"]
    assert "no clear density gap" in result.headline
    assert "(p = 0.050), but the scans are not clearly sparser" in result.findings[0].answer


@use_few_draws
@pytest.mark.parametrize("k", [None, 3])
def test_a_triangular_cloud_is_reported_as_a_continuum(k):
    corners = [[1, 0], [-0.5, 0.87], [-0.5, -0.87]]
    study = make_study(np.random.default_rng(0).dirichlet([1, 1, 1], 300) @ corners)
    result = fcdash.find_clusters(study, k=k, features="all")
    assert_reported_as_continuum(result)
    statistic, gap = result.highlights[1:3]
    assert statistic.beside.endswith("p = 0.050")  # the lowest p of 19 null data sets
    assert (gap.name, gap.value) == ("Density gap", "None")
    _, _, crossed_points = result.figure("search")["data"]
    assert crossed_points["name"] == "No density gap"
    assert 3 in crossed_points["x"]
    assert_reported_as_continuum(fcdash.verdict(study, method="kmeans", k=3, features="all"))


@use_few_draws
def test_abides_triangular_cloud_is_a_continuum_not_three_subtypes(abide):
    settings = {"measure": "log_euclidean", "n_features": 3, "seed": 19}
    searched = fcdash.find_clusters(abide, **settings)
    assert searched.summary["n_clusters"] == 1
    assert_reported_as_continuum(searched)
    assert_reported_as_continuum(fcdash.find_clusters(abide, k=3, **settings))


@use_few_draws
def test_subtypes_planted_in_abide_are_found_and_their_network_is_named(abide):
    rng, scans = np.random.default_rng(0), abide.scans.index[::3]
    is_planted, series = rng.random(len(scans)) < 0.5, {}
    for scan, has_signal in zip(scans, is_planted, strict=True):
        values = abide.series[scan].read()[:, :100].astype(float)
        if has_signal:
            values[:, :20] += 1.5 * values[:, :20].std(axis=0) * rng.normal(size=(len(values), 1))
        series[scan] = values
    networks = np.repeat(["Planted", "B", "C", "D", "E"], 20)
    regions = pd.DataFrame({"name": [f"R{index}" for index in range(100)], "network": networks})
    participants = abide.scans.loc[scans, ["SITE_ID", "AGE_AT_SCAN", "SEX"]]
    study = fcdash.load(series, participants, regions=regions)
    result = fcdash.find_clusters(study, seed=19)
    assert adjusted_rand_score(is_planted, result.table("clusters")["cluster"]) > 0.8
    strongest = fcdash.describe_subtypes(study, seed=19).summary["strongest_features"]
    assert list(strongest.values()) == ["Planted ~ Planted"] * 2


@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        ({"k": 50}, "Lower k"),
        ({"method": "optics", "min_samples": 50}, "Lower the minimum samples"),
    ],
)
def test_a_setting_too_large_for_the_test_of_structure_is_named(keywords, expected):
    study = make_study(simulate_groups(8))
    assert expected in fcdash.find_clusters(study, **keywords).headline
    with pytest.raises(fcdash.InputError, match=expected):
        fcdash.estimate_power(study, **keywords)


def test_the_count_of_complete_cases_includes_the_reference_group():
    ages = [None if index % 6 == 0 else 20 + index for index in range(72)]
    study = make_table_study(age=ages, diagnosis=["control"] * 24 + ["patient"] * 48)
    result = fcdash.find_clusters(study, reference={"diagnosis": "control"}, method="ward", k=2)
    assert "Only 60 of 72 scans have complete covariates." in result.headline
