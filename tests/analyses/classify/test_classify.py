import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score, roc_auc_score

import fcdash
from fcdash.analyses.classify.parameters import ClassifyParameters
from fcdash.analyses.prediction.problem import build_problem
from fcdash.analyses.prediction.validation import cross_validate_with_controls
from fcdash.errors import InputError
from fcdash.methods.prediction.nested import Classifier
from tests.analyses.classify.studies import QUICK, SCANS, build_table_study, simulate_noise


def build_effect_study(labels, effect=0.5, **columns):
    """Only the first ten features differ, and they are higher in class "ill"."""
    values = simulate_noise(0, len(labels), 40)
    values[:, :10] += effect * (np.array(labels) == "ill")[:, None]
    return build_table_study(values, diagnosis=labels, **columns)


TWO_CLASSES = ["control", "ill"] * 20


@pytest.mark.parametrize(("requested", "positive"), [(None, "ill"), ("Control", "control")])
def test_the_summary_follows_from_the_predictions(requested, positive):
    result = fcdash.classify(build_effect_study(TWO_CLASSES), positive=requested, **QUICK)
    table, summary = result.table("predictions"), result.summary
    is_positive, is_predicted = table["true"] == positive, table["predicted"] == positive
    assert summary["positive"] == positive
    assert summary["auc"] == pytest.approx(roc_auc_score(is_positive, table["score"]))
    assert summary["sensitivity"] == pytest.approx(recall_score(is_positive, is_predicted))
    assert summary["specificity"] == pytest.approx(recall_score(~is_positive, ~is_predicted))
    assert (is_predicted == (table["score"] > 0)).all()
    low, high = summary["intervals"]["auc"]
    assert low < summary["auc"] < high


def test_groups_coded_as_numbers():
    study = build_effect_study([1, 2] * 10)
    assert fcdash.classify(study, positive=2, **QUICK).summary["positive"] == "2"
    with pytest.raises(InputError, match="positive cannot be '3'"):
        fcdash.classify(study, positive=3)


def test_the_selected_features_are_those_that_differ():
    edges = (
        fcdash.classify(build_effect_study(TWO_CLASSES, 2), n_features=10, **QUICK)
        .table("edges")
        .head(10)
    )
    assert set(edges.index) == {f"f{n}" for n in range(10)}
    assert set(edges["highest_in"]) == {"ill"}
    assert set(edges["share_strongest"]) == {1}


def test_demographics_that_explain_the_label_are_in_the_headline():
    age = 50 + 20 * (np.array(TWO_CLASSES) == "ill") + 3 * simulate_noise(5, 40, 1)[:, 0]
    age[3] = np.nan
    result = fcdash.classify(build_effect_study(TWO_CLASSES, 1, age=age), **QUICK)
    assert result.summary["demographics_auc"] > 0.95
    assert result.summary["adjusted_for"] == ["age"]
    assert not result.summary["above_chance"]
    assert result.headline.startswith("age may explain")
    assert result.findings[0].answer.startswith("Not clearly")


def test_the_label_is_not_its_own_baseline():
    result = fcdash.classify(
        build_effect_study(TWO_CLASSES, sex=list("FFMM") * 10), label="sex", **QUICK
    )
    assert result.summary["demographics_auc"] is None


def test_leaving_one_site_out():
    study = build_effect_study(TWO_CLASSES, 2, site=["a"] * 16 + ["b"] * 16 + ["c", "d"] * 4)
    sites = fcdash.classify(study, **QUICK).table("sites")
    assert sites["n_scans"].to_dict() == {"a": 16, "b": 16, "c": 4, "d": 4, "All sites": 40}
    assert sites["auc"].isna().tolist() == [False, False, True, True, False]
    assert sites["note"].tolist() == ["", "", "one class", "one class", ""]
    assert len(fcdash.classify(study, **QUICK).figure("sites")["data"]) == 5
    assert sites.loc["All sites", "auc"] == fcdash.classify(study, folds="site").summary["auc"]


@pytest.mark.parametrize(("flip", "answer"), [(1, "It holds"), (-1, "It does not clearly hold")])
def test_an_effect_holds_on_a_new_site_unless_that_site_reverses_it(flip, answer):
    values, is_patient = simulate_noise(0, 60, 40), np.arange(60) % 2
    values[:, :10] += 2 * ((is_patient - 0.5) * np.repeat([1, flip], [48, 12]))[:, None]
    study = build_table_study(
        values, diagnosis=["control", "ill"] * 30, site=["a"] * 48 + ["b"] * 12
    )
    result = fcdash.classify(study, checks=True, **QUICK)
    compared = fcdash.compare_classifiers(study, classifiers="svm", **QUICK)
    assert result.findings[1].answer.startswith(answer)
    assert f"{answer} on a site left out" in compared.headline
    (auc,) = compared.summary["auc_site_left_out"].values()
    assert auc == result.table("sites").at["All sites", "auc"]


def test_folds_by_site_are_compared_with_random_folds():
    values, is_patient = simulate_noise(0, 60, 40), np.arange(60) % 2
    values[:, :10] += 2 * ((is_patient - 0.5) * np.repeat([1, -1], [48, 12]))[:, None]
    study = build_table_study(
        values, diagnosis=["control", "ill"] * 30, site=["a"] * 48 + ["b"] * 12
    )
    result = fcdash.compare_classifiers(study, classifiers="svm", folds="site")
    new_people, new_site = result.figure("sites")["data"][0]["x"]
    assert new_people > 0.7
    assert new_site < 0.2


def test_long_predictions_and_roc_points_agree_with_the_summary():
    study = build_effect_study(TWO_CLASSES, person=SCANS[:40], site=list("aabb") * 10)
    result = fcdash.classify(study, folds=4, repeats=2)
    table, roc = result.table("fold_predictions"), result.table("roc")
    assert table.groupby(["repeat", "fold"]).size().tolist() == [10] * 8
    assert table["site"].tolist() == list("aabb") * 20
    assert table["person"].tolist() == SCANS[:40] * 2
    aucs = [roc_auc_score(t["true"] == "ill", t["score_ill"]) for _, t in table.groupby("repeat")]
    assert result.summary["auc"] == pytest.approx(np.mean(aucs))
    assert np.trapezoid(roc["sensitivity"], roc["fpr"]) == pytest.approx(np.mean(aucs), abs=0.01)


def test_a_site_cannot_be_left_out_when_everyone_travelled():
    study = build_effect_study(
        TWO_CLASSES, person=[f"p{n % 20}" for n in range(40)], site=["a"] * 20 + ["b"] * 20
    )
    with pytest.raises(InputError, match="training set is empty"):
        fcdash.classify(study, folds="site")


def test_folds_may_be_a_column_a_list_or_a_series():
    folds = list("wwxxyyzz") * 5
    study = build_effect_study(TWO_CLASSES, part=folds)
    variants = "part", folds, pd.Series(folds, SCANS[:40])[::-1]
    first, *others = (
        fcdash.classify(study, folds=variant).table("predictions") for variant in variants
    )
    assert first["fold_1"].tolist() == [1, 1, 2, 2, 3, 3, 4, 4] * 5
    assert all(other.equals(first) for other in others)


@pytest.mark.parametrize("classifier", ["svm", "knn", "tree", "ridge"])
def test_three_people_in_a_class_give_three_folds_and_every_figure(classifier):
    study = build_effect_study(["ill"] * 3 + ["control"] * 3 + ["other"] * 4)
    result = fcdash.classify(study, classifier=classifier, repeats=1, permutations=5)
    assert result.summary["n_folds"] == 3
    assert any("Used 3 folds, not 10" in note for note in result.notes)
    assert set(result.figures) == set(result.figure_factories) >= {"roc", "null", "top_patterns"}
    assert set(result.tables) == set(result.table_factories) >= {"predictions", "edges", "patterns"}


def test_scans_without_a_label_are_excluded_and_named():
    result = fcdash.classify(build_effect_study([None, *TWO_CLASSES]), **QUICK)
    assert result.summary["n_scans"] == 40
    assert "Excluded 1 scan for missing diagnosis: s00." in result.notes


@pytest.mark.parametrize(
    ("labels", "parameters", "message"),
    [
        (["ill"] * 10, {"label": "diagnosis"}, "Every scan is 'ill'"),
        (["ill"] * 2 + ["control"] * 8, {}, "at least 3 unrelated.*'ill' has 2"),
        (TWO_CLASSES, {"label": "age"}, "continuous, with 40 values. Use predict_outcome"),
        (TWO_CLASSES, {"folds": 1}, "folds cannot be 1"),
        (TWO_CLASSES, {"folds": [0, 1]}, "folds has 2 values, and the study has 40 scans"),
        (TWO_CLASSES, {"folds": {"s00": 1}}, "gives no fold for s01"),
        (TWO_CLASSES, {"folds": "diagnosis"}, "no scan of class 'control'"),
        (TWO_CLASSES, {"harmonise": "combat"}, "no column has the site role"),
        (TWO_CLASSES, {"classifier": "svn"}, "Did you mean 'svm'"),
    ],
)
def test_mistakes_get_a_clear_message(labels, parameters, message):
    study = build_effect_study(labels, age=np.linspace(20, 70.5, len(labels)))
    with pytest.raises(InputError, match=message):
        fcdash.classify(study, **parameters)


def test_a_study_without_labels_says_what_it_needs():
    with pytest.raises(InputError, match="needs a label"):
        fcdash.classify(
            fcdash.load(dict(zip(SCANS, simulate_noise(0, 6, 90).reshape(6, 30, 3), strict=False)))
        )


def test_measures_are_compared_on_the_scans_and_folds_that_they_share():
    is_patient = np.array(TWO_CLASSES) == "ill"
    weak = pd.DataFrame(simulate_noise(1, 40, 20), SCANS[:40]).add_prefix("f")
    strong = pd.DataFrame(simulate_noise(2, 40, 20) + is_patient[:, None], SCANS[:40]).add_prefix(
        "f"
    )[4:]
    participants = pd.DataFrame({"diagnosis": TWO_CLASSES}, SCANS[:40])
    study = fcdash.load(tables={"weak": weak, "strong": strong}, participants=participants)
    result = fcdash.compare_classifiers(study, measure="weak", classifiers="svm,knn", **QUICK)
    single = fcdash.classify(study, measure="weak", classifier="knn", leave_out=SCANS[:4], **QUICK)
    assert result.summary["n_scans"] == 36
    assert result.summary["auc"]["weak"]["knn"] == single.summary["auc"]
    assert list(result.sample.exclusions) == SCANS[:4]
    assert result.headline.endswith("clearly ahead of weak.")
    assert (result.table("comparison").loc["strong", "lead_low"] > 0).all()


def test_a_comparison_on_a_holdout_draws_the_roc_curve_of_its_test_scans():
    study, folds = build_effect_study(TWO_CLASSES), ["train"] * 28 + ["test"] * 12
    compared = fcdash.compare_classifiers(study, classifiers="svm", folds=folds)
    expected = fcdash.classify(study, folds=folds).table("roc")["sensitivity"]
    curve = next(trace for trace in compared.figure("roc")["data"] if len(trace["y"]) > 2)
    np.testing.assert_allclose(curve["y"], expected, atol=1e-3)


def test_a_comparison_removes_each_measures_own_mean_connectivity():
    series = dict(zip(SCANS, np.random.default_rng(0).normal(size=(40, 60, 8)), strict=False))
    series[SCANS[0]] = series[SCANS[0]][:20]  # too short for the partial correlation's count
    study = fcdash.load(series, pd.DataFrame({"diagnosis": TWO_CLASSES}, SCANS[:40]))
    options = {"covariates": "mean_connectivity", **QUICK}
    compared = fcdash.compare_classifiers(study, against="partial", classifiers="svm", **options)
    single = fcdash.classify(study, measure="partial", **options)
    assert compared.summary["n_scans"] == 39
    assert compared.summary["auc"]["partial"]["svm"] == pytest.approx(single.summary["auc"])


def test_nonfractal_connectivity_wins_on_the_memory_demo():
    auc = fcdash.compare_classifiers(fcdash.demo("memory"), classifiers="svm").summary["auc"]
    assert auc["nonfractal"]["svm"] > max(auc["fractal"]["svm"], auc["pearson"]["svm"] + 0.2, 0.9)


def test_abide_nyu_with_defaults(real_data):
    directory = real_data / "abide"
    participants = directory / "Phenotypic_V1_0b_preprocessed1.csv"
    study = fcdash.load(directory / "rois_cc200.zip", participants, where={"SITE_ID": "NYU"})
    summary = fcdash.classify(study, label="DX_GROUP").summary
    assert summary["n_scans"] == 173
    assert 0.72 <= summary["auc"] < 0.8


def test_the_partial_result_has_the_first_repeat_of_every_control():
    study = fcdash.demo("memory")
    problem = build_problem(study, ClassifyParameters(folds=3, repeats=2, covariates=["age"]), None)
    first, final = cross_validate_with_controls.__wrapped__(problem, Classifier())
    assert set(first) == {"main", "counterpart", "baseline"}
    for name, result in first.items():
        np.testing.assert_array_equal(result.scores, final[name].scores[:1])
    assert final["main"].scores.shape == (2, len(study.scans), 2)


def test_a_confound_that_is_often_missing_is_removed_in_complete_cases():
    rng, is_patient = np.random.default_rng(0), np.arange(120) % 2
    motion = 0.2 + 0.1 * is_patient + rng.normal(0, 0.03, 120)
    table = pd.DataFrame(rng.normal(size=(120, 30)) + 30 * motion[:, None]).add_prefix("f")
    columns = {
        "group": np.array(["A", "B"])[is_patient],
        "mean_fd": np.where(np.arange(120) < 60, motion, np.nan),
    }
    table, participants = (x.rename(index="s{}".format) for x in (table, pd.DataFrame(columns)))
    result = fcdash.classify(
        fcdash.load(tables=table, participants=participants), folds=4, repeats=2
    )
    assert result.summary["auc"] > 0.9
    assert not result.summary["above_chance"]
    assert any("60 of 120 scans" in finding.answer for finding in result.findings)
