import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control, kruskal, spearmanr
from sklearn.decomposition import PCA

import fcdash
from fcdash.analyses.profiles import describe_clusters
from fcdash.analyses.profiles.compute import Profiles
from fcdash.analyses.profiles.report import report_profiles
from fcdash.features.embedding import EmbeddingParameters, compute_embedding
from fcdash.figures.colours import CLUSTER_COLOURS
from tests.analyses.designs import make_table_study

N_SCANS = 90
SCANS = pd.Index([f"scan{index:02}" for index in range(N_SCANS)], name="scan")
NETWORKS = np.repeat(["Visual", "Motor", "Default"], 4)
IS_SUBTYPE = np.arange(N_SCANS) < 30


def simulate_series(amplitudes):
    rng = np.random.default_rng(0)
    series = rng.standard_normal((N_SCANS, 120, 12))
    series[:, :, 4:8] += amplitudes[:, None, None] * rng.standard_normal((N_SCANS, 120, 1))
    return series


def load_study(series, has_regions=True, **columns):
    regions = pd.DataFrame({"name": [f"R{index}" for index in range(12)], "network": NETWORKS})
    regions[["x", "y", "z"]] = np.random.default_rng(0).uniform(-50, 50, (12, 3))
    return fcdash.load(
        dict(zip(SCANS, series, strict=True)),
        pd.DataFrame(columns, SCANS) if columns else None,
        regions=regions if has_regions else None,
    )


def compute_edges(series):
    return np.arctanh([np.corrcoef(scan.T)[np.triu_indices(12, 1)] for scan in series])


def compute_d(first, second):
    squares = len(first) * first.var(axis=0) + len(second) * second.var(axis=0)
    pooled_sd = np.sqrt(squares / (len(first) + len(second) - 2))
    return (first.mean(axis=0) - second.mean(axis=0)) / pooled_sd


@pytest.fixture(scope="module")
def series():
    return simulate_series(1.0 * IS_SUBTYPE)


@pytest.fixture(scope="module")
def study(series):
    rng = np.random.default_rng(1)
    return load_study(
        series,
        symptoms=np.where(np.arange(N_SCANS) % 9, rng.normal(3 * IS_SUBTYPE), np.nan),
        height=rng.normal(170, 9, N_SCANS),
        medicated=np.where(rng.random(N_SCANS) < 0.1 + 0.8 * IS_SUBTYPE, "yes", "no"),
        record_number=np.arange(N_SCANS) + 5000,
        age=rng.uniform(20, 60, N_SCANS),
    )


@pytest.fixture(scope="module")
def result(study):
    return describe_clusters(study, method="ward", k=2, covariates=["age"], cluster=1)


def test_the_profile_names_the_planted_network(result):
    assert result.summary["strongest_features"] == {"0": "Motor ~ Motor", "1": "Motor ~ Motor"}
    assert "higher within Motor" in result.findings[1].answer
    assert not {"p", "q"} & {*result.tables["profiles"], *result.tables["edge_profiles"]}
    assert set(result.figures) == set(result.figure_factories)
    edges = result.figure("profile_brain")["data"][-2]
    assert all(4 <= int(name[1:]) < 8 for name in edges["customdata"][0].split(" ~ "))


def test_effect_sizes_equal_numpy_at_every_level(series, study):
    tables = describe_clusters(study, selected_scans=list(SCANS[:30])).tables
    edges, (first, second) = compute_edges(series), np.triu_indices(12, 1)
    expected = compute_d(edges[:30], edges[30:])
    np.testing.assert_allclose(tables["edge_profiles"]["Selected"], expected, atol=1e-4)
    effects = tables["profiles"].query("cluster == 0").set_index("feature")["effect_size"]
    for name, mask in {
        "R5": (first == 5) | (second == 5),
        "Motor ~ Visual": (NETWORKS[first] == "Visual") & (NETWORKS[second] == "Motor"),
    }.items():
        means = edges[:, mask].mean(axis=1)
        assert effects[name] == pytest.approx(compute_d(means[:30], means[30:]), abs=1e-4)


def test_outcomes_exclude_covariates_and_identifiers_and_equal_kruskal_wallis(study, result):
    outcomes = result.tables["outcomes"]
    assert outcomes.index[-1] == "height"
    assert set(result.summary["significant_outcomes"]) == {"symptoms", "medicated"}
    assert len(outcomes) == 3
    np.testing.assert_allclose(outcomes["q"], false_discovery_control(outcomes["p"]))
    for column, count in ("symptoms", 80), ("height", 90):
        values = study.scans[column]
        test = kruskal(values[IS_SUBTYPE], values[~IS_SUBTYPE], nan_policy="omit")
        assert outcomes.at[column, "n_scans"] == count
        assert outcomes.at[column, "effect_size"] == pytest.approx(test.statistic / (count - 1))
        assert outcomes.at[column, "p"] == pytest.approx(test.pvalue, abs=0.05)


def test_a_graded_outcome_is_explained_better_by_the_components():
    severity = np.random.default_rng(2).uniform(0.3, 1.5, N_SCANS)
    study = load_study(simulate_series(severity), severity=severity)
    row = describe_clusters(study, method="ward", k=2).tables["outcomes"].loc["severity"]
    assert row["q"] <= 0.05
    assert row["better_model"] == "components"


def test_one_cluster_leads_to_dimensions():
    severity = np.random.default_rng(2).uniform(0.3, 1.5, N_SCANS)
    series = simulate_series(severity)
    embedding = compute_embedding(load_study(series, severity=severity), EmbeddingParameters())
    result = report_profiles(Profiles(embedding, np.zeros(N_SCANS, int)))
    pca = PCA(5).fit(compute_edges(series))
    dimensions, tests = result.tables["dimensions"], result.tables["dimension_outcomes"]
    np.testing.assert_allclose(
        dimensions["variance_explained"], pca.explained_variance_ratio_, 1e-4
    )
    assert dimensions.at[1, "strongest_feature"] == "Motor ~ Motor"
    assert dimensions.at[1, "reliability"] > 0.9
    expected = spearmanr(pca.transform(compute_edges(series))[:, 0], severity).statistic
    assert tests.loc[tests["q"] <= 0.05, "component"].tolist() == [1]
    assert abs(tests.at[0, "effect_size"]) == pytest.approx(abs(expected))
    assert tests.at[0, "effect_size"] * dimensions.at[1, "loading"] > 0
    assert len([plot() for plot in result.figure_factories.values()]) == 5
    assert "profiles" not in result.tables


def test_without_regions_or_participants_the_rest_works(series):
    result = describe_clusters(load_study(series, has_regions=False), method="ward", k=2)
    assert set(result.figures) == {"profiles", "profile_connectogram"}
    assert set(result.tables["profiles"]["level"]) == {"region"}
    assert "Add clinical scores" in result.findings[-1].answer


def test_a_feature_table_is_profiled_by_column():
    result = describe_clusters(fcdash.demo("phantoms"), measure="FA", method="ward", k=4)
    assert result.tables["profiles"].groupby("cluster").size().tolist() == [63] * 4
    assert "person" not in result.tables["outcomes"].index
    assert "profile_brain" not in result.figures


def test_repeated_scans_do_not_make_outcomes_significant():
    n_significant = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        person = np.arange(N_SCANS) // 3
        table = pd.DataFrame(rng.normal(rng.standard_normal((30, 6))[person], 0.1), SCANS)
        scores = pd.DataFrame(rng.standard_normal((30, 3))[person], SCANS).add_prefix("score")
        participants = scores.assign(person=[f"P{index}" for index in person])
        study = fcdash.load(tables={"table": table.add_prefix("f")}, participants=participants)
        summary = describe_clusters(study, method="ward", k=3).summary
        n_significant += bool(summary["significant_outcomes"])
    assert n_significant <= 3


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"selected_scans": ["scan0O"]}, "Did you mean"),
        ({"selected_scans": list(SCANS)}, "some, but not all"),
        ({"outcome": "symptom", "method": "ward", "k": 2}, "Did you mean 'symptoms'"),
    ],
)
def test_invalid_options_raise(study, keywords, message):
    with pytest.raises(fcdash.InputError, match=message):
        describe_clusters(study, **keywords)


@pytest.mark.parametrize("effect", [False, True])
def test_an_outcome_that_only_scan_length_explains_has_no_p(effect):
    series = np.random.default_rng(0).standard_normal((N_SCANS, 300, 12))
    series[:30, :, 4:8] += effect * series[:30, :, :1]
    scans = [scan[:30] if index < 30 else scan for index, scan in enumerate(series)]
    study = load_study(scans, protocol=np.where(IS_SUBTYPE, "short", "long"))
    row = describe_clusters(study, method="ward", k=6).tables["outcomes"].loc["protocol"]
    assert row["effect_size"] > 0.3
    assert row["q"] <= 0.05 if effect else np.isnan(row["q"])


@pytest.mark.parametrize(
    ("regions", "location"),
    [
        (None, r"in region [5-8] "),
        (pd.DataFrame({"name": range(1, 13), "network": [*"111122223333"]}), "within network 2 "),
    ],
)
def test_numbered_regions_and_networks_are_named_as_such(series, regions, location):
    study = fcdash.load(dict(zip(SCANS, series, strict=True)), regions=regions)
    result = describe_clusters(study, selected_scans=list(SCANS[IS_SUBTYPE]))
    assert re.search(f"higher {location}", result.findings[0].answer)


def test_profiles_have_the_colours_of_the_map_after_a_cut_merges_clusters():
    centres = np.repeat([0, 6, 40, 80], 25)[:, None]
    study = make_table_study(
        np.random.default_rng(0).normal(centres, 0.3, (100, 2)), visit=["a"] * 100
    )
    settings = {"min_samples": 10, "epsilon": 15}
    traces = fcdash.density(study, **settings).figure("map")["data"]
    map_colours = [trace["marker"]["color"] for trace in traces]
    assert len(map_colours) == 3
    assert map_colours != list(CLUSTER_COLOURS[:3])
    profiles = str(describe_clusters(study, **settings).figure("profiles"))
    assert [colour for colour in CLUSTER_COLOURS if colour in profiles] == sorted(
        map_colours, key=CLUSTER_COLOURS.index
    )
