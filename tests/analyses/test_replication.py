import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import fcdash
from fcdash.analyses.replication import fitting, report
from fcdash.analyses.subtypes.compute import Subtypes
from fcdash.errors import InputError
from fcdash.export.results.subtypes import describe_replication
from fcdash.methods.validation.replication import project_on_components
from fcdash.study import workspace
from tests.analyses.deferral import list_page_results
from tests.analyses.designs import make_table_study


def build_inputs(values, **columns):
    names = [f"s{index:03}" for index in range(len(values))]
    table = pd.DataFrame(values, names).add_prefix("f")
    return {
        "tables": {"values": table},
        "participants": pd.DataFrame(columns, names) if columns else None,
    }


def simulate_subtypes(seed, count=120, direction=0):
    rng = np.random.default_rng(seed)
    truth, values = rng.integers(2, size=count), rng.standard_normal((count, 8))
    values[:, direction] += 7 * truth
    return values, truth


def test_one_elongated_gaussian_agrees_with_itself_but_does_not_replicate():
    summaries = []
    for seed in range(3):
        values = np.random.default_rng(seed).standard_normal((400, 5)) * [3, 1, 1, 1, 1]
        summaries.append(
            fcdash.replicate_clusters(fcdash.load(**build_inputs(values)), k=2).summary
        )
    table = pd.DataFrame(summaries)
    assert table["ari"].mean() > 0.8
    assert table["null_ari"].mean() == pytest.approx(table["ari"].mean(), abs=0.1)
    assert (table["replication_p"] <= 0.05).sum() == 0


@pytest.fixture(scope="module")
def two_sites():
    """Two subtypes at two sites with an offset; `score` recurs, and `flipped` reverses."""
    values, truth = simulate_subtypes(0)
    rng, is_second = np.random.default_rng(1), np.arange(120) >= 70
    values[is_second] += 10
    columns = {
        "site": np.where(is_second, "B", "A"),
        "score": 3 * truth + rng.standard_normal(120),
        "flipped": 3 * (truth ^ is_second) + rng.standard_normal(120),
    }
    return fcdash.load(**build_inputs(values, **columns)), truth


@pytest.mark.parametrize("method", ["kmeans", "hdbscan"])
def test_subtypes_replicate_in_each_site_despite_its_offset(two_sites, method):
    study, truth = two_sites
    result = fcdash.replicate_clusters(study, method=method)
    assert (result.summary["n_splits"], result.summary["n_held_out"]) == (2, 120)
    assert result.summary["replication_p"] <= 0.05
    assert adjusted_rand_score(truth, result.table("clusters")["cluster"]) > 0.95


@pytest.mark.parametrize("has_evidence", [True, False])
def test_clusters_that_follow_a_confound_replicate_but_are_not_subtypes(has_evidence, monkeypatch):
    monkeypatch.setattr(Subtypes, "has_evidence", has_evidence)  # in the whole study
    values, truth = simulate_subtypes(2)
    study = fcdash.load(**build_inputs(values, sex=np.where(truth, "F", "M")))
    result = fcdash.replicate_clusters(study, covariates="none")
    assert "but they may not be subtypes" in result.headline
    assert result.summary["explaining_confound"] == "sex"
    assert "confounded with sex" in " ".join(describe_replication(result, result.tables))


def test_a_page_shows_the_whole_studys_clusters_while_it_replicates(two_sites):
    first, *_, final = list_page_results(lambda: fcdash.replicate_clusters(two_sites[0], seed=41))
    assert [finding.answer[:4] for finding in first.findings] == ["Yes:"]
    assert not first.tables
    assert final.summary["replication_p"] <= 0.05


def test_holdout_reports_profiles_and_which_outcomes_recur(two_sites):
    result = fcdash.replicate_clusters(two_sites[0], holdout={"site": "B"}, k=2)
    tables = result.tables
    assert tables["clusters"]["cohort"].tolist() == ["discovery"] * 70 + ["held out"] * 50
    assert tables["outcomes"]["recurs"].to_dict() == {"score": True, "flipped": False}
    assert (tables["agreement"]["profile_r"] > 0.95).all()
    assert (tables["profiles"].abs().idxmax() == "f0").all()
    assert "70 discovery scans" in " ".join(result.methods)
    assert set(result.figures) == {
        "cohorts",
        "replication_null",
        "cluster_agreement",
        "profile_pairs",
    }


def test_held_out_scans_do_not_influence_discovery():
    values, _ = simulate_subtypes(0)
    batch, profiles = np.repeat(["first", "second"], 60), []
    for scale in 1, 3:
        scaled = values * np.where(batch == "second", scale, 1)[:, None]
        study = fcdash.load(**build_inputs(scaled, wave=batch, age=np.linspace(20, 60, 120)))
        result = fcdash.replicate_clusters(study, holdout="wave=second", k=2, n_features=3)
        profiles.append(result.table("profiles").filter(like="discovery").abs())
    pd.testing.assert_frame_equal(*profiles)


def test_other_clusters_in_the_held_out_scans_are_no_replication():
    values = np.vstack([simulate_subtypes(0)[0], simulate_subtypes(1, direction=1)[0]])
    study = fcdash.load(**build_inputs(values, site=np.repeat(["A", "B"], 120)))
    summary = fcdash.replicate_clusters(study, holdout={"site": "B"}, k=2, n_features=8).summary
    assert summary["replication_p"] > 0.05


def test_a_second_study_is_aligned_by_name_and_must_hold_other_scans(empty_workspace):
    inputs = build_inputs(simulate_subtypes(0)[0])
    values, truth = simulate_subtypes(1, count=60)
    other = {"tables": {"other": build_inputs(values + 5)["tables"]["values"].iloc[:, ::-1]}}
    study = fcdash.load(**inputs)
    result = fcdash.replicate_clusters(study, second_study=workspace.create_study(**other), k=2)
    assert (result.summary["n_held_out"], result.summary["replication_p"]) == (60, 0.005)
    assert adjusted_rand_score(truth, result.table("clusters")["cluster"][-60:]) == 1
    with pytest.raises(InputError, match="0 for replication"):
        fcdash.replicate_clusters(study, second_study=workspace.create_study(**inputs), k=2)


def test_a_second_study_of_time_series_replicates_despite_its_own_offset(empty_workspace):
    def simulate_series(seed, global_amplitude):
        rng, series = np.random.default_rng(seed), {}
        for index in range(40):
            values = rng.normal(size=(100, 12)) + global_amplitude * rng.normal(size=(100, 1))
            values[:, :4] += 2 * (index % 2) * rng.normal(size=(100, 1))
            series[f"study{seed}-{index:02}"] = values
        return series

    second_study = workspace.create_study(simulate_series(1, 0.7))
    study = fcdash.load(simulate_series(0, 0))
    result = fcdash.replicate_clusters(study, second_study=second_study, method="ward", k=2)
    assert adjusted_rand_score([0, 1] * 20, result.table("clusters")["cluster"][-40:]) == 1
    assert result.headline.startswith("The subtypes replicate")


def test_a_persons_scans_stay_on_one_side():
    values, _ = simulate_subtypes(0, count=60)
    values = values.repeat(2, axis=0) + 0.1 * np.random.default_rng(0).standard_normal((120, 8))
    study = fcdash.load(**build_inputs(values, person=[f"p{index // 2}" for index in range(120)]))
    clusters = fcdash.replicate_clusters(study, k=2).table("clusters")
    assert clusters.groupby("person")["cohort"].nunique().max() == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"holdout": {"site": ["A", "B"]}}, "leaves 0 independent participants for discovery"),
        ({"split": "C"}, "split cannot be 'C'"),
        ({"second_study": "absent"}, "second_study cannot be 'absent'"),
    ],
)
def test_invalid_splits_are_rejected(two_sites, settings, message):
    with pytest.raises(InputError, match=message):
        fcdash.replicate_clusters(two_sites[0], **settings)


def test_clusters_are_numbered_without_gaps_when_no_scan_has_a_reference_cluster():
    labels = fitting._match_cluster_numbers(np.array([0, -1, 2, 2]), np.full(4, -1))
    assert labels.tolist() == [0, -1, 1, 1]


def test_shrinkage_predicts_the_scale_of_new_scores():
    rng = np.random.default_rng(0)
    signs = rng.choice([-1, 1], (200, 1))
    values = 0.12 * signs + rng.standard_normal((200, 3000))
    training, held_out, shrinkage = project_on_components(values[:100], values[100:], 1)
    ratio = np.abs(held_out).mean() / np.abs(training).mean()
    assert ratio < 0.7
    assert shrinkage[0] == pytest.approx(ratio, abs=0.06)


def test_the_demos_subtypes_and_their_symptoms_replicate():
    study = fcdash.demo("subtypes")
    settings = {"reference": {"diagnosis": "Control"}, "level": "network", "k": 3}
    result = fcdash.replicate_clusters(study, holdout={"site": "South"}, **settings)
    assert result.summary["ari"] > 0.9
    assert result.summary["replication_p"] == 0.005
    assert result.table("outcomes").at["symptom_score", "recurs"]


def test_a_split_without_evidence_in_discovery_is_no_partial_replication(monkeypatch):
    monkeypatch.setattr(report, "MIN_ARI", 1.1)  # any agreement is partial
    values = np.random.default_rng(0).normal(size=(120, 2)) * [3, 1]
    values[60:, 0] = values[60:, 0] / 6 + [-3, 3] * 30  # only the held-out scans have clusters
    study = make_table_study(values, cohort="a" * 60 + "b" * 60)
    result = fcdash.replicate_clusters(study, k=2, holdout={"cohort": "b"})
    assert result.summary["replication_p"] <= 0.05
    assert result.headline.endswith("the discovery scans gave no evidence of subtypes.")


def test_an_outcome_that_only_scan_length_explains_does_not_recur():
    rng, is_short = np.random.default_rng(0), np.arange(160) % 2 == 0
    series = {
        f"s{index:03}": rng.standard_normal((30 if short else 300, 12))
        for index, short in enumerate(is_short)
    }
    participants = pd.DataFrame({"protocol": np.where(is_short, "short", "long")}, list(series))
    result = fcdash.replicate_clusters(fcdash.load(series, participants), k=4, method="ward")
    assert "agreement" in result.tables
    assert "outcomes" not in result.tables


def test_the_reference_column_is_no_outcome_in_any_letter_case():
    values, truth = simulate_subtypes(0, count=160)
    arm = np.where(np.arange(160) < 40, "control", np.array(["a", "b"])[truth])
    values[:40, 0] -= 7 * truth[:40]
    study = fcdash.load(**build_inputs(values, arm=arm, score=truth + np.linspace(0, 0.5, 160)))
    result = fcdash.replicate_clusters(study, reference={"ARM": "control"}, k=2)
    assert result.tables["outcomes"].index.tolist() == ["score"]
