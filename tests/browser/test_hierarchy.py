import pandas as pd
import pytest

import fcdash
from fcdash.datasets.demos import create_demo
from fcdash.study import workspace

DENDROGRAM_TITLE = "Dendrogram and distances"


@pytest.fixture(scope="module")
def phantoms():
    return create_demo("phantoms")


def get_plot_area(dashboard, title):
    panel = dashboard.get_panel(title)
    panel.scroll_into_view_if_needed()
    return panel.locator(".nsewdrag").first.bounding_box()


def test_a_click_on_the_tree_and_the_slider_both_cut_it(dashboard, phantoms):
    dashboard.open("hierarchy", study=phantoms, measure="thickness")
    assert "4 clusters, the scans follow person closely" in dashboard.answer

    study, area = workspace.open_study(phantoms), get_plot_area(dashboard, DENDROGRAM_TITLE)
    layout = fcdash.hierarchy(study, measure="thickness", k=2).figure("dendrogram")["layout"]
    (left, right), height = layout["xaxis"]["range"], layout["shapes"][0]["x0"]
    x = area["x"] + area["width"] * (left - height) / (left - right)
    dashboard.page.mouse.click(x, area["y"] + 50)
    assert "Cut into 2 clusters" in dashboard.wait_until_idle().answer

    k = int(dashboard.drag("Clusters", 0.5).view["k"])
    actual = pd.read_csv(dashboard.download_csv("Scans"), index_col="scan")["cluster"]
    expected = fcdash.hierarchy(study, measure="thickness", k=k).tables["clusters"]["cluster"]
    assert k > 4
    assert actual.to_dict() == expected.to_dict()


def test_excluding_high_motion_scans_recovers_the_people(dashboard):
    dashboard.open("hierarchy", study=create_demo("phantoms"))
    assert "Alone in a cluster" in dashboard.answer
    dashboard.drag("Motion limit", 0.6)
    assert "of 25 scans" in dashboard.answer
    assert "follow person closely" in dashboard.answer
    assert dashboard.get_panel("Should you believe it?").is_visible()

    area, mouse = get_plot_area(dashboard, "Map of scans"), dashboard.page.mouse
    mouse.move(area["x"] + 2, area["y"] + 2)
    mouse.down()
    for x, y in ((0.3, 0), (0.3, 1), (0, 1)):
        mouse.move(area["x"] + x * area["width"] + 2, area["y"] + y * area["height"], steps=3)
    mouse.up()
    dashboard.page.get_by_role("button", name="Exclude", exact=True).click()
    dashboard.page.locator(".answer:visible", has_text="of 25 scans").wait_for(state="detached")
    remaining = pd.read_csv(dashboard.wait_until_idle().download_csv("Scans"))
    assert len(remaining) <= 22
    assert f"of {len(remaining)} scans" in dashboard.answer


def test_a_click_on_a_cluster_number_selects_and_profiles_its_scans(dashboard, phantoms):
    dashboard.open("hierarchy", study=phantoms, measure="thickness", k=3)
    clusters = fcdash.hierarchy(workspace.open_study(phantoms), measure="thickness", k=3)
    count = clusters.table("clusters")["cluster"].eq(1).sum()
    assert f"Cluster 1 ({count} scans)" in dashboard.get_panel("How the scans differ").inner_text()

    annotations = dashboard.get_panel(DENDROGRAM_TITLE).locator(".annotation")
    number = annotations.get_by_text("1", exact=True).bounding_box()
    x, y = number["x"] + number["width"] / 2, number["y"] + number["height"] / 2
    dashboard.page.mouse.move(x, y, steps=3)
    dashboard.page.get_by_text(f"Select {count} scans").wait_for()
    dashboard.page.mouse.click(x, y)
    dashboard.get_panel("How the scans differ").get_by_text(f"Selected ({count} scans)").wait_for()
    assert dashboard.wait_until_idle().view["k"] == "3"


def test_a_new_cut_redraws_the_branches_alone_and_before_the_verdict(dashboard, phantoms):
    page = dashboard.open("hierarchy", study=phantoms, measure="thickness", k=3).page
    plot = dashboard.get_panel(DENDROGRAM_TITLE).locator(".body")
    plot.evaluate("(plot) => { plot.previousCalcdata = plot.calcdata; }")
    with page.expect_request("**/panels/hierarchy/verdict"):
        page.get_by_role("slider", name="Clusters", exact=True).press("ArrowRight")
    assert "Cut into 4 clusters" in dashboard.answer
    assert plot.locator(".annotation").get_by_text("3", exact=True).count() == 1
    assert plot.evaluate("(plot) => plot.previousCalcdata === plot.calcdata")
