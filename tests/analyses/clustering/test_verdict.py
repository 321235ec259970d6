import numpy as np
import pandas as pd
import pytest
from scipy.stats import kruskal
from sklearn.metrics import adjusted_rand_score

import fcdash
from benchmarks.density import simulate_four_groups
from benchmarks.verdict_rates import simulate_repeated_scans
from fcdash.errors import InputError
from tests.analyses.designs import make_table_study

GROUP = np.arange(132) % 4
FOUR_GROUPS = simulate_four_groups(np.random.default_rng(0), separation=9)


@pytest.fixture(scope="module")
def impairment():
    return fcdash.demo("impairment")


@pytest.fixture(scope="module")
def white_noise():
    rng = np.random.default_rng(0)
    series = {f"scan{number}": rng.normal(size=(100, 60)) for number in range(132)}
    return fcdash.load(series, pd.DataFrame({"diagnosis": [*"abcd"] * 33}, list(series)))


@pytest.mark.parametrize(
    "settings", [{}, {"method": "dbscan"}, {"method": "ward", "features": "all"}]
)
def test_the_demo_has_four_stable_clusters_that_follow_diagnosis(impairment, settings):
    result = fcdash.verdict(impairment, **settings)
    assert result.headline == "4 stable clusters; they follow diagnosis."
    assert result.summary["structure_p"] == result.summary["label_p"] == 1 / 200
    assert result.summary["strongest_confound"] is None
    assert 0.25 < result.summary["chance_purity"] < 0.35
    assert result.tables["stability"]["verdict"].tolist() == ["stable"] * 4
    assert set(result.figures) == {"structure", "confounds", "chance"}


def test_the_verdict_is_on_the_clusters_that_density_shows(impairment):
    settings = {"epsilon": 4.5, "min_samples": 5}
    displayed, verdict = (
        fcdash.density(impairment, **settings),
        fcdash.verdict(impairment, **settings),
    )
    sizes = displayed.tables["clusters"]["cluster"].value_counts().drop(-1)
    assert verdict.tables["stability"]["n_scans"].to_dict() == sizes.to_dict()
    assert verdict.summary["chance_purity"] == displayed.summary["chance_purity"]


@pytest.mark.parametrize("method", ["optics", "dbscan", "ward"])
@pytest.mark.parametrize("features", ["pca", "label"])
def test_white_noise_gives_no_evidence(white_noise, method, features):
    result = fcdash.verdict(white_noise, method=method, features=features)
    assert result.headline.startswith("No evidence of clusters")
    assert result.summary["label_p"] > 0.05
    assert (result.summary["structure_p"] is None) == (features == "label")
    if (method, features) == ("ward", "label"):
        assert result.summary["chance_purity"] > 0.5  # twice what the groups' sizes give


def test_abide_dynamic_clusters_are_its_sites(abide):
    result = fcdash.verdict(abide, measure="dynamic")
    assert result.headline == "These clusters are your sites (SITE_ID), not DX_GROUP."
    assert result.summary["strongest_confound"] == "SITE_ID"
    assert result.summary["label_p"] > 0.05


def test_repeats_of_one_population_are_people_not_structure():
    people = np.arange(80) // 4
    study = make_table_study(simulate_repeated_scans(np.random.default_rng(0)), person=people)
    result = fcdash.verdict(study, min_samples=3)
    assert result.summary["structure_p"] > 0.05
    assert result.summary["strongest_confound"] == "person"
    assert result.headline.startswith("These clusters are your people")


def test_relatives_count_as_people_not_as_families():
    study = make_table_study(family=np.arange(12) // 2)
    assert fcdash.verdict(study, method="kmeans", k=2).summary["n_people"] == 12


def test_site_is_named_rather_than_what_it_determines():
    site = np.arange(132) % 20  # many sites, so that shuffling whole sites can be significant
    study = make_table_study(
        FOUR_GROUPS, site=site, sex=np.array([*"FMMM"])[site % 4], diagnosis=site % 2
    )
    result = fcdash.verdict(study, label="diagnosis")
    assert result.tables["confounds"].loc["sex", "p"] <= 0.05
    assert result.summary["strongest_confound"] == "site"
    assert "diagnosis cannot be separated from site" in result.headline


def test_a_label_that_coincides_with_site_gets_no_credit():
    result = fcdash.verdict(
        make_table_study(FOUR_GROUPS, site=GROUP, diagnosis=GROUP), label="diagnosis"
    )
    assert result.headline.startswith("These clusters are your sites")


def test_motion_and_scan_length_are_found():
    rng = np.random.default_rng(0)
    study = make_table_study(FOUR_GROUPS, mean_fd=rng.lognormal(GROUP, 0.3))
    assert fcdash.verdict(study).headline == "These clusters follow mean_fd."
    series = {f"scan{n}": rng.normal(size=(300 if n % 2 else 50, 30)) for n in range(40)}
    by_length = fcdash.verdict(fcdash.load(series), method="ward", linkage="average", k=15)
    assert by_length.summary["strongest_confound"] == "volume_count"


@pytest.mark.parametrize(
    ("values", "settings", "sentence"),
    [
        (FOUR_GROUPS[:2], {}, "Too few scans"),
        (FOUR_GROUPS[:5], {}, "Too few scans"),
        (FOUR_GROUPS, {"epsilon": 99}, "the scans form one group"),
        (FOUR_GROUPS, {"epsilon": 1e-6}, "every scan is an outlier"),
    ],
)
def test_nothing_to_judge_is_a_sentence(values, settings, sentence):
    result = fcdash.verdict(
        make_table_study(values, diagnosis=GROUP[: len(values)] % 2), **settings
    )
    assert sentence in result.headline
    assert (result.summary["structure_p"], result.summary["strongest_confound"]) == (1, None)
    assert result.figures == {}
    assert result.tables["stability"].empty


def test_too_few_people_for_k_and_too_few_scans_for_k():
    study = make_table_study(FOUR_GROUPS, person=GROUP)
    assert fcdash.verdict(study, method="ward", k=4).summary["structure_p"] is None
    with pytest.raises(InputError, match="k cannot be 200"):
        fcdash.verdict(study, method="ward", k=200)


@pytest.mark.parametrize("method", ["optics", "dbscan"])
def test_each_cell_of_the_parameter_map_is_what_the_sliders_give(method):
    study = make_table_study(
        simulate_four_groups(np.random.default_rng(0), separation=5), diagnosis=GROUP
    )
    heatmap = fcdash.parameter_map(study, method=method).figure("parameter_map")["data"][0]
    counts = set()
    for row, column in np.ndindex(3, 8):
        position = {"min_samples": heatmap["y"][4 * row], "epsilon": heatmap["x"][10 + 5 * column]}
        n_clusters = fcdash.density(study, method=method, **position).summary["n_clusters"]
        assert heatmap["z"][4 * row][10 + 5 * column] == n_clusters
        counts.add(n_clusters)
    assert len(counts) > 3


@pytest.mark.parametrize("distance", [20, 200])
@pytest.mark.parametrize(
    "keywords", [{"method": "ward", "k": 2}, {"method": "ward", "k": 3}, {"method": "kmeans"}]
)
def test_two_clusters_and_an_extreme_scan(distance, keywords):
    values, group = np.random.default_rng(0).normal(size=(201, 5)), np.arange(201) % 2
    values[:, 0] += 4 * group
    values[200, 1] += distance
    result = fcdash.verdict(make_table_study(values, diagnosis=group), **keywords)
    labels = result.tables["clusters"]["cluster"]
    assert [result.summary[key] for key in ("n_clusters", "n_stable", "n_outliers")] == [2, 2, 1]
    assert result.summary["structure_p"] <= 0.05
    assert labels["scan200"] == -1
    assert adjusted_rand_score(group[:200], labels[:200]) > 0.75


def test_ward_judges_the_clusters_of_hierarchy(white_noise):
    verdict = fcdash.verdict(white_noise, method="ward", k=2).table("clusters")["cluster"]
    assert (
        verdict.tolist() == fcdash.hierarchy(white_noise, k=2).table("clusters")["cluster"].tolist()
    )


def test_clusters_of_global_connectivity_name_it_and_what_was_not_tested():
    rng = np.random.default_rng(0)
    series = {
        f"scan{index}": rng.normal(size=(80, 15)) + (index < 6) * rng.normal(size=(80, 1))
        for index in range(40)
    }
    result = fcdash.verdict(fcdash.load(series), method="ward", k=2)
    assert result.summary["strongest_confound"] == "mean_connectivity"
    assert result.headline == "These clusters follow mean connectivity."
    assert "site, age, sex and motion" in result.findings[2].answer


def load_shared_signal(regions, participants=None):
    """In the first 20 of 40 scans, `regions` of 15 share a signal."""
    rng, series = np.random.default_rng(0), {}
    for index in range(40):
        series[f"scan{index}"] = values = rng.normal(size=(80, 15))
        values[:, regions] += 2 * (index < 20) * rng.normal(size=(80, 1))
    return fcdash.load(series, participants and pd.DataFrame(participants, list(series)))


def test_a_difference_in_one_network_is_not_credited_to_mean_connectivity():
    result = fcdash.verdict(load_shared_signal(slice(5)), method="ward", k=2)
    row = result.table("confounds").loc["mean_connectivity"]
    assert row["effect"] > 0.9
    assert row["uniform_share"] == pytest.approx(10 / 105, abs=0.02)  # the edges that differ
    assert (result.summary["strongest_confound"], result.summary["n_stable"]) == (None, 2)


def test_the_uniform_share_is_computed_only_for_a_significant_mean_connectivity():
    study = load_shared_signal(slice(0))
    confounds = fcdash.verdict(study, method="kmeans", k=2).table("confounds")
    assert confounds.loc["mean_connectivity", "p"] > 0.05
    assert confounds["uniform_share"].isna().all()


def test_a_confound_that_equals_the_label_is_not_ranked_above_it():
    is_first = np.arange(40) < 20
    columns = {"diagnosis": np.where(is_first, "A", "B"), "sex": np.where(is_first, "F", "M")}
    result = fcdash.verdict(
        load_shared_signal(slice(5), columns), method="ward", k=2, label="diagnosis"
    )
    assert "sex, as much as diagnosis: the two cannot be separated" in result.headline


def test_a_continuous_label_gets_an_effect_size():
    score = (GROUP + np.random.default_rng(0).normal(size=132)).round(2)
    study = make_table_study(FOUR_GROUPS, score=score)
    result = fcdash.density(study, label="score", assign_outliers=True)
    labels = result.table("clusters")["cluster"].to_numpy()
    expected = kruskal(*(score[labels == cluster] for cluster in range(4))).statistic / 131
    assert result.summary["label_effect"] == pytest.approx(expected)
    assert result.summary["purity"] is None
    assert fcdash.verdict(study, label="score").summary["label_p"] < 0.01


@pytest.mark.parametrize(
    ("name", "keywords", "unused"),
    [
        ("density", {"method": "dbscan"}, {"xi": 0.1}),
        ("density", {"epsilon": 2}, {"xi": 0.1}),
        ("density", {"features": "all"}, {"n_features": 2}),
        ("verdict", {"method": "optics"}, {"k": 3}),
        ("add_noise", {"method": "kmeans", "k": 4}, {"min_samples": 3}),
        ("find_clusters", {"method": "hdbscan"}, {"k": 3}),
        ("compare_density", {}, {"epsilon": 2}),
    ],
)
def test_a_keyword_that_cannot_act_is_noted_and_changes_nothing(name, keywords, unused):
    analyse, study = getattr(fcdash, name), make_table_study(FOUR_GROUPS, diagnosis=GROUP)
    plain, result = analyse(study, **keywords), analyse(study, **keywords, **unused)
    (note,) = set(result.notes) - set(plain.notes)
    assert note.split()[0] in unused
    assert result.summary == plain.summary
