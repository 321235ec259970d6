import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import fcdash
from benchmarks.density import simulate_four_groups
from fcdash.datasets.demos import create_demo
from fcdash.study import workspace


@pytest.fixture(scope="module")
def study_id():
    return create_demo("impairment")


def test_the_verdict_arrives_by_itself_and_follows_the_slider(dashboard, study_id):
    page = dashboard.open("density", study=study_id)
    assert "4 stable clusters; they follow diagnosis." in page.answer
    assert "unimodal null gives" in page.get_panel("Should you believe it?").inner_text()
    page.page.get_by_text("Show the evidence").click()
    page.wait_until_idle()
    assert sum(page.get_traces("Structure")[0]["y"]) == 199
    assert pd.read_csv(page.download_csv("Stability"))["verdict"].tolist() == ["stable"] * 4
    before = page.get_panel("Reachability plot").bounding_box()["y"] + page.page.evaluate("scrollY")
    page.drag("Epsilon", 0.02)
    assert "No clusters to judge: every scan is an outlier." in page.answer
    after = page.get_panel("Reachability plot").bounding_box()["y"] + page.page.evaluate("scrollY")
    assert after == before


def test_a_large_study_waits_for_the_button(dashboard):
    table = pd.DataFrame(simulate_four_groups(np.random.default_rng(0), 504, 10)).rename(
        index="s{}".format
    )
    page = dashboard.open(
        "density", study=workspace.create_study(tables={"table": table}, name="Large")
    )
    assert "stable" not in page.answer
    page.page.get_by_role("button", name="Check the clusters").click()
    expect(page.page.get_by_text("4 stable clusters.")).to_be_visible(timeout=60_000)


def test_a_click_on_the_parameter_map_moves_both_sliders(dashboard, study_id):
    page = dashboard.open("density", study=study_id)
    page.page.get_by_text("Parameter map").click()
    page.wait_until_idle()
    heatmap = page.get_traces("Clusters by setting")[0]
    area = page.get_panel("Clusters by setting").locator(".nsewdrag")
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    page.page.mouse.click(box["x"] + 0.75 * box["width"], box["y"] + 0.8 * box["height"], delay=50)
    expect(page.page).to_have_url(re.compile("min_samples="))
    view = page.wait_until_idle().view
    row, column = (
        heatmap["y"].index(int(view["min_samples"])),
        heatmap["x"].index(float(view["epsilon"])),
    )
    assert f"proposes {heatmap['z'][row][column]} clusters" in page.answer


def test_the_noise_page_sweeps_dissolves_and_compares(dashboard, study_id):
    page = dashboard.open("robustness", study=study_id, repeats=2, against="partial")
    study = workspace.open_study(study_id)
    expected = fcdash.robustness(study, repeats=2)
    assert expected.headline in page.answer
    assert (
        page.get_traces("Agreement under noise")[-1]["y"]
        == expected.tables["sweep"]["ari"].tolist()
    )

    page.drag("SNR (dB)", 0.12)
    level = fcdash.add_noise(study, snr=page.view["snr"])
    assert level.summary["n_switched"] > 20
    expect(page.page.get_by_text(level.headline)).to_be_visible()
    assert page.export("Map with noise", "SVG").read_text().startswith(("<svg", "<?xml"))

    page.page.get_by_role("tab", name="Side by side").click()
    page.wait_until_idle()
    assert (
        pd.read_csv(page.download_csv("Breaking SNR"))["Method"].tolist()
        == ["DBSCAN", "OPTICS"] * 2
    )
    names = {trace.get("name") for trace in page.get_traces("Agreement under noise, compared")}
    assert {"Unimodal null", "DBSCAN, Pearson", "OPTICS, Pearson"} <= names


def test_a_legend_that_loses_a_row_stays_above_its_plot(dashboard, study_id):
    page = dashboard.open("density", study=study_id, colour="diagnosis")
    panel = page.get_panel("Map of scans")
    redrawn = "(body) => body._fullLayout.width === body.clientWidth"
    heights = []
    for width in 300, 1440:
        page.page.set_viewport_size({"width": width, "height": 900})
        page.page.wait_for_function(redrawn, arg=panel.locator(".body").element_handle())
        heights.append(panel.locator(".legend").bounding_box()["height"])
    assert heights[0] > heights[1]
    legend, area = (panel.locator(part).bounding_box() for part in (".legend", ".nsewdrag"))
    assert legend["y"] + legend["height"] <= area["y"] + 1
