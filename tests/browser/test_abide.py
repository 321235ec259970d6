"""Researchers' questions on ABIDE, from one upload of its files as they were downloaded."""

import json
import re
import shutil
import xml.etree.ElementTree as ET
from io import BytesIO
from zipfile import ZipFile

import docx
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from pypdf import PdfReader
from sklearn.cluster import DBSCAN, OPTICS
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

import fcdash
from fcdash.study import changes, workspace
from tests.browser.test_data import apply_change
from tests.browser.test_density import get_plotted_clusters
from tests.export.small_study import run_command

NO_SUBTYPES = "No evidence of clusters"


@pytest.fixture(scope="module")
def input_files(real_data):
    return [*(real_data / "abide").iterdir(), real_data / "atlases/cc200.tsv"]


@pytest.fixture(scope="module")
def study_id(shared_tab, input_files):
    page = shared_tab.open("data", tab="new").upload(input_files).page
    expect(page.locator("#import-status")).to_contain_text(re.compile("Reading files|Checking"))
    page.reload()  # the import goes on, and the page finds it again
    study_id = shared_tab.wait_for_answer("300 usable scans").view["study"]
    changes.set_options(study_id, group_names={"DX_GROUP": {"1": "Autism", "2": "Control"}})
    return study_id


@pytest.fixture
def empty_report(study_id):
    shutil.rmtree(workspace.get_report_directory(study_id), ignore_errors=True)


def read_docx(path):
    """Return the paragraphs, Table 1 by row label, and the number of pictures."""
    document = docx.Document(BytesIO(path.read_bytes()))
    rows = [[cell.text for cell in row.cells] for row in document.tables[0].rows]
    paragraphs = [paragraph.text for paragraph in document.paragraphs]
    return paragraphs, {row[0]: row[1:] for row in rows}, len(document.inline_shapes)


def test_scans_with_missing_regions_are_named_and_can_be_kept(dashboard, study_id):
    dashboard.open("data", study=study_id)
    for name in "NYU_0051062", "NYU_0051118", "Pitt_0050045":
        assert name in dashboard.get_text("Excluded")
    dashboard.drag("Missing regions allowed", 1)
    apply_change(dashboard, "from 300 to 303 scans")
    dashboard.wait_for_answer("303 usable scans of 197 regions")
    changes.undo_change(study_id)


def test_the_sliders_give_scikit_learns_clusters_and_a_figure(dashboard, study_id, abide_edges):
    dashboard.open("density", study=study_id).page.get_by_text("DBSCAN", exact=True).click()
    dashboard.wait_until_idle().drag("Minimum samples", 0.05).drag("Epsilon", 0.24)

    view, plotted = dashboard.view, get_plotted_clusters(dashboard)
    scans = sorted(plotted)
    points = PCA(5, svd_solver="full").fit_transform(abide_edges(scans))
    labels = DBSCAN(float(view["epsilon"]), min_samples=int(view["min_samples"])).fit_predict(
        points
    )
    assert (len(scans), labels.min()) == (300, -1)
    assert labels.max() > 0
    assert [plotted[scan] for scan in scans] == labels.tolist()
    assert f"DBSCAN proposes {labels.max() + 1} clusters" in dashboard.answer

    dashboard.page.reload()
    assert (dashboard.wait_until_idle().view, get_plotted_clusters(dashboard)) == (view, plotted)
    svg = ET.parse(dashboard.export("Map of scans", "SVG"))
    assert len(svg.findall(".//*[@class='point plotly-customdata']")) == 300


def test_the_autistic_participants_have_dimensions_but_no_subtypes(dashboard, study_id):
    dashboard.open("subtypes", study=study_id, reference="DX_GROUP=Control")
    assert "No evidence of subtypes: the 145 scans" in dashboard.answer
    svg = ET.parse(dashboard.export("Outcomes and dimensions", "SVG")).getroot()
    assert any("ADOS" in text for text in svg.itertext())


@pytest.fixture
def autistic(dashboard, study_id):
    dashboard.open("density", study=study_id, where="DX_GROUP=Autism")
    return dashboard.wait_for_answer("of 145 scans")


def select_harmonisation(dashboard, title):
    dashboard.page.get_by_text(title, exact=True).click()
    return dashboard.wait_until_idle()


def download_clusters(dashboard):
    return pd.read_csv(dashboard.download_csv("Scans"), index_col="scan")


def test_what_looks_like_subtypes_is_site_and_none_are_left_without_it(autistic, abide_edges):
    autistic.choose("Measure", "Dynamic")
    assert "These clusters are your sites (SITE_ID)" in autistic.answer

    table = download_clusters(
        select_harmonisation(autistic.choose("Measure", "Pearson"), "Regress")
    )
    assert NO_SUBTYPES in autistic.answer
    assert "DX_GROUP" not in autistic.answer  # everyone left has the same
    edges = pd.DataFrame(abide_edges(table.index), table.index)
    sites = pd.get_dummies(table["SITE_ID"], dtype=float)
    design = np.column_stack([sites, table["AGE_AT_SCAN"], table["SEX"]])
    edges -= sites.to_numpy() @ np.linalg.lstsq(design, edges)[0][: sites.shape[1]]
    optics = OPTICS(min_samples=7).fit(PCA(5, svd_solver="full").fit_transform(edges.to_numpy()))
    assert table["reachability"].iloc[1:].tolist() == pytest.approx(optics.reachability_[1:], 1e-4)

    table = download_clusters(select_harmonisation(autistic, "ComBat"))
    study = workspace.open_study(autistic.view["study"], {"DX_GROUP": ["Autism"]})
    verdict = fcdash.verdict(study, harmonise="combat")
    assert verdict.headline.startswith(NO_SUBTYPES)
    assert verdict.headline in autistic.answer
    assert verdict.findings[0].answer in autistic.get_panel("Should you believe it?").inner_text()
    assert verdict.summary["structure_p"] > 0.2
    assert verdict.summary["n_stable"] == 0
    assert adjusted_rand_score(table["SITE_ID"], table["cluster"]) < 0.05


def test_figures_and_methods_reproduce_in_a_new_workspace(
    autistic, empty_report, input_files, tmp_path, monkeypatch, capsys
):
    page, displayed = autistic.page, download_clusters(select_harmonisation(autistic, "ComBat"))
    page.get_by_text("Show the evidence").click()
    assert autistic.wait_until_idle().pin("Reachability plot").ok
    assert autistic.pin("Structure").ok
    expect(autistic.go_to_page("Report").get_panel("Figure 2. Structure")).to_contain_text(
        NO_SUBTYPES
    )
    download_directory, rerun_directory = tmp_path / "download", tmp_path / "again"
    with ZipFile(autistic.download("Download everything")) as archive:
        archive.extractall(download_directory)

    methods = (download_directory / "methods.txt").read_text()
    for phrase in (
        "not eligible (DX_GROUP is not Autism)",
        "harmonised by ComBat",
        "145 scans were clustered",
        "199 unimodal",
    ):
        assert methods.count(phrase) == 1
    (figure,) = PdfReader(download_directory / "figures/figure-1-reachability.pdf").pages
    assert "Reachability distance" in figure.extract_text()

    monkeypatch.setenv("FCDASH_HOME", str(tmp_path / "new workspace"))
    inputs = tmp_path / "inputs"
    inputs.mkdir()
    for file in input_files:
        shutil.copy(file, inputs)
    assert run_command("rerun", download_directory, "--data", inputs, "--out", rerun_directory) == 0
    assert "every number in 2 summaries and 6 tables is identical" in " ".join(
        capsys.readouterr().out.split()
    )
    assert pd.read_csv(rerun_directory / "1-density/clusters.csv", index_col="scan").equals(
        displayed
    )
    summary = json.loads((rerun_directory / "2-verdict/summary.json").read_text())
    assert f"p = {summary['structure_p']:.2f}" in (download_directory / "report.html").read_text()


def test_a_word_document_that_rerun_reproduces(dashboard, study_id, empty_report, tmp_path):
    page = dashboard.open("statistics", study=study_id, max_motion=0.2).page
    for title in "Edges", "Distribution of p":
        assert dashboard.pin(title).ok
    dashboard.go_to_page("Report")
    page.get_by_role("button", name="Combine with Figure 1").click()
    expect(dashboard.get_panel("Figure 1. Edges, Distribution of p")).to_contain_text("183 ×")
    paragraphs, table, picture_count = content = read_docx(dashboard.download("Download for Word"))
    assert dashboard.download("Download references").read_text().startswith("@")
    directory = tmp_path / "download"
    with ZipFile(dashboard.download("Download everything")) as zip_file:
        zip_file.extractall(directory)
    (pdf,) = directory.glob("figures/figure-1-*.pdf")
    assert {"a", "b"} < set(PdfReader(pdf).pages[0].extract_text().split())

    scan_count = pd.read_csv(directory / "1-contrast/table_1.csv")["All"].iloc[0]
    summary = json.loads((directory / "1-contrast/summary.json").read_text())
    assert table["Participants, n"][0] == scan_count == str(summary["n_scans"]) != "300"
    for phrase in (
        f"included {scan_count} participants",
        "Craddock 200 atlas",
        f"{summary['n_significant']} of 19,900 edges differed between Autism and Control",
        f"Data in all panels: Pearson connectivity; n = {scan_count} scans.",
    ):
        assert phrase in " ".join(paragraphs)
    assert picture_count == 2

    assert run_command("rerun", directory, "--out", tmp_path / "again") == 0
    assert read_docx(tmp_path / "again/report.docx") == content
    (panels,) = json.loads((tmp_path / "again/recipe.json").read_text())["figures"]
    assert [panel["width"] for panel in panels] == [89, 89]


def test_which_measure_separates_autism_best_and_does_it_hold_on_a_new_site(dashboard, study_id):
    page = dashboard.open("classification", study=study_id, repeats=1).page
    assert "Pearson connectivity tells Autism from Control" in dashboard.answer

    page.get_by_role("tab", name="Compare measures").click()
    dashboard.choose("Classifiers", "Linear SVM")
    assert dashboard.answer.startswith("Pearson separates the groups best")
    assert "It holds on a site left out (0.74)" in dashboard.answer
    auc = {trace["name"]: trace["x"] for trace in dashboard.get_traces("On a site left out")}
    assert list(auc) == ["Pearson", "Fractal", "Nonfractal"]
    assert auc["Pearson"] == [pytest.approx(0.795, abs=0.005), pytest.approx(0.741, abs=5e-4)]

    dashboard.open_tab("Checks")
    assert "It holds: AUC 0.74 (0.66 to 0.82)" in dashboard.get_text("Should you believe it?")
    site_aucs = [trace["x"][0] for trace in dashboard.get_traces("Leave one site out")[:3]]
    assert site_aucs == pytest.approx([0.74, 0.79, 0.76], abs=0.005)
