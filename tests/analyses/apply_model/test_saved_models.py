import json
import pickle
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import fcdash
from tests.analyses.apply_model.studies import (
    HOLDOUT,
    IS_NEW,
    REGIONS,
    load_cohort,
    simulate_cohort,
)
from tests.analyses.classify.studies import build_table_study, simulate_noise

FIXTURES = Path(__file__).parents[2] / "formats/model-1"
ALL_STEPS = {"measure": "tangent", "harmonise": "combat", "standardise": True, "covariates": "age"}
CASES = [
    ("classify", {}),
    ("classify", {"classifier": "ridge", "covariates": "site,age", "measure": "partial"}),
    ("classify", {"classifier": "bagged", "harmonise": "regress"}),
    ("classify", ALL_STEPS | {"level": "network"}),
    ("predict_outcome", {"label": "score"}),
    ("predict_outcome", {"label": "score", "model": "cpm", "only_regions": REGIONS[:6]}),
    ("predict_outcome", {"label": "score"} | ALL_STEPS),
]


@pytest.fixture(scope="module")
def study():
    return load_cohort()


@pytest.fixture
def model_path(study, tmp_path):
    result = fcdash.classify(study, holdout=HOLDOUT, covariates="site")
    return result.save_model(tmp_path / "diagnosis.fcmodel")


@pytest.mark.parametrize(("analysis", "parameters"), CASES)
def test_a_saved_model_repeats_the_holdout_whatever_its_labels(
    study, tmp_path, analysis, parameters
):
    run = getattr(fcdash, analysis)
    result = run(study, holdout=HOLDOUT, **parameters)
    column, metric = ("score", "auc") if analysis == "classify" else ("predicted", "r")
    expected = result.table("predictions")[column]
    assert expected.index.tolist() == study.scans.index[IS_NEW].tolist()

    path = result.save_model(tmp_path / "model")
    applied = fcdash.apply_model(load_cohort(IS_NEW, REGIONS[::-1]), model=path)
    np.testing.assert_allclose(applied.table("predictions")[column], expected, atol=1e-3)
    assert applied.summary[metric] == pytest.approx(result.summary[metric], abs=1e-4)
    assert set(applied.figures) == {"scores", "accuracy"}

    _, participants = simulate_cohort()
    labels = participants[["diagnosis", "score"]].copy()
    labels.loc[IS_NEW, "diagnosis"] = ["Patient"] * 20 + ["Control"] * 4
    labels.loc[IS_NEW, "score"] *= -3
    relabelled = run(load_cohort(**labels), holdout=HOLDOUT, **parameters)
    np.testing.assert_allclose(relabelled.table("predictions")[column], expected, atol=1e-10)


def test_a_holdout_scores_only_its_scans_and_says_how_the_new_site_was_adapted(study):
    result = fcdash.classify(study, holdout=HOLDOUT, harmonise="combat", permutations=99)
    table, summary = result.tables["predictions"], result.summary
    assert (summary["n_train"], summary["n_test"], summary["n_folds"]) == (48, 24, 1)
    assert summary["auc"] == pytest.approx(
        roc_auc_score(table["true"] == "Patient", table["score"])
    )
    assert summary["permutation_p"] == 0.01
    assert "(new), the features' site effect was estimated" in " ".join(result.methods)
    assert set(result.figures) == set(result.figure_factories)


def test_folds_named_train_and_test_are_a_holdout(study):
    folds = dict(zip(study.scans.index, np.where(IS_NEW, "test", "train"), strict=True))
    actual = fcdash.classify(study, folds=folds).table("predictions")
    assert actual.equals(fcdash.classify(study, holdout=HOLDOUT).table("predictions"))


def test_relatives_of_held_out_scans_are_not_trained_on():
    study = load_cohort(person=[f"p{index % 68}" for index in range(72)])
    result = fcdash.classify(study, holdout=HOLDOUT)
    assert list(result.sample.exclusions) == ["scan00", "scan01", "scan02", "scan03"]
    assert result.summary["n_train"] == 44


def test_unlabelled_scans_of_an_unnamed_site_are_predicted(model_path):
    expected = fcdash.apply_model(load_cohort(IS_NEW), model=model_path)
    result = fcdash.apply_model(load_cohort(IS_NEW, diagnosis=None, site=None), model=model_path)
    assert result.table("predictions")["score"].equals(expected.table("predictions")["score"])
    assert result.summary["site_offsets"] == {"this study": "unlabelled"}
    assert "auc" not in result.summary


def test_a_reference_group_anchors_a_site_of_mostly_patients(model_path):
    study = load_cohort(IS_NEW & ((np.arange(72) % 2 == 1) | (np.arange(72) < 58)))
    result = fcdash.apply_model(study, model=model_path, reference={"diagnosis": "Control"})
    assert result.summary["site_offsets"] == {"new": "reference"}
    assert result.summary["balanced_accuracy"] > 0.9


def test_table_columns_are_aligned_imputed_and_far_scans_flagged(tmp_path):
    values = simulate_noise(0, 60, 12) + np.arange(60)[:, None] % 2
    values[[3, 55], 2], values[59] = np.nan, 30
    columns = {"diagnosis": ["a", "b"] * 30, "cohort": ["old"] * 40 + ["new"] * 20}
    result = fcdash.classify(build_table_study(values, **columns), holdout={"cohort": "new"})
    table = pd.DataFrame(values[40:], result.table("predictions").index).add_prefix("f")
    study = fcdash.load(tables={"later": table.iloc[:, ::-1]})
    predictions = fcdash.apply_model(study, model=result.save_model(tmp_path / "m")).table(
        "predictions"
    )
    np.testing.assert_allclose(predictions["score"], result.table("predictions")["score"])
    assert predictions.index[predictions["far_from_training"]].tolist() == ["s59"]


@pytest.mark.parametrize(
    "parameters", [{"reference": {"diagnosis": "Control"}}, {"features": "variance"}]
)
def test_a_saved_clustering_assigns_its_own_scans_to_their_clusters(tmp_path, parameters):
    values, groups = simulate_noise(0, 90, 30), np.arange(90) % 3
    values[:, :3] += 8 * np.eye(3)[groups]
    columns = {"diagnosis": np.where(groups, "Patient", "Control"), "site": ["a", "b"] * 45}
    study = build_table_study(values, **columns)
    result = fcdash.find_clusters(study, k=2, n_features=3, **parameters)
    applied = fcdash.apply_model(study, model=result.save_model(tmp_path / "subtypes"))
    expected = result.table("clusters")["cluster"]
    assert applied.table("predictions")["predicted"].to_dict() == expected.to_dict()


def test_training_scans_are_predicted_but_never_scored(study, tmp_path):
    result = fcdash.predict_outcome(study, label="score", holdout=HOLDOUT)
    applied = fcdash.apply_model(study, model=result.save_model(tmp_path / "model"))
    assert applied.table("predictions")["trained_on"].tolist() == (~IS_NEW).tolist()
    assert applied.summary["r"] == pytest.approx(result.summary["r"])


def test_a_model_holds_no_scan_name_and_no_array_over_scans(model_path):
    assert b"scan0" not in model_path.read_bytes()
    with np.load(model_path) as archive:
        shapes = [archive[name].shape for name in archive.files if name != "model.json"]
    assert shapes
    assert not {48, 72} & {size for shape in shapes for size in shape}


def test_nearest_neighbours_are_not_saved(study, tmp_path):
    result = fcdash.classify(study, classifier="knn", holdout=HOLDOUT)
    with pytest.raises(fcdash.InputError, match="needs every training scan"):
        result.save_model(tmp_path / "model.fcmodel")
    assert not list(tmp_path.iterdir())


def test_missing_regions_and_other_atlases_are_refused(model_path):
    with pytest.raises(fcdash.InputError, match="lacks 1 of the model's 8 regions: region h"):
        fcdash.apply_model(load_cohort(IS_NEW, REGIONS[:-1]), model=model_path)
    series = {f"s{index}": simulate_noise(index, 40, 12) for index in range(4)}
    with pytest.raises(fcdash.InputError, match="different atlases"):
        fcdash.apply_model(fcdash.load(series), model=model_path)


def replace_member(path, name, content):
    with ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with ZipFile(path, "w") as archive:
        for member, member_content in (members | {name: content}).items():
            archive.writestr(member, member_content)


@pytest.mark.parametrize("damage", ["truncated", "bit flip", "pickle", "object array", "class"])
def test_a_damaged_file_is_named(study, model_path, damage):
    content = bytearray(model_path.read_bytes())
    if damage == "object array":
        np.save(buffer := BytesIO(), np.array([{}], object))
        replace_member(model_path, "0.npy", buffer.getvalue())
    elif damage == "class":
        manifest = {"format": 1, "model": {"type": "pathlib.Path", "fields": {}}}
        replace_member(model_path, "model.json", json.dumps(manifest))
    else:
        content[content.index(b"NUMPY") + 130] ^= 1
        variants = {"truncated": content[:-99], "bit flip": content, "pickle": pickle.dumps({})}
        model_path.write_bytes(variants[damage])
    with pytest.raises(fcdash.InputError, match=r"diagnosis\.fcmodel is damaged"):
        fcdash.apply_model(study, model=model_path)


def test_a_newer_format_asks_for_an_upgrade(study, model_path):
    replace_member(model_path, "model.json", json.dumps({"format": 2}))
    with pytest.raises(fcdash.InputError, match=r"has model format 2.*Upgrade"):
        fcdash.apply_model(study, model=model_path)


@pytest.mark.parametrize(("name", "column"), [("outcome", "predicted"), ("trees", "score")])
def test_models_of_format_1_give_their_stored_predictions(name, column):
    """The files in FIXTURES are never regenerated."""
    result = fcdash.apply_model(load_cohort(IS_NEW), model=FIXTURES / f"{name}.fcmodel")
    expected = pd.read_csv(FIXTURES / "predictions.csv")[name]
    np.testing.assert_allclose(result.table("predictions")[column], expected, atol=1e-3)


@pytest.mark.parametrize("is_model_named", [True, False])
def test_a_model_applies_across_display_names_and_a_region_table(tmp_path, is_model_named):
    series, table = simulate_cohort()
    is_patient = table.pop("diagnosis") == "Patient"
    table = table.assign(DX=1 + is_patient, hand=np.resize(["L", "R", "R"], 72))
    names = {
        "regions": REGIONS,
        "column_names": {"DX": "Diagnosis", "hand": "Handedness"},
        "group_names": {"DX": {1: "Control", 2: "Patient"}, "hand": {"L": "Left", "R": "Right"}},
    }

    def load_scans(scans, is_named):
        arrays = {scan: series[scan].to_numpy() for scan in scans}
        return fcdash.load(arrays, table.loc[scans], label="DX", **(names if is_named else {}))

    study = load_scans(table.index, is_model_named)
    result = fcdash.classify(study, holdout=HOLDOUT, covariates="hand")
    path = result.save_model(tmp_path / "model")
    applied = fcdash.apply_model(load_scans(table.index[IS_NEW], not is_model_named), model=path)
    scores = [each.table("predictions")["score"] for each in (applied, result)]
    np.testing.assert_allclose(*scores, atol=1e-5)
    assert applied.summary["auc"] == pytest.approx(result.summary["auc"])
    assert any("matched by number" in note for note in applied.notes)


def test_a_tangent_graph_model_cuts_longer_scans_as_in_training(tmp_path):
    series, participants = simulate_cohort()
    series["scan00"] = series["scan00"][:40]
    study = fcdash.load(series, participants)
    result = fcdash.classify(study, holdout=HOLDOUT, measure="tangent", level="graph")
    applied = fcdash.apply_model(study, model=result.save_model(tmp_path / "model"))
    assert (applied.summary["n_trained"], applied.summary["n_scored"]) == (48, 24)
    scores = applied.table("predictions")["score"][IS_NEW]
    np.testing.assert_allclose(scores, result.table("predictions")["score"], atol=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"measure": "tangent", "level": "graph"},
        {"measure": "tangent", "covariates": "mean_connectivity"},
        {"measure": "partial", "level": "graph", "leave_out": "scan00"},
    ],
    ids=["tangent_graph", "tangent_mean_connectivity", "shortest_scan_excluded"],
)
def test_a_model_reproduces_its_holdout_in_a_study_of_those_scans_alone(tmp_path, options):
    series, participants = simulate_cohort()
    series["scan00"] = series["scan00"][:40]
    participants = participants.drop(columns="site").assign(split=np.where(IS_NEW, "test", "train"))
    study = fcdash.load(series, participants)
    result = fcdash.predict_outcome(study, label="score", folds="split", **options)
    new_study = fcdash.load(series, participants, where={"split": "test"})
    applied = fcdash.apply_model(new_study, model=result.save_model(tmp_path / "model"))
    actual, expected = (x.table("predictions")[["true", "predicted"]] for x in (applied, result))
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_scans_shorter_than_the_models_volume_count_are_refused(tmp_path):
    result = fcdash.classify(load_cohort(), holdout=HOLDOUT, measure="partial")
    series, participants = simulate_cohort()
    study = fcdash.load({scan: values[:40] for scan, values in series.items()}, participants)
    with pytest.raises(fcdash.InputError, match=r"model needs .* 60 valid volumes.* has 40"):
        fcdash.apply_model(study, model=result.save_model(tmp_path / "model"))
