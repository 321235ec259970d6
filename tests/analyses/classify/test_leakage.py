"""No information may flow from test scans to a model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fcdash
from tests.analyses.classify.studies import QUICK, SCANS, build_table_study, simulate_noise


def test_noise_is_at_chance_while_the_non_nested_protocol_is_over_90_percent():
    rng = np.random.default_rng(0)
    series = {scan: rng.normal(size=(100, 116)) for scan in SCANS[:60]}
    study = fcdash.load(
        series, participants=pd.DataFrame({"diagnosis": ["a", "b"] * 30}, SCANS[:60])
    )
    result = fcdash.classify(study)
    assert 0.35 < result.summary["accuracy"] < 0.65
    assert result.headline.startswith("It is not clear")
    accuracy = result.table("protocols")["accuracy"]
    assert accuracy["Honest"] == result.summary["accuracy"]
    assert accuracy["As published"] > 0.9
    assert accuracy["As published, shuffled labels"] > 0.9


@pytest.mark.parametrize("classifier", ["svm", "knn"])
def test_repeated_scans_without_a_group_effect_are_at_chance(classifier):
    person = np.repeat(np.arange(20), 3)

    def compute_accuracy(seed, **columns):
        values = simulate_noise(seed, 20, 300)[person] + 0.3 * simulate_noise(seed + 99, 60, 300)
        study = build_table_study(values, diagnosis=np.array(["a", "b"])[person % 2], **columns)
        return fcdash.classify(study, classifier=classifier, **QUICK).summary["accuracy"]

    names = [f"p{code}" for code in person]
    assert np.mean([compute_accuracy(seed, person=names) for seed in range(8)]) < 0.6
    assert compute_accuracy(0) > 0.7  # what splitting people would give


def test_identical_scans_share_a_fold():
    study = build_table_study(simulate_noise(0, 30, 50), diagnosis=["a", "b"] * 15)
    duplicates = tuple((SCANS[n], SCANS[n + 10]) for n in range(10))
    result = fcdash.classify(replace(study, duplicate_scans=duplicates), folds=5, repeats=3)
    folds = result.table("predictions").filter(like="fold_").to_numpy()
    assert (folds[:10] == folds[10:20]).all()
    assert result.summary["n_people"] == 20


@pytest.mark.parametrize(
    ("n_sites", "patients"), [(2, (0, 1)), (4, (0, 0, 1, 1)), (2, (0.15, 0.85))]
)
def test_a_label_that_depends_on_site_alone_is_not_significant(n_sites, patients):
    site = np.arange(60) % n_sites
    is_patient = np.arange(60) / 60 < np.array(patients)[site]
    columns = {"diagnosis": np.where(is_patient, "a", "b"), "site": [f"at{code}" for code in site]}
    offsets = 2 * simulate_noise(9, n_sites, 100)[site]
    studies = [
        build_table_study(simulate_noise(seed, 60, 100) + offsets, **columns) for seed in range(3)
    ]
    options = {"folds": 3, "repeats": 1, "selection": "all"}
    summaries = pd.DataFrame(
        fcdash.classify(s, permutations=19, **options).summary for s in studies
    )
    assert summaries["auc"].min() > 0.7  # site predicts the label
    assert summaries["permutation_p"].median() > 0.05  # one test in twenty errs by design
    assert not summaries["above_chance"].any()
    assert "site" in fcdash.classify(studies[0], **options).headline.lower()


def test_clusters_of_the_same_measure_get_no_p_value():
    values = simulate_noise(0, 60, 5)
    study = build_table_study(values, diagnosis=["a", "b"] * 30)
    clusters = dict(zip(SCANS, np.where(values[:, 0] > 0, "high", "low"), strict=False))
    study = study.add_column("cluster", clusters, measure="table")
    summary = fcdash.classify(study, label="cluster", permutations=19, **QUICK).summary
    assert summary["auc"] > 0.9
    assert (summary["permutation_p"], summary["above_chance"]) == (None, False)


def test_a_real_effect_is_significant_despite_sites():
    site, is_patient = np.arange(60) % 3, np.arange(60) % 2
    values = (
        simulate_noise(0, 60, 100) + simulate_noise(1, 3, 100)[site] + 0.5 * is_patient[:, None]
    )
    study = build_table_study(
        values, diagnosis=np.where(is_patient, "a", "b"), site=[f"at{s}" for s in site]
    )
    assert fcdash.classify(study, permutations=19, **QUICK).summary["permutation_p"] == 0.05


def predict_first_fold(kind, classifier, *, relabel=False, disturb=False):
    """Score fold 0 with every fitted step, optionally with other labels or other test scans."""
    rng = np.random.default_rng(0)
    scans, fold = SCANS[:36], np.arange(36) // 12
    labels = np.array(["a", "b"] * 18)
    values = rng.normal(size=(36, 40, 8))
    values[labels == "a", :, 0] += values[labels == "a", :, 1]
    if relabel:
        labels[:12] = ["b"] * 9 + ["a"] * 3
    if disturb:
        values[6:12] += 5 + 3 * values[6:12, :, :1]
    columns = {"diagnosis": labels, "site": list("xxyy") * 9, "age": rng.uniform(20, 80, 36)}
    participants = pd.DataFrame(columns, scans)
    if kind == "table":
        table = pd.DataFrame(values[:, 0], scans).add_prefix("f")
        table.iloc[[0, 3, 14, 20, 30], 0] = table.iloc[[1, 15, 33], 4] = np.nan
        study = fcdash.load(tables={"table": table}, participants=participants)
    else:
        study = fcdash.load(dict(zip(scans, values, strict=True)), participants=participants)
    options = {
        "harmonise": "combat",
        "standardise": True,
        "covariates": "age",
        "n_features": 5,
        "permutations": 1,
    }
    result = fcdash.classify(study, measure=kind, classifier=classifier, folds=fold, **options)
    return result.table("predictions")["score"].to_numpy()[:12]


@pytest.mark.parametrize(
    ("kind", "classifier"),
    [
        *(("tangent", name) for name in ("svm", "knn", "tree", "bagged")),
        ("table", "svm"),
        ("table", "ridge"),
    ],
)
def test_test_scans_do_not_influence_the_model(kind, classifier):
    scores = predict_first_fold(kind, classifier)
    assert np.ptp(scores) > 0
    assert (predict_first_fold(kind, classifier, relabel=True) == scores).all()
    disturbed = predict_first_fold(kind, classifier, disturb=True)
    np.testing.assert_allclose(disturbed[:6], scores[:6], atol=1e-9)
    assert (disturbed[6:] != scores[6:]).any()
