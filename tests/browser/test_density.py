import struct
import xml.etree.ElementTree as ET
import zlib

import pandas as pd
import pytest
from playwright.sync_api import expect

import fcdash
from fcdash.datasets.demos import create_demo
from fcdash.study import changes, workspace


@pytest.fixture(scope="module")
def study_id():
    return create_demo("impairment")


@pytest.fixture
def page(dashboard, study_id):
    return dashboard.open("density", study=study_id)


def get_plotted_clusters(page):
    plotted = {scan: t["name"] for t in page.get_traces("Map of scans") for scan in t["customdata"]}
    return {scan: -1 if name == "Outlier" else int(name) for scan, name in plotted.items()}


def compute_expected_clusters(study_id, **keywords):
    result = fcdash.density(workspace.open_study(study_id), **keywords)
    return result.tables["clusters"]["cluster"].to_dict()


def get_plot_area(page, title):
    return page.get_panel(title).locator(".nsewdrag").bounding_box()


def test_dragging_the_cut_reclusters_before_release_and_back_undoes_it(page, study_id):
    assert "4 clusters" in page.answer
    area, mouse = get_plot_area(page, "Reachability plot"), page.page.mouse
    mouse.move(area["x"] + 100, area["y"] + 0.5 * area["height"])
    mouse.down()
    mouse.move(area["x"] + 100, area["y"] + 0.75 * area["height"], steps=5)
    page.wait_until_idle()
    epsilon = page.view["epsilon"]
    assert get_plotted_clusters(page) == compute_expected_clusters(study_id, epsilon=float(epsilon))
    assert get_plotted_clusters(page) != compute_expected_clusters(study_id)
    mouse.up()
    expect(page.page.get_by_label("Epsilon, exact value")).to_have_value(epsilon)
    while "epsilon" in page.view:
        page.page.go_back()
        page.wait_until_idle()
    assert get_plotted_clusters(page) == compute_expected_clusters(study_id)


def test_a_cut_by_hand_is_dropped_when_the_distances_change(page, study_id):
    page.get_panel("Epsilon plot").locator(".nsewdrag").click(force=True)
    assert "epsilon" in page.wait_until_idle().view
    page.choose("Measure", "Dynamic")
    assert "epsilon" not in page.view
    assert get_plotted_clusters(page) == compute_expected_clusters(study_id, measure="dynamic")


def test_sliders_work_by_keyboard_and_return_to_automatic(page, study_id):
    page.page.get_by_role("slider", name="Minimum samples").press("ArrowRight")
    assert page.wait_until_idle().view["min_samples"] == "8"
    assert "epsilon" not in page.view
    table = pd.read_csv(page.download_csv("Scans"), index_col="scan")
    assert table["cluster"].to_dict() == compute_expected_clusters(study_id, min_samples=8)
    page.page.get_by_role("button", name="Auto", pressed=False).click()
    assert "min_samples" not in page.wait_until_idle().view


def test_a_lasso_shows_in_the_other_views_and_a_scan_opens(page):
    area, mouse = get_plot_area(page, "Map of scans"), page.page.mouse
    corners = [(0.02, 0.02), (0.45, 0.02), (0.45, 0.5), (0.02, 0.5)]
    for number, (x, y) in enumerate(corners):
        mouse.move(area["x"] + x * area["width"], area["y"] + y * area["height"], steps=4)
        if number == 0:
            mouse.down()
    mouse.up()
    selected = page.page.get_by_text("scans selected")
    selected.wait_for()
    n = int(selected.inner_text().split()[0])
    assert 10 < n < 70
    expect(page.get_panel("Reachability plot").locator(".scatterlayer .point")).to_have_count(n)
    expect(page.get_panel("Scans").locator("[aria-rowcount]")).to_have_attribute(
        "aria-rowcount", str(n + 1)
    )
    page.get_panel("Scans").get_by_role("gridcell").first.click()
    expect(page.wait_until_idle().page.get_by_role("dialog", name="Scan")).to_contain_text(
        page.view["scan"]
    )
    assert page.get_traces("Time series")[0]["z"]["shape"] == "200,135"
    page.page.get_by_role("button", name="Exclude", exact=True).click()
    page.wait_for_answer(f"of {132 - n} scans")
    changes.undo_change(page.view["study"])


def test_a_scan_and_a_download_by_keyboard_alone(page):
    keys, scans = page.page.keyboard, page.get_panel("Scans")
    scans.get_by_role("button", name="CSV").focus()
    for key in "Tab", "ArrowDown", "ArrowDown", "Enter":
        keys.press(key)
    assert page.wait_until_idle().view["scan"] == "sub-002"
    for key in "Tab", "Tab", "Enter":  # past Close, to the matrix's export menu
        keys.press(key)
    expect(page.page.get_by_role("button", name="SVG")).to_be_focused()
    keys.press("Escape")
    keys.press("Enter")
    with page.page.expect_download() as download:
        keys.press("Enter")
    assert download.value.suggested_filename.endswith("scan-matrix.svg")
    keys.press("Escape")
    expect(scans.get_by_role("gridcell", name="sub-002")).to_be_focused()
    keys.press("Tab")
    expect(scans.locator(".ag-cell:focus")).to_have_count(0)


def test_a_setting_that_is_collapsible_away_shows_that_it_is_on(dashboard, study_id):
    summary = dashboard.open("density", study=study_id).page.get_by_text("More settings")
    expect(summary).to_have_attribute("data-changed", "0")
    dashboard.open("density", study=study_id, standardise=True, seed=1, wavelet="haar")
    expect(summary).to_have_attribute("data-changed", "2")  # Pearson has no wavelet


def test_colour_filter_and_side_by_side(page):
    page.choose("Colour by", "site")
    assert [trace["name"] for trace in page.get_traces("Map of scans")] == [
        "Central",
        "North",
        "South",
    ]
    page.choose("Filter scans", "diagnosis = Control (35 scans)")
    assert "of 35 scans" in page.answer
    page.page.keyboard.press("Tab")  # the page is new, and the keyboard has kept its place
    expect(page.page.get_by_label("Filter scans").first).to_be_focused()
    assert len(pd.read_csv(page.open_tab("Side by side").download_csv("Methods and measures"))) == 4
    changes.undo_change(page.view["study"])


def test_a_bad_view_says_why_and_shows_no_figure(dashboard, study_id):
    dashboard.open("density", study=study_id, min_samples=900)
    assert "there are only 132 scans" in dashboard.answer
    expect(dashboard.get_panel("Map of scans")).to_be_hidden()
    dashboard.drag("Minimum samples", 0.15)
    expect(dashboard.get_panel("Map of scans")).to_be_visible()


def test_one_retry_brings_the_page_back_after_the_server_was_away(page):
    page.page.route("**/panels/**", lambda route: route.abort())
    assert "The server does not answer" in page.drag("Minimum samples", 0.2).answer
    page.page.unroute("**/panels/**")
    page.page.get_by_role("button", name="Retry").click()
    page.wait_for_answer("stable clusters")
    assert all("ERR_FAILED" in problem for problem in page.problems)
    page.problems.clear()


def test_figures_export_at_journal_widths(page):
    svg = ET.parse(page.export("Reachability plot", "SVG", "One column")).getroot()
    assert svg.get("width") == "89mm"
    assert {"Reachability distance", "Simulated data"} <= set(svg.itertext())
    png = page.export("Map of scans", "PNG", "Two columns").read_bytes()
    assert struct.unpack(">I", png[16:20]) == (round(183 / 25.4 * 300),)
    position = png.index(b"pHYs")
    *resolution, crc = struct.unpack(">IIBI", png[position + 4 : position + 17])
    assert resolution == [11811, 11811, 1]
    assert crc == zlib.crc32(png[position : position + 13])
