from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import false_discovery_control, ttest_ind, ttest_rel
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

import fcdash
from fcdash.errors import InputError
from fcdash.methods.statistics import glm
from fcdash.runtime import cache
from fcdash.runtime.stages import ResultPendingError, defer_slow_calls


def build_table_study(values, **columns):
    names = [f"s{row:03}" for row in range(len(values))]
    table = pd.DataFrame(values, names).add_prefix("region")
    return fcdash.load(tables={"values": table}, participants=pd.DataFrame(columns, names))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_planted_edge_is_found_as_statsmodels_finds_it(rng):
    people = pd.DataFrame(
        {
            "diagnosis": ["ill", "well"] * 20,
            "site": rng.choice(list("ABC"), 40),
            "age": rng.uniform(20, 80, 40),
            "sex": rng.choice(list("FM"), 40),
            "mean_fd": rng.uniform(0, 0.3, 40),
        },
        [f"s{row:02}" for row in range(40)],
    )
    scans = rng.standard_normal((40, 100, 6))
    scans[::2, :, 2] += 0.6 * scans[::2, :, 0]
    study = fcdash.load(dict(zip(people.index, scans, strict=True)), participants=people)
    result = fcdash.contrast(study)
    edges = result.tables["edges"]
    assert result.summary["n_significant"] == 1
    assert edges["q"].argmin() == 1

    people["z"] = [np.arctanh(np.corrcoef(scan.T)[0, 2]) for scan in scans]
    fit = ols("z ~ diagnosis + site + age + sex + mean_fd", people).fit()
    assert_allclose(edges.iloc[1][["f", "p"]].tolist(), anova_lm(fit, typ=2).iloc[0, -2:])
    assert edges["difference"].iloc[1] == pytest.approx(-fit.params["diagnosis[T.well]"])

    evidence = result.figures["p_matrix"].data[0].z
    assert np.argwhere(np.triu(evidence) > 0).tolist() == [[0, 2]]
    assert np.isfinite(evidence[np.tril_indices(6, -1)]).all()
    assert "glass_brain" not in result.figures
    assert "connectogram" in result.figures


def test_labels_that_depend_on_site_alone_give_no_edge(abide, rng):
    ill = rng.random(len(abide.scans)) < np.where(abide.scans["SITE_ID"] == "NYU", 0.85, 0.15)
    study = replace(abide, scans=abide.scans.assign(made_up=np.where(ill, "ill", "well")))
    assert fcdash.contrast(study, label="made_up").summary["n_significant"] == 0
    assert fcdash.contrast(study, label="made_up", covariates="none").summary["n_significant"] > 0


def test_a_label_that_coincides_with_site_is_credited_with_nothing(rng):
    sites = np.arange(30) % 3
    values = rng.standard_normal((30, 20)) + 3 * sites[:, None]
    study = build_table_study(
        values, site=np.array(list("ABC"))[sites], diagnosis=np.where(sites, "x", "y")
    )
    result = fcdash.contrast(study)
    assert result.summary["n_significant"] == 0
    assert "cannot be told apart from site" in result.headline
    assert result.tables["edges"]["p"].isna().all()
    assert fcdash.contrast(study, label="site").summary["n_significant"] == 20


def test_repeated_scans_count_as_one_person(rng):
    values = rng.standard_normal((12, 1, 50)) + 0.1 * rng.standard_normal((12, 4, 50))
    person, diagnosis = np.repeat([f"p{n}" for n in range(12)], 4), np.repeat(["x", "y"], 24)
    result = fcdash.contrast(
        build_table_study(values.reshape(48, 50), person=person, diagnosis=diagnosis)
    )
    means = values.mean(axis=1)
    assert_allclose(result.tables["edges"]["p"], ttest_ind(means[:6], means[6:]).pvalue)
    assert (result.summary["n_people"], result.summary["n_significant"]) == (12, 0)


def test_a_label_that_varies_within_people_gives_the_paired_test(rng):
    values = 5 * rng.standard_normal((10, 1, 8)) + rng.standard_normal((10, 2, 8))
    person = np.repeat([f"p{n}" for n in range(10)], 2)
    study = build_table_study(values.reshape(20, 8), person=person, drug=["off", "on"] * 10)
    edges = fcdash.contrast(study, label="drug").tables["edges"]
    assert_allclose(edges["p"], ttest_rel(values[:, 0], values[:, 1]).pvalue)


def test_unlabelled_scans_and_missing_covariates_are_listed(rng):
    diagnosis, age = [None, *"xy" * 6], [30, np.nan, *range(40, 51)]
    result = fcdash.contrast(build_table_study(rng.random((13, 4)), diagnosis=diagnosis, age=age))
    assert result.summary["n_scans"] == 12
    assert list(result.sample.exclusions) == ["s000"]
    assert any(note.startswith("age is missing for 1 scan") for note in result.notes)


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({"age": np.linspace(20, 70, 12)}, {}, "needs a label"),
        ({"diagnosis": ["x"] * 12}, {"label": "diagnosis"}, "nothing to compare"),
        ({"age": np.linspace(20, 70, 12)}, {"label": "age", "group": "x"}, "age is continuous"),
        ({"diagnosis": list("xy" * 6)}, {"minus": "typo"}, "minus cannot be 'typo'"),
        ({"diagnosis": list("xy" * 6)}, {"correction": "nbs"}, "correction cannot be 'nbs'"),
        ({"diagnosis": list("xy" * 6)}, {"interaction": "diagnosis"}, "the label itself"),
        (
            {"diagnosis": list("xy" * 6), "sex": list("FFMF" * 3)},
            {"interaction": "sex"},
            "no scan has diagnosis = y and sex = M",
        ),
        (
            {"diagnosis": list("xy" * 6), "site": list("ABAC" * 3)},
            {"correction": "max_t", "covariates": "none"},
            "diagnosis has only 3 distinct permutations that respect site",
        ),
        (
            {"diagnosis": list("xxyyyyyyyyyy"), "person": list("aabcdefghijk")},
            {},
            "only one independent person",
        ),
        ({"diagnosis": list("xy" * 6)}, {"covariates": "iq"}, "covariates cannot be 'iq'"),
    ],
)
def test_what_cannot_be_tested_is_explained(rng, columns, settings, message):
    with pytest.raises(InputError, match=message):
        fcdash.contrast(build_table_study(rng.random((12, 4)), **columns), **settings)


def test_a_file_copied_into_both_groups_does_not_make_the_test_paired(rng):
    scans = {f"s{n:02}": rng.standard_normal((40, 4)) for n in range(12)}
    scans |= {"s12": scans["s00"], "s13": scans["s02"]}
    people = pd.DataFrame({"diagnosis": list("xy" * 7)}, list(scans))
    summary = fcdash.contrast(fcdash.load(scans, participants=people)).summary
    assert summary["n_people"] == 12
    assert 9 < summary["df_error"] < 11  # of 12 people in two groups, and not of two pairs


@pytest.fixture(scope="module")
def cohort():
    """A study of 60 people, and a table of their columns and first feature, `y`."""
    rng = np.random.default_rng(1)
    columns = {
        "diagnosis": list("xy" * 30),
        "stage": list("abc" * 20),
        "sex": list("FFMM" * 15),
        "age": rng.integers(8, 40, 60),
    }
    values = rng.standard_normal((60, 5))
    values[2::3, 0] += 3
    return build_table_study(values, **columns), pd.DataFrame(columns).assign(y=values[:, 0])


@pytest.mark.parametrize(
    ("settings", "formula", "term", "column"),
    [
        ({"label": "age"}, "age + sex", "age", "slope"),
        ({"group": "y"}, "diagnosis + age + sex", "diagnosis[T.y]", "difference"),
        (
            {"label": "stage", "group": "c", "minus": "a"},
            "stage + age + sex",
            "stage[T.c]",
            "difference",
        ),
        ({"interaction": "sex"}, "diagnosis * sex + age", "diagnosis[T.y]:sex[T.M]", "difference"),
        (
            {"interaction": "age", "group": "y"},
            "diagnosis * age + sex",
            "diagnosis[T.y]:age",
            "slope",
        ),
        (
            {"label": "stage", "interaction": "sex", "group": "b", "minus": "a"},
            "stage * C(sex, Treatment('M')) + age",
            "stage[T.b]:C(sex, Treatment('M'))[T.F]",
            "difference",
        ),
    ],
)
def test_coefficient_and_t_equal_statsmodels(cohort, settings, formula, term, column):
    study, people = cohort
    result = fcdash.contrast(study, **settings)
    row, fit = result.tables["edges"].iloc[0], ols(f"y ~ {formula}", people).fit()
    expected = [fit.tvalues[term], fit.params[term], *fit.conf_int().loc[term]]
    assert_allclose(row[["t", column, f"{column}_low", f"{column}_high"]].tolist(), expected)
    assert set(result.figures) == {"distribution", "effects", "p_values", "design"}


def test_three_groups_get_an_f_test_and_pairwise_contrasts(cohort):
    study, people = cohort
    tables = fcdash.contrast(study, label="stage").tables
    fit = ols("y ~ stage + age + sex", people).fit()
    assert tables["edges"]["f"].iloc[0] == pytest.approx(anova_lm(fit, typ=2).loc["stage", "F"])
    pairwise = tables["pairwise"]
    contrasts = ["-stage[T.b]", "-stage[T.c]", "stage[T.b] - stage[T.c]"]
    assert_allclose(pairwise.loc["region0", "t"], fit.t_test(contrasts).tvalue)
    assert_allclose(pairwise["q"], false_discovery_control(pairwise["p"]))
    assert (tables["group_pairs"]["n_significant"] > 0).tolist() == [False, True, True]


def test_scatter_plot_is_adjusted_for_the_covariates(cohort):
    study, people = cohort
    figure = fcdash.contrast(study, label="age", edge="region0").figure("distribution")
    is_male = people["sex"] == "M"
    weight = ols("y ~ age + sex", people).fit().params["sex[T.M]"]
    assert_allclose(figure["data"][0]["y"], people["y"] - weight * (is_male - is_male.mean()))


def test_redundant_and_collinear_columns_are_named(rng):
    age, diagnosis = rng.uniform(20, 60, 20), list("xy" * 10)
    columns = {"diagnosis": diagnosis, "age": age, "months": 12 * age, "drug": diagnosis}
    study = build_table_study(rng.random((20, 4)), **columns)
    notes = fcdash.contrast(study, covariates=["age", "months"]).notes
    assert any(note.startswith("months is a linear function") for note in notes)
    headline = fcdash.contrast(study, covariates=["age", "drug"]).headline
    assert "drug" in headline and "age" not in headline


def test_a_few_people_who_change_group_do_not_hide_a_group_difference(rng):
    is_ill = np.repeat(np.arange(60) % 2 == 0, 2)
    is_ill[[1, 3, 5]] ^= True
    values = rng.standard_normal((60, 50)).repeat(2, axis=0) + 0.5 * rng.standard_normal((120, 50))
    values[:, 1:] += 1.5 * is_ill[:, None]
    person = np.repeat([f"p{index}" for index in range(60)], 2)
    study = build_table_study(values, person=person, diagnosis=np.where(is_ill, "ill", "well"))
    edges = fcdash.contrast(study).tables["edges"]
    assert (edges["q"] <= 0.05).tolist() == [False] + [True] * 49


def test_group_by_visit_interaction_equals_the_t_test_of_changes(rng):
    values = 3 * rng.standard_normal((20, 1, 6)) + rng.standard_normal((20, 2, 6))
    study = build_table_study(
        values.reshape(40, 6),
        person=np.repeat([f"p{index}" for index in range(20)], 2),
        diagnosis=np.repeat(["x", "y"], 20),
        visit=["after", "before"] * 20,
    )
    edges = fcdash.contrast(study, interaction="visit").tables["edges"]
    changes = values[:, 0] - values[:, 1]
    expected = ttest_ind(changes[:10], changes[10:])
    assert_allclose([edges["t"], edges["p"]], [expected.statistic, expected.pvalue])


@pytest.fixture(scope="module")
def weak_component():
    """80 people and 60 regions; the 45 edges among the first 10 differ by 0.45 SD."""
    rng = np.random.default_rng(0)
    names = [f"s{index:02}" for index in range(80)]
    matrices = rng.standard_normal((80, 60, 60))
    matrices[:40, :10, :10] += 0.45
    matrices = np.triu(np.tanh(0.1 * matrices), 1)
    matrices = matrices + matrices.mT + np.eye(60)
    regions = pd.DataFrame({"name": [f"r{index}" for index in range(60)]})
    regions["network"] = np.repeat(["Default", "Vis", "Limbic"], [10, 20, 30])
    people = pd.DataFrame({"diagnosis": np.repeat(["x", "y"], 40)}, names)
    return fcdash.load(dict(zip(names, matrices, strict=True)), people, regions=regions)


def test_nbs_finds_a_component_too_weak_for_fdr(weak_component):
    assert fcdash.contrast(weak_component).summary["n_significant"] == 0
    result = fcdash.contrast(weak_component, correction="nbs", threshold=2.5, permutations=500)
    components, edges = result.tables["components"], result.tables["edges"]
    assert (components.loc[1, "sign"], (components["p_fwer"] <= 0.05).sum()) == (1, 1)
    members = edges[edges["component"] == 1]
    assert len(members) == components.loc[1, "n_edges"] == result.summary["n_significant"]
    assert (members["network_2"] == "Default").mean() > 0.5
    assert "|t| > 2.5" in result.methods[-1] and "500 permutations" in result.methods[-1]
    caption = result.figure("connectogram")["layout"]["annotations"][-1]["text"]
    assert caption == f"All {len(members)} significant edges"


def test_network_level_tests_the_mean_of_each_pairs_edges(weak_component):
    result = fcdash.contrast(weak_component, level="network", correction="max_t", permutations=99)
    z = np.arctanh(fcdash.connectivity(weak_component, networks="Default").tables["features"])
    expected = ttest_ind(z[:40].mean(axis=1), z[40:].mean(axis=1)).statistic
    row = result.tables["edges"].loc["Default ~ Default"]
    assert_allclose(row[["t", "p_fwer"]].tolist(), [expected, 0.01], rtol=1e-5)
    assert result.figure("networks")["data"][0]["x"] == ["Vis", "Limbic", "Default"]


def test_a_network_pair_limits_what_is_shown_and_not_what_is_tested(weak_component):
    result = fcdash.contrast(weak_component, pair="Vis ~ Default")
    assert (result.summary["n_tested"], len(result.tables["strongest"])) == (1770, 200)
    assert len(result.figure("t_matrix")["data"][0]["x"]) == 30


def test_a_setting_of_another_correction_is_noted(cohort):
    assert any("threshold" in note for note in fcdash.contrast(cohort[0], threshold=2.5).notes)


def test_abide_age_slope(abide):
    result = fcdash.contrast(abide, label="AGE_AT_SCAN")
    t = result.tables["edges"]["t"]
    assert (result.summary["df_error"], result.summary["n_significant"]) == (294, 674)
    assert t.abs().idxmax() == "13 ~ 59"
    assert_allclose(t[["1 ~ 2", "13 ~ 59"]], [0.93480, -6.19998], atol=1e-5)


def test_abide_diagnosis_components(abide):
    result = fcdash.contrast(abide, label="DX_GROUP", correction="nbs", permutations=200)
    edges = result.table("edges")
    assert (result.summary["df_error"], (edges["q"] <= 0.05).sum()) == (293, 288)
    assert edges.at["1 ~ 2", "t"] == pytest.approx(1.34541, abs=1e-5)
    sizes = result.table("components").groupby("sign")["n_edges"].agg(["sum", "max"])
    assert sizes.to_numpy().tolist() == [[271, 269], [206, 202]]


def test_clusters_get_no_p_values_on_the_measure_that_defined_them(cohort):
    study, people = cohort
    halves = np.where(people["y"] > people["y"].median(), "high", "low")
    result = fcdash.contrast(study.add_column("half", halves, measure="values"), label="half")
    edges = result.tables["edges"]
    assert result.summary["n_significant"] is None
    assert not {"p", "q", "t"} & set(edges) and "p_values" not in result.figures
    assert edges["cohens_d"].idxmax() == "region0"
    other = fcdash.contrast(study.add_column("half", halves, measure="pearson"), label="half")
    assert other.tables["edges"]["q"].iloc[0] < 0.001


def test_a_page_shows_the_first_batch_of_permutations_and_says_how_many(rng, monkeypatch):
    monkeypatch.setattr(glm, "BATCH_SIZE", 300 * 4 * 40)
    study = build_table_study(rng.normal(size=(40, 12)), diagnosis=["a", "b"] * 20)
    keywords = {"correction": "max_t", "permutations": 1000, "seed": 7}
    with defer_slow_calls(), pytest.raises(ResultPendingError) as pending:
        fcdash.contrast(study, **keywords)
    key, function, args, kwargs = pending.value.call
    first, final = function.__wrapped__(*args, **kwargs)
    np.testing.assert_array_equal(first.exceedances.maxima, final.exceedances.maxima[:300])
    cache.write_disk(f"{key}-partial", first)
    with defer_slow_calls():
        assert "300 permutations" in str(fcdash.contrast(study, **keywords).highlights)
    assert "1,000 permutations" in str(fcdash.contrast(study, **keywords).highlights)


def test_a_covariate_that_one_group_lacks_is_named_as_the_cause(rng):
    age = np.where(np.arange(40) % 2, rng.uniform(20, 60, 40), np.nan)
    study = build_table_study(rng.standard_normal((40, 3)), diagnosis=["ill", "well"] * 20, age=age)
    with pytest.raises(InputError, match="excluding 20 scans for missing covariates"):
        fcdash.contrast(study)


def test_a_contrast_of_harmonised_sites_says_that_their_effect_was_removed(rng):
    values = rng.standard_normal((40, 3)) + 3 * (np.arange(40) % 2)[:, None]
    study = build_table_study(values, site=["A", "B"] * 20)
    assert "removed" not in fcdash.contrast(study, label="site").headline
    result = fcdash.contrast(study, label="site", harmonise="regress")
    assert result.headline.endswith("Harmonisation removed the effect of site beforehand.")
