import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fcdash
from fcdash.datasets.demos import create_demo
from fcdash.study import workspace

TO_PIXEL_SCRIPT = """(panel, [x, y]) => {
  const body = panel.querySelector('.body'), box = body.getBoundingClientRect();
  const {xaxis, yaxis} = body._fullLayout;
  const pixel = (axis, value) => axis._offset + axis.c2p(axis.d2c(value));
  return [box.left + pixel(xaxis, x), box.top + pixel(yaxis, y)];
}"""


@pytest.fixture(scope="module")
def demo(shared_workspace):
    return create_demo("memory")


def click_plot(dashboard, title, x, y):
    """Click a plot at a point given in its own units."""
    panel = dashboard.get_panel(title)
    panel.scroll_into_view_if_needed()
    dashboard.page.mouse.click(*panel.evaluate(TO_PIXEL_SCRIPT, [x, y]))
    dashboard.wait_until_idle()


def test_clicking_an_edge_shows_its_groups_and_its_course(dashboard, demo):
    study = workspace.open_study(demo)
    dashboard.open("connectivity", study=demo)
    click_plot(dashboard, "Matrix", "Visual L2", "Default R3")
    assert dashboard.view["edge"] == "Default R3 ~ Visual L2"
    markers = dashboard.get_traces("By group")[1]
    pair = study.regions["name"].isin(["Visual L2", "Default R3"])
    series = [study.series[scan].read()[:, pair] for scan in markers["customdata"]]
    assert_allclose(markers["y"], [np.corrcoef(one.T)[0, 1] for one in series])

    top = int(np.argmax(markers["y"]))
    click_plot(dashboard, "By group", markers["x"][top], markers["y"][top])
    assert dashboard.view["one_scan"] == markers["customdata"][top]
    course = dashboard.get_traces("Over windows")[0]["y"]
    assert course[-1] == pytest.approx(np.corrcoef(series[top][-40:].T)[0, 1])

    dashboard.open("connectivity", study=demo, n_edges=1, edge=dashboard.view["edge"])
    midpoints = dashboard.get_traces("Glass brain")[-2]
    click_plot(dashboard, "Glass brain", midpoints["x"][2], midpoints["y"][2])
    assert dashboard.view["edge"] == midpoints["customdata"][2]


def test_groups_follow_the_label_and_measures_stand_side_by_side(dashboard, demo):
    dashboard.open("connectivity", study=demo, show="difference", group="Control")
    assert "Control (31 scans) minus Alzheimer's (31 scans)" in dashboard.answer
    dashboard.choose("Label", "site").choose("Minus", "South")
    assert "site = Central (20 scans) minus South (20 scans)" in dashboard.answer
    dashboard.open_tab("Side by side")
    assert len(dashboard.get_traces("Matrices")) == 3


def test_the_contrast_and_long_memory_are_those_of_a_script(dashboard, demo):
    study = workspace.open_study(demo)
    expected = fcdash.contrast(study, measure="nonfractal")
    dashboard.open("connectivity", study=demo, tab="contrast", measure="nonfractal")
    assert f"{expected.summary['n_significant']} of 6,670 edges differ" in dashboard.answer
    downloaded = pd.read_csv(dashboard.download_csv("Lowest p"), index_col=0)
    assert_allclose(downloaded["q"], expected.tables["edges"].loc[downloaded.index, "q"])

    dashboard.open_tab("Long memory")
    assert f"averages {fcdash.long_memory(study).summary['mean_d']:.2f}" in dashboard.answer
    means = dashboard.get_traces("Memory by region")[0]
    click_plot(dashboard, "Memory by region", means["x"][50], means["y"][50])
    assert dashboard.view["region"] == means["x"][50]


def test_without_a_region_table_all_but_the_glass_brain_works(dashboard):
    scans = np.random.default_rng(0).standard_normal((4, 70, 12))
    study = workspace.create_study({f"s{n}": scan for n, scan in enumerate(scans)})
    dashboard.open("connectivity", study=study)
    message = dashboard.get_panel("Glass brain").locator(".body").get_attribute("data-message")
    assert "MNI coordinates" in message
    assert dashboard.get_traces("Connectogram")
    names = workspace.open_study(study).regions["name"]
    click_plot(dashboard, "Matrix", names[7], names[2])
    assert dashboard.view["edge"] == f"{names[2]} ~ {names[7]}"
