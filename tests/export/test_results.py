"""The results paragraph and the methods text, against independent statistics and over branches."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import f_oneway, pearsonr, ttest_ind
from sklearn.cluster import DBSCAN
from sklearn.decomposition import PCA

import fcdash
from fcdash.export.results import cite_figure, describe_results
from fcdash.export.results.clusters import describe_null_result

SCANS = pd.Index([f"s{index:02}" for index in range(48)])
PEOPLE = pd.DataFrame(
    {
        "diagnosis": ["ill", "well"] * 24,
        "arm": np.repeat(["A", "B", "C"], 16),
        "score": np.random.default_rng(1).normal(size=48),
    },
    SCANS,
)
QUICK = {"repeats": 1, "folds": 3}
NOISE = pd.DataFrame(np.random.default_rng(0).normal(size=(48, 8)), SCANS).add_prefix("f")


def load_table(values, participants=PEOPLE):
    return fcdash.load(tables={"values": values}, participants=participants, label="diagnosis")


def write_paragraph(result):
    return " ".join(describe_results(result, result.tables))


@pytest.fixture(scope="module")
def series_study():
    """Regions 0 to 3 are correlated in the ill."""
    series = np.random.default_rng(0).normal(size=(48, 60, 8))
    series[::2, :, 1:4] += series[::2, :, :1]
    return fcdash.load(dict(zip(SCANS, series, strict=True)), PEOPLE, label="diagnosis")


def test_a_group_difference_has_scipys_t_and_cohens_d():
    values = NOISE.assign(f3=NOISE["f3"] - 2 * PEOPLE["diagnosis"].eq("ill"))
    t = ttest_ind(values["f3"][::2], values["f3"][1::2]).statistic
    assert write_paragraph(fcdash.contrast(load_table(values))).startswith(
        "Without covariates, 1 of 8 features differed between ill and well at a false discovery "
        "rate of 5%. The effect "
        f"(ill − well) was at f3 (t(46) = −{-t:.2f}, q < 0.001, d = −{-t / 12**0.5:.2f}, 95% CI ["
    )


def test_a_slope_has_its_correlation_and_three_groups_an_f_test():
    values = NOISE.assign(f0=NOISE["f0"] + PEOPLE["score"], f1=NOISE["f1"] + np.arange(48) // 16)
    study, r = load_table(values), pearsonr(values["f0"], PEOPLE["score"]).statistic
    assert f"partial r = {r:.2f}" in write_paragraph(fcdash.contrast(study, label="score"))
    f = f_oneway(*values["f1"].to_numpy().reshape(3, 16)).statistic
    assert f"f1 (F(2, 45) = {f:.2f}" in write_paragraph(fcdash.contrast(study, label="arm"))


def test_a_component_has_a_p_value_and_its_edges_have_none(series_study):
    text = write_paragraph(fcdash.contrast(series_study, correction="nbs", permutations=199))
    assert "It had 6 edges among 4 regions, which were higher in ill (corrected p = 0.0" in text
    assert text.count("p =") == 1


def test_noise_is_reported_as_no_finding():
    study = load_table(NOISE)
    assert "none of 8 features differed" in write_paragraph(fcdash.contrast(study))
    assert "did not clearly discriminate" in write_paragraph(fcdash.classify(study, **QUICK))
    assert "no evidence of subtypes" in write_paragraph(fcdash.find_clusters(study, method="ward"))


def test_a_continuum_keeps_its_p_value_apart_from_the_statistic():
    summary = {"statistic_name": "index", "statistic": 121.85, "null_statistic": 103.28}
    assert describe_null_result(summary | {"is_continuum": True, "structure_p": 1.0}) == (
        "was clearer than splits of unimodal data (index = 121.85, null mean = 103.28), but had no "
        "clear density gap between its parts, as in a continuum (p = 1.00 for the two criteria "
        "together)"
    )


def test_a_label_that_site_determines_keeps_the_headline_that_says_so():
    participants = PEOPLE.assign(site=PEOPLE["diagnosis"].map({"ill": "North", "well": "South"}))
    study = load_table(NOISE.add(3 * PEOPLE["diagnosis"].eq("ill"), axis=0), participants)
    assert write_paragraph(fcdash.classify(study, **QUICK)) == ""
    assert write_paragraph(fcdash.contrast(study)) == ""


def test_a_fixed_k_is_reported_with_the_k_that_fits_better():
    study = load_table(NOISE.add(6 * PEOPLE["diagnosis"].eq("ill"), axis=0))
    result = fcdash.find_clusters(study, method="ward", k=3)
    assert "k = 2 fits better" in result.headline
    tables = {"clusters": result.table("clusters")}
    assert "k = 2 fitted better" in " ".join(describe_results(result, tables))


@pytest.mark.parametrize(
    ("label", "expected"),
    [("diagnosis", "(ARI = 1.00, p = 0.005)."), ("score", "did not clearly differ in score (η²")],
)
def test_density_clusters_are_reported_with_their_label_test(label, expected):
    study = load_table(NOISE.add(6 * PEOPLE["diagnosis"].eq("ill"), axis=0))
    assert expected in write_paragraph(fcdash.density(study, label=label))


def test_too_few_permutations_are_not_reported_as_chance_agreement():
    study = load_table(NOISE.add(6 * PEOPLE["diagnosis"].eq("ill"), axis=0))
    result = fcdash.hierarchy(study, permutations=19)
    assert "cannot be tested against diagnosis: with 19 permutations" in result.headline
    assert write_paragraph(result) == ""


def test_metrics_of_three_classes_are_reported_as_means():
    result = fcdash.classify(load_table(NOISE), label="arm", classifier="ridge", **QUICK)
    assert "means over each class against the rest" in " ".join(describe_results(result, {}))


def test_label_tests_of_time_series_report_their_covariates_and_scan_count():
    series = np.random.default_rng(0).normal(size=(48, 70, 4))
    participants = PEOPLE.assign(age=np.r_[np.full(8, np.nan), 20:60])
    study = fcdash.load(dict(zip(SCANS, series, strict=True)), participants, label="diagnosis")
    text = " ".join(describe_results(fcdash.states(study, k=2), {}))
    assert "adjusted for age, in 40 of the 48 scans." in text
    assert (
        "diagnosis in none of 4 regions, at q ≤ 0.05, adjusted for age. Only 40 of 48 scans"
    ) in fcdash.long_memory(study).headline


def test_a_figure_joins_the_final_parentheses():
    assert cite_figure("It differed (p = 0.01).", "Figure 2") == "It differed (p = 0.01; Figure 2)."


CONTRAST_PHRASES = {
    "fdr": "false discovery rate over the 28 edges was controlled at 0.05",
    "fdr_level": "controlled at 0.1 by the Benjamini-Hochberg",
    "fwer": "family-wise error rate over the 28 edges was controlled at 0.05",
    "max_t": "the maximum statistic",
    "nbs": "connected components of |t| > 2.5",
    "tfnbs": "threshold-free",
    "draws": "from 99 permutations",
    "t": "by a t test",
    "f": "by an F test",
    "signs": "each sign apart",
    "pairwise": "Each pair of groups",
    "pair": "The contrast was C − A, in the model of all 3 groups",
    "interaction": "both main effects",
    "covariate": "model with score",
    "none": "no covariates",
}


@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        ({}, "fdr t none"),
        ({"fdr": 0.1, "covariates": ["score"]}, "fdr_level t covariate"),
        ({"label": "arm"}, "fdr f pairwise none"),
        ({"label": "arm", "group": "C", "minus": "A"}, "fdr t pair none"),
        ({"interaction": "score"}, "fdr t interaction"),
        ({"correction": "max_t"}, "fwer max_t draws t none"),
        ({"correction": "nbs"}, "fwer nbs draws t signs none"),
        ({"correction": "nbs", "label": "arm"}, "fwer nbs draws f pairwise none"),
        ({"correction": "tfnbs"}, "fwer tfnbs draws t signs none"),
    ],
)
def test_the_methods_of_a_contrast_name_only_what_ran(series_study, keywords, expected):
    result = fcdash.contrast(series_study, permutations=99, threshold=2.5, **keywords)
    text = " ".join(result.methods)
    stated = {key for key, phrase in CONTRAST_PHRASES.items() if phrase in text}
    assert stated == set(expected.split())
    assert ("pairwise" in result.tables) == ("pairwise" in expected)


@pytest.mark.parametrize("method", ["dbscan", "optics"])
def test_the_methods_of_the_parameter_map_describe_its_grid(method):
    values = NOISE.add(6 * PEOPLE["diagnosis"].eq("ill"), axis=0)
    result = fcdash.parameter_map(load_table(values), method=method, n_features=2)
    counts = result.tables["counts"]
    epsilons = counts.columns.str.removeprefix("epsilon ").astype(float)
    assert result.methods[-1] == (
        f"{method.upper()} [{method}] clusters were counted at minimum samples from 2 to 24, and "
        f"80 evenly spaced values of epsilon up to {epsilons[-1]:g}."
    )
    assert counts.index.tolist() == list(range(2, 25))
    assert np.diff(epsilons) == pytest.approx(epsilons[-1] / 80, rel=0.1)
    if method == "dbscan":
        points = PCA(2).fit_transform(values)
        expected = [DBSCAN(e, min_samples=4).fit_predict(points).max() + 1 for e in epsilons[:-1:8]]
        assert counts.loc[4].iloc[:-1:8].tolist() == expected
