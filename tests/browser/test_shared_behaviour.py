"""Behaviour that all pages share: the sample, settings across pages, grids and partial results."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from fcdash.study import workspace
from tests.export import small_study


@pytest.fixture
def study_id(tmp_path):
    return workspace.create_study(*small_study.write_files(tmp_path), label=small_study.LABEL, tr=2)


def test_the_harmonisation_choice_holds_across_pages(dashboard, study_id):
    dashboard.open("reliability", study=study_id).choose("Harmonise sites", "ComBat")
    dashboard.choose("Harmonise sites", "Remove scanner means").go_to_page("Hierarchy")
    assert dashboard.view["harmonise"] == "regress"
    dashboard.page.locator("aside").get_by_text("None", exact=True).first.click()
    dashboard.wait_until_idle().go_to_page("Reliability")
    control = dashboard.page.get_by_label("Harmonise sites", exact=True).first
    expect(control).to_have_value("Remove scanner means")
    assert dashboard.go_to_page("Hierarchy").view["harmonise"] == "none"


def test_a_page_keeps_the_settings_that_a_new_measure_leaves_valid(dashboard, study_id):
    dashboard.open("density", study=study_id, min_samples=4, epsilon=1)
    dashboard.go_to_page("Hierarchy").choose("Measure", "Partial").go_to_page("Density")
    assert dashboard.view == {"study": study_id, "measure": "partial", "min_samples": "4"}


def test_a_grid_and_its_csv_follow_the_sort_order_and_filter(dashboard, study_id):
    grid = dashboard.open("data", study=study_id).get_panel("Scans")
    header = grid.get_by_role("columnheader").first
    header.click()
    expect(header).to_have_attribute("aria-sort", "ascending")
    header.click()
    expect(grid.locator("[row-index='0']").get_by_role("gridcell").first).to_have_text("scan35")
    header.press("Control+Enter")
    dashboard.page.get_by_label("Filter Value").fill("scan1")
    expect(grid.locator("[aria-rowcount]")).to_have_attribute("aria-rowcount", "11")
    dashboard.page.keyboard.press("Escape")
    expected = [f"scan{number}" for number in range(19, 9, -1)]
    assert pd.read_csv(dashboard.download_csv("Scans"))["scan"].tolist() == expected


def test_the_sample_is_shared_by_pages_and_can_be_undone(dashboard, study_id):
    page = dashboard.open("hierarchy", study=study_id).page
    page.evaluate("(key) => sessionStorage.setItem(key, '[\"scan00\"]')", f"selection:{study_id}")
    dashboard.go_to_page("Density")
    assert pd.read_csv(dashboard.download_csv("Scans"))["scan"].tolist() == ["scan00"]
    page.get_by_role("button", name="Exclude", exact=True).click()
    dashboard.wait_until_idle().choose("Filter scans", f"site = {small_study.SITES[0]} (17 scans)")
    scans = pd.read_csv(dashboard.go_to_page("Hierarchy").download_csv("Scans"))["scan"]
    assert sorted(scans) == [f"scan{number:02}" for number in range(2, 36, 2)]
    page.get_by_role("button", name="Clear the exclusions").click()
    expect(page.get_by_role("alert")).to_contain_text("18 scans")
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("button", name="Clear the exclusions")).to_be_visible()


def test_a_cancelled_partial_result_does_not_look_final(dashboard, study_id):
    def mark_cancelled(route):
        body = route.fetch().json()
        route.fulfill(json=body | {"status": {"state": "cancelled", "title": "The step"}})

    dashboard.open("density", study=study_id).page.route(
        "**/panels/density/density", mark_cancelled
    )
    panel = dashboard.drag("Epsilon", 0.3).get_panel("Reachability plot")
    expect(panel).to_have_attribute("data-state", "partial")
    expect(panel.get_by_role("button", name="Export")).to_be_hidden()
    dashboard.page.unroute("**/panels/density/density")
    dashboard.page.get_by_role("button", name="Resume").click()
    expect(panel).to_have_attribute("data-state", "drawn")


def test_density_drops_a_method_that_only_the_noise_page_offers(dashboard, study_id):
    dashboard.open("robustness", study=study_id, method="kmeans", repeats=1).go_to_page("Density")
    assert "method" not in dashboard.view
    expect(dashboard.get_panel("Reachability plot")).to_have_attribute("data-state", "drawn")


def test_default_covariates_follow_the_level_and_the_label(dashboard, study_id):
    sidebar = dashboard.open("statistics", study=study_id).page.locator("aside")
    covariate = sidebar.locator(".mantine-Pill-root", has_text="Mean connectivity")
    expect(covariate).to_have_count(0)
    sidebar.get_by_text("Graph", exact=True).click()
    expect(covariate).to_be_visible()
    age = sidebar.locator(".mantine-Pill-root", has_text="age")
    expect(age).to_be_visible()
    dashboard.wait_until_idle().choose("Label", "age")
    expect(age).to_have_count(0)
    assert "covariates" not in dashboard.wait_until_idle().view
