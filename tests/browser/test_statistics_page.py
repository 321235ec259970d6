from urllib.parse import parse_qs

import numpy as np
import pytest

import fcdash
from fcdash.datasets.demos import create_demo
from fcdash.study import workspace
from tests.browser.test_connectivity_page import click_plot

SETTINGS = {"measure": "nonfractal", "permutations": 1000}


@pytest.fixture(scope="module")
def demo(shared_workspace):
    return create_demo("memory")


def count_drawn_edges(dashboard):
    return len(dashboard.get_traces("Connectogram")[-2]["customdata"])


def test_the_component_follows_the_threshold_beside_the_threshold_free_result(dashboard, demo):
    study = workspace.open_study(demo)
    dashboard.open("statistics", study=demo, correction="nbs", **SETTINGS)
    assert fcdash.contrast(study, correction="tfnbs", **SETTINGS).headline in dashboard.answer
    count_before = count_drawn_edges(dashboard)
    dashboard.drag("NBS threshold", 0.6)
    threshold = float(dashboard.view["threshold"])
    expected = fcdash.contrast(study, correction="nbs", threshold=threshold, **SETTINGS)
    assert expected.headline in dashboard.answer
    assert count_drawn_edges(dashboard) == expected.summary["n_significant"] < count_before


def test_a_network_pair_opens_its_edges_and_an_edge_its_scatter_plot(dashboard, demo):
    study = workspace.open_study(demo)
    dashboard.open("statistics", study=demo, level="network", label="age")
    click_plot(dashboard, "Network pairs", "Visual", "Default")
    assert dashboard.view["pair"] == "Default ~ Visual"
    names = dashboard.get_traces("Edges")[0]["x"]
    assert len(names) == study.regions["network"].isin(["Visual", "Default"]).sum()

    click_plot(dashboard, "Edges", names[0], names[-1])
    assert dashboard.view["edge"] == f"{names[-1]} ~ {names[0]}"
    expected = fcdash.contrast(study, label="age", edge=dashboard.view["edge"])
    points = dashboard.get_traces("Scans")[0]
    assert np.allclose(points["y"], expected.figure("distribution")["data"][0]["y"], atol=1e-5)


def test_stepping_the_threshold_requests_each_value_once_and_in_advance(dashboard, demo):
    page = dashboard.open("statistics", study=demo, correction="nbs", **SETTINGS).page
    queries = []
    page.on("request", lambda r: r.url.endswith("/contrast") and queries.append(r.post_data_json))
    page.get_by_role("slider", name="NBS threshold", exact=True).focus()
    for _ in range(3):
        page.keyboard.press("ArrowRight")
        dashboard.wait_until_idle()
    thresholds = [parse_qs(body["query"])["threshold"] for body in queries if not body["is_idle"]]
    assert thresholds == [["3.11"], ["3.12"], ["3.13"], ["3.14"]]
    study = workspace.open_study(demo)
    expected = fcdash.contrast(study, correction="nbs", threshold=3.13, **SETTINGS)
    assert expected.headline in dashboard.answer
    assert count_drawn_edges(dashboard) == expected.summary["n_significant"]
