import json
import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.stats import f_oneway
from sklearn.cluster import DBSCAN, OPTICS
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

import fcdash
from fcdash.datasets.simulations import impairment
from fcdash.features.sample import build_sample
from fcdash.figures.colours import colour_by_cluster
from tests.analyses.designs import make_table_study


@pytest.fixture(scope="module")
def demo():
    return fcdash.demo("impairment")


@pytest.fixture(scope="module")
def edges(demo):
    upper = np.triu_indices(len(demo.regions), 1)
    return np.arctanh([np.corrcoef(demo.series[s].read().T)[upper] for s in demo.scans.index])


def make_noise_study(n=60, **columns):
    rng = np.random.default_rng(1)
    series = {f"s{i:02}": rng.normal(size=(60, 40)) for i in range(n)}
    frame = pd.DataFrame({"group": list("abc") * (n // 3), **columns}, list(series))
    return fcdash.load(series, participants=frame)


FEATURES = {
    "pca": lambda edges: PCA(5, svd_solver="full").fit_transform(edges),
    "all": lambda edges: edges,
    "variance": lambda edges: edges[:, np.argsort(-edges.var(axis=0))[:100]],
}


@pytest.mark.parametrize("features", FEATURES)
def test_the_whole_path_equals_a_scikit_learn_script(demo, edges, features):
    points = FEATURES[features](edges)
    distances = cdist(points, points)
    result = fcdash.density(demo, method="dbscan", features=features)
    table, summary = result.tables["clusters"], result.summary
    expected = DBSCAN(summary["epsilon"], min_samples=7, metric="precomputed").fit(distances)
    assert table["cluster"].tolist() == expected.labels_.tolist()
    ari = adjusted_rand_score(demo.scans["diagnosis"], expected.labels_)
    assert summary["ari"] == pytest.approx(ari)
    optics = OPTICS(min_samples=7, metric="precomputed").fit(distances)
    assert table["reachability"].iloc[1:].to_numpy() == pytest.approx(optics.reachability_[1:])


def test_the_result_is_ready_for_scripts(demo):
    result = fcdash.density(demo, label="DIAGNOSIS")
    assert json.loads(json.dumps(result.summary))["n_clusters"] == 4
    assert result.summary["purity"] > 0.9 > 0.35 > result.summary["chance_purity"]
    assert result.tables["groups"].drop(columns="Purity").to_numpy().sum() == 132
    assert {figure.layout.title.text for figure in result.figures.values()} == {"Simulated data"}


def test_label_guided_chance_equals_a_script_that_repeats_the_selection():
    study = make_noise_study()
    result = fcdash.density(study, features="label", label="group", method="optics", xi=0.01)
    upper = np.triu_indices(40, 1)
    edges = np.arctanh([np.corrcoef(series.read().T)[upper] for series in study.series.values()])
    purities = []
    for labels in build_sample(study).permute(np.arange(60) % 3, 19, np.random.default_rng(0)):
        f = f_oneway(*(edges[labels == group] for group in range(3))).statistic
        points = edges[:, np.argsort(-f)[:100]]
        model = OPTICS(min_samples=4, xi=0.01, metric="precomputed")
        clusters = model.fit_predict(cdist(points, points))
        table = pd.crosstab(labels, clusters).drop(columns=-1, errors="ignore").to_numpy()
        purities.append(table[linear_sum_assignment(table, maximize=True)].sum() / 60)
    assert result.summary["chance_purity"] == pytest.approx(np.mean(purities))
    assert result.summary["label_free_purity"] == fcdash.density(study, xi=0.01).summary["purity"]


def test_the_label_never_changes_default_clusters():
    study = make_noise_study(other=list("xy") * 30)
    first, second = (fcdash.density(study, label=name) for name in ("group", "other"))
    assert first.tables["clusters"]["cluster"].equals(second.tables["clusters"]["cluster"])


@pytest.mark.parametrize("name", ["density", "verdict", "robustness"])
def test_a_label_with_one_group_left_is_not_scored(name):
    study = fcdash.demo("impairment", where={"diagnosis": "Control"})
    result = getattr(fcdash, name)(study, **({"repeats": 1} if name == "robustness" else {}))
    assert result.summary.get("purity") is None
    assert not {"purity", "chance"} & set(result.figure_factories)
    assert "diagnosis" not in " ".join([result.headline, *result.methods])


def test_excluding_scans_equals_never_having_them():
    study = make_noise_study()
    remaining = {name: series.read() for name, series in list(study.series.items())[2:]}
    excluded = fcdash.density(study, leave_out=["s00", "s01"])
    absent = fcdash.density(fcdash.load(remaining))
    assert excluded.summary["epsilon"] == pytest.approx(absent.summary["epsilon"])
    assert list(excluded.sample.exclusions) == ["s00", "s01"]


def test_a_cluster_keeps_its_colour_when_its_number_changes():
    reference = np.array([0, 0, 0, 1, 1, 1, 2, 2, 2, 2, 2])
    moved = np.array([-1, -1, -1, 2, 2, 2, 0, 0, 0, 1, 1])
    before, after = (
        colour_by_cluster(reference).get_scan_colours(),
        colour_by_cluster(moved, reference).get_scan_colours(),
    )
    assert after[3:9] == before[3:9]
    assert after[9] not in before


def test_side_by_side_holds_each_single_run(demo):
    table = fcdash.compare_density(demo).tables["comparison"]
    single = fcdash.density(demo, measure="dynamic", method="dbscan").summary
    assert table["Clusters"].tolist() == [4, 4, 4, 4]
    assert table.loc["DBSCAN, Dynamic", "Purity"] == single["purity"]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"method": "optic"}, "method cannot be 'optic'.*Did you mean 'optics'"),
        ({"min_sample": 3}, "Did you mean 'min_samples'"),
        ({"min_samples": 1}, "min_samples cannot be 1"),
        ({"min_samples": 500}, "only 132 scans"),
        ({"epsilon": float("nan")}, "epsilon cannot be nan"),
        ({"label": "diagnose"}, "Did you mean 'diagnosis'"),
        ({"measure": "person"}, "Did you mean 'pearson'"),
        ({"networks": "nowhere"}, "networks cannot be 'nowhere'"),
    ],
)
def test_mistakes_are_named(demo, keywords, message):
    with pytest.raises(fcdash.InputError, match=message):
        fcdash.density(demo, **keywords)


@pytest.mark.parametrize("n", [3, 4, 9])
@pytest.mark.parametrize("method", ["optics", "dbscan"])
def test_identical_and_few_scans_give_one_group_and_every_figure(n, method):
    series = np.random.default_rng(0).normal(size=(50, 6))
    result = fcdash.density(fcdash.load({f"s{i}": series for i in range(n)}), method=method)
    assert result.summary["n_clusters"] == 1
    assert len(result.figures) == 4


def test_abide_nyu_clusters_do_not_follow_diagnosis(real_data):
    abide = real_data / "abide"
    phenotypes = abide / "Phenotypic_V1_0b_preprocessed1.csv"
    study = fcdash.load(abide / "rois_cc200.zip", phenotypes, where={"SITE_ID": "NYU"})
    summary = fcdash.density(study, label="DX_GROUP").summary
    assert summary["n_scans"] == 173
    assert summary["ari"] < 0.1


@pytest.mark.parametrize("seed", [2, 4])
def test_a_competing_step_is_named_with_an_epsilon_that_gives_its_clusters(seed):
    simulation = impairment.simulate_study(seed)
    study = fcdash.load(simulation.series, simulation.participants)
    epsilon = re.search(
        r"epsilon ([\d.]+), gives 4", fcdash.density(study, method="dbscan").headline
    )
    assert fcdash.density(study, method="dbscan", epsilon=epsilon[1]).summary["n_clusters"] == 4


@pytest.mark.parametrize(
    ("keywords", "phrase"),
    [
        ({}, "Calinski-Harabasz"),
        ({"method": "dbscan"}, "widest step"),
        ({"epsilon": 4.6}, "set manually"),
        ({"xi": 0.1}, "steepness"),
        ({"min_samples": 70}, "none gave two clusters"),
    ],
)
def test_the_methods_text_names_only_the_rule_that_ran(demo, keywords, phrase):
    text = " ".join(fcdash.density(demo, **keywords).methods)
    rules = (
        "Calinski-Harabasz",
        "widest step",
        "set manually",
        "steepness",
        "none gave two clusters",
    )
    assert [rule for rule in rules if rule in text] == [phrase]


def test_memory_is_checked_only_for_a_distance_matrix_that_is_built(monkeypatch):
    study = make_table_study(visit="a" * 3000)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=1e8))
    assert fcdash.density(study, n_features=5).summary["n_scans"] == 3000  # by k-d tree
    with pytest.raises(fcdash.InputError, match="distance matrix of 3,000 scans"):
        fcdash.density(study, n_features=8)
    with pytest.raises(fcdash.InputError, match="distance matrix of 3,000 scans"):
        fcdash.find_clusters(study, n_features=5, method="ward")
