import re

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import fcluster, linkage, to_tree
from scipy.stats import kruskal
from sklearn.metrics import adjusted_rand_score

import fcdash
from benchmarks.calibration.designs import simulate_study
from benchmarks.calibration.hierarchy import follows_label
from benchmarks.hierarchy import load_on_harmony, measure_false_alarm_rates
from fcdash import InputError
from fcdash.figures.colours import CLUSTER_COLOURS
from tests.analyses.designs import make_table_study

HIGH_MOTION_SCANS = ["P3_year1_C", "P3_year3_D"]


@pytest.fixture(scope="module")
def phantoms():
    return fcdash.demo("phantoms")


@pytest.fixture(scope="module")
def on_harmony(real_data):
    return load_on_harmony(real_data)


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({"label": "participant_id"}, 0.8853),
        ({"label": "participant_id", "harmonise": "regress"}, 1),
        ({"label": "scanner"}, 0.0292),
    ],
)
def test_on_harmony(on_harmony, parameters, expected):
    assert fcdash.hierarchy(on_harmony, **parameters).summary["ari"] == pytest.approx(
        expected, abs=5e-5
    )


def test_a_random_person_level_label_is_rarely_significant(on_harmony):
    restricted_rate, unrestricted_rate = measure_false_alarm_rates(on_harmony, runs=60)
    assert restricted_rate <= 0.02
    assert unrestricted_rate > 0.9


@pytest.mark.parametrize("method", ["ward", "average", "complete"])
def test_clusters_and_curves_equal_scipy_and_scikit_learn(phantoms, method):
    tables = fcdash.hierarchy(phantoms, measure="FA", linkage=method, k=5).tables
    merges, scans = linkage(phantoms.tables["FA"].values, method), phantoms.scans
    assert adjusted_rand_score(fcluster(merges, 5, "maxclust"), tables["clusters"]["cluster"]) == 1
    curve = tables["ari"].query("label == 'person × scanner'")
    assert curve["k"].tolist() == list(range(2, 27))
    crossed = scans["person"] + scans["scanner"]
    expected = [adjusted_rand_score(crossed, fcluster(merges, k, "maxclust")) for k in curve["k"]]
    np.testing.assert_allclose(curve["ari"], expected, atol=1e-12)
    assert curve["significant"].equals(curve["ari"] > curve["null_99"] + 1e-12)


def test_the_demo_has_the_published_design_and_findings(phantoms):
    assert phantoms.scans[["person", "scanner", "session"]].nunique().tolist() == [4, 5, 3]
    assert [t.values.shape for t in phantoms.tables.values()] == [(27, 68), (27, 63)]
    all_scans, low_motion = fcdash.hierarchy(phantoms), fcdash.hierarchy(phantoms, max_motion=0.5)
    assert all(scan in all_scans.headline for scan in HIGH_MOTION_SCANS)
    assert (low_motion.summary["n_scans"], low_motion.summary["ari"]) == (25, 1)
    assert fcdash.hierarchy(phantoms, leave_out=HIGH_MOTION_SCANS).summary == low_motion.summary
    assert fcdash.hierarchy(phantoms, measure="FA").summary["ari"] < 0.8
    assert fcdash.hierarchy(phantoms, measure="FA", harmonise="regress").summary["ari"] == 1


def test_the_verdict_judges_the_same_cut():
    # Without structure, a cut depends on every feature, so other default features would change it.
    study = load_table(np.random.default_rng(0).standard_normal((40, 30)), note=["a"] * 40)
    judged = fcdash.verdict(study, method="ward", k=2).table("clusters")["cluster"]
    assert (
        adjusted_rand_score(judged, fcdash.hierarchy(study, k=2).table("clusters")["cluster"]) == 1
    )


def test_the_figure_lists_scans_strips_and_distances_in_one_order(phantoms):
    result = fcdash.hierarchy(phantoms, measure="thickness")
    order = result.tables["clusters"].sort_values("order").index
    figure = result.figures["dendrogram"]
    strips, matrix = (trace for trace in figure.data if trace.type == "heatmap")
    values = phantoms.tables["thickness"].values.loc[order].to_numpy()
    assert list(figure.layout.yaxis.ticktext) == order.tolist()
    assert [row[0] for row in strips.text] == list("person " + phantoms.scans.loc[order, "person"])
    np.testing.assert_allclose(matrix.z, np.linalg.norm(values[:, None] - values, axis=2), 1e-6)


@pytest.mark.parametrize("k", [2, 4, 26])
def test_the_branches_are_scipys_in_their_clusters_colours(phantoms, k):
    result = fcdash.hierarchy(phantoms, measure="thickness", k=k)
    _, *branches = result.figure("dendrogram")["layout"]["shapes"]
    values = phantoms.tables["thickness"].values.to_numpy()
    merge_heights, leaf_colours = set(), {}
    for shape in branches:
        for x, y, parent_x in re.findall(r"M(.+?),(.+?)H(.+?)V", shape["path"]):
            merge_heights.add(float(parent_x))
            if float(x) == 0:
                leaf_colours[float(y)] = shape["line"]["color"]
    np.testing.assert_allclose(sorted(merge_heights), linkage(values, "ward")[:, 2], 1e-5)
    scans = result.tables["clusters"]
    assert leaf_colours == {row.order: CLUSTER_COLOURS[row.cluster] for row in scans.itertuples()}


def test_a_change_of_k_changes_no_trace_and_no_annotation_count(phantoms):
    first, second = (fcdash.hierarchy(phantoms, k=k).figure("dendrogram") for k in (2, 9))
    np.testing.assert_equal(first["data"], second["data"])
    assert len(first["layout"]["annotations"]) == len(second["layout"]["annotations"])


@pytest.mark.parametrize("spelling", ["person x session", "person*session", "Person × Session"])
def test_labels_can_be_crossed(phantoms, spelling):
    summary = fcdash.hierarchy(phantoms, measure="FA", label=spelling).summary
    assert (summary["label"], summary["k"]) == ("person × session", 9)


def test_without_a_label_the_tree_is_cut_at_its_widest_gap():
    values = np.random.default_rng(0).normal(10 * np.eye(3)[np.arange(30) % 3])
    result = fcdash.hierarchy(make_table_study(values, note="a" * 30))
    assert (result.summary["k"], result.summary["ari"]) == (3, None)
    assert set(result.figures) == {"dendrogram", "map"}


@pytest.mark.parametrize(
    ("diagnosis", "site", "expected_note"),
    [
        ("aaaabbbb", "xxxxyyyy", "(x: 4 scans of a and y: 4 scans of b)"),
        ("abababab", "xxxxxxxx", "Nothing was harmonised"),
        ("abababab", "xxxxyyyz", "no known site: scan7"),
        ([*"ababab", None, None], "xxxxyyyy", "not scored: 2 scans with no diagnosis"),
    ],
)
def test_degenerate_designs_get_a_note_and_no_nan(diagnosis, site, expected_note):
    study = make_table_study(diagnosis=diagnosis, site=site)
    result = fcdash.hierarchy(study, harmonise="combat")
    assert expected_note in " ".join(result.notes)
    assert None not in result.summary.values()
    assert result.tables["ari"].notna().all(axis=None)


def test_a_label_that_coincides_with_site_is_not_the_headline():
    values = np.random.default_rng(0).normal(9 * (np.arange(20) // 10)[:, None], size=(20, 3))
    study = make_table_study(
        values, diagnosis=np.repeat(["a", "b"], 10), site=np.repeat(["x", "y"], 10)
    )
    result = fcdash.hierarchy(study)
    assert "follow site, and diagnosis cannot be separated from it" in result.headline
    assert result.summary["follows_site"]
    assert "follows_site" not in fcdash.hierarchy(study, label="site").summary
    with pytest.raises(fcdash.InputError, match=r"^compare"):
        fcdash.hierarchy(study, compare=["site x scanner"])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({"k": 28}, "only 27 scans"), ({"compare": "person x scaner"}, "Did you mean 'scanner'")],
)
def test_invalid_parameters_raise(phantoms, parameters, message):
    with pytest.raises(InputError, match=message):
        fcdash.hierarchy(phantoms, measure="FA", **parameters)


def test_a_node_selects_its_branch_and_a_number_its_cluster(phantoms):
    result = fcdash.hierarchy(phantoms, measure="thickness", k=4)
    figure, clusters = result.figure("dendrogram"), result.tables["clusters"]["cluster"]
    leaves, nodes, *_ = figure["data"]
    numbered = {
        number["text"]: set(leaves["customdata"][slice(*map(int, number["name"].split(":")))])
        for number in figure["layout"]["annotations"]
        if "name" in number
    }
    assert numbered == {
        str(number): set(scans.index) for number, scans in clusters.groupby(clusters)
    }
    table = phantoms.tables["thickness"].values
    _, expected_nodes = to_tree(linkage(table, "ward"), rd=True)
    expected = [set(table.index[node.pre_order()]) for node in expected_nodes[27:-1]]
    assert list(map(set, nodes["customdata"])) == expected


def test_k_reaches_the_peak_on_stages_and_its_range_is_constant(real_data):
    study = fcdash.load(real_data / "stages" / "timeseries.zip")
    assert fcdash.hierarchy(study).tables["ari"].set_index("k")["ari"].idxmax() == 24
    assert {fcdash.hierarchy(study, k=k).ranges["k"] for k in (2, 30, None)} == {(2, 39)}


def load_table(values, **columns):
    scans = pd.DataFrame(columns).rename(index="scan{}".format)
    table = pd.DataFrame(values, scans.index).add_prefix("f")
    return fcdash.load(tables={"table": table}, participants=scans)


def test_an_extreme_scan_does_not_use_up_a_cluster():
    is_patient = np.arange(40) % 2
    values = np.random.default_rng(0).normal(4 * is_patient[:, None], size=(40, 5))
    values[0] += 200
    summary = fcdash.hierarchy(
        load_table(values, diagnosis=np.array(["a", "b"])[is_patient])
    ).summary
    assert summary["k"] == 3
    assert summary["ari"] > 0.9


@pytest.mark.parametrize("effect", [0, 8])
def test_agreement_that_motion_explains_is_credited_to_motion(effect):
    rng, is_patient = np.random.default_rng(0), np.arange(100) % 2
    motion = rng.normal(0.3 + 0.06 * is_patient, 0.05)
    values = rng.normal(np.outer(motion, [80, 80, 0]) + np.outer(is_patient, [0, 0, effect]))
    study = load_table(values, diagnosis=np.array(["a", "b"])[is_patient], mean_fd=motion)
    result = fcdash.hierarchy(study)
    assert result.summary["p"] <= 0.01
    assert (result.summary["adjusted_p"] <= 0.01) == bool(effect)
    assert ("not once adjusted for mean_fd" in result.headline) == (not effect)
    assert "removing the linear effects of mean_fd" in result.methods[-1]


def test_a_continuous_label_gets_an_effect_size():
    score = np.random.default_rng(0).normal(np.arange(40) // 20)
    values = np.random.default_rng(1).normal(9 * (np.arange(40) // 20)[:, None], size=(40, 3))
    summary = fcdash.hierarchy(load_table(values, score=score), label="score").summary
    assert (summary["k"], summary["ari"]) == (2, None)
    assert summary["eta_squared"] == pytest.approx(kruskal(score[:20], score[20:]).statistic / 39)


@pytest.mark.parametrize("design", ["two_runs", "twins", "skewed_global_level"])
def test_calibration_designs_give_a_finding_only_with_an_effect(design):
    findings = [follows_label(simulate_study(design, 0, effect)) for effect in (False, True)]
    assert findings == [False, True]


def load_two_groups(**columns):
    """Return 60 scans that alternate between two separate groups, with numeric `columns`."""
    names, is_second = [f"s{index:02}" for index in range(60)], np.arange(60) % 2
    values = np.random.default_rng(0).standard_normal((60, 10)) + 4 * is_second[:, None]
    participants = pd.DataFrame({"group": np.array(["a", "b"])[is_second]} | columns, names)
    table = pd.DataFrame(values, names).add_prefix("f")
    return fcdash.load(tables={"table": table}, participants=participants)


def test_an_adjustment_on_complete_cases_gives_both_counts():
    indices = np.arange(60)
    study = load_two_groups(age=np.where(indices < 8, 20 + indices + 30 * (indices % 2), np.nan))
    result = fcdash.hierarchy(study)
    assert "adjusted for age, in the 8 of 60 scans with complete covariates" in result.headline
    assert "in the 8 of 60 scans" in result.methods[-1]


def test_a_score_that_only_one_cluster_has_is_reported_as_such():
    indices = np.arange(60)
    study = load_two_groups(score=np.where(indices % 2, indices / 7, np.nan))
    result = fcdash.hierarchy(study, label="score", k=2)
    assert "score is not scored: it has values in under two clusters." in result.notes
    answers = [f.answer for f in fcdash.verdict(study, label="score", method="kmeans").findings]
    assert "Not tested: score has values in under two clusters." in answers


def test_a_group_of_one_family_does_not_stop_the_check_for_scan_length():
    rng, groups = np.random.default_rng(0), ["a"] * 30 + ["b"] * 30 + ["c"] * 2
    series = {
        f"s{index:02}": rng.standard_normal((30 if group == "a" else 300, 12))
        for index, group in enumerate(groups)
    }
    participants = pd.DataFrame({"group": groups, "Family_ID": np.arange(62) // 2}, list(series))
    result = fcdash.hierarchy(fcdash.load(series, participants, family="Family_ID"), k=12)
    assert result.summary["follows_length"]
