import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from playwright.sync_api import expect

from fcdash.study import workspace
from fcdash.web.pages import PAGES
from tests.browser.driver import PROJECT_ROOT, Dashboard, Server
from tests.study.files import label_regions, simulate_scan, write_files


def open_new_study_tab(dashboard):
    return dashboard.open("data", study=workspace.create_study({"a": simulate_scan()}), tab="new")


def apply_change(dashboard, effect, title=None):
    """Check the preview of the pending change, and apply it."""
    preview = dashboard.get_panel("Pending change")
    expect(preview).to_contain_text(effect)
    alternative = preview.get_by_role("group", name=title) if title else preview
    alternative.get_by_role("button", name="Apply").first.click()
    expect(preview).to_have_count(0)
    return dashboard.wait_until_idle()


def test_first_visit_to_a_demo_and_a_folder(browser, tmp_path):
    with (
        Server(tmp_path / "log", home=tmp_path / "home", jobs=1) as server,
        Dashboard(browser, server) as dashboard,
    ):
        page = dashboard.open().page
        for other in [item for item in PAGES.values() if item.path != "data"]:
            page.locator(f"nav a[data-page={other.path}]").dispatch_event("click")
            expect(page).to_have_title(f"{other.title} · fcdash")
            expect(page.get_by_text("Add your files, or a demo")).to_be_visible()
        dashboard.go_to_page("Data")
        expect(page.get_by_role("heading", name="Drop your time series here")).to_be_visible()
        dashboard.upload(PROJECT_ROOT / "data/simulated", "Choose a folder")
        dashboard.wait_for_answer("24 usable scans of 20 regions")
        assert not list((tmp_path / "home/uploads").iterdir())

        dashboard.open_tab("Quality")
        points = [len(trace["y"]) for trace in dashboard.get_traces("Similarity to the mean")[:2]]
        assert points == [12, 12]
        dashboard.get_panel("Quality of each scan").get_by_text("sub-002_task-rest").click()
        assert dashboard.wait_until_idle().get_traces("Time series")[0]["z"]["shape"] == "20,120"
        page.get_by_role("button", name="Close").click()

        dashboard.open_tab("New study")
        page.get_by_role("button", name="Travelling phantoms").click()
        expect(page).to_have_url(re.compile(r"hierarchy\?study=demo-phantoms"))
        expect(page.get_by_text("Simulated data").first).to_be_visible()
        assert dashboard.problems == []


def test_a_question_a_bad_file_and_corrections(dashboard, tmp_path):
    page, values = dashboard.page, np.random.default_rng(0).normal(size=(3, 20, 30))
    files = {f"s{i}.txt": x for i, x in enumerate(values)} | {"<img src=x>.csv": ""}
    open_new_study_tab(dashboard).upload(list(write_files(tmp_path / "a", files).iterdir()))
    page.get_by_role("button", name="Rows are regions").click()
    dashboard.wait_for_answer("3 usable scans of 20 regions")
    assert "img src=x_.csv\tit is empty" in dashboard.get_panel("Excluded").inner_text()
    study_id = dashboard.view["study"]
    assert_array_equal(workspace.open_study(study_id).series["s1"].read(), values[1].T)

    page.get_by_label("Repetition time (s)", exact=True).fill("0,8")
    page.keyboard.press("Enter")
    expect(dashboard.get_panel("Pending change")).to_be_visible()
    expect(page.get_by_label("Repetition time (s)", exact=True)).to_be_focused()
    apply_change(dashboard, "0.8")
    expect(dashboard.get_panel("How it was read")).to_contain_text("0.8 s")

    participants = pd.DataFrame(
        {"id": ["s0", "s1", "s9"], "dx": ["<b>A</b>", "B", "B"], "arm": list("xyy")}
    )
    dashboard.wait_until_idle().open_tab("Participants")
    table = write_files(tmp_path, {"people.csv": participants}) / "people.csv"
    dashboard.upload(table, "Choose a participants table")
    apply_change(dashboard, "no row for 1 scan")
    expect(dashboard.get_panel("Columns")).to_contain_text("<b>A</b>")
    expect(dashboard.get_panel("Rows without a scan")).to_contain_text("s9")
    dashboard.wait_until_idle().choose("Label", "arm")
    apply_change(dashboard, "The label column is arm")
    expect(dashboard.get_panel("Columns")).to_contain_text(re.compile(r"arm\s*label"))

    dashboard.wait_until_idle().open_tab("Files")
    csv_text = label_regions(simulate_scan(volumes=25, regions=20)).T.to_csv()
    page.evaluate(
        """(text) => {
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(new File([text], "s9.csv"));
          document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        csv_text,
    )
    apply_change(dashboard, "Adds 1 scan: s9")
    dashboard.wait_for_answer("4 usable scans")
    assert workspace.open_study(study_id).scans.at["s9", "arm"] == "y"


def test_a_feature_table_its_columns_and_the_next_step(dashboard, tmp_path):
    table = label_regions(simulate_scan(volumes=12, regions=4)).assign(
        subject=[f"s{i}" for i in range(12)], age=50, sex="F", MMSE=range(12)
    )
    participants = table[["subject"]].assign(group=list("AB") * 6)
    write_files(tmp_path, {"t.csv": table, "people.csv": participants})
    open_new_study_tab(dashboard).upload(tmp_path / "t.csv", "Start from a feature table")
    dashboard.wait_for_answer(re.compile(r"Features\s*4"))
    dashboard.choose("Also features", "MMSE")
    apply_change(dashboard, "5 features")
    dashboard.wait_for_answer(re.compile(r"Features\s*5"))
    dashboard.upload(tmp_path / "people.csv", "Add a participants table")
    apply_change(dashboard, "group")
    dashboard.page.get_by_role("link", name="Tell the groups apart").click()
    expect(dashboard.page).to_have_url(re.compile("classification"))


def test_a_refused_setting_is_explained_and_undone(dashboard):
    page = dashboard.open("data", study=workspace.create_study({"a": simulate_scan()})).page
    page.get_by_text("Cleaning and censoring").click()
    page.get_by_label("Low-pass (Hz)").fill("0.1")
    page.keyboard.press("Enter")
    expect(page.locator("#import-status")).to_contain_text("needs the repetition time")
    expect(page.get_by_label("Low-pass (Hz)")).to_have_value("")
    expect(page.get_by_label("Low-pass (Hz)")).to_be_visible()


def test_rename_and_delete(dashboard):
    study_id = workspace.create_study({"a": simulate_scan()}, name="Pilot")
    page = dashboard.open("data", study=study_id, tab="studies").page
    page.get_by_label("Name of Pilot").fill("Main study")
    page.keyboard.press("Enter")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete Main study").click()
    expect(page).not_to_have_url(re.compile(study_id))
    with pytest.raises(ValueError, match="not in the workspace"):
        workspace.read_metadata(study_id)


def test_sample_survives_corrections_which_can_be_undone(dashboard, tmp_path):
    def write_scans(directory, indices, seed):
        files = {f"s{i}.csv": label_regions(simulate_scan(seed + i)) for i in indices}
        return write_files(tmp_path / directory, files)

    participants = pd.DataFrame({"id": [f"s{i}" for i in range(12)], "dx": [1, 2] * 6})
    participants["age"] = np.arange(12) + 6.5
    study_id = workspace.create_study(write_scans("rois", range(12), 0), participants)
    page = dashboard.open("data", study=study_id).page
    dashboard.choose("Filter scans", "dx = 1 (6 scans)").wait_for_answer("6 usable scans")
    page.get_by_text("Limit to a range").click()
    page.get_by_label("Minimum").fill("7")
    page.keyboard.press("Enter")
    dashboard.wait_for_answer("5 usable scans").open_tab("Participants")
    page.get_by_label("Name of dx 1").fill("Autism, mild")
    page.get_by_label("Name of age").fill("Age")
    page.keyboard.press("Enter")
    expect(page.locator("aside")).to_contain_text(re.compile("dx = Autism, mild.*Age: at least 7"))
    dashboard.wait_until_idle()

    dashboard.open_tab("Files").upload(write_scans("fixed", [2], 50) / "s2.csv")
    apply_change(dashboard, "Keep both", "Replace 1 file").wait_for_answer("5 usable scans")
    assert_array_equal(workspace.open_study(study_id).series["s2"].read(), simulate_scan(52))
    dashboard.get_panel("Last change").get_by_role("button", name="Undo").click()
    expect(dashboard.get_panel("Last change")).to_contain_text("Group names")
    assert_array_equal(workspace.open_study(study_id).series["s2"].read(), simulate_scan(2))

    dashboard.wait_until_idle().open_tab("Files").choose("Files to remove", "rois/s4.csv")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Remove files").click()
    apply_change(dashboard, "Drops 1 scan: s4")
    dashboard.open("data", study=study_id, where="dx=2").wait_for_answer("6 usable scans")
