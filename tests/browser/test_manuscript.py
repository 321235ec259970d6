import csv
import json
import re
import shutil
from xml.etree import ElementTree
from zipfile import ZipFile

import pytest
from PIL import Image
from playwright.sync_api import expect
from pypdf import PdfReader

from fcdash.study import workspace
from tests.browser.driver import Dashboard
from tests.export import small_study
from tests.export.small_study import GROUPS, LABEL, NAME, SITES, run_command


@pytest.fixture
def study_id(tmp_path):
    files = small_study.write_files(tmp_path / "uploaded")
    study_id = workspace.create_study(*files, name=NAME, label=LABEL, tr=2)
    yield study_id
    workspace.delete_study(study_id)


def read_svg_texts(svg):
    return {"".join(text.itertext()) for text in ElementTree.parse(svg).findall(".//{*}text")}


def test_exports_show_what_is_on_screen_on_white(dashboard, study_id):
    dashboard.open("density", study=study_id, colour=LABEL)
    dashboard.page.get_by_label("Switch between light and dark").click()
    plot = dashboard.get_panel("Map of scans").locator(".body")
    plot.evaluate("(plot) => Plotly.relayout(plot, {'xaxis.range': [70, 80]})")
    assert {*GROUPS, LABEL, "76"} < read_svg_texts(dashboard.export("Map of scans", "SVG"))
    (page,) = PdfReader(dashboard.export("Map of scans", "PDF")).pages
    assert float(page.mediabox.width) / 72 * 25.4 == pytest.approx(183, abs=0.2)
    assert all(group in page.extract_text() for group in GROUPS)
    png = Image.open(dashboard.export("Map of scans", "PNG", "One column", "600 dpi"))
    assert (png.width, round(png.info["dpi"][0])) == (2102, 600)
    assert png.getpixel((0, 0)) == (255, 255, 255)


def test_from_pins_to_a_download_that_reruns_elsewhere(
    dashboard, study_id, tmp_path, monkeypatch, capsys
):
    page = dashboard.open("density", study=study_id, colour=LABEL, min_samples=4).page
    assert all(group in dashboard.get_panel("Groups by cluster").inner_text() for group in GROUPS)
    with dashboard.download_csv("Groups by cluster").open() as file:
        assert {row[0] for row in csv.reader(file)} == {LABEL, GROUPS[0], "'=1+1", "../x"}
    headline = page.locator(".answer .headline").first.inner_text()
    assert dashboard.pin("Epsilon plot").ok
    assert dashboard.pin("Map of scans").ok
    dashboard.open("density", study=study_id, method="dbscan", where=f"site={SITES[1]}")
    assert dashboard.pin("Reachability plot").ok

    dashboard.go_to_page("Report")
    for action in "Remove", "Undo":
        page.get_by_role("button", name=action).first.click()
        expect(page.get_by_role("button", name="Undo")).to_have_count(int(action == "Remove"))
    dashboard.get_panel("Figure 1. Epsilon plot").get_by_role("button", name="Remove").click()
    expect(dashboard.get_panel("Figure 1. Map of scans")).to_contain_text(headline)
    expect(dashboard.get_panel("Methods")).to_contain_text(f"Purity against {LABEL}")
    directory = tmp_path / "download"
    with ZipFile(dashboard.download("Download everything")) as zip_file:
        default_names = zip_file.namelist()
    page.get_by_label("Include the study's data").check()
    with ZipFile(dashboard.download("Download everything")) as zip_file:
        zip_file.extractall(directory)
        names = zip_file.namelist()
    assert all(re.fullmatch(r"([\w-]+/)?[\w-]+\.\w+", name) for name in names)
    assert {f"figures/figure-2-reachability.{kind}" for kind in ("svg", "pdf", "png")} < {*names}
    assert {"1-density/clusters.csv", "2-density/groups.csv", "study.fcdash"} < {*names}
    assert set(GROUPS) < read_svg_texts(directory / "figures/figure-1-map.svg")
    steps = json.loads((directory / "recipe.json").read_text())["steps"]
    assert [step["summary"]["n_scans"] for step in steps] == [36, 18]
    assert set(default_names) == set(names) - {"study.fcdash"}
    assert page.evaluate("window.ran") is None

    with monkeypatch.context() as patch:
        patch.setenv("FCDASH_HOME", str(tmp_path / "another workspace"))
        assert run_command("rerun", directory, "--out", tmp_path / "again") == 0
    assert "2 summaries and 6 tables is identical" in capsys.readouterr().out

    for report, figure in (
        (directory / "report.html", "img"),
        (tmp_path / "again/report.html", "img"),
    ):
        with Dashboard(page.context.browser, dashboard.server, offline=True) as reader:
            reader.page.goto(report.as_uri())
            expect(reader.page.get_by_role("heading", level=1)).to_have_text(NAME)
            expect(reader.page.get_by_role("cell", name=GROUPS[0]).first).to_be_visible()
            expect(reader.page.locator(f"figure {figure}").first).to_be_visible()
            assert reader.page.evaluate("window.ran") is None
        assert reader.problems == [report.as_uri()]


def test_a_figure_that_the_study_has_outrun_is_not_pinned(dashboard, study_id):
    dashboard.open("density", study=study_id)
    workspace.set_options(study_id, drop_first=10)
    assert not dashboard.pin("Map of scans").ok
    expect(dashboard.page.get_by_role("alert")).to_contain_text("The study has changed")
    assert "422" in dashboard.problems.pop()


def test_the_code_gives_the_answer_on_screen(dashboard, study_id, tmp_path, monkeypatch, capsys):
    page = dashboard.open("density", study=study_id, epsilon=0.3, where=f"site={SITES[1]}").page
    page.get_by_role("button", name="Code").click()
    expect(page.locator("#code-command")).to_contain_text("--epsilon 0.3")
    monkeypatch.chdir(tmp_path)
    exec(page.locator("#code-python").inner_text(), {})
    assert page.locator(".answer .headline").first.inner_text() in capsys.readouterr().out


def test_an_exported_study_opens_through_the_drop_zone(dashboard, study_id, tmp_path):
    page = dashboard.open("report", study=study_id).page
    file = shutil.copy(dashboard.download("Export the study"), tmp_path / "mine.fcdash")
    dashboard.open("data", tab="new").upload(file)
    page.wait_for_url(lambda url: "study=" in url and study_id not in url)
    opened = workspace.open_study(dashboard.view["study"])
    assert (opened.key, opened.name) == (workspace.open_study(study_id).key, NAME)
