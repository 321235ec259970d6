import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import fcdash
from fcdash.datasets.demos import create_demo
from fcdash.study import workspace
from tests.study.files import simulate_scan

QUICK = {"folds": 3, "repeats": 1}


@pytest.fixture(scope="module")
def memory(server):
    return create_demo("memory")


def test_the_page_shows_the_scripts_score_and_its_checks(dashboard, memory):
    dashboard.open("classification", study=memory, **QUICK).choose("Measure", "Nonfractal")
    expected = fcdash.classify(workspace.open_study(memory), measure="nonfractal", **QUICK)
    assert expected.headline in dashboard.answer
    predictions = pd.read_csv(dashboard.download_csv("Predictions"), index_col="scan")
    assert predictions["predicted"].tolist() == expected.table("predictions")["predicted"].tolist()

    dashboard.page.get_by_text("More settings").click()
    dashboard.choose("Positive class", "Control")
    assert "tells Control from Alzheimer's" in dashboard.answer

    dashboard.open_tab("Checks")
    nested, non_nested, permuted = (
        t["x"][0] for t in dashboard.get_traces("Nested and non-nested selection")
    )
    assert nested == pytest.approx(expected.summary["balanced_accuracy"])
    assert min(non_nested, permuted) > 0.9
    assert len(dashboard.get_traces("Leave one site out")) == 4  # three sites, and all of them

    dashboard.open_tab("What the model uses")
    assert dashboard.get_panel("Largest patterns").get_by_text("higher in Control").is_visible()


def test_permutations_run_on_request(dashboard, memory):
    view = {"measure": "nonfractal", "classifier": "knn", "selection": "all", **QUICK}
    dashboard.open("classification", study=memory, tab="checks", **view)
    assert dashboard.get_panel("Permuted labels").is_hidden()
    dashboard.page.get_by_role("button", name="Test against 199 permutations").click()
    dashboard.get_panel("Permuted labels").get_by_text("p = 0.005").wait_for()
    assert sum(dashboard.get_traces("Permuted labels")[0]["y"]) == 199


def test_the_demo_opens_on_the_measure_that_wins(dashboard, memory):
    dashboard.open("data", study=memory, tab="new")
    dashboard.page.get_by_role("button", name="Long memory").click()
    dashboard.wait_for_answer("Nonfractal separates the groups best")
    auc = {trace["name"]: trace["x"][0] for trace in dashboard.get_traces("Measures and models")}
    assert sorted(auc, key=auc.get) == ["Pearson", "Fractal", "Nonfractal"]


def test_a_continuous_label_is_held_out_saved_and_applied(dashboard, memory, tmp_path):
    other_id = workspace.create_study({"a": simulate_scan()}, name="Other cohort")
    dashboard.open("classification", study=memory, **QUICK).choose("Label", "age")
    study = workspace.open_study(memory)
    assert fcdash.predict_outcome(study, label="age", **QUICK).headline in dashboard.answer
    assert len(dashboard.open_tab("Checks").get_traces("Learning curve")[0]["x"]) == 5

    site = study.scans[study.roles.site].iloc[0]
    dashboard.open_tab("Score").choose("Hold out", f"{study.roles.site} = {site}")
    dashboard.page.keyboard.press("Escape")
    held_out = pd.read_csv(dashboard.download_csv("Predictions"), index_col="scan")
    assert set(held_out["site"]) == {site}
    assert dashboard.page.get_by_label("Folds", exact=True).first.is_hidden()
    path = tmp_path / "age.fcmodel"
    path.write_bytes(dashboard.download("Download model").read_bytes())

    dashboard.open_tab("Apply a model").upload(path, "Choose a model file")
    dashboard.wait_for_answer("The saved model")
    applied = pd.read_csv(dashboard.download_csv("Predictions for this study"), index_col="scan")
    expected = held_out["predicted"].tolist()
    assert applied["predicted"][held_out.index].tolist() == pytest.approx(expected, abs=1e-3)

    model_key = dashboard.view["saved_model"]
    dashboard.choose("Study", "Other cohort")
    expect(dashboard.page).to_have_url(re.compile(other_id))
    assert dashboard.view == {"study": other_id, "tab": "apply", "saved_model": model_key}
